// `prune`, at IBM's lock times on a virtual clock.
import t from 'tap';
import { findRemovableOrphans, removeOrphans } from '../../src/agent/prune/orphans.ts';
import { findStrays, removeStrays } from '../../src/agent/prune/strays.ts';
import { markOf, sourcePrefix } from '../../src/model/mark.ts';
import { poolBody } from './support/ibm-cloud.js';
import { CONTROL_PLANE, MANAGE, node, vpc } from './support/objects.js';
import { operator, refOfObject } from './support/operator.js';

const members = (port, ...addresses) => addresses.map((address) => ({ target: { address }, port }));
const OPEN = ['inbound', 'outbound'].map((direction) => ({ direction, protocol: 'any' }));

/** A managed cluster with one machine. Its load balancer has a stray member, and a stray listener with its pool. */
async function managed({ annotations = MANAGE, api = ['10.0.0.1', '10.0.0.8'], machines = [] } = {}) {
  const o = operator();
  o.simulator.addSecurityGroup({ name: 'open', rules: OPEN });
  const lb = o.call('POST', '/load_balancers', {
    name: 'c-a',
    is_public: true,
    subnets: [{ id: 'sandbox-subnet-1' }],
    security_groups: [{ id: 'open' }],
    pools: [poolBody('p6443', members(6443, ...api)), poolBody('p22', members(22, '10.0.0.9'))],
    listeners: [6443, 22].map((port) => ({ port, protocol: 'tcp', default_pool: { name: `p${port}` } })),
  });
  const infra = { ...vpc.cluster('ns', 'c', [vpc.entry('c-a', [6443])], annotations), status: vpc.status([lb]) };
  for (const [name, ...rest] of [['cp-1', '10.0.0.1', CONTROL_PLANE], ...machines])
    await o.api.create(vpc.machine(infra, name, ...rest));
  await o.api.create(infra);
  const ref = refOfObject(infra);
  return { o, lb, infra, ref, find: () => findStrays(o.context, ref) };
}

const listed = ({ loadBalancers: [{ changes }] }, key = 'description') => changes.map((it) => it[key]);
const STRAYS = ['delete listener 22', 'delete pool p22', 'remove 10.0.0.8:6443 from pool p6443'];

t.test('strays are listed without a write, and removed one lock after another', async (t) => {
  const { o, infra, ref, find } = await managed();
  await o.settle(infra);
  const before = o.cloudWrites();
  const strays = await find();
  t.same([listed(strays), listed(strays, 'serving'), o.cloudWrites()], [STRAYS, [true, false, true], before]);
  o.simulator.configure({ rates: { conflict: 0.3, lostReply: 0.5 } });
  await removeStrays(o.context, ref, strays);
  t.same([listed(strays, 'result'), o.cloudWrites() - before], [['removed', 'removed', 'removed'], 3]);
  t.match(o.simulator.traffic(), [{ port: 6443, members: { length: 1 }, seconds_not_serving: 0 }]);
  t.same([await o.settle(infra), o.status(infra).notes], [[], []]);
});

t.test('what has stopped being a stray since the listing stays, and so does a new stray', async (t) => {
  const { o, lb, infra, ref, find } = await managed();
  const strays = await find();
  const pool = o.find(lb.id).pools.find(({ name }) => name === 'p6443');
  o.call('POST', `/load_balancers/${lb.id}/pools/${pool.id}/members`, members(6443, '10.0.0.7')[0]);
  o.whileWaiting = async () => {
    o.whileWaiting = async () => {};
    await o.api.create(vpc.machine(infra, 'cp-2', '10.0.0.8', CONTROL_PLANE));
  };
  await removeStrays(o.context, ref, strays);
  t.same(listed(strays, 'result'), ['removed', 'removed', 'skipped']);
  t.equal(o.simulator.traffic()[0].members.length, 3);
});

