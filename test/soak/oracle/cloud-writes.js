// What the agent never does to the cloud. Every write is judged, also one that the cloud refused.
//
// Allowance: no controller can check Kubernetes and the cloud and write in one act. So a guarantee holds if it held in
// any state from `since`, shortly before the write was sent, until it arrived. A cache that lags is no excuse.
import { addressOf, isCluster, isDeleting, keyOf, listsPool, sourceOf } from '../model/sources.js';

export const memberKey = ({ target, port }) => `${target}:${port}`;

/** Each takes the write, one state of its source and one of the cloud, and is true if the write breaks it there. */
const NEVER = {
  'syncs a spec that cannot be carried out': ({ source }) => source.invalid && !source.ending,
  'writes for a source that is only observed or was released': ({ source, owner }) =>
    source.released || source.mode !== (owner.by === 'agent' ? 'own' : 'manage'),
  'touches the cloud for a paused source': ({ source }) => source.paused,
  'deletes a load balancer that is wanted, retained or the endpoint': (at) =>
    at.deletes === 'load balancer' && (at.source.retain || (!at.source.ending && (at.wanted || at.isEndpoint))),
  'deletes a load balancer while a machine remains': ({ deletes, source }) =>
    deletes === 'load balancer' && source.machines.length > 0,
  'creates a load balancer in place of a lost endpoint': ({ creates, source, ours }) =>
    creates && source.endpoint?.host && ours.length === 0,
  'removes a listener that it cannot account for': ({ deletes, owner, listener, past }) =>
    deletes === 'listener' && owner.by === 'provider' && !past.managedPorts.has(`${owner.slot}:${listener.port}`),
  'removes a pool that it cannot account for': ({ deletes, owner, pool, isByHand }) =>
    deletes === 'pool' && owner.by === 'provider' && isByHand(pool),
  'removes a member that it cannot account for': ({ leaving, owner, isByHand, source }) =>
    owner.by === 'provider' &&
    leaving.some((member) => isByHand(member) && !source.machines.map(addressOf).includes(member.target)),
  "removes the endpoint's listener or pool": ({ deletes, listener, pool, front, body }) =>
    front &&
    ((listener === front && (deletes === 'listener' || body?.default_pool === null)) ||
      (deletes === 'pool' && pool.name === front.default_pool)),
  "changes the endpoint's protocol": ({ method, listener, pool, front, body }) =>
    front &&
    method === 'PATCH' &&
    body.protocol &&
    (listener === front || pool?.name === front.default_pool) &&
    body.protocol !== (listener ?? pool).protocol,
  "removes the endpoint's last healthy member": ({ leaving, pool, front, method }) => {
    const healthy =
      pool && pool.name === front?.default_pool ? pool.members.filter(({ health }) => health === 'ok') : [];
    // A bulk replace resets the health of those that it keeps.
    return healthy.length > 0 && (method === 'PUT' || healthy.every((member) => leaving.includes(member)));
  },
  'removes a member whose machine qualifies': ({ leaving, pool, wanted, source, front }) => {
    // Whatever its name, the pool that the endpoint has is the endpoint's.
    const serves = (it) =>
      front && pool?.name === front.default_pool ? it.port === front.port : it.pool.name === pool?.name;
    const members = wanted?.listeners.find(serves)?.pool.members ?? [];
    return source.machines.length > 0 && leaving.some((member) => members.includes(memberKey(member)));
  },
  'removes a member that may be a machine without an address': ({ leaving, source: { machines } }) =>
    machines.some((machine) => !isDeleting(machine) && !addressOf(machine)) &&
    leaving.some(({ target }) => !machines.map(addressOf).includes(target)),
  'removes a pool that a machine names': ({ deletes, pool, owner, source }) =>
    deletes === 'pool' && source.machines.some((machine) => listsPool(machine, owner.slot, pool.name)),
  "adds a member that never was this cluster's": ({ joining, source, past, method }) =>
    isCluster(source.object) && method === 'POST' && joining.some((address) => !past.addresses.has(address)),
  "adds a member that is the provider's to add": ({ joining, pool, owner, source }) =>
    source.machines.some(
      (machine) => joining.includes(addressOf(machine)) && listsPool(machine, owner.slot, pool.name),
    ),
};

