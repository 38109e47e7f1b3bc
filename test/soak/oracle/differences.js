// How the cloud and the sources differ from what the specs ask for. Once faults have stopped, this must come to nothing.
import { isDeepStrictEqual } from 'node:util';
import { MEMBER_QUOTA } from '../model/nodes.js';
import { addressOf, API_PORT, conditionOf, hasFinalizer, isCluster, memberKey, namesPool } from '../model/objects.js';
import { isEndpointOf } from '../model/sources.js';
import { isReady } from './kubernetes-writes.js';
import { routesNotServing } from './traffic.js';

const unless = (holds, text) => (holds ? [] : [text]);
const targetIn = (key) => key.slice(0, key.lastIndexOf(':'));
const same = (what, found, wanted) =>
  unless(isDeepStrictEqual(found.toSorted(), wanted.toSorted()), `${what} are [${found}], not [${wanted}]`);

/** True at every moment, faults or none. */
export function duplicates(recorder) {
  const slots = recorder
    .cloud()
    .load_balancers.flatMap(({ id }) => recorder.owners.get(id) ?? [])
    .map(({ key, slot }) => `${key} ${slot}`);
  return slots
    .filter((slot, index) => slots.indexOf(slot) < index)
    .map((slot) => `There are two load balancers for ${slot}`);
}

export function differences(recorder) {
  const cloud = recorder.cloud();
  const sources = recorder.sources();
  return [
    ...cloud.load_balancers.flatMap(({ name, provisioning_status: state }) =>
      unless(state === 'active', `${name} is ${state}`),
    ),
    ...leaks(cloud, sources, recorder),
    ...sources.flatMap((source) => sourceDifferences(source, cloud, recorder).map((text) => `${source.key}: ${text}`)),
  ];
}

function leaks(cloud, sources, recorder) {
  const leaked = cloud.security_groups.filter(({ id, name, targets }) => {
    const key = recorder.keyMarkedBy(name);
    if (!key || recorder.historyOf(key).retained) return false;
    const source = sources.find((it) => it.key === key);
    // Allowance: a leader cannot know of its predecessor's create call, which may arrive after the last search.
    // A load balancer can follow it only from a second leader, which the cloud has no way to fence off.
    const { raced, late, writer, twoLeaders } = recorder.origins.get(id);
    if (raced && ((late && !recorder.leads(writer)) || twoLeaders) && (targets.length === 0 || twoLeaders))
      return false;
    const users = [
      ...cloud.load_balancers.filter((it) => targets.includes(it.id)),
      ...recorder.deletedOrphans.filter((it) => it.security_groups.some((group) => group.id === id)),
    ];
    if (users.some((it) => isNameless(it, recorder))) return false;
    return !source || (targets.length === 0 && !isLost(source, cloud));
  });
  return leaked.map(
    ({ name, targets }) =>
      `${recorder.keyMarkedBy(name)} leaked ${targets.length > 0 ? 'a load balancer' : 'a security group'}`,
  );
}

/**
 * Allowance: one that was renamed by hand and has left the spec cannot be told, once its id is lost as well, from a
 * stranger's that somebody gave our security group. Leaving it is the lesser harm. The endpoint's host name does tell.
 */
function isNameless({ id, name, hostname }, recorder) {
  const { key, slot } = recorder.owners.get(id);
  const { slots, lostSync, endpointHost } = recorder.historyOf(key);
  return lostSync && name !== slot && !slots.includes(slot) && hostname !== endpointHost;
}

export function isLost({ mode, endpoint }, cloud) {
  return (
    mode === 'own' &&
    endpoint?.host !== undefined &&
    !cloud.load_balancers.some(({ hostname }) => hostname === endpoint.host)
  );
}

