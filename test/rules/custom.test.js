import t from 'tap';
import { policyFromYaml } from '../../src/cli/policy-yaml.ts';
import { enforcedViolations, readFor } from '../../src/rules/evaluate.ts';
import { admit, contextOf, placed } from './admit.js';
import { PRIVATE_IN_PROD, SOURCES } from './custom-sources.js';
import * as make from './objects.js';

const parse = (file) => policyFromYaml('p.yaml', Buffer.from(typeof file === 'string' ? file : JSON.stringify(file)));
const ID = 'our-rule';
const policyWith = (require, rule, rest) =>
  parse({ customRules: [{ id: ID, for: 'listener', require, message: 'No', ...rule }], ...rest });
const findingsOf = (policy, request) =>
  admit({ ...request, policy }).findings.filter(({ rule }) => policy.customRules.some(({ id }) => id === rule));
/** Each finding as `error`, `warning`, `unevaluated` or `skipped`. */
const results = (policy, request) =>
  findingsOf(policy, request).map((it) => (it.skipped ? 'skipped' : it.unevaluated ? 'unevaluated' : it.severity));
const service = (ports, metadata, spec) =>
  make.object('v1', 'Service', { type: 'LoadBalancer', ports: ports.map((port) => ({ port })), ...spec }, metadata);
const OUR_CLASS = { loadBalancerClass: 'lbwarden.dev/ibm-vpc' };
const NO_SSH = 'listener.port != 22';
const SSH = { object: service([22]) };

t.test('one rule holds for every kind, shape and cloud', async (t) => {
  const policy = parse({ customRules: [PRIVATE_IN_PROD] });
  const inProd = (object) => make.withMetadata(object, { namespace: 'prod-eu' });
  for (const [name, [object, field, twin]] of Object.entries(SOURCES)) {
    const expected = { rule: 'private-in-prod', severity: 'error', field, message: PRIVATE_IN_PROD.message };
    for (const mode of [{}, { audit: true, settings: { offline: true } }]) {
      t.match(findingsOf(policy, { object: inProd(object), ...mode }), { length: 1, 0: expected }, name);
    }
    t.same(findingsOf(policy, { object }), [], `${name}, out of scope`);
    if (twin) t.same(findingsOf(policy, { object: inProd(twin) }), [], `${name}, private`);
  }
});

t.test('what nobody builds is not checked, and a Template only warns', async (t) => {
  const policy = policyWith('false');
  for (const object of [
    service([22], {}, { loadBalancerClass: 'example.com/other' }),
    service([22], {}, { type: 'NodePort' }),
    make.flat([make.lb('a')], make.EXTERNAL),
    make.hosted(),
    make.node('ibm://a'),
  ]) {
    t.same(results(policy, { object }), [], object.kind);
  }
  t.same(results(policy, { object: make.template(make.union([make.lb('a')])) }), ['warning']);
});

t.test('what a reference does not say is not evaluated, and so never denied', async (t) => {
  const object = make.flat([{ id: 'r006-existing' }]);
  t.same(results(policyWith('!loadBalancer.public'), { object }), ['unevaluated']);
  t.same(results(policyWith("!('0.0.0.0/0' in listener.sourceRanges)"), { object }), ['unevaluated']);
  t.same(
    results(policyWith('listener.port != 6443 || !listener.api', { for: 'listener' }), {
      object,
      given: [make.cluster('IBMPowerVSCluster')],
    }),
    ['error'],
  );
});

t.test("a port range of IBM's controller hides no port", async (t) => {
  const ibm = 'service.kubernetes.io/ibm-load-balancer-cloud-provider-';
  const ranged = (range) =>
    service([20], { annotations: { [`${ibm}enable-features`]: 'nlb', [`${ibm}vpc-port-range`]: range } });
  const found = ['20-30', '20-65535', '20-21', '20-x'].map((range) =>
    results(policyWith(NO_SSH), { object: ranged(range) }),
  );
  t.same(found, [['error'], ['error', 'unevaluated'], [], []], 'every port of the whole range is over the cost limit');
  const noDatabase = policyWith('listener.port != 5432');
  t.same(results(noDatabase, { object: ranged('20-7000') }), ['error'], 'far into a range');
  t.same(results(noDatabase, { object: ranged('20-5431') }), []);
  t.same(results(noDatabase, { old: ranged('20-5431'), object: ranged('20-5432') }), ['error'], 'and by an update');
});

