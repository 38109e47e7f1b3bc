// The planner: from what is wanted and what is there to an ordered list of changes.
import type { Change, Creation, Edit } from '../../cloud/driver.ts';
import type { ActualPool, Member, Site } from '../../cloud/load-balancer.ts';
import { lacksSome, planAdditions, poolSpec } from './additions.ts';
import { bind, withListedMembers } from './bind.ts';
import { faultedPoolNotes, missingRuleNotes, ownRules, planRules, type Flows } from './firewall.ts';
import { planMembers, planVacating } from './members.ts';
import { planRemovals } from './removals.ts';
import { poolNamed, type Note, type PlanInput, type Roster, type WantedLoadBalancer } from './wanted.ts';

export interface Plan {
  changes: Change[];
  notes: Note[];
  /** What was planned for: pools bear the names that the cloud has, and hold the members that machines list. */
  wanted: WantedLoadBalancer;
}

/** One call makes it whole. Only routes cannot go in that call. */
export function planCreation(asked: WantedLoadBalancer, roster: Roster, site: Site, mark: string): Plan {
  const wanted = withListedMembers(asked, roster);
  const { name, family, attributes, tags } = wanted;
  const creation: Creation = {
    action: 'create-load-balancer',
    site,
    mark,
    spec: {
      name,
      family,
      public: wanted.public,
      attributes,
      tags,
      pools: wanted.pools.flatMap(poolSpec),
      listeners: wanted.listeners.map((listener) => ({ ...listener, routes: [] })),
      firewall: ownRules(wanted, flowsOf(wanted, new Map())),
    },
  };
  const routes = wanted.listeners.flatMap(({ port, routes }) =>
    routes.map((route): Edit => ({ action: 'add-route', port, route })),
  );
  return { changes: [creation, ...routes], notes: [], wanted };
}

export function planEdits(asked: PlanInput): Plan {
  const notes: Note[] = [];
  const input = { ...asked, wanted: bind(asked, notes) };
  const { wanted, actual, owned } = input;
  const removals = planRemovals(input, notes);

  const staying = actual.pools.filter((pool) => !removals.pools.has(pool.name));
  const rank = ({ name }: ActualPool): number => (poolNamed(wanted, name)?.vital ? 0 : 1);
  const members = staying
    .sort((a, b) => rank(a) - rank(b))
    .map((pool) => ({ pool, ...planMembers(input, pool, poolNamed(wanted, pool.name), notes) }));

  const flows = flowsOf(wanted, new Map(members.map(({ pool, after }) => [pool, after])));
  const ownGroup = owned && actual.securityGroups.find((group) => group.mark === owned.mark);
  const rules = ownRules(wanted, flows);
  const { opening, closing } = ownGroup ? planRules(ownGroup, rules) : { opening: [], closing: [] };
  const { attaching, rest } = planPlacement(input);

  const groups = actual.securityGroups.map((group) =>
    group === ownGroup ? { ...group, rules: rules.map((rule) => ({ ...rule, id: '' })) } : group,
  );
  // What our own group leaves shut, the spec has asked to be shut.
  const othersDecide = !ownGroup || wanted.placement.securityGroups.length > 0;
  if (othersDecide && attaching.length === 0) notes.push(...missingRuleNotes(groups, flows));
  notes.push(...faultedPoolNotes(actual));

  // Rules take no lock, so they go first; but ours stay open until the groups that replace them are attached.
  const changes = [
    ...opening,
    ...(attaching.length === 0 ? closing : []),
    ...members.flatMap(({ pool, after }) => planVacating(input, pool, after)),
    ...members.flatMap(({ joining }) => joining),
    ...removals.first,
    ...planAdditions(input, removals.listeners),
    ...members.flatMap(({ leaving }) => leaving),
    ...removals.last,
    ...attaching,
    ...(attaching.length === 0 ? [] : closing),
    ...rest,
  ];
  return { changes, notes, wanted };
}

/** `after` has the final members of each pool that stays. */
function flowsOf(wanted: WantedLoadBalancer, after: Map<ActualPool, Member[]>): Flows {
  const names = new Set([
    ...wanted.pools.map(({ name }) => name),
    ...wanted.listeners.flatMap(({ pool }) => pool ?? []),
  ]);
  const pools = [...names].map((name) => {
    const pool = poolNamed(wanted, name);
    const present = [...after.keys()].find((candidate) => candidate.name === name);
    const settings = pool?.settings ?? present?.settings;
    const members = [...(pool?.members ?? []), ...((present && after.get(present)) ?? [])];
    return {
      protocol: settings?.protocol ?? 'tcp',
      monitorPort: settings?.monitor.port,
      memberPort: pool?.memberPort,
      members,
    };
  });
  return { listeners: wanted.listeners, pools };
}

function planPlacement({ wanted, actual, owned }: PlanInput): { attaching: Edit[]; rest: Edit[] } {
  if (!owned) return { attaching: [], rest: [] };
  const without = (all: string[], some: string[]): string[] => all.filter((id) => !some.includes(id));
  const { subnetIds, securityGroupIds } = owned;
  const attaching = without(securityGroupIds, actual.securityGroupIds).map((groupId): Edit => ({
    action: 'attach-security-group',
    groupId,
  }));
  const rest = without(actual.securityGroupIds, securityGroupIds).map((groupId): Edit => ({
    action: 'detach-security-group',
    groupId,
  }));
  if (without(subnetIds, actual.subnetIds).length + without(actual.subnetIds, subnetIds).length > 0) {
    rest.push({ action: 'set-subnets', subnetIds });
  }
  const { attributes, tags } = wanted;
  if (attributes && lacksSome(actual.attributes, attributes)) rest.push({ action: 'set-attributes', attributes });
  if (tags && lacksSome(actual.tags, tags)) rest.push({ action: 'set-tags', tags });
  return { attaching, rest };
}
