// What a source's load balancers were last seen to be, cut down to what a cheap read can be compared with. Pure.
import type { MemberHealth } from '../cloud/load-balancer.ts';
import { memberKey, poolNamed } from '../desired/load-balancer.ts';
import type { DesiredLoadBalancer, DesiredState } from '../desired/state.ts';
import { OUR_FINALIZER } from '../model/names.ts';
import {
  conditionOf,
  type ListenerStatus,
  type LoadBalancerStatus,
  type LoadBalancerSync,
  type SyncStatus,
} from '../model/sync.ts';
import { findPath, MISSING, pathKeys, type PathKey } from './plan/traffic.ts';
import type { LoadBalancerPlan } from './plan/types.ts';
import type { SyncRequest } from './request.ts';

/** In these states, the agent has nothing to do until something changes. */
const AT_REST = new Set(['Synced', 'Drifted', 'WritesDisabled', 'Released']);

export interface SeenPool {
  loadBalancerId: string;
  name: string;
  id?: string;
}

export interface LastSeen {
  /** By load balancer id. */
  states: Map<string, string>;
  endpoint?: SeenPool & { hasHealthy: boolean };
  /** The pools in which a member's health is about to change, each with its `healthText`. */
  awaited: (SeenPool & { health: string })[];
}

export function hasHealthy(members: Pick<MemberHealth, 'health'>[]): boolean {
  return members.some(({ health }) => health === 'ok');
}

export function healthText(members: MemberHealth[]): string {
  return members
    .map(({ id, health }) => `${id} ${health}`)
    .sort()
    .join();
}

/** From a source's status, and from the plans of the reconcile that built it, if this process made one. */
export function lastSeen(
  desired: DesiredState,
  status: SyncStatus,
  read: { loadBalancers: LoadBalancerPlan[]; awaitsHealth: boolean } = { loadBalancers: [], awaitsHealth: false },
): LastSeen {
  const found = (status.loadBalancers ?? []).flatMap(({ id, ...rest }) =>
    id && rest.state !== MISSING ? { id, ...rest } : [],
  );
  const pools = read.loadBalancers.flatMap(({ actual }) =>
    actual
      ? actual.pools.map(({ id, name, members }) => ({ pool: { loadBalancerId: actual.id, id, name }, members }))
      : [],
  );
  const endpoint = endpointPool(desired, found);
  const actual = pools.find(
    ({ pool }) => pool.loadBalancerId === endpoint?.loadBalancerId && pool.name === endpoint.name,
  );
  const unhealthy = pools.filter(({ members }) => members.some(({ health }) => health !== 'ok'));
  return {
    states: new Map(found.map(({ id, state }) => [id, state])),
    endpoint: actual ? { ...actual.pool, hasHealthy: hasHealthy(actual.members) } : endpoint,
    awaited: read.awaitsHealth ? unhealthy.map(({ pool, members }) => ({ ...pool, health: healthText(members) })) : [],
  };
}

/** For a source that is no cluster, the first listener that has a pool stands for the endpoint. */
function endpointPool(
  { endpoint, loadBalancers }: DesiredState,
  found: (LoadBalancerStatus & { id: string })[],
): LastSeen['endpoint'] {
  const name = loadBalancers.find(({ slot }) => slot === endpoint?.slot)?.name;
  const holder =
    found.find(({ hostname }) => hostname !== undefined && hostname === endpoint?.published) ??
    found.find((it) => it.name === name) ??
    found[0];
  const listeners = holder?.listeners?.filter(({ pool, stray }) => pool && !stray) ?? [];
  const listener = listeners.find(({ port, hostname }) => port === endpoint?.port && !hostname) ?? listeners[0];
  if (!holder || !listener?.pool) return undefined;
  const healthy = listener.healthyMembers ?? listener.machines?.filter(({ health }) => health === 'ok').length ?? 0;
  return { loadBalancerId: holder.id, name: listener.pool, hasHealthy: healthy > 0 };
}

export function isAtRest({ conditions }: SyncStatus): boolean {
  return (
    AT_REST.has(conditionOf(conditions, 'Synced')?.reason ?? '') &&
    conditionOf(conditions, 'Serving')?.reason !== 'Pending'
  );
}

/**
 * Whether a status that another leader wrote shows the listeners and members that the request asks for. After an
 * upgrade every fingerprint differs, and this tells the sources that have really changed, so that they go first. It
 * decides only the order: a change that it misses is found by the resync.
 */
export function showsRequest({ metadata, status }: LoadBalancerSync, request: SyncRequest): boolean {
  const { source, desired, mode } = request;
  if (status?.mode !== mode || metadata.ownerReferences?.[0]?.uid !== source.uid) return false;
  if (source.deleting || request.deleting || desired.paused || desired.errors.length > 0) return false;
  if (mode !== 'observe' && source.finalizers.includes(OUR_FINALIZER) !== (mode === 'own')) return false;
  if ((status.sourceGeneration ?? source.generation) !== source.generation) return false;
  return (
    status.loadBalancers?.length === desired.loadBalancers.length &&
    desired.loadBalancers.every((it) => {
      const shown =
        status.loadBalancers?.find(({ name }) => name === it.name)?.listeners?.filter(({ stray }) => !stray) ?? [];
      const paths = pathKeys(it);
      return (
        shown.length === paths.length &&
        paths.every((path) =>
          showsPath(findPath(shown as (ListenerStatus & PathKey)[], path), it, path, mode === 'own'),
        )
      );
    })
  );
}

function showsPath(
  shown: ListenerStatus | undefined,
  desired: DesiredLoadBalancer,
  path: PathKey,
  ownsRules: boolean,
): boolean {
  if (!shown) return false;
  const same = (a: string[], b: string[]): boolean => a.toSorted().join() === b.toSorted().join();
  const { sourceRanges } = desired;
  if (ownsRules && sourceRanges.length > 0 && !same(shown.sourceRanges ?? sourceRanges, sourceRanges)) return false;
  const { members = [], candidates } = poolNamed(desired, path.pool) ?? {};
  const machines = shown.machines ?? [];
  if (!candidates) return same(machines.map(memberKey), members.map(memberKey));
  // Which nodes a pool takes depends on the members that it has, so any of the candidates will do.
  const targets = new Set(candidates.nodes.map(({ target }) => target));
  return (
    machines.length === members.length &&
    machines.every(({ target, port }) => targets.has(target) && port === members[0]?.port)
  );
}
