// Guarantees 11 and 12: no write cuts a route that serves and is still wanted, or admits a client that was not asked for.
// The simulator says what gets through before and after the write.
import { BlockList } from 'node:net';
import { wantedClients } from '../model/network.js';
import { memberKey } from '../model/objects.js';
import { isEndpointOf, wantedPool } from '../model/sources.js';

const isSameRoute = (a, b) => a.load_balancer === b.load_balancer && a.port === b.port && a.hostname === b.hostname;
export const routeText = ({ name, port, hostname }) => `${name}:${port}${hostname ? ` ${hostname}` : ''}`;

/** Whether a reply has shown the agent this health of a member, since the reconcile behind the write can have begun. */
export const wasShown = ({ shown, since }, { load_balancer, pool }, member, health) =>
  shown.get(`${load_balancer} ${pool} ${memberKey(member)} ${health}`) >= since;

/** A Service's load balancer is made again if it does not have the name that the spec gives, unless a client may know it. */
export const isReplaceable = ({ source, loadBalancer: { name, hostname }, history }) =>
  source.object.kind === 'Service' && name.startsWith('renamed-') && !history.published.has(hostname);

function contains(outer, inner) {
  const [[start, bits], [address, innerBits]] = [outer.split('/'), inner.split('/')];
  if (Number(bits) >= Number(innerBits)) return outer === inner;
  const block = new BlockList();
  block.addSubnet(start, Number(bits));
  return block.check(address);
}

export const covers = (ranges, range) => ranges.includes(range) || ranges.some((outer) => contains(outer, range));

/** Each of these takes one state of the source, and gives what the write did wrong if that state was the true one. */
function exposures({ before, after, wanted }) {
  const asked = wantedClients(wanted, after);
  const added = after.source_ranges.filter((range) => !covers(before?.source_ranges ?? [], range));
  const isWanted = wanted.listeners.some(({ port }) => port === after.port);
  return asked ? added.filter((range) => !isWanted || !covers(asked, range)) : [];
}

function lockedOut({ before, after, wanted }) {
  const asked = wantedClients(wanted, before) ?? before.source_ranges;
  const remaining = after?.source_ranges ?? [];
  // Of two CIDR blocks that overlap, one contains the other.
  return before.source_ranges
    .filter((range) => !remaining.includes(range))
    .flatMap((range) => (covers(asked, range) ? [range] : asked.filter((inner) => contains(range, inner))))
    .filter((range) => !covers(remaining, range));
}

/** The agent cannot know that a backend has died, or has just turned healthy, before the API shows it. */
function losesLastMember(write, { before, after, wanted }) {
  // Whatever answers on a node port that the Service has given up, it is not that Service.
  const { nodePort } = wantedPool(wanted, before);
  const works = (member) => member.answers && member.passes_check && member.port === (nodePort ?? member.port);
  const wasKnown = (member) =>
    !wasShown(write, before, member, 'faulted') &&
    (member.health === 'unknown' || !wasShown(write, before, member, 'unknown'));
  const seemsToWork = (member) => member.open && (member.answers || wasShown(write, after, member, 'ok'));
  return (
    before.members.some((it) => works(it) && wasKnown(it)) && !(after?.in_place && after.members.some(seemsToWork))
  );
}

