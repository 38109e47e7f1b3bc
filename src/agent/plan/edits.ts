// Plans one load balancer: its creation, or the edits of one that exists, in an order that cuts no traffic.
import type { Creation, Edit } from '../../cloud/driver.ts';
import type { ActualLoadBalancer, Site } from '../../cloud/load-balancer.ts';
import { poolNamed } from '../../desired/load-balancer.ts';
import type { Backends, DesiredLoadBalancer } from '../../desired/state.ts';
import { RULE_QUOTA } from '../../model/limits.ts';
import { bind, nextReplacement, withListedMembers } from './bind.ts';
import { changeText, locks } from './change-text.ts';
import { afterFailures, isRuleRefused } from './failures.ts';
import { lacksSome, planAdditions, planRemovals, poolSpec } from './listeners.ts';
import { planMembers, planVacating, type MemberPlan } from './members.ts';
import { ownRules, planGroups, type GroupPlan } from './security-groups.ts';
import {
  afterChange,
  findPath,
  pathKeys,
  pathText,
  trafficOf,
  whyNoMemberWorks,
  withoutStaleNodePorts,
} from './traffic.ts';
import type { EditInput, Edits, Note } from './types.ts';

/** After this many rule writes a source gives its worker to the next, and goes on in its next reconcile. */
const MOST_RULE_WRITES = 50;

/** One call creates it whole. Only routes, and rules past the default quota, follow as edits. */
export function planCreation(asked: DesiredLoadBalancer, backends: Backends, site: Site, mark: string): Edits {
  const desired = withListedMembers(asked, backends);
  const { name, family, attributes, tags } = desired;
  const creation: Creation = {
    action: 'create-load-balancer',
    site,
    mark,
    spec: {
      name,
      family,
      public: desired.public,
      attributes,
      tags,
      pools: desired.pools.flatMap(poolSpec),
      listeners: desired.listeners.map(({ port, protocol, pool, idleTimeout }) => ({
        port,
        protocol,
        pool,
        idleTimeout,
        routes: [],
      })),
      firewall: ownRules(desired, []).slice(0, RULE_QUOTA),
    },
  };
  const routes = desired.listeners.flatMap(({ port, routes }) =>
    routes.map((route): Edit => ({ action: 'add-route', port, route })),
  );
  return { desired, changes: [creation, ...routes], due: [creation], notes: [] };
}

export function planEdits(given: EditInput): Edits {
  const notes: Note[] = faultedPoolNotes(given.actual);
  const actual = withoutStaleNodePorts(given.actual, given.desired);
  const input = { ...given, actual, desired: bind({ ...given, actual }, notes) };

  notes.push(...firstPoolNotes(input), ...sourceRangeNotes(input));
  const removals = planRemovals(input, notes);
  const members = actual.pools
    .filter(({ name }) => !removals.pools.has(name))
    .map((pool) => planMembers(input, pool, notes));
  const groups = planGroups(input, members, notes);
  // A listener that goes is deleted before a group can open it, and a new one is created once the old groups are gone.
  const structure = [
    ...removals.first,
    ...groups.attachments,
    ...planAdditions(input, removals.listeners),
    ...removals.last,
  ];
  const { edits, retryAt } = afterFailures(
    input,
    [...nearestOutageFirst(input, members, structure), ...planPlacement(input)],
    notes,
  );

  const { before, after } = orderRules(input, groups);
  const opened = before.reduce(afterChange, actual);
  const safe = edits.filter((edit) => !cutsTraffic(input, opened, edit, notes));
  const isAtRest = actual.state === 'active' && edits.length === 0;
  // An outbound rule stays for as long as a change that is held back leaves the old member or health check in place.
  const unused = safe.length === edits.length ? groups.unused : [];

  const ready = actual.state === 'active' ? safe.filter((edit) => !waitsForGroups(input, groups, safe, edit)) : [];
  const due =
    before.length > MOST_RULE_WRITES
      ? before.slice(0, MOST_RULE_WRITES)
      : [...before, ...ready, ...(isAtRest ? unused : []), ...after];
  const times = [retryAt, nextReplacement(input.desired, input.now)].filter((time) => time !== undefined);
  return {
    desired: input.desired,
    changes: [...before, ...safe, ...unused, ...after],
    due: due.filter((change, index) => locks(change) || index < MOST_RULE_WRITES + ready.length),
    notes,
    changesAt: times.length > 0 ? Math.min(...times) : undefined,
  };
}

/**
 * Rule writes need no lock, so they go before all else. Once the cloud has refused a rule, new rules go last, so that
 * they hold nothing up. If it refused for its quota, a rule that they replace gives way, unless that shuts a port.
 */
function orderRules(input: EditInput, { narrowing, opening, replaced }: GroupPlan): { before: Edit[]; after: Edit[] } {
  const refusal = opening.length > 0 ? isRuleRefused(input.failures) : undefined;
  if (!refusal) return { before: [...narrowing, ...opening, ...replaced], after: [] };
  const narrowed = narrowing.reduce(afterChange, input.actual);
  const closedPorts = (state: ActualLoadBalancer): number =>
    trafficOf(state).filter(({ sourceRanges }) => sourceRanges?.length === 0).length;
  const givesWay =
    refusal === 'quota'
      ? replaced.slice(0, 10).find((edit) => closedPorts(afterChange(narrowed, edit)) === closedPorts(narrowed))
      : undefined;
  return {
    before: [...narrowing, ...(givesWay ? [givesWay] : [])],
    after: [...opening, ...replaced.filter((edit) => edit !== givesWay)],
  };
}

