// Decides who joins and who leaves one pool, in as few writes as is safe.
import type { Edit } from '../../cloud/driver.ts';
import type { ActualMember, ActualPool, Member } from '../../cloud/load-balancer.ts';
import { memberKey, poolNamed } from '../../desired/load-balancer.ts';
import type { DesiredPool } from '../../desired/state.ts';
import { MEMBER_QUOTA } from '../../model/limits.ts';
import { findPath, pathKeys, works } from './traffic.ts';
import type { EditInput, Note } from './types.ts';

export interface MemberPlan {
  pool: ActualPool;
  edits: Edit[];
  /** The members once the edits are made. */
  after: Member[];
  /** How many of the members that stay are not faulted. The pool with the fewest is nearest to an outage. */
  remaining: number;
  /** It is in use, and no more of its members remain than leave. */
  runsLow: boolean;
}

export function plainMember({ target, port, weight }: Member): Member {
  return weight === undefined ? { target, port } : { target, port, weight };
}

/** From a pool that is not desired, only the members of machines that are gone or being deleted leave. */
export function planMembers(input: EditInput, pool: ActualPool, notes: Note[]): MemberPlan {
  const desired = poolNamed(input.desired, pool.name);
  if (pool.sealed) {
    if (desired)
      notes.push({
        reason: 'SealedPool',
        message: `An instance group fills pool ${pool.name}, so its members are not synced`,
      });
    return { pool, edits: [], after: pool.members, remaining: pool.members.length, runsLow: false };
  }
  if (desired?.keepsMembers && desired.memberPort && pool.members.length === 0) {
    notes.push({ reason: 'NoMembers', message: `Pool ${pool.name} is empty: there are no ${desired.selects}` });
  }
  const present = new Set(pool.members.map(memberKey));
  const missing = (desired?.members ?? [])
    .filter((it) => !it.providerAdds && !present.has(memberKey(it)))
    .map(plainMember);
  const unwanted = unwantedMembers(input, pool, desired, notes);
  const room = MEMBER_QUOTA - (pool.members.length - unwanted.length + missing.length);
  const remaining = pool.members.filter((member) => member.health !== 'faulted' && !unwanted.includes(member)).length;
  // A pool gets its listener before its members change, unless one write replaces all that are not faulted.
  const listenerGoesFirst =
    remaining > 0 ||
    memberEdits(pool, desired, { joining: missing, leaving: unwanted, after: [] })[0]?.action !== 'replace-members';
  const kept = keptUntilReplaced(input, pool, unwanted, listenerGoesFirst).slice(0, Math.max(room, 1));
  for (const member of kept) {
    const message = `Member ${memberKey(member)} stays in pool ${pool.name} until another member is healthy`;
    notes.push({ reason: 'LastHealthyMember', message, holds: true });
  }
  const leaving = unwanted.filter((member) => !kept.includes(member));
  // At the quota, the member that is kept takes the place of one that is to join.
  const joining = room === 0 && kept.length > 0 ? missing.slice(1) : missing;
  const after = [...pool.members.filter((member) => !leaving.includes(member)).map(plainMember), ...joining];
  const edits = memberEdits(pool, desired, { joining, leaving, after });
  return { pool, edits, after, remaining, runsLow: isInUse(input, pool) && remaining <= unwanted.length };
}

function memberEdits(
  { name: pool, members }: ActualPool,
  desired: DesiredPool | undefined,
  { joining, leaving, after }: { joining: Member[]; leaving: ActualMember[]; after: Member[] },
): Edit[] {
  // The cloud may lose a member whose target is changed, which costs nothing if that member is faulted.
  const dead = leaving.filter(({ health }) => health === 'faulted').slice(0, joining.length);
  const oneByOne = [
    ...joining.map((member, index): Edit => {
      const old = dead[index];
      return old
        ? { action: 'swap-member', pool, old: plainMember(old), member }
        : { action: 'add-member', pool, member };
    }),
    ...leaving
      .filter((it) => !dead.includes(it))
      .map((it): Edit => ({ action: 'remove-member', pool, member: plainMember(it) })),
  ];
  // A bulk replace may reset the health of every member, so it is only for pools that ask for it or serve nobody.
  const replaceable =
    desired !== undefined && (desired.bulk === true || members.every(({ health }) => health !== 'ok'));
  return replaceable && oneByOne.length > 1 ? [{ action: 'replace-members', pool, members: after }] : oneByOne;
}

