import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { load } from 'js-yaml';
import t from 'tap';
import { loadPolicy, watchPolicy } from '../../src/cli/policy-file.ts';
import { policyFromYaml } from '../../src/cli/policy-yaml.ts';
import { POLICY_SCHEMA } from '../../src/rules/policy-schema.ts';
import { DEFAULT_POLICY } from '../../src/rules/policy.ts';
import { eventually } from '../support/eventually.js';
import { scratchFolder } from '../support/scratch.js';
import { admit } from './admit.js';
import { ALL_CASES } from './all-cases.js';
import * as make from './objects.js';

const parse = (text) => policyFromYaml('p.yaml', Buffer.from(text));
const BROKEN = { object: make.network([]) };
const RULE = 'load-balancer-missing';
const resultOf = (text, request = BROKEN) => admit({ ...request, policy: parse(text) }).verdict;

t.test('modes', async (t) => {
  t.same(
    ['enforce', 'warn', 'off', 'false'].map((mode) => resultOf(`rules: {${RULE}: ${mode}}`)),
    ['deny', 'warn', 'allow', 'allow'],
  );
  t.equal(
    resultOf('rules: {listener-port-reserved: enforce}', { object: make.flat([make.lb('a', [{ port: 56500 }])]) }),
    'deny',
  );
  t.equal(
    resultOf('rules: {provider-id-format: enforce}', { object: make.node('ibmvpc://a/b') }),
    'warn',
    'a Node always registers',
  );
});

t.test('warn-only denies nothing, and hides nothing', async (t) => {
  const policy = parse(`warnOnly: true\nrules: {${RULE}: enforce}`);
  const wrong = ALL_CASES.filter(
    (it) => admit({ ...it, policy }).verdict !== (it.expect === 'allow' ? 'allow' : 'warn'),
  );
  t.same(
    wrong.map(({ name }) => name),
    [],
  );
});

t.test('turning the node port rule off stops its mutation and its denial alike', async (t) => {
  const ports = [{ port: 2040, nodePort: 30001 }];
  const request = {
    given: [make.controlPlane()],
    old: make.published('NodePort', ports),
    object: make.published('ClusterIP', ports),
  };
  for (const text of ['rules: {node-port-kept: off}', 'exceptions: [{rule: node-port-kept, reason: a}]']) {
    t.match(admit({ ...request, policy: parse(text) }), { verdict: 'allow', patch: { length: 0 } });
  }
  t.match(admit({ ...request, policy: parse('warnOnly: true') }), { verdict: 'warn', patch: { length: 1 } });
});

t.test('an exception covers a finding when all of its keys match', async (t) => {
  const under = (keys, user) => resultOf(`exceptions: [{reason: why, ${keys}}]`, { ...BROKEN, settings: { user } });
  t.equal(under(`rule: ${RULE}, kind: IBMVPCCluster, namespace: sh*, name: demo`), 'allow');
  for (const keys of ['rule: pool-quota', 'kind: Service', 'namespace: sh', `rule: ${RULE}, name: other`, 'user: "*"'])
    t.equal(under(keys), 'deny', keys);
  t.same([under('user: velero', 'velero'), under('user: velero', 'mallory')], ['allow', 'deny']);
  const expiries = ['2027-01-14', '2027-01-15', '2027-01-15T12:00:00Z', '2027-01-15T12:00:00-01:00'];
  t.same(
    expiries.map((expires) => under(`name: demo, expires: ${expires}`)),
    ['deny', 'allow', 'deny', 'allow'],
  );
  t.match(admit({ ...BROKEN, policy: parse('exceptions: [{name: demo, reason: why}]') }).findings, [
    { severity: 'error', skipped: { reason: 'why' } },
  ]);
});

