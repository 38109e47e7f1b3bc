// One test for each thing that the agent never does.
import t from 'tap';
import { eventually } from '../support/eventually.js';
import { poolBody } from './support/ibm-cloud.js';
import { capiCluster, CONTROL_PLANE, FINALIZER, MANAGE, OWN, role, vpc } from './support/objects.js';
import { syncOf, world } from './support/world.js';

// The webhook only warns here, so that broken specs reach the agent.
const w = await world(t, { values: { warnOnly: true } });
const { api, cloud } = w;

async function owned(ns, create, name, listeners = [6443]) {
  const cluster = await create(vpc.cluster(ns, name, [vpc.entry(name, listeners)], OWN));
  await w.reaches(cluster, 'Synced', 'Synced');
  return cluster;
}

async function managed(ns, create, name, lb, listeners = [6443]) {
  const cluster = vpc.cluster(ns, name, [vpc.entry(lb.name, listeners)], MANAGE);
  cluster.spec.controlPlaneEndpoint = { host: lb.hostname, port: 6443 };
  return create({ ...cluster, status: vpc.status([lb]) });
}

const controlPlaneMachine = (cluster, name, address) => vpc.machine(cluster, name, address, CONTROL_PLANE);
const gone = (t, object) => w.becomes(t, () => api.get(object), undefined, `${object.metadata.name} goes`);
const BROKEN = { port: 22, selector: { matchExpressions: [{ key: 'role', operator: 'Equals', values: ['a'] }] } };

await w.test('it syncs no unsafe spec whatever the policy, yet deletes under one', async (t, ns, create) => {
  const cluster = await owned(ns, create, 'unsafe');
  const writes = await cloud.countWrites();
  await api.patch(cluster, vpc.withEntries([vpc.entry('unsafe', [6443, 8132, BROKEN])]));
  t.match((await w.reaches(cluster, 'Synced', 'InvalidSpec')).message, /additionalListeners\[2\]\.selector/);
  await w.rest();
  t.equal(await writes(), 0);
  await w.reaches(cluster, 'Ready', 'Active');
  await api.delete(cluster);
  await gone(t, cluster);
  t.notOk(await cloud.find('unsafe'));
});

await w.test('its deletions wait for no Event and no LoadBalancerSync', async (t, ns, create) => {
  const cluster = await owned(ns, create, 'closing');
  await api.delete({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: ns } });
  // The API server learns of the namespace's end from a cache of its own.
  await eventually(
    async () => (await api.delete(syncOf(cluster))) === undefined && (await w.rest(), !(await w.sync(cluster))),
  );
  await api.delete(cluster);
  await gone(t, cluster);
  t.notOk(await cloud.find('closing'));
});