t.test('the variables', async (t) => {
  const selector = { matchLabels: { role: 'bootstrap' } };
  const metadata = { labels: { team: 'a', constructor: 'b' }, annotations: { 'example.com/owner': 'me' } };
  const request = {
    object: make.union([make.lb('api', [{ port: 22, selector }])], metadata),
    given: [
      make.cluster('IBMPowerVSCluster', { clusterNetwork: { apiServerPort: 443 } }),
      make.infraMachine('IBMPowerVSMachine', {}, { labels: { role: 'bootstrap' } }),
    ],
  };
  for (const fact of [
    "source.kind == 'IBMPowerVSCluster' && source.namespace == 'shop' && source.name == 'demo'",
    "source.labels.team == 'a' && source.labels['constructor'] == 'b' && !has(source.labels.other)",
    "source.annotations[?'example.com/owner'].orValue('') == 'me'",
    "loadBalancer.name == 'api' && loadBalancer.cloud == 'ibm' && loadBalancer.public",
    "loadBalancer.subnets == ['a'] && size(loadBalancer.securityGroups) == 0",
    'loadBalancer.listeners.map(l, l.port) == [443, 22] && listener.api == (listener.port == 443)',
    "listener.protocol == 'tcp' && listener.sourceRanges == ['0.0.0.0/0']",
    "listener.selector == (listener.api ? '' : 'role=bootstrap')",
    "listener.api || listener.backends.exists(b, b.name == 'demo-0' && b.labels.role == 'bootstrap' && !b.controlPlane)",
    "source.name.matches('(?i)^DE') && matches(source.name, 'mo$')",
    "cidrContains('10.0.0.0/8', '10.1.0.0/16') && !cidrContains('10.0.0.0/8', '0.0.0.0/0')",
  ]) {
    t.same(results(policyWith(fact), request), [], fact);
    t.same(results(policyWith(`!(${fact})`), request), ['error', 'error'], 'and its opposite fails');
  }
  t.match(findingsOf(policyWith('false'), request), [
    { field: 'spec.loadBalancers[0].provision', message: 'No (the API listener, port 443)' },
    { field: 'spec.loadBalancers[0].provision.additionalListeners[0]', message: /^No$/ },
  ]);
});

t.test('only new violations count at admission', async (t) => {
  const policy = policyWith('listener.port > 100');
  const update = (before, after) => findingsOf(policy, { old: service(before), object: service(after) });
  t.same(update([22, 443], [443, 8443, 22]), [], 'entries may move');
  t.match(update([22], [22, 23]), { length: 1, 0: { field: 'spec.ports[1]' } });
  const byLabel = policyWith("!('prod' in source.labels)");
  t.same(results(byLabel, { old: service([1]), object: service([1], { labels: { prod: '' } }) }), ['error']);
  t.same(results(policy, { old: service([22], {}, { type: 'NodePort' }), ...SSH }), ['error']);
  t.same(results(policy, { old: service([22]) }), [], 'a delete');
  const paused = make.cluster('IBMPowerVSCluster', { paused: true });
  t.same(results(policyWith('false'), { given: [paused], object: make.union([make.lb('a')]) }), [], 'a move');
});

