import { spawnSync } from 'node:child_process';
import t from 'tap';
import { RULE_IDS } from '../../src/rules/catalogue.ts';

const node = (...args) => spawnSync(process.execPath, args, { encoding: 'utf8' });
const rules = (...args) => node('dist/lbwarden.js', 'rules', ...args);

t.test('it lists every rule with the mode that the policy gives it', async (t) => {
  t.match(rules('--policy', 'examples/policy.yaml'), {
    status: 0,
    stdout: /^ {2}listener-quota +off +A load balancer/m,
  });
  t.same(
    JSON.parse(rules('-o', 'json').stdout).map(({ id }) => id),
    RULE_IDS,
  );
});

t.test('it explains one, also as pasted from a denial', async (t) => {
  t.match(rules('[selector-invalid]'), { status: 0, stdout: /Why: .+\nFix: .+\nMode: +enforce/ });
  t.match(rules('selector-invalit'), { status: 2, stderr: /the nearest is "selector-invalid"/ });
});

t.test('the rules page and the schema are up to date', async (t) => {
  t.match(node('--import', 'tsx', 'scripts/generate-docs.js', '--check'), { status: 0, stderr: /^$/ });
});
