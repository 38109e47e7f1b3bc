// Which clients get through which listener and SNI route, and for how long they could not.
import type { Cloud } from './cloud.ts';
import { admittedClients, type Flow } from './firewall.ts';
import { answers, healthOf, isOpen, passesCheck, updateHealth } from './health.ts';
import {
  isOnline,
  type Downtime,
  type Health,
  type Listener,
  type LoadBalancer,
  type Pool,
  type Protocol,
} from './records.ts';

/** A listener's way to its default pool or, with `hostname`, to the pool of one SNI policy. */
export interface Route {
  load_balancer: string;
  name: string;
  port: number;
  protocol: Protocol;
  hostname?: string;
  pool?: string;
  source_ranges: string[];
  source_groups: string[];
  members: { target: string; port: number; health: Health; answers: boolean; passes_check: boolean; open: boolean }[];
  /** Its listener and policy are not being made or deleted, and the load balancer is online. */
  in_place: boolean;
  /** A connection that is let in reaches a member that answers. */
  has_healthy_member: boolean;
  /** That holds, and some client is let in. */
  serving: boolean;
}

export type CountedRoute = Route & { seconds_without_healthy_member: number; seconds_not_serving: number };

interface Way {
  listener: Listener;
  hostname?: string;
  pool?: Pool;
  /** False while it is being made or deleted. */
  exists: boolean;
}

const isInPlace = ({ state }: { state: string }): boolean => state === 'active' || state === 'update_pending';

function waysOf(listener: Listener): Way[] {
  const byHostname = new Map<string, Way>();
  for (const policy of [...listener.policies.values()].sort((a, b) => a.priority - b.priority)) {
    for (const { spec } of policy.rules.values()) {
      if (spec.type !== 'sni_hostname' || byHostname.get(spec.value)?.exists) continue;
      const exists = isInPlace(listener) && isInPlace(policy);
      byHostname.set(spec.value, { listener, hostname: spec.value, pool: policy.target?.pool, exists });
    }
  }
  return [{ listener, pool: listener.pool, exists: isInPlace(listener) }, ...byHostname.values()];
}

const flowOf = ({ listener }: Way): Flow => ({ port: listener.portMin, protocol: listener.spec.protocol });

function hasHealthyMember(cloud: Cloud, lb: LoadBalancer, { pool, exists }: Way): boolean {
  return exists && isOnline(lb) && !!pool && [...pool.members.values()].some((it) => answers({ cloud, lb, pool }, it));
}

function admitsClients(lb: LoadBalancer, way: Way): boolean {
  return Object.values(admittedClients(lb, flowOf(way))).some((clients) => clients.length > 0);
}

function routeOf(cloud: Cloud, lb: LoadBalancer, way: Way): Route {
  const { hostname, pool, exists } = way;
  const members = pool
    ? [...pool.members.values()]
        .filter(({ state }) => state !== 'delete_pending')
        .map((member) => ({
          target: member.target,
          port: member.port,
          health: healthOf(cloud, member),
          answers: answers({ cloud, lb, pool }, member),
          passes_check: passesCheck({ cloud, lb, pool }, member),
          open: isOpen({ cloud, lb, pool }, member),
        }))
    : [];
  const healthy = hasHealthyMember(cloud, lb, way);
  return {
    load_balancer: lb.id,
    name: lb.name,
    ...flowOf(way),
    hostname,
    pool: pool?.name,
    ...admittedClients(lb, flowOf(way)),
    members,
    in_place: exists && isOnline(lb),
    has_healthy_member: healthy,
    serving: healthy && admitsClients(lb, way),
  };
}

const keyOf = ({ listener, hostname = '' }: Way): string => `${listener.portMin} ${hostname}`;

/** A count starts when its route first works, and goes on while the route's listener or policy is missing. */
function countDowntime(counts: Map<string, Downtime>, working: Way[], time: number): void {
  const keys = new Set(working.map(keyOf));
  for (const key of keys) if (!counts.has(key)) counts.set(key, { ms: 0 });
  for (const [key, count] of counts) {
    count.ms = downtimeMs(count, time);
    count.since = keys.has(key) ? undefined : time;
  }
}

function downtimeMs(count: Downtime | undefined, time: number): number {
  return count ? count.ms + time - (count.since ?? time) : 0;
}

/** Updates health and downtime. Call it after every change that bears on the load balancer's traffic. */
export function updateTraffic(cloud: Cloud, lb: LoadBalancer, time = cloud.now()): void {
  const changeTimes = new Set<number | undefined>();
  for (const pool of lb.pools.values()) {
    for (const member of pool.members.values()) changeTimes.add(updateHealth({ cloud, lb, pool }, member, time));
  }
  for (const at of changeTimes) if (at !== undefined) cloud.schedule(lb, at);
  const healthy = [...lb.listeners.values()].flatMap(waysOf).filter((way) => hasHealthyMember(cloud, lb, way));
  const serving = healthy.filter((way) => admitsClients(lb, way));
  countDowntime(lb.downtime.withoutMember, healthy, time);
  countDowntime(lb.downtime.notServing, serving, time);
}

export function traffic(cloud: Cloud, lb: LoadBalancer): CountedRoute[] {
  const { withoutMember, notServing } = lb.downtime;
  return [...lb.listeners.values()].flatMap(waysOf).map((way) => ({
    ...routeOf(cloud, lb, way),
    seconds_without_healthy_member: downtimeMs(withoutMember.get(keyOf(way)), cloud.now()) / 1000,
    seconds_not_serving: downtimeMs(notServing.get(keyOf(way)), cloud.now()) / 1000,
  }));
}

export function resetDowntime(cloud: Cloud, lb: LoadBalancer): void {
  for (const count of [...lb.downtime.withoutMember.values(), ...lb.downtime.notServing.values()]) {
    count.ms = 0;
    if (count.since !== undefined) count.since = cloud.now();
  }
}