t.test('modes, warnOnly and exceptions apply as to a built-in rule', async (t) => {
  t.match(findingsOf(policyWith(NO_SSH, { mode: 'warn' }), SSH), [{ severity: 'warning', wouldDeny: true }]);
  t.match(findingsOf(policyWith(NO_SSH, {}, { warnOnly: true }), SSH), [{ severity: 'warning', wouldDeny: true }]);
  t.same(results(policyWith(NO_SSH, { mode: false }), SSH), []);
  t.same(results(policyWith(NO_SSH, {}, { rules: { [ID]: 'warn' } }), SSH), ['warning']);
  t.same(results(policyWith(NO_SSH, {}, { exceptions: [{ rule: 'our-*', reason: 'a' }] }), SSH), ['skipped']);
  const staged = policyWith(NO_SSH, { mode: 'warn' }, { overrides: [{ namespace: 'shop', mode: 'enforce' }] });
  t.same(results(staged, SSH), ['error']);
});

t.test('a rule without a result is reported once, and never denies', async (t) => {
  const twoPorts = { object: service([80, 443]) };
  t.match(findingsOf(policyWith("source.labels.team == 'a'"), twoPorts), {
    length: 1,
    0: { severity: 'warning', message: /not evaluated.*No such key: team/, wouldDeny: undefined },
  });
  t.same(results(policyWith('size(listener.backends) > 0'), twoPorts), ['unevaluated'], 'no node is known');
  t.same(results(policyWith('size(listener.backends) > 0 || listener.port > 0'), twoPorts), [], 'it is not needed');
  t.same(results(policyWith("source.labels.a == 'b' && listener.port == 80"), twoPorts), ['unevaluated', 'error']);

  const hosted = { object: make.controlPlane({}, make.MANAGE), given: [make.node('ibm://a')] };
  t.same(results(policyWith('size(listener.backends) > 0'), hosted), ['unevaluated'], 'it has no node port yet');

  const only443 = policyWith('listener.port == 443');
  const powerVs = make.union([make.lb('a')]);
  const withPort = (apiServerPort) => [make.cluster('IBMPowerVSCluster', { clusterNetwork: { apiServerPort } })];
  t.same(results(only443, { object: powerVs }), ['unevaluated'], 'the Cluster may name another API port');
  t.same(results(only443, { object: powerVs, given: withPort(443) }), []);
  t.same(results(only443, { object: powerVs, given: withPort(undefined) }), ['error']);
  t.same(results(policyWith(NO_SSH), { object: powerVs }), [], 'a rule that the default meets is silent');
  t.same(results(policyWith('!listener.api'), { object: powerVs }), ['error']);

  const subnets = policyWith("loadBalancer.subnets == ['edge']");
  const object = service([80], {}, OUR_CLASS);
  const withDefault = (name) => ({ settings: { installation: 'a', defaultNetwork: { subnets: [name] } } });
  t.same(results(subnets, { object }), ['unevaluated']);
  t.same(results(subnets, { object, settings: withDefault('edge') }), []);
  t.same(results(subnets, { object, settings: withDefault('other') }), ['error']);
});

t.test('a ${VARIABLE} leaves only the rules that read it without a result', async (t) => {
  const V = '${VALUE}';
  const inFile = (require, object) =>
    results(policyWith(require), { object, audit: true, settings: { offline: true } });
  const selecting = { port: 22, selector: { matchLabels: { role: V } } };
  for (const [require, object] of [
    ['listener.port == 1', service([V])],
    ['!loadBalancer.public', service([1], make.ibmOptions({ 'ip-type': V }))],
    ['loadBalancer.public', service([1], make.ibmOptions({ 'ip-type': V }))],
    ['!loadBalancer.public', make.flat([make.lb('a', [], { public: V })])],
    ["listener.sourceRanges == ['10.0.0.0/8']", service([1], {}, { ...OUR_CLASS, loadBalancerSourceRanges: [V] })],
    ["'a' in loadBalancer.subnets", service([1], make.ibmOptions({ 'vpc-subnets': V }))],
    ["loadBalancer.subnets == ['a']", make.flat([make.lb('a')], {}, { vpcSubnets: [{ name: V }] })],
    ["listener.api || listener.selector == 'role=a'", make.flat([make.lb('a', [selecting])])],
    ["loadBalancer.name == 'a'", make.flat([make.lb(V)])],
    ["source.name == 'a'", service([1], { name: V })],
    ["source.labels.team == 'a'", service([1], { labels: { team: V } })],
    ['size(loadBalancer.listeners) == 2', make.flat([make.lb('a', V)])],
    ['!loadBalancer.public', make.flat(V)],
  ]) {
    t.same(inFile(require, object), ['unevaluated'], require);
  }
  t.same(inFile(NO_SSH, service([22], { name: V, labels: { a: V } })), ['error']);
  t.same(inFile("source.labels.b == 'x'", service([22], { labels: { a: V, b: 'y' } })), ['error']);
  const twoEntries = make.flat([make.lb('a', [], { public: V }), make.lb('b')]);
  t.same(inFile('!loadBalancer.public', twoEntries), ['unevaluated', 'error']);
});

