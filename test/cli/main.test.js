import { spawnSync } from 'node:child_process';
import t from 'tap';

const run = (...args) => spawnSync(process.execPath, ['dist/lbwarden.js', ...args], { encoding: 'utf8' });

t.test('help lists every command', async (t) => {
  const { status, stdout } = run('--help');
  t.equal(status, 0);
  for (const name of ['webhook', 'agent', 'audit', 'plan', 'release', 'rules', 'sandbox']) t.match(stdout, name);
});

t.test('a misspelt command exits with 2 and names the nearest', async (t) => {
  t.match(run('audti'), { status: 2, stderr: /Did you mean audit/ });
});