t.test("the endpoint's last healthy member stays, also when the others fail after the listing", async (t) => {
  const alone = await (await managed({ api: ['10.0.0.8'] })).find();
  t.same(listed(alone), STRAYS.slice(0, 2));
  t.match(alone.loadBalancers[0].kept, [/10.0.0.8:6443 stays in pool p6443 until another member is healthy/]);

  const { o, ref, find } = await managed();
  const strays = await find();
  o.simulator.setHealth('10.0.0.1', 'faulted');
  await removeStrays(o.context, ref, strays);
  t.same([listed(strays, 'result').at(-1), o.simulator.traffic()[0].seconds_not_serving], ['skipped', 0]);
});

t.test("a spec that has lost the API's listener does not make that a stray", async (t) => {
  const { o, infra, find } = await managed();
  await o.api.patch(infra, vpc.withEntries([vpc.entry('c-a', [22])]));
  await t.rejects(find(), /cannot be synced: \[api-listener-missing\]/);
});

t.test('nothing goes that a machine names or may own', async (t) => {
  const lists = [{ loadBalancer: { name: 'c-a' }, pool: { name: 'p22' }, port: 22 }];
  const named = await (await managed({ machines: [['bastion', '10.0.0.9', {}, lists]] })).find();
  t.same(listed(named), STRAYS.slice(2));
  t.match(named.loadBalancers[0].kept, [/delete listener 22" is held back: its pool p22 is named by a machine/]);
  const booting = await (await managed({ machines: [['cp-2', undefined, CONTROL_PLANE]] })).find();
  t.same(listed(booting), STRAYS.slice(0, 2));
  t.match(booting.loadBalancers[0].kept, [/it may be cp-2, which has no address yet/]);
});

t.test('it refuses a source that the agent may not write for, or whose load balancer is not proven', async (t) => {
  const cases = [
    [{}, /only observed/],
    [{ ...MANAGE, 'cluster.x-k8s.io/paused': '' }, /is paused/],
    [{ ...MANAGE, 'lbwarden.dev/released': 'true' }, /was released/],
    [{ 'cluster.x-k8s.io/managed-by': 'lbwarden' }, /has no strays/],
  ];
  for (const [annotations, message] of cases) await t.rejects((await managed({ annotations })).find(), message);
  const { o, infra, find } = await managed();
  await o.api.create({ ...infra, metadata: { ...infra.metadata, namespace: 'other' } });
  await t.rejects(find(), /Another object also claims/);
});

t.test('a lock that does not end gives a timeout and no write', async (t) => {
  const { o, lb, ref, find } = await managed();
  o.simulator.setState(lb.id, 'maintenance_pending');
  await t.rejects(removeStrays(o.context, ref, await find()), /timed out waiting for load balancer c-a to be unlocked/);
  t.equal(o.find(lb.id).listeners.length, 2);
});

const service = (name, spec) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { namespace: 'ns', name, annotations: { 'lbwarden.dev/deletion-policy': 'retain' } },
  spec: { type: 'LoadBalancer', loadBalancerClass: 'lbwarden.dev/ibm-vpc', ports: [{ name: 'a', port: 80 }], ...spec },
});
const PLACES = [{ cloud: 'ibm', region: 'us-south' }];

/** A retained load balancer whose Service is gone, beside one that has its Service. */
async function orphaned({ serving = false } = {}) {
  const o = operator();
  await o.api.create(node('node-1', '10.0.0.1'));
  for (const source of [service('gone'), service('here')]) {
    await o.api.create(source);
    await o.settle(source);
  }
  const lb = o.loadBalancers().find(({ name }) => name.includes('gone'));
  await o.api.delete(service('gone'));
  await o.settle(service('gone'));
  await o.deps.syncs.remove({ kind: 'Service', namespace: 'ns', name: 'gone' });
  if (!serving) o.simulator.setHealth('10.0.0.1', 'faulted');
  return { o, lb, find: (...ids) => findRemovableOrphans(o.context, PLACES, ids) };
}

