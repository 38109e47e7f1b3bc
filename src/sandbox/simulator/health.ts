// A member's health follows from whether its backend is alive, whether the rules let the check out, and the monitor's timing.
import type { Cloud } from './cloud.ts';
import { letsOut } from './firewall.ts';
import type { Health, LoadBalancer, Member, Pool } from './records.ts';

export interface InPool {
  cloud: Cloud;
  lb: LoadBalancer;
  pool: Pool;
}

/** IBM documents this number, and the monitor has no field for it. */
const PASSES_TO_RECOVER = 2;
/** With a lock time under IBM's shortest, the monitors speed up in proportion. */
const SHORTEST_LOCK_SECONDS = 30;

function isAlive({ deadBackends, deletedInstances }: Cloud, target: string, port: number): boolean {
  return !deadBackends.has(target) && !deadBackends.has(`${target}:${port}`) && !deletedInstances.has(target);
}

/** While a change of the monitor is under way, either monitor may be the one in force, so both count. */
function checkPorts({ spec, previousMonitor }: Pool, { port }: Member): number[] {
  return [spec.health_monitor, ...(previousMonitor ? [previousMonitor] : [])].map((monitor) => monitor.port ?? port);
}

export function passesCheck({ cloud, lb, pool }: InPool, member: Member): boolean {
  const { target } = member;
  return checkPorts(pool, member).every(
    (port) => isAlive(cloud, target, port) && letsOut(cloud, lb, target, { protocol: 'tcp', port }),
  );
}

/** Whether the rules let both the checks and the traffic out to the member, be it alive or not. */
export function isOpen({ cloud, lb, pool }: InPool, member: Member): boolean {
  const checks = checkPorts(pool, member).map((port) => ({ protocol: 'tcp' as const, port }));
  const flows = [...checks, { protocol: pool.spec.protocol, port: member.port }];
  return flows.every((flow) => letsOut(cloud, lb, member.target, flow));
}

function pinnedHealth({ health }: Cloud, { id, target }: Member): Health | undefined {
  return health.get(id) ?? health.get(target);
}

/** What the API shows. */
export function healthOf(cloud: Cloud, member: Member): Health {
  return member.state === 'create_pending' ? 'unknown' : (pinnedHealth(cloud, member) ?? member.health);
}

/** Whether the load balancer sends connections to the member, and they get an answer. */
export function answers({ cloud, lb, pool }: InPool, member: Member): boolean {
  const { target, port, state, health, keptHealthy } = member;
  return (
    state !== 'delete_pending' &&
    (health === 'ok' || keptHealthy) &&
    pinnedHealth(cloud, member) === undefined &&
    isAlive(cloud, target, port) &&
    letsOut(cloud, lb, target, { protocol: pool.spec.protocol, port })
  );
}

/** Brings a member's health up to `time`. Returns the time of its next change, if that is newly known. */
export function updateHealth(place: InPool, member: Member, time: number): number | undefined {
  // The worst case: checks start only when the write that made the member has ended.
  if (member.health === 'unknown' && member.state !== 'active') return undefined;
  const health = passesCheck(place, member) ? 'ok' : 'faulted';
  if (health === member.health) return (member.next = undefined);
  const isNew = member.next?.health !== health;
  if (!member.next || isNew) {
    const { lockMs, monitorSecondMs = Math.min(1000, lockMs / SHORTEST_LOCK_SECONDS) } = place.cloud.settings;
    const { delay, max_retries } = place.pool.spec.health_monitor;
    const checks = health === 'ok' ? PASSES_TO_RECOVER : max_retries;
    member.next = { health, at: time + Math.round(checks * delay * monitorSecondMs) };
  }
  if (member.next.at > time) return isNew ? member.next.at : undefined;
  Object.assign(member, { health, next: undefined, keptHealthy: false });
  return undefined;
}
