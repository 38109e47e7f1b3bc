// The traffic model: for each listener and SNI route, who can connect and whether they reach a healthy member.
import type { Change } from '../../cloud/driver.ts';
import type {
  ActualListener,
  ActualLoadBalancer,
  ActualMember,
  ActualPool,
  FirewallRule,
  Member,
  Protocol,
  SecurityGroup,
} from '../../cloud/load-balancer.ts';
import { memberKey, poolNamed } from '../../desired/load-balancer.ts';
import type { DesiredLoadBalancer } from '../../desired/state.ts';
import { ANYWHERE, cidrContains, cidrFamily } from '../../model/cidr.ts';
import type { Reason } from '../../model/sync.ts';

export const MISSING = 'missing';
/** The states in which a load balancer carries no traffic. Any other but `active` is a lock that passes. */
const DOWN = new Set(['failed', 'delete_pending', 'create_pending', MISSING]);
const MOST_NAMED_MEMBERS = 5;

export function stateOf({ actual }: { actual?: ActualLoadBalancer }): string {
  return actual?.state ?? MISSING;
}

export function isRoutineLock(state: string): boolean {
  return state !== 'active' && !DOWN.has(state);
}

/** The cloud is at work on it and will finish by itself. */
export function isBusy(state: string): boolean {
  return state !== 'active' && state !== 'failed' && state !== MISSING;
}

/** One direction, protocol and port that a security group may let through. */
export interface Flow {
  direction: FirewallRule['direction'];
  protocol: 'tcp' | 'udp';
  port: number;
}

/** A listener, or with `hostname` one of its SNI routes. */
export interface PathKey {
  port: number;
  protocol: Protocol;
  hostname?: string;
  pool?: string;
}

export interface Path extends PathKey {
  /** The CIDR blocks and groups that can connect. Absent where the security groups cannot be read. */
  sourceRanges?: string[];
  healthyMembers: number;
  /** The first broken link, from the client's side. `Pending` means that no member's health is known yet. */
  broken?: Reason;
}

export function flow(direction: Flow['direction'], protocol: Protocol, port: number): Flow {
  return { direction, protocol: protocol === 'udp' ? 'udp' : 'tcp', port };
}

export function covers(rule: FirewallRule, { direction, protocol, port }: Flow): boolean {
  const protocolFits = rule.protocol === 'any' || rule.protocol === protocol;
  return rule.direction === direction && protocolFits && rule.portMin <= port && port <= rule.portMax;
}

/** The remotes for which the groups let a flow through. With no group at all, everything passes. */
export function remotesOf(groups: SecurityGroup[], wanted: Flow): string[] {
  if (groups.length === 0) return [ANYWHERE];
  // A default group admits its own members, which lets no client in.
  const counts = (rule: FirewallRule, id: string): boolean => rule.direction === 'outbound' || rule.remote !== id;
  const rules = groups.flatMap(({ id, rules }) => rules.filter((rule) => covers(rule, wanted) && counts(rule, id)));
  return [...new Set(rules.map(({ remote }) => remote))].sort();
}

/** What to do about a flow that no group lets through. A rule that a user added to our own group would be removed. */
export function ruleToAdd(groups: SecurityGroup[], { direction, protocol, port }: Flow): string {
  const others = groups.filter(({ mark }) => !mark);
  const names = (others.length > 0 ? others : groups).map(({ name }) => name).join(' or ');
  const rule = `an ${direction} rule for ${protocol} port ${port} to security group ${names}`;
  return others.length > 0
    ? `add ${rule}`
    : `lbwarden could not add, or has yet to add, ${rule} (see the Synced condition)`;
}

/** The health check or the traffic that the groups keep from a member. A group or an instance id is taken to match. */
function blockedFlow(groups: SecurityGroup[], { settings }: ActualPool, { target, port }: Member): Flow | undefined {
  const address = `${target}/32`;
  const reaches = (remote: string): boolean =>
    cidrContains(remote, address) || !cidrFamily(remote) || !cidrFamily(address);
  const flows = [flow('outbound', 'tcp', settings.monitor.port ?? port), flow('outbound', settings.protocol, port)];
  return flows.find((each) => !remotesOf(groups, each).some(reaches));
}

/** Whether a member passes its health check, and the security groups let both the check and the traffic out to it. */
export function works({ securityGroups }: ActualLoadBalancer, pool: ActualPool, member: ActualMember): boolean {
  return member.health === 'ok' && !blockedFlow(securityGroups, pool, member);
}

export function pathKeys({ listeners }: Pick<ActualLoadBalancer, 'listeners'> | DesiredLoadBalancer): PathKey[] {
  return listeners.flatMap(({ port, protocol, pool, routes }) => [
    { port, protocol, pool },
    ...routes.flatMap(({ hostname, pool }) => (hostname ? [{ port, protocol, hostname, pool }] : [])),
  ]);
}

export function pathText({ port, hostname }: PathKey): string {
  return hostname ? `Port ${port} for ${hostname}` : `Port ${port}`;
}

export function findPath<T extends PathKey>(paths: T[], { port, protocol, hostname }: PathKey): T | undefined {
  return paths.find(
    (it) => it.port === port && it.hostname === hostname && (it.protocol === 'udp') === (protocol === 'udp'),
  );
}

