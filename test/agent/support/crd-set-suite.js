// The three modes on both kinds of IBM cluster, against one release of the provider's CRDs.
import { eventually } from '../../support/eventually.js';
import { NO_UPSTREAM, upstreamCrds } from '../../support/upstream.js';
import { poolBody } from './ibm-cloud.js';
import { CONTROL_PLANE, FINALIZER, MANAGE, OWN, powerVs, role, vpc } from './objects.js';
import { playProvider } from './provider.js';
import { conditionOf, world } from './world.js';

export async function crdSetSuite(t, set) {
  const crds = upstreamCrds(set, 'cluster-api');
  if (!crds) t.pass(`on the real CRDs of ${set}`, { skip: NO_UPSTREAM });
  // The stand-in CRDs store v1beta3, which holds either of the newer shapes.
  if (!crds && set === 'ibm-v0.13') return;
  const w = await world(t, { crds });
  await owning(w, powerVs(set));
  await observingAndManaging(w, powerVs(set));
  await onVpc(w);
}

async function owning(w, shape) {
  const { api, cloud } = w;
  await w.test('an owned PowerVS cluster lives and dies at the fewest writes', async (t, ns, create) => {
    const entries = [
      { name: 'own-api', additionalListeners: [{ port: 22, selector: role('bootstrap') }] },
      { name: 'own-int', public: false },
    ];
    const cluster = shape.cluster(ns, 'own', entries, OWN);
    const bootstrap = shape.machine(cluster, 'bootstrap', '10.0.0.9', { role: 'bootstrap' });
    const first = shape.machine(cluster, 'cp-0', '10.0.0.1', CONTROL_PLANE);
    await create(bootstrap, first);
    const writes = await cloud.countWrites();
    await w.simulator('PATCH', '/sim/settings', { holdNewLoadBalancers: true });
    await create(cluster);

    await eventually(async () => (await cloud.find('own-api')) && cloud.find('own-int'));
    t.pass('both are created side by side');
    await cloud.hold('own-api', 'active');
    await w.becomes(t, async () => (await w.sync(cluster))?.status?.active, '1/2', 'one is active');
    t.notOk(shape.isReady(await api.get(cluster)), 'not ready on one of two');
    t.notOk((await api.get(cluster)).spec.controlPlaneEndpoint?.host, 'no endpoint yet');
    await cloud.hold('own-int', 'active');
    await w.reaches(cluster, 'Synced', 'Synced');

    const [stored, front] = [await api.get(cluster), await cloud.find('own-api')];
    t.equal(shape.isReady(stored), true);
    t.same(stored.spec.controlPlaneEndpoint, { host: front.hostname, port: 6443 });
    t.match(shape.recorded(stored, 'own-api'), { id: front.id, state: 'active' });
    t.equal(stored.status.network.id, 'net-1', 'the machine controller finds its network');
    t.match(conditionOf(shape.conditions(stored), 'LoadBalancersActive'), { status: 'True' });
    t.same(stored.metadata.finalizers, [FINALIZER]);
    t.same(await cloud.members('own-api', 'additional-pool-22'), ['10.0.0.9:22']);
    t.same(await cloud.members('own-int', 'own-int-pool-6443'), ['10.0.0.1:6443']);
    t.equal(await writes(), 2, 'one write for each load balancer, members included');

    await w.rest();
    const kubernetesWrites = await w.kubernetesWrites();
    await w.rest();
    t.equal(await writes(), 2, 'no cloud write at rest');
    t.equal(await w.kubernetesWrites(), kubernetesWrites, 'no Kubernetes write at rest');

    await cloud.hold('own-int', 'failed');
    t.match((await w.reaches(cluster, 'Ready', 'Failed')).message, 'own-int');
    t.equal(shape.isReady(await api.get(cluster)), false, 'ready is taken back');
    const failed = await api.get(cluster);
    // Cluster API reads `status.conditions`, whichever kind of list the schema keeps there.
    t.match(conditionOf(failed.status.conditions, 'Ready'), { status: 'False', reason: 'Failed', message: /own-int/ });
    t.match(conditionOf(shape.conditions(failed), 'Ready'), {
      status: 'False',
      observedGeneration: failed.metadata.generation,
    });
    const sync = await w.sync(cluster);
    t.equal(sync.status.sourceGeneration, failed.metadata.generation);
    t.same(
      sync.status.conditions.map((it) => it.observedGeneration),
      Array(3).fill(sync.metadata.generation),
    );
    await cloud.hold('own-int', 'active');

    await api.delete(cluster);
    await w.reaches(cluster, 'Synced', 'LoadBalancerKept');
    for (const machine of [bootstrap, first]) await api.delete(machine);
    await w.becomes(t, () => api.get(cluster), undefined, 'the cluster goes');
    const left = await cloud.state();
    t.same(
      [left.load_balancers, left.security_groups.filter((group) => !group.is_default)],
      [[], []],
      'nothing is left',
    );
  });
}

