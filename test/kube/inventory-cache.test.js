import t from 'tap';
import { connect } from '../../src/kube/connect.ts';
import { watchInventory } from '../../src/kube/inventory-cache.ts';
import { KINDS } from '../../src/model/kinds.ts';
import { controlPlane } from '../support/control-plane.js';
import { eventually } from '../support/eventually.js';
import { apiProxy } from './api-proxy.js';
import { recordingLog, testSignal } from './recording.js';

const cluster = await controlPlane(t);
const { api } = cluster;

t.test('the inventory follows the cluster, and tells only of real changes', async (t) => {
  const proxy = await apiProxy(t, cluster);
  const { client } = connect({ kubeconfig: proxy.kubeconfig });
  const kinds = [KINDS.Cluster, KINDS.Deployment, KINDS.Cluster];
  const cache = watchInventory({ client, kinds, log: recordingLog(), signal: testSignal(t) });
  const synced = [];
  const changes = [];
  cache.onSynced((kind) => synced.push(kind));
  cache.onChange((key, now, before) => changes.push([key.name, before?.labels, now?.labels]));
  await eventually(() => cache.synced('Cluster') && cache.synced('Deployment'));
  t.same(synced.sort(), ['Cluster', 'Deployment']);
  t.same([cache.apiVersion('Cluster'), cache.synced('Node')], ['cluster.x-k8s.io/v1beta2', false]);

  const alder = await api.create({
    apiVersion: cache.apiVersion('Cluster'),
    kind: 'Cluster',
    metadata: { name: 'alder' },
  });
  await api.patch(alder, { metadata: { annotations: { note: 'of no concern' } } });
  await api.patch(alder, { metadata: { labels: { tier: 'gold' } } });
  await api.delete(alder);
  await eventually(() => changes.length >= 3);
  t.strictSame(changes, [
    ['alder', undefined, {}],
    ['alder', {}, { tier: 'gold' }],
    ['alder', { tier: 'gold' }, undefined],
  ]);
  t.same(cache.inventory.ofKind('Cluster'), []);

  const deploymentCalls = proxy.calls.filter(({ url }) => url.includes('/deployments'));
  const selectors = deploymentCalls.map(({ url }) => new URLSearchParams(url.split('?')[1]).get('fieldSelector'));
  t.same(new Set(selectors), new Set(KINDS.Deployment.names.map((name) => `metadata.name=${name}`)));
});
