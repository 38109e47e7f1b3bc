// One write at a time for each load balancer. Time passes only when `advance` is called, so no timers are needed.
import type { Cloud } from './cloud.ts';
import { stateOf, type Child, type LoadBalancer, type Member, type Pool, type State } from './records.ts';
import { conflict, type Refusal } from './refusal.ts';
import { updateTraffic } from './traffic.ts';

/** A load balancer runs as a pair of appliances. */
export const ADDRESSES_PER_SUBNET = 2;

export function busy(state: State, verb: 'update' | 'delete'): Refusal {
  const message = `The load balancer cannot be ${verb}d because its status is '${state.toUpperCase()}'.`;
  return conflict(message, `load_balancer_${verb}_conflict`);
}

export function lock(cloud: Cloud, lb: LoadBalancer, state: State, ms = cloud.settings.lockMs): void {
  const until = cloud.now() + ms;
  lb.work = { state, until };
  lb.revision++;
  cloud.schedule(lb, until);
}

/** Makes a change under the lock. A change that throws leaves the load balancer unlocked. */
export function write<T>(cloud: Cloud, lb: LoadBalancer, change: () => T): T {
  if (stateOf(lb) !== 'active') throw busy(stateOf(lb), 'update');
  const result = change();
  if (!lb.work) lock(cloud, lb, 'update_pending');
  return result;
}

export function hold(cloud: Cloud, lb: LoadBalancer, state: State): void {
  lb.held = state === 'active' ? undefined : state;
  lb.revision++;
  finishIfDue(cloud, lb, cloud.now());
  updateTraffic(cloud, lb);
}

/** Plays what has come due, in order and each at its own time, so that downtime is counted exactly. */
export function advance(cloud: Cloud): void {
  const now = cloud.now();
  for (let due = cloud.agenda[0]; due && due.until <= now; due = cloud.agenda[0]) {
    cloud.agenda.shift();
    finishIfDue(cloud, due.lb, due.until);
    updateTraffic(cloud, due.lb, due.until);
  }
}

function finishIfDue(cloud: Cloud, lb: LoadBalancer, time: number): void {
  if (lb.held || !lb.work || lb.work.until > time) return;
  if (lb.work.state === 'delete_pending') remove(cloud, lb);
  else finishChildren(lb);
  lb.work = undefined;
  lb.revision++;
}

function finishChildren(lb: LoadBalancer): void {
  for (const pool of lb.pools.values()) {
    for (const member of pool.members.values()) {
      if (pool.state === 'delete_pending' || member.state === 'delete_pending') dropMember(lb, pool, member);
    }
    finish(pool.members);
    pool.previousMonitor = undefined;
  }
  finish(lb.pools);
  for (const listener of lb.listeners.values()) {
    for (const policy of listener.policies.values()) finish(policy.rules);
    finish(listener.policies);
  }
  finish(lb.listeners);
}

function finish(children: Map<string, Child>): void {
  for (const child of children.values()) {
    if (child.state === 'delete_pending') children.delete(child.id);
    else child.state = 'active';
  }
}

export function claimOf({ target, port }: Member): string {
  return `${target}:${port}`;
}

export function dropMember(lb: LoadBalancer, pool: Pool, member: Member): void {
  pool.members.delete(member.id);
  if (lb.family === 'network') lb.vpc.claims.delete(claimOf(member));
}

function remove(cloud: Cloud, lb: LoadBalancer): void {
  for (const pool of lb.pools.values()) for (const member of pool.members.values()) dropMember(lb, pool, member);
  for (const group of lb.groups) group.targets.delete(lb);
  for (const subnet of lb.subnets) subnet.availableAddresses += ADDRESSES_PER_SUBNET;
  lb.vpc.loadBalancerNames.delete(lb.name);
  cloud.familyCounts[lb.family]--;
  cloud.loadBalancers.delete(lb.id);
}
