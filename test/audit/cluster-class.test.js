import t from 'tap';
import { parsePolicy } from '../../src/rules/parse-policy.ts';
import { ALL_CASES } from '../rules/all-cases.js';
import { aws, flat, lb, network, object, vpcLb, withMetadata } from '../rules/objects.js';
import { clusterClass, patch, topology, variable, VERSIONS } from './cluster-api.js';
import { audited, changed } from './in-process.js';

const SPEC = '/spec/template/spec';
const ENTRY = `${SPEC}/loadBalancers/0`;
const [BAD_NAME, API_PORT, FAILED] = ['load-balancer-name-invalid', 'listener-on-api-port', 'class-patch-failed'];

const add = (path, value) => ({ op: 'add', path, value });
const from = (path, valueFrom) => ({ op: 'add', path, valueFrom });
const badName = { op: 'replace', path: `${ENTRY}/name`, value: 'Bad_Name' };
const listenerOn = (name) => [
  add(`${ENTRY}/additionalListeners/-`, { port: 1 }),
  from(`${ENTRY}/additionalListeners/0/port`, { variable: name }),
];
const files = (options, ...clusters) => ({ 'class.yaml': clusterClass(options), 'cluster.yaml': clusters });
const rendered = (options, cluster = topology()) => audited(files(options, cluster));

for (const version of VERSIONS) {
  t.test(`a finding points at the patch, variable or default that wrote its value in ${version}`, async (t) => {
    const options = {
      version,
      patches: [patch([badName, ...listenerOn('port')])],
      variables: [variable('port', { default: 6443 })],
    };
    const clusters = [
      topology({ version, name: 'given', values: { port: 443 }, clusterNetwork: { apiServerPort: 443 } }),
      topology({ version, name: 'default' }),
      topology({ version, name: 'fine', values: { port: 22 } }),
    ];
    const { findings, notes } = await audited(files(options, ...clusters));
    const found = findings
      .filter(({ severity }) => severity === 'error')
      .map((it) => [it.object, it.rule, it.file, it.text]);
    const name = (cluster) => [`IBMPowerVSCluster default/${cluster}`, BAD_NAME, 'class.yaml', 'value: Bad_Name'];
    t.same(found.sort(), [
      ['IBMPowerVSCluster default/default', API_PORT, 'class.yaml', 'default: 6443'],
      name('default'),
      name('fine'),
      ['IBMPowerVSCluster default/given', API_PORT, 'cluster.yaml', 'value: 443'],
      name('given'),
    ]);
    const messages = findings.map(({ message }) => message).join('\n');
    t.match(messages, '(set by patch "lb" of ClusterClass "demo")');
    t.match(messages, '(set by variable "port" of Cluster "given")');
    t.match(messages, '(set by the default of variable "port" of ClusterClass "demo")');
    t.same(notes, []);
  });
}

t.test('a default load balancer name counts the suffix that Cluster API adds', async (t) => {
  const infrastructure = flat([]);
  const named = (length) => topology({ name: 'a'.repeat(length) });
  t.same((await rendered({ infrastructure }, named(34))).rules, []);
  t.same((await rendered({ infrastructure }, named(35))).rules, [BAD_NAME]);
  const own = files({ infrastructure }, named(35));
  own['class.yaml'][0].spec.infrastructure.naming = { template: '{{ .cluster.name }}' };
  t.same((await audited(own)).rules, [], 'unless the class names the object itself');
});

t.test('variables have parts, and those have defaults', async (t) => {
  const item = { properties: { port: { default: 6443 } } };
  const variables = [variable('lb', { default: {}, properties: { ports: { default: [{}], items: item } } })];
  const options = { variables, patches: [patch(listenerOn('lb.ports[0].port'))] };
  t.same((await rendered(options)).rules, [API_PORT]);
  t.same((await rendered(options, topology({ values: { lb: { ports: [{ name: 'a' }] } } }))).rules, [API_PORT]);
  t.same((await rendered(options, topology({ values: { lb: { ports: [{ port: 22 }] } } }))).rules, []);
  const whole = { patches: [patch([from(`${SPEC}/loadBalancers`, { variable: 'all' })])] };
  const { findings } = await rendered(whole, topology({ values: { all: [lb('api'), lb('Second')] } }));
  t.match(findings, [{ rule: BAD_NAME, file: 'cluster.yaml', text: '- name: Second' }]);
  const builtin = { patches: [patch([from(`${ENTRY}/name`, { variable: 'builtin.cluster.name' })])] };
  t.same((await rendered(builtin, topology({ name: '1st' }))).rules, [BAD_NAME]);
});

