// What the stored objects ask for, worked out from the manual alone. It knows only the shapes that the steps write.
import { FINALIZER } from '../../agent/support/objects.js';

export const INSTALLATION = 'soak';
export const API_PORT = 6443;
export const PAUSED = 'cluster.x-k8s.io/paused';
export const FOR_MOVE = 'clusterctl.cluster.x-k8s.io/delete-for-move';
export const RETAIN = 'lbwarden.dev/deletion-policy';
export const RELEASED = 'lbwarden.dev/released';
export const SYNC = 'lbwarden.dev/sync';
export const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';
export const CHECK_DELAY = 'service.kubernetes.io/ibm-load-balancer-cloud-provider-vpc-health-check-delay';
export const FEATURES = 'service.kubernetes.io/ibm-load-balancer-cloud-provider-enable-features';
export const PUBLISHED = {
  APIServer: 'kube-apiserver',
  OAuthServer: 'oauth-openshift',
  Konnectivity: 'konnectivity-server',
  Ignition: 'ignition-server',
};
const ANYWHERE = ['0.0.0.0/0'];
const DEFAULT_DELAY = 5;

export const keyOf = ({ kind, metadata }) => `${kind}/${metadata.namespace ?? ''}/${metadata.name}`;
export const isCluster = ({ kind }) => kind === 'IBMPowerVSCluster' || kind === 'IBMVPCCluster';
export const isMachine = ({ kind }) => kind === 'IBMPowerVSMachine' || kind === 'IBMVPCMachine';
export const isDeleting = ({ metadata }) => metadata.deletionTimestamp !== undefined;
export const addressOf = ({ status }) => status?.addresses?.[0]?.address;
export const annotation = ({ metadata }, key) => metadata.annotations?.[key];
export const hasFinalizer = ({ metadata }) => metadata.finalizers?.includes(FINALIZER) ?? false;
export const clusterNameOf = ({ metadata }) => metadata.labels?.['cluster.x-k8s.io/cluster-name'];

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

function clusterListeners(object, entry, machines) {
  const powerVs = object.kind === 'IBMPowerVSCluster';
  const declared = (entry.additionalListeners ?? []).map((listener) => ({
    ...listener,
    pool: powerVs ? `additional-pool-${listener.port}` : listener.defaultPoolName,
  }));
  const api = { port: API_PORT, pool: powerVs ? `${entry.name}-pool-${API_PORT}` : `${entry.name}-pool` };
  return (powerVs || !object.spec.network ? [api, ...declared] : declared).map(
    ({ port, protocol = 'tcp', pool, selector }) => {
      const selects = ({ metadata: { labels }, spec }) =>
        selector
          ? labels.role === selector.matchLabels.role
          : 'cluster.x-k8s.io/control-plane' in labels && !spec.loadBalancerPoolMembers;
      const serving = machines.filter((machine) => !isDeleting(machine) && addressOf(machine));
      const members = serving
        .filter((machine) => selects(machine) || listsPool(machine, entry.name, pool))
        .map((machine) => `${addressOf(machine)}:${port}`);
      const delay = entry.backendPools?.find(({ name }) => name === pool)?.healthMonitor.delay ?? DEFAULT_DELAY;
      return { port, protocol, pool: { name: pool, members, delay }, routes: [] };
    },
  );
}

function cluster(object, neighbours) {
  const machines = neighbours.filter((it) => isMachine(it) && clusterNameOf(it) === object.metadata.name);
  const owner = neighbours.find(({ kind, metadata }) => kind === 'Cluster' && metadata.name === object.metadata.name);
  const loadBalancers = entriesOf(object).map((entry) => ({
    slot: entry.name,
    public: entry.public !== false,
    listeners: clusterListeners(object, entry, machines),
    allowed: ANYWHERE,
  }));
  const managed = annotation(object, SYNC) === 'manage' ? 'manage' : 'observe';
  return {
    mode: annotation(object, 'cluster.x-k8s.io/managed-by') ? 'own' : managed,
    paused: owner?.spec.paused === true || annotation(object, PAUSED) !== undefined,
    invalid: loadBalancers.some(
      ({ listeners }) =>
        new Set(listeners.map(({ port }) => port)).size < listeners.length ||
        listeners.some(({ protocol }) => protocol !== 'tcp'),
    ),
    endpoint: { host: object.spec.controlPlaneEndpoint?.host || undefined, port: API_PORT },
    machines,
    loadBalancers,
  };
}

function nodesOn(port, all, byInstance) {
  const nodes = all.filter(({ kind, metadata }) => kind === 'Node' && !(EXCLUDED in metadata.labels));
  return nodes.map((node) => `${byInstance ? node.spec.providerID.split('/').at(-1) : addressOf(node)}:${port}`);
}

function service(object, all) {
  const { type, loadBalancerClass, ports, loadBalancerSourceRanges } = object.spec;
  const ours = type === 'LoadBalancer' && loadBalancerClass !== undefined;
  if (!ours && !hasFinalizer(object)) return undefined;
  const delay = Number(annotation(object, CHECK_DELAY) ?? DEFAULT_DELAY);
  const listeners = ports.map(({ port, nodePort }) => {
    const members = nodesOn(nodePort, all, annotation(object, FEATURES) === 'nlb');
    return { port, protocol: 'tcp', pool: { name: `tcp-${port}`, members, delay }, routes: [] };
  });
  return {
    mode: 'own',
    withdrawn: !ours,
    loadBalancers: [{ slot: 'main', listeners, allowed: loadBalancerSourceRanges ?? ANYWHERE }],
  };
}

function controlPlane(object, neighbours, all) {
  const { services, pausedUntil, networking } = object.spec;
  const named = (name) => neighbours.find(({ kind, metadata }) => kind === 'Service' && metadata.name === name);
  const routes = services.map(({ service: entry, servicePublishingStrategy }) => {
    const name = PUBLISHED[entry];
    const nodePort = (named(`lbwarden-${name}`) ?? named(name))?.spec.ports[0].nodePort;
    return {
      hostname: servicePublishingStrategy.route.hostname,
      pool: { name, members: nodesOn(nodePort, all), delay: DEFAULT_DELAY },
    };
  });
  const listeners = [{ port: 443, protocol: 'tcp', pool: routes[0].pool, routes }];
  return {
    mode: annotation(object, SYNC) === 'manage' ? 'own' : 'none',
    paused: pausedUntil !== undefined,
    endpoint: { port: 443, always: true },
    loadBalancers: [{ slot: 'main', listeners, allowed: networking.apiServer.allowedCIDRBlocks ?? ANYWHERE }],
  };
}

export function sourceOf(object, all) {
  if (!isCluster(object) && object.kind !== 'Service' && object.kind !== 'HostedControlPlane') return undefined;
  const neighbours = all.filter(({ metadata }) => metadata.namespace === object.metadata.namespace);
  const own =
    object.kind === 'Service'
      ? service(object, all)
      : (isCluster(object) ? cluster : controlPlane)(object, neighbours, all);
  return (
    own && {
      machines: [],
      ...own,
      key: keyOf(object),
      object,
      sync: neighbours.find(
        ({ kind, spec }) => kind === 'LoadBalancerSync' && spec.source.name === object.metadata.name,
      ),
      paused: own.paused || annotation(object, FOR_MOVE) !== undefined,
      released: annotation(object, RELEASED) !== undefined,
      retain: annotation(object, RETAIN) === 'retain',
      ending: isDeleting(object) || own.withdrawn === true,
    }
  );
}

export const sourcesOf = (all) => all.flatMap((object) => sourceOf(object, all) ?? []);
