// Follows one listener from the spec to its members' health, for all its backends or for one. Pure.
import { machinesOf } from '../../desired/cluster-api.ts';
import { memberKey, poolNamed } from '../../desired/load-balancer.ts';
import type { DesiredListener, DesiredMember, DesiredPool } from '../../desired/state.ts';
import type { Inventory } from '../../model/inventory.ts';
import type { ClusterNode, InfraMachine } from '../../model/read.ts';
import { counted } from '../../model/text.ts';
import { findPath, isRoutineLock, MISSING, pathKeys, type PathKey } from '../plan/traffic.ts';
import type { SyncRequest } from '../request.ts';
import { whyLeftOut, type Miss, type PoolChoice } from './near-misses.ts';
import { adviceIn, type Advice, type Link, type Walk } from './types.ts';
import type { LoadBalancerView, PathView } from './views.ts';

const MOST_NAMED = 5;

export interface WalkInput {
  request: SyncRequest;
  inventory: Inventory;
  view: LoadBalancerView;
  listener: DesiredListener;
  key: PathKey;
  /** Set to follow this machine or node alone. */
  backend?: InfraMachine | ClusterNode;
  /** What to do about a part that the agent should have made and has not. */
  agentFix: string;
}

const link = (step: Link['step'], status: Link['status'], message: string, fix?: string): Link => {
  return { step, status, message, fix };
};

