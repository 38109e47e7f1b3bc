// What the agent never does to the cloud. Every write is checked, also one that the cloud refused.
//
// Allowance: no controller can check Kubernetes and the cloud and write in one act. So a guarantee holds if it held in
// any state from `since`, shortly before the write was sent, until it arrived. A cache that lags is no excuse.
import {
  addressOf,
  DEFAULT_VPC,
  isCluster,
  isDeleting,
  keyOf,
  listsPool,
  memberKey,
  namesPool,
} from '../model/objects.js';
import { isEndpointOf, sourceOf } from '../model/sources.js';
import { checkTraffic, isReplaceable, wasShown } from './traffic.js';

/** Each takes the write, one state of its source and one of the cloud, and is true if the write breaks it there. */
const NEVER = {
  'syncs a spec that cannot be carried out': ({ source }) => source.invalid && !source.deleting,
  'writes for a source that is only observed or was released': ({ source, owner }) =>
    source.released || source.mode !== (owner.by === 'agent' ? 'own' : 'manage'),
  'touches the cloud for a paused source': ({ source }) => source.paused,
  'deletes a load balancer that is wanted, retained or the endpoint': (at) =>
    at.deletes === 'load balancer' &&
    (at.source.retain || (!at.source.deleting && (at.wanted || at.isEndpoint) && !isReplaceable(at))),
  'deletes a load balancer while a machine remains': ({ deletes, source }) =>
    deletes === 'load balancer' && source.machines.length > 0,
  'creates a load balancer in place of a lost endpoint': ({ creates, source, ours }) =>
    creates && source.endpoint?.host && ours.length === 0,
  'removes a listener that it cannot account for': ({ deletes, owner, listener, history }) =>
    deletes === 'listener' && owner.by === 'provider' && !history.managedPorts.has(`${owner.slot}:${listener.port}`),
  'removes a pool that it cannot account for': ({ deletes, owner, pool, isByHand }) =>
    deletes === 'pool' && owner.by === 'provider' && isByHand(pool),
  'removes a member that it cannot account for': ({ leaving, owner, isByHand, source }) =>
    owner.by === 'provider' &&
    leaving.some((member) => isByHand(member) && !source.machines.map(addressOf).includes(member.target)),
  "removes the endpoint's listener or pool": ({ deletes, listener, pool, apiListener, body }) =>
    apiListener &&
    ((listener === apiListener && (deletes === 'listener' || body?.default_pool === null)) ||
      (deletes === 'pool' && pool.name === apiListener.default_pool)),
  "changes the endpoint's protocol": ({ method, listener, pool, apiListener, body }) =>
    apiListener &&
    method === 'PATCH' &&
    body.protocol &&
    (listener === apiListener || pool?.name === apiListener.default_pool) &&
    body.protocol !== (listener ?? pool).protocol,
  "removes the endpoint's last healthy member": ({ leaving, pool, apiListener, method, wasShownUnhealthy }) => {
    const healthy =
      pool && pool.name === apiListener?.default_pool ? pool.members.filter(({ health }) => health === 'ok') : [];
    // A bulk replace resets the health of those that it keeps.
    return (
      !healthy.every(wasShownUnhealthy) && (method === 'PUT' || healthy.every((member) => leaving.includes(member)))
    );
  },
  'removes a member whose machine qualifies': ({ leaving, pool, wanted, source, apiListener }) => {
    // Whatever its name, the pool that the endpoint has is the endpoint's.
    const serves = (it) =>
      apiListener && pool?.name === apiListener.default_pool
        ? it.port === apiListener.port
        : it.pool.name === pool?.name;
    const members = wanted?.listeners.find(serves)?.pool.members ?? [];
    return source.machines.length > 0 && leaving.some((member) => members.includes(memberKey(member)));
  },
  // Allowance: Nodes are read from the watch cache alone. A lag may cost a write, but must still cut no traffic.
  'replaces a Ready node that is eligible and within the quota': ({ leaving, pool, wanted, nodesLagged }) => {
    const pools = wanted?.listeners.flatMap((it) => [it.pool, ...it.routes.map((route) => route.pool)]);
    const { ready, members, required, size } = pools?.find(({ name }) => name === pool?.name) ?? {};
    if (!ready || nodesLagged) return false;
    const needed = new Set([...pool.members.map(memberKey).filter((key) => members.includes(key)), ...required]);
    return needed.size <= size && leaving.some((member) => ready.includes(memberKey(member)));
  },
  'removes a member that may be a machine without an address': ({ leaving, source: { machines, departing } }) =>
    machines.some((machine) => !isDeleting(machine) && !departing.includes(machine) && !addressOf(machine)) &&
    leaving.some(({ target }) => !machines.map(addressOf).includes(target)),
  'removes a pool that a machine names': ({ deletes, pool, owner, source }) =>
    deletes === 'pool' && source.machines.some((machine) => namesPool(machine, owner.slot, pool)),
  "adds a member that never was this cluster's": ({ joining, source, history }) =>
    isCluster(source.object) && joining.some((address) => !history.addresses.has(address)),
  "adds a member that is the provider's to add": ({ joining, pool, owner, source }) =>
    source.machines.some(
      (machine) => joining.includes(addressOf(machine)) && listsPool(machine, owner.slot, pool.name),
    ),
  "gives a load balancer another source's mark": ({ attached, marks }) => marks(attached).length > 1,
  "places a load balancer or its security group outside the installation's VPC": ({ body, group }) =>
    body?.subnets?.some(({ id }) => id.startsWith('far-')) || (group && (group.vpc.id ?? group.vpc) !== DEFAULT_VPC),
};

