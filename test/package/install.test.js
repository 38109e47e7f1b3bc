import { existsSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { attempt, run } from '../../src/sandbox/run.ts';
import { TEST_TIMEOUT_MS } from '../support/control-plane.js';
import { sandboxCommand } from '../support/sandbox-command.js';
import { scratchFolder } from '../support/scratch.js';
import { copyOfCheckout, env } from './checkout.js';

t.setTimeout(TEST_TIMEOUT_MS);
const MOST_BYTES = 15e6;

const clone = await copyOfCheckout();
const inClone = { env, cwd: clone };
const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
for (const args of [['init'], ['add', '.'], [...author, 'commit', '-m', 'All']]) await run('git', args, inClone);
symlinkSync(resolve('node_modules'), join(clone, 'node_modules'));
const tarball = (await run('npm', ['pack', '--loglevel=notice'], inClone)).trim();
t.match(tarball, /^lbwarden-\S+\.tgz$/, "npm pack prints only the tarball's name, as pre-commit 3 needs");

/** Installs globally, into a prefix of its own. */
async function install(...args) {
  const prefix = scratchFolder();
  const quiet = ['--prefer-offline', '--no-audit', '--no-fund'];
  await run('npm', ['install', '--global', `--prefix=${prefix}`, ...quiet, ...args], { env, cwd: prefix });
  const root = join(prefix, 'lib/node_modules/lbwarden');
  const files = readdirSync(root, { recursive: true }).sort();
  return { prefix, root, files, lbwarden: join(prefix, 'bin/lbwarden'), examples: join(root, 'examples/demo') };
}

const packed = await install(join(clone, tarball));
const fromGit = await install('--install-links', `git+${pathToFileURL(clone)}`);

for (const [from, { root, files, lbwarden, examples }] of Object.entries({ 'npm pack': packed, git: fromGit })) {
  const audit = (file) => attempt(lbwarden, ['audit', file], { env, cwd: examples });
  t.match(await audit('service.yaml'), { ok: true }, `from ${from}, the audit passes a good file`);
  t.match(await audit('broken-selector.yaml'), { ok: false, stdout: /selector/ }, 'and finds a fault');

  const bytes = files.reduce((sum, file) => sum + statSync(join(root, file)).size, 0);
  t.ok(bytes < MOST_BYTES, `the installation takes ${(bytes / 1e6).toFixed(1)} MB`);
  for (const file of ['LICENSE', 'dist/sbom.cdx.json', 'dist/THIRD-PARTY-NOTICES.txt']) {
    t.ok(existsSync(join(root, file)), `it has ${file}`);
  }
}

const sandbox = sandboxCommand(join(fromGit.prefix, 'sandbox'), { env, command: [fromGit.lbwarden] });
t.ok(await sandbox.ready, 'the installed sandbox starts', { output: sandbox.output() });
const applied = await sandbox.shell('kubectl apply -f broken-selector.yaml', fromGit.examples);
t.match(applied, { ok: false, stdout: /denied/ });
t.equal(await sandbox.stop(), 0);
