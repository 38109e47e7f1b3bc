import { eventually } from '../../test/support/eventually.js';
import { brokenListener, GOOD_LISTENER, INFRASTRUCTURE, powerVsCluster } from '../../test/webhook/samples.js';
import { alternate } from '../support/statistics.js';
import { printTable } from '../support/table.js';

async function timed(action) {
  const began = performance.now();
  await action();
  return performance.now() - began;
}

/** The same edits through the real API server, in a namespace that both webhooks guard and in one that none does. */
export async function compareApplies({ tls, quick }, cluster, server) {
  const { api } = cluster;
  const namespaces = ['unguarded', 'guarded'];
  for (const namespace of namespaces) await api.createNamespace(namespace);
  const configurations = Object.entries({ Mutating: 'mutate', Validating: 'validate' }).map(([sort, path]) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: `${sort}WebhookConfiguration`,
    metadata: { name: 'bench' },
    webhooks: [
      {
        name: 'bench.lbwarden.dev',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig: { url: `https://localhost:${server.port}/${path}`, caBundle: btoa(tls.ca) },
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'guarded' } },
        rules: [{ apiGroups: [INFRASTRUCTURE], apiVersions: ['*'], operations: ['*'], resources: ['*'] }],
      },
    ],
  }));
  for (const configuration of configurations) await api.create(configuration);
  const broken = powerVsCluster('broken', [brokenListener(22)], 'guarded');
  await eventually(
    async () => (await api.request('POST', `${api.collectionPath(broken)}?dryRun=All`, broken)).status === 403,
  );

  let port = 1000;
  const edited = (namespace) => powerVsCluster('edited', [{ ...GOOD_LISTENER, port: port++ }], namespace);
  const [without, withUs] = await alternate(quick ? 5 : 41, namespaces, async (namespace) => ({
    apply: await timed(() => cluster.kubectl(['apply', '--filename=-'], JSON.stringify(edited(namespace)))),
    patch: await timed(() => api.patch(edited(namespace), { spec: edited(namespace).spec })),
  }));
  for (const configuration of configurations) await api.delete(configuration);
  const row = (label, key) => [
    label,
    without[key],
    withUs[key],
    withUs[key] - without[key],
    withUs[key] / without[key],
  ];
  printTable(
    'A write through the real API server, with both webhooks',
    ['Median', 'Without (ms)', 'With (ms)', 'Added (ms)', 'Ratio'],
    [row('`kubectl apply`', 'apply'), row('A PATCH on an open connection', 'patch')],
  );
}
