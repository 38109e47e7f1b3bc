import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { certificatesIn } from '../../src/webhook/certificates/key-pair.ts';
import { handshake, HOST, startWebhook } from './harness.js';
import { INFRASTRUCTURE } from './samples.js';

/**
 * What the chart installs for the webhook, under one name, for objects of the namespace of that name: the empty
 * Secret, the two configurations, and a Service that resolves to a loopback port which takes the replicas in turn.
 */
export async function installation(t, cluster, name) {
  const { api } = cluster;
  const replicas = [];
  let turn = 0;
  const service = createServer((socket) => {
    pipeline(socket, connect(replicas[turn++ % replicas.length].port, HOST), socket, () => undefined);
  }).unref();
  await once(service.listen(0, HOST), 'listening');
  t.teardown(() => service.close());

  const metadata = { name, namespace: name };
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata };
  await api.createNamespace(name);
  await api.create(secret);
  await api.create({
    apiVersion: 'v1',
    kind: 'Service',
    metadata,
    spec: { type: 'ExternalName', externalName: 'localhost' },
  });

  const entry = (path, prefix, extra) => ({
    name: `${prefix}.lbwarden.dev`,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: 'Fail',
    clientConfig: { service: { ...metadata, path, port: service.address().port } },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
    rules: [{ apiGroups: [INFRASTRUCTURE], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources: ['*'] }],
    ...extra,
  });
  /** Each has an entry for each prefix. */
  const configurations = (prefixes = ['first'], extra = {}) =>
    Object.entries({ Mutating: '/mutate', Validating: '/validate' }).map(([sort, path]) => ({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: `${sort}WebhookConfiguration`,
      metadata: { name },
      webhooks: prefixes.map((prefix) => entry(path, prefix, extra)),
    }));
  const entries = async () => (await Promise.all(configurations().map(api.get))).flatMap(({ webhooks }) => webhooks);
  const decode = (base64) => Buffer.from(base64 ?? '', 'base64').toString();
  const flags = ['--kubeconfig', cluster.kubeconfig, '--webhook-configuration', name];
  const selfManaged = [...flags, '--namespace', name, '--service-name', name, '--certificate-secret', name];

  return {
    secret,
    flags,
    selfManaged,
    replicas,
    configurations,
    entries,
    /** Server-side and without force, as Helm 4 does. */
    apply: (items) =>
      cluster.kubectl(
        ['apply', '--server-side', '--field-manager=helm', '--validate=false', '-f', '-'],
        JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
      ),
    bundles: async () => (await entries()).map(({ clientConfig }) => decode(clientConfig.caBundle)),
    storedBundle: async () => decode((await api.get(secret)).data?.['ca.crt']),
    async start(count, more = []) {
      replicas.push(
        ...(await Promise.all(Array.from({ length: count }, () => startWebhook(t, [...selfManaged, ...more])))),
      );
    },
    /** What each replica shows a new connection that trusts `ca`. */
    shown: (ca) => Promise.all(replicas.map(({ port }) => handshake(port, { ca, servername: `${name}.${name}.svc` }))),
  };
}

export const subjectsIn = (bundle) => certificatesIn(bundle).map(({ subject }) => subject);
