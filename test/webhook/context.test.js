// The webhook's watches are stalled on purpose, so that its cache is as stale as it can be for a moment in real life.
import t from 'tap';
import { apiProxy, isWatch, replyStatus } from '../kube/api-proxy.js';
import { controlPlane } from '../support/control-plane.js';
import { eventually } from '../support/eventually.js';
import { certificateFiles, patchOf, startWebhook } from './harness.js';
import { apiService, brokenListener, capiCluster, hostedControlPlane, powerVsCluster, reviewOf } from './samples.js';

const cluster = await controlPlane(t, { standIns: false });
const { api } = cluster;
const tls = await certificateFiles();

async function behindProxy(t, intercept) {
  const proxy = Object.assign(await apiProxy(t, cluster), { intercept });
  const webhook = await startWebhook(t, [...tls.flags, '--kubeconfig', proxy.kubeconfig], tls.ca);
  const synced = () => eventually(async () => !/cache_synced.* 0/.test(await webhook.metrics()));
  return { proxy, webhook, synced };
}

/** With a cache that holds what exists now, and learns nothing more. */
async function frozen(t) {
  const { proxy, webhook, synced } = await behindProxy(t, isWatch);
  await synced();
  proxy.calls.length = 0;
  return {
    proxy,
    webhook,
    reads: () => proxy.calls.filter((call) => !isWatch(call) && call.url.includes('/namespaces/')),
  };
}

const brokenCreate = (name) => reviewOf(powerVsCluster(name, [brokenListener(22)]));
const leavesNodePort = (namespace) =>
  reviewOf(apiService(namespace, 'ClusterIP'), apiService(namespace, 'NodePort', 30443));

t.test('it works without any upstream CRD, and takes up their context when they arrive', async (t) => {
  const { webhook, synced } = await behindProxy(t);
  await synced();
  t.has(await webhook.validate(brokenCreate('early')), { allowed: false });
  await cluster.installCrds();
  await api.create(capiCluster('early', { paused: true }));
  t.has(await webhook.validate(brokenCreate('early')), { allowed: true, warnings: undefined });
});

t.test('a Cluster that was paused, or created paused, a moment ago lifts a denial', async (t) => {
  const known = await api.create(capiCluster('known'));
  const { webhook, reads } = await frozen(t);
  t.has(await webhook.validate(reviewOf(powerVsCluster('known'))), { allowed: true });
  t.same(reads(), [], 'a review that passes reads nothing');
  t.has(await webhook.validate(brokenCreate('known')), { allowed: false });

  await api.patch(known, { spec: { paused: true } });
  t.has(await webhook.validate(brokenCreate('known')), { allowed: true, warnings: undefined });
  await api.patch(known, { spec: { paused: false } });
  t.has(await webhook.validate(brokenCreate('known')), { allowed: false }, 'a reading does not stay in the cache');

  await api.create(capiCluster('moved', { paused: true }));
  t.has(await webhook.validate(brokenCreate('moved')), { allowed: true, warnings: undefined });
  const unlabelled = brokenCreate('unlabelled');
  delete unlabelled.request.object.metadata.labels;
  const { infrastructureRef } = capiCluster('unlabelled').spec;
  await api.create(capiCluster('named-otherwise', { paused: true, infrastructureRef }));
  t.has(await webhook.validate(unlabelled), { allowed: true }, 'also one that only its reference ties to the object');
});

t.test("a port clash is checked against the Cluster's present API port", async (t) => {
  const owner = await api.create(capiCluster('ports'));
  const { webhook } = await frozen(t);
  const review = reviewOf(powerVsCluster('ports', [{ port: 6443, protocol: 'tcp' }]));
  t.has(await webhook.validate(review), { allowed: false });
  await api.patch(owner, { spec: { clusterNetwork: { apiServerPort: 443 } } });
  t.has(await webhook.validate(review), { allowed: true });
});

