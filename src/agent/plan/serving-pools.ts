// A listener that serves keeps its pool until the next one works. The endpoint also keeps its listener and protocol.
import type { ActualListener, ActualLoadBalancer } from '../../cloud/load-balancer.ts';
import { memberKey, poolNamed } from '../../desired/load-balancer.ts';
import type { DesiredListener, DesiredLoadBalancer, DesiredPool } from '../../desired/state.ts';
import { MAX_IBM_NAME } from '../../model/implied.ts';
import type { EditInput, Note } from './types.ts';

/** The desired load balancer, without what would harm the endpoint or a listener that serves. */
export function protectListeners(input: EditInput, notes: Note[]): DesiredLoadBalancer {
  const endpoint = input.actual.listeners.find(({ port }) => port === input.endpointPort);
  const hold = (what: string): void => {
    const message = `Listener ${input.endpointPort ?? ''} is the cluster's endpoint, so it ${what}`;
    notes.push({ reason: 'EndpointProtected', message, holds: true });
  };
  let { desired } = input;
  if (endpoint && !desired.listeners.some(({ port }) => port === endpoint.port)) {
    hold('stays');
    const { port, protocol } = endpoint;
    desired = { ...desired, listeners: [...desired.listeners, { port, protocol, routes: [], foreign: true }] };
  }
  desired = breakPoolCycle({ ...input, desired });
  desired = keepServingPools({ ...input, desired }, notes);
  if (!endpoint) return desired;
  desired = keepProtocol(desired, input.actual, endpoint, () => hold('keeps its protocol'));
  const pool = desired.listeners.find(({ port }) => port === endpoint.port)?.pool;
  return {
    ...desired,
    pools: desired.pools.map((it) => (it.name === pool ? { ...it, api: true, bulk: undefined } : it)),
  };
}

function presentOf({ actual }: EditInput, { port }: DesiredListener): ActualListener | undefined {
  return actual.listeners.find((it) => it.port === port);
}

/** Listeners that swap pools would wait for each other for ever, so one of them first moves to a pool of its own. */
function breakPoolCycle(input: EditInput): DesiredLoadBalancer {
  const { desired, endpointPort } = input;
  const holderOf = (listener: DesiredListener | undefined): DesiredListener | undefined =>
    desired.listeners.find(
      (other) => other !== listener && !!listener?.pool && presentOf(input, other)?.pool === listener.pool,
    );
  const isInCycle = (start: DesiredListener): boolean => {
    let current: DesiredListener | undefined = start;
    return desired.listeners.some(() => (current = holderOf(current)) === start);
  };
  const first = desired.listeners.find(
    (it) => it.port !== endpointPort && holderOf(it) && isInCycle(it) && servesOurBackends(input, it),
  );
  const own = poolNamed(desired, first?.pool);
  if (!first || !own?.settings || desired.poolsNeedListeners) return desired;
  const suffix = `-next-${first.port}`;
  const name = own.name.slice(0, MAX_IBM_NAME - suffix.length) + suffix;
  return {
    ...desired,
    pools: [...desired.pools, { ...own, name }],
    listeners: desired.listeners.map((it) => (it === first ? { ...it, pool: name } : it)),
  };
}

function keepServingPools(input: EditInput, notes: Note[]): DesiredLoadBalancer {
  const { desired, actual, endpointPort, owned, removable } = input;
  /** Listeners that stay on the pool that they have, with its name. */
  const staying = new Map<DesiredListener, string>();
  const substitutes: DesiredPool[] = [];
  const notCreated = new Set<string | undefined>();
  for (const listener of desired.listeners) {
    const attached = presentOf(input, listener)?.pool;
    if (!attached || attached === listener.pool || !mustStay(input, listener)) continue;
    staying.set(listener, attached);
    const isEndpoint = listener.port === endpointPort;
    const own = poolNamed(desired, listener.pool);
    // The pool that it has is synced in place of its own, as a cloud may never check a pool that no listener uses.
    if (own && (isEndpoint || owned || removable.pools.includes(attached)))
      substitutes.push({ ...own, name: attached });
    // A second pool would fail the PowerVS provider, and a network load balancer takes a member in only one pool.
    const staysForGood = isEndpoint || desired.poolsNeedListeners === true || actual.family === 'network';
    if (staysForGood) notCreated.add(listener.pool);
    if (listener.foreign || (staysForGood && own?.generatedName)) continue;
    const [reason, why] = isEndpoint
      ? ['EndpointProtected', "is the cluster's endpoint, so it keeps its pool"]
      : [
          'PoolKept',
          `moves to pool ${listener.pool ?? ''} once that has a healthy member; until then it keeps its pool`,
        ];
    notes.push({ reason, message: `Listener ${listener.port} ${why} ${attached}`, holds: true });
  }
  if (staying.size === 0) return desired;

  const taken = new Set<string | undefined>(staying.values());
  const fit = (listener: DesiredListener): DesiredListener => {
    const pool = staying.get(listener);
    if (pool)
      return {
        ...listener,
        pool,
        routes: listener.routes.map((it) => (it.pool === listener.pool ? { ...it, pool } : it)),
      };
    return taken.has(listener.pool) ? { ...listener, pool: undefined, foreign: true } : listener;
  };
  const others = desired.pools.filter(
    ({ name }) => !taken.has(name) && (poolNamed(actual, name) ?? !notCreated.has(name)),
  );
  return { ...desired, listeners: desired.listeners.map(fit), pools: [...substitutes, ...others] };
}

