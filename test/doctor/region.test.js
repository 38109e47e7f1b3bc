// The cloud checks of `doctor`, against the simulator and without an API server.
import { execFileSync } from 'node:child_process';
import t from 'tap';
import { IbmAccount } from '../../src/cloud/ibm/account.ts';
import { IbmApi } from '../../src/cloud/ibm/api.ts';
import { createTransport } from '../../src/cloud/ibm/transport.ts';
import { isSource } from '../../src/desired/sources.ts';
import { needsOf } from '../../src/doctor/needs.ts';
import { checkRegion } from '../../src/doctor/region.ts';
import { commandLine, renderReport, reportOf } from '../../src/doctor/result.ts';
import { Inventory } from '../../src/model/inventory.ts';
import { read } from '../../src/model/read.ts';
import { systemClock } from '../../src/runtime/clock.ts';
import { startSimulator } from '../../src/sandbox/simulator/server.ts';
import { ibmCloud } from '../agent/support/ibm-cloud.js';
import { MANAGE, node, OWN, vpc } from '../agent/support/objects.js';
import { simulatorControls } from '../support/simulator-controls.js';
import { upstream } from '../support/upstream.js';

process.env.IBMCLOUD_APIKEY = 'key';
delete process.env.IBM_CREDENTIALS_FILE;
const IBM = 'service.kubernetes.io/ibm-load-balancer-cloud-provider-';
const [FIRST, SECOND] = ['10.240.0.0/18', '10.240.64.0/18'];
const inbound = (remote, port_min = 30000, port_max = 32767, protocol = 'tcp') => ({
  direction: 'inbound',
  protocol,
  port_min,
  port_max,
  remote: remote.includes('/') ? { cidr_block: remote } : { id: remote },
});
const withId = (object, providerID) => ({ ...object, spec: { providerID } });
const worker = (name) => withId(node(name, '10.240.0.9'), `ibm://account///c1d/kube-c1d-${name}`);
const service = (annotations = {}, spec = {}) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: {
    namespace: 'shop',
    name: 'web',
    annotations: Object.fromEntries(Object.entries(annotations).map(([key, value]) => [IBM + key, value])),
  },
  spec: {
    type: 'LoadBalancer',
    loadBalancerClass: 'lbwarden.dev/ibm-vpc',
    ports: [{ port: 443, nodePort: 30443 }],
    ...spec,
  },
});

async function account(t) {
  const schemaFile = upstream('reference/ibm-vpc-api.schema.json');
  const { url, close } = await startSimulator({ lockMs: 0, schemaFile });
  t.teardown(close);
  const simulator = simulatorControls(url);
  const cloud = ibmCloud({ simulatorUrl: url, simulator });

  /** `intercept` may answer a call in the simulator's place, and `sync` is every source's LoadBalancerSync. */
  async function check(objects, { subnets, resourceGroup, quotas = {}, intercept, sync } = {}) {
    const inventory = new Inventory();
    const resources = objects.map(read);
    for (const resource of resources) inventory.put(resource);
    const syncs = { get: () => sync, managedBy: () => sync?.spec ?? {} };
    const defaultNetwork = {
      region: 'us-south',
      subnets: subnets ?? ['sandbox-subnet-1', 'sandbox-subnet-2'],
      resourceGroup,
    };
    const sources = resources.filter(isSource);
    const { regions, nodes } = needsOf({ inventory, sources, syncs }, { installation: 'test', defaultNetwork }, 0);
    const real = createTransport(url);
    const transport = { ...real, send: async (request) => intercept?.(request) ?? real.send(request) };
    const api = new IbmApi(transport, { iam: url, vpc: `${url}/v1`, resourceManager: url }, 'us-south', () => {});
    const settings = { credentials: 'your API key', quotas, nodes };
    const results = await checkRegion(new IbmAccount(api, systemClock), regions[0], settings);
    return (name) => results.filter((it) => it.check === name);
  }

  /** Carries out the printed commands, as the `ibmcloud` CLI would. */
  async function follow({ commands: [target, ...rest] }) {
    t.equal(target, 'ibmcloud target -r us-south');
    for (const command of rest) {
      const form =
        /^ibmcloud is security-group-rule-add (\S+) inbound (\w+) --port-min (\d+) --port-max (\d+) --remote (\S+)$/;
      const [, group, protocol, min, max, remote] = form.exec(command);
      await cloud.call('POST', `/security_groups/${group}/rules`, inbound(remote, +min, +max, protocol));
    }
  }
  const add = (what, body) => simulator('POST', `/sim/${what}`, body);
  const addLoadBalancer = (name) =>
    cloud.call('POST', '/load_balancers', { name, is_public: true, subnets: [{ id: 'sandbox-subnet-3' }] });
  return { check, follow, add, addLoadBalancer, simulator };
}
const statuses = (results) => results.map(({ status }) => status);
const forbid = (part) => (request) =>
  request.url.includes(part)
    ? { status: 403, headers: {}, body: { errors: [{ code: 'not_authorized', message: 'No.' }] } }
    : undefined;