await w.test('it acts on no cache that has not synced', async (t, ns, create) => {
  const cluster = await owned(ns, create, 'blind', [6443, 8132]);
  await create(controlPlaneMachine(cluster, 'cp', '10.1.0.1'));
  await w.becomes(t, () => cloud.members('blind', 'p8132'), ['10.1.0.1:8132'], 'the machine joins');
  await w.reaches(cluster, 'Synced', 'Synced');
  const roles = await api.list({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' });
  const { metadata, rules } = roles.find(
    (it) => it.metadata.name.includes('agent') && JSON.stringify(it.rules).includes('"ibmvpcmachines"'),
  );
  const agentRole = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata };
  const writes = await cloud.countWrites();
  await api.patch(agentRole, { rules: JSON.parse(JSON.stringify(rules).replaceAll('"ibmvpcmachines"', '"none"')) });
  await w.restartAgent();
  await api.patch(cluster, vpc.withEntries([vpc.entry('blind', [6443, 8132, 9000])]));
  await eventually(
    () =>
      w
        .agents()[0]
        .daemon.log()
        .match(/ibmvpcmachines.*forbidden/g)?.length >= 4,
  );
  t.equal(await writes(), 0);
  await api.patch(agentRole, { rules });
  await w.becomes(t, () => cloud.members('blind', 'p9000'), ['10.1.0.1:9000'], 'it goes on once it can list');
});

await w.test('it takes no failed read for an empty list', async (t, ns, create) => {
  const cluster = await owned(ns, create, 'outage');
  const writes = await cloud.countWrites();
  await w.simulator('PATCH', '/sim/settings', { rates: { serverError: 1 } });
  await w.reaches(cluster, 'Synced', 'CloudError');
  t.equal((await api.get(cluster)).status.ready, true, 'ready stays');
  await w.simulator('PATCH', '/sim/settings', { rates: { serverError: 0 } });
  await w.reaches(cluster, 'Synced', 'Synced');
  t.equal(await writes(), 0);
});

await w.test('it removes no member that may be a machine without an address', async (t, ns, create) => {
  const cluster = await owned(ns, create, 'moved', [6443, 8132]);
  const machine = await create(controlPlaneMachine(cluster, 'cp', '10.2.0.1'));
  await w.becomes(t, () => cloud.members('moved', 'p8132'), ['10.2.0.1:8132'], 'the machine joins');
  await api.patchStatus(machine, { addresses: null });
  t.match((await w.reaches(cluster, 'Synced', 'MemberKept')).message, 'cp, which has no address');
  await w.rest();
  t.same(await cloud.members('moved', 'p8132'), ['10.2.0.1:8132']);
});

await w.test('it touches no load balancer that only shares a name, and sets no finalizer', async (t, ns, create) => {
  await cloud.create('taken', { 80: 'theirs' });
  const writes = await cloud.countWrites();
  const cluster = await create(vpc.cluster(ns, 'taken', [vpc.entry('taken', [6443])], OWN));
  await w.reaches(cluster, 'Synced', 'Conflict');
  t.notOk((await api.get(cluster)).metadata.finalizers);
  await api.delete(cluster);
  await gone(t, syncOf(cluster));
  t.equal(await writes(), 0);
});

await w.test("it manages no load balancer in another VPC or with another source's mark", async (t, ns, create) => {
  await w.simulator('POST', '/sim/vpcs', { id: 'far-vpc', name: 'far-vpc' });
  await w.simulator('POST', '/sim/subnets', {
    id: 'far-subnet',
    name: 'far-subnet',
    vpc: 'far-vpc',
    zone: 'us-south-1',
  });
  const far = await cloud.create('far', { 6443: 'p6443' }, { subnets: [{ id: 'far-subnet' }] });
  await owned(ns, create, 'marked');
  const writes = await cloud.countWrites();
  await w.reaches(await managed(ns, create, 'a', far, [6443, 22]), 'Synced', 'NotProven');
  await w.reaches(await managed(ns, create, 'b', await cloud.find('marked'), [6443, 22]), 'Synced', 'Conflict');
  t.equal(await writes(), 0);
});

await w.test('it deletes no load balancer that somebody gave our security group', async (t, ns, create) => {
  const cluster = await owned(ns, create, 'lender');
  const [{ id }] = (await cloud.find('lender')).security_groups;
  await cloud.create('borrower', { 80: 'web' }, { security_groups: [{ id }] });
  await api.delete(cluster);
  await gone(t, cluster);
  t.notOk(await cloud.find('lender'));
  t.same(await cloud.ports('borrower'), [80]);
});

await w.test('of two claims to one load balancer, the first keeps it', async (t, ns, create) => {
  const lb = await cloud.create('shared', { 6443: 'p6443' });
  const first = await managed(ns, create, 'zz-first', lb, [6443, 1111]);
  await w.reaches(first, 'Synced', 'Synced');
  const second = await managed(ns, create, 'aa-second', lb, [6443, 2222]);
  t.notMatch((await w.reaches(second, 'Synced', 'Conflict')).message, 'zz-first', 'the other is not named');
  await w.restartAgent();
  await w.rest();
  t.same(await cloud.ports('shared'), [1111, 6443]);
});

await w.test('it removes nothing that it cannot account for, and forgets a removed address', async (t, ns, create) => {
  const lb = await cloud.create('strays', { 6443: 'p6443', 8132: 'p8132', 9999: 'by-hand' });
  await cloud.write('POST', `/load_balancers/${lb.id}/pools`, poolBody('spare'));
  await cloud.addMember('strays', 'p8132', '10.9.9.9', 8132);
  const cluster = await managed(ns, create, 'strays', lb, [6443, { port: 8132, selector: role('a') }]);
  const machine = await create(vpc.machine(cluster, 'm', '10.3.0.1', { role: 'a' }));
  const members = () => cloud.members('strays', 'p8132');
  await w.becomes(t, members, ['10.3.0.1:8132', '10.9.9.9:8132'], 'the machine joins');
  await w.crashAgent(() => api.delete(machine));
  await w.becomes(t, members, ['10.9.9.9:8132'], 'a machine deleted while no agent ran is remembered');
  await w.becomes(t, async () => (await w.sync(cluster)).spec.targets, undefined, 'and then forgotten');
  await cloud.addMember('strays', 'p8132', '10.3.0.1', 8132);
  const strays = async () => (await w.sync(cluster)).status.notes.filter(({ reason }) => reason === 'Stray').length;
  await w.becomes(t, strays, 4, 'two members, a listener and a pool are reported');
  t.same(await members(), ['10.3.0.1:8132', '10.9.9.9:8132']);
  t.same(await cloud.ports('strays'), [6443, 8132, 9999]);
});

await w.test("it keeps the endpoint's listener, pool, protocol and last healthy member", async (t, ns, create) => {
  const cluster = await owned(ns, create, 'front');
  const old = await create(controlPlaneMachine(cluster, 'old', '10.4.0.1'));
  const members = () => cloud.members('front', 'p6443');
  await eventually(async () => (await cloud.pool('front', 'p6443')).members[0].health === 'ok');
  await cloud.setHealth('10.4.0.2', 'faulted');
  await create(controlPlaneMachine(cluster, 'new', '10.4.0.2'));
  await api.delete(old);
  await w.reaches(cluster, 'Synced', 'LastHealthyMember');
  t.same(await members(), ['10.4.0.1:6443', '10.4.0.2:6443']);
  await cloud.setHealth('10.4.0.2', 'ok');
  await w.becomes(t, members, ['10.4.0.2:6443'], 'it leaves once another is healthy');

  const before = await cloud.listener('front', 6443);
  const edited = (change) => JSON.parse(change(JSON.stringify(vpc.entry('front', [6443]))));
  const edits = [
    edited((json) => json.replaceAll('p6443', 'renamed')),
    edited((json) =>
      json.replace('"protocol":"tcp"', '"protocol":"http"').replace('"port":6443', '"port":6443,"protocol":"http"'),
    ),
    vpc.entry('front', [8132]),
  ];
  for (const entry of edits) {
    await api.patch(cluster, vpc.withEntries([entry]));
    await w.rest();
    t.same(await cloud.listener('front', 6443), before);
    t.same(await members(), ['10.4.0.2:6443']);
    t.equal((await w.sync(cluster)).status.conditions[1].status, 'False', 'and says that it is not synced');
  }
});

await w.test(
  'it keeps a pool that a machine names, and a member until its machine is deleting',
  async (t, ns, create) => {
    const lb = await cloud.create('named', { 6443: 'p6443', 22623: 'p22623' });
    const cluster = await managed(ns, create, 'named', lb, [6443, 22623]);
    const machine = vpc.machine(cluster, 'cp', '10.5.0.1', {}, [
      { loadBalancer: { id: lb.id }, pool: { name: 'p22623' }, port: 22623 },
    ]);
    machine.metadata.finalizers = ['example.com/provider'];
    await create(machine);
    await cloud.addMember('named', 'p22623', '10.5.0.1', 22623);
    await w.reaches(cluster, 'Synced', 'Synced');
    await api.patch(cluster, vpc.withEntries([vpc.entry('named', [6443])]));
    await w.becomes(t, () => cloud.ports('named'), [6443], 'the listener goes');
    await w.rest();
    t.same(await cloud.members('named', 'p22623'), ['10.5.0.1:22623']);
    await api.delete(machine);
    await w.becomes(t, () => cloud.members('named', 'p22623'), [], 'the member goes, the pool stays');
    await api.patch(machine, { metadata: { finalizers: null } });
    await w.becomes(t, () => cloud.pool('named', 'p22623'), undefined, 'the pool goes with the machine');
  },
);

await w.test(
  'it calls no cloud for a paused cluster, and a move loses and duplicates nothing',
  async (t, ns, create) => {
    const cluster = await owned(ns, create, 'mover');
    const { id, hostname } = await cloud.find('mover');
    const parent = await create(capiCluster(cluster, { paused: true }));
    await w.reaches(cluster, 'Synced', 'Paused');
    await api.patch(cluster, vpc.withEntries([vpc.entry('mover', [6443, 22])]));
    await w.simulator('DELETE', '/sim/requests');
    const { spec, metadata } = await api.get(cluster);

    const annotations = { 'cluster.x-k8s.io/managed-by': null, 'clusterctl.cluster.x-k8s.io/delete-for-move': '' };
    await api.patch(cluster, { metadata: { annotations } });
    await api.delete(cluster);
    await w.rest();
    await api.patch(cluster, { metadata: { finalizers: null } });
    await gone(t, syncOf(cluster));
    await create({ ...cluster, spec, metadata: { ...cluster.metadata, finalizers: metadata.finalizers } });
    await w.reaches(cluster, 'Synced', 'Paused');
    t.same(await w.simulator('GET', '/sim/requests'), []);

    await api.patch(parent, { spec: { paused: false } });
    await w.reaches(cluster, 'Synced', 'Synced');
    t.match(await api.get(cluster), { spec: { controlPlaneEndpoint: { host: hostname } }, status: { ready: true } });
    t.equal((await cloud.find('mover')).id, id);
    t.same(await cloud.ports('mover'), [22, 6443]);
  },
);

await w.test(
  'it finds its load balancer by the mark after a rename and the loss of all status',
  async (t, ns, create) => {
    const cluster = await owned(ns, create, 'amnesia');
    const { id } = await cloud.find('amnesia');
    await w.crashAgent(async () => {
      await cloud.write('PATCH', `/load_balancers/${id}`, { name: 'renamed-by-hand' });
      await api.delete(syncOf(cluster));
      await api.patchStatus(cluster, null);
    });
    await w.reaches(cluster, 'Synced', 'Synced');
    t.equal((await api.get(cluster)).status.vpcEndpoint.loadBalancerIPID, id);
    t.notOk(await cloud.find('amnesia'));
  },
);

await w.test('it creates nothing behind a published endpoint, and reports the loss', async (t, ns, create) => {
  const cluster = await owned(ns, create, 'lost');
  await cloud.write('DELETE', `/load_balancers/${(await cloud.find('lost')).id}`);
  await w.reaches(cluster, 'Synced', 'Lost');
  t.match((await w.reaches(cluster, 'Ready', 'Missing')).message, 'lost');
  await w.rest();
  t.notOk(await cloud.find('lost'));
  t.match(await api.get(cluster), { status: { ready: false }, metadata: { finalizers: [FINALIZER] } });
});

await w.test('it takes no host from an object, and shows no credential', async (t, ns, create) => {
  const cluster = vpc.cluster(ns, 'host', [vpc.entry('host', [6443])], OWN);
  cluster.spec.region = 'localhost/#';
  await w.simulator('DELETE', '/sim/requests');
  t.match((await w.reaches(await create(cluster), 'Synced', 'InvalidSpec')).message, /region/);
  t.same(await w.simulator('GET', '/sim/requests'), []);

  const secrets = await api.list({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace: 'lbwarden-system' } });
  const key = Buffer.from(secrets.find(({ data }) => data?.apikey).data.apikey, 'base64').toString();
  const refused = await owned(ns, create, 'refused');
  await w.simulator('PATCH', '/sim/settings', { rejectedApiKeys: [key] });
  await w.simulator('DELETE', '/sim/tokens');
  t.match((await w.reaches(refused, 'Synced', 'CloudError')).message, 'BXNIM0415E');
  const shown = JSON.stringify([await w.sync(refused), await w.events(refused), w.agents()[0].daemon.log()]);
  t.notMatch(shown, key);
  t.notMatch(shown, /eyJ[\w-]+\./, 'no token');
  await w.simulator('PATCH', '/sim/settings', { rejectedApiKeys: [] });
  await w.reaches(refused, 'Synced', 'Synced');
});
