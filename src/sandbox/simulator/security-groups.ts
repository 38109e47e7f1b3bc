import { isIPv4 } from 'node:net';
import { idOf, type Identity, type newGroup, type newGroupRule } from './bodies.ts';
import type { Cloud } from './cloud.ts';
import type { Group, GroupRule, LoadBalancer, Named, Vpc } from './records.ts';
import { checkName, checkQuota, checkRange, conflict, found, invalid, PORTS, referred } from './refusal.ts';
import type { Value } from './shape.ts';

type NewRule = Value<typeof newGroupRule>;
const ANYWHERE: NonNullable<NewRule['remote']> = { cidr_block: '0.0.0.0/0' };
/** Unlike a quota, this cannot be raised. */
const GROUPS_PER_LOAD_BALANCER = 5;

export function resourceGroupOf(cloud: Cloud, identity: { id: string } | undefined): Named {
  return referred(cloud.resourceGroups.get(identity?.id ?? 'default'), 'resource_group');
}

export function groupIn(cloud: Cloud, vpc: Vpc, identity: Identity): Group {
  const group = referred(cloud.groups.get(idOf(identity)), 'security_group');
  if (group.vpc !== vpc) throw invalid('The security group is in another VPC.');
  return group;
}

export function createGroup(cloud: Cloud, body: Value<typeof newGroup>, id = cloud.newId()): Group {
  const vpc = referred(cloud.vpcs.get(idOf(body.vpc)), 'vpc');
  const name = body.name ?? cloud.newName();
  checkName(name);
  if (vpc.groupNames.has(name)) throw conflict('The VPC has a group of that name.', 'security_group_duplicate_name');
  // The default group and its rules are made with their VPC, whatever the quotas.
  if (vpc.defaultGroupId) checkQuota(vpc.groupNames.size + 1, cloud.settings.quotas.securityGroups, 'over_quota');
  const group: Group = {
    id,
    name,
    serial: cloud.newSerial(),
    createdAt: cloud.timestamp(),
    vpc,
    resourceGroup: resourceGroupOf(cloud, body.resource_group),
    rules: new Map(),
    targets: new Set(),
    instances: new Set(),
    referrers: new Set(),
  };
  for (const wanted of body.rules ?? []) {
    const rule = buildRule(cloud, group, wanted);
    group.rules.set(rule.id, rule);
  }
  for (const rule of group.rules.values()) referrersOf(group, rule)?.add(rule);
  vpc.groupNames.add(name);
  cloud.groups.set(group.id, group);
  return group;
}

export function deleteGroup(cloud: Cloud, group: Group): void {
  const inUse =
    group.targets.size + group.instances.size > 0 || group.referrers.size > 0 || group.id === group.vpc.defaultGroupId;
  if (inUse || cloud.settings.refuseSecurityGroupDeletion) {
    throw conflict('The security group is in use.', 'security_group_in_use');
  }
  for (const rule of group.rules.values()) deleteRule(group, rule);
  group.vpc.groupNames.delete(group.name);
  cloud.groups.delete(group.id);
}

/** A rule equal to one that is there is added all the same. */
export function addRule(cloud: Cloud, group: Group, body: NewRule): GroupRule {
  const rule = buildRule(cloud, group, body);
  group.rules.set(rule.id, rule);
  referrersOf(group, rule)?.add(rule);
  return rule;
}

export function deleteRule(group: Group, rule: GroupRule): void {
  group.rules.delete(rule.id);
  referrersOf(group, rule)?.delete(rule);
}

function referrersOf(owner: Group, { remote }: GroupRule): Set<GroupRule> | undefined {
  return 'group' in remote && remote.group !== owner ? remote.group.referrers : undefined;
}

function buildRule(cloud: Cloud, group: Group, body: NewRule): GroupRule {
  const { name = cloud.newName(), local = ANYWHERE, ...rest } = body;
  const { remote = ANYWHERE, ...spec } = rest;
  checkName(name);
  if (group.vpc.defaultGroupId) {
    checkQuota(group.rules.size + 1, cloud.settings.quotas.securityGroupRules, 'security_group_rules_per_sg_exceeded');
  }
  if ([...group.rules.values()].some((rule) => rule.name === name)) {
    throw conflict('The group has a rule of that name.', 'security_group_rule_duplicate_name');
  }
  checkAddresses(local);
  checkAddresses(remote);
  checkIcmp(body);
  const isGroup = remote.cidr_block === undefined && remote.address === undefined;
  return {
    id: cloud.newId(),
    name,
    spec: { ...spec, ...portsOf(body), local, ip_version: 'ipv4' },
    remote: isGroup ? { group: groupIn(cloud, group.vpc, remote) } : remote,
  };
}

function portsOf({ protocol, port_min, port_max }: NewRule): Pick<NewRule, 'port_min' | 'port_max'> {
  const hasPorts = protocol === 'tcp' || protocol === 'udp';
  if (port_min === undefined && port_max === undefined) return hasPorts ? { port_min: 1, port_max: 65535 } : {};
  if (!hasPorts) throw invalid('Only tcp and udp rules have ports.');
  if (port_min === undefined || port_max === undefined) throw invalid('port_min and port_max go together.');
  checkRange('port_min', port_min, PORTS);
  checkRange('port_max', port_max, [port_min, PORTS[1]]);
  return { port_min, port_max };
}

function checkIcmp({ protocol, type, code }: NewRule): void {
  if (protocol !== 'icmp' && (type ?? code) !== undefined) throw invalid('Only icmp rules have a type and a code.');
  checkRange('type', type, [0, 254]);
  checkRange('code', code, [0, 255]);
}

function checkAddresses({ address, cidr_block }: { address?: string; cidr_block?: string }): void {
  if (address !== undefined && !isIPv4(address)) throw invalid('address must be an IPv4 address.');
  if (cidr_block !== undefined && !isIPv4(/^(.*)\/(?:[12]?\d|3[0-2])$/.exec(cidr_block)?.[1] ?? '')) {
    throw invalid('cidr_block must be an IPv4 CIDR block.');
  }
}

export function checkGroupCount(count: number): void {
  checkQuota(count, GROUPS_PER_LOAD_BALANCER, 'load_balancer_security_groups_over_quota');
}

export function attach(lb: LoadBalancer, group: Group): void {
  if (group.vpc !== lb.vpc) throw invalid('The security group is in another VPC.');
  if (!lb.groups.has(group)) checkGroupCount(lb.groups.size + 1);
  lb.groups.add(group);
  group.targets.add(lb);
}

export function detach(lb: LoadBalancer, group: Group): void {
  found(lb.groups.has(group) || undefined, 'security_group_target');
  if (lb.groups.size === 1) throw conflict('A target needs one security group at least.', 'security_group_last_target');
  lb.groups.delete(group);
  group.targets.delete(lb);
}
