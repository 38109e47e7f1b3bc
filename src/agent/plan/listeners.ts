// Decides which listeners, routes and pools are created, changed and deleted.
import { isDeepStrictEqual } from 'node:util';
import type { Edit } from '../../cloud/driver.ts';
import type {
  ActualListener,
  ActualRoute,
  Attributes,
  PoolSettings,
  PoolSpec,
  Route,
} from '../../cloud/load-balancer.ts';
import { poolNamed } from '../../desired/load-balancer.ts';
import type { DesiredListener, DesiredPool } from '../../desired/state.ts';
import { membershipsOf } from './bind.ts';
import { plainMember } from './members.ts';
import type { EditInput, Note } from './types.ts';

export interface Removals {
  /** They free ports, pools and quota, so they come before anything is created. */
  first: Edit[];
  /** Pools that a listener uses until it has been given another. */
  last: Edit[];
  /** The listeners that are left after `first`, as they are then. */
  listeners: ActualListener[];
  pools: Set<string>;
}

function sameRoute(actual: ActualRoute, desired: Route): boolean {
  return actual.hostname === desired.hostname && actual.pool === desired.pool;
}

export function planRemovals(input: EditInput, notes: Note[]): Removals {
  const first: Edit[] = [];
  const listeners: ActualListener[] = [];
  for (const listener of input.actual.listeners) {
    const desired = input.desired.listeners.find(({ port }) => port === listener.port);
    if (listenerGoes(input, listener, desired, notes)) first.push({ action: 'delete-listener', port: listener.port });
    else listeners.push(desired && !desired.foreign ? trim(input, listener, desired, first) : listener);
  }

  const last: Edit[] = [];
  const pools = new Set<string>();
  for (const { name } of input.actual.pools) {
    if (!poolGoes(input, name, listeners, notes)) continue;
    pools.add(name);
    (listeners.some(({ pool }) => pool === name) ? last : first).push({ action: 'delete-pool', pool: name });
  }
  return { first, last, listeners, pools };
}

function strayNote(what: string): Note {
  return { reason: 'Stray', message: `${what} is not in the spec, and stays because lbwarden did not create it` };
}

function listenerGoes(
  input: EditInput,
  { port, protocol }: ActualListener,
  desired: DesiredListener | undefined,
  notes: Note[],
): boolean {
  // The protocol of a listener with a pool is fixed, so the listener is created again.
  if (desired) return !desired.foreign && desired.protocol !== protocol;
  if (input.owned || input.removable.listeners.includes(port)) return true;
  notes.push(strayNote(`Listener ${port}`));
  return false;
}

/** Takes from a listener its unwanted routes, and a pool that it must give up before that pool can serve another. */
function trim(input: EditInput, listener: ActualListener, desired: DesiredListener, edits: Edit[]): ActualListener {
  const { port, protocol } = listener;
  const routes = listener.routes.filter((route, index) => {
    const isDesired = desired.routes.some((candidate) => sameRoute(route, candidate));
    const repeats = listener.routes
      .slice(0, index)
      .some((it) => it.hostname === route.hostname && it.pool === route.pool);
    if (!input.owned || (isDesired && !repeats)) return true;
    edits.push({ action: 'remove-route', port, id: route.id, hostname: route.hostname });
    return false;
  });
  const neededElsewhere = listener.pool !== desired.pool && poolNamed(input.desired, listener.pool);
  if (!neededElsewhere || port === input.endpointPort) return { ...listener, routes };
  // It goes straight to its next pool if it can, so that it is never without one.
  const next = poolNamed(input.actual, desired.pool);
  const fits = next?.settings.protocol === poolNamed(input.actual, listener.pool)?.settings.protocol;
  const pool = fits && input.actual.listeners.every((other) => other.pool !== next?.name) ? next?.name : undefined;
  edits.push({ action: 'update-listener', listener: { port, protocol, pool } });
  return { ...listener, routes, pool };
}