t.test('each scope key takes a list and a final *', async (t) => {
  const request = { ...BROKEN, settings: { user: 'ann', groups: ['system:authenticated', 'platform:admins'] } };
  const under = (keys, more) => resultOf(`exceptions: [{reason: why, ${keys}}]`, { ...request, ...more });
  for (const keys of [
    'rule: [pool-quota, load-balancer-*]',
    'kind: [Service, IBMVPC*]',
    'namespace: [a, sh*], name: [demo]',
    'user: [bob, a*]',
    'group: platform:*',
    'cluster: demo',
  ])
    t.equal(under(keys), 'allow', keys);
  for (const keys of ['group: [platform, ann]', 'cluster: other', 'kind: [AWS*]']) t.equal(under(keys), 'deny', keys);
  t.equal(under('group: "*"', { settings: {} }), 'deny', 'an audit has no groups');

  const renamed = { given: [make.withMetadata(make.cluster('IBMVPCCluster'), { name: 'legacy' })] };
  t.same([under('cluster: legacy', renamed), under('cluster: demo', renamed)], ['allow', 'deny']);
  const machine = make.infraMachine('IBMVPCMachine', { providerID: 'ibmvpc://demo/a' });
  t.same([under('cluster: demo', { object: machine }), under('cluster: a', { object: machine })], ['allow', 'deny']);
  const labelled = make.withMetadata(make.service({ 'ip-type': 'neither' }), { labels: machine.metadata.labels });
  t.equal(under('cluster: demo', { object: labelled }), 'warn', 'a label on a Service is no opt-out');
});

t.test('the last override that matches sets the mode', async (t) => {
  const overriding = (overrides, rest = '', request = BROKEN) =>
    resultOf(`overrides: [${overrides}]\n${rest}`, request);
  t.equal(overriding('{namespace: [dev-*, shop], mode: warn}'), 'warn');
  t.equal(overriding('{namespace: dev-*, mode: warn}'), 'deny');
  t.equal(overriding('{mode: off}, {namespace: shop, mode: enforce}'), 'deny');
  t.equal(overriding('{namespace: shop, mode: enforce}, {mode: off}'), 'allow');
  t.equal(overriding('{namespace: shop, mode: enforce}', `rules: {${RULE}: warn}`), 'deny');
  t.equal(overriding('{namespace: shop, mode: enforce}', 'warnOnly: true'), 'warn');

  t.equal(overriding('{mode: enforce}', `rules: {${RULE}: off}`), 'allow', 'only its id switches a rule on');
  t.equal(overriding(`{rule: ${RULE}, mode: enforce}`, `rules: {${RULE}: off}`), 'deny');
  const advised = { object: make.flat([make.lb('a', [{ port: 56500 }])]) };
  t.equal(overriding('{mode: enforce}', '', advised), 'warn', 'or turns advice into a denial');
  t.equal(overriding('{rule: listener-port-reserved, mode: enforce}', '', advised), 'deny');
});

t.test('a warning is marked only when enforcing would deny', async (t) => {
  const marks = (text, object) => admit({ object, policy: parse(text) }).findings.map((it) => it.wouldDeny === true);
  const advised = make.flat([make.lb('a', [{ port: 56500 }])]);
  for (const text of ['warnOnly: true', `rules: {${RULE}: warn}`, 'overrides: [{mode: warn}]']) {
    t.same([marks(text, BROKEN.object), marks(text, advised)], [[true], [false]], text);
  }
  t.same(marks('warnOnly: true\nrules: {listener-port-reserved: enforce}', advised), [true]);
  t.same(marks('warnOnly: true', make.node('ibmvpc://a/b')), [false], 'a Node is never denied');
});

t.test('a file as people save it', async (t) => {
  for (const text of ['', '# none\n', '---\n{}\n---\n', 'version: 1\nrules:\nexceptions:\n'])
    t.strictSame(parse(text), DEFAULT_POLICY);
  const windows = `\ufeffrules:\r\n  ${RULE}: off\r\n`;
  for (const encoding of ['utf8', 'utf16le'])
    t.equal(policyFromYaml('p', Buffer.from(windows, encoding)).modes.get(RULE), 'off');
});

