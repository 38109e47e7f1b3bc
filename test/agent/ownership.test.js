// Switches, readiness, releasing, and what a write costs.
import t from 'tap';
import { eventually } from '../support/eventually.js';
import { CONTROL_PLANE, MANAGE, OWN, powerVs, role, vpc } from './support/objects.js';
import { conditionOf, syncOf, world } from './support/world.js';

const w = await world(t);
const { api, cloud } = w;

async function owned(ns, create, name, { listeners = [6443], annotations, ...entry } = {}) {
  const cluster = await create(vpc.cluster(ns, name, [vpc.entry(name, listeners, entry)], { ...OWN, ...annotations }));
  await w.reaches(cluster, 'Synced', 'Synced');
  return cluster;
}
const gone = (t, object) => w.becomes(t, () => api.get(object), undefined, `${object.kind} goes`);

await w.test('a cluster with another manager is left alone', async (t, ns, create) => {
  const other = await create(
    vpc.cluster(ns, 'other', [vpc.entry('other', [6443])], { 'cluster.x-k8s.io/managed-by': 'external' }),
  );
  await owned(ns, create, 'witness');
  t.notOk(await w.sync(other));
  t.notOk(await cloud.find('other'));
});

await w.test('with every member faulted, kubectl, the gauges and an Event all say so', async (t, ns, create) => {
  const cluster = await owned(ns, create, 'dark');
  await create(vpc.machine(cluster, 'cp-0', '10.7.0.1', CONTROL_PLANE));
  await w.reaches(cluster, 'Serving', 'Serving');
  const row = async () => {
    const stdout = await w.kubectl(['get', 'lbsync', '-n', ns]);
    const [head, cells] = stdout
      .trim()
      .split('\n')
      .map((line) => line.split(/\s+/));
    return ['READY', 'SERVING', 'HEALTHY'].map((column) => cells[head.indexOf(column)]);
  };
  const gauge = async (name) =>
    (await w.agents()[0].metrics()).match(new RegExp(`^${name}\\{.*"dark".* (\\d+)$`, 'm'))?.[1];
  t.same([await row(), await gauge('lbwarden_source_serving')], [['True', 'True', '1/1'], '1']);

  await cloud.setHealth('10.7.0.1', 'faulted');
  t.match(
    (await w.reaches(cluster, 'Serving', 'NoHealthyMember')).message,
    /Port 6443 .* faulted \(10\.7\.0\.1:6443\)/,
  );
  t.same(
    [await row(), await gauge('lbwarden_source_serving'), await gauge('lbwarden_source_healthy_members')],
    [['True', 'False', '0/1'], '0', '0'],
  );
  await eventually(async () => (await w.events(cluster)).some(({ reason }) => reason === 'NotServing'));
  t.equal((await w.sync(cluster)).status.notes[0].reason, 'AllMembersFaulted');
});

await w.test('a routine lock leaves Ready alone and delays nobody else', async (t, ns, create) => {
  const cluster = await owned(ns, create, 'locked');
  const { resourceVersion } = (await api.get(cluster)).metadata;
  for (const state of ['update_pending', 'maintenance_pending', 'migrate_pending']) {
    await cloud.hold('locked', state);
    await w.becomes(t, async () => (await w.sync(cluster)).status.loadBalancers[0].state, state, `it sees ${state}`);
    await w.reaches(cluster, 'Ready', 'Active');
  }
  t.equal((await api.get(cluster)).metadata.resourceVersion, resourceVersion, 'no machine is woken');

  await create(vpc.machine(cluster, 'cp', '10.0.0.1', CONTROL_PLANE));
  await w.reaches(cluster, 'Synced', 'Syncing');
  await owned(ns, create, 'neighbour');
  t.notOk(
    (await w.simulator('GET', '/sim/requests')).some(({ status }) => status === 409),
    'no write meets the lock',
  );
  await cloud.hold('locked', 'delete_pending');
  t.match((await w.reaches(cluster, 'Ready', 'Deleting')).message, 'locked');
  await cloud.hold('locked', 'active');
  await w.becomes(t, () => cloud.members('locked', 'p6443'), ['10.0.0.1:6443'], 'the change follows the lock');
  t.match((await w.events(cluster)).map(({ reason }) => reason).join(), 'LoadBalancersNotActive');
});