t.test('patches run in order, and only where they select', async (t) => {
  const rules = async (...patches) => (await rendered({ patches })).rules;
  t.same(await rules(patch([badName]), patch([add(`${ENTRY}/name`, 'good')])), []);
  t.same(await rules(patch([badName, add(ENTRY, lb('first')), { op: 'remove', path: `${SPEC}/loadBalancers/1` }])), []);
  t.same(await rules(patch([badName], { kind: 'IBMVPCClusterTemplate' })), []);
  t.same(await rules(patch([badName], { matchResources: { controlPlane: true } })), []);
  t.same(await rules(patch([badName], { enabledIf: 'false' })), []);
  t.same(await rules(patch([badName], { enabledIf: 'true' })), [BAD_NAME]);
  t.same(
    await rules(patch([from(`${ENTRY}/name`, { template: 'Bad_Name' })])),
    [BAD_NAME],
    'a template without actions',
  );
});

t.test('what needs a Go template is left out with a note, and the rest is checked', async (t) => {
  const template = { template: '{{ .anything }}' };
  const infrastructure = network(undefined, {}, { controlPlaneLoadBalancer: undefined });
  for (const path of ['/network', '/network/loadBalancers', '']) {
    const patches = [patch([from(SPEC + path, template)], { kind: 'IBMVPCClusterTemplate' })];
    const { rules, notes } = await rendered({ infrastructure, patches });
    t.same(rules, [], path);
    t.match(notes, [
      /^class.yaml:\d+:\d+: patch "lb" of ClusterClass "demo" uses a Go template, so \/spec.* is not checked$/,
    ]);
  }
  t.not((await rendered({ infrastructure })).rules.length, 0, 'without the patch, the cluster is incomplete');
  t.same((await rendered({ patches: [patch([badName, from(`${SPEC}/zone`, template)])] })).rules, [BAD_NAME]);
  t.same((await rendered({ patches: [patch([badName, from(`${ENTRY}/name`, template)])] })).rules, []);
  t.same((await rendered({ patches: [patch([from(ENTRY, template), badName])] })).rules, []);
});

t.test('a name from a Go template hides no fault of its load balancer', async (t) => {
  const name = from(`${ENTRY}/name`, { template: '{{ .builtin.cluster.name }}-api' });
  const hidden = await rendered({ patches: [patch([name, add(`${ENTRY}/public`, false)])] });
  t.same(hidden.rules, ['public-load-balancer-missing']);
  const rule = { id: 'only-private', for: 'loadBalancer', require: '!loadBalancer.public', message: 'No' };
  const policy = parsePolicy({ customRules: [{ ...rule, kind: 'IBMPowerVSCluster' }] });
  const { findings } = await audited(files({ patches: [patch([name])] }, topology()), ['.'], { policy });
  t.match(findings, [{ rule: 'only-private', severity: 'error', object: 'IBMPowerVSCluster default/oak' }]);
});

t.test('a patch that may be off decides nothing', async (t) => {
  const maybe = (...operations) => patch(operations, { enabledIf: '{{ .on }}' });
  const result = await rendered({ patches: [maybe(badName, from(`${SPEC}/zone`, { variable: 'unset' }))] });
  t.match(result, { rules: { length: 0 }, notes: [/Go template in enabledIf/, /enabledIf/] });
  t.same((await rendered({ patches: [patch([badName]), maybe({ op: 'remove', path: ENTRY })] })).rules, []);
  t.same((await rendered({ patches: [patch([badName]), maybe(add(`${SPEC}/loadBalancers/-`, lb('b')))] })).rules, [
    BAD_NAME,
  ]);
});

