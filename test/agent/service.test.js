import t from 'tap';
import { eventually } from '../support/eventually.js';
import { migrationSuite } from './support/migration-suite.js';
import { FINALIZER, node } from './support/objects.js';
import { conditionOf, syncOf, world } from './support/world.js';

const w = await world(t);
const { api, cloud } = w;
const ibm = (options) =>
  Object.fromEntries(
    Object.entries(options).map(([key, value]) => [
      `service.kubernetes.io/ibm-load-balancer-cloud-provider-${key}`,
      value,
    ]),
  );

function service(namespace, name, options = {}, spec = {}) {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace, name, annotations: ibm(options) },
    spec: {
      type: 'LoadBalancer',
      loadBalancerClass: 'lbwarden.dev/ibm-vpc',
      ports: [{ name: 'web', port: 443 }],
      ...spec,
    },
  };
}
const synced = async (source) => (
  await w.reaches(source, 'Synced', 'Synced'),
  (await w.sync(source)).status.loadBalancers[0].name
);
const inbound = async (name) =>
  (await cloud.find(name)).security_groups[0].rules
    .filter((it) => it.direction === 'inbound')
    .map((it) => `${it.protocol} ${it.port_min} ${it.remote}`)
    .sort();
const targets = async (name, pool) => (await cloud.pool(name, pool)).members.map(({ target }) => target).sort();
const isEmpty = async () => {
  const { load_balancers: all, security_groups: groups } = await cloud.state();
  return all.length === 0 && groups.every((group) => group.is_default);
};

await api.create(node('n1', '10.1.0.1'));
await api.create(node('n2', '10.2.0.1', { 'topology.kubernetes.io/zone': 'us-south-2', pool: 'edge' }));
await api.create(node('skipped', '10.1.0.9', { 'node.kubernetes.io/exclude-from-external-load-balancers': '' }));

await w.test('create, change, drift, restart in mid-sync, delete', async (t, ns, create) => {
  const writes = await cloud.countWrites();
  await w.simulator('PATCH', '/sim/settings', { holdNewLoadBalancers: true });
  const shop = await create(service(ns, 'shop', {}, { loadBalancerSourceRanges: ['192.0.2.77/24'] }));
  await w.reaches(shop, 'Ready', 'Creating');
  t.notOk((await api.get(shop)).status.loadBalancer.ingress, 'no host name before it serves');
  const { name } = (await w.sync(shop)).status.loadBalancers[0];
  await cloud.hold(name, 'active');
  await synced(shop);
  const [stored, lb] = [await api.get(shop), await cloud.find(name)];
  const { nodePort } = stored.spec.ports[0];
  t.same(stored.status.loadBalancer.ingress, [{ hostname: lb.hostname }]);
  t.match(conditionOf(stored.status.conditions, 'LoadBalancersActive'), { status: 'True' });
  t.same(stored.metadata.finalizers, [FINALIZER]);
  t.same(await cloud.members(name, 'tcp-443'), [`10.1.0.1:${nodePort}`, `10.2.0.1:${nodePort}`]);
  t.same(await inbound(name), ['tcp 443 192.0.2.0/24']);
  t.equal(await writes(), 1);

  const annotations = ibm({ 'enable-features': 'proxy-protocol', 'vpc-idle-connection-timeout': '300' });
  const ports = [stored.spec.ports[0], { name: 'http', port: 80 }];
  await w.simulator('PATCH', '/sim/settings', { lockMs: 400 });
  await api.patch(shop, {
    metadata: { annotations },
    spec: { ports, externalTrafficPolicy: 'Local', loadBalancerSourceRanges: null },
  });
  await eventually(async () => (await writes()) > 1);
  await w.crashAgent();
  await w.simulator('PATCH', '/sim/settings', { lockMs: 100 });
  await w.becomes(t, () => cloud.ports(name), [80, 443], 'the new port is served');
  await synced(shop);
  const monitor = { type: 'http', url_path: '/', port: (await api.get(shop)).spec.healthCheckNodePort };
  const pool = { proxy_protocol: 'v1', health_monitor: monitor };
  t.match(await cloud.find(name), {
    pools: [pool, pool],
    listeners: [{ idle_connection_timeout: 300 }, { idle_connection_timeout: 300 }],
  });
  t.same(await inbound(name), ['tcp 443 0.0.0.0/0', 'tcp 80 0.0.0.0/0']);
  t.equal(await writes(), 5, 'no write is made twice');

  await cloud.write('PUT', `/load_balancers/${lb.id}/pools/${lb.pools[0].id}/members`, {
    members: [{ port: 1, target: { address: '10.9.9.9' } }],
  });
  await w.becomes(t, () => targets(name, 'tcp-443'), ['10.1.0.1', '10.2.0.1'], 'drift is repaired');
  t.equal(await writes(), 6, 'in one write');

  await api.delete(shop);
  await w.becomes(t, () => api.get(shop), undefined, 'the Service goes');
  t.ok(await isEmpty(), 'only after all that was its own');
});