/** A network load balancer takes a target and port in only one pool, so two pools that swap ports would wait for ever. */
export function planVacating({ desired, actual }: EditInput, { pool, after }: MemberPlan): Edit[] {
  if (actual.family !== 'network') return [];
  const staying = new Set(after.map(memberKey));
  const others = desired.pools.filter(({ name }) => name !== pool.name);
  const neededElsewhere = new Set(others.flatMap(({ members }) => members.map(memberKey)));
  const members = pool.members.filter((it) => staying.has(memberKey(it)) || !neededElsewhere.has(memberKey(it)));
  const vacates = members.length < pool.members.length && after.length > members.length;
  return vacates ? [{ action: 'replace-members', pool: pool.name, members: members.map(plainMember) }] : [];
}

/** Whether a listener or route sends traffic to this pool, and is to go on doing so. */
function isInUse({ desired, actual }: EditInput, { name }: ActualPool): boolean {
  const wanted = pathKeys(desired);
  return pathKeys(actual).some((path) => path.pool === name && findPath(wanted, path)?.pool === name);
}

function unwantedMembers(
  input: EditInput,
  pool: ActualPool,
  desired: DesiredPool | undefined,
  notes: Note[],
): ActualMember[] {
  const { all, tolerated } = input.backends;
  const wanted = new Set([...(desired?.members ?? []), ...tolerated].map(memberKey));
  const live = new Set(all.filter(({ deleting }) => !deleting).map(({ target }) => target));
  const known = new Set(all.map(({ target }) => target));
  const remembered = new Set(input.removable.targets);
  const unknown = all.find(({ deleting, target }) => !deleting && target === undefined);
  const lacks = input.actual.family === 'network' && desired?.candidates ? 'instance id' : 'address';

  return pool.members.filter((member) => {
    if (wanted.has(memberKey(member)) || (!desired && live.has(member.target))) return false;
    const label = `Member ${memberKey(member)} of pool ${pool.name}`;
    if (!input.owned && !known.has(member.target) && !remembered.has(member.target)) {
      if (desired) notes.push({ reason: 'Stray', message: `${label} is not a machine of this cluster, so it stays` });
      return false;
    }
    // A node may lack an instance id for good, so it holds back only members that still answer.
    const mayBeItsOwn = unknown && !known.has(member.target) && !(desired?.candidates && member.health === 'faulted');
    const why = desired?.keepsMembers ?? (mayBeItsOwn && `it may be ${unknown.name}, which has no ${lacks} yet`);
    if (why) notes.push({ reason: 'MemberKept', message: `${label} stays: ${why}`, holds: true });
    return !why;
  });
}

/** Make before break: members that serve stay until one of those that replace them works. The best come first. */
function keptUntilReplaced(
  input: EditInput,
  pool: ActualPool,
  unwanted: ActualMember[],
  listenerGoesFirst: boolean,
): ActualMember[] {
  const { actual, backends, endpointPort } = input;
  const desired = poolNamed(input.desired, pool.name);
  const attached = pathKeys(actual).filter((path) => path.pool === pool.name);
  const isApi = desired?.api === true || attached.some(({ port, hostname }) => port === endpointPort && !hostname);
  const hasBackends = desired !== undefined && desired.members.length + desired.selected.length > 0;
  const used =
    attached.length > 0 || (listenerGoesFirst && pathKeys(input.desired).some((path) => path.pool === pool.name));
  if (!isApi && !(hasBackends && used)) return [];
  if (pool.members.some((member) => !unwanted.includes(member) && works(actual, pool, member))) return [];

  const backendOf = new Map(backends.all.map((backend) => [backend.target, backend]));
  const rank = ({ health, target }: ActualMember): number =>
    (health === 'ok' ? 0 : 2) + (backendOf.has(target) ? 0 : 1);
  const serving = unwanted
    .filter(({ health }) => health === 'ok' || (health === 'unknown' && used))
    .sort((a, b) => rank(a) - rank(b));
  // A machine that is being deleted is about to stop, so it stays only if it is the last.
  const lasting = serving.filter(({ target }) =>
    desired?.candidates ? backendOf.has(target) : backendOf.get(target)?.deleting === false,
  );
  return hasBackends && lasting.some(({ health }) => health === serving[0]?.health) ? lasting : serving.slice(0, 1);
}