t.test('an orphan goes with its security group, and what has a source or another installation stays', async (t) => {
  const { o, lb, find } = await orphaned();
  const mark = (installation) =>
    markOf(sourcePrefix(installation, { kind: 'Service', namespace: 'x', name: 'y' }), 'main');
  for (const installation of ['test', 'another']) o.simulator.addSecurityGroup({ name: mark(installation) });
  const found = await find();
  t.match(found.orphans, [
    { id: lb.id, result: 'planned' },
    { name: mark('test'), result: 'planned' },
  ]);
  o.simulator.configure({ rates: { conflict: 0.3, lostReply: 0.5 } });
  await removeOrphans(o.context, found, false);
  t.same(
    found.orphans.map(({ result }) => result),
    ['removed', 'removed', 'removed'],
  );
  t.match(o.loadBalancers(), { length: 1, 0: { name: /here/ } });
  t.equal(o.simulator.state().security_groups.filter(({ name }) => name.startsWith('lbwarden-')).length, 2);
  t.same((await find()).orphans, []);
});

t.test('one that still serves, as for another management cluster, goes only by its id', async (t) => {
  const { o, lb, find } = await orphaned({ serving: true });
  const found = await find();
  t.match(found.orphans, [{ result: 'kept', reason: /still serves on port 80.*another management cluster.*--id/ }]);
  await removeOrphans(o.context, found, false);
  t.ok(o.find(lb.id));
  await t.rejects(find(o.loadBalancers().find(({ id }) => id !== lb.id).id), /is not an orphan/);
  await removeOrphans(o.context, await find(lb.id), true);
  t.notOk(o.find(lb.id));
});

t.test('one that an object publishes stays, even by its id', async (t) => {
  const publishers = [
    ({ hostname }) => service('alias', { type: 'ExternalName', externalName: `${hostname.toUpperCase()}.` }),
    ({ hostname }) => ({ ...service('copy'), status: { loadBalancer: { ingress: [{ hostname }] } } }),
    ({ hostname }) => ({
      apiVersion: 'cluster.x-k8s.io/v1beta2',
      kind: 'Cluster',
      metadata: { namespace: 'b', name: 'c' },
      spec: { controlPlaneEndpoint: { host: hostname } },
    }),
    (lb) => ({ ...vpc.cluster('b', 'c', [{ name: 'a' }]), status: vpc.status([{ id: lb.id }]) }),
  ];
  const { o, lb, find } = await orphaned();
  for (const object of publishers.map((make) => make(lb))) {
    await o.api.create(object);
    t.match((await find(lb.id)).orphans, [
      { result: 'kept', reason: new RegExp(`^${object.kind} .* still publishes`) },
    ]);
    await o.api.delete(object);
  }
});

t.test('one whose source comes back, or that serves again, after the listing stays', async (t) => {
  const cases = [
    [(o) => o.api.create(service('gone')), /bears the mark of Service ns\/gone/],
    [(o) => o.simulator.setHealth('10.0.0.1', 'ok'), /still serves/],
  ];
  for (const [meanwhile, reason] of cases) {
    const { o, lb, find } = await orphaned();
    const found = await find();
    await meanwhile(o);
    await removeOrphans(o.context, found, false);
    t.match([found.orphans, o.find(lb.id)], [[{ result: 'kept', reason }], { provisioning_status: 'active' }]);
  }
});

t.test('a list that fails is not taken for an empty one', async (t) => {
  const { o, lb, find } = await orphaned();
  const found = await find();
  const client = { ...o.context.client };
  client.list = async function* () {
    yield await Promise.reject(new Error('etcd is down'));
  };
  await t.rejects(removeOrphans({ ...o.context, client }, found, false), /etcd is down/);
  t.equal(o.find(lb.id).provisioning_status, 'active');
});
