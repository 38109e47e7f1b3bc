// Decides which pools, listeners and routes are made or tuned.
import { isDeepStrictEqual } from 'node:util';
import type { Edit } from '../../cloud/driver.ts';
import type { ActualListener, Attributes, PoolSettings, PoolSpec } from '../../cloud/load-balancer.ts';
import { plainMember } from './members.ts';
import { sameRoute } from './removals.ts';
import type { PlanInput, WantedListener, WantedPool } from './wanted.ts';

/** A new pool carries its members, but for those that the provider adds. */
export function poolSpec({ name, settings, members }: WantedPool): PoolSpec[] {
  return settings ? [{ name, settings, members: members.filter((m) => !m.providerAdds).map(plainMember) }] : [];
}

export function lacksSome(actual: Attributes | undefined, wanted: Attributes | undefined): boolean {
  return Object.entries(wanted ?? {}).some(([key, value]) => actual?.[key] !== value);
}

function differs(actual: PoolSettings, wanted: PoolSettings): boolean {
  const compared = ({ algorithm, protocol, proxyProtocol, monitor: m }: PoolSettings): unknown[] => [
    [algorithm, protocol, proxyProtocol],
    [m.type, m.delay, m.timeout, m.retries, m.recoveries, m.port, m.path],
  ];
  return !isDeepStrictEqual(compared(actual), compared(wanted)) || lacksSome(actual.attributes, wanted.attributes);
}

/** `listeners` are those that the removals leave. */
export function planAdditions(input: PlanInput, listeners: ActualListener[]): Edit[] {
  const edits: Edit[] = [];
  const waiting = new Map(input.wanted.pools.map((pool) => [pool.name, pool]));
  const settle = (name: string | undefined): void => {
    const pool = name === undefined ? undefined : waiting.get(name);
    if (!pool) return;
    waiting.delete(pool.name);
    edits.push(...poolEdits(input, pool));
  };

  // Each pool is followed at once by its listener: on PowerVS, a pool without one fails every machine.
  // The endpoint goes first, as it is the one listener that has not let go of a pool that another needs.
  const rank = ({ port }: WantedListener): number => (port === input.endpointPort ? 0 : 1);
  for (const listener of input.wanted.listeners.toSorted((a, b) => rank(a) - rank(b))) {
    if (listener.foreign) continue;
    [listener.pool, ...listener.routes.map((route) => route.pool)].forEach(settle);
    const present = listeners.find(({ port }) => port === listener.port);
    edits.push(...listenerEdits(listener, present));
  }
  [...waiting.keys()].forEach(settle);
  return edits;
}

function poolEdits({ actual }: PlanInput, wanted: WantedPool): Edit[] {
  const present = actual.pools.find(({ name }) => name === wanted.name);
  if (!present) return poolSpec(wanted).map((pool) => ({ action: 'create-pool', pool }));
  const { name, settings } = wanted;
  return settings && differs(present.settings, settings) ? [{ action: 'update-pool', pool: name, settings }] : [];
}

function listenerEdits(wanted: WantedListener, present: ActualListener | undefined): Edit[] {
  const { port, protocol, pool, idleTimeout, routes } = wanted;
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
