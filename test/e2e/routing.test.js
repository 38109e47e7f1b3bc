// With the webhook down, the API server's own counters tell which writes it tried to send to which webhook.
import t from 'tap';
import { NAMESPACE } from '../../src/sandbox/release.ts';
import { eventually } from '../support/eventually.js';
import { demoObjects } from '../support/examples.js';
import { samples } from '../support/metrics.js';
import { sandbox } from '../support/sandbox.js';
import { isDenial, sendBroken } from './traffic.js';

const box = await sandbox(t, { values: { agent: { replicas: 0 } } });
const { api } = box;

const INFRASTRUCTURE = 'infrastructure.cluster.x-k8s.io';
const HOSTED = 'fleet-heron';
const ANNOTATED = { annotations: { 'service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type': 'private' } };

const object = (apiVersion, kind, metadata, spec) => ({ apiVersion, kind, metadata: { name: 'a', ...metadata }, spec });
const service = (metadata, spec) => object('v1', 'Service', metadata, { ports: [{ port: 443 }], ...spec });
const node = (providerID, name = 'a') => object('v1', 'Node', { name }, { providerID });
const hosted = (kind, type) => object('hypershift.openshift.io/v1beta1', kind, {}, { platform: { type } });
const infrastructure = (version, kind, metadata) => object(`${INFRASTRUCTURE}/${version}`, kind, metadata, {});
const machine = (version, kind, providerID) =>
  object(`cluster.x-k8s.io/${version}`, 'Machine', {}, { providerID, infrastructureRef: { kind, name: 'a' } });
const deployment = (metadata) => {
  const template = { metadata: { labels: { a: 'b' } }, spec: { containers: [{ name: 'a', image: 'a' }] } };
  return object('apps/v1', 'Deployment', metadata, { selector: { matchLabels: { a: 'b' } }, template });
};

const published = service({ name: 'oauth-openshift', namespace: HOSTED }, { type: 'NodePort' });
const internal = service({ name: 'kube-apiserver', namespace: HOSTED });
const unpublished = service({ name: 'other', namespace: HOSTED }, { type: 'NodePort' });
const unlabelled = service({ name: 'oauth-openshift' }, { type: 'NodePort' });
const annotated = service({ ...ANNOTATED, name: 'annotated' }, { type: 'LoadBalancer' });
const registered = node('ibm://account///cluster/instance', 'registered');
const cluster = demoObjects('cluster')[1];
cluster.metadata = { name: 'stored', finalizers: ['example.com/a'] };
await api.createNamespace(HOSTED, { 'hypershift.openshift.io/hosted-control-plane': 'true' });
for (const each of [published, internal, unpublished, unlabelled, annotated, registered, cluster])
  await api.create(each);
await box.webhooks()[0].daemon.stop('SIGKILL');

const create = (body) => () => api.request('POST', `${api.collectionPath(body)}?dryRun=All`, body);
const patch =
  (target, body, subresource = '') =>
  () =>
    api.request('PATCH', `${api.objectPath(target)}${subresource}?dryRun=All`, body);
const remove = (target) => () => api.request('DELETE', `${api.objectPath(target)}?dryRun=All`);
const toClusterIp = { spec: { type: 'ClusterIP' } };
const relabel = { metadata: { labels: { a: 'b' } } };

const NEVER_SENT = {
  'a ClusterIP Service with IBM annotations': create(service(ANNOTATED)),
  'an unannotated LoadBalancer Service': create(service({}, { type: 'LoadBalancer' })),
  'a Service of another class': create(
    service(ANNOTATED, { type: 'LoadBalancer', loadBalancerClass: 'example.com/a' }),
  ),
  'a Deployment of a control plane': create(deployment({ namespace: HOSTED })),
  'a Deployment named router elsewhere': create(deployment({ name: 'router' })),
  'a Node without a provider ID': create(node()),
  "another provider's Node": create(node('gce://project/zone/a')),
  'a relabel of an IBM Node': patch(registered, relabel),
  "another provider's Machine": create(machine('v1beta2', 'VSphereMachine', 'vsphere://a')),
  'a Machine without a provider ID': create(machine('v1beta2', 'IBMVPCMachine')),
  'a Cluster': create(demoObjects('cluster')[0]),
  'a HostedControlPlane on AWS': create(hosted('HostedControlPlane', 'AWS')),
  "a cluster in the release's namespace": create(infrastructure('v1beta2', 'IBMVPCCluster', { namespace: NAMESPACE })),
  'a Service in kube-system': create(service({ ...ANNOTATED, namespace: 'kube-system' }, { type: 'LoadBalancer' })),
  "a cluster's status": patch(cluster, { status: { ready: true } }, '/status'),
  "the removal of a cluster's finalizer": patch(cluster, { metadata: { finalizers: null } }),
  'the deletion of a cluster': remove(cluster),
  'an unpublished Service leaving NodePort': patch(unpublished, toClusterIp),
  'the deletion of an unpublished Service': remove(unpublished),
  'a change to a published ClusterIP Service': patch(internal, relabel),
  'the deletion of a published ClusterIP Service': remove(internal),
};

