import { existsSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI } from './package-root.ts';
import { answersOk } from './probe.ts';
import { API_KEY } from './release.ts';
import type { Sandbox } from './sandbox.ts';

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** What points kubectl, helm and lbwarden at the sandbox. */
export function clientEnvironment({ plane, simulatorUrl, runner }: Sandbox): Record<string, string> {
  const agentSettings = Object.entries(runner.replicas('agent')[0]?.local.env ?? {});
  return {
    KUBECONFIG: plane.kubeconfig,
    LBWARDEN_SIM_URL: simulatorUrl,
    IBMCLOUD_APIKEY: API_KEY,
    // Given even when no agent runs, so that `plan` cannot fall back on the real cloud.
    LBWARDEN_IBM_IAM_URL: simulatorUrl,
    LBWARDEN_IBM_VPC_URL: `${simulatorUrl}/v1`,
    LBWARDEN_IBM_RESOURCE_MANAGER_URL: simulatorUrl,
    ...Object.fromEntries(agentSettings.filter(([name]) => /^(LBWARDEN|AWS)_/.test(name))),
  };
}

/** Writes the `export` lines, in one step, as scripts wait for the file to appear. */
export function writeEnvFile(file: string, sandbox: Sandbox): void {
  const { stateDir, bin } = sandbox.plane;
  const folder = join(stateDir, 'bin');
  mkdirSync(folder);
  symlinkSync(bin.kubectl, join(folder, 'kubectl'));
  symlinkSync(bin.helm, join(folder, 'helm'));
  const launcher = `#!/bin/sh\nexec ${quoted(process.execPath)} ${quoted(CLI)} "$@"\n`;
  writeFileSync(join(folder, 'lbwarden'), launcher, { mode: 0o755 });

  const lines = [
    ...Object.entries(clientEnvironment(sandbox)).map(([name, value]) => `export ${name}=${quoted(value)}`),
    `export PATH=${quoted(folder)}:"$PATH"`,
    'export NO_PROXY="127.0.0.1${NO_PROXY:+,$NO_PROXY}"',
  ];
  const draft = join(stateDir, 'env');
  writeFileSync(draft, `${lines.join('\n')}\n`);
  renameSync(draft, file);
}

/** Throws if the file is a running sandbox's, or not a sandbox's at all. One left by a killed sandbox may be replaced. */
export async function assertReplaceable(file: string): Promise<void> {
  if (!existsSync(file)) return;
  const url = /^export LBWARDEN_SIM_URL='(http:\/\/127\.0\.0\.1:\d+)'$/m.exec(readFileSync(file, 'utf8'))?.[1];
  if (!url) throw new Error(`${file} was not written by a sandbox; choose another --dir`);
  if (await answersOk(`${url}/sim/requests`)) throw new Error(`the sandbox of ${file} is still running`);
}