function sourceDifferences(source, cloud, recorder) {
  const { key, mode, object, sync, loadBalancers, machines } = source;
  if (source.deleting) return ['it is still going'];
  const ours = cloud.load_balancers.filter(({ id }) => recorder.owners.get(id)?.key === key);
  const slotOf = ({ id }) => recorder.owners.get(id).slot;
  const condition = (type) => conditionOf(source, type);
  if (isLost(source, cloud) && loadBalancers.some(({ slot }) => !ours.some((it) => slotOf(it) === slot)))
    return unless(condition('Ready')?.status === 'False' && !isReady(object), 'its loss is not reported');

  const parts = loadBalancers.flatMap((wanted) => {
    const actual = ours.find((it) => slotOf(it) === wanted.slot);
    if (!actual) return [`${wanted.slot} is missing`];
    // The endpoint keeps a pool that somebody gave it for as long as its own cannot serve, and the status says so.
    const held = condition('Synced')?.reason === 'EndpointProtected' && recorder.historyOf(key).repointed;
    return mode === 'observe' || held
      ? []
      : partDifferences({ source, wanted, actual, recorder }).map((text) => `${wanted.slot}: ${text}`);
  });
  const mayStay = (actual) =>
    source.retain ||
    machines.length > 0 ||
    isEndpointOf(source, slotOf(actual), actual) ||
    loadBalancers.some(({ slot }) => slot === slotOf(actual));
  const inUse = [
    ...machines.map(addressOf),
    ...ours.flatMap(({ pools }) => pools.flatMap(({ members }) => members.map(({ target }) => target))),
    // A wanted node waits while the last healthy member takes its place in a full pool.
    ...(ours.some(({ pools }) => pools.some(({ members }) => members.length === MEMBER_QUOTA))
      ? loadBalancers.flatMap(({ listeners }) => listeners.flatMap(({ pool }) => pool.members)).map(targetIn)
      : []),
  ];
  const shown = isCluster(object) ? source.endpoint.host : object.status?.loadBalancer?.ingress?.[0]?.hostname;
  const publishes = mode === 'own' && source.endpoint?.slot === undefined && !isLost(source, cloud);
  return [
    ...parts,
    ...ours.flatMap((actual) =>
      unless(mayStay(actual) || isNameless(actual, recorder), `${actual.name} is no longer wanted`),
    ),
    ...unless(condition('Ready')?.status === 'True', `it is not Ready: ${condition('Ready')?.message}`),
    ...unless(SETTLED.includes(condition('Synced')?.reason), `it is not Synced: ${condition('Synced')?.message}`),
    ...servingDifferences(source, recorder),
    ...unless(
      !source.endpoint?.dnsName || JSON.stringify(sync?.status?.dnsRecords ?? []).includes(source.endpoint.dnsName),
      'the DNS record to set is not listed',
    ),
    ...unless(hasFinalizer(object) === (mode === 'own'), 'the finalizer does not match the mode'),
    ...unless(
      !publishes || (isReady(object) && ours.some(({ hostname }) => hostname === shown)),
      'its host name is not published',
    ),
    ...(sync?.spec.targets ?? []).flatMap((target) => unless(inUse.includes(target), `${target} is not forgotten`)),
  ];
}

export function servingDifferences(source, recorder) {
  const down = [...(isLost(source, recorder.cloud()) ? ['the endpoint'] : []), ...routesNotServing(source, recorder)];
  const { status, message } = conditionOf(source, 'Serving') ?? {};
  return unless(
    status === (down.length === 0 ? 'True' : 'False'),
    `Serving is ${status} (${message}), and the routes that do not serve are [${down}]`,
  );
}

/** The reasons that a source at rest may give. The parts themselves are checked above. */
const SETTLED = ['Synced', 'Drifted', 'LastHealthyMember', 'LoadBalancerKept', 'EndpointProtected'];

