// Fits what is wanted to the load balancer as it stands, before the two are compared.
import type { ActualListener, ActualLoadBalancer } from '../../cloud/load-balancer.ts';
import {
  memberKey,
  refersTo,
  type ListedMembership,
  type Note,
  type PlanInput,
  type Roster,
  type WantedListener,
  type WantedLoadBalancer,
  type WantedPool,
} from './wanted.ts';

/** The wanted load balancer with the pool names that the cloud has, and with the endpoint left as it is. */
export function bind(input: PlanInput, notes: Note[]): WantedLoadBalancer {
  const { actual, endpointPort } = input;
  let wanted = input.wanted;
  for (const { port } of input.wanted.listeners) {
    const listener = wanted.listeners.find((candidate) => candidate.port === port);
    const present = actual.listeners.find((candidate) => candidate.port === port);
    if (!listener) continue;
    if (listener.foreign && !present?.pool) wanted = withoutListener(wanted, listener);
    else if (present?.pool && keepsItsPool({ ...input, wanted }, listener, present)) {
      if (!pool(wanted, listener.pool)?.generatedName) {
        const message = `Listener ${port} is the endpoint, so it keeps its pool ${present.pool}`;
        notes.push({ reason: 'EndpointProtected', message, holds: true });
      }
      wanted = renamePool(wanted, listener, present.pool);
    }
  }
  const endpoint = actual.listeners.find((listener) => listener.port === endpointPort);
  if (endpoint) wanted = keepProtocol(wanted, endpoint, actual, notes);
  if (wanted.onePool && actual.pools.length > 0) wanted = withoutNewPools(wanted, actual);
  return withListedMembers(wanted, input.roster, actual);
}

function pool<Pool extends { name: string }>(holder: { pools: Pool[] }, name: string | undefined): Pool | undefined {
  return holder.pools.find((candidate) => candidate.name === name);
}

function keepsItsPool(input: PlanInput, listener: WantedListener, present: ActualListener): boolean {
  const { wanted, actual } = input;
  if (present.pool === listener.pool) return false;
  const named = pool(actual, listener.pool);
  if (present.port === input.endpointPort) {
    // The endpoint moves only to a pool that is known to serve, or off one that does not.
    const keys = new Set(pool(wanted, listener.pool)?.members.map(memberKey));
    const serves = named?.members.some((member) => member.health !== 'faulted' && keys.has(memberKey(member)));
    const served = pool(actual, present.pool)?.members.some((member) => member.health !== 'faulted');
    return !named || (!serves && served === true);
  }
  if (pool(wanted, present.pool)) return false;
  return listener.foreign === true || (!named && !input.owned && pool(wanted, listener.pool)?.generatedName === true);
}

/** Gives the listener's pool another name. A listener that wanted a pool of that name is left as it is. */
function renamePool(wanted: WantedLoadBalancer, listener: WantedListener, name: string): WantedLoadBalancer {
  const own = pool(wanted, listener.pool);
  const others = wanted.pools.filter((candidate) => candidate !== own && candidate.name !== name);
  const rename = (old: string): string => (old === listener.pool ? name : old);
  return {
    ...wanted,
    pools: own ? [{ ...own, name }, ...others] : others,
    listeners: wanted.listeners.map((other) => {
      const routes = other.routes.map((route) => ({ ...route, pool: rename(route.pool) }));
      if (other === listener) return { ...other, routes, pool: name };
      return other.pool === name ? { ...other, pool: undefined, foreign: true } : { ...other, routes };
    }),
  };
}

function withoutListener(wanted: WantedLoadBalancer, listener: WantedListener): WantedLoadBalancer {
  return {
    ...wanted,
    listeners: wanted.listeners.filter((other) => other !== listener),
    pools: wanted.pools.filter((other) => other.name !== listener.pool),
  };
}

function withoutNewPools(wanted: WantedLoadBalancer, actual: ActualLoadBalancer): WantedLoadBalancer {
  const lacksPool = (listener: WantedListener): boolean => !pool(actual, listener.pool);
  const [only, ...more] = actual.pools;
  return wanted.listeners.filter(lacksPool).reduce((fitted, listener) => {
    const unused = only && more.length === 0 && !actual.listeners.some((other) => other.pool === only.name);
    return unused ? renamePool(fitted, listener, only.name) : withoutListener(fitted, listener);
  }, wanted);
}

/** Another protocol would take a new listener, and the endpoint would be down in between. */
function keepProtocol(
  wanted: WantedLoadBalancer,
  endpoint: ActualListener,
  actual: ActualLoadBalancer,
  notes: Note[],
): WantedLoadBalancer {
  const listener = wanted.listeners.find(({ port }) => port === endpoint.port);
  if (!listener || listener.foreign) return wanted;
  const own = pool(wanted, listener.pool);
  const present = endpoint.pool === listener.pool ? pool(actual, endpoint.pool) : undefined;
  const protocol =
    present?.settings.protocol ??
    (listener.protocol === endpoint.protocol ? own?.settings?.protocol : endpoint.protocol);
  if (listener.protocol === endpoint.protocol && (!own?.settings || own.settings.protocol === protocol)) return wanted;
  const message = `Listener ${endpoint.port} is the endpoint, so it and its pool keep their protocol`;
  notes.push({ reason: 'EndpointProtected', message, holds: true });
  return {
    ...wanted,
    listeners: wanted.listeners.map((other) =>
      other === listener ? { ...other, protocol: endpoint.protocol } : other,
    ),
    pools: wanted.pools.map((other) =>
      other === own && other.settings && protocol ? { ...other, settings: { ...other.settings, protocol } } : other,
    ),
  };
}

/** The memberships that machines list for one pool. A machine may name the load balancer as the spec or the cloud does. */
export function listedIn(
  roster: Roster,
  wanted: WantedLoadBalancer,
  actual: ActualLoadBalancer | undefined,
  poolName: string,
): ListedMembership[] {
  const named = { id: actual && pool(actual, poolName)?.id, name: poolName };
  const isHere = ({ loadBalancer }: ListedMembership): boolean =>
    refersTo(loadBalancer, wanted) || (actual !== undefined && refersTo(loadBalancer, actual));
  return roster.listed.filter((listed) => isHere(listed) && refersTo(listed.pool, named));
}

/** A machine's own list wins over a selector that also picks it. */
export function withListedMembers(
  wanted: WantedLoadBalancer,
  roster: Roster,
  actual?: ActualLoadBalancer,
): WantedLoadBalancer {
  const fill = (wantedPool: WantedPool): WantedPool => {
    const listed = listedIn(roster, wanted, actual, wantedPool.name).flatMap(({ name, target, port, deleting }) =>
      target && !deleting ? [{ machine: name, target, port, providerAdds: true }] : [],
    );
    const names = new Set(listed.map((member) => member.machine));
    const all = [...wantedPool.members.filter((member) => !names.has(member.machine)), ...listed];
    // Two machines show one address for a moment when DHCP reuses it, and the cloud refuses a member twice.
    return { ...wantedPool, members: [...new Map(all.map((member) => [memberKey(member), member])).values()] };
  };
  return { ...wanted, pools: wanted.pools.map(fill) };
}
