// The part of a LoadBalancerSync's status that shows the load balancers, their listeners and the plan. Pure.
import { memberKey, poolNamed } from '../../desired/load-balancer.ts';
import type { DesiredLoadBalancer } from '../../desired/state.ts';
import type { CloudStatus, ListenerStatus, LoadBalancerStatus, Reason } from '../../model/sync.ts';
import { changeText } from '../plan/change-text.ts';
import {
  findPath,
  MISSING,
  pathKeys,
  stateOf,
  trafficOf,
  withoutStaleNodePorts,
  type Path,
  type PathKey,
} from '../plan/traffic.ts';
import type { LoadBalancerPlan, Note, Plan } from '../plan/types.ts';
import type { SyncRequest } from '../request.ts';

/** The object has to stay small whatever the cloud holds. */
const MOST_LINES = 50;
/** Notes of any other reason follow these, and strays come last. */
const WORST_FIRST = [
  'AllMembersFaulted',
  'MissingSecurityGroupRule',
  'NoMembers',
  'WouldCutTraffic',
  'PolicyViolation',
  'CloudError',
];

export function notesOf(plans: LoadBalancerPlan[]): Note[] {
  const rank = ({ reason }: Reason): number => {
    return WORST_FIRST.includes(reason) ? WORST_FIRST.indexOf(reason) : WORST_FIRST.length + Number(reason === 'Stray');
  };
  return plans
    .flatMap(({ name, notes }) => notes.map((note) => ({ ...note, message: `${name}: ${note.message}` })))
    .sort((a, b) => rank(a) - rank(b));
}

/** A listener or route of the spec, with what the traffic model says of it. */
export interface WantedPath extends Path {
  /** It has backends to serve, or it is the endpoint. Only these decide `Serving`. */
  counts: boolean;
  wantedMembers: number;
}

function actualPaths({ actual, desired, compared }: LoadBalancerPlan): Path[] {
  if (!actual) return [];
  return trafficOf(desired && compared ? withoutStaleNodePorts(actual, desired) : actual);
}

export function wantedPaths(plan: LoadBalancerPlan): WantedPath[] {
  const { desired, actual, endpointPort, compared } = plan;
  if (!desired) return [];
  const paths = actualPaths(plan);
  const state = stateOf(plan);
  const absent: Reason =
    state === MISSING || state === 'create_pending'
      ? { reason: 'NotActive', message: `the load balancer is ${state}` }
      : { reason: 'NoListener', message: 'the load balancer has no listener or route for it' };
  // A spec that cannot be synced says nothing of what should serve, so there the listeners that exist count.
  const wanted = actual && !compared && paths.length > 0 ? actual : desired;
  return pathKeys(wanted).map((key) => {
    const wantedMembers = poolNamed<{ name: string; members: unknown[] }>(wanted, key.pool)?.members.length ?? 0;
    // A Service is down when no node can serve it, so a pool of nodes counts even while it is empty.
    const hasBackends = wantedMembers > 0 || poolNamed(desired, key.pool)?.candidates !== undefined;
    const counts = hasBackends || (key.port === endpointPort && !key.hostname);
    return { ...(findPath(paths, key) ?? { healthyMembers: 0, broken: absent }), ...key, counts, wantedMembers };
  });
}

export function cloudStatusOf(
  { desired }: SyncRequest,
  { loadBalancers, leftovers }: Pick<Plan, 'loadBalancers' | 'leftovers'>,
): CloudStatus {
  const wanted = loadBalancers.filter((it) => it.desired);
  const changes = [
    ...loadBalancers.flatMap(({ name, changes }) => changes.map((change) => `${name}: ${changeText(change)}`)),
    ...leftovers.map((leftover) => changeText({ action: 'delete-leftover', leftover })),
  ];
  const [weakest] = wanted
    .flatMap(wantedPaths)
    .filter(({ counts }) => counts)
    .sort((a, b) => a.healthyMembers - b.healthyMembers);
  const value = wanted.find(({ slot }) => slot === desired.endpoint?.slot)?.actual?.hostname;
  return {
    active: `${wanted.filter((it) => stateOf(it) === 'active').length}/${wanted.length}`,
    healthy: weakest && `${weakest.healthyMembers}/${weakest.wantedMembers}`,
    pendingChanges: changes.length,
    changes: changes.slice(0, MOST_LINES),
    notes: notesOf(loadBalancers)
      .slice(0, MOST_LINES)
      .map(({ reason, message }) => ({ reason, message })),
    dnsRecords: value ? desired.dnsNames?.map((name) => ({ name, type: 'CNAME', value })) : undefined,
    loadBalancers: loadBalancers.map(loadBalancerStatus),
  };
}

export function loadBalancerStatus(plan: LoadBalancerPlan): LoadBalancerStatus {
  const { slot, name, actual, desired, compared } = plan;
  const wanted = compared || actual?.listeners.length ? wantedPaths(plan) : [];
  const strays = actualPaths(plan).filter((path) => !findPath(wanted, path));
  const listeners = [
    ...wanted.map((path) => ({
      ...listenerStatus(path, path.counts),
      ...(desired && compared && backendsOf(path, desired, plan)),
    })),
    ...strays.map((path) => ({ ...listenerStatus(path, false), stray: true })),
  ];
  return {
    slot,
    name,
    state: stateOf(plan),
    id: actual?.id,
    hostname: actual?.hostname,
    public: actual?.public ?? (compared ? desired?.public : undefined),
    listeners: compared || listeners.length > 0 ? listeners : undefined,
  };
}

function listenerStatus(
  { port, protocol, hostname, pool, sourceRanges, healthyMembers, broken }: Path,
  counts: boolean,
): ListenerStatus {
  const serving = counts && broken?.reason !== 'Pending' ? !broken : undefined;
  return { port, protocol, hostname, pool, sourceRanges, serving, healthyMembers };
}

function backendsOf(
  path: PathKey,
  desired: DesiredLoadBalancer,
  { actual }: LoadBalancerPlan,
): Pick<ListenerStatus, 'selects' | 'machines'> {
  const pool = poolNamed(desired, path.pool);
  const health = new Map((actual && poolNamed(actual, path.pool))?.members.map((it) => [memberKey(it), it.health]));
  const listing = pool?.members.some(({ providerAdds }) => providerAdds) ? ', and machines that list the pool' : '';
  return {
    selects: pool && pool.selects + listing,
    machines: pool?.members.map((member) => {
      const { backend, target, port } = member;
      return { name: backend, target, port, health: health.get(memberKey(member)) ?? 'absent' };
    }),
  };
}
