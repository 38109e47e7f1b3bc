// Fits the desired load balancer to the one that exists, before the two are compared.
import type { ActualLoadBalancer } from '../../cloud/load-balancer.ts';
import { listedIn } from '../../desired/exposure.ts';
import { memberKey, poolNamed } from '../../desired/load-balancer.ts';
import { chooseNodes, NOT_READY_GRACE_MS } from '../../desired/nodes.ts';
import {
  membersOf,
  type Backends,
  type DesiredListener,
  type DesiredLoadBalancer,
  type DesiredPool,
  type ListedMembership,
} from '../../desired/state.ts';
import { keepProtocol, protectListeners } from './serving-pools.ts';
import type { EditInput, Note } from './types.ts';

/** Gives pools the names and nodes that they have in the cloud, and leaves out what must not change. */
export function bind(input: EditInput, notes: Note[]): DesiredLoadBalancer {
  const { actual, backends } = input;
  let desired = withPresentPoolNames(input);
  desired = withoutViolations({ ...input, desired }, notes);
  desired = { ...desired, pools: desired.pools.map((pool) => withPresentNodes(pool, input)) };
  desired = withListedMembers(desired, backends, actual);
  desired = protectListeners({ ...input, desired }, notes);
  if (desired.onePool && actual.pools.length > 0) desired = withoutNewPools(desired, actual);
  // A pool may have changed its name since, and machines list pools by name.
  return withListedMembers(desired, backends, actual);
}

/** Where the spec does not name a listener's pool, the pool that it has will do. The provider fills it either way. */
function withPresentPoolNames(input: EditInput): DesiredLoadBalancer {
  const { desired: asked, actual, owned, endpointPort } = input;
  return asked.listeners.reduce((desired, listener) => {
    const attached = actual.listeners.find(({ port }) => port === listener.port)?.pool;
    if (!attached) return listener.foreign ? withoutListener(desired, listener.port) : desired;
    if (listener.port === endpointPort || poolNamed(desired, attached)) return desired;
    const own = poolNamed(desired, listener.pool);
    const anyName = own?.generatedName && !poolNamed(actual, own.name) && (!owned || doesWorkOf(input, attached, own));
    return listener.foreign === true || anyName === true ? renamePool(desired, listener, attached) : desired;
  }, asked);
}

/** An adopted load balancer keeps the pools that serve, which saves three writes a port and needs no spare quota. */
function doesWorkOf({ actual, backends }: EditInput, name: string, own: DesiredPool): boolean {
  const pool = poolNamed(actual, name);
  if (!pool || pool.sealed || pool.settings.protocol !== own.settings?.protocol) return false;
  const targets = new Set(pool.members.map(({ target }) => target));
  return backends.all.some(({ target }) => target !== undefined && targets.has(target));
}

function renamePool(desired: DesiredLoadBalancer, { port, pool }: DesiredListener, name: string): DesiredLoadBalancer {
  return {
    ...desired,
    pools: desired.pools.map((it) => (it.name === pool ? { ...it, name } : it)),
    listeners: desired.listeners.map((it) => (it.port === port ? { ...it, pool: name } : it)),
  };
}

/** Its pools go with it. */
export function withoutListener(desired: DesiredLoadBalancer, port: number): DesiredLoadBalancer {
  const listener = desired.listeners.find((it) => it.port === port);
  const pools = [listener?.pool, ...(listener?.routes.map(({ pool }) => pool) ?? [])];
  return {
    ...desired,
    listeners: desired.listeners.filter((other) => other !== listener),
    pools: desired.pools.filter(({ name }) => !pools.includes(name)),
  };
}

function withoutNewPools(desired: DesiredLoadBalancer, actual: ActualLoadBalancer): DesiredLoadBalancer {
  const lacksPool = (listener: DesiredListener): boolean => !poolNamed(actual, listener.pool);
  const [only, ...more] = actual.pools;
  return desired.listeners.filter(lacksPool).reduce((fitted, listener) => {
    const unused = only && more.length === 0 && !actual.listeners.some((other) => other.pool === only.name);
    return unused ? renamePool(fitted, listener, only.name) : withoutListener(fitted, listener.port);
  }, desired);
}