function poolGoes(input: EditInput, name: string, listeners: ActualListener[], notes: Note[]): boolean {
  const { desired, actual, backends } = input;
  if (poolNamed(desired, name)) return false;
  const isRepointed = ({ port }: ActualListener): boolean =>
    desired.listeners.some((listener) => listener.port === port && !listener.foreign && listener.pool !== name);
  const uses = (listener: ActualListener): boolean =>
    (listener.pool === name && !isRepointed(listener)) || listener.routes.some((route) => route.pool === name);
  if (listeners.some(uses)) return false;
  // The provider cannot delete a machine whose spec or status names a pool that is gone.
  if (membershipsOf(backends, desired, actual, name).length > 0) return false;
  if (input.owned || input.removable.pools.includes(name)) return true;
  notes.push(strayNote(`Pool ${name}`));
  return false;
}

/** A new pool carries its members, except those that the provider adds. */
export function poolSpec({ name, settings, members }: DesiredPool): PoolSpec[] {
  return settings ? [{ name, settings, members: members.filter((it) => !it.providerAdds).map(plainMember) }] : [];
}

export function lacksSome(actual: Attributes | undefined, desired: Attributes | undefined): boolean {
  return Object.entries(desired ?? {}).some(([key, value]) => actual?.[key] !== value);
}

function differs(actual: PoolSettings, desired: PoolSettings): boolean {
  const compared = ({ algorithm, protocol, proxyProtocol, monitor: m }: PoolSettings): unknown[] => [
    [algorithm, protocol, proxyProtocol],
    [m.type, m.delay, m.timeout, m.retries, m.recoveries, m.port, m.path],
  ];
  return !isDeepStrictEqual(compared(actual), compared(desired)) || lacksSome(actual.attributes, desired.attributes);
}

/** `listeners` are those that the removals leave. */
export function planAdditions(input: EditInput, listeners: ActualListener[]): Edit[] {
  const edits: Edit[] = [];
  const waiting = new Map(input.desired.pools.map((pool) => [pool.name, pool]));
  const planPool = (name: string | undefined): void => {
    const pool = name === undefined ? undefined : waiting.get(name);
    if (!pool) return;
    waiting.delete(pool.name);
    edits.push(...poolEdits(input, pool));
  };

  // The endpoint goes first, as it is the one listener that has not given up a pool that another needs. Next comes a
  // listener whose pool already exists, and each new pool is followed by its listener: on PowerVS, a pool without one
  // fails every machine.
  const rank = ({ port, pool }: DesiredListener): number => {
    if (port === input.endpointPort) return 0;
    return poolNamed(input.actual, pool) && !listeners.some((it) => it.port === port) ? 1 : 2;
  };
  for (const listener of input.desired.listeners.toSorted((a, b) => rank(a) - rank(b))) {
    if (listener.foreign) continue;
    [listener.pool, ...listener.routes.map((route) => route.pool)].forEach(planPool);
    edits.push(
      ...listenerEdits(
        listener,
        listeners.find(({ port }) => port === listener.port),
      ),
    );
  }
  [...waiting.keys()].forEach(planPool);
  return edits;
}

function poolEdits({ actual }: EditInput, desired: DesiredPool): Edit[] {
  const present = poolNamed(actual, desired.name);
  if (!present) return poolSpec(desired).map((pool) => ({ action: 'create-pool', pool }));
  const { name, settings } = desired;
  return settings && differs(present.settings, settings) ? [{ action: 'update-pool', pool: name, settings }] : [];
}

function listenerEdits(desired: DesiredListener, present: ActualListener | undefined): Edit[] {
  const { port, protocol, pool, idleTimeout, routes } = desired;
  if (!present) return [{ action: 'create-listener', listener: { port, protocol, pool, idleTimeout, routes } }];
  const edits: Edit[] = [];
  if (present.pool !== pool || (idleTimeout !== undefined && idleTimeout !== present.idleTimeout)) {
    edits.push({ action: 'update-listener', listener: { port, protocol, pool, idleTimeout } });
  }
  for (const route of routes) {
    if (!present.routes.some((candidate) => sameRoute(candidate, route)))
      edits.push({ action: 'add-route', port, route });
  }
  return edits;
}
