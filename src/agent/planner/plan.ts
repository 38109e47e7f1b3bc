// The planner: from what is wanted and what is there to an ordered list of changes.
import type { Change, Creation, Edit } from '../../cloud/driver.ts';
import type { ActualListener, ActualPool, Member, Site } from '../../cloud/load-balancer.ts';
import { lacksSome, planAdditions, poolSpec } from './additions.ts';
import { bind, withListedMembers } from './bind.ts';
import { faultedPoolNotes, missingRuleNotes, ownRules, planRules, type Flows } from './firewall.ts';
import { planMembers } from './members.ts';
import { planRemovals } from './removals.ts';
import type { Note, PlanInput, Roster, WantedLoadBalancer } from './wanted.ts';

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
      firewall: ownRules(wanted, flowsOf(wanted, [], new Map())),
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
  const wantedPool = ({ name }: ActualPool): WantedLoadBalancer['pools'][number] | undefined =>
    wanted.pools.find((pool) => pool.name === name);
  const vitalFirst = staying.toSorted((a, b) => Number(wantedPool(b)?.vital ?? 0) - Number(wantedPool(a)?.vital ?? 0));
  const members = vitalFirst.map((pool) => ({ pool, ...planMembers(input, pool, wantedPool(pool), notes) }));

  const kept = owned ? removals.listeners : [];
  const flows = flowsOf(wanted, kept, new Map(members.map(({ pool, after }) => [pool, after])));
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

/** `kept` are listeners that stay though the spec may not list them; `after` is each staying pool's final members. */
function flowsOf(wanted: WantedLoadBalancer, kept: ActualListener[], after: Map<ActualPool, Member[]>): Flows {
  const unlisted = kept.filter(({ port }) => !wanted.listeners.some((listener) => listener.port === port));
  const staying = [...after.keys()];
  const wantedPools = wanted.pools.map(({ name, settings, memberPort, members }) => {
    const present = staying.find((pool) => pool.name === name);
    const { protocol, monitor } = settings ?? present?.settings ?? { protocol: 'tcp' };
    const all = [...members, ...((present && after.get(present)) ?? [])];
    return { protocol, monitorPort: monitor?.port, memberPort, members: all };
  });
  const keptPools = staying
    .filter(({ name }) => unlisted.some((listener) => listener.pool === name))
    .map((pool) => {
      const { protocol, monitor } = pool.settings;
      return { protocol, monitorPort: monitor.port, members: after.get(pool) ?? [] };
    });
  return { listeners: [...wanted.listeners, ...unlisted], pools: [...wantedPools, ...keptPools] };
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