async function observingAndManaging(w, shape) {
  const { api, cloud } = w;
  async function provided(ns, create, name, annotations) {
    const entry = { name, additionalListeners: [{ port: 22, selector: role('bootstrap') }] };
    const lb = await cloud.create(name, { 6443: `${name}-pool-6443`, 22: 'additional-pool-22' });
    const cluster = shape.cluster(ns, name, [entry], annotations);
    cluster.spec.controlPlaneEndpoint = { host: lb.hostname, port: 6443 };
    await create({ ...cluster, status: shape.status([lb]) });
    return { cluster, entry };
  }

  await w.test('an observed cluster gets a report and no write', async (t, ns, create) => {
    const { cluster } = await provided(ns, create, 'seen');
    const version = (await api.get(cluster)).metadata.resourceVersion;
    const writes = await cloud.countWrites();
    await create(shape.machine(cluster, 'cp-0', '10.0.1.1', CONTROL_PLANE));
    await w.reaches(cluster, 'Synced', 'Drifted');
    t.match((await w.sync(cluster)).status, {
      mode: 'observe',
      changes: ['seen: add 10.0.1.1:6443 to pool seen-pool-6443'],
      conditions: [{ type: 'Ready', status: 'True' }],
      notes: [{ reason: 'MissingSecurityGroupRule', message: /inbound rule for tcp port 6443/ }],
    });
    await w.rest();
    t.equal(await writes(), 0);
    t.equal((await api.get(cluster)).metadata.resourceVersion, version, 'the source is untouched');
    t.same(await w.events(cluster), []);
  });

  await w.test('16 machines waiting for an empty pool cost one write', async (t, ns, create) => {
    const { cluster } = await provided(ns, create, 'many');
    for (let i = 0; i < 16; i++)
      await create(shape.machine(cluster, `m-${i}`, `10.0.2.${i + 1}`, { role: 'bootstrap' }));
    const writes = await cloud.countWrites();
    await api.patch(cluster, { metadata: { annotations: MANAGE } });
    await w.reaches(cluster, 'Synced', 'Synced');
    t.equal((await cloud.members('many', 'additional-pool-22')).length, 16);
    t.equal(await writes(), 1);
  });

  await w.test('managing, it settles beside the PowerVS provider', async (t, ns, create) => {
    const { cluster, entry } = await provided(ns, create, 'both', MANAGE);
    const provider = playProvider(w, cluster, ['both']);
    t.teardown(provider.stop);
    const [one, two] = [1, 2].map((i) => shape.machine(cluster, `cp-${i}`, `10.0.3.${i}`, CONTROL_PLANE));
    const bootstrap = shape.machine(cluster, 'bootstrap', '10.0.3.9', { role: 'bootstrap' });
    await create(one, two, bootstrap);
    const members = (pool) => () => cloud.members('both', pool);
    await w.becomes(t, members('additional-pool-22'), ['10.0.3.9:22'], 'port 22 reaches the bootstrap machine');

    await api.patch(
      cluster,
      shape.withEntries([{ ...entry, additionalListeners: [...entry.additionalListeners, { port: 8132 }] }]),
    );
    await w.becomes(
      t,
      members('additional-pool-8132'),
      ['10.0.3.1:8132', '10.0.3.2:8132'],
      'a listener is added later',
    );
    await api.patch(bootstrap, { metadata: { labels: { role: 'done' } } });
    await w.becomes(t, members('additional-pool-22'), [], 'a relabelled machine leaves');
    await api.patchStatus(two, { addresses: [{ type: 'InternalIP', address: '10.0.3.22' }] });
    await w.becomes(
      t,
      members('both-pool-6443'),
      ['10.0.3.1:6443', '10.0.3.22:6443'],
      'a new address replaces the old',
    );
    await api.delete(one);
    await w.becomes(t, members('both-pool-6443'), ['10.0.3.22:6443'], 'a deleted machine leaves');
    await api.patch(cluster, shape.withEntries([entry]));
    const pools = async () => (await cloud.find('both')).pools.map(({ name }) => name).sort();
    await w.becomes(t, pools, ['additional-pool-22', 'both-pool-6443'], 'a removed listener takes its pool along');
    await w.reaches(cluster, 'Synced', 'Synced');

    const [writes, added] = [await cloud.countWrites(), provider.added.length];
    await w.rest();
    t.same(
      [await writes(), provider.added.length, provider.failure],
      [0, added, undefined],
      'neither undoes the other',
    );
    const stored = await api.get(cluster);
    t.notOk(stored.metadata.finalizers, 'no finalizer');
    t.notOk(shape.isReady(stored), "the ready flag stays the provider's");
    t.match(conditionOf(shape.conditions(stored), 'LoadBalancersActive'), { status: 'True' });
    t.ok((await w.events(cluster)).some(({ message }) => message.includes('delete listener 8132')));
  });
}