t.test('an external patch may complete or change anything', async (t) => {
  for (const key of ['generateExtension', 'generatePatchesExtension']) {
    const external = { name: 'hook', external: { [key]: 'generate.example' } };
    const incomplete = await rendered({
      infrastructure: network([], {}, { controlPlaneLoadBalancer: undefined }),
      patches: [external],
    });
    t.match(incomplete, { rules: { length: 0 }, notes: [/patch "hook" of ClusterClass "demo" is external/] });
    t.match((await rendered({ patches: [external, patch([badName])] })).findings, [{ severity: 'error' }]);
    t.match((await rendered({ patches: [patch([badName]), external] })).findings, [
      { severity: 'warning', message: /unless/ },
    ]);
  }
  const validating = { name: 'hook', external: { validateExtension: 'validate.example' } };
  t.match((await rendered({ patches: [patch([badName]), validating] })).findings, [{ severity: 'error' }]);
});

t.test('a patch that Cluster API cannot apply is reported at its operation', async (t) => {
  const unset = await rendered({ patches: [patch([from(`${ENTRY}/name`, { variable: 'nmae' })])] });
  const field = 'spec.patches[0].definitions[0].jsonPatches[0]';
  t.match(unset.findings, [{ rule: FAILED, field, message: /"nmae", which is not set/, text: '- op: add' }]);
  t.same((await rendered({ patches: [patch([add(`${SPEC}/loadBalancers/3/name`, 'a')])] })).rules, [FAILED]);
  t.same(
    (await rendered({ infrastructure: flat(undefined), patches: [patch([add(`${SPEC}/loadBalancers/-`, lb('a'))])] }))
      .rules,
    [FAILED],
  );
  const block = patch([add(`${SPEC}/controlPlaneLoadBalancer/name`, 'bad name')], { kind: 'AWSClusterTemplate' });
  const infrastructure = aws({}, {}, { controlPlaneLoadBalancer: undefined });
  t.same(
    (await rendered({ infrastructure, patches: [block] })).rules,
    ['aws-name-invalid'],
    'a webhook adds the mapping',
  );
});

t.test("machine Templates are rendered with their MachineDeployment's overrides", async (t) => {
  const member = { loadBalancer: { name: 'api' }, pool: { name: 'p6443' }, port: 1 };
  const operations = [
    add(`${SPEC}/loadBalancerPoolMembers`, [member]),
    from(`${SPEC}/loadBalancerPoolMembers/0/port`, { variable: 'port' }),
  ];
  const machines = 'IBMVPCMachineTemplate';
  const options = (name) => ({
    infrastructure: network([vpcLb('api')]),
    machines,
    patches: [patch(operations, { kind: machines, matchResources: { machineDeploymentClass: { names: [name] } } })],
  });
  const cluster = topology({
    values: { port: 6443 },
    worker: { variables: { overrides: [{ name: 'port', value: 70000 }] } },
  });
  const { findings } = await rendered(options('*-worker'), cluster);
  t.match(findings, [{ rule: 'pool-member-invalid', object: `${machines} default/oak-md-0`, text: 'value: 70000' }]);
  t.same((await rendered(options('other'), cluster)).rules, []);
});

t.test('a class without a Cluster is rendered with its defaults', async (t) => {
  const patches = [patch([badName, from(`${SPEC}/vpc/region`, { variable: 'region' })])];
  const { findings, notes } = await audited({
    'class.yaml': clusterClass({ patches, variables: [variable('region', {})] }),
  });
  t.match(findings, [{ rule: BAD_NAME, object: 'IBMPowerVSClusterTemplate default/demo', text: 'value: Bad_Name' }]);
  t.equal(findings.length, 1);
  t.match(notes, [/reads a variable that the files do not set/]);
});

t.test('references', async (t) => {
  const broken = clusterClass({ patches: [patch(listenerOn('port'))] });
  const cluster = topology({ values: { port: 6443 } });
  t.match(await audited({ 'a.yaml': cluster }), { notes: [/ClusterClass "demo" is not in the input/] });
  t.match(await audited({ 'a.yaml': [cluster, broken[0]] }), { notes: [/IBMPowerVSClusterTemplate "demo" is not in/] });
  const shared = broken.map((it) => withMetadata(it, { namespace: 'classes' }));
  cluster.spec.topology.classRef.namespace = 'classes';
  t.match((await audited({ 'a.yaml': [cluster, ...shared] })).findings, [{ object: 'IBMPowerVSCluster default/oak' }]);
  const docker = clusterClass({
    infrastructure: object('infrastructure.cluster.x-k8s.io/v1beta1', 'DockerCluster', {}),
  });
  t.match(await audited({ 'a.yaml': [topology(), ...docker] }), { rules: { length: 0 }, notes: { length: 0 } });
});

