import { idOf, type newPool, type poolPatch } from './bodies.ts';
import type { Cloud } from './cloud.ts';
import { buildMembers, checkEditable, keepMember } from './members.ts';
import type { Listener, LoadBalancer, Member, Monitor, Pool, Protocol } from './records.ts';
import { checkName, checkQuota, checkRange, conflict, invalid, PORTS, referred } from './refusal.ts';
import type { Value } from './shape.ts';

type Patch = Value<typeof poolPatch>;
const URL_PATH = /^\/\S{0,254}$/;

export function checkProtocol(lb: LoadBalancer, protocol: Protocol, code: string): void {
  const offered = lb.family === 'network' ? ['tcp', 'udp'] : ['tcp', 'http', 'https'];
  if (!offered.includes(protocol)) throw invalid(`The ${lb.family} family does not offer ${protocol}.`, code);
}

export function checkProtocolsAgree(listener: Protocol, pool: Protocol): void {
  if (listener === pool || (listener.startsWith('http') && pool.startsWith('http'))) return;
  throw invalid(`A ${listener} listener cannot use a ${pool} pool.`, 'listener_pool_protocols_conflict');
}

function checkedMonitor(lb: LoadBalancer, wanted: Monitor): Monitor {
  const { type, delay, timeout, url_path } = wanted;
  checkRange('delay', delay, [2, 60], 'health_monitor_invalid_delay');
  checkRange('timeout', timeout, [1, 59], 'health_monitor_invalid_timeout');
  checkRange('max_retries', wanted.max_retries, [1, 10], 'health_monitor_invalid_max_retries');
  checkRange('health_monitor.port', wanted.port, PORTS);
  if (timeout >= delay) throw invalid('timeout must be below delay.', 'health_monitor_timeout_delay_conflict');
  if (type === 'https' && lb.family === 'network') throw invalid('The network family has no https monitors.');
  if (url_path !== undefined && (type === 'tcp' || !URL_PATH.test(url_path))) {
    throw invalid(
      `url_path needs an http or https monitor and must match ${URL_PATH.source}.`,
      'health_monitor_invalid_url_path',
    );
  }
  return type === 'tcp' ? wanted : { ...wanted, url_path: url_path ?? '/' };
}

function listenersUsing(lb: LoadBalancer, { id }: Pool): Listener[] {
  return [...lb.listeners.values()].filter(
    ({ pool, policies }) => pool?.id === id || [...policies.values()].some(({ target }) => target?.pool?.id === id),
  );
}

function checkPool(lb: LoadBalancer, pool: Pool): void {
  checkName(pool.name, 'pool_invalid_name');
  if ([...lb.pools.values()].some(({ id, name }) => name === pool.name && id !== pool.id)) {
    throw conflict('The load balancer has a pool of that name.', 'pool_duplicate_name');
  }
  checkProtocol(lb, pool.spec.protocol, 'pool_invalid_protocol');
  if (lb.family === 'network' && pool.spec.proxy_protocol !== 'disabled') {
    throw invalid('The network family has no PROXY protocol.');
  }
  for (const listener of listenersUsing(lb, pool)) checkProtocolsAgree(listener.spec.protocol, pool.spec.protocol);
}

function patchFailsafe(
  lb: LoadBalancer,
  old: Pool['failsafe'],
  patch: Patch['failsafe_policy'] = {},
): Pool['failsafe'] {
  const { action = old.action, target } = patch;
  const kept = target === null ? undefined : old.pool;
  const pool = target ? referred(lb.pools.get(idOf(target)), 'pool') : kept;
  if ((action === 'forward') !== (pool !== undefined)) throw invalid('A failsafe target goes with the action forward.');
  return { action, pool };
}

/** Checks a new pool and its members, and changes nothing. */
export function buildPool(cloud: Cloud, lb: LoadBalancer, body: Value<typeof newPool>): [Pool, Member[]] {
  const { name = cloud.newName(), members = [], failsafe_policy, ...spec } = body;
  checkQuota(lb.pools.size + 1, cloud.settings.quotas.pools, 'pool_over_quota');
  const pool: Pool = {
    ...cloud.newChild(lb, 'pools'),
    name,
    spec: { proxy_protocol: 'disabled', ...spec, health_monitor: checkedMonitor(lb, spec.health_monitor) },
    failsafe: patchFailsafe(lb, { action: 'fail' }, failsafe_policy),
    members: new Map(),
  };
  checkPool(lb, pool);
  return [pool, buildMembers({ cloud, lb, pool }, members)];
}

export function addPool(cloud: Cloud, lb: LoadBalancer, body: Value<typeof newPool>): Pool {
  const [pool, members] = buildPool(cloud, lb, body);
  lb.pools.set(pool.id, pool);
  for (const member of members) keepMember(lb, pool, member);
  return pool;
}

/** A merge patch: `port` and `url_path` stay unless they are sent as null. */
function patchMonitor(old: Monitor, patch: Patch['health_monitor']): Monitor {
  const { port, url_path, ...core } = { ...old, ...patch };
  return { ...core, port: port ?? undefined, url_path: url_path ?? undefined };
}

export function updatePool(lb: LoadBalancer, pool: Pool, patch: Patch): Pool {
  const { name = pool.name, health_monitor, failsafe_policy, session_persistence, ...rest } = patch;
  const spec = { ...pool.spec, ...rest };
  spec.health_monitor = checkedMonitor(lb, patchMonitor(pool.spec.health_monitor, health_monitor));
  if (session_persistence) {
    const { type, cookie_name } = { ...spec.session_persistence, ...session_persistence };
    if (!type) throw invalid('session_persistence needs a type.');
    spec.session_persistence = { type, cookie_name };
  }
  const changed = { name, spec, failsafe: patchFailsafe(lb, pool.failsafe, failsafe_policy) };
  checkPool(lb, { ...pool, ...changed });
  return Object.assign(pool, changed, { state: 'update_pending', previousMonitor: pool.spec.health_monitor });
}

export function checkPoolUnused(lb: LoadBalancer, pool: Pool): void {
  checkEditable(pool);
  const isFailsafe = [...lb.pools.values()].some((other) => other !== pool && other.failsafe.pool === pool);
  if (isFailsafe || listenersUsing(lb, pool).length > 0) throw conflict('The pool is in use.', 'pool_delete_conflict');
}
