import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import t from 'tap';
import { RULE_IDS, RULES } from '../../src/rules/catalogue.ts';
import { scratchFolder } from '../support/scratch.js';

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

t.test('it marks the rules that only an audit runs', async (t) => {
  const { stdout } = rules();
  for (const { id, when } of RULES) {
    const marked = new RegExp(`^ {2}${id} .*\\(audit.* only\\)$`, 'm').test(stdout);
    t.equal(marked, !['state', 'update', 'delete', 'mutation'].includes(when), id);
  }
});

const POLICY = ['--policy', 'examples/policies/policy.yaml'];

t.test('it lists and explains custom rules and overrides', async (t) => {
  t.match(rules(...POLICY).stdout, /Custom rules\n {2}private-in-prod +enforce +Load.*warn for namespace=dev-\*/s);
  t.match(rules('private-in-prod', ...POLICY).stdout, /!loadBalancer\.public.*Scope: +namespace=prod-\*/s);
});

t.test('a violation reaches every report format, with its line', async (t) => {
  const audit = (format) => node('dist/lbwarden.js', 'audit', 'examples/demo/open-ssh.yaml', ...POLICY, '-o', format);
  const rule = 'ssh-to-bootstrap-only';
  const found = JSON.parse(audit('json').stdout).findings.filter((it) => it.rule === rule);
  t.match(found, [
    { kind: 'Service', field: 'spec.ports[0]', line: 10 },
    { kind: 'AWSCluster', field: 'spec.controlPlaneLoadBalancer.additionalListeners[0]', line: 21 },
  ]);
  const [{ tool, results }] = JSON.parse(audit('sarif').stdout).runs;
  t.equal(tool.driver.rules[results.find(({ ruleId }) => ruleId === rule).ruleIndex].id, rule);
  for (const format of ['text', 'junit', 'openreports', 'html'])
    t.match(audit(format), { status: 1, stdout: rule }, format);
});

t.test('every example rule has cases that pass and cases that fail', async (t) => {
  const { status, stdout } = rules(...POLICY, '--test', 'examples/policies', '-o', 'json');
  t.equal(status, 0, stdout);
  const covered = new Set(JSON.parse(stdout).results.map(({ rule, expected }) => `${rule} ${expected}`));
  t.equal(covered.size, 2 * load(readFileSync(POLICY[1], 'utf8')).customRules.length);
});

t.test('--test names a case that turns out otherwise, and refuses to check nothing', async (t) => {
  const folder = scratchFolder();
  const test = () => rules(...POLICY, '--test', folder);
  t.match(test(), { status: 2, stderr: /no manifest under/ });
  cpSync('examples/policies/allowed-ports/fail', join(folder, 'allowed-ports/pass'), { recursive: true });
  cpSync('examples/policies/allowed-ports/pass', join(folder, 'allowed-ports/fail'), { recursive: true });
  t.match(test(), { status: 1, stdout: /database.yaml: expected to pass.*api-only.yaml: expected to fail.*2 failed/s });
  renameSync(join(folder, 'allowed-ports'), join(folder, 'alowed-ports'));
  t.match(test(), { status: 2, stderr: /the nearest is "allowed-ports"/ });
});

t.test('the rules page and the schema are up to date', async (t) => {
  t.match(node('--import', 'tsx', 'scripts/generate-docs.js', '--check'), { status: 0, stderr: /^$/ });
});