await w.test('a UDP network load balancer takes instances, and a change of type removes it', async (t, ns, create) => {
  const options = { 'enable-features': 'nlb', zone: 'us-south-2', 'vpc-health-check-udp': '10250' };
  const dns = await create(service(ns, 'dns', options, { ports: [{ port: 53, protocol: 'UDP' }] }));
  const name = await synced(dns);
  const lb = await cloud.find(name);
  t.match(lb, {
    family: 'network',
    subnets: ['sandbox-subnet-2'],
    pools: [{ protocol: 'udp', health_monitor: { type: 'tcp', port: 10250 } }],
  });
  t.match(await targets(name, 'udp-53'), { length: 1, 0: /^0717_.*10201$/ });
  t.same(await inbound(name), ['udp 53 0.0.0.0/0']);
  t.match((await api.get(dns)).status.loadBalancer.ingress, [{ hostname: lb.hostname }, { ip: /\d/ }]);
  await w.rest();
  const kubernetesWrites = await w.kubernetesWrites();
  await w.rest();
  t.equal(await w.kubernetesWrites(), kubernetesWrites, 'no Kubernetes write at rest');

  await api.patch(dns, { spec: { type: 'ClusterIP' } });
  await w.becomes(t, () => w.sync(dns), undefined, 'it is no source any more');
  t.ok(await isEmpty());
  t.notOk((await api.get(dns)).metadata.finalizers);
});

await w.test('two ports of a network load balancer can swap their node ports', async (t, ns, create) => {
  const ports = (first, second) => [
    { name: 'a', port: 80, nodePort: first },
    { name: 'b', port: 443, nodePort: second },
  ];
  const swap = await create(service(ns, 'swap', { 'enable-features': 'nlb' }, { ports: ports(30080, 30081) }));
  const name = await synced(swap);
  await api.patch(swap, { spec: { ports: ports(30081, 30080) } });
  const memberPorts = async () => (await cloud.find(name)).pools.map(({ members }) => members.map(({ port }) => port));
  await w.becomes(
    t,
    memberPorts,
    [
      [30081, 30081],
      [30080, 30080],
    ],
    'though it takes no target and port twice',
  );
});

await w.test('a private one with a node selector keeps its members when no node matches', async (t, ns, create) => {
  const options = {
    'ip-type': 'private',
    'vpc-subnets': 'sandbox-subnet-3',
    'vpc-node-selector': 'pool=edge',
    'vpc-lb-name': 'inner',
  };
  const inner = await create(service(ns, 'inner', options));
  await synced(inner);
  t.match(await cloud.find('inner'), { is_public: false, subnets: ['sandbox-subnet-3'] });
  await api.patch(inner, { metadata: { annotations: ibm({ 'vpc-node-selector': 'pool=typo' }) } });
  await w.reaches(inner, 'Synced', 'MemberKept');
  t.same(await targets('inner', 'tcp-443'), ['10.2.0.1']);
});

await w.test('the member quota holds in each zone, and a new node costs no write', async (t, ns, create) => {
  const quota = await create(service(ns, 'quota', { 'vpc-member-quota': '1' }));
  const name = await synced(quota);
  const writes = await cloud.countWrites();
  await create(node('a-newer', '10.1.0.2'));
  await w.rest();
  t.same([await targets(name, 'tcp-443'), await writes()], [['10.1.0.1', '10.2.0.1'], 0]);
  await api.patch(node('n1', '10.1.0.1'), {
    spec: { taints: [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }] },
  });
  await w.becomes(
    t,
    () => targets(name, 'tcp-443'),
    ['10.1.0.2', '10.2.0.1'],
    'the spare takes the place of one that leaves',
  );
});

await migrationSuite(w);

await w.test("a name never takes over somebody else's load balancer", async (t, ns, create) => {
  await cloud.create('theirs', { 80: 'web' });
  const thief = await create(service(ns, 'thief', { 'vpc-lb-name': 'theirs' }));
  await w.reaches(thief, 'Synced', 'Conflict');
  await api.delete(thief);
  await w.becomes(t, () => api.get(syncOf(thief)), undefined, 'the Service goes');
  t.same(await cloud.ports('theirs'), [80]);
});

await w.test(
  'one deleted by hand is made again, but never beside one of an older installation name',
  async (t, ns, create) => {
    const again = await create(service(ns, 'again'));
    const name = await synced(again);
    const old = await cloud.find(name);
    await cloud.write('DELETE', `/load_balancers/${old.id}`);
    await eventually(async () => (await api.get(again)).status.loadBalancer.ingress[0].hostname !== old.hostname);
    t.equal((await api.get(again)).status.loadBalancer.ingress[0].hostname, (await cloud.find(name)).hostname);

    const writes = await cloud.countWrites();
    await w.upgrade('installation=renamed');
    await w.reaches(again, 'Synced', 'Conflict');
    t.equal(await writes(), 0);
  },
);
