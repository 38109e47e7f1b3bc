// Files in git lack what the controllers write once a cluster's load balancer exists, and several rules deny an edit
// only from then on. These functions add it to both sides of a change.
import { fields, text, type Fields } from './json.ts';
import { MANAGED_BY, providerFinalizer } from './names.ts';
import type { KubeObject } from './object.ts';

const IBM_ENDPOINT = { host: 'provisioned.lb.appdomain.cloud' };
const ENDPOINTS = new Map<string, Fields>([
  ['IBMPowerVSCluster', IBM_ENDPOINT],
  ['IBMVPCCluster', IBM_ENDPOINT],
  ['AWSCluster', { host: 'provisioned.elb.amazonaws.com', port: 6443 }],
]);

/** One load balancer in each of the IBM provider's schemas. On AWS the endpoint alone shows that it exists. */
const IBM_STATUS = {
  loadBalancers: [{ id: 'provisioned' }],
  network: { loadBalancers: { provisioned: { id: 'provisioned' } } },
  vpcEndpoint: { loadBalancerIPID: 'provisioned' },
};

/** An object that came from an API server tells by itself whether its load balancer exists. */
export function isExported({ metadata, status }: KubeObject): boolean {
  return Boolean(metadata.uid ?? metadata.resourceVersion) || Array.isArray(fields(status).conditions);
}

const endpointOf = ({ spec }: KubeObject): Fields => fields(fields(spec).controlPlaneEndpoint);

function withEndpoint(object: KubeObject, controlPlaneEndpoint: Fields): KubeObject {
  return { ...object, spec: { ...fields(object.spec), controlPlaneEndpoint } };
}

/** Undefined where provisioning would change nothing: for other kinds, and for an exported old side. */
export function onceProvisioned(
  object: KubeObject,
  old: KubeObject,
): [object: KubeObject, old: KubeObject] | undefined {
  const published = ENDPOINTS.get(old.kind);
  if (!published || isExported(old)) return undefined;
  const byProvider = !(MANAGED_BY in fields(old.metadata.annotations));
  const finalizers = byProvider ? [providerFinalizer(old.kind)] : [];
  const stored = { ...old, metadata: { ...old.metadata, finalizers }, status: IBM_STATUS };
  if (text(endpointOf(old).host)) return [object, stored];
  // A file that gains an endpoint most likely records the one that was published.
  const endpoint = text(endpointOf(object).host) ? endpointOf(object) : published;
  return [withEndpoint(object, endpoint), withEndpoint(stored, endpoint)];
}
