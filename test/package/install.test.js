import { cpSync, existsSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { attempt, run } from '../../src/sandbox/run.ts';
import { TEST_TIMEOUT_MS } from '../support/control-plane.js';
import { sandboxCommand } from '../support/sandbox-command.js';
import { scratchFolder } from '../support/scratch.js';

t.setTimeout(TEST_TIMEOUT_MS);
// Without the test runner's loaders, which the installed package does not have.
const env = { ...process.env, NODE_OPTIONS: '' };
const QUIET = ['--prefer-offline', '--no-audit', '--no-fund'];

// Packing rebuilds dist/, which other tests are running, so it happens in a copy: a fresh clone of the working tree.
const clone = scratchFolder();
const files = await run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { env });
for (const file of files.split('\0').filter(existsSync)) cpSync(file, join(clone, file));
const inClone = { env, cwd: clone };
const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
for (const args of [['init'], ['add', '.'], [...author, 'commit', '-m', 'All']]) await run('git', args, inClone);
symlinkSync(resolve('node_modules'), join(clone, 'node_modules'));
const tarball = (await run('npm', ['pack', '--silent'], inClone)).trim().split('\n').at(-1);

for (const [from, spec] of [
  ['npm pack', join(clone, tarball)],
  ['a git URL', `git+${pathToFileURL(clone)}`],
]) {
  const project = scratchFolder();
  writeFileSync(join(project, 'package.json'), '{}');
  await run('npm', ['install', ...QUIET, spec], { env, cwd: project });
  const lbwarden = join(project, 'node_modules/.bin/lbwarden');
  const examples = join(project, 'node_modules/lbwarden/examples/demo');

  const audit = (file) => attempt(lbwarden, ['audit', file], { env, cwd: examples });
  t.match(await audit('service.yaml'), { ok: true }, `from ${from}, the audit passes a good file`);
  t.match(await audit('broken-selector.yaml'), { ok: false, stdout: /selector/ }, 'and finds a fault');

  const sandbox = sandboxCommand(join(project, 'sandbox'), { env, command: [lbwarden] });
  t.ok(await sandbox.ready, `from ${from}, the sandbox starts`, { output: sandbox.output() });
  t.match(await sandbox.shell('kubectl apply -f broken-selector.yaml', examples), { ok: false, stdout: /denied/ });
  t.equal(await sandbox.stop(), 0);
}
