// Names and small readers for the objects that the steps write.
import { FINALIZER } from '../../agent/support/objects.js';

export const INSTALLATION = 'soak';
export const DEFAULT_VPC = 'sandbox-vpc';
export const API_PORT = 6443;
export const PAUSED = 'cluster.x-k8s.io/paused';
export const FOR_MOVE = 'clusterctl.cluster.x-k8s.io/delete-for-move';
export const RETAIN = 'lbwarden.dev/deletion-policy';
export const RELEASED = 'lbwarden.dev/released';
export const SYNC = 'lbwarden.dev/sync';
export const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';
export const HOSTED_CLUSTER = 'hypershift.openshift.io/cluster';
/** Holds the address that a machine really has. The provider copies it into the status some time later. */
export const TRUE_ADDRESS = 'example.com/address';
/** The name of a cluster that has no load balancer of its own, and claims those of other namespaces. */
export const RIVAL = 'rival';

const ibm = (key) => `service.kubernetes.io/ibm-load-balancer-cloud-provider-${key}`;
export const CHECK_DELAY = ibm('vpc-health-check-delay');
export const CHECK_PORT = ibm('vpc-health-check-port');
export const CHECK_PROTOCOL = ibm('vpc-health-check-protocol');
export const CHECK_UDP = ibm('vpc-health-check-udp');
export const FEATURES = ibm('enable-features');
export const GROUPS = ibm('vpc-security-group');
export const QUOTA = ibm('vpc-member-quota');
export const SUBNETS = ibm('vpc-subnets');

export const PUBLISHED = {
  APIServer: 'kube-apiserver',
  OAuthServer: 'oauth-openshift',
  Konnectivity: 'konnectivity-server',
  Ignition: 'ignition-server',
};

export const keyOf = ({ kind, metadata }) => `${kind}/${metadata.namespace ?? ''}/${metadata.name}`;
export const isCluster = ({ kind }) => kind === 'IBMPowerVSCluster' || kind === 'IBMVPCCluster';
export const isMachine = ({ kind }) => kind === 'IBMPowerVSMachine' || kind === 'IBMVPCMachine';
export const isDeleting = ({ metadata }) => metadata.deletionTimestamp !== undefined;
export const addressOf = ({ status }) => status?.addresses?.[0]?.address;
export const annotation = ({ metadata }, key) => metadata.annotations?.[key];
export const hasFinalizer = ({ metadata }) => metadata.finalizers?.includes(FINALIZER) ?? false;
export const clusterNameOf = ({ metadata }) => metadata.labels?.['cluster.x-k8s.io/cluster-name'];
export const conditionOf = ({ sync }, type) => sync?.status?.conditions?.find((it) => it.type === type);
export const memberKey = ({ target, port }) => `${target}:${port}`;

/** A cluster's load balancer entries in the flat shape, whichever schema it has. */
export function entriesOf({ spec }) {
  const flat = ({ type, ...rest }) => ({ ...rest, public: type !== 'Private' });
  const listed = spec.loadBalancers ?? spec.network?.loadBalancers ?? [spec.controlPlaneLoadBalancer];
  return listed.map((entry) => (entry.provision ? flat(entry.provision) : entry));
}

export function listsPool({ spec }, loadBalancer, pool) {
  return (
    spec.loadBalancerPoolMembers?.some((it) => it.loadBalancer.name === loadBalancer && it.pool.name === pool) ?? false
  );
}

/** By its spec, or by its status, from which the provider cleans up when the machine is deleted. */
export function namesPool(machine, slot, { id, name }) {
  return (
    listsPool(machine, slot, name) || (machine.status?.loadBalancerPoolMembers ?? []).some((it) => it.pool.id === id)
  );
}