function partDifferences({ source, wanted, actual, recorder }) {
  const history = recorder.historyOf(source.key);
  /** Whether the agent may be unable to account for a part of a load balancer that it does not own. */
  function isStray({ id, target }) {
    const { by, at, raced } = recorder.origins.get(id);
    if (source.mode === 'own' || source.machines.some((machine) => target && addressOf(machine) === target))
      return false;
    // Allowances: its memory was lost since; its write arrived after it had rightly forgotten; it never saw the part wanted.
    return by === 'hand' || history.forgotAt >= at || raced || (by === 'provider' && !history.remembered.has(target));
  }

  function poolDifferences({ name, members, required, ready, size, delay, checkPort }, found, isApi) {
    const pool = actual.pools.find((it) => it.name === found);
    if (!pool) return [`pool ${name} is missing`];
    const keys = pool.members.map(memberKey);
    const eligible = pool.members.filter((member) => members.includes(memberKey(member)));
    const extra = pool.members.filter((member) => !eligible.includes(member) && !isStray(member));
    const isHealthy = ({ health }) => health === 'ok';
    // Members that still serve stay until a wanted one is healthy. With no eligible node, all stay.
    const stillServe = (isApi || size > 0) && extra.every(isHealthy) && !eligible.some(isHealthy);
    const extraMayStay = extra.length === 0 || stillServe || (ready && size === 0);
    const notReady =
      ready && keys.find((key) => members.includes(key) && !ready.includes(key) && !required.includes(key));
    const spare = ready?.find((key) => !keys.includes(key));
    const { delay: foundDelay, port: foundPort } = pool.health_monitor;
    return [
      ...required.flatMap((member) => unless(keys.includes(member), `pool ${name} lacks ${member}`)),
      ...unless(
        eligible.length === size || keys.length === MEMBER_QUOTA,
        `pool ${name} has ${eligible.length} eligible members, not ${size}`,
      ),
      ...unless(extraMayStay, `pool ${name} still has ${extra.map(memberKey)}`),
      ...unless(!notReady || !spare, `pool ${name} keeps ${notReady}, which is not Ready, in place of ${spare}`),
      ...unless(foundDelay === delay, `pool ${name} checks every ${foundDelay} s`),
      ...unless(foundPort === checkPort, `pool ${name} checks port ${foundPort}`),
    ];
  }

  const listeners = wanted.listeners.flatMap(({ port, pool, routes }) => {
    const listener = actual.listeners.find((it) => it.port === port);
    if (!listener) return [`listener ${port} is missing`];
    const isApi = port === API_PORT || routes.length > 0;
    return [
      ...poolDifferences(pool, listener.default_pool, isApi),
      ...routes.slice(1).flatMap((route) => poolDifferences(route.pool, route.pool.name, false)),
      ...same(
        'the routes',
        listener.policies.map((it) => `${it.rules[0].value} ${it.pool}`),
        routes.map((it) => `${it.hostname} ${it.pool.name}`),
      ),
    ];
  });
  const isUsed = ({ id, name }) =>
    actual.listeners.some((it) => it.default_pool === name || it.policies.some(({ pool }) => pool === name)) ||
    source.machines.some((machine) => namesPool(machine, wanted.slot, { id, name }));
  return [
    ...listeners,
    ...actual.listeners.flatMap((it) =>
      unless(
        wanted.listeners.some(({ port }) => port === it.port) || isStray(it),
        `listener ${it.port} is still there`,
      ),
    ),
    ...actual.pools.flatMap((pool) => unless(isUsed(pool) || isStray(pool), `pool ${pool.name} is still there`)),
    ...(source.mode === 'own' ? groupDifferences(source, wanted, actual, recorder) : []),
  ];
}

function groupDifferences({ key }, { listeners, allowed, groups }, actual, recorder) {
  const ours = actual.security_groups.find(({ name }) => recorder.keyMarkedBy(name) === key);
  const inbound = ours.rules.filter(({ direction }) => direction === 'inbound');
  return [
    ...same(
      "the users' security groups",
      actual.security_groups.filter((it) => it !== ours).map(({ name }) => name),
      groups,
    ),
    ...same(
      'the inbound rules',
      inbound.map((rule) => `${rule.protocol} ${rule.port_min} ${rule.remote}`),
      listeners.flatMap(({ protocol, port }) => allowed.map((cidr) => `${protocol} ${port} ${cidr}`)),
    ),
  ];
}
