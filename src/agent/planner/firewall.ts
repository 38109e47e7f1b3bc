// Keeps the rules of our own security group, and reports those that other groups lack.
import type { Edit } from '../../cloud/driver.ts';
import type { ActualLoadBalancer, FirewallRule, Member, Protocol, SecurityGroup } from '../../cloud/load-balancer.ts';
import type { Note, WantedLoadBalancer } from './wanted.ts';

export const ANYWHERE = '0.0.0.0/0';

type Traffic = Omit<FirewallRule, 'remote' | 'portMax'>;

/** What a load balancer will carry once its plan is done. */
export interface Flows {
  listeners: { port: number; protocol: Protocol }[];
  pools: { protocol: Protocol; monitorPort?: number; memberPort?: number; members: Member[] }[];
}

function traffic(direction: Traffic['direction'], protocol: Protocol, port: number): Traffic {
  return { direction, protocol: protocol === 'udp' ? 'udp' : 'tcp', portMin: port };
}

function outbound({ protocol, monitorPort, memberPort, members }: Flows['pools'][number]): Traffic[] {
  const ports = [...new Set([memberPort, ...members.map((member) => member.port)])].filter(
    (port) => port !== undefined,
  );
  const checks = (monitorPort ? [monitorPort] : ports).map((port) => traffic('outbound', 'tcp', port));
  return [...checks, ...ports.map((port) => traffic('outbound', protocol, port))];
}

export function ruleText({ direction, protocol, portMin, portMax, remote }: FirewallRule): string {
  const ports = portMin === portMax ? portMin : `${portMin}-${portMax}`;
  return `${direction} ${protocol} ${ports} ${direction === 'inbound' ? 'from' : 'to'} ${remote}`;
}

/** Where the user lists security groups, theirs decide who gets in. */
export function ownRules(wanted: WantedLoadBalancer, flows: Flows): FirewallRule[] {
  const allowed = wanted.placement.securityGroups.length > 0 ? [] : wanted.allowed;
  const rule = (flow: Traffic, remote: string): FirewallRule => ({ ...flow, portMax: flow.portMin, remote });
  const rules = [
    ...flows.listeners.flatMap(({ protocol, port }) =>
      allowed.map((cidr) => rule(traffic('inbound', protocol, port), cidr)),
    ),
    ...flows.pools.flatMap(outbound).map((flow) => rule(flow, ANYWHERE)),
  ];
  return [...new Map(rules.map((each) => [ruleText(each), each])).values()];
}

export function planRules(group: SecurityGroup, wanted: FirewallRule[]): { opening: Edit[]; closing: Edit[] } {
  const missing = new Map(wanted.map((rule) => [ruleText(rule), rule]));
  // Deleting each rule from the map as it is met also makes a second, equal rule surplus.
  const surplus = group.rules.filter((rule) => !missing.delete(ruleText(rule)));
  return {
    opening: [...missing.values()].map((rule) => ({ action: 'add-rule', groupId: group.id, rule })),
    closing: surplus.map(({ id, ...rule }) => ({ action: 'remove-rule', groupId: group.id, id, rule })),
  };
}

function admits({ id, rules }: SecurityGroup, flow: Traffic): boolean {
  return rules.some(
    (rule) =>
      rule.direction === flow.direction &&
      (rule.protocol === 'any' || rule.protocol === flow.protocol) &&
      rule.portMin <= flow.portMin &&
      flow.portMin <= rule.portMax &&
      // A default group admits its own members, which lets no client in.
      (rule.direction === 'outbound' || rule.remote !== id),
  );
}

/** Undefined when the traffic passes. With no group at all, everything does. */
function blockage(groups: SecurityGroup[], flow: Traffic): string | undefined {
  if (groups.length === 0 || groups.some((group) => admits(group, flow))) return undefined;
  const names = (groups.some((group) => !group.mark) ? groups.filter((group) => !group.mark) : groups).map(
    (g) => g.name,
  );
  return `add an ${flow.direction} rule for ${flow.protocol} port ${flow.portMin} to security group ${names.join(' or ')}`;
}

/** `groups` hold the rules that will be there once the plan is done. */
export function missingRuleNotes(groups: SecurityGroup[], flows: Flows): Note[] {
  const inbound = flows.listeners.map(({ protocol, port }) => traffic('inbound', protocol, port));
  const fixes = [...inbound, ...flows.pools.flatMap(outbound)].map((flow) => blockage(groups, flow));
  return [...new Set(fixes)]
    .filter((fix) => fix !== undefined)
    .map((fix) => ({ reason: 'MissingSecurityGroupRule', message: `Traffic cannot pass: ${fix}` }));
}

export function faultedPoolNotes({ pools, securityGroups }: ActualLoadBalancer): Note[] {
  return pools.flatMap(({ name, members, settings }) => {
    const [first] = members;
    if (!first || members.some((member) => member.health !== 'faulted')) return [];
    const port = settings.monitor.port ?? first.port;
    const cause =
      blockage(securityGroups, traffic('outbound', 'tcp', port)) ??
      `check that the members' own security group has an inbound rule for tcp port ${port} from the load balancer`;
    return [{ reason: 'AllMembersFaulted', message: `Every member of pool ${name} is faulted: ${cause}` }];
  });
}
