// Keeps the rules of our own security group and the list of the user's groups, and reports rules that those lack.
import type { Edit } from '../../cloud/driver.ts';
import type { FirewallRule, Member, PoolSettings, SecurityGroup } from '../../cloud/load-balancer.ts';
import { poolNamed } from '../../desired/load-balancer.ts';
import type { DesiredLoadBalancer } from '../../desired/state.ts';
import { ANYWHERE, cidrContains } from '../../model/cidr.ts';
import { MAX_SECURITY_GROUPS } from '../../model/limits.ts';
import { isViolating } from './bind.ts';
import { ruleText } from './change-text.ts';
import type { MemberPlan } from './members.ts';
import { covers, flow, isRoutineLock, remotesOf, ruleToAdd, type Flow } from './traffic.ts';
import type { EditInput, Note } from './types.ts';

export interface GroupPlan {
  /** Rules that admit nobody whom the spec admits. They go first, which also frees quota. */
  narrowing: Edit[];
  opening: Edit[];
  /** Inbound rules that `opening` replaces. */
  replaced: Edit[];
  /** Outbound rules that the members or health checks may use until the load balancer has been changed. */
  unused: Edit[];
  /** Attaches and detaches the user's groups. Each is safe only once those before it are done. */
  attachments: Edit[];
}

export function poolFlows(
  { protocol, monitor }: Pick<PoolSettings, 'protocol'> & { monitor?: { port?: number } },
  ports: number[],
): Flow[] {
  const checks = (monitor?.port ? [monitor.port] : ports).map((port) => flow('outbound', 'tcp', port));
  return [...checks, ...ports.map((port) => flow('outbound', protocol, port))];
}

export function portsOf(members: Member[]): number[] {
  return [...new Set(members.map(({ port }) => port))];
}

/** The health checks and traffic that leave the load balancer once its plan is done. */
function outboundFlows(desired: DesiredLoadBalancer, members: MemberPlan[]): Flow[] {
  const names = new Set([
    ...desired.pools.map(({ name }) => name),
    ...desired.listeners.flatMap(({ pool }) => pool ?? []),
  ]);
  return [...names].flatMap((name) => {
    const pool = poolNamed(desired, name);
    const present = members.find((it) => it.pool.name === name);
    const ports = [pool?.memberPort ?? [], portsOf([...(pool?.members ?? []), ...(present?.after ?? [])])].flat();
    return poolFlows(pool?.settings ?? present?.pool.settings ?? { protocol: 'tcp' }, ports);
  });
}

function inboundFlows({ listeners }: DesiredLoadBalancer): Flow[] {
  return listeners.map(({ protocol, port }) => flow('inbound', protocol, port));
}

export function ruleFor({ direction, protocol, port }: Flow, remote: string): FirewallRule {
  return { direction, protocol, portMin: port, portMax: port, remote };
}

export function distinct(rules: FirewallRule[]): FirewallRule[] {
  return [...new Map(rules.map((rule) => [ruleText(rule), rule])).values()];
}

/** The outbound rules come first, and then each range for every port, so that a quota leaves no port without a rule. */
export function ownRules(desired: DesiredLoadBalancer, members: MemberPlan[]): FirewallRule[] {
  const inbound = inboundFlows(desired);
  return distinct([
    ...outboundFlows(desired, members).map((each) => ruleFor(each, ANYWHERE)),
    ...desired.sourceRanges.flatMap((range) => inbound.map((each) => ruleFor(each, range))),
  ]);
}

export function planGroups(input: EditInput, members: MemberPlan[], notes: Note[]): GroupPlan {
  const { desired, actual, owned } = input;
  const own = owned && actual.securityGroups.find(({ mark }) => mark === owned.mark);
  const { attachments, outgoing } = planAttachments(input, own !== undefined);
  const usersDecide = desired.placement.securityGroups.length > 0;
  // An attach that the cloud has accepted may take effect only when its lock ends.
  const handingOver =
    usersDecide &&
    (!owned?.site ||
      owned.site.securityGroupIds.some((id) => !actual.securityGroupIds.includes(id)) ||
      isRoutineLock(actual.state));
  const rules = ownRules(desired, members);

  if ((!own || usersDecide) && attachments.length === 0) {
    const groups = actual.securityGroups.map((it) =>
      it === own ? { ...it, rules: rules.map((rule) => ({ ...rule, id: '' })) } : it,
    );
    notes.push(...missingRuleNotes(groups, [...inboundFlows(desired), ...outboundFlows(desired, members)]));
  }
  if (!own) return { narrowing: [], opening: [], replaced: [], unused: [], attachments };

  // Until the user's groups are attached, ours admits whom it did, and whom the group that must go first admits.
  const bridging = actual.securityGroups.filter((it) => handingOver && (it === own || it.id === outgoing));
  const bridge = inboundFlows(desired).flatMap((each) =>
    bridging.flatMap((it) => remotesOf([it], each)).map((remote) => ruleFor(each, remote)),
  );
  return { ...planRules(input, own, distinct([...rules, ...bridge])), attachments };
}