t.test('an export holds the real cluster, which is not rendered again', async (t) => {
  const exported = topology({ infrastructureRef: { kind: 'IBMPowerVSCluster', name: 'oak-x7k2p' } });
  const real = flat(
    [lb('api', [])],
    { name: 'oak-x7k2p', uid: '1' },
    { controlPlaneEndpoint: { host: 'a.lb.appdomain.cloud', port: 6443 } },
  );
  t.same((await audited(files({ patches: [patch([badName])] }, exported, real))).rules, []);
  const options = { patches: [patch([from(`${ENTRY}/name`, { variable: 'name' })])] };
  const edit = (name) => changed(files(options, exported, real), files(options, topology({ values: { name } })));
  t.same((await edit('api')).rules, []);
  t.match((await edit('other')).findings, [{ rule: 'endpoint-load-balancer-replaced', severity: 'error' }]);
});

t.test('a change of a variable or of a class is a change of the rendered cluster', async (t) => {
  const options = { patches: [patch([from(`${ENTRY}/name`, { variable: 'name' })])] };
  const named = (name) => files(options, topology({ values: { name } }));
  t.match((await changed(named('a'), named('b'))).findings, [{ severity: 'warning', text: 'value: b' }]);
  t.same((await changed(named('Bad'), named('Bad'))).rules, []);
  const sides = {
    'old/class.yaml': clusterClass({}),
    'old/cluster.yaml': topology(),
    'class.yaml': clusterClass({ patches: [patch([badName])] }),
  };
  const { findings } = await audited(sides, ['class.yaml'], { oldPaths: ['old'] });
  t.ok(findings.some(({ rule, object }) => rule === BAD_NAME && object === 'IBMPowerVSCluster default/oak'));
});

t.test('a Go template in place of any part of a valid cluster raises nothing', async (t) => {
  const pointers = (value, above) =>
    Object.entries(typeof value === 'object' ? (value ?? {}) : {}).flatMap(([key, item]) => {
      const pointer = `${above}/${key.replaceAll('/', '~1')}`;
      return [pointer, ...pointers(item, pointer)];
    });
  const valid = ALL_CASES.filter(({ expect, object, old, given }) => {
    const isCluster = /^(IBMPowerVS|IBMVPC|AWS)Cluster$/.test(object?.kind);
    return isCluster && expect === 'allow' && !old && !given && !object.status && JSON.stringify(object).length < 2000;
  });
  const UNREAD = `${SPEC}/unread`;
  const tried = new Set();
  const objects = [];
  for (const { object: infrastructure } of valid) {
    const all = pointers(infrastructure.spec, SPEC);
    // One cluster for each set of fields is enough.
    if (tried.size === tried.add(all.join()).size) continue;
    for (const path of [UNREAD, ...all]) {
      const patches = [patch([{ op: 'replace', path, valueFrom: { template: '{{ .a }}' } }])];
      Object.assign(patches[0].definitions[0].selector, {
        apiVersion: infrastructure.apiVersion,
        kind: `${infrastructure.kind}Template`,
      });
      const namespace = `${tried.size}${path}:`;
      const [theClass, theTemplate] = clusterClass({ infrastructure, patches });
      objects.push(...[theClass, theTemplate, topology()].map((it) => withMetadata(it, { namespace })));
    }
  }
  const { findings, objects: count } = await audited({
    'all.json': objects.map((it) => JSON.stringify(it)).join('\n'),
  });
  t.ok(count > 1000);
  // A case may have findings of its own under a class, such as a selector that gets none of the class's machines.
  const parts = findings.map(({ rule, object }) => [rule, .../ (\d+)(.*):/.exec(object).slice(1)]);
  const anyway = new Set(parts.filter(([, , path]) => path === UNREAD).map(([rule, index]) => rule + index));
  const raised = parts.filter(([rule, index]) => !anyway.has(rule + index) && !rule.endsWith('-name-taken'));
  t.same([...new Set(raised.map(([rule, , path]) => `${rule} ${path}`))], []);
});