t.test('credentials that are refused, lack a right or see another account', async (t) => {
  const { check, addLoadBalancer, simulator } = await account(t);
  let of = await check([], { intercept: forbid('/subnets') });
  t.match(of('your-credentials'), [{ status: 'failed', message: /cannot list subnets: .*403/, commands: [/Viewer/] }]);
  t.same(statuses(['subnets', 'quota', 'node-ports'].flatMap(of)), ['unchecked', 'unchecked', 'unchecked']);

  const loadBalancers = [{ slot: 'main', id: 'r006-elsewhere', state: 'active' }];
  of = await check([service()], { sync: { spec: { loadBalancers }, status: { loadBalancers } } });
  t.match(of('your-credentials'), [{ status: 'failed', message: 'that the agent sees for Service shop/web' }]);
  t.same(statuses(of('quota')), ['unchecked'], 'a partial list is not counted');

  const both = [
    { ...loadBalancers[0], slot: 'a' },
    { slot: 'b', id: (await addLoadBalancer('b')).id, state: 'active' },
  ];
  const elm = vpc.cluster('fleet', 'elm', [vpc.entry('a', [6443]), vpc.entry('b', [6443])], OWN);
  of = await check([elm], { sync: { spec: { loadBalancers: both }, status: { loadBalancers: both } } });
  t.match(of('your-credentials'), [{ status: 'warning' }], 'one of two may just have been deleted');
  t.same(statuses(of('quota')), ['passed', 'passed']);

  of = await check([], { resourceGroup: 'default', intercept: forbid('/resource_groups') });
  t.match(of('subnets'), [{ status: 'unchecked', message: '403' }]);

  await simulator('PATCH', '/sim/settings', { rejectedApiKeys: ['key'] });
  of = await check([]);
  t.match(of('your-credentials'), [{ status: 'failed', message: 'BXNIM0415E', fix: 'IBMCLOUD_APIKEY' }]);
});

t.test('subnets', async (t) => {
  const { check, add } = await account(t);
  const subnetsOf = async (...args) => (await check(...args))('subnets');
  await add('vpcs', { name: 'other' });
  await add('subnets', { name: 'far', vpc: 'other' });
  await add('subnets', { name: 'small', availableAddresses: 10 });
  t.match(await subnetsOf([]), [{ status: 'passed', message: 'in VPC sandbox-vpc' }]);
  for (const subnets of [['typo'], ['sandbox-subnet-1', 'far']]) {
    t.match(await subnetsOf([], { subnets }), [{ status: 'failed', message: 'agent.ibm.subnets matches no VPC' }]);
  }
  t.match(await subnetsOf([], { subnets: ['sandbox-subnet-1', 'typo'] }), [{ message: 'no subnet "typo"' }]);
  t.match(await subnetsOf([], { resourceGroup: 'typo' }), [{ status: 'failed', message: 'no resource group "typo"' }]);
  t.match(await subnetsOf([service({ 'vpc-subnets': 'far' })]), [{ status: 'failed', message: 'Service shop/web' }]);
  const owned = vpc.cluster('fleet', 'elm', [vpc.entry('elm', [6443], { securityGroups: [{ name: 'typo' }] })], OWN);
  t.match(await subnetsOf([owned]), [{ status: 'failed', message: /IBMVPCCluster fleet\/elm: .* group "typo"/ }]);

  t.same(statuses(await subnetsOf([], { subnets: ['small', 'sandbox-subnet-2'] })), ['passed']);
  const [alone] = await subnetsOf([], { subnets: ['small'] });
  t.match(alone, { status: 'failed', message: '10 more of the 16' });
  t.match(alone.commands[1], 'ibmcloud is subnet-create lbwarden-us-south-1 sandbox-vpc --zone us-south-1');
});