/** Pools that run low go first, then listeners and pools, then the other members. Within each, the weakest pool leads. */
function nearestOutageFirst(input: EditInput, members: MemberPlan[], structure: Edit[]): Edit[] {
  const { desired, actual } = input;
  const isApi = ({ pool }: MemberPlan): number => Number(poolNamed(desired, pool.name)?.api === true);
  const sorted = members.toSorted((a, b) => a.remaining - b.remaining || isApi(b) - isApi(a));
  const vacating = sorted.flatMap((plan) => planVacating(input, plan));
  // A wrong health check is a likely reason for a pool to run low.
  const newSettings = ({ pool }: MemberPlan): Edit[] =>
    structure.filter(
      (it) => it.action === 'update-pool' && it.pool === pool.name && it.settings.protocol === pool.settings.protocol,
    );
  const urgent = sorted.filter(({ runsLow }) => runsLow).flatMap((plan) => [...newSettings(plan), ...plan.edits]);
  const routine = sorted.filter(({ runsLow }) => !runsLow).flatMap(({ edits }) => edits);
  // A pool that keeps none of its members is filled before a listener uses it, or the old members would have to wait.
  const beforeListener = sorted
    .filter(
      ({ pool, remaining }) =>
        remaining === 0 && structure.some((it) => 'listener' in it && it.listener.pool === pool.name),
    )
    .flatMap(({ edits }) => edits.filter(({ action }) => action === 'replace-members'));
  const failsProvider =
    desired.poolsNeedListeners &&
    desired.pools.some(({ name }) => poolNamed(actual, name) && !actual.listeners.some(({ pool }) => pool === name));
  return [
    ...new Set(
      failsProvider
        ? [...structure, ...urgent, ...routine]
        : [...vacating, ...urgent, ...beforeListener, ...structure, ...routine],
    ),
  ];
}

/** Whether a change would take down a listener or route that serves and is still wanted. If so, it says why in a note. */
function cutsTraffic({ desired }: EditInput, before: ActualLoadBalancer, edit: Edit, notes: Note[]): boolean {
  if (!('pool' in edit) || typeof edit.pool !== 'string' || edit.action === 'delete-pool') return false;
  const pool = poolNamed(desired, edit.pool);
  if (!pool || (pool.members.length === 0 && !pool.api)) return false;
  const only = { ...before, state: 'active', pools: before.pools.filter(({ name }) => name === pool.name) };
  const wanted = pathKeys(desired).filter((path) => path.pool === pool.name);
  const serving = trafficOf(only).filter((path) => !path.broken && findPath(wanted, path));
  const after = serving.length > 0 ? trafficOf(afterChange(only, edit)) : [];
  const cut = serving.map((path) => findPath(after, path)).find((path) => path?.broken);
  if (!cut?.broken) return false;
  const message = `"${changeText(edit)}" is held back. ${pathText(cut)} would stop serving: ${cut.broken.message}`;
  notes.push({ reason: 'WouldCutTraffic', message, holds: true });
  return true;
}

/** Groups change one at a time and after the listeners that go. No listener is created while the wrong groups decide. */
function waitsForGroups({ desired, owned }: EditInput, groups: GroupPlan, edits: Edit[], edit: Edit): boolean {
  if (edit.action === 'create-listener') {
    return (
      groups.attachments.length > 0 ||
      (owned !== undefined && !owned.site && desired.placement.securityGroups.length > 0)
    );
  }
  if (!groups.attachments.includes(edit)) return false;
  return (
    edit !== groups.attachments[0] ||
    groups.opening.length > 0 ||
    edits.some(({ action }) => action === 'delete-listener')
  );
}

function planPlacement({ desired, actual, owned, violations }: EditInput): Edit[] {
  if (!owned) return [];
  const { attributes, tags } = desired;
  const subnetIds = violations.length === 0 && !desired.placement.firstSubnetOnly ? owned.site?.subnetIds : undefined;
  const edits: Edit[] = [];
  if (subnetIds && subnetIds.toSorted().join() !== actual.subnetIds.toSorted().join())
    edits.push({ action: 'set-subnets', subnetIds });
  if (attributes && lacksSome(actual.attributes, attributes)) edits.push({ action: 'set-attributes', attributes });
  if (tags && lacksSome(actual.tags, tags)) edits.push({ action: 'set-tags', tags });
  return edits;
}

function faultedPoolNotes({ pools, securityGroups }: ActualLoadBalancer): Note[] {
  return pools
    .filter(({ members }) => members.length > 0 && members.every(({ health }) => health === 'faulted'))
    .map((pool) => ({
      reason: 'AllMembersFaulted',
      message: `No member is healthy: ${whyNoMemberWorks(securityGroups, pool).message}`,
    }));
}

function firstPoolNotes({ actual, backends, endpointPort }: EditInput): Note[] {
  const [member] = backends.tolerated;
  if (!member || endpointPort === undefined || actual.pools.length < 2) return [];
  const message = `The provider puts the control plane machine at ${member.target} into whichever pool the cloud lists first, which may not be the API's; set spec.loadBalancerPoolMembers on control plane machines`;
  return [{ reason: 'FirstPoolUsed', message }];
}

function sourceRangeNotes({ desired, owned }: EditInput): Note[] {
  if (!owned || desired.sourceRanges.length + desired.placement.securityGroups.length > 0) return [];
  const message = 'No client is admitted, as none of the source ranges is IPv4; add a range such as 192.0.2.0/24';
  return [{ reason: 'MissingSecurityGroupRule', message }];
}