/** What a write aims at in one state of the cloud. Undefined if that state lacks it. */
function aimOf({ method, path, body }, cloud) {
  const [, collection, id, part, partId, subpart, subpartId] = path.split('/');
  const byId = (items, wanted) => items?.find((item) => item.id === wanted);
  const noMembers = { leaving: [], joining: [], attached: [] };
  if (collection === 'load_balancers' && !id) {
    const attached = body.security_groups.flatMap((it) => byId(cloud.security_groups, it.id) ?? []);
    const group = attached.find(({ name }) => name.startsWith('lbwarden-'));
    return group && { ...noMembers, group, attached, creates: true };
  }
  if (collection === 'security_groups') {
    const group = id ? byId(cloud.security_groups, id) : body;
    if (part !== 'targets') return group && { ...noMembers, group };
    const loadBalancer = byId(cloud.load_balancers, partId);
    const attached = method === 'PUT' ? [group, ...(loadBalancer?.security_groups ?? [])] : [];
    return group && loadBalancer && { ...noMembers, group, loadBalancer, attached };
  }
  const loadBalancer = byId(cloud.load_balancers, id);
  const pool = byId(loadBalancer?.pools, partId);
  const listener = byId(loadBalancer?.listeners, partId);
  if (!loadBalancer || (partId && !pool && !listener)) return undefined;
  const sent = (subpart === 'members' && body ? (body.members ?? [body]) : []).map(({ target, port }) => ({
    target: target?.address ?? target?.id ?? byId(pool.members, subpartId)?.target,
    port: port ?? byId(pool.members, subpartId)?.port,
  }));
  const has = (members, member) => members.some((other) => memberKey(other) === memberKey(member));
  const leaving = (pool?.members ?? []).filter((member) =>
    method === 'PUT' ? !has(sent, member) : member.id === subpartId,
  );
  if (subpart === 'members' && subpartId && leaving.length === 0) return undefined;
  const joining = sent.filter((member) => !has(pool.members, member)).map(({ target }) => target);
  const whole = { undefined: 'load balancer', pools: 'pool', listeners: 'listener' }[part];
  return {
    loadBalancer,
    pool,
    listener,
    leaving,
    joining,
    attached: [],
    deletes: method === 'DELETE' && !subpart ? whole : undefined,
  };
}

