// Load balancers that must not be deleted, and ones that must not be left running in silence.
import assert from 'node:assert/strict';
import { CONTROL_PLANE, MANAGE, OWN, vpc } from '../../agent/support/objects.js';
import { hostedControlPlane, publishedServices } from '../model/hosted.js';
import { hasFinalizer, HOSTED_CLUSTER, RETAIN } from '../model/objects.js';
import { createService } from '../steps/services.js';
import { refTo } from '../virtual/api-server.js';
import { annotate, cluster, condition, find, NAMESPACE, settled, sourceFor, until } from './script.js';

const SLOW_DELETE_MS = 500;

/** A control plane whose switch and deletion policy are on its HostedCluster alone. */
async function retainedControlPlane(world) {
  const controlPlane = hostedControlPlane('soak-heron', 'heron');
  const metadata = { namespace: 'soak', name: 'heron', annotations: { ...MANAGE, [RETAIN]: 'retain' } };
  const hostedCluster = await world.api.create({ ...controlPlane, kind: 'HostedCluster', metadata });
  controlPlane.metadata.annotations = { [HOSTED_CLUSTER]: 'soak/heron' };
  for (const object of [...publishedServices('soak-heron', 'NodePort'), controlPlane]) await world.api.create(object);
  await settled(world);
  assert.ok(find(world, 'heron'), 'It got no load balancer');
  return { hostedCluster, controlPlane };
}

export const LOSSES = {
  async 'deletion-policy: retain on a HostedCluster keeps the load balancer'(world) {
    const { controlPlane } = await retainedControlPlane(world);
    await world.api.delete(controlPlane);
    await settled(world);
    assert.ok(find(world, 'heron'), 'The load balancer was deleted');
  },

  async 'it does so too when the HostedCluster goes before its control plane'(world) {
    const { hostedCluster, controlPlane } = await retainedControlPlane(world);
    await annotate(world, controlPlane, MANAGE);
    await world.api.delete(controlPlane);
    await world.api.delete(hostedCluster);
    await settled(world);
    assert.ok(find(world, 'heron'), 'The load balancer was deleted');
    world.recorder.historyOf('HostedControlPlane/soak-heron/heron').retained = true;
  },

  async 'an owned cluster that is deleted within moments of its creation leaks nothing'(world, { server }) {
    for (let delay = 0; delay <= 600; delay += 30) {
      const infra = await world.api.create(
        vpc.cluster(NAMESPACE, `c${delay}`, [vpc.entry(`c${delay}-a`, [6443])], OWN),
      );
      await world.sleep(delay);
      // The API server looks for finalizers when a DELETE begins, and misses one that is added before it ends.
      const outright = !hasFinalizer(server.get(refTo(infra)));
      await world.sleep(SLOW_DELETE_MS);
      server.delete(refTo(infra), { outright });
    }
    await settled(world);
    assert.deepEqual(world.recorder.cloud().load_balancers, []);
  },

  async 'a security group that is left over while the spec is invalid goes once the spec is corrected'(world) {
    const [kept, removed] = [vpc.entry('c-a', [6443]), vpc.entry('c-b', [6443])];
    const infra = await cluster(world, vpc.cluster(NAMESPACE, 'c', [kept, removed], OWN));
    const setEntries = (loadBalancers) => world.api.patch(infra, { spec: { network: { loadBalancers } } });
    const groups = () => world.recorder.cloud().security_groups.length;
    const before = groups();
    await setEntries([kept]);
    await until(world, () => find(world, 'c-b').provisioning_status === 'delete_pending');
    await setEntries([vpc.entry('c-a', [8443])]);
    await settled(world);
    assert.equal(groups(), before, 'A group was deleted for an invalid spec');
    await setEntries([kept]);
    await settled(world);
    assert.equal(groups(), before - 1);
  },

  async 'an endpoint that was renamed, left the spec and lost its LoadBalancerSync is still known'(world, _, agents) {
    const infra = await cluster(world, vpc.cluster(NAMESPACE, 'c', [vpc.entry('c-a', [6443])], OWN));
    world.recorder.write('hand', 'PATCH', `/load_balancers/${find(world, 'c-a').id}`, { name: 'renamed' });
    agents.stop();
    await world.api.patch(infra, { spec: { network: { loadBalancers: [vpc.entry('c-b', [6443])] } } });
    await world.api.delete(sourceFor(world, infra).sync);
    agents.start();
    await settled(world);
    assert.ok(find(world, 'renamed') && find(world, 'c-b'), condition(world, infra, 'Ready').message);
    await world.api.delete(infra);
    await settled(world);
    assert.deepEqual(world.recorder.cloud().load_balancers, []);
  },

  async 'another that was renamed, left the spec and lost its LoadBalancerSync is not deleted'(world, _, agents) {
    const kept = vpc.entry('c-a', [6443]);
    const infra = await cluster(world, vpc.cluster(NAMESPACE, 'c', [kept, vpc.entry('c-b', [6443])], OWN));
    const { id } = find(world, 'c-b');
    world.recorder.write('hand', 'PATCH', `/load_balancers/${id}`, { name: 'renamed' });
    agents.stop();
    await world.api.patch(infra, { spec: { network: { loadBalancers: [kept] } } });
    await world.api.delete(sourceFor(world, infra).sync);
    await world.api.delete(infra);
    agents.start();
    await settled(world);
    assert.deepEqual(
      world.recorder.cloud().load_balancers.map((it) => it.id),
      [id],
    );
    world.recorder.write('hand', 'DELETE', `/load_balancers/${id}`);
    await settled(world);
  },

  async 'the loss of the endpoint does not keep its port open on another load balancer'(world) {
    const entries = (ports) => [vpc.entry('c-a', [6443]), vpc.entry('c-b', ports)];
    const infra = await cluster(world, vpc.cluster(NAMESPACE, 'c', entries([6443, 8443]), OWN), [CONTROL_PLANE]);
    world.recorder.write('hand', 'DELETE', `/load_balancers/${find(world, 'c-a').id}`);
    await settled(world);
    await world.api.patch(infra, { spec: { network: { loadBalancers: entries([8443]) } } });
    await settled(world);
    assert.deepEqual(
      find(world, 'c-b').listeners.map(({ port }) => port),
      [8443],
    );
  },

  async 'with a mistyped installation, a deleted Service keeps its finalizer and says why'(world, _, agents) {
    const web = await createService(world, NAMESPACE, { name: 'web' });
    await settled(world);
    agents.restartWith({ installation: 'sock' });
    await world.api.delete(web);
    await settled(world);
    assert.ok(sourceFor(world, web), 'The Service is gone, and its load balancer still runs');
    assert.match(condition(world, web, 'Synced').message, /installation/);
    agents.restartWith({});
  },

  async 'a cluster whose managed-by was removed still counts as the source of its load balancer'(world, _, agents) {
    const infra = await cluster(world, vpc.cluster(NAMESPACE, 'c', [vpc.entry('c-a', [6443])], OWN), [CONTROL_PLANE]);
    await annotate(world, infra, { 'cluster.x-k8s.io/managed-by': null });
    await world.sleep(60_000);
    assert.deepEqual((await agents.plan()).orphans, []);
    await annotate(world, infra, OWN);
  },
};
