// How the cloud and the sources differ from what the specs ask for. Once faults have stopped, this must come to nothing.
import { isDeepStrictEqual } from 'node:util';
import { addressOf, API_PORT, hasFinalizer, isCluster, listsPool } from '../model/sources.js';
import { memberKey } from './cloud-writes.js';
import { isReady } from './kubernetes-writes.js';

const unless = (holds, text) => (holds ? [] : [text]);
const same = (what, found, wanted) =>
  unless(isDeepStrictEqual(found.toSorted(), wanted.toSorted()), `${what} are [${found}], not [${wanted}]`);

/** True at every moment, faults or none. */
export function duplicates(witness) {
  const slots = witness
    .cloud()
    .load_balancers.flatMap(({ id }) => witness.owners.get(id) ?? [])
    .map(({ key, slot }) => `${key} ${slot}`);
  return slots
    .filter((slot, index) => slots.indexOf(slot) < index)
    .map((slot) => `There are two load balancers for ${slot}`);
}

export function differences(witness) {
  const cloud = witness.cloud();
  const sources = witness.sources();
  return [
    ...cloud.load_balancers.flatMap(({ name, provisioning_status: state }) =>
      unless(state === 'active', `${name} is ${state}`),
    ),
    ...leaks(cloud, sources, witness),
    ...sources.flatMap((source) => sourceDifferences(source, cloud, witness).map((text) => `${source.key}: ${text}`)),
  ];
}

function leaks(cloud, sources, witness) {
  const leaked = cloud.security_groups.filter(({ id, name, targets }) => {
    const key = witness.keyMarkedBy(name);
    if (!key || witness.pastOf(key).spared) return false;
    const source = sources.find((it) => it.key === key);
    // Allowance: a create call that arrives once its source is going may come after the last look for leftovers.
    // A load balancer can follow it only from a second leader, which the cloud has no way to fence off.
    const { raced, twoLeaders } = witness.origins.get(id);
    if (raced && (targets.length === 0 || twoLeaders)) return false;
    if (cloud.load_balancers.some((it) => targets.includes(it.id) && isNameless(it, witness))) return false;
    return !source || (targets.length === 0 && !isLost(source, cloud));
  });
  return leaked.map(
    ({ name, targets }) =>
      `${witness.keyMarkedBy(name)} leaked ${targets.length > 0 ? 'a load balancer' : 'a security group'}`,
  );
}

/**
 * Allowance: one that was renamed by hand and has left the spec cannot be told, once its id is lost as well, from a
 * stranger's that somebody gave our security group. Leaving it is the lesser harm.
 */
function isNameless({ id, name }, witness) {
  const { key, slot } = witness.owners.get(id);
  const { slots, lostSync } = witness.pastOf(key);
  return lostSync && name !== slot && !slots.includes(slot);
}

function isLost({ mode, endpoint }, cloud) {
  return (
    mode === 'own' &&
    endpoint?.host !== undefined &&
    !cloud.load_balancers.some(({ hostname }) => hostname === endpoint.host)
  );
}

function sourceDifferences(source, cloud, witness) {
  const { key, mode, object, sync, loadBalancers, machines } = source;
  if (source.ending) return ['it is still going'];
  const ours = cloud.load_balancers.filter(({ id }) => witness.owners.get(id)?.key === key);
  const slotOf = ({ id }) => witness.owners.get(id).slot;
  const condition = (type) => sync?.status?.conditions?.find((it) => it.type === type);
  if (isLost(source, cloud) && loadBalancers.some(({ slot }) => !ours.some((it) => slotOf(it) === slot)))
    return unless(condition('Ready')?.status === 'False' && !isReady(object), 'its loss is not reported');

  const parts = loadBalancers.flatMap((wanted) => {
    const actual = ours.find((it) => slotOf(it) === wanted.slot);
    if (!actual) return [`${wanted.slot} is missing`];
    // The endpoint keeps a pool that somebody gave it for as long as its own cannot serve, and the status says so.
    const held = condition('Synced')?.reason === 'EndpointProtected' && witness.pastOf(key).repointed;
    return mode === 'observe' || held
      ? []
      : partDifferences({ source, wanted, actual, witness }).map((text) => `${wanted.slot}: ${text}`);
  });
  const mayStay = (actual) =>
    source.retain ||
    machines.length > 0 ||
    actual.hostname === source.endpoint?.host ||
    loadBalancers.some(({ slot }) => slot === slotOf(actual));
  const inUse = [
    ...machines.map(addressOf),
    ...ours.flatMap(({ pools }) => pools.flatMap(({ members }) => members.map(({ target }) => target))),
  ];
  const shown = isCluster(object) ? source.endpoint.host : object.status?.loadBalancer?.ingress?.[0]?.hostname;
  const publishes = mode === 'own' && object.kind !== 'HostedControlPlane' && !isLost(source, cloud);
  return [
    ...parts,
    ...ours.flatMap((actual) =>
      unless(mayStay(actual) || isNameless(actual, witness), `${actual.name} is no longer wanted`),
    ),
    ...unless(condition('Ready')?.status === 'True', `it is not Ready: ${condition('Ready')?.message}`),
    ...unless(SETTLED.includes(condition('Synced')?.reason), `it is not Synced: ${condition('Synced')?.message}`),
    ...unless(hasFinalizer(object) === (mode === 'own'), 'the finalizer does not match the mode'),
    ...unless(
      !publishes || (isReady(object) && ours.some(({ hostname }) => hostname === shown)),
      'its host name is not published',
    ),
    ...(sync?.spec.targets ?? []).flatMap((target) => unless(inUse.includes(target), `${target} is not forgotten`)),
  ];
}