t.test('no object makes a rule slow', async (t) => {
  const annotated = (annotations) => ({ object: service([1], { annotations }) });
  // With a backtracking engine, the first would not end.
  t.same(results(policyWith("source.annotations.a.matches('^(a+)+$')"), annotated({ a: `${'a'.repeat(1e5)}!` })), [
    'error',
  ]);
  const many = annotated(Object.fromEntries(Array.from({ length: 20_000 }, (_, i) => [`k${i}`, `${i},`.repeat(2)])));
  const long = annotated({ a: 'a,'.repeat(100_000) });
  for (const [require, request] of [
    ['source.annotations.all(a, source.annotations.all(b, source.annotations.all(c, a + b != c)))', many],
    ['source.annotations.all(a, int(source.annotations[a]) > 0 || true)', many],
    ["cel.bind(a, source.annotations.a, a.split(',').all(part, !a.contains(part + 'b')))", long],
    [
      'loadBalancer.listeners.all(a, loadBalancer.listeners.all(b, a.port + b.port > 0))',
      { object: service(make.range(5000, (i) => i + 1)) },
    ],
  ]) {
    t.match(
      findingsOf(policyWith(require), request),
      { length: 1, 0: { severity: 'warning', message: /cost limit/ } },
      require,
    );
  }
  t.same(results(policyWith("'team' in source.annotations"), many), ['error'], 'padding does not defeat a lookup');
  const padded = { object: service([...make.range(20_000, (i) => i + 100), 22]) };
  t.same(results(policyWith(NO_SSH), padded), ['error'], 'nor a rule about each listener');
});