function mustStay(input: EditInput, listener: DesiredListener): boolean {
  const { desired, actual, endpointPort } = input;
  const present = presentOf(input, listener);
  if (!present || isMisdirected(input, listener, present)) return false;
  const [attached, next] = [poolNamed(actual, present.pool), poolNamed(actual, listener.pool)];
  const wanted = new Set(poolNamed(desired, listener.pool)?.members.map(memberKey));
  const nextWorks = next?.members.some((it) => wanted.has(memberKey(it)) && it.health === 'ok');
  if (listener.port !== endpointPort) {
    return (
      !listener.foreign &&
      listener.protocol === present.protocol &&
      wanted.size > 0 &&
      servesOurBackends(input, listener) &&
      !nextWorks
    );
  }
  if (next?.settings.protocol !== attached?.settings.protocol) return true;
  return !nextWorks && attached?.members.some(({ health }) => health !== 'faulted') !== false;
}

function servesOurBackends(input: EditInput, listener: DesiredListener): boolean {
  const present = presentOf(input, listener);
  if (!present || isMisdirected(input, listener, present)) return false;
  const ours = new Set([...input.backends.all.map(({ target }) => target), ...input.removable.targets]);
  return (
    poolNamed(input.actual, present.pool)?.members.some((it) => it.health !== 'faulted' && ours.has(it.target)) === true
  );
}

/** The pool that it has does the work of another listener or route, so it is down until it gets its own back. */
function isMisdirected({ desired, actual }: EditInput, listener: DesiredListener, { pool }: ActualListener): boolean {
  const [own, other, attached] = [poolNamed(desired, listener.pool), poolNamed(desired, pool), poolNamed(actual, pool)];
  if (!own || !other || own.settings?.protocol !== attached?.settings.protocol) return false;
  if (listener.routes.some((route) => route.pool === pool)) return true;
  // Members tell whose pool it is only where no edit of the spec can have changed their port.
  const ports = attached?.members.map(({ port }) => port) ?? [];
  const portIsFixed = own.memberPort === listener.port || own.candidates !== undefined;
  return (
    portIsFixed && !ports.some((port) => port === own.memberPort) && ports.some((port) => port === other.memberPort)
  );
}

/** Another protocol would take a new listener, and the port would be down in between. */
export function keepProtocol(
  desired: DesiredLoadBalancer,
  actual: ActualLoadBalancer,
  { port, protocol, pool: attached }: ActualListener,
  onHold: () => void,
): DesiredLoadBalancer {
  const listener = desired.listeners.find((candidate) => candidate.port === port);
  const own = poolNamed(desired, listener?.pool);
  const unchanged = listener?.protocol === protocol;
  const poolProtocol = poolNamed(actual, attached)?.settings.protocol ?? (unchanged ? undefined : protocol);
  const settings = own?.settings && { ...own.settings, protocol: poolProtocol ?? own.settings.protocol };
  if (!listener?.foreign && (!unchanged || settings?.protocol !== own?.settings?.protocol)) onHold();
  return {
    ...desired,
    listeners: desired.listeners.map((other) => (other === listener ? { ...other, protocol } : other)),
    pools: desired.pools.map((other) => (other === own ? { ...other, settings } : other)),
  };
}