t.test('quota', async (t) => {
  const { check, add, addLoadBalancer, simulator } = await account(t);
  const quotaOf = async (objects, quotas) => (await check(objects, { quotas }))('quota');
  await simulator('PATCH', '/sim/settings', { quotas: { loadBalancers: 60 } });
  for (let n = 0; n < 49; n++) await addLoadBalancer(`lb-${n}`);
  t.match(await quotaOf([]), [{ status: 'warning', message: /49 of 50 .* leaves 1/ }, { status: 'passed' }]);
  const two = [service(), vpc.single('fleet', 'elm')];
  t.match((await quotaOf(two))[0], { status: 'failed', message: 'ask for 2 more' }, "the provider's count too");
  const nlb = await quotaOf([service({ 'enable-features': 'nlb' })]);
  t.match(nlb[1], { status: 'passed', message: '0 of 50 network' }, 'each family has a quota of its own');
  await addLoadBalancer('last');
  t.equal((await quotaOf([]))[0].status, 'failed');
  await addLoadBalancer('beyond');
  t.match((await quotaOf([]))[0], { status: 'unchecked', fix: '--load-balancer-quota' });
  t.equal((await quotaOf([], { loadBalancers: 60 }))[0].status, 'passed');
  await add('security_groups', { name: 'second' });
  t.match((await quotaOf([], { securityGroups: 2 }))[1], { status: 'failed', message: '2 of 2 security groups' });
});

t.test("IKS workers admit only IBM's load balancers until the printed commands are run", async (t) => {
  const { check, add, follow } = await account(t);
  const nodes = [worker('w1'), worker('w2')];
  const portsOf = async (objects) => (await check(objects, { intercept: forbid('/instances') }))('node-ports');
  t.same(statuses(await portsOf([])), ['unchecked']);
  t.same(statuses(await portsOf(nodes)), ['unchecked'], 'no group');
  await add('security_groups', { name: 'kube-lbaas-c1d' });
  await add('security_groups', { name: 'kube-c1d', rules: [inbound('kube-lbaas-c1d')] });

  const [before] = await portsOf(nodes);
  t.match(before, { status: 'failed', message: `30000 to 32767 from ${FIRST}, ${SECOND}` });
  t.match(await portsOf([...nodes, service()]), [{ status: 'failed', message: /tcp 30443 .* Service shop\/web/ }]);
  const inGroup = service({ 'vpc-security-group': 'kube-lbaas-c1d' });
  t.same(statuses(await portsOf([...nodes, inGroup])), ['warning'], 'a rule may admit the group of the load balancer');
  await follow(before);
  t.same(statuses(await portsOf([...nodes, service()])), ['passed']);
});

t.test('a hosted control plane takes a load balancer and needs its node ports', async (t) => {
  const { check, add } = await account(t);
  await add('security_groups', { name: 'kube-c1d', rules: [inbound('10.240.0.0/16', 30000, 30100)] });
  const strategy = { type: 'Route', route: { hostname: 'api.egret.example.com' } };
  const controlPlane = {
    apiVersion: 'hypershift.openshift.io/v1beta1',
    kind: 'HostedControlPlane',
    metadata: { namespace: 'egret', name: 'egret', annotations: MANAGE },
    spec: { platform: { type: 'IBMCloud' }, services: [{ service: 'APIServer', servicePublishingStrategy: strategy }] },
  };
  const published = {
    ...service(),
    metadata: { namespace: 'egret', name: 'kube-apiserver' },
    spec: { type: 'NodePort', selector: { app: 'kube-apiserver' }, ports: [{ port: 2040, nodePort: 31040 }] },
  };
  const of = await check([worker('w1'), controlPlane, published]);
  t.match(of('quota')[0].message, 'ask for 1 more');
  t.match(of('node-ports'), [{ status: 'failed', message: /tcp 31040 .* HostedControlPlane egret\/egret/ }]);
});

