// Everything at a glance, for tests and people: nested, and by name where the API has links.
import type { Cloud } from './cloud.ts';
import { healthOf } from './health.ts';
import { copyOf } from './message.ts';
import { stateOf, type Group, type GroupRule, type Listener, type Pool } from './records.ts';
import { addressesOf } from './views.ts';

/** A rule never changes, and there may be thousands, so each is described once and shared, frozen. */
const ruleSnapshots = new WeakMap<GroupRule, unknown>();

function ruleSnapshot(rule: GroupRule): unknown {
  if (!ruleSnapshots.has(rule)) {
    const { id, name, spec, remote: peer } = rule;
    const { direction, protocol, port_min, port_max } = spec;
    const remote = 'group' in peer ? peer.group.id : (peer.cidr_block ?? peer.address);
    ruleSnapshots.set(rule, Object.freeze(copyOf({ id, name, direction, protocol, port_min, port_max, remote })));
  }
  return ruleSnapshots.get(rule);
}

function groupSnapshot({ id, name, vpc, rules }: Group): object {
  return { id, name, vpc: vpc.id, rules: Array.from(rules.values(), ruleSnapshot) };
}

function listenerSnapshot({ id, portMin, portMax, spec, pool, policies }: Listener): object {
  return {
    id,
    port: portMin,
    port_max: portMax,
    ...spec,
    default_pool: pool?.name,
    policies: Array.from(policies.values(), ({ id, name, action, priority, target, rules }) => ({
      ...{ id, name, action, priority },
      pool: target?.pool?.name,
      rules: Array.from(rules.values(), ({ spec }) => spec),
    })),
  };
}

function poolSnapshot(cloud: Cloud, { id, name, spec, members }: Pool): object {
  return {
    id,
    name,
    ...spec,
    members: Array.from(members.values(), (member) => {
      const { id, target, port, weight } = member;
      return { id, target, port, weight, health: healthOf(cloud, member) };
    }),
  };
}

export function snapshot(cloud: Cloud): object {
  return {
    load_balancers: Array.from(cloud.loadBalancers.values(), (lb) => ({
      id: lb.id,
      name: lb.name,
      hostname: lb.hostname,
      provisioning_status: stateOf(lb),
      family: lb.family,
      is_public: lb.isPublic,
      addresses: addressesOf(lb),
      vpc: lb.vpc.id,
      subnets: lb.subnets.map(({ id }) => id),
      resource_group: lb.resourceGroup.id,
      security_groups: Array.from(lb.groups, groupSnapshot),
      listeners: copyOf(Array.from(lb.listeners.values(), listenerSnapshot)),
      pools: copyOf(Array.from(lb.pools.values(), (pool) => poolSnapshot(cloud, pool))),
    })),
    security_groups: Array.from(cloud.groups.values(), (group) => ({
      ...groupSnapshot(group),
      is_default: group.id === group.vpc.defaultGroupId,
      targets: Array.from(group.targets, ({ id }) => id),
    })),
  };
}
