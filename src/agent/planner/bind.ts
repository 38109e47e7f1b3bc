// Fits what is wanted to the load balancer as it stands, before the two are compared.
import type { ActualLoadBalancer } from '../../cloud/load-balancer.ts';
import { protectEndpoint } from './endpoint.ts';
import { renamePool } from './rename-pool.ts';
import {
  memberKey,
  poolNamed,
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
    const attached = actual.listeners.find((candidate) => candidate.port === port)?.pool;
    if (listener?.foreign && !attached) wanted = withoutListener(wanted, listener);
    else if (listener && attached && port !== endpointPort && willDo({ ...input, wanted }, listener, attached)) {
      wanted = renamePool(wanted, listener, attached);
    }
  }
  wanted = protectEndpoint({ ...input, wanted }, notes);
  if (wanted.onePool && actual.pools.length > 0) wanted = withoutNewPools(wanted, actual);
  return withListedMembers(wanted, input.roster, actual);
}

/** Whether the pool that a listener has can stand for the one that is wanted. The provider fills it either way. */
function willDo({ wanted, actual, owned }: PlanInput, listener: WantedListener, attached: string): boolean {
  if (poolNamed(wanted, attached)) return false;
  const anyName = !owned && !poolNamed(actual, listener.pool) && poolNamed(wanted, listener.pool)?.generatedName;
  return listener.foreign === true || anyName === true;
}

function withoutListener(wanted: WantedLoadBalancer, listener: WantedListener): WantedLoadBalancer {
  return {
    ...wanted,
    listeners: wanted.listeners.filter((other) => other !== listener),
    pools: wanted.pools.filter((other) => other.name !== listener.pool),
  };
}

function withoutNewPools(wanted: WantedLoadBalancer, actual: ActualLoadBalancer): WantedLoadBalancer {
  const lacksPool = (listener: WantedListener): boolean => !poolNamed(actual, listener.pool);
  const [only, ...more] = actual.pools;
  return wanted.listeners.filter(lacksPool).reduce((fitted, listener) => {
    const unused = only && more.length === 0 && !actual.listeners.some((other) => other.pool === only.name);
    return unused ? renamePool(fitted, listener, only.name) : withoutListener(fitted, listener);
  }, wanted);
}

/** The memberships that machines list for one pool. A machine may name the load balancer as the spec or the cloud does. */
export function listedIn(
  roster: Roster,
  wanted: WantedLoadBalancer,
  actual: ActualLoadBalancer | undefined,
  poolName: string,
): ListedMembership[] {
  const named = { id: actual && poolNamed(actual, poolName)?.id, name: poolName };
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
