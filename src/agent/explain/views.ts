// What is known of a source's load balancers: from the cloud, or else from what the agent last saw there. Pure.
import { memberKey, poolNamed } from '../../desired/load-balancer.ts';
import { chooseNodes, NOT_READY_GRACE_MS } from '../../desired/nodes.ts';
import { membersOf, type DesiredLoadBalancer, type DesiredPool } from '../../desired/state.ts';
import { conditionOf, type ListenerStatus, type Reason, type SyncStatus } from '../../model/sync.ts';
import { withListedMembers } from '../plan/bind.ts';
import {
  findPath,
  flow,
  pathKeys,
  pathText,
  remotesOf,
  ruleToAdd,
  stateOf,
  trafficOf,
  withoutStaleNodePorts,
  type PathKey,
} from '../plan/traffic.ts';
import type { LoadBalancerPlan } from '../plan/types.ts';
import type { SyncRequest } from '../request.ts';

export interface LoadBalancerView {
  name: string;
  /** With the pool names and the members that the agent aims at. */
  desired: DesiredLoadBalancer;
  /** Absent where nothing is known of the cloud. */
  state?: string;
  hostname?: string;
  public?: boolean;
  /** Why the agent cannot use or create it. */
  problem?: string;
  /** Why the agent leaves parts of it as they are. */
  held: string[];
  /** Undefined where its parts are not known. */
  path(key: PathKey): PathView | undefined;
}

export interface PathView {
  /** Undefined where that is not known. */
  exists?: boolean;
  /** Who can connect. Undefined where the security groups cannot be read. */
  sourceRanges?: string[];
  /** How to open the port by hand. */
  ruleToAdd: string;
  pool?: string;
  /** By `target:port`. */
  health: Map<string, string>;
  healthyMembers: number;
  /** Why no member works. */
  unhealthy?: Reason;
}

export function viewOfCloud(
  asked: DesiredLoadBalancer,
  request: SyncRequest,
  plan: LoadBalancerPlan,
): LoadBalancerView {
  const { name, actual, compared, problem, notes } = plan;
  const desired = compared && plan.desired ? plan.desired : withListedMembers(asked, request.desired.backends, actual);
  const held = notes.filter(({ holds }) => holds).map(({ message }) => message);
  const view = { name, desired, state: stateOf(plan), problem: problem?.message, held };
  // The parts of another source's load balancer are not read.
  if (!actual || (problem && !compared && actual.listeners.length === 0)) return { ...view, path: () => undefined };
  const { securityGroups, securityGroupIds } = actual;
  const current = withoutStaleNodePorts(actual, desired);
  // The ports are taken as open here, so that a closed one does not hide the health of its members.
  const anyone = { id: '', direction: 'inbound', protocol: 'any', portMin: 0, portMax: 65535, remote: '*' } as const;
  const opened = securityGroups.map((it) => ({ ...it, rules: [...it.rules, anyone] }));
  const paths = trafficOf({ ...current, state: 'active', securityGroups: opened });
  return {
    ...view,
    hostname: actual.hostname,
    public: actual.public,
    path(key) {
      const path = findPath(paths, key);
      const inbound = flow('inbound', key.protocol, key.port);
      const readable = securityGroups.length > 0 || securityGroupIds.length === 0;
      return {
        exists: path !== undefined,
        sourceRanges: readable ? remotesOf(securityGroups, inbound) : undefined,
        ruleToAdd: ruleToAdd(securityGroups, inbound),
        pool: path?.pool,
        health: new Map(poolNamed(current, path?.pool)?.members.map((it) => [memberKey(it), it.health])),
        healthyMembers: path?.healthyMembers ?? 0,
        unhealthy: path?.broken,
      };
    },
  };
}

export function viewOfStatus(
  asked: DesiredLoadBalancer,
  request: SyncRequest,
  status: SyncStatus | undefined,
  now: number,
): LoadBalancerView {
  const { backends, cloud } = request.desired;
  const found = status?.loadBalancers?.find(({ slot, name }) => (slot ? slot === asked.slot : name === asked.name));
  const listeners = (found?.listeners ?? []) as (ListenerStatus & PathKey)[];
  const withMembers = (pool: DesiredPool): DesiredPool => {
    const key = pathKeys(asked).find((it) => it.pool === pool.name);
    return withRecordedNodes(pool, key && findPath(listeners, key), now);
  };
  const desired = withListedMembers({ ...asked, pools: asked.pools.map(withMembers) }, backends);
  if (!found) return { name: asked.name, desired, held: [], path: () => undefined };

  const synced = conditionOf(status?.conditions, 'Synced');
  const why = synced?.status === 'False' && synced.reason !== 'Syncing' ? synced.message : undefined;
  return {
    name: found.name,
    desired,
    state: found.state,
    hostname: found.hostname,
    public: found.public,
    problem: found.listeners ? undefined : why,
    held: [],
    path(key) {
      if (!found.listeners || !found.id) return undefined;
      const { sourceRanges, pool, machines = [], healthyMembers = 0 } = findPath(listeners, key) ?? {};
      const members = machines.filter(({ health }) => health !== 'absent');
      const isSeen = sourceRanges !== undefined || healthyMembers > 0;
      return {
        // On IBM Cloud the groups can always be read, so a listener without source ranges does not exist.
        exists: isSeen || (cloud === 'ibm' ? false : undefined),
        sourceRanges,
        ruleToAdd: `add an inbound rule for port ${key.port} to a security group of the load balancer`,
        pool,
        health: new Map(members.map((it) => [memberKey(it), it.health])),
        healthyMembers,
        unhealthy:
          healthyMembers > 0 ? undefined : recordedFault(status, `${pathText(key)} of load balancer ${found.name}`),
      };
    },
  };
}

/** Which nodes a pool takes depends on those that it has. */
function withRecordedNodes(pool: DesiredPool, listener: ListenerStatus | undefined, now: number): DesiredPool {
  const { candidates, memberPort } = pool;
  if (!candidates || !memberPort || !listener?.machines) return pool;
  const targets = new Set(listener.machines.map(({ target }) => target));
  const selected = chooseNodes(candidates, { targets, notReadyBefore: now - NOT_READY_GRACE_MS });
  return { ...pool, selected, members: membersOf(selected, memberPort) };
}

/** What the condition Serving says of one path, unless that is about an earlier link than its members. */
function recordedFault(status: SyncStatus | undefined, path: string): Reason | undefined {
  const serving = conditionOf(status?.conditions, 'Serving');
  const [, rest] = serving?.message.split(`${path} does not serve: `) ?? [];
  const [message] = rest?.split(/\. (?:Port \d|The status)/) ?? [];
  return serving && message && /\bpool\b/.test(message) ? { reason: serving.reason, message } : undefined;
}