t.test('a node port is checked against the present strategy of its control plane', async (t) => {
  for (const name of ['unseen', 'to-route', 'from-route', 'deleted']) await api.createNamespace(name);
  await api.create(hostedControlPlane('to-route', 'LoadBalancer'));
  await api.create(hostedControlPlane('from-route'));
  await api.create(hostedControlPlane('deleted'));
  const { webhook } = await frozen(t);
  const keepsNodePort = async (namespace) =>
    patchOf(await webhook.mutate(leavesNodePort(namespace))).some(({ value }) => value === 'NodePort');
  const becomesLoadBalancer = (namespace) =>
    webhook.validate(reviewOf(apiService(namespace, 'LoadBalancer', 30443), apiService(namespace, 'NodePort', 30443)));
  t.has(await becomesLoadBalancer('from-route'), { allowed: false });

  await api.create(hostedControlPlane('unseen'));
  for (const next of [hostedControlPlane('to-route'), hostedControlPlane('from-route', 'LoadBalancer')]) {
    await api.patch(next, { spec: next.spec });
  }
  await api.delete(hostedControlPlane('deleted'));
  t.equal(await keepsNodePort('unseen'), true);
  t.equal(await keepsNodePort('to-route'), true);
  t.equal(await keepsNodePort('from-route'), false);
  t.equal(await keepsNodePort('deleted'), false);
  t.has(await becomesLoadBalancer('from-route'), { allowed: true });
  t.has(await becomesLoadBalancer('deleted'), { allowed: true });
});

t.test('when a read fails or hangs, the cache decides', async (t) => {
  await api.createNamespace('unreadable');
  await api.create(hostedControlPlane('unreadable'));
  await api.create(capiCluster('cached-pause', { paused: true }));
  const { proxy, webhook } = await frozen(t);
  for (const fault of [(call, response) => isWatch(call) || replyStatus(response, 500), () => true]) {
    proxy.intercept = fault;
    const [broken, paused, mutated] = await Promise.all([
      webhook.validate(brokenCreate('any')),
      webhook.validate(brokenCreate('cached-pause')),
      webhook.mutate(leavesNodePort('unreadable')),
    ]);
    t.match(broken, { allowed: false, status: { message: /additionalListeners\[0\].*its Cluster could not be read/ } });
    t.has(paused, { allowed: true, warnings: undefined });
    t.has(mutated, { patchType: 'JSONPatch' });
  }
  t.match(await webhook.metrics(), /rereads_total\{outcome="failed"\} [1-9]/);
});

t.test('a denial in a namespace full of Clusters reads one of them', async (t) => {
  await api.createNamespace('crowded');
  for (let batch = 0; batch < 10; batch++) {
    await Promise.all(Array.from({ length: 25 }, (_, i) => api.create(capiCluster(`c${batch}-${i}`, {}, 'crowded'))));
  }
  const { webhook, reads } = await frozen(t);
  const reviews = Array.from({ length: 30 }, (_, i) =>
    reviewOf(powerVsCluster(`new-${i}`, [brokenListener(22)], 'crowded')),
  );
  for (const review of reviews.slice(15)) delete review.request.object.metadata.labels;
  const replies = await Promise.all(reviews.map(webhook.validate));
  t.equal(replies.filter(({ allowed }) => !allowed).length, 30);
  t.same(
    reads().map(({ url }) => /\/clusters\/new-\d+$/.test(url)),
    Array(30).fill(true),
  );
});

t.test('naming a Cluster that cannot exist is no way past a denial', async (t) => {
  const { webhook } = await frozen(t);
  for (const name of ['..', 'a/b', '100%']) {
    const review = brokenCreate('evasive');
    review.request.object.metadata = { name: 'evasive', ownerReferences: [{ kind: 'Cluster', name }] };
    t.has(await webhook.validate(review), { allowed: false }, name);
  }
});

t.test('it is ready while no kind can be listed, and then decides by what it can read', async (t) => {
  await api.create(capiCluster('unlisted', { paused: true }));
  const fleetWide = (call) => call.url.includes('?') && !call.url.includes('/namespaces/');
  const { proxy, webhook } = await behindProxy(t, (call, response) => fleetWide(call) && replyStatus(response, 500));
  t.equal((await webhook.probe('/readyz')).status, 200);
  t.match(await webhook.metrics(), 'lbwarden_cache_synced{kind="Cluster"} 0');
  t.has(await webhook.validate(brokenCreate('unlisted')), { allowed: true, warnings: undefined });

  proxy.intercept = (call, response) => replyStatus(response, 500);
  t.has(await webhook.validate(brokenCreate('any')), { allowed: false }, 'a fault that needs no context is denied');
  const clash = powerVsCluster('any', [{ port: 443, protocol: 'tcp' }]);
  clash.spec.controlPlaneEndpoint = { host: '', port: 443 };
  const unconfirmed = { allowed: true, warnings: [/not denied, as its Cluster could not be read/] };
  t.match(await webhook.validate(reviewOf(clash)), unconfirmed, 'and one that needs it only warns');
});