await w.test('a pool that serves changes one member at a time, additions first', async (t, ns, create) => {
  const cluster = vpc.cluster(ns, 'roll', [vpc.entry('roll', [6443, { port: 80, selector: role('web') }])], OWN);
  const machine = (i) => vpc.machine(cluster, `m${i}`, `10.0.1.${i}`, { role: 'web' });
  await create(machine(1), machine(2), cluster);
  await w.reaches(cluster, 'Synced', 'Synced');
  await cloud.hold('roll', 'maintenance_pending');
  await api.delete(machine(1));
  await create(machine(3), machine(4));
  await w.becomes(t, async () => (await w.sync(cluster)).status.pendingChanges >= 1, true, 'changes wait');
  await w.rest();
  await w.simulator('DELETE', '/sim/requests');
  await cloud.hold('roll', 'active');
  await w.becomes(t, () => cloud.members('roll', 'p80'), ['10.0.1.2:80', '10.0.1.3:80', '10.0.1.4:80'], 'it converges');
  const writes = (await w.simulator('GET', '/sim/requests')).filter(({ method }) => method !== 'GET');
  t.same(
    writes.map(({ method }) => method),
    ['POST', 'POST', 'DELETE'],
  );
});

await w.test('a pool whose members are all faulted is reported with the likely rule', async (t, ns, create) => {
  const cluster = await owned(ns, create, 'sick');
  await cloud.setHealth('10.0.2.1', 'faulted');
  await create(vpc.machine(cluster, 'cp', '10.0.2.1', CONTROL_PLANE));
  const event = await eventually(async () =>
    (await w.events(cluster)).find(({ reason }) => reason === 'AllMembersFaulted'),
  );
  t.match(event, { type: 'Warning', message: /pool p6443 .* inbound rule for tcp port 6443/ });
});

await w.test('where the user lists security groups, theirs decide', async (t, ns, create) => {
  await cloud.call('POST', '/security_groups', { name: 'users-own', vpc: { id: 'sandbox-vpc' } });
  const cluster = await owned(ns, create, 'guarded', { securityGroups: [{ name: 'users-own' }] });
  const inbound = async () =>
    (await cloud.find('guarded')).security_groups.map(
      ({ rules }) => rules.filter((it) => it.direction === 'inbound').length,
    );
  t.same(await inbound(), [0, 0]);
  t.match((await w.sync(cluster)).status.notes, [
    { message: /inbound rule for tcp port 6443 to security group users-own$/ },
  ]);
  await api.patch(cluster, vpc.withEntries([vpc.entry('guarded', [6443], { subnets: [{ id: 'sandbox-subnet-3' }] })]));
  await w.becomes(t, inbound, [1], 'without them, ours opens the port');
  await w.becomes(
    t,
    async () => (await cloud.find('guarded')).subnets,
    ['sandbox-subnet-3'],
    'subnets follow the spec',
  );
});

await w.test('a network that does not exist is named, and nothing is made', async (t, ns, create) => {
  const cluster = await create(
    vpc.cluster(ns, 'nowhere', [vpc.entry('nowhere', [6443], { subnets: [{ name: 'typo' }] })], OWN),
  );
  t.match((await w.reaches(cluster, 'Synced', 'InvalidNetwork')).message, 'no subnet "typo"');
  t.notOk((await api.get(cluster)).metadata.finalizers);
});

await w.test('a load balancer that leaves the spec goes only with the last machine', async (t, ns, create) => {
  const entries = [vpc.entry('two-api', [6443]), vpc.entry('two-int', [6443], { public: false })];
  const cluster = vpc.cluster(ns, 'two', entries, OWN);
  const machine = await create(vpc.machine(cluster, 'cp', '10.0.3.1', CONTROL_PLANE), cluster);
  await w.reaches(cluster, 'Synced', 'Synced');
  const [group] = (await cloud.find('two-int')).security_groups;
  await api.patch(cluster, vpc.withEntries(entries.slice(0, 1)));
  await w.reaches(cluster, 'Synced', 'LoadBalancerKept');
  await api.delete(machine);
  await w.becomes(
    t,
    async () => (await cloud.state()).security_groups.some(({ id }) => id === group.id),
    false,
    'its group goes too',
  );
  t.notOk(await cloud.find('two-int'));
});

