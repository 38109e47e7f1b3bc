// The security groups of IBM load balancers: those that users list, and the rules of lbwarden's own group.
import { defaultPlacement, enforcedRanges } from '../desired/default-network.ts';
import { effectiveEntries } from '../model/hosted.ts';
import type { Reference } from '../model/json.ts';
import { MAX_INBOUND_RULES, MAX_SECURITY_GROUPS, RULE_QUOTA } from '../model/limits.ts';
import { isMark } from '../model/mark.ts';
import type { Hosted, IbmCluster, Service } from '../model/read.ts';
import { isManaged } from './hypershift/entries.ts';
import type { RuleDefinition, Subject } from './rule.ts';
import { isServed, optionField } from './services/scope.ts';

type Source = Subject<Service | Hosted | IbmCluster>;

/** The groups that a user lists for one load balancer. */
interface GroupList {
  field: string;
  within?: string | undefined;
  groups: readonly Reference[];
  /** lbwarden builds the load balancer, and attaches a group of its own as well. */
  owned: boolean;
}

/** The rules that lbwarden's own group needs for one load balancer. */
interface RuleCount {
  field: string;
  inbound: number;
  total: number;
}

const NONE: readonly GroupList[] = [];
const GROUPS_FIELD = optionField('vpc-security-group');
const RANGED_KINDS = ['Service', 'HostedCluster', 'HostedControlPlane'] as const;

function groupLists({ resource, context }: Source): readonly GroupList[] {
  if (resource.type === 'ibm-cluster') {
    const { mode, traits, entries } = resource;
    const owned = mode === 'own';
    if (!(owned || (mode !== 'none' && traits.attachesSecurityGroups))) return NONE;
    return entries
      .filter(({ securityGroups }) => securityGroups.length > 0)
      .map(({ field, name, securityGroups: groups }) => ({
        field: `${field}.securityGroups`,
        within: name,
        groups,
        owned,
      }));
  }
  const listed = resource.options.securityGroups;
  if (listed.length === 0) return NONE;
  if (resource.type === 'service' ? !isServed(resource) : !isManaged(resource, context.inventory)) return NONE;
  const owned = resource.type === 'hosted' || resource.ours;
  return [{ field: GROUPS_FIELD, groups: listed.map((name) => ({ name })), owned }];
}

/** Undefined where lbwarden builds no load balancer, or the rules are too few to reach the quota. */
function ruleCount({ resource, context }: Subject<Service | Hosted>): RuleCount | undefined {
  const service = resource.type === 'service';
  const ranges = service ? resource.sourceRanges : resource.apiServer.allowedCidrs;
  if (ranges.length === 0) return undefined;
  const listeners = service ? resource.ports.length : 1;
  // Each pool needs an outbound rule, and a health check on a port of its own needs one more.
  const outbound = service
    ? listeners + Number(resource.local || resource.options.health.port !== undefined)
    : effectiveEntries(resource).length;
  if (listeners * ranges.length + outbound <= RULE_QUOTA) return undefined;
  if (service ? !resource.ours : !isManaged(resource, context.inventory)) return undefined;
  const inbound = listeners * enforcedRanges(ranges, defaultPlacement(undefined, resource.options)).length;
  const field = service ? 'spec.loadBalancerSourceRanges' : 'spec.networking.apiServer.allowedCIDRBlocks';
  return { field, inbound, total: inbound + outbound };
}

const GROUP_RULES: RuleDefinition<Source>[] = [
  {
    id: 'security-group-reserved',
    severity: 'error',
    unsafe: true,
    summary: "A spec lists one of lbwarden's own security groups.",
    reason:
      "The group's name is the mark that proves whose a load balancer is. On a second load balancer it would let the group's source take that one for its own, and delete it. A group that is given by id is refused by the agent.",
    fix: 'use a group of your own',
    check(subject, report) {
      const check = (field: string, groups: readonly Reference[]): void => {
        for (const { name = '', id = '' } of groups) {
          if (!isMark(name) && !isMark(id)) continue;
          report(field, 'lbwarden-... groups mark who owns a load balancer and cannot be listed', { id: name + id });
        }
      };
      for (const { field, groups } of groupLists(subject)) check(field, groups);
      const { resource } = subject;
      if (resource.type !== 'ibm-cluster' || resource.mode === 'none') return;
      // The provider adds rules to these groups, and may delete them with the cluster.
      check(resource.paths.securityGroups, resource.network.securityGroups);
    },
  },
  {
    id: 'security-group-limit',
    severity: 'error',
    unsafe: true,
    summary: 'A load balancer has more security groups than IBM allows.',
    reason: `The limit is ${MAX_SECURITY_GROUPS} and cannot be raised. Where lbwarden builds the load balancer, one of them is its own. A Service with no class only warns.`,
    fix: 'merge their rules into fewer groups',
    check(subject, report) {
      for (const { field, within, groups, owned } of groupLists(subject)) {
        const room = MAX_SECURITY_GROUPS - Number(owned);
        if (groups.length <= room || new Set(groups.map(({ id, name }) => id ?? name)).size <= room) continue;
        const message = `Too many security groups: at most ${room}${owned ? ", plus lbwarden's own" : ''}`;
        report(field, message, { within, onlyWarn: !owned && subject.resource.type === 'service' });
      }
    },
  },
];

const RULE_COUNT_RULES: RuleDefinition<Subject<Service | Hosted>>[] = [
  {
    id: 'security-group-rule-quota',
    severity: 'warning',
    kinds: RANGED_KINDS,
    summary: 'The source ranges need more security group rules than the default quota.',
    reason: `Each port needs an inbound rule for each range, and an outbound rule. IBM's default is ${RULE_QUOTA} rules per group, and clients whose rule is refused cannot connect.`,
    fix: 'merge ranges, or ask IBM to raise the quota',
    check(subject, report, before) {
      const count = ruleCount(subject);
      if (!count || count.total <= RULE_QUOTA || count.inbound > MAX_INBOUND_RULES) return;
      // An update that comes down from past the limit is no new fault.
      if (before && (ruleCount(before)?.total ?? 0) > count.total) return;
      const message = `These ranges need ${count.total} security group rules, and the default quota is ${RULE_QUOTA}`;
      report(count.field, message, { id: '' });
    },
  },
  {
    id: 'security-group-rule-limit',
    severity: 'error',
    kinds: RANGED_KINDS,
    unsafe: true,
    summary: `Ports times source ranges come to more than ${MAX_INBOUND_RULES} inbound rules.`,
    reason:
      "That is four times IBM's default quota. The limit keeps one object from using up the agent's memory and cloud calls. An object that is stored past the limit may still shrink.",
    fix: 'merge ranges, or use vpc-security-group',
    check(subject, report, before) {
      const count = ruleCount(subject);
      if (!count || count.inbound <= MAX_INBOUND_RULES) return;
      const id = before && count.inbound > (ruleCount(before)?.inbound ?? 0) ? 'grown' : '';
      const message = `Too many inbound rules: ports times ranges is ${count.inbound}, and the limit is ${MAX_INBOUND_RULES}`;
      report(count.field, message, { id });
    },
  },
];

export const SECURITY_GROUP_RULES: RuleDefinition[] = [...GROUP_RULES, ...RULE_COUNT_RULES];
