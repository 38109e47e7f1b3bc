// What the stored objects ask for, worked out from the manual alone. It knows only the shapes that the steps write.
import { nodePool, podNodesOf } from './nodes.js';
import {
  addressOf,
  annotation,
  API_PORT,
  CHECK_DELAY,
  CHECK_PORT,
  CHECK_UDP,
  clusterNameOf,
  entriesOf,
  FEATURES,
  FOR_MOVE,
  GROUPS,
  hasFinalizer,
  HOSTED_CLUSTER,
  isCluster,
  isDeleting,
  isMachine,
  keyOf,
  listsPool,
  PAUSED,
  PUBLISHED,
  QUOTA,
  RELEASED,
  RETAIN,
  RIVAL,
  SYNC,
} from './objects.js';

const ANYWHERE = ['0.0.0.0/0'];
const DEFAULT_DELAY = 5;

const named = (objects, wantedKind, name) =>
  objects.find(({ kind, metadata }) => kind === wantedKind && metadata.name === name);
const numberIn = (object, key) => annotation(object, key) && Number(annotation(object, key));

function clusterListeners(object, entry, machines, draining) {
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
      // The provider would put back a PowerVS machine, and one that lists the pool, so these stay while they drain.
      const stays = (machine) => powerVs || !draining.includes(machine);
      const members = machines
        .filter((machine) => !isDeleting(machine) && addressOf(machine))
        .filter((machine) => (selects(machine) && stays(machine)) || listsPool(machine, entry.name, pool))
        .map((machine) => `${addressOf(machine)}:${port}`);
      const delay = entry.backendPools?.find(({ name }) => name === pool)?.healthMonitor.delay ?? DEFAULT_DELAY;
      return {
        port,
        protocol,
        pool: { name: pool, members, required: members, size: members.length, delay },
        routes: [],
      };
    },
  );
}

function cluster(object, neighbours) {
  const machines = neighbours.filter((it) => isMachine(it) && clusterNameOf(it) === object.metadata.name);
  const draining = machines.filter(
    ({ metadata }) => named(neighbours, 'Machine', metadata.name)?.metadata.deletionTimestamp,
  );
  const loadBalancers = entriesOf(object).map((entry) => ({
    slot: entry.name,
    public: entry.public !== false,
    listeners: clusterListeners(object, entry, machines, draining),
    allowed: ANYWHERE,
    groups: [],
  }));
  const managed = annotation(object, SYNC) === 'manage' ? 'manage' : 'observe';
  const host = object.spec.controlPlaneEndpoint?.host || undefined;
  // A DNS name of the user's own stands for the first public load balancer.
  const ownName = host?.endsWith('.example.com') && {
    dnsName: host,
    slot: (loadBalancers.find((it) => it.public) ?? loadBalancers[0]).slot,
  };
  return {
    mode: annotation(object, 'cluster.x-k8s.io/managed-by') ? 'own' : managed,
    paused:
      named(neighbours, 'Cluster', object.metadata.name)?.spec.paused === true ||
      annotation(object, PAUSED) !== undefined,
    invalid: loadBalancers.some(
      ({ listeners }) =>
        new Set(listeners.map(({ port }) => port)).size < listeners.length ||
        listeners.some(({ protocol }) => protocol !== 'tcp'),
    ),
    endpoint: { port: API_PORT, ...(ownName || { host }) },
    machines,
    // The PowerVS provider would put a draining machine back.
    departing: object.kind === 'IBMVPCCluster' ? draining : [],
    loadBalancers,
  };
}

function service(object, all) {
  const { type, loadBalancerClass, ports, loadBalancerSourceRanges, healthCheckNodePort } = object.spec;
  const ours = type === 'LoadBalancer' && loadBalancerClass !== undefined;
  if (!ours && !hasFinalizer(object)) return undefined;
  const choice = {
    byInstance: annotation(object, FEATURES) === 'nlb',
    quota: numberIn(object, QUOTA),
    podNodes: healthCheckNodePort && podNodesOf(object, all),
  };
  const delay = numberIn(object, CHECK_DELAY) ?? DEFAULT_DELAY;
  const listeners = ports.map(({ port, nodePort, protocol: given }) => {
    const protocol = given.toLowerCase();
    const udpPort = protocol === 'udp' ? numberIn(object, CHECK_UDP) : undefined;
    const checkPort = numberIn(object, CHECK_PORT) ?? healthCheckNodePort ?? udpPort;
    const pool = { name: `${protocol}-${port}`, ...nodePool(nodePort, all, choice), delay, checkPort };
    return { port, protocol, pool, routes: [] };
  });
  const groups = annotation(object, GROUPS)?.split(',') ?? [];
  const allowed = groups.length > 0 ? [] : (loadBalancerSourceRanges ?? ANYWHERE);
  return { mode: 'own', withdrawn: !ours, loadBalancers: [{ slot: 'main', listeners, allowed, groups }] };
}

function controlPlane(object, neighbours, all) {
  const { services, pausedUntil, networking } = object.spec;
  const routes = services.map(({ service: entry, servicePublishingStrategy }) => {
    const name = PUBLISHED[entry];
    const published = named(neighbours, 'Service', `lbwarden-${name}`) ?? named(neighbours, 'Service', name);
    return {
      hostname: servicePublishingStrategy.route.hostname,
      pool: { name, ...nodePool(published?.spec.ports[0].nodePort, all), delay: DEFAULT_DELAY },
    };
  });
  const both = [object, ...all.filter((it) => keyOf(it) === `HostedCluster/${annotation(object, HOSTED_CLUSTER)}`)];
  const listeners = [{ port: 443, protocol: 'tcp', pool: routes[0].pool, routes }];
  const allowed = networking.apiServer.allowedCIDRBlocks ?? ANYWHERE;
  return {
    mode: both.some((it) => annotation(it, SYNC) === 'manage') ? 'own' : 'none',
    paused: pausedUntil !== undefined,
    retain: both.some((it) => annotation(it, RETAIN) === 'retain'),
    endpoint: { port: 443, slot: 'main' },
    loadBalancers: [{ slot: 'main', listeners, allowed, groups: [] }],
  };
}

function describe(object, all) {
  if (!isCluster(object) && object.kind !== 'Service' && object.kind !== 'HostedControlPlane') return undefined;
  if (object.metadata.name === RIVAL) return undefined;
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
      retain: own.retain || annotation(object, RETAIN) === 'retain',
      deleting: isDeleting(object) || own.withdrawn === true,
    }
  );
}

const described = new WeakMap();

/** `all` is one state of the cluster, and is never changed. Undefined for an object that is no source. */
export function sourceOf(object, all) {
  if (!described.has(all)) described.set(all, new Map());
  const known = described.get(all);
  if (!known.has(object)) known.set(object, describe(object, all));
  return known.get(object);
}

export const sourcesOf = (all) => all.flatMap((object) => sourceOf(object, all) ?? []);

/** Whether this load balancer, in this slot of the source, gives the endpoint its host name. */
export const isEndpointOf = ({ endpoint }, slot, { hostname }) =>
  endpoint?.slot === slot || hostname === endpoint?.host;

/** The pool that the source wants behind one of the simulator's routes. */
export function wantedPool(wanted, { port, protocol, hostname }) {
  const listener = wanted?.listeners.find((it) => it.port === port && it.protocol === protocol);
  return hostname ? listener?.routes.find((it) => it.hostname === hostname)?.pool : listener?.pool;
}