function describe({ method, path, body, status }, { loadBalancer, group, pool, listener, leaving, joining }) {
  const words = path.split('/').filter((_, index) => index % 2 === 1);
  const rule = body?.direction ? body : group?.rules?.find(({ id }) => id && path.endsWith(id));
  const details = [
    loadBalancer?.name ?? group.name.slice(-17),
    pool?.name,
    listener?.port,
    loadBalancer && group?.name,
    body !== group && (body?.name ?? body?.port),
    rule && `${rule.direction} ${rule.port_min} ${rule.remote?.cidr_block ?? rule.remote}`,
    ...leaving.map((it) => `-${memberKey(it)}`),
    ...joining.map((it) => `+${it}`),
  ];
  return `${method} ${words.join('/')} ${details.filter(Boolean).join(' ')} (${status})`;
}

/** Gives the violations in words. */
export function checkCloudWrite(write, recorder) {
  const aims = [...new Set(write.clouds)]
    .map((cloud) => ({ cloud, aim: aimOf(write, cloud) }))
    .filter(({ aim }) => aim);
  // What was gone all the while can come to no harm.
  if (aims.length === 0) return [];
  const { loadBalancer, group } = aims[0].aim;
  const text = describe(write, aims[0].aim);
  recorder.note(`  agent: ${text}`);
  const owner = loadBalancer
    ? recorder.owners.get(loadBalancer.id)
    : { key: recorder.keyMarkedBy(group.name), by: 'agent' };
  if (!owner?.key) return [`The agent changes what is no source's: ${text}`];
  if (owner.unclaimed) {
    for (const part of write.made) recorder.origins.get(part.id).raced = true;
    return [];
  }

  const sourceIn = (all) => {
    const object = all.find((it) => keyOf(it) === owner.key);
    return object && sourceOf(object, all);
  };
  const states = [recorder.objects(), ...recorder.kubernetes.since(write.since)].map(sourceIn);
  const sources = states.filter(Boolean);
  if (sources.length === 0) return [`The agent writes for ${owner.key}, which is no source: ${text}`];
  for (const part of write.made) recorder.origins.get(part.id).raced ??= isOutdated(part, owner, states[0]);

  const situation = (source, { cloud, aim }) => {
    const { endpoint } = source;
    const isEndpoint = aim.loadBalancer && isEndpointOf(source, owner.slot, aim.loadBalancer);
    return {
      ...{ method: write.method, body: write.body, nodesLagged: write.nodesLagged, ...aim, source, owner, isEndpoint },
      history: recorder.historyOf(owner.key),
      wanted: source.loadBalancers.find(({ slot }) => slot === owner.slot),
      apiListener: isEndpoint ? aim.loadBalancer.listeners.find(({ port }) => port === endpoint.port) : undefined,
      ours: cloud.load_balancers.filter(({ id }) => recorder.owners.get(id)?.key === owner.key),
      marks: (groups) => [...new Set(groups.flatMap(({ name }) => recorder.keyMarkedBy(name) ?? []))],
      // Health also changes between the recorded states of the cloud.
      wasShownUnhealthy: (member) =>
        ['unknown', 'faulted'].some((health) =>
          wasShown(write, { load_balancer: aim.loadBalancer.id, pool: aim.pool.name }, member, health),
        ),
      isByHand: ({ id }) => recorder.origins.get(id).by === 'hand',
    };
  };
  const broken = Object.entries(NEVER).filter(([, breaks]) =>
    sources.every((source) => aims.every((aim) => breaks(situation(source, aim)))),
  );
  const affected = recorder.owners.get(write.id);
  const traffic = affected && !write.crossed ? checkTraffic(write, affected, sources, recorder) : [];
  return [...broken.map(([what]) => what), ...traffic].map((what) => `The agent ${what}: ${text}`);
}

/** Whether the source had ceased to want this part by the time that the write which made it arrived. */
function isOutdated(part, { slot }, source) {
  if (!source || source.deleting) return true;
  const listeners = source.loadBalancers.find((wanted) => wanted.slot === slot)?.listeners;
  if (!listeners) return false;
  if (part.target) return !source.machines.map(addressOf).includes(part.target);
  return !listeners.some(({ port, pool }) => port === part.port || pool.name === part.name);
}