await w.test('a PowerVS pool does not outlive a listener that the cloud refuses', async (t, ns, create) => {
  const shape = powerVs('ibm-main');
  const lb = await cloud.create('reserved', { 6443: 'reserved-pool-6443' });
  const entry = { name: 'reserved', additionalListeners: [{ port: 56500 }, { port: 8132 }] };
  const cluster = await create({ ...shape.cluster(ns, 'reserved', [entry], MANAGE), status: shape.status([lb]) });
  const pools = async () => (await cloud.find('reserved')).pools.map(({ name }) => name).sort();
  await w.becomes(t, pools, ['additional-pool-8132', 'reserved-pool-6443'], 'the rest of the plan goes on');
  await w.becomes(t, () => cloud.ports('reserved'), [6443, 8132], 'with its listener');
  t.match((await w.reaches(cluster, 'Synced', 'CloudError')).message, 'listener 56500');
  const writes = await cloud.countWrites();
  await w.rest();
  t.equal(await writes(), 0);
});

await w.test('removing the switch releases the source and deletes nothing', async (t, ns, create) => {
  const cluster = await owned(ns, create, 'unswitched');
  await api.patch(cluster, { metadata: { annotations: { 'cluster.x-k8s.io/managed-by': 'external' } } });
  await gone(t, syncOf(cluster));
  const stored = await api.get(cluster);
  t.notOk(stored.metadata.finalizers);
  t.notOk(conditionOf(stored.status.v1beta2?.conditions, 'LoadBalancersActive'));
  await api.delete(cluster);
  await w.rest();
  t.ok(await cloud.find('unswitched'));
});

await w.test('retain keeps the load balancer, `plan` lists it, and a new source takes it up', async (t, ns, create) => {
  const annotations = { 'lbwarden.dev/deletion-policy': 'retain' };
  const cluster = await owned(ns, create, 'kept', { annotations });
  const { id } = await cloud.find('kept');
  await api.delete(cluster);
  await gone(t, cluster);
  const { orphans } = JSON.parse((await w.lbwarden(['plan', '-A', '-o', 'json'])).stdout);
  t.match(
    orphans.find((it) => it.id === id),
    { type: 'load balancer', name: 'kept', region: 'us-south' },
  );
  await owned(ns, create, 'kept');
  t.equal((await cloud.find('kept')).id, id);
});

await w.test('a security group that IBM will not delete is reported and blocks nothing', async (t, ns, create) => {
  const cluster = await owned(ns, create, 'stuck');
  await w.simulator('PATCH', '/sim/settings', { refuseSecurityGroupDeletion: true });
  await api.delete(cluster);
  await gone(t, cluster);
  await w.simulator('PATCH', '/sim/settings', { refuseSecurityGroupDeletion: false });
  t.match(
    (await w.events(cluster)).find(({ reason }) => reason === 'Leftover'),
    { message: /security group lbwarden-/ },
  );
  t.match((await w.lbwarden(['plan', '-A'])).stdout, /\? security group lbwarden-/);
});