t.test('an error names the line and the nearest valid word', async (t) => {
  const errors = {
    '# a\nexeptions: []': 'p.yaml:2: unknown key "exeptions"; the nearest is "exceptions"',
    'rules:\n  pool-quota: warn\n  listner-quota: warn':
      'p.yaml:3: unknown rule "listner-quota"; the nearest is "listener-quota"',
    'rules:\n  pool-quota: warning': 'p.yaml:2: unknown mode "warning"; use enforce, warn or off',
    'rules:\n  pool-quota: deny': 'p.yaml:2: unknown mode "deny"; use enforce, warn or off',
    'rules:\n  pool-quota: {mode: warn}': 'p.yaml:2: the mode must be enforce, warn or off',
    'exceptions:\n- reason: a\n  rule: [pool-quota, pool-qouta]': 'p.yaml:3: unknown rule "pool-qouta"',
    'exceptions:\n- reason: a\n  rule: nothing-*': 'p.yaml:3: unknown rule "nothing-*"',
    'overrides:\n- mode: warn\n  namespace: []': 'p.yaml:3: namespace is an empty list',
    'overrides:\n- namespace: a': 'p.yaml:2: an override needs the key "mode"',
    'exceptions:\n- reason: a\n  kind: service': 'p.yaml:3: unknown kind "service"; the nearest is "Service"',
    'exceptions:\n- name: a': 'p.yaml:2: an exception needs a reason',
    'exceptions:\n- reason: a': 'p.yaml:2: an exception needs one of rule, kind',
    'exceptions:\n- reason: a\n  name: a*b': 'p.yaml:3: name must be a name',
    'exceptions:\n- reason: a\n  name: a\n  expires: 2030-02-30': 'p.yaml:4: there is no such time',
    'version: 2': 'p.yaml:1: this release reads only version 1',
    'rules: {}\nrules: {}': 'p.yaml:2: duplicated mapping key',
    'rules: []': 'p.yaml:1: rules must be a map',
    hello: 'p.yaml:1: the policy must be a map',
    'version: 1\n---\nversion: 1': 'one YAML document',
  };
  for (const [text, message] of Object.entries(errors)) t.throws(() => parse(text), { message }, message);
  await t.rejects(loadPolicy({ policy: join(scratchFolder(), 'absent.yaml') }), /cannot read the policy: ENOENT/);
  const huge = join(scratchFolder(), 'huge.yaml');
  writeFileSync(huge, '#'.repeat(2 ** 21));
  await t.rejects(loadPolicy({ policy: huge }), /at most 1 MiB/);
});

t.test('the schema is valid, and so are the examples', async (t) => {
  t.ok(new Ajv().validateSchema(POLICY_SCHEMA));
  const fits = new Ajv({ strict: false }).compile(POLICY_SCHEMA);
  const example = load(readFileSync('examples/policies/policy.yaml', 'utf8'));
  t.ok(fits({ ...example, rules: { 'allowed-ports': 'warn' }, exceptions: [{ rule: 'allowed-ports', reason: 'a' }] }));
  t.notOk(fits({ exceptions: [{ rule: ['allowed-ports'], reason: 'a' }] }), 'there is no such rule');
  t.notOk(fits({ customRules: [{ ...example.customRules[0], id: RULE }] }), 'the id of a built-in rule');
  t.match(await loadPolicy({ policy: 'examples/policy.yaml', warnOnly: true }), {
    warnOnly: true,
    exceptions: { length: 2 },
  });
  t.equal(parse(/```yaml\n([^`]+)/.exec(readFileSync('docs/reference/policy.md', 'utf8'))[1]).modes.size, 3);
});

t.test("a running process follows a ConfigMap's swaps, and keeps the last good policy", async (t) => {
  t.setTimeout(300_000);
  const folder = scratchFolder();
  let version = 0;
  function publish(text) {
    mkdirSync(join(folder, `..${++version}`));
    if (text) writeFileSync(join(folder, `..${version}`, 'policy.yaml'), text);
    symlinkSync(`..${version}`, join(folder, '..next'));
    renameSync(join(folder, '..next'), join(folder, '..data'));
    rmSync(join(folder, `..${version - 1}`), { recursive: true, force: true });
  }
  publish('{}');
  symlinkSync('..data/policy.yaml', join(folder, 'policy.yaml'));
  const errors = [];
  const stop = new AbortController();
  t.teardown(() => stop.abort());
  const log = { info() {}, error: ({ error }) => errors.push(error) };
  const policy = await watchPolicy({ policy: join(folder, 'policy.yaml') }, log, stop.signal);

  publish(`rules: {${RULE}: warn}`);
  await eventually(() => policy().modes.get(RULE) === 'warn');
  publish('rules: {nonsense: warn}');
  await eventually(() => errors.some((error) => error.includes('unknown rule')));
  publish(undefined);
  await eventually(() => errors.some((error) => error.includes('ENOENT')));
  t.equal(policy().modes.get(RULE), 'warn');
  t.ok(policy.isStale());
  publish('{}');
  await eventually(() => policy().modes.size === 0);
  t.notOk(policy.isStale());
  t.equal(errors.filter((error) => error.includes('unknown rule')).length, 1, 'a fault is logged once');
});
