// What the agent remembers of a source between reconciles. It is the `spec` of the LoadBalancerSync. Pure.
import type { LoadBalancerInfo } from '../cloud/load-balancer.ts';
import { poolNamed } from '../desired/load-balancer.ts';
import type { ManagedLoadBalancer, ManagedResources } from '../model/sync.ts';
import type { LoadBalancerPlan } from './plan/types.ts';
import type { SyncRequest } from './request.ts';

export function nextManaged(request: SyncRequest, plans: LoadBalancerPlan[]): ManagedResources {
  const { desired, managed, deleting, retain } = request;
  const seen = plans.flatMap((plan) => nextEntry(request, plan) ?? []);
  // The id of one that is gone still tells it from another to which somebody attached our security group.
  const gone = deleting ? (managed.loadBalancers ?? []) : [];
  const loadBalancers = [...seen, ...gone.filter(({ slot }) => !seen.some((entry) => entry.slot === slot))];
  const owned = desired.mode === 'own';
  const targets = owned ? memberNodes(plans) : nextTargets(request, plans);
  return {
    region: owned && loadBalancers.length > 0 ? desired.region : undefined,
    targets: targets.length > 0 ? targets : undefined,
    loadBalancers: loadBalancers.length > 0 ? loadBalancers : undefined,
    retain: (owned && retain) || undefined,
    inherits: (desired.inherits ?? managed.inherits) === true || undefined,
  };
}

/** The nodes that pools have or are to get. They tell which changes of a node need a reconcile. */
function memberNodes(plans: LoadBalancerPlan[]): string[] {
  const members = plans.flatMap(({ desired, actual }) =>
    (desired?.pools ?? [])
      .filter(({ candidates }) => candidates)
      .flatMap(({ name, members }) => [...members, ...((actual && poolNamed(actual, name))?.members ?? [])]),
  );
  return [...new Set(members.map(({ target }) => target))].sort();
}

/** A write in flight may yet add a part, so nothing is forgotten until a read shows the load balancer at rest. */
function isAtRest({ actual, compared }: LoadBalancerPlan): boolean {
  return actual?.state === 'active' && compared;
}

function ownedEntry(
  { desired }: SyncRequest,
  slot: string,
  { id, hostname, state }: LoadBalancerInfo,
  old: ManagedLoadBalancer | undefined,
): ManagedLoadBalancer {
  const isNew = state === 'create_pending' || (old?.id === id && old.unpublished === true);
  return { slot, id, hostname, unpublished: (isNew && !desired.endpoint && !desired.hostname) || undefined };
}

function nextEntry(request: SyncRequest, plan: LoadBalancerPlan): ManagedLoadBalancer | undefined {
  const { slot, actual, desired, problem } = plan;
  const asked = request.desired.mode;
  // A status that names the wrong load balancer for a while must not cost what is known of the right one.
  const old = request.managed.loadBalancers?.find((entry) =>
    actual && !problem ? entry.id === actual.id : entry.slot === slot,
  );
  if (asked === 'own') return actual ? ownedEntry(request, slot, actual, old) : old;
  if (!actual || problem) return old;
  // An observer records its claim too, so that it keeps the load balancer when another cluster names it later.
  if (asked === 'observe') return { slot, id: actual.id };
  if (!desired || !plan.compared || request.mode !== 'manage') return old ?? { slot, id: actual.id };

  const remaining = <T>(remembered: T[] | undefined, present: T[]): T[] =>
    (remembered ?? []).filter((part) => !isAtRest(plan) || present.includes(part));
  const listeners = new Set([
    ...remaining(
      old?.listeners,
      actual.listeners.map(({ port }) => port),
    ),
    ...desired.listeners.filter(({ foreign }) => !foreign).map(({ port }) => port),
  ]);
  const pools = new Set([
    ...remaining(
      old?.pools,
      actual.pools.map(({ name }) => name),
    ),
    ...desired.pools.filter(({ settings }) => settings).map(({ name }) => name),
  ]);
  return { slot, id: actual.id, listeners: [...listeners].sort((a, b) => a - b), pools: [...pools].sort() };
}

/** An address is forgotten once it has left every pool, as DHCP gives it to somebody else. */
function nextTargets({ desired, managed }: SyncRequest, plans: LoadBalancerPlan[]): string[] {
  const pools = plans.flatMap(({ actual }) => actual?.pools ?? []);
  const members = new Set(pools.flatMap((pool) => pool.members.map(({ target }) => target)));
  const isCertain = plans.every(isAtRest);
  const remembered = (managed.targets ?? []).filter((target) => !isCertain || members.has(target));
  return [...new Set([...remembered, ...desired.backends.all.flatMap(({ target }) => target ?? [])])].sort();
}
