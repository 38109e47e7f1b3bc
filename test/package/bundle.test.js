import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import t from 'tap';
import lock from '../../package-lock.json' with { type: 'json' };
import manifest from '../../package.json' with { type: 'json' };
import { attempt, run } from '../../src/sandbox/run.ts';
import { copyOfCheckout, env } from './checkout.js';

const read = (...path) => readFileSync(join(...path), 'utf8');
const componentsOf = (root) => JSON.parse(read(root, 'dist/sbom.cdx.json')).components;
const codeOf = (root) =>
  readdirSync(join(root, 'dist'))
    .filter((name) => name.endsWith('.js'))
    .map((name) => read(root, 'dist', name))
    .join('\n');

t.test('the package has no runtime dependencies', async (t) => {
  t.strictSame(Object.keys(manifest.dependencies ?? {}), [], 'libraries are bundled: add them with npm install -D');
});

t.test('the SBOM and the notices list the bundled libraries, and no tool', async (t) => {
  const components = componentsOf('.');
  const names = new Set(components.map(({ name }) => name));
  t.ok(names.has('js-yaml') && names.has('@kubernetes/client-node'), 'libraries that src/ imports');
  t.ok(names.has('axios'), 'a library that only another one imports');
  for (const name of ['esbuild', 'tap', 'typescript']) t.notOk(names.has(name), `not ${name}`);

  const locked = Object.entries(lock.packages).map(
    ([path, { version }]) => `${path.split('node_modules/').at(-1)} ${version}`,
  );
  const notices = read('dist/THIRD-PARTY-NOTICES.txt');
  const listed = components.map(({ name, version }) => `${name} ${version}`);
  t.strictSame(
    listed.filter((library) => !locked.includes(library)),
    [],
    'each at a version of the lock file',
  );
  t.strictSame(
    listed.filter((library) => !notices.includes(`\n${library} (`)),
    [],
    'each with a notice',
  );
  t.ok(notices.includes(read('node_modules/js-yaml/LICENSE').trim()), 'which holds its licence in full');
});

t.test("the Dockerfile's build, from the files that .dockerignore lets in", { timeout: 120_000 }, async (t) => {
  const allowed = [...read('.dockerignore').matchAll(/^!(.+)$/gm)].map(([, path]) => path);
  const context = await copyOfCheckout((file) => allowed.some((path) => `${file}/`.startsWith(`${path}/`)));
  symlinkSync(resolve('node_modules'), join(context, 'node_modules'));
  const options = { env, cwd: context };
  await run(process.execPath, /^RUN node (.+?) &&/m.exec(read('Dockerfile'))[1].split(' '), options);
  const lbwarden = (...args) => attempt(process.execPath, ['dist/lbwarden.js', ...args], options);

  t.match(await lbwarden('audit', resolve('examples/demo/service.yaml')), { ok: true });
  t.match(await lbwarden('sandbox', '--dir', 'a'), { ok: false, stderr: /sandbox is not part of the container image/ });
  const hasSandbox = (root) => codeOf(root).includes('conda-forge');
  t.strictSame([hasSandbox('.'), hasSandbox(context)], [true, false], "the sandbox's code is left out");
  t.has(componentsOf(context).at(-1), { name: 'node', version: process.versions.node }, 'the SBOM lists Node.js');
});