function planRules(input: EditInput, own: SecurityGroup, wanted: FirewallRule[]): Omit<GroupPlan, 'attachments'> {
  const missing = new Map(wanted.map((rule) => [ruleText(rule), rule]));
  // Deleting each rule from the map as it is met also makes a second, equal rule surplus.
  const surplus = own.rules.filter((rule) => !missing.delete(ruleText(rule)));
  const flowOf = ({ direction, protocol, portMin }: FirewallRule): Flow =>
    flow(direction, protocol === 'udp' ? 'udp' : 'tcp', portMin);
  const overlaps = (a: string, b: string): boolean => cidrContains(a, b) || cidrContains(b, a);
  const isForbidden = (rule: FirewallRule): boolean =>
    rule.direction === 'inbound' &&
    isViolating(input, rule.portMin) &&
    !remotesOf(input.actual.securityGroups, flowOf(rule)).some((remote) => cidrContains(remote, rule.remote));
  const forbidden = [...missing.values()].filter(isForbidden);
  const opening = [...missing.values()].filter((rule) => !forbidden.includes(rule));

  const plan: Omit<GroupPlan, 'attachments'> = {
    narrowing: [],
    opening: opening.map((rule) => ({ action: 'add-rule', groupId: own.id, rule })),
    replaced: [],
    unused: [],
  };
  const hasRule = (each: Flow): boolean => own.rules.some((rule) => !surplus.includes(rule) && covers(rule, each));
  for (const { id, ...rule } of surplus) {
    // A rule also waits for its successor if it is the last one of a port, so that the port is never shut.
    const isReplacedBy = (next: FirewallRule): boolean =>
      covers(rule, flowOf(next)) && (overlaps(rule.remote, next.remote) || !hasRule(flowOf(next)));
    const removal: Edit = { action: 'remove-rule', groupId: own.id, id, rule };
    if (rule.direction === 'outbound') plan.unused.push(removal);
    else if (!forbidden.some(isReplacedBy)) (opening.some(isReplacedBy) ? plan.replaced : plan.narrowing).push(removal);
  }
  return plan;
}

/** `outgoing` is the group that must be detached first, because the load balancer has all the groups that it can. */
function planAttachments(input: EditInput, hasOwnGroup: boolean): { attachments: Edit[]; outgoing?: string } {
  const { actual, owned, violations } = input;
  if (!owned?.site || violations.length > 0) return { attachments: [] };
  const { securityGroupIds } = owned.site;
  const attaching = securityGroupIds.filter((id) => !actual.securityGroupIds.includes(id));
  const detaching = actual.securityGroupIds.filter((id) => !securityGroupIds.includes(id));
  const room = MAX_SECURITY_GROUPS - actual.securityGroupIds.length - (actual.markedGroupIds?.length ?? 0);
  const outgoing = room <= 0 && attaching.length > 0 ? detaching.shift() : undefined;
  const detach = (groupId: string): Edit => ({ action: 'detach-security-group', groupId });
  // A cloud on which we keep no group sets the whole list in one call.
  const attach = (groupId: string, index: number): Edit => {
    return { action: 'attach-security-group', groupId, replaces: index === 0 && !hasOwnGroup ? outgoing : undefined };
  };
  const first = outgoing && hasOwnGroup ? [detach(outgoing)] : [];
  // A group that does not fit yet is left to a later plan, which makes room for it.
  const fitting = attaching.slice(0, Math.max(room, 1));
  const last = fitting.length === attaching.length ? detaching : [];
  return { attachments: [...first, ...fitting.map(attach), ...last.map(detach)], outgoing };
}

function missingRuleNotes(groups: SecurityGroup[], flows: Flow[]): Note[] {
  const fixes = flows.filter((each) => remotesOf(groups, each).length === 0).map((each) => ruleToAdd(groups, each));
  return [...new Set(fixes)].map((fix) => ({
    reason: 'MissingSecurityGroupRule',
    message: `Traffic cannot pass: ${fix}`,
  }));
}
