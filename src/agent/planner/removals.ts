// Decides which listeners, routes and pools go.
import type { Edit } from '../../cloud/driver.ts';
import type { ActualListener, ActualRoute, Route } from '../../cloud/load-balancer.ts';
import { listedIn } from './bind.ts';
import type { Note, PlanInput, WantedListener } from './wanted.ts';

export interface Removals {
  /** They free ports, pools and quota, so they come before anything is made. */
  first: Edit[];
  /** Pools that a listener holds until it has been given another. */
  last: Edit[];
  /** The listeners that are left after `first`, as they are then. */
  listeners: ActualListener[];
  pools: Set<string>;
}

export function sameRoute(actual: ActualRoute, wanted: Route): boolean {
  return actual.hostname === wanted.hostname && actual.pool === wanted.pool;
}

export function planRemovals(input: PlanInput, notes: Note[]): Removals {
  const first: Edit[] = [];
  const listeners: ActualListener[] = [];
  for (const listener of input.actual.listeners) {
    const wanted = input.wanted.listeners.find(({ port }) => port === listener.port);
    if (goes(input, listener, wanted, notes)) first.push({ action: 'delete-listener', port: listener.port });
    else listeners.push(wanted && !wanted.foreign ? trim(input, listener, wanted, first) : listener);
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

function goes(input: PlanInput, listener: ActualListener, wanted: WantedListener | undefined, notes: Note[]): boolean {
  const { port } = listener;
  // The protocol of a listener with a pool is fixed, so it is made anew.
  if (wanted) return !wanted.foreign && wanted.protocol !== listener.protocol;
  if (input.owned || input.accounted.listeners.includes(port)) return true;
  notes.push({ reason: 'Stray', message: `Listener ${port} is not in the spec and not ours to remove; it stays` });
  return false;
}

/** Takes from a listener its unwanted routes, and a pool that it must let go of before that pool can serve another. */
function trim(input: PlanInput, listener: ActualListener, wanted: WantedListener, edits: Edit[]): ActualListener {
  const { port, protocol } = listener;
  const routes = listener.routes.filter((route, index) => {
    const isWanted = wanted.routes.some((candidate) => sameRoute(route, candidate));
    const repeats = listener.routes
      .slice(0, index)
      .some((earlier) => earlier.hostname === route.hostname && earlier.pool === route.pool);
    if (!input.owned || (isWanted && !repeats)) return true;
    edits.push({ action: 'remove-route', port, id: route.id, hostname: route.hostname });
    return false;
  });
  const neededElsewhere =
    listener.pool !== wanted.pool && input.wanted.pools.some(({ name }) => name === listener.pool);
  if (!neededElsewhere || port === input.endpointPort) return { ...listener, routes };
  edits.push({ action: 'update-listener', listener: { port, protocol } });
  return { ...listener, routes, pool: undefined };
}

function poolGoes(input: PlanInput, name: string, listeners: ActualListener[], notes: Note[]): boolean {
  const { wanted, actual, roster } = input;
  if (wanted.pools.some((pool) => pool.name === name)) return false;
  const isRepointed = ({ port }: ActualListener): boolean =>
    wanted.listeners.some((listener) => listener.port === port && !listener.foreign && listener.pool !== name);
  const holds = (listener: ActualListener): boolean =>
    (listener.pool === name && !isRepointed(listener)) || listener.routes.some((route) => route.pool === name);
  if (listeners.some(holds)) return false;
  // The provider cannot delete a machine whose pool is gone.
  if (listedIn(roster, wanted, actual, name).length > 0) return false;
  if (input.owned || input.accounted.pools.includes(name)) return true;
  notes.push({ reason: 'Stray', message: `Pool ${name} is not in the spec and not ours to remove; it stays` });
  return false;
}
