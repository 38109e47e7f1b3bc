import * as bodies from './bodies.ts';
import { write } from './lock.ts';
import { groupRuleView, groupView, instanceView, reference, subnetView, targetView } from './network-views.ts';
import { findInstance } from './network.ts';
import type { Call, Operations } from './operation.ts';
import { pagedList, type Filters } from './paging.ts';
import type { Group, GroupRule, Instance, LoadBalancer, Subnet, Vpc } from './records.ts';
import { found } from './refusal.ts';
import { addRule, attach, createGroup, deleteGroup, deleteRule, detach } from './security-groups.ts';
import { parse } from './shape.ts';

function groupOf({ cloud, ids: [id = ''] }: Call): Group {
  return found(cloud.groups.get(id), 'security_group');
}

function ruleOf(call: Call): GroupRule {
  return found(groupOf(call).rules.get(call.ids[1] ?? ''), 'security_group_rule');
}

function bind(call: Call, change: (lb: LoadBalancer, group: Group) => void): LoadBalancer {
  const group = groupOf(call);
  const lb = found(call.cloud.loadBalancers.get(call.ids[1] ?? ''), 'load_balancer');
  write(call.cloud, lb, () => change(lb, group));
  return lb;
}

function vpcFilters<T>(vpcOf: (item: T) => Vpc): Filters<T> {
  return {
    'vpc.id': (item) => vpcOf(item).id,
    'vpc.name': (item) => vpcOf(item).name,
    'vpc.crn': (item) => reference('vpc', vpcOf(item)).crn,
  };
}

export const NETWORK_OPERATIONS: Operations = {
  'GET /security_groups': pagedList('security_groups', (cloud) => cloud.groups, groupView, {
    ...vpcFilters<Group>(({ vpc }) => vpc),
    'resource_group.id': ({ resourceGroup }) => resourceGroup.id,
  }),
  'POST /security_groups': {
    status: 201,
    run: ({ cloud, body }) => groupView(createGroup(cloud, parse(bodies.newGroup, body))),
  },
  'GET /security_groups/{}': { status: 200, run: (call) => groupView(groupOf(call)) },
  'DELETE /security_groups/{}': { status: 204, run: (call) => deleteGroup(call.cloud, groupOf(call)) },
  'GET /security_groups/{}/rules': {
    status: 200,
    run(call) {
      const group = groupOf(call);
      return { rules: Array.from(group.rules.values(), (rule) => groupRuleView(group, rule)) };
    },
  },
  'POST /security_groups/{}/rules': {
    status: 201,
    run(call) {
      const group = groupOf(call);
      return groupRuleView(group, addRule(call.cloud, group, parse(bodies.newGroupRule, call.body)));
    },
  },
  'GET /security_groups/{}/rules/{}': { status: 200, run: (call) => groupRuleView(groupOf(call), ruleOf(call)) },
  'DELETE /security_groups/{}/rules/{}': { status: 204, run: (call) => deleteRule(groupOf(call), ruleOf(call)) },
  'PUT /security_groups/{}/targets/{}': { status: 201, run: (call) => targetView(bind(call, attach)) },
  'DELETE /security_groups/{}/targets/{}': { status: 204, run: (call) => void bind(call, detach) },
  'GET /subnets': pagedList('subnets', (cloud) => cloud.subnets, subnetView, {
    ...vpcFilters<Subnet>(({ vpc }) => vpc),
    'zone.name': ({ zone }) => zone,
    'resource_group.id': () => 'default',
  }),
  'GET /subnets/{}': {
    status: 200,
    run: ({ cloud, ids: [id = ''] }) => subnetView(found(cloud.subnets.get(id), 'subnet')),
  },
  'GET /instances': pagedList('instances', (cloud) => cloud.instances, instanceView, {
    ...vpcFilters<Instance>(({ subnet }) => subnet.vpc),
    name: ({ name }) => name,
    'resource_group.id': () => 'default',
  }),
  'GET /instances/{}': {
    status: 200,
    run: ({ cloud, ids: [id = ''] }) => instanceView(found(findInstance(cloud, id), 'instance')),
  },
};