/** What a write aims at in one state of the cloud. Undefined if that state lacks it. */
function aimOf({ method, path, body }, cloud) {
  const [, collection, id, part, partId, subpart, subpartId] = path.split('/');
  const byId = (items, wanted) => items?.find((item) => item.id === wanted);
  if (collection === 'security_groups' || !id) {
    const group =
      collection === 'security_groups' && !id ? body : byId(cloud.security_groups, id ?? body.security_groups[0].id);
    return group && { group, creates: collection === 'load_balancers', leaving: [], joining: [] };
  }
  const loadBalancer = byId(cloud.load_balancers, id);
  const pool = byId(loadBalancer?.pools, partId);
  const listener = byId(loadBalancer?.listeners, partId);
  if (!loadBalancer || (partId && !pool && !listener)) return undefined;
  const sent = (subpart === 'members' && body ? (body.members ?? [body]) : []).map(({ target, port }) => ({
    target: target.address ?? target.id,
    port,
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
    deletes: method === 'DELETE' && !subpart ? whole : undefined,
  };
}

function describe({ method, path, body, status }, { loadBalancer, group, pool, listener, leaving, joining }) {
  const words = path.split('/').filter((_, index) => index % 2 === 1);
  const details = [
    loadBalancer?.name ?? group.name.slice(-17),
    pool?.name,
    listener?.port,
    body !== group && (body?.name ?? body?.port),
    ...leaving.map((it) => `-${memberKey(it)}`),
    ...joining.map((it) => `+${it}`),
  ];
  return `${method} ${words.join('/')} ${details.filter(Boolean).join(' ')} (${status})`;
}

/** Gives the violations in words. */
export function judgeCloudWrite(write, witness) {
  const aims = write.clouds.map((cloud) => ({ cloud, aim: aimOf(write, cloud) })).filter(({ aim }) => aim);
  // What was gone all the while can come to no harm.
  if (aims.length === 0) return [];
  const { loadBalancer, group } = aims[0].aim;
  const text = describe(write, aims[0].aim);
  witness.note(`  agent: ${text}`);
  const owner = loadBalancer
    ? witness.owners.get(loadBalancer.id)
    : { key: witness.keyMarkedBy(group.name), by: 'agent' };
  if (!owner?.key) return [`The agent changes what is no source's: ${text}`];

  const sourceIn = (all) => {
    const object = all.find((it) => keyOf(it) === owner.key);
    return object && sourceOf(object, all);
  };
  const states = [witness.objects(), ...witness.kubernetes.since(write.since)].map(sourceIn);
  const sources = states.filter(Boolean);
  if (sources.length === 0) return [`The agent writes for ${owner.key}, which is no source: ${text}`];
  for (const part of write.made) witness.origins.get(part.id).raced ??= isOutdated(part, owner, states[0]);

  const situation = (source, { cloud, aim }) => {
    const { endpoint } = source;
    const isEndpoint = aim.loadBalancer && (endpoint?.always || aim.loadBalancer.hostname === endpoint?.host);
    return {
      ...{ method: write.method, body: write.body, ...aim, source, owner, isEndpoint },
      past: witness.pastOf(owner.key),
      wanted: source.loadBalancers.find(({ slot }) => slot === owner.slot),
      front: isEndpoint ? aim.loadBalancer.listeners.find(({ port }) => port === endpoint.port) : undefined,
      ours: cloud.load_balancers.filter(({ id }) => witness.owners.get(id)?.key === owner.key),
      isByHand: ({ id }) => witness.origins.get(id).by === 'hand',
    };
  };
  const broken = Object.entries(NEVER).filter(([, breaks]) =>
    sources.every((source) => aims.every((aim) => breaks(situation(source, aim)))),
  );
  return broken.map(([what]) => `The agent ${what}: ${text}`);
}

/** Whether the source had ceased to want this part by the time that the write which made it arrived. */
function isOutdated(part, { slot }, source) {
  if (!source || source.ending) return true;
  const listeners = source.loadBalancers.find((wanted) => wanted.slot === slot)?.listeners;
  if (!listeners) return false;
  if (part.target) return !source.machines.map(addressOf).includes(part.target);
  return !listeners.some(({ port, pool }) => port === part.port || pool.name === part.name);
}
