// Everything at a glance, for tests and people: nested, and by name where the API has links.
import type { Cloud } from './cloud.ts';
import { healthOf } from './health.ts';
import { stateOf, type Group, type Listener, type Pool } from './records.ts';
import { addressesOf } from './views.ts';

function groupSnapshot({ id, name, vpc, rules }: Group): object {
  return {
    id,
    name,
    vpc: vpc.id,
    rules: Array.from(rules.values(), ({ id, name, spec: { direction, protocol, port_min, port_max }, remote }) => ({
      ...{ id, name, direction, protocol, port_min, port_max },
      remote: 'group' in remote ? remote.group.id : (remote.cidr_block ?? remote.address),
    })),
  };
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
      listeners: Array.from(lb.listeners.values(), listenerSnapshot),
      pools: Array.from(lb.pools.values(), (pool) => poolSnapshot(cloud, pool)),
    })),
    security_groups: Array.from(cloud.groups.values(), (group) => ({
      ...groupSnapshot(group),
      is_default: group.id === group.vpc.defaultGroupId,
      targets: Array.from(group.targets, ({ id }) => id),
    })),
  };
}