t.test('a mistake in a rule is an error with its line', async (t) => {
  const file = (require, id = ID, more = '') =>
    `customRules:\n- id: ${id}\n  for: loadBalancer\n  message: m\n  require: ${JSON.stringify(require)}\n${more}`;
  for (const [text, message] of [
    [file('loadBalancer.pubilc'), 'p.yaml:5: rule our-rule: unknown field "pubilc"; the nearest is "public"'],
    [file('loadBalancer.listeners.all(l, l.prot == 1)'), ':5: rule our-rule: unknown field "prot"'],
    [file('has(source.lables.a)'), 'unknown field "lables"'],
    [file("source.?nmae.orValue('') == ''"), 'unknown field "nmae"'],
    [file('loadBalancer.name'), ':5: rule our-rule: the result must be a bool, not string'],
    [file('dyn(loadBalancer.name)'), 'must be a bool'],
    [file("loadBalancer.public == 'true'"), 'no such overload: bool == string'],
    [file("loadBalancer.cloud == 'IBM'"), ':5: rule our-rule: cloud is never "IBM"; use ibm, aws'],
    [file("loadBalancer.listeners.all(l, l.protocol in ['udp', 'TCP'])"), 'protocol is never "TCP"'],
    [file("cidrContains('10.0.0/8', source.name)"), ':5: rule our-rule: cidrContains() takes IPv4 CIDR blocks'],
    [file("['10.0.0.0/8', '192.0.2.1'].exists(it, cidrContains(it, source.name))"), 'not "192.0.2.1"'],
    [file('loadBalancer.public and true'), 'CEL writes and, or and not as &&, || and !'],
    [file('').replace('""', '! loadBalancer.public'), 'p.yaml:5: YAML reads a leading "!" as a tag'],
    [file('').replace('""', '!loadBalancer.public || true'), 'p.yaml:5: YAML reads a leading "!" as a tag'],
    ['customRules:\n- {id: a-b, for: listener, require: ! listener.api, message: m}', 'p.yaml:2: YAML reads'],
    [file('').replace('""', "'a' in source.labels"), 'put the whole expression in double quotes'],
    [file('listener.port == 1'), 'needs `for: listener`'],
    [file('loadBalancer.public &&'), 'p.yaml:5: rule our-rule: '],
    [file("source.name.matches('(?=a)')"), 'p.yaml:5: rule our-rule: error parsing regexp'],
    [file('source.name.matches(source.namespace)'), 'must be a string literal'],
    [file("duration(source.name) > duration('1s')"), 'duration() must be a literal'],
    [file(`${'true && '.repeat(600)}true`), ':5: require is longer than 4096 characters'],
    [file('true', 'selector-invalid'), 'p.yaml:2: "selector-invalid" is the id of a built-in rule'],
    [file('true', 'Our_Rule'), 'p.yaml:2: id must be in kebab-case'],
    [file('true', ID, '  kind: Node'), 'p.yaml:6: a Node has no load balancers'],
    [file('true', ID, file('true').replace('customRules:\n', '')), 'p.yaml:6: an earlier rule has the id'],
    [file('true', ID, 'rules: {our-ruel: warn}'), 'p.yaml:6: unknown rule "our-ruel"; the nearest is "our-rule"'],
    ['customRules:\n- {id: a-b, for: pool, require: "true", message: m}', 'must be loadBalancer or listener'],
    [{ customRules: make.range(101, (i) => ({ ...PRIVATE_IN_PROD, id: `r-${i}` })) }, 'more than 100 entries'],
  ]) {
    t.throws(() => parse(text), { message }, message);
  }
});

t.test('what the agent must hold back', async (t) => {
  const held = (policy, object, given = []) => {
    const context = contextOf([...given, object], { purpose: 'audit' });
    return enforcedViolations(readFor(placed(object), context), context, policy);
  };
  const object = service([443, 22], {}, OUR_CLASS);
  t.match(held(policyWith(NO_SSH), object), {
    length: 1,
    0: { slot: 'main', port: 22, text: '[our-rule] spec.ports[1]: No; ' },
  });
  t.match(held(policyWith('false', { for: 'loadBalancer' }), object), [{ slot: 'main', port: undefined }]);
  t.same(held(policyWith(NO_SSH, { mode: 'warn' }), object), []);
  t.same(held(policyWith(NO_SSH, {}, { warnOnly: true }), object), []);
  t.same(held(policyWith(NO_SSH, {}, { exceptions: [{ name: 'demo', reason: 'a' }] }), object), []);
  t.same(held(policyWith("source.labels.a == 'b'"), object), [], 'an expression that fails');
  const padded = service([443], { annotations: { a: 'a'.repeat(250_000) } }, OUR_CLASS);
  const costly = policyWith("['a', 'b', 'c'].all(x, !source.annotations.a.matches('b$'))");
  t.match(held(costly, padded), [{ slot: 'main', port: undefined, text: /cost limit/ }]);

  const hostedCluster = make.hosted({}, { ...make.MANAGE, labels: { team: 'a' } });
  const annotations = { 'hypershift.openshift.io/cluster': 'shop/demo' };
  const controlPlane = make.controlPlane({}, { namespace: 'shop-demo', annotations });
  const count = (...policy) => held(policyWith(...policy), controlPlane, [hostedCluster]).length;
  t.equal(count('false', { namespace: 'shop' }), 1, "a control plane is in its HostedCluster's scope");
  t.equal(count('false', {}, { exceptions: [{ kind: 'HostedCluster', reason: 'a' }] }), 0, 'and has its exceptions');
  t.equal(count("'team' in source.labels"), 0, 'and its labels');
});