async function onVpc(w) {
  const { api, cloud } = w;
  await w.test('managing, it settles beside the VPC provider and honours selectors', async (t, ns, create) => {
    const lb = await cloud.create('net', { 6443: 'p6443' });
    const cluster = vpc.cluster(
      ns,
      'net',
      [vpc.entry('net', [6443, { port: 22, selector: role('bootstrap') }])],
      MANAGE,
    );
    const listing = (i) =>
      vpc.machine(cluster, `cp-${i}`, `10.0.4.${i}`, CONTROL_PLANE, [
        { loadBalancer: { name: 'net' }, pool: { name: 'p6443' }, port: 6443 },
      ]);
    await create({ ...cluster, status: vpc.status([lb]) }, listing(1), listing(2));
    await create(vpc.machine(cluster, 'bootstrap', '10.0.4.9', { role: 'bootstrap' }));
    await w.becomes(t, () => cloud.members('net', 'p22'), ['10.0.4.9:22'], 'the selector fills a new pool');
    await w.rest();
    t.same(await cloud.members('net', 'p6443'), [], 'listed members are left to the provider');

    const provider = playProvider(w, cluster, ['net']);
    t.teardown(provider.stop);
    await w.becomes(t, () => provider.added.toSorted(), ['p6443 10.0.4.1', 'p6443 10.0.4.2'], 'which adds them');
    await api.delete(listing(1));
    await w.becomes(t, () => cloud.members('net', 'p6443'), ['10.0.4.2:6443'], 'what it leaves behind is removed');
    const writes = await cloud.countWrites();
    await w.rest();
    t.same([await writes(), provider.added.length], [0, 2]);
  });

  await w.test(
    'an owned VPC cluster gets what its machine controller reads, and drift is repaired',
    async (t, ns, create) => {
      const cluster = vpc.cluster(ns, 'mine', [vpc.entry('mine', [6443, 8132])], OWN);
      await create(vpc.machine(cluster, 'cp-0', '10.0.5.1', CONTROL_PLANE), cluster);
      await w.reaches(cluster, 'Synced', 'Synced');
      const lb = await cloud.find('mine');
      t.match((await api.get(cluster)).status, {
        ready: true,
        conditions: [{ type: 'Ready', status: 'True' }],
        vpcEndpoint: { address: lb.hostname, loadBalancerIPID: lb.id },
        resourceGroup: { id: lb.resource_group, ready: true },
        network: { loadBalancers: { [lb.id]: { state: 'active' } } },
      });

      const shown = ({ listeners, pools, security_groups: [{ rules }] }) => ({
        listeners: listeners.map((it) => `${it.port} ${it.default_pool}`).sort(),
        pools: pools.map((it) => `${it.name} ${it.health_monitor.delay} ${it.members.map((m) => m.target)}`).sort(),
        rules: rules.map((it) => `${it.direction} ${it.port_min} ${it.remote}`).sort(),
      });
      t.ok(shown(lb).rules.includes('inbound 8132 0.0.0.0/0'));
      const base = `/load_balancers/${lb.id}`;
      const [group] = lb.security_groups;
      await cloud.write('DELETE', `${base}/listeners/${(await cloud.listener('mine', 8132)).id}`);
      await cloud.write('PATCH', `${base}/pools/${lb.pools[0].id}`, {
        health_monitor: { type: 'tcp', delay: 50, timeout: 2, max_retries: 2 },
      });
      await cloud.write('POST', `${base}/pools`, poolBody('junk'));
      await cloud.addMember('mine', 'p6443', '10.9.9.9', 6443);
      await cloud.write('DELETE', `/security_groups/${group.id}/rules/${group.rules[0].id}`);
      await cloud.write('POST', `/security_groups/${group.id}/rules`, { direction: 'inbound', protocol: 'any' });
      await w.becomes(t, async () => shown(await cloud.find('mine')), shown(lb), 'all is as it was');

      await w.reaches(cluster, 'Synced', 'Synced');
      await w.rest();
      const kubernetesWrites = await w.kubernetesWrites();
      await w.rest();
      t.equal(await w.kubernetesWrites(), kubernetesWrites, 'no Kubernetes write at rest');
    },
  );

  await w.test('an owned VPC cluster without spec.network gets one pool in its zone', async (t, ns, create) => {
    const cluster = await create(vpc.single(ns, 'solo', OWN));
    await w.reaches(cluster, 'Synced', 'Synced');
    t.match(await cloud.find('solo-lb'), {
      subnets: ['sandbox-subnet-2'],
      pools: { length: 1, 0: { name: 'solo-lb-pool' } },
    });
    t.match((await api.get(cluster)).status, { ready: true, controlPlaneLoadBalancerState: 'active' });
  });
}