/** The reasons that a source at rest may give. The parts themselves are checked above. */
const SETTLED = ['Synced', 'Drifted', 'LastHealthyMember', 'LoadBalancerKept', 'EndpointProtected'];

function partDifferences({ source, wanted, actual, witness }) {
  const past = witness.pastOf(source.key);
  /** Whether the agent may be unable to account for a part of a load balancer that it does not own. */
  function isStray({ id, target }) {
    const { by, at, raced } = witness.origins.get(id);
    if (source.mode === 'own' || source.machines.some((machine) => target && addressOf(machine) === target))
      return false;
    // Allowances: its memory was lost since; its write arrived after it had rightly forgotten; it never saw the part wanted.
    return by === 'hand' || past.forgotAt >= at || raced || (by === 'provider' && !past.remembered.has(target));
  }

  function poolDifferences({ name, members, delay }, found, vital) {
    const pool = actual.pools.find((it) => it.name === found);
    if (!pool) return [`pool ${name} is missing`];
    const extra = pool.members.filter((member) => !members.includes(memberKey(member)) && !isStray(member));
    const lastHealthy = vital && extra.length === 1 && pool.members.length === 1;
    return [
      ...members.flatMap((member) =>
        unless(pool.members.map(memberKey).includes(member), `pool ${name} lacks ${member}`),
      ),
      ...unless(extra.length === 0 || lastHealthy, `pool ${name} still has ${extra.map(memberKey)}`),
      ...unless(pool.health_monitor.delay === delay, `pool ${name} checks every ${pool.health_monitor.delay} s`),
    ];
  }

  const listeners = wanted.listeners.flatMap(({ port, pool, routes }) => {
    const listener = actual.listeners.find((it) => it.port === port);
    if (!listener) return [`listener ${port} is missing`];
    const vital = port === API_PORT || routes.length > 0;
    return [
      ...poolDifferences(pool, listener.default_pool, vital),
      ...routes.slice(1).flatMap((route) => poolDifferences(route.pool, route.pool.name, false)),
      ...same(
        'the routes',
        listener.policies.map((it) => `${it.rules[0].value} ${it.pool}`),
        routes.map((it) => `${it.hostname} ${it.pool.name}`),
      ),
    ];
  });
  const isUsed = ({ name }) =>
    actual.listeners.some((it) => it.default_pool === name || it.policies.some(({ pool }) => pool === name)) ||
    source.machines.some((machine) => listsPool(machine, wanted.slot, name));
  const inbound = actual.security_groups[0].rules
    .filter(({ direction }) => direction === 'inbound')
    .map((rule) => `${rule.port_min} ${rule.remote}`);
  return [
    ...listeners,
    ...actual.listeners.flatMap((it) =>
      unless(
        wanted.listeners.some(({ port }) => port === it.port) || isStray(it),
        `listener ${it.port} is still there`,
      ),
    ),
    ...actual.pools.flatMap((pool) => unless(isUsed(pool) || isStray(pool), `pool ${pool.name} is still there`)),
    ...(source.mode === 'own'
      ? same(
          'the inbound rules',
          inbound,
          wanted.listeners.flatMap(({ port }) => wanted.allowed.map((cidr) => `${port} ${cidr}`)),
        )
      : []),
  ];
}
