// The labels, annotations and finalizers that lbwarden reads.

export const OUR_NAME = 'lbwarden';
export const OUR_FINALIZER = 'lbwarden.dev/load-balancers';
export const OUR_SERVICE_CLASS = 'lbwarden.dev/ibm-vpc';
export const OUR_CONDITION = 'LoadBalancersActive';
/** Set to OUR_NAME on the objects that the agent makes. */
export const MAKER_LABEL = 'app.kubernetes.io/managed-by';
export const SYNC = 'lbwarden.dev/sync';
export const DELETION_POLICY = 'lbwarden.dev/deletion-policy';
export const HOSTNAMES = 'lbwarden.dev/hostnames';
export const AWAIT_ADOPTION = 'lbwarden.dev/await-adoption';
/** `lbwarden adopt` sets it to the time. Only the change matters: it makes the agent look at once. */
export const ADOPTED_AT = 'lbwarden.dev/adopted-at';
export const RELEASED = 'lbwarden.dev/released';

export const CLUSTER_NAME = 'cluster.x-k8s.io/cluster-name';
export const CONTROL_PLANE = 'cluster.x-k8s.io/control-plane';
export const CONTROL_PLANE_NAME = 'cluster.x-k8s.io/control-plane-name';
export const MANAGED_BY = 'cluster.x-k8s.io/managed-by';
export const PAUSED = 'cluster.x-k8s.io/paused';
export const DELETE_FOR_MOVE = 'clusterctl.cluster.x-k8s.io/delete-for-move';
export const CREATE_INFRA = 'powervs.cluster.x-k8s.io/create-infra';

export const HOSTED_CLUSTER = 'hypershift.openshift.io/cluster';
export const DISABLE_IGNITION = 'hypershift.openshift.io/disable-ignition-server';
export const OPERATOR_IMAGE = 'hypershift.openshift.io/control-plane-operator-image';

export const IBM_SERVICE_PREFIX = 'service.kubernetes.io/ibm-load-balancer-cloud-provider-';
export const SOURCE_RANGES = 'service.beta.kubernetes.io/load-balancer-source-ranges';

export function providerFinalizer(kind: string): string {
  return `${kind.toLowerCase()}.infrastructure.cluster.x-k8s.io`;
}

export function annotationField(key: string, template = false): string {
  return `${template ? 'spec.template.' : ''}metadata.annotations[${key}]`;
}
