// Races that random steps seldom bring about, each played by script.
import { capiCluster, CONTROL_PLANE, MANAGE, OWN, powerVs, role, vpc } from '../../agent/support/objects.js';
import { hostedControlPlane, publishedServices } from '../model/hosted.js';
import { createService } from '../steps/services.js';
import { AMPLE_MS, byName, cluster, find, NAMESPACE, settled, until } from './script.js';

/** An owned cluster whose second load balancer has left the spec, and stays for its machine's sake. */
async function withSurplus(world) {
  const shape = powerVs(world.schema);
  const entries = [{ name: 'c-a' }, { name: 'c-b', public: false }];
  const infra = await cluster(world, shape.cluster(NAMESPACE, 'c', entries, OWN), [CONTROL_PLANE]);
  await world.api.patch(infra, shape.withEntries(entries.slice(0, 1)));
  await settled(world);
  return world.recorder.sources()[0];
}

export const RACES = {
  async 'a create call that arrives late, while its source is deleted, leaks nothing'(world, { injected }) {
    injected.held.push(
      { call: /^POST .*load_balancers\?/, ms: 120_000 },
      { call: /^DELETE .*security_groups/, ms: 60_000 },
    );
    await createService(world, NAMESPACE);
    await world.sleep(10_000);
    await world.api.delete(world.recorder.sources()[0].object);
  },

  async 'a security group that is created after its call timed out, and its source was deleted, does not leak'(
    world,
    { injected },
  ) {
    injected.held.push({ call: /^POST .*security_groups\?/, ms: 170_000 });
    await createService(world, NAMESPACE);
    await world.sleep(10_000);
    await world.api.delete(world.recorder.sources()[0].object);
    await settled(world);
  },

  async 'a leader that loses its Lease between the two calls of a creation stops there'(world, { injected }, agents) {
    injected.held.push({ call: /^POST .*security_groups\?/, ms: 60_000 });
    await createService(world, NAMESPACE);
    await world.sleep(10_000);
    agents.leading[0].resign();
    agents.start();
  },

  async 'a security group that is left from an earlier spec lends no rule to a new load balancer'(world, _, agents) {
    const web = await createService(world, NAMESPACE, { name: 'web' });
    await settled(world);
    agents.stop();
    world.recorder.write('hand', 'DELETE', `/load_balancers/${find(world, 'web').id}`);
    await world.api.patch(web, { spec: { loadBalancerSourceRanges: ['203.0.113.0/24'] } });
    await settled(world);
    agents.start();
    await settled(world);
  },

  async 'a load balancer that has left the spec is found again when the LoadBalancerSync is lost'(world) {
    const { sync, machines } = await withSurplus(world);
    await world.api.delete(sync);
    await settled(world);
    await world.api.delete(machines[0]);
  },

  async 'its security group goes when somebody else deletes it'(world) {
    await withSurplus(world);
    world.recorder.write('hand', 'DELETE', `/load_balancers/${find(world, 'c-b').id}`);
  },

  async 'a lost load balancer leaves no security group when it leaves the spec'(world) {
    const entries = [vpc.entry('c-a', [6443]), vpc.entry('c-b', [6443], { public: false })];
    const infra = await cluster(world, vpc.cluster(NAMESPACE, 'c', entries, OWN));
    for (const { name } of entries) world.recorder.write('hand', 'DELETE', `/load_balancers/${find(world, name).id}`);
    await settled(world);
    await world.api.delete(world.recorder.sources()[0].sync);
    await settled(world);
    await world.api.patch(infra, vpc.withEntries(entries.slice(0, 1)));
  },

  async 'a leftover stays during a pause that the cache has not seen'(world, { injected }) {
    const { object, machines } = await withSurplus(world);
    await world.api.delete(machines[0]);
    await until(world, () => find(world, 'c-b').provisioning_status === 'delete_pending');
    injected.lagUntil.clusters = world.clock.now() + AMPLE_MS;
    await world.api.patch(capiCluster(object), { spec: { paused: true } });
  },

  async 'a member stays whose machine qualifies again, though the cache has not seen that'(world, { injected }) {
    await cluster(world, vpc.cluster(NAMESPACE, 'c', [vpc.entry('c-a', [6443])], OWN), [CONTROL_PLANE, CONTROL_PLANE]);
    const [machine] = world.recorder.sources()[0].machines;
    const { id } = find(world, 'c-a');
    world.recorder.control((simulator) => simulator.setState(id, 'maintenance_pending'));
    world.held.add(id);
    await world.api.patch(machine, { metadata: { labels: { 'cluster.x-k8s.io/control-plane': null } } });
    await world.sleep(10_000);
    injected.lagUntil.ibmvpcmachines = world.clock.now() + AMPLE_MS;
    await world.api.patch(machine, { metadata: { labels: CONTROL_PLANE } });
    await world.sleep(10_000);
  },

  async 'a pool that a machine names outlives its listener'(world) {
    const infra = await cluster(world, vpc.cluster(NAMESPACE, 'c', [vpc.entry('c-a', [6443, 8443])], OWN), [{}]);
    const loadBalancerPoolMembers = [{ loadBalancer: { name: 'c-a' }, pool: { name: 'p8443' }, port: 8443 }];
    await world.api.patch(world.recorder.sources()[0].machines[0], { spec: { loadBalancerPoolMembers } });
    await world.api.patch(infra, vpc.withEntries([vpc.entry('c-a', [6443])]));
  },

  async "the endpoint's listener outlives a change of the API port"(world) {
    const infra = await cluster(world, vpc.single(NAMESPACE, 'c', OWN), [CONTROL_PLANE]);
    await world.api.patch(capiCluster(infra), { spec: { clusterNetwork: { apiServerPort: 7443 } } });
    await settled(world);
    await world.api.patch(capiCluster(infra), { spec: { clusterNetwork: null } });
  },

  async "a status that names another's load balancer for a while costs no memory"(world) {
    const shape = powerVs(world.schema);
    await cluster(world, vpc.cluster(NAMESPACE, 'c', [vpc.entry('c-a', [6443])], OWN));
    const entry = { name: 'p-a', additionalListeners: [{ port: 8443, protocol: 'tcp' }] };
    const infra = await cluster(world, shape.cluster(NAMESPACE, 'p', [entry], MANAGE));
    await world.api.patchStatus(infra, shape.status([{ ...find(world, 'c-a'), name: 'p-a' }]));
    await world.sleep(10_000);
    await world.api.patch(infra, shape.withEntries([{ name: 'p-a' }]));
    await settled(world);
    if (find(world, 'p-a').listeners.length > 1) throw new Error('The listener that left the spec is still there');
  },

  async "an endpoint that was pointed at another listener's pool gets its own back"(world) {
    const entry = vpc.entry('c-a', [6443, { port: 8443, selector: role('infra') }]);
    await cluster(world, vpc.cluster(NAMESPACE, 'c', [entry], OWN), [{ role: 'infra' }]);
    const { id, listeners, pools } = find(world, 'c-a');
    const point = (listener, pool) =>
      world.recorder.write('hand', 'PATCH', `/load_balancers/${id}/listeners/${listener.id}`, { default_pool: pool });
    world.recorder.historyOf('IBMVPCCluster/soak-1/c').repointed = true;
    await until(world, () => point(listeners[1], null));
    await until(world, () => point(listeners[0], { id: byName(pools, 'p8443').id }));
  },

  async "a control plane's listener that was pointed at another route's pool gets its own back"(world) {
    for (const service of publishedServices(NAMESPACE, 'NodePort')) await world.api.create(service);
    await world.api.create(hostedControlPlane(NAMESPACE, 'heron'));
    await settled(world);
    const { id, listeners, pools } = find(world, 'heron');
    const [member] = byName(pools, 'kube-apiserver').members;
    world.recorder.control((simulator) => simulator.setHealth(member.id, 'faulted'));
    world.recorder.historyOf('HostedControlPlane/soak-1/heron').repointed = true;
    const body = { default_pool: { id: byName(pools, 'ignition-server').id } };
    await until(world, () =>
      world.recorder.write('hand', 'PATCH', `/load_balancers/${id}/listeners/${listeners[0].id}`, body),
    );
  },
};
