// What an IBM cluster's spec amounts to: the load balancers that the provider builds from it, under its names.
import type { Cluster } from './cluster-api.ts';
import type { IbmCluster } from './ibm-cluster.ts';
import type { BackendPool, Listener, LoadBalancerEntry } from './ibm-entry.ts';
import type { LoadBalancerStatus } from './ibm-status.ts';

export const DEFAULT_API_PORT = 6443;
/** IBM's limit on the name of a load balancer or pool. */
export const MAX_IBM_NAME = 63;

export interface ImpliedListener {
  port: number;
  protocol: string;
  /** The default pool's name. A VPC listener may have none. */
  pool: string | undefined;
  /** It serves the Kubernetes API. */
  api: boolean;
  /** Undefined for the API listener that the provider adds by itself. */
  declared: Listener | undefined;
}

export interface ImpliedPool {
  /** Undefined for a VPC pool without a name, which the cloud then makes up. */
  name: string | undefined;
  /** Undefined: tcp, round_robin and DEFAULT_MONITOR. */
  declared: BackendPool | undefined;
}

export interface ImpliedLoadBalancer {
  /** Undefined where only an id or the endpoint's host name identifies it. */
  name: string | undefined;
  id: string | undefined;
  reference: boolean;
  public: boolean;
  /** Undefined where the spec lists none. */
  entry: LoadBalancerEntry | undefined;
  listeners: ImpliedListener[];
  pools: ImpliedPool[];
}

/** `certain` is false when neither the Cluster nor the endpoint tells. */
export function apiPortOf(infra: IbmCluster, cluster: Cluster | undefined): { port: number; certain: boolean } {
  if (infra.shape === 'vpc-network') return { port: DEFAULT_API_PORT, certain: true };
  const port = cluster ? (cluster.apiServerPort ?? DEFAULT_API_PORT) : infra.endpoint.port;
  return { port: port ?? DEFAULT_API_PORT, certain: port !== undefined };
}

/** The name that the object will have. Only the length of a random suffix is known. */
function storedName({ name, getsSuffix }: IbmCluster): string {
  return getsSuffix ? `${name}-xxxxx` : name;
}

function defaultName(cluster: IbmCluster, entry: LoadBalancerEntry | undefined, index: number): string {
  const [shape, name] = [cluster.shape, storedName(cluster)];
  const visibility = entry?.public === false ? 'private' : 'public';
  if (shape === 'vpc-network') return `${name}-lb-${visibility}`;
  if (shape === 'powervs-flat') return entry ? `${name}-loadbalancer-${index}` : `${name}-loadbalancer`;
  const suffix = `-loadbalancer-${visibility}${index > 0 ? `-${index}` : ''}`;
  return name.slice(0, MAX_IBM_NAME - suffix.length) + suffix;
}

type Parts = Pick<ImpliedLoadBalancer, 'listeners' | 'pools'>;

function apiListener(port: number, pool: string | undefined): ImpliedListener {
  return { port, protocol: 'tcp', pool, api: true, declared: undefined };
}

/** The provider ignores `backendPools` here. Our agent takes a generated pool's settings from them. */
function powerVsParts(name: string | undefined, entry: LoadBalancerEntry | undefined, apiPort: number): Parts {
  const described = entry?.pools.length ? new Map(entry.pools.map((pool) => [pool.name, pool])) : undefined;
  const listeners = [apiListener(apiPort, name && `${name}-pool-${apiPort}`)];
  for (const declared of entry?.listeners ?? []) {
    const { port } = declared;
    listeners.push({ port, protocol: 'tcp', pool: `additional-pool-${port}`, api: false, declared });
  }
  const pools = listeners.map(({ pool, declared }) => ({
    name: pool,
    declared: described?.get(declared?.defaultPoolName ?? pool ?? '') ?? described?.get(pool ?? ''),
  }));
  return { listeners, pools };
}

function vpcNetworkParts(cluster: IbmCluster, entry: LoadBalancerEntry): Parts {
  const generated = entry.pools.length === 0 ? `${storedName(cluster)}-lbpool` : undefined;
  const listeners: ImpliedListener[] = entry.listeners.map((declared) => ({
    port: declared.port,
    protocol: declared.protocol ?? 'tcp',
    pool: declared.defaultPoolName,
    api: declared.port === DEFAULT_API_PORT,
    declared,
  }));
  return {
    listeners: listeners.length > 0 ? listeners : [apiListener(DEFAULT_API_PORT, generated)],
    pools: generated
      ? [{ name: generated, declared: undefined }]
      : entry.pools.map((declared) => ({ name: declared.name, declared })),
  };
}

function vpcSingleParts(name: string | undefined, apiPort: number): Parts {
  const pool = name && `${name}-pool`;
  return { listeners: [apiListener(apiPort, pool)], pools: [{ name: pool, declared: undefined }] };
}

function nameOf(cluster: IbmCluster, entry: LoadBalancerEntry | undefined, index: number): string | undefined {
  const hasDefault = cluster.shape !== 'vpc-single' && !entry?.reference;
  return entry?.name ?? (hasDefault ? defaultName(cluster, entry, index) : undefined);
}

/** An undefined entry stands for the load balancer that the provider builds when the spec lists none. */
function entriesOf({ entries, providerBuilds, shape }: IbmCluster): readonly (LoadBalancerEntry | undefined)[] {
  return entries.length === 0 && providerBuilds && shape !== 'vpc-network' ? [undefined] : entries;
}

/** The names of the load balancers that the spec has created, as opposed to those that it only refers to. */
export function createdNames(cluster: IbmCluster): string[] {
  const names = entriesOf(cluster).map((entry, index) =>
    entry?.reference ? undefined : nameOf(cluster, entry, index),
  );
  return names.filter((name) => name !== undefined);
}

function imply(
  cluster: IbmCluster,
  entry: LoadBalancerEntry | undefined,
  i: number,
  port: number,
): ImpliedLoadBalancer {
  const single = cluster.shape === 'vpc-single';
  const reference = entry?.reference ?? single;
  const name = nameOf(cluster, entry, i);
  let parts: Parts;
  if (cluster.family === 'powervs') parts = powerVsParts(name, entry, port);
  else parts = single || !entry ? vpcSingleParts(name, port) : vpcNetworkParts(cluster, entry);
  const isPublic = (single && cluster.mode !== 'own') || (entry?.public ?? true);
  return { name, id: entry?.id, reference, public: isPublic, entry, listeners: parts.listeners, pools: parts.pools };
}

/** In the spec's order, whoever manages them: ask `mode` whether anyone does. */
export function impliedLoadBalancers(cluster: IbmCluster, apiPort: number): ImpliedLoadBalancer[] {
  return entriesOf(cluster).map((entry, index) => imply(cluster, entry, index, apiPort));
}

/** The one whose host name becomes the endpoint: the first public one, else the first. */
export function endpointLoadBalancer(implied: ImpliedLoadBalancer[]): ImpliedLoadBalancer | undefined {
  return implied.find((it) => it.public && !it.reference) ?? implied.find((it) => it.public) ?? implied[0];
}

/** The entry of the cluster's status for this load balancer. With `spec.network`, a VPC cluster's status has no names. */
export function recordedStatus(cluster: IbmCluster, { id, name }: ImpliedLoadBalancer): LoadBalancerStatus | undefined {
  return cluster.status.loadBalancers.find(
    (recorded) => cluster.shape === 'vpc-single' || (id ? recorded.id === id : recorded.name === name),
  );
}