await w.test('`release` drops finalizers under a running agent, and the load balancers stay', async (t, ns, create) => {
  const [one, two] = [await owned(ns, create, 'rel-1'), await owned(ns, create, 'rel-2')];
  t.match(
    (await w.lbwarden(['release', 'ibmvpccluster/rel-1', '-n', ns])).stdout,
    `IBMVPCCluster ${ns}/rel-1 released`,
  );
  t.ok((await api.get(two)).metadata.finalizers);
  t.match((await w.lbwarden(['release', '--all'])).stdout, 'rel-2 released');
  await w.reaches(two, 'Synced', 'Released');
  await w.rest();
  t.notOk((await api.get(one)).metadata.finalizers);
  await api.delete(one);
  await gone(t, syncOf(one));
  t.ok(await cloud.find('rel-1'));
  await api.patch(two, { metadata: { annotations: { 'lbwarden.dev/released': null } } });
  await w.reaches(two, 'Synced', 'Synced');
  t.ok((await api.get(two)).metadata.finalizers, 'removing the annotation resumes');
  t.match(await w.lbwarden(['release', 'service/none']), { ok: false, stderr: /there is no Service default\/none/ });
  t.match(await w.lbwarden(['release']), { ok: false, stderr: /KIND\/NAME, or pass --all/ });
});

await w.test(
  '`plan` shows an observed cluster what managing would do, and the agent then does that',
  async (t, ns, create) => {
    const lb = await cloud.create('look', { 6443: 'p6443' });
    const cluster = vpc.cluster(ns, 'look', [vpc.entry('look', [6443, { port: 22, selector: role('bootstrap') }])]);
    await create(
      { ...cluster, status: vpc.status([lb]) },
      vpc.machine(cluster, 'boot', '10.0.4.9', { role: 'bootstrap' }),
    );
    const writes = await cloud.countWrites();
    const { stdout } = await w.lbwarden(['plan', 'IBMVPCCluster/look', '-n', ns]);
    t.match(stdout, /listener 22\/tcp -> pool p22: machines with role.*bootstrap.*\n +boot {2}10\.0\.4\.9:22/);
    t.match(stdout, '  + create pool p22 with 1 member\n  + create listener 22/tcp to pool p22');
    t.match(stdout, 'Plan: 2 load balancer writes for 1 source.');
    t.equal(await writes(), 0);
    await api.patch(cluster, { metadata: { annotations: MANAGE } });
    await w.reaches(cluster, 'Synced', 'Synced');
    t.equal(await writes(), 2);
    t.match(JSON.parse((await w.lbwarden(['plan', '-n', ns, '-o', 'json'])).stdout), {
      writes: 0,
      sources: [{ name: 'look', mode: 'manage' }],
    });
  },
);

await w.test('with lost replies and errors, it still makes one of each', async (t, ns, create) => {
  await w.simulator('PATCH', '/sim/settings', { rates: { lostReply: 0.5, conflict: 0.1, throttle: 0.02 } });
  const names = ['flaky-1', 'flaky-2', 'flaky-3'];
  await Promise.all(names.map((name) => owned(ns, create, name)));
  const { load_balancers: all } = await cloud.state();
  t.same(
    all
      .map(({ name }) => name)
      .filter((name) => name.startsWith('flaky'))
      .sort(),
    names,
  );
});

await w.test('a switch outside the write namespaces only says why nothing happens', async (t, ns, create) => {
  await w.upgrade('agent.writeNamespaces={elsewhere}');
  const cluster = await create(vpc.cluster(ns, 'denied', [vpc.entry('denied', [6443])], OWN));
  t.match(
    (await w.reaches(cluster, 'Synced', 'WritesDisabled')).message,
    `${ns}; add it to the chart's agent.writeNamespaces`,
  );
  t.match((await w.sync(cluster)).status, { mode: 'observe', changes: [/create public/] });
  t.notOk(await cloud.find('denied'));
  t.notOk((await api.get(cluster)).metadata.finalizers);
});

await w.test('without credentials it says so once, calls no cloud and keeps running', async (t, ns, create) => {
  await w.upgrade('agent.ibm.credentials.apiKeySecret.name=');
  await w.simulator('DELETE', '/sim/requests');
  const cluster = await create(vpc.cluster(ns, 'keyless', [vpc.entry('keyless', [6443])]));
  await w.reaches(cluster, 'Synced', 'NoCredentials');
  await w.rest();
  t.equal(
    w
      .agents()[0]
      .daemon.log()
      .match(/no IBM Cloud credentials/g).length,
    1,
  );
  t.same(await w.simulator('GET', '/sim/requests'), []);
});
