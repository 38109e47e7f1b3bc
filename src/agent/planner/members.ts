// Decides who joins and who leaves one pool, in as few writes as is safe.
import type { Edit } from '../../cloud/driver.ts';
import type { ActualMember, ActualPool, Member } from '../../cloud/load-balancer.ts';
import { memberKey, type Note, type PlanInput, type WantedPool } from './wanted.ts';

export interface MemberPlan {
  /** Additions, or one bulk replace. */
  joining: Edit[];
  leaving: Edit[];
  /** The members once both are done. */
  after: Member[];
}

export function plainMember({ target, port, weight }: Member): Member {
  return weight === undefined ? { target, port } : { target, port, weight };
}

/** With no wanted pool, only the members of machines that are gone or going leave. */
export function planMembers(
  input: PlanInput,
  pool: ActualPool,
  wanted: WantedPool | undefined,
  notes: Note[],
): MemberPlan {
  if (pool.sealed) {
    if (wanted) notes.push({ reason: 'SealedPool', message: `An instance group fills pool ${pool.name}` });
    return { joining: [], leaving: [], after: pool.members };
  }
  if (wanted?.frozen && wanted.memberPort && pool.members.length === 0) {
    notes.push({ reason: 'NoMembers', message: `Pool ${pool.name} is empty: there are no ${wanted.selects}` });
  }
  const present = new Set(pool.members.map(memberKey));
  const missing = wanted?.members.filter((member) => !present.has(memberKey(member))) ?? [];
  const joining = missing.filter((member) => !member.providerAdds).map(plainMember);
  const leaving = spareLastHealthy(input, pool, wanted, { leaving: surplus(input, pool, wanted, notes), notes });
  const after = [...pool.members.filter((member) => !leaving.includes(member)).map(plainMember), ...joining];

  // A bulk replace may reset every member's health, which only a pool that serves nobody can afford.
  const replaceable = wanted !== undefined && (wanted.bulk === true || !pool.members.some(isHealthy));
  if (replaceable && joining.length + leaving.length > 1) {
    return { joining: [{ action: 'replace-members', pool: pool.name, members: after }], leaving: [], after };
  }
  return {
    joining: joining.map((member) => ({ action: 'add-member', pool: pool.name, member })),
    leaving: leaving.map((member) => ({ action: 'remove-member', pool: pool.name, member: plainMember(member) })),
    after,
  };
}

/** A network load balancer takes a target and port in one pool only, so two pools that swap ports would wait for ever. */
export function planVacating({ wanted, actual }: PlanInput, pool: ActualPool, after: Member[]): Edit[] {
  if (actual.family !== 'network') return [];
  const staying = new Set(after.map(memberKey));
  const others = wanted.pools.filter(({ name }) => name !== pool.name);
  const neededElsewhere = new Set(others.flatMap(({ members }) => members.map(memberKey)));
  const members = pool.members.filter(
    (member) => staying.has(memberKey(member)) || !neededElsewhere.has(memberKey(member)),
  );
  const vacates = members.length < pool.members.length && after.length > members.length;
  return vacates ? [{ action: 'replace-members', pool: pool.name, members: members.map(plainMember) }] : [];
}

function isHealthy(member: ActualMember): boolean {
  return member.health === 'ok';
}

function surplus(input: PlanInput, pool: ActualPool, wanted: WantedPool | undefined, notes: Note[]): ActualMember[] {
  const { machines, tolerated } = input.roster;
  const kept = new Set([...(wanted?.members ?? []), ...tolerated].map(memberKey));
  const live = new Set(machines.filter((machine) => !machine.deleting).map((machine) => machine.target));
  const known = new Set(machines.map((machine) => machine.target));
  const remembered = new Set(input.accounted.targets);
  const unknown = machines.find((machine) => !machine.deleting && machine.target === undefined);

  return pool.members.filter((member) => {
    if (kept.has(memberKey(member)) || (!wanted && live.has(member.target))) return false;
    const label = `${memberKey(member)} in pool ${pool.name}`;
    if (!input.owned && !known.has(member.target) && !remembered.has(member.target)) {
      if (wanted) notes.push({ reason: 'Stray', message: `Member ${label} is no machine of this cluster; it stays` });
      return false;
    }
    const mayBeIts = unknown && !known.has(member.target) && `it may be ${unknown.name}, which has no address yet`;
    const hold = wanted?.frozen ?? mayBeIts;
    if (hold) notes.push({ reason: 'MemberKept', message: `Member ${label} stays: ${hold}`, holds: true });
    return !hold;
  });
}

function spareLastHealthy(
  input: PlanInput,
  pool: ActualPool,
  wanted: WantedPool | undefined,
  { leaving, notes }: { leaving: ActualMember[]; notes: Note[] },
): ActualMember[] {
  const behindEndpoint = input.actual.listeners.some(({ port, pool: name }) => {
    return port === input.endpointPort && name === pool.name;
  });
  const healthy = pool.members.filter(isHealthy);
  if (!(wanted?.vital ?? false) && !behindEndpoint) return leaving;
  if (healthy.some((member) => !leaving.includes(member))) return leaving;
  // A machine that still exists is the likeliest to keep serving.
  const known = new Set(input.roster.machines.map((machine) => machine.target));
  const last = healthy.find((member) => known.has(member.target)) ?? healthy[0];
  if (!last) return leaving;
  const message = `Member ${memberKey(last)} stays in pool ${pool.name} until another member is healthy`;
  notes.push({ reason: 'LastHealthyMember', message, holds: true });
  return leaving.filter((member) => member !== last);
}