const FAILS_OPEN = {
  'an annotated LoadBalancer Service': [create(service(ANNOTATED, { type: 'LoadBalancer' })), 'services.validate'],
  "the removal of a Service's last annotation": [
    patch(annotated, { metadata: { annotations: null } }),
    'services.validate',
  ],
  "a LoadBalancer Service with lbwarden's annotation": [
    create(service({ annotations: { 'lbwarden.dev/sync': 'manage' } }, { type: 'LoadBalancer' })),
    'services.validate',
  ],
  'a Service of our class': [create(demoObjects('service')[1]), 'services.validate'],
  'a restored NodePort Service of a control plane': [
    create(service({ name: 'konnectivity-server', namespace: HOSTED }, { type: 'NodePort' })),
    'restored-services.validate',
  ],
  'an IBM Node': [create(node('ibmpowervs://cluster/a')), 'nodes.validate'],
  'a router Deployment': [create(deployment({ name: 'router', namespace: HOSTED })), 'routers.validate'],
  'a router Service': [create(service({ name: 'private-router', namespace: HOSTED })), 'routers.validate'],
  'the deletion of a published NodePort Service': [remove(published), 'published-services.validate'],
  'a relabel of a published NodePort Service': [patch(published, relabel), 'node-ports.mutate'],
  'a new node port': [
    patch(published, { spec: { ports: [{ port: 443, nodePort: 30001 }] } }),
    'node-ports.mutate published-services.validate',
  ],
  'leaving NodePort in a namespace without the label': [patch(unlabelled, toClusterIp), 'node-ports.mutate'],
};

const BOTH = 'infrastructure.validate listeners.mutate';
const FAILS_CLOSED = {
  'a PowerVS cluster': [create(infrastructure('v1beta3', 'IBMPowerVSCluster')), BOTH],
  'a VPC cluster in its oldest version': [create(infrastructure('v1beta1', 'IBMVPCCluster')), BOTH],
  'a new annotation on a cluster': [patch(cluster, { metadata: { annotations: { a: 'b' } } }), BOTH],
  'a cluster template': [create(infrastructure('v1beta2', 'IBMVPCClusterTemplate')), 'infrastructure.validate'],
  'an AWSMachine': [create(infrastructure('v1beta2', 'AWSMachine')), 'infrastructure.validate'],
  'an IBM Machine': [create(machine('v1beta1', 'IBMVPCMachine', 'ibmvpc://a/b')), 'machines.validate'],
  'a HostedCluster on IBMCloud': [create(hosted('HostedCluster', 'IBMCloud')), 'hypershift.validate'],
  'a HostedCluster on PowerVS': [create(hosted('HostedCluster', 'PowerVS')), 'hypershift.validate'],
  'a published Service leaving NodePort': [patch(published, toClusterIp), 'node-ports.mutate node-ports.validate'],
};

async function callCounts() {
  const { body } = await api.request('GET', '/metrics');
  const counts = new Map();
  for (const { labels, value } of samples(body, 'apiserver_admission_webhook_request_total')) {
    counts.set(labels.name, (counts.get(labels.name) ?? 0) + value);
  }
  return counts;
}

let counts = await callCounts();
async function outcome(write) {
  const before = counts;
  const { status, body } = await write();
  counts = await callCounts();
  const called = [...counts].filter(([name, count]) => count > (before.get(name) ?? 0));
  const names = called.map(([name]) => name.replace('.lbwarden.dev', '')).sort();
  const blocked = /failed calling webhook/.test(body.message);
  return { called: names.join(' '), result: status < 300 ? 'written' : blocked ? 'blocked' : body.message };
}

t.test('what is none of our business never reaches the webhook', async (t) => {
  for (const [what, write] of Object.entries(NEVER_SENT)) {
    t.strictSame(await outcome(write), { called: '', result: 'written' }, what);
  }
});

t.test('Services, Deployments, Nodes and mutations fail open', async (t) => {
  for (const [what, [write, called]] of Object.entries(FAILS_OPEN)) {
    t.strictSame(await outcome(write), { called, result: 'written' }, what);
  }
});

t.test('the guarded kinds fail closed', async (t) => {
  for (const [what, [write, called]] of Object.entries(FAILS_CLOSED)) {
    t.strictSame(await outcome(write), { called, result: 'blocked' }, what);
  }
});

t.test('the webhooks can be switched off and on', async (t) => {
  await box.kubectl(['delete', 'validatingwebhookconfiguration,mutatingwebhookconfiguration', 'lbwarden']);
  await eventually(async () => (await FAILS_CLOSED['a PowerVS cluster'][0]()).status === 201);
  t.pass("the runbook's break-glass command lets guarded kinds in");
  await box.webhooks()[0].daemon.start();
  await box.upgrade();
  await eventually(async () => isDenial(await sendBroken(api)));
  t.pass('an upgrade brings the webhooks back');
});
