import { isIPv4 } from 'node:net';
import { idOf, type memberPatch, type newMember } from './bodies.ts';
import { answers, passesCheck, type InPool } from './health.ts';
import { claimOf, dropMember } from './lock.ts';
import { findInstance } from './network.ts';
import type { LoadBalancer, Member, Pool } from './records.ts';
import { checkQuota, checkRange, conflict, invalid, PORTS, type Refusal } from './refusal.ts';
import type { Value } from './shape.ts';

type NewMember = Value<typeof newMember>;
const DEFAULT_WEIGHT = 50;
const UNCHECKED = { health: 'unknown', next: undefined, keptHealthy: false } as const;

function targetOf({ cloud, lb }: InPool, target: NewMember['target']): string {
  if (lb.family === 'application') {
    if (target.address !== undefined && isIPv4(target.address)) return target.address;
    throw invalid('The target must be an IPv4 address.', 'member_invalid_address');
  }
  const instance = findInstance(cloud, idOf(target), lb.subnets[0]);
  if (instance?.subnet.vpc === lb.vpc) return instance.id;
  throw invalid("The target must be an instance in the load balancer's VPC.", 'member_invalid_nlb_target');
}

function checkNumbers({ lb, pool }: InPool, { port, weight }: Partial<NewMember>): void {
  checkRange('port', port, PORTS, 'member_invalid_port');
  checkRange('weight', weight, [0, 100], 'member_invalid_weight');
  if (weight !== undefined && (lb.family === 'network' || pool.spec.algorithm !== 'weighted_round_robin')) {
    throw invalid('weight needs a weighted pool of an application load balancer.', 'member_invalid_weight');
  }
}

function buildMember(place: InPool, body: NewMember): Member {
  checkNumbers(place, body);
  const { port, weight = DEFAULT_WEIGHT } = body;
  const target = targetOf(place, body.target);
  return { ...place.cloud.newChild(place.pool, 'members'), ...UNCHECKED, target, port, weight };
}

export function duplicateMember(): Refusal {
  return conflict('A member with that target and port exists.', 'member_duplicate_address_and_port');
}

/** Checks everything that a pool is to hold. */
function checkMembers({ cloud, lb, pool }: InPool, members: Member[]): void {
  checkQuota(members.length, cloud.settings.quotas.members, 'member_over_quota');
  const claims = members.map(claimOf);
  const takenElsewhere = lb.family === 'network' && claims.some((key) => (lb.vpc.claims.get(key) ?? pool) !== pool);
  if (takenElsewhere || new Set(claims).size < claims.length) throw duplicateMember();
}

export function buildMembers(place: InPool, bodies: NewMember[]): Member[] {
  const members = bodies.map((body) => buildMember(place, body));
  checkMembers(place, members);
  return members;
}

export function keepMember(lb: LoadBalancer, pool: Pool, member: Member): Member {
  pool.members.set(member.id, member);
  if (lb.family === 'network') lb.vpc.claims.set(claimOf(member), pool);
  return member;
}

export function checkEditable(pool: Pool): void {
  if (pool.instanceGroup) throw conflict('An instance group manages this pool.', 'pool_managed_by_instance_group');
}

export function addMember(place: InPool, body: NewMember): Member {
  const { lb, pool } = place;
  checkEditable(pool);
  const member = buildMember(place, body);
  checkMembers(place, [...pool.members.values(), member]);
  return keepMember(lb, pool, member);
}

/** The worst case: even an unchanged member gets a new id and unknown health. It does go on serving. */
export function replaceMembers(place: InPool, bodies: NewMember[]): Member[] {
  const { lb, pool } = place;
  checkEditable(pool);
  const members = buildMembers(place, bodies);
  const healthy = [...pool.members.values()].filter((old) => answers(place, old) && passesCheck(place, old));
  const kept = new Set(healthy.map(claimOf));
  for (const member of members) member.keptHealthy = kept.has(claimOf(member));
  for (const old of pool.members.values()) dropMember(lb, pool, old);
  return members.map((member) => keepMember(lb, pool, member));
}

/** The worst case: with a new target it is a new member, and the old id gives 404. A new port resets its health. */
export function updateMember(place: InPool, old: Member, patch: Value<typeof memberPatch>): Member {
  const { cloud, lb, pool } = place;
  checkEditable(pool);
  checkNumbers(place, patch);
  const target = patch.target ? targetOf(place, patch.target) : old.target;
  const identity = target === old.target ? { state: 'update_pending' as const } : cloud.newChild(pool, 'members');
  const member = { ...old, ...patch, ...identity, target };
  if (claimOf(member) !== claimOf(old)) Object.assign(member, UNCHECKED);
  checkMembers(
    place,
    [...pool.members.values()].map((each) => (each === old ? member : each)),
  );
  dropMember(lb, pool, old);
  return keepMember(lb, pool, member);
}
