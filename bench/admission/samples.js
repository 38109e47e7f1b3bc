// The reviews that are timed, each with the result that it must get. They concern the fleet's first cluster.
import * as objects from '../../test/webhook/samples.js';
import { infraCluster, machinePair, namespaceOf } from './fleet.js';

const { apiService, brokenListener, hostedControlPlane, INFRASTRUCTURE, reviewOf } = objects;
const NAMESPACE = namespaceOf(0);
const REVIEW_BYTES = 7500;
const MIB = 1024 * 1024;

export const CONTROL_PLANE = hostedControlPlane(NAMESPACE);

const sample = (name, expect, review, webhook) => ({ name, expect, webhook, body: JSON.stringify(review) });

function update(old, edit) {
  const object = structuredClone(old);
  edit(object);
  return reviewOf(object, old);
}

/** A `managedFields` set that names every field of a value. */
const fieldSet = (value) =>
  typeof value !== 'object' || Array.isArray(value)
    ? {}
    : Object.fromEntries(Object.entries(value).map(([key, inner]) => [`f:${key}`, fieldSet(inner)]));

/** The cluster with what the API server adds, and a note of `noteLength` characters. */
function storedCluster(noteLength = 0) {
  const object = infraCluster(0);
  const { apiVersion, metadata, spec, status } = object;
  metadata.annotations['example.com/note'] = 'x'.repeat(noteLength);
  const managedFields = Object.entries({ kubectl: { metadata, spec }, manager: { status } }).map(([manager, part]) => ({
    ...{ manager, operation: 'Update', apiVersion, time: '2026-01-12T09:30:00Z' },
    ...{ fieldsType: 'FieldsV1', fieldsV1: fieldSet(part) },
  }));
  const uid = '0b0e5a10-7c1d-4e2f-9a3b-5d6c7e8f9a01';
  Object.assign(metadata, { uid, generation: 3, creationTimestamp: '2026-01-12T09:00:00Z', managedFields });
  return object;
}

const listenersOf = (object) => object.spec.loadBalancers[0].provision.additionalListeners;
const EDGE = { port: 443, protocol: 'tcp', selector: { matchLabels: { role: 'edge' } } };
const addsListener = (old, listener = EDGE) => update(old, (object) => listenersOf(object).push(listener));
const STORED = storedCluster(Math.max(0, (REVIEW_BYTES - JSON.stringify(addsListener(storedCluster())).length) / 2));

export const SPEC_CHANGE = sample('IBMPowerVSCluster: a listener is added', 'allowed', addsListener(STORED));

const withListener = (name, expect, change) => sample(name, expect, addsListener(STORED, { ...EDGE, ...change }));
const expression = (operator, values) => ({ matchExpressions: [{ key: 'role', operator, values }] });
const unmanaged = { ...STORED, metadata: { ...STORED.metadata, annotations: {} } };

/** Every peer must agree with lbwarden on these: one or more for each of its checks. */
export const EQUIVALENCE = [
  SPEC_CHANGE,
  withListener('no selector', 'allowed', { selector: undefined }),
  withListener('no protocol', 'allowed', { protocol: undefined }),
  withListener('Exists', 'allowed', { selector: expression('Exists') }),
  withListener('a label and NotIn', 'allowed', { selector: { ...EDGE.selector, ...expression('NotIn', ['control']) } }),
  withListener('port out of range', 'denied', { port: 70000 }),
  withListener('the API port', 'denied', { port: 6443 }),
  withListener('a port twice', 'denied', { port: 22 }),
  withListener('udp', 'denied', { protocol: 'udp' }),
  withListener('a bad label key', 'denied', { selector: { matchLabels: { 'a b': 'c' } } }),
  withListener('a bad label value', 'denied', { selector: { matchLabels: { role: '-edge' } } }),
  withListener('an unknown operator', 'denied', { selector: expression('Equals', ['edge']) }),
  withListener('In without values', 'denied', { selector: expression('In', []) }),
  withListener('Exists with values', 'denied', { selector: expression('Exists', ['edge']) }),
  withListener('a contradiction', 'denied', { selector: { ...EDGE.selector, ...expression('NotIn', ['edge']) } }),
  sample(
    'a changed selector',
    'denied',
    update(unmanaged, (object) => (listenersOf(object)[0].selector = EDGE.selector)),
  ),
];

/** A create, as the peers would also deny an update that leaves a violation as it was. */
function breaking(rule, edit) {
  const object = structuredClone(STORED);
  edit(object, object.spec.loadBalancers[0].provision);
  return { ...sample(rule, 'denied', reviewOf(object)), rule };
}
const opening = (rule, ...ports) =>
  breaking(rule, (object) => listenersOf(object).push(...ports.map((port) => ({ ...EDGE, port }))));