/** `sources` are the states in which the source has been since the reconcile behind the write can have begun. */
export function checkTraffic(write, owner, sources, recorder) {
  const { routesBefore, routesAfter, clouds } = write;
  const states = sources.map((source) => ({
    source,
    wanted: source.loadBalancers.find(({ slot }) => slot === owner.slot),
  }));
  const loadBalancerOf = (route) => clouds[0].load_balancers.find(({ id }) => id === route.load_balancer);
  const isStray = (route) => {
    const listener = loadBalancerOf(route)?.listeners.find(({ port }) => port === route.port);
    return listener && recorder.origins.get(listener.id).by === 'hand';
  };
  const found = [];

  for (const after of owner.by === 'agent' ? routesAfter : []) {
    const before = routesBefore.find((it) => it.port === after.port);
    if (after.hostname || isStray(after)) continue;
    const each = states.map(({ wanted }) => (wanted ? exposures({ before, after, wanted }) : []));
    if (each.every((ranges) => ranges.length > 0))
      found.push(`admits ${each[0]} to ${routeText(after)}, which the spec does not`);
  }

  for (const before of routesBefore.filter(({ serving }) => serving)) {
    const after = routesAfter.find((it) => isSameRoute(it, before));
    const isStillWanted = ({ source, wanted }) => {
      const history = recorder.historyOf(owner.key);
      const isDeleted = write.method === 'DELETE' && write.path === `/load_balancers/${before.load_balancer}`;
      if (isDeleted && isReplaceable({ source, loadBalancer: loadBalancerOf(before), history })) return false;
      const pool = !source.deleting && wantedPool(wanted, before);
      const isApi = isEndpointOf(source, owner.slot, loadBalancerOf(before)) && before.port === source.endpoint.port;
      // A pool that selects no machine is emptied, unless it is the endpoint's.
      return pool && (pool.members.length > 0 || pool.ready !== undefined || isApi);
    };
    if (!states.every(isStillWanted)) continue;
    // Somebody pointed the listener at a pool that is meant for another, so what answered was the wrong backend.
    const wasMisdirected = recorder.historyOf(owner.key).repointed && after?.pool !== before.pool;
    if (!wasMisdirected && states.every(({ wanted }) => losesLastMember(write, { before, after, wanted })))
      found.push(`leaves ${routeText(before)} without a healthy member and an open path to it`);
    const each = states.map(({ wanted }) => lockedOut({ before, after, wanted }));
    if (each.every((ranges) => ranges.length > 0)) found.push(`shuts ${each[0]} out of ${routeText(before)}`);
  }
  return found;
}

/** The routes of owned load balancers that admit more than their spec does. Our own group is all that decides there. */
export function overexposed(recorder) {
  const { load_balancers: all } = recorder.cloud();
  return recorder.simulator.traffic().flatMap((route) => {
    const owner = recorder.owners.get(route.load_balancer);
    const source = owner?.by === 'agent' && recorder.sources().find(({ key }) => key === owner.key);
    const wanted = source && !source.deleting && source.loadBalancers.find(({ slot }) => slot === owner.slot);
    const { security_groups: groups, provisioning_status: state } = all.find(({ id }) => id === route.load_balancer);
    if (
      !wantedPool(wanted || undefined, route) ||
      wanted.groups.length > 0 ||
      groups.length > 1 ||
      state === 'delete_pending'
    )
      return [];
    const surplus = route.source_ranges.filter((range) => !covers(wanted.allowed, range));
    return surplus.length > 0 ? [`${routeText(route)} still admits ${surplus}`] : [];
  });
}

/** What the `Serving` condition has to say by the simulator's own answer, as a list of the routes that do not serve. */
export function routesNotServing(source, recorder) {
  const routes = recorder.simulator.traffic();
  return source.loadBalancers.flatMap(({ slot, listeners }) => {
    const actual = recorder.cloud().load_balancers.find(({ id }) => {
      const owner = recorder.owners.get(id);
      return owner?.key === source.key && owner.slot === slot;
    });
    if (!actual) return [slot];
    return listeners.flatMap(({ port, pool, routes: byName }) => {
      const isApi = isEndpointOf(source, slot, actual) && port === source.endpoint.port;
      return [{ pool }, ...byName]
        .filter((it) => isApi || it.pool.members.length > 0 || it.pool.ready !== undefined)
        .map(({ hostname }) => ({ load_balancer: actual.id, name: actual.name, port, hostname }))
        .filter((wanted) => !routes.find((route) => isSameRoute(route, wanted))?.serving)
        .map(routeText);
    });
  });
}