export function trafficOf(actual: ActualLoadBalancer): Path[] {
  const { securityGroups, securityGroupIds, state } = actual;
  const readable = securityGroups.length > 0 || securityGroupIds.length === 0;
  return pathKeys(actual).map((key) => {
    const inbound = flow('inbound', key.protocol, key.port);
    const admitted = remotesOf(securityGroups, inbound);
    const pool = poolNamed(actual, key.pool);
    const healthyMembers = pool?.members.filter((member) => works(actual, pool, member)).length ?? 0;
    let broken: Reason | undefined;
    if (DOWN.has(state)) broken = { reason: 'NotActive', message: `the load balancer is ${state}` };
    else if (admitted.length === 0)
      broken = { reason: 'PortClosed', message: `no security group admits it; ${ruleToAdd(securityGroups, inbound)}` };
    else if (healthyMembers === 0) broken = whyNoMemberWorks(securityGroups, pool);
    return { ...key, sourceRanges: readable ? admitted : undefined, healthyMembers, broken };
  });
}

export function whyNoMemberWorks(groups: SecurityGroup[], pool: ActualPool | undefined): Reason {
  const reason = 'NoHealthyMember';
  const first = pool?.members[0];
  if (!pool || !first)
    return { reason, message: pool ? `pool ${pool.name} has no members` : 'its listener has no pool' };
  const blocked = pool.members.map((member) => blockedFlow(groups, pool, member));
  if (blocked[0] && blocked.every(Boolean)) {
    return {
      reason,
      message: `no security group lets traffic out to pool ${pool.name}; ${ruleToAdd(groups, blocked[0])}`,
    };
  }
  if (pool.members.some(({ health }, index) => health === 'unknown' && !blocked[index])) {
    return { reason: 'Pending', message: `the health of the members of pool ${pool.name} is not known yet` };
  }
  const more = pool.members.length > MOST_NAMED_MEMBERS ? ', ...' : '';
  const named = pool.members.map(memberKey).sort().slice(0, MOST_NAMED_MEMBERS).join(', ') + more;
  const port = pool.settings.monitor.port ?? first.port;
  const fix = `check that they answer, and that their own security group has an inbound rule for tcp port ${port} from the load balancer`;
  return { reason, message: `every member of pool ${pool.name} is faulted (${named}); ${fix}` };
}

/**
 * A member on a node port that its Service no longer has may pass its checks, but it does not reach that Service. The
 * API's pool is the exception: its last healthy member stays whatever the reason.
 */
export function withoutStaleNodePorts(actual: ActualLoadBalancer, desired: DesiredLoadBalancer): ActualLoadBalancer {
  const pools = actual.pools.map((pool) => {
    const { candidates, memberPort, api } = poolNamed(desired, pool.name) ?? {};
    if (!candidates || !memberPort || api) return pool;
    return {
      ...pool,
      members: pool.members.map((it): ActualMember => (it.port === memberPort ? it : { ...it, health: 'faulted' })),
    };
  });
  return { ...actual, pools };
}

/**
 * The load balancer as traffic finds it once a change is made. Members that stay keep their health, and new ones have
 * none yet. A security group that is attached brings no rules, as they have not been read.
 */
export function afterChange(actual: ActualLoadBalancer, change: Change): ActualLoadBalancer {
  const group = (id: string, edit: (it: SecurityGroup) => SecurityGroup['rules']): ActualLoadBalancer => {
    return {
      ...actual,
      securityGroups: actual.securityGroups.map((it) => (it.id === id ? { ...it, rules: edit(it) } : it)),
    };
  };
  const pool = (name: string, edit: (it: ActualPool) => Partial<ActualPool>): ActualLoadBalancer => {
    return { ...actual, pools: actual.pools.map((it) => (it.name === name ? { ...it, ...edit(it) } : it)) };
  };
  const listener = (port: number, edit: (it: ActualListener) => Partial<ActualListener>): ActualLoadBalancer => {
    return { ...actual, listeners: actual.listeners.map((it) => (it.port === port ? { ...it, ...edit(it) } : it)) };
  };
  const joined = (member: Member): ActualMember => ({ ...member, id: '', health: 'unknown' });
  const without = ({ members }: ActualPool, gone: Member): ActualMember[] =>
    members.filter((it) => memberKey(it) !== memberKey(gone));

  switch (change.action) {
    case 'add-rule':
      return group(change.groupId, ({ rules }) => [...rules, { ...change.rule, id: '' }]);
    case 'remove-rule':
      return group(change.groupId, ({ rules }) => rules.filter(({ id }) => id !== change.id));
    case 'create-pool':
      return {
        ...actual,
        pools: [...actual.pools, { ...change.pool, id: '', members: change.pool.members.map(joined) }],
      };
    case 'update-pool':
      return pool(change.pool, () => ({ settings: change.settings }));
    case 'delete-pool':
      return { ...actual, pools: actual.pools.filter(({ name }) => name !== change.pool) };
    case 'add-member':
      return pool(change.pool, ({ members }) => ({ members: [...members, joined(change.member)] }));
    case 'remove-member':
      return pool(change.pool, (it) => ({ members: without(it, change.member) }));
    case 'swap-member':
      return pool(change.pool, (it) => ({ members: [...without(it, change.old), joined(change.member)] }));
    case 'replace-members':
      return pool(change.pool, ({ members }) => ({
        members: change.members.map((next) => members.find((it) => memberKey(it) === memberKey(next)) ?? joined(next)),
      }));
    case 'create-listener': {
      const routes = change.listener.routes.map((route) => ({ ...route, id: '', priority: 0 }));
      return { ...actual, listeners: [...actual.listeners, { ...change.listener, id: '', routes }] };
    }
    case 'update-listener':
      return listener(change.listener.port, () => ({ pool: change.listener.pool }));
    case 'delete-listener':
      return { ...actual, listeners: actual.listeners.filter(({ port }) => port !== change.port) };
    case 'add-route':
      return listener(change.port, ({ routes }) => ({ routes: [...routes, { ...change.route, id: '', priority: 0 }] }));
    case 'remove-route':
      return listener(change.port, ({ routes }) => ({ routes: routes.filter(({ id }) => id !== change.id) }));
    default:
      return actual;
  }
}
