import { join } from 'node:path';
import { condaPackages } from '../../src/sandbox/conda.ts';

/** What the tests run besides the sandbox's own programs: the program's name and its conda-forge packages. */
export const TOOLS = {
  helm3: { program: 'helm', packages: ['kubernetes-helm=3.19.0'] },
  helm4: { program: 'helm', packages: ['kubernetes-helm=4.2.0'] },
  moto_server: { program: 'moto_server', packages: ['moto=5.1.22', 'flask', 'flask-cors'] },
  prometheus: { program: 'prometheus', packages: ['prometheus=2.34.0'] },
};

/**
 * The path of a program, installed once into the user's cache folder: one of TOOLS, as in `tool('moto_server')`,
 * or any other with its packages, as in `tool('opa', ['opa=1.17.0'])`.
 */
export async function tool(name, packages = TOOLS[name].packages) {
  return join(await condaPackages(packages), TOOLS[name]?.program ?? name);
}