/** With the custom rules, every peer must also agree on these: one for each rule. */
export const CUSTOM_EQUIVALENCE = [
  breaking('private-in-prod', ({ metadata }) => (metadata.namespace = 'prod-eu')),
  breaking('named-after-source', (_, balancer) => (balancer.name = 'api')),
  breaking('no-scratch-names', (_, balancer) => (balancer.name = 'c0-tmp2')),
  opening('few-listeners', 1001, 1002, 1003, 1004, 1005),
  breaking('not-frozen', ({ metadata }) => (metadata.labels['example.com/decommissioned'] = '')),
  opening('no-public-machine-config', 22623),
  breaking('ssh-to-few-machines', (object) => (listenersOf(object)[0].selector = EDGE.selector)),
  opening('no-etcd-port', 2379),
  opening('no-node-ports', 30443),
  opening('no-plain-text-ports', 23),
];

/** A broken create whose Cluster is not stored, so that the webhook must find out whether it is paused. */
export function deniedCreate(namespace, { labelled }) {
  const object = objects.powerVsCluster('new', [brokenListener(80)], namespace);
  if (!labelled) delete object.metadata.labels;
  return sample(labelled ? 'It names its Cluster' : 'It names none', 'denied', reviewOf(object));
}

function objectOf(apiVersion, kind, spec) {
  return { apiVersion, kind, metadata: { name: 'sample', namespace: NAMESPACE }, spec };
}
const created = (...parts) => sample(`${parts[1]}: created`, 'allowed', reviewOf(objectOf(...parts)));
const getsProviderId = (object) => {
  const old = { ...object, spec: { ...object.spec, providerID: undefined } };
  return sample(`${object.kind}: its provider ID is set`, 'allowed', reviewOf(object, old));
};
const V1BETA2 = `${INFRASTRUCTURE}/v1beta2`;
const VPC_ID = 'ibm://7f3a9c1e5b8d4f60a2c4e6081b3d5f79///c0/0717_95dfa7c1-925e-4e4b-8679-5930709b8ce9';
const VPC_BALANCER = { name: 'sample-api', public: true };
const AWS_BALANCER = { loadBalancerType: 'nlb', additionalListeners: [{ port: 22623, protocol: 'TCP' }] };
const loadBalancerService = objectOf('v1', 'Service', {
  type: 'LoadBalancer',
  ports: [{ port: 443, protocol: 'TCP' }],
});
loadBalancerService.metadata.annotations = {
  'service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type': 'private',
};
const nodePort = (type, port) => apiService(NAMESPACE, type, port);

export const EACH_KIND = [
  SPEC_CHANGE,
  sample('Denial of an update', 'denied', addsListener(STORED, brokenListener(80))),
  sample(
    'Denial of a create, with its re-read',
    'denied',
    reviewOf(addsListener(STORED, brokenListener(80)).request.object),
  ),
  sample('Mutation: a protocol is set', 'patched', addsListener(STORED, { port: 443 }), 'mutate'),
  sample('Mutation: nothing to do', 'allowed', addsListener(STORED), 'mutate'),
  sample(
    'Mutation: a node port is kept, with its re-read',
    'patched',
    reviewOf(nodePort('ClusterIP'), nodePort('NodePort', 30443)),
    'mutate',
  ),
  created(STORED.apiVersion, 'IBMPowerVSClusterTemplate', {
    template: { spec: objects.powerVsCluster('sample').spec },
  }),
  created(V1BETA2, 'IBMVPCCluster', {
    region: 'us-south',
    controlPlaneLoadBalancer: { name: VPC_BALANCER.name },
    network: { loadBalancers: [VPC_BALANCER] },
  }),
  created(V1BETA2, 'AWSCluster', { region: 'us-east-1', controlPlaneLoadBalancer: AWS_BALANCER }),
  ...machinePair(0, 0).map(getsProviderId),
  getsProviderId(objectOf(V1BETA2, 'IBMVPCMachine', { providerID: VPC_ID })),
  getsProviderId(objectOf(V1BETA2, 'AWSMachine', { providerID: 'aws:///us-east-1a/i-0123456789abcdef0' })),
  getsProviderId({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'sample' }, spec: { providerID: VPC_ID } }),
  created(CONTROL_PLANE.apiVersion, 'HostedCluster', hostedControlPlane('other').spec),
  sample('HostedControlPlane: created', 'allowed', reviewOf(CONTROL_PLANE)),
  sample(
    'Service: published by a control plane',
    'allowed',
    reviewOf(nodePort('NodePort', 30443), nodePort('NodePort', 30443)),
  ),
  sample('Service: an IBM load balancer', 'allowed', reviewOf(loadBalancerService)),
  sample(
    'Deployment: a router is denied, with its re-read',
    'denied',
    reviewOf({ ...objectOf('apps/v1', 'Deployment', {}), metadata: { name: 'router', namespace: NAMESPACE } }),
  ),
];

/** A mebibyte of small fields, which costs far more to parse than one long string. */
function mebibyteCluster() {
  const object = storedCluster();
  const [condition] = object.status.conditions;
  const count = Math.ceil(MIB / JSON.stringify(condition).length);
  object.status.conditions = Array.from({ length: count }, (_, at) => ({ ...condition, type: `C${at}` }));
  return object;
}

export const MEBIBYTE = sample('A 1 MiB object is updated', 'allowed', addsListener(mebibyteCluster()));