export function isViolating({ violations }: EditInput, port: number): boolean {
  return violations.some((it) => it.port === undefined || it.port === port);
}

/** A listener that breaks an enforced custom rule is not created. One that exists stays, and its members are synced. */
function withoutViolations(input: EditInput, notes: Note[]): DesiredLoadBalancer {
  const { actual, violations } = input;
  for (const { text } of violations) {
    notes.push({
      reason: 'PolicyViolation',
      message: `Nothing is created or widened that breaks ${text}`,
      holds: true,
    });
  }
  return input.desired.listeners
    .filter(({ port }) => isViolating(input, port))
    .reduce((desired, { port }) => {
      const present = actual.listeners.find((it) => it.port === port);
      if (!present) return withoutListener(desired, port);
      const isRouted = ({ hostname }: { hostname: string }): boolean =>
        present.routes.some((it) => it.hostname === hostname);
      const listeners = desired.listeners.map((it) =>
        it.port === port ? { ...it, routes: it.routes.filter(isRouted) } : it,
      );
      return keepProtocol({ ...desired, listeners }, actual, present, () => undefined);
    }, input.desired);
}

/** Members are sticky: a node that is not ready gives way only after minutes, or when the pool runs low. */
function withPresentNodes(pool: DesiredPool, { actual, now }: EditInput): DesiredPool {
  const { candidates, memberPort } = pool;
  const members = poolNamed(actual, pool.name)?.members;
  if (!candidates || !members || memberPort === undefined) return pool;
  const nodes = new Map(candidates.nodes.map((node) => [node.target, node]));
  // Under the Local policy, a node without a pod is faulted and nothing is wrong.
  const sound = members.filter(({ target, health }) => {
    const node = nodes.get(target);
    return node?.ready === true && (health !== 'faulted' || node.hasEndpoints === false);
  });
  const selected = chooseNodes(candidates, {
    targets: new Set(members.map(({ target }) => target)),
    notReadyBefore: sound.length * 2 < members.length ? Infinity : now - NOT_READY_GRACE_MS,
  });
  return { ...pool, selected, members: membersOf(selected, memberPort) };
}

/** The next time at which a node has been NotReady for long enough to be replaced. */
export function nextReplacement({ pools }: DesiredLoadBalancer, now: number): number | undefined {
  const nodes = pools.flatMap(({ candidates }) => candidates?.nodes ?? []);
  const times = nodes
    .map(({ notReadySince = -Infinity }) => notReadySince + NOT_READY_GRACE_MS)
    .filter((time) => time > now);
  return times.length > 0 ? times.reduce((a, b) => Math.min(a, b)) : undefined;
}

/** The memberships that machines list for one pool. A machine may name the load balancer as the spec or the cloud does. */
export function membershipsOf(
  backends: Backends,
  desired: DesiredLoadBalancer,
  actual: ActualLoadBalancer | undefined,
  name: string,
): ListedMembership[] {
  return listedIn(backends, actual ? [desired, actual] : [desired], {
    id: actual && poolNamed(actual, name)?.id,
    name,
  });
}

/** A machine's own list wins over a selector that also picks it. */
export function withListedMembers(
  desired: DesiredLoadBalancer,
  backends: Backends,
  actual?: ActualLoadBalancer,
): DesiredLoadBalancer {
  const fill = (pool: DesiredPool): DesiredPool => {
    const listed = membershipsOf(backends, desired, actual, pool.name).flatMap(
      ({ backend: { name, target, deleting }, port }) =>
        target && !deleting && port !== undefined ? [{ backend: name, target, port, providerAdds: true }] : [],
    );
    const names = new Set(listed.map(({ backend }) => backend));
    const all = [...pool.members.filter(({ backend }) => !names.has(backend)), ...listed];
    // Two machines show one address for a moment when DHCP reuses it, and the cloud refuses a member twice.
    return { ...pool, members: [...new Map(all.map((member) => [memberKey(member), member])).values()] };
  };
  return { ...desired, pools: desired.pools.map(fill) };
}