function named(names: string[]): string {
  const more = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

export function walk(input: WalkInput): Walk {
  const { request, inventory, view, listener, key, backend } = input;
  const { port, protocol, hostname } = key;
  const poolName = findPath(pathKeys(view.desired), key)?.pool ?? key.pool;
  const asked = request.desired.loadBalancers.find(({ slot }) => slot === view.desired.slot);
  // The planner drops a listener that it must not create, and its pool with it.
  const pool = poolNamed(view.desired, poolName) ?? (asked && poolNamed(asked, key.pool));
  const path = view.path(key);
  const where = listener.field ? `${listener.field} asks for` : 'The spec implies';
  // A listener's field is the API server's entry, and each route has another.
  const asks = hostname
    ? `${request.source.kind} ${request.source.name} routes this host name`
    : `${where} this listener`;
  const spec = link('spec', 'ok', `${asks}, to ${pool?.selects ?? 'no pool'}`);
  const front = [
    spec,
    loadBalancerLink(input),
    ...(path ? [...ruleLinks(input, path), listenerLink(input, path)] : []),
  ];
  const result = { loadBalancer: view.name, port, protocol, hostname, nearMisses: [] };
  if (!pool) {
    const poolless = link('pool', 'broken', 'The listener has no pool', 'set its defaultPoolName');
    return { ...result, links: [...front, poolless] };
  }

  const choice = { source: request.source, inventory, listener, pool, backends: request.desired.backends.all };
  const seen = path?.exists === false ? undefined : path;
  if (backend) {
    const miss = whyLeftOut(backend, choice);
    if (miss) return { ...result, links: [spec, ...leftOutLinks(input, miss, pool, seen)] };
    const members = pool.members.filter((it) => it.backend === backend.name);
    const taken = link('pool', 'ok', `Pool ${pool.name} takes ${backend.kind} ${backend.name}`);
    return { ...result, links: [...front, taken, ...(seen ? oneMemberLinks(input, members, seen) : [])] };
  }
  const misses = nearMisses(choice);
  const links = [...front, poolLink(input, pool, seen, misses[0])];
  if (seen && pool.members.length + seen.health.size > 0) links.push(...memberLinks(input, pool.members, seen));
  return { ...result, links, nearMisses: misses.slice(0, MOST_NAMED) };
}

function loadBalancerLink({ view, request, agentFix }: WalkInput): Link {
  const { name, state, hostname, problem } = view;
  const step = 'load-balancer';
  if (state === undefined) return link(step, 'unknown', `Nothing is known of load balancer ${name}`);
  const isUp = state === 'active' || isRoutineLock(state);
  if (problem) {
    const { message, fix } = adviceIn(problem);
    const isUsable = isUp && pathKeys(view.desired).some((key) => view.path(key));
    const otherwise = request.desired.mode === 'own' ? undefined : "see the provider's conditions and log";
    return link(step, isUsable ? 'warning' : 'broken', message, fix ?? (state === MISSING ? otherwise : undefined));
  }
  const reach = view.public ? 'public' : 'private, so only clients of its network can connect';
  if (isUp) return link(step, 'ok', `Load balancer ${name} is ${state} at ${hostname ?? ''}, and ${reach}`);
  if (state === MISSING) return link(step, 'broken', `Load balancer ${name} does not exist`, agentFix);
  const fix =
    state === 'create_pending'
      ? 'wait, as the cloud takes several minutes to create one'
      : "it takes no changes in that state: see the cloud's console, or ask its support";
  return link(step, 'broken', `Load balancer ${name} is ${state}`, fix);
}

function ruleLinks({ request, view, key, agentFix }: WalkInput, path: PathView): Link[] {
  const { sourceRanges, exists, ruleToAdd } = path;
  if (!sourceRanges)
    return exists === false ? [] : [link('rule', 'unknown', 'The rules of its security groups cannot be read')];
  if (sourceRanges.length > 0) return [link('rule', 'ok', `Port ${key.port} admits ${named(sourceRanges)}`)];
  const isOurs = request.desired.mode === 'own' && view.desired.sourceRanges.length > 0;
  return [link('rule', 'broken', `No security group admits port ${key.port}`, isOurs ? agentFix : ruleToAdd)];
}

function listenerLink({ key, listener, agentFix }: WalkInput, { exists }: PathView): Link {
  const what = key.hostname ? `route for ${key.hostname}` : `listener on port ${key.port}`;
  if (exists === undefined) return link('listener', 'unknown', `The status does not tell whether there is a ${what}`);
  if (exists) return link('listener', 'ok', `The load balancer has a ${what}`);
  const fix = listener.foreign ? 'create it on the load balancer that the spec refers to' : agentFix;
  return link('listener', 'broken', `The load balancer has no ${what}`, fix);
}

/** Most nodes are left out on purpose, so they are near misses only for an empty pool. */
function nearMisses(choice: PoolChoice): Advice[] {
  const { source, inventory, pool } = choice;
  const isCluster = source.type === 'ibm-cluster' || source.type === 'aws-cluster';
  const nodes = isCluster || pool.members.length > 0 ? [] : (inventory.ofKind('Node') as ClusterNode[]);
  return [...(isCluster ? machinesOf(source, inventory) : []), ...nodes]
    .flatMap((it) => whyLeftOut(it, choice) ?? [])
    .filter(({ near }) => near)
    .map(({ message, fix }) => ({ message, fix }));
}

function poolLink({ agentFix }: WalkInput, pool: DesiredPool, path: PathView | undefined, miss?: Advice): Link {
  const { name, selects, members, candidates, memberPort, keepsMembers } = pool;
  const fault = path?.healthyMembers ? 'warning' : 'broken';
  if (members.length === 0) {
    if (!memberPort && keepsMembers) return link('pool', fault, `Pool ${name} is empty: ${keepsMembers}`, agentFix);
    const fix = `add or label ${candidates ? 'a node' : 'a machine'} that it takes, or change what the spec selects`;
    const message = `Pool ${name} takes ${selects}, and none can join`;
    return link('pool', fault, miss ? `${message}: ${miss.message}` : message, miss?.fix ?? fix);
  }
  if (path?.exists && !path.pool) return link('pool', 'broken', 'The listener has no pool', agentFix);
  const names = named(members.map(({ backend }) => backend));
  return link('pool', 'ok', `Pool ${path?.pool ?? name} takes ${selects}: ${names}`);
}

function memberFix({ agentFix }: WalkInput, members: DesiredMember[]): string {
  if (!members.every(({ providerAdds }) => providerAdds)) return agentFix;
  return "the provider adds the members that a machine lists: see that machine's conditions";
}

function memberLinks(input: WalkInput, members: DesiredMember[], path: PathView): Link[] {
  const { health, healthyMembers, unhealthy } = path;
  const absent = members.filter((it) => !health.has(memberKey(it)));
  const lacks = `The pool lacks ${named(absent.map((it) => `${it.backend} (${memberKey(it)})`))}`;
  const isEmpty = absent.length === members.length && healthyMembers === 0;
  if (isEmpty && absent.length > 0) return [link('member', 'broken', lacks, memberFix(input, absent))];
  const member =
    absent.length > 0
      ? link('member', 'warning', lacks, memberFix(input, absent))
      : link('member', 'ok', `The pool has ${counted(health.size, 'member')}`);

  const faulted = [...health].filter(([, state]) => state === 'faulted').map(([key]) => key);
  if (healthyMembers > 0) {
    const healthy = `${counted(healthyMembers, 'member')} ${healthyMembers === 1 ? 'is' : 'are'} healthy`;
    if (faulted.length === 0) return [member, link('health', 'ok', healthy)];
    return [member, link('health', 'warning', `${healthy}, and these are faulted: ${named(faulted)}`, checkFix(input))];
  }
  if (unhealthy?.reason === 'Pending' || (!unhealthy && faulted.length < health.size))
    return [member, link('health', 'unknown', 'The health of the members is not known yet')];
  const { message, fix } = adviceIn(unhealthy?.message ?? 'every member is faulted');
  return [member, link('health', 'broken', `No member works: ${message}`, fix ?? checkFix(input))];
}

function checkFix({ view, key }: WalkInput): string {
  const pool = poolNamed(view.desired, findPath(pathKeys(view.desired), key)?.pool);
  const { type = 'tcp', port = pool?.memberPort ?? key.port, path } = pool?.settings?.monitor ?? {};
  const check = [type, `on port ${port}`, path && `for ${path}`].filter(Boolean).join(' ');
  return `check that the backend answers ${check}, and that its own security group admits the load balancer`;
}

function oneMemberLinks(input: WalkInput, members: DesiredMember[], path: PathView): Link[] {
  return members.flatMap((member) => {
    const key = memberKey(member);
    const health = path.health.get(key);
    if (!health) return link('member', 'broken', `The pool has no member ${key}`, memberFix(input, [member]));
    const present = link('member', 'ok', `The pool has the member ${key}`);
    if (health === 'unknown') return [present, link('health', 'unknown', 'Its health is not known yet')];
    if (health === 'ok' && path.healthyMembers > 0) return [present, link('health', 'ok', 'It is healthy')];
    if (input.request.source.type === 'service' && input.request.source.local && path.healthyMembers > 0) {
      const fix = 'none is needed unless it runs a ready pod of the Service';
      const message = 'It is faulted, as every node without a pod is under externalTrafficPolicy: Local';
      return [present, link('health', 'warning', message, fix)];
    }
    const { fix = checkFix(input) } = adviceIn(path.unhealthy?.message ?? '');
    return [present, link('health', 'broken', health === 'ok' ? 'No traffic can reach it' : 'It is faulted', fix)];
  });
}

function leftOutLinks(input: WalkInput, miss: Miss, pool: DesiredPool, path: PathView | undefined): Link[] {
  const { request, backend, agentFix } = input;
  const left = link('pool', miss.near ? 'broken' : 'excluded', miss.message, miss.fix);
  const target = request.desired.backends.all.find(({ name }) => name === backend?.name)?.target;
  const key = [...(path?.health.keys() ?? [])].find((it) => target && it.startsWith(`${target}:`));
  if (!key) return [left];
  if (request.desired.backends.tolerated.some((it) => memberKey(it) === key))
    return [link('member', 'ok', `The provider has put ${key} into pool ${pool.name}, and the agent leaves it there`)];
  return [left, link('member', 'warning', `Pool ${pool.name} still has the member ${key}`, agentFix)];
}