t.test('instances are found by provider ID, label or address, and all their groups count', async (t) => {
  const { check, add } = await account(t);
  const halves = ['10.240.0.0/19', '10.240.32.0/19', '10.240.0.0/20'].map((it) => inbound(it));
  await add('security_groups', { name: 'first', rules: halves });
  await add('security_groups', { name: 'second', rules: [inbound(SECOND, 1, 31000), inbound(SECOND, 31001, 40000)] });
  await add('security_groups', { name: 'gap', rules: [inbound('10.0.0.0/8', 1, 31000), inbound('10.0.0.0/8', 31002)] });
  await add('vpcs', { name: 'other' });
  await add('subnets', { name: 'far', vpc: 'other' });
  await add('security_groups', { name: 'far', vpc: 'other' });
  const instance = (id, securityGroups, rest) => add('instances', { name: id, id, securityGroups, ...rest });
  await instance('both', ['first', 'second']);
  await instance('half', ['first']);
  await instance('gap', ['gap'], { address: '10.240.0.77' });
  await instance('namesake', ['far'], { address: '10.240.0.77', subnet: 'far' });

  const byId = (id) => withId(node(id, '10.9.0.1'), `ibm://account///mgmt/${id}`);
  const labelled = withId(node('b', '10.9.0.2', { 'ibm-cloud.kubernetes.io/instance-id': 'half' }));
  const nodes = [byId('both'), labelled, withId(node('c', '10.240.0.77')), withId(node('d', '192.168.0.4'))];
  t.match((await check(nodes))('node-ports'), [
    { status: 'passed', message: 'first with second, of 1 node (both)' },
    { status: 'warning', message: `(b), does not admit all of the node ports 30000 to 32767 from ${SECOND}` },
    { status: 'warning', message: 'gap, of 1 node (c)' },
    { status: 'unchecked', message: '1 node (d)' },
  ]);
  t.match((await check(nodes, { intercept: forbid('/instances') }))('node-ports'), [{ status: 'unchecked' }]);
  const of = await check([byId('namesake')]);
  t.match(of('subnets').at(-1), { status: 'warning', message: 'not in VPC other' });
});

t.test('a network load balancer needs its clients admitted, on that port alone', async (t) => {
  const { check, add, follow } = await account(t);
  await add('security_groups', { name: 'nodes', rules: [inbound('10.240.0.0/16')] });
  await add('instances', { name: 'a', id: 'a', securityGroups: ['nodes'] });
  const spec = {
    ports: [{ port: 53, protocol: 'UDP', nodePort: 30053 }],
    loadBalancerSourceRanges: ['192.0.2.0/24'],
    externalTrafficPolicy: 'Local',
    healthCheckNodePort: 31000,
  };
  const objects = [withId(node('a', '10.240.0.5'), 'ibm://x///mgmt/a'), service({ 'enable-features': 'nlb' }, spec)];
  const [result] = (await check(objects))('node-ports');
  t.equal(result.status, 'failed');
  t.same(result.commands.slice(1), [
    'ibmcloud is security-group-rule-add nodes inbound udp --port-min 30053 --port-max 30053 --remote 192.0.2.0/24',
  ]);
  await follow(result);
  t.same(statuses((await check(objects))('node-ports')), ['passed']);
});

t.test("users' text stays text in a command and in a terminal", async (t) => {
  const words = ["it's", 'two words', '$HOME', '`date`', 'a;b', '*', '', '"', '~', 'a\\'];
  const printed = execFileSync('/bin/sh', ['-c', commandLine('printf', '%s\\n', ...words)], { encoding: 'utf8' });
  t.same(printed.split('\n').slice(0, -1), words);
  const text = renderReport(reportOf([{ check: 'subnets', status: 'failed', message: 'a\nok \u001b[2J' }]));
  t.match(text, 'a\\u000aok \\u001b[2J');
});
