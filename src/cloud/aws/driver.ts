import type { Caller, CloudDriver } from '../driver.ts';
import { gateFor } from '../limiter.ts';
import type { Leftover, Placement, Reference, Site, LoadBalancerInfo } from '../load-balancer.ts';
import { connect, through, type Api, type AwsOptions } from './api.ts';
import { createLoadBalancer } from './create.ts';
import { applyEdit, deleteTargetGroup } from './edit.ts';
import { hasCode, refusal, unless } from './errors.ts';
import { findLoadBalancer } from './load-balancers.ts';
import { readMembers } from './members.ts';
import { readLoadBalancer } from './read.ts';
import { openRegion, type Region } from './region.ts';
import { findTargetGroups } from './target-groups.ts';

const LOAD_BALANCER_ARN = /^arn:[a-z-]+:elasticloadbalancing:([a-z0-9-]+):\d+:loadbalancer\/\w+\/[\w-]+\/\w+$/;

function idOf(reference: Reference | undefined, what: string): string {
  if (!reference?.id) throw refusal(`On AWS, ${what} must be given by id`);
  return reference.id;
}

function siteOf({ vpc, subnets, securityGroups }: Placement): Site {
  if (subnets.length === 0) throw refusal('A load balancer needs a subnet');
  return {
    vpcId: idOf(vpc, 'the VPC'),
    subnetIds: [...new Set(subnets.map((subnet) => idOf(subnet, 'subnets')))],
    securityGroupIds: [...new Set(securityGroups.map((group) => idOf(group, 'security groups')))],
  };
}

async function removeLeftover(api: Api, { id, name }: Leftover): Promise<void> {
  try {
    await deleteTargetGroup(api, id);
  } catch (error) {
    // A deleted load balancer holds its target groups for a little while. One that lives holds them for good.
    if (!hasCode(error, 'ResourceInUse')) throw error;
    const [held] = await findTargetGroups(api, { TargetGroupArns: [id] });
    for (const holder of held?.group.LoadBalancerArns ?? []) {
      const living = await findLoadBalancer(api, { LoadBalancerArns: [holder] });
      if (living) throw refusal(`Load balancer ${living.name} uses target group ${name}`);
    }
    throw error;
  }
}

/** Network load balancers in one AWS region. Throws a CloudError if `region` is not the name of one. */
export function createAwsDriver(options: AwsOptions): CloudDriver {
  const connection = connect(options);
  const shared = openRegion(connection, options);
  const as = (caller: Caller): CloudDriver => ({
    ...driverOn({ ...shared, api: through(connection, gateFor(options.limiter, caller)) }, options.region),
    as,
  });
  return as({ namespace: '', priority: 'change' });
}

function driverOn(region: Region, regionName: string): Omit<CloudDriver, 'as'> {
  const { api, loadBalancers, targetGroups } = region;
  // An id comes from a status that anyone may have written. What is no ARN of this region names nothing here.
  const get = async (id: string): Promise<LoadBalancerInfo | undefined> =>
    LOAD_BALANCER_ARN.exec(id)?.[1] === regionName ? findLoadBalancer(api, { LoadBalancerArns: [id] }) : undefined;
  return {
    get,
    listStates: (notBefore) => region.states.after(notBefore),
    health: async (_, { id }) => (id ? unless(readMembers(api, id), 'TargetGroupNotFound') : undefined),
    read: (info) => readLoadBalancer(region, info),
    findMarked: async (prefix, notBefore) => (await loadBalancers.find(api, prefix, notBefore)).map(({ info }) => info),
    async findRival({ name, hostname }, notBefore) {
      // Names are unique in the region, whatever the VPC.
      const namesake = name === undefined ? undefined : await findLoadBalancer(api, { Names: [name] });
      if (namesake !== undefined || !hostname) return namesake;
      const listed = await loadBalancers.listing.since(notBefore);
      const answering = listed.find((each) => each.hostname?.toLowerCase() === hostname.toLowerCase());
      return answering && get(answering.arn);
    },
    async findLeftovers(prefix, notBefore) {
      const groups = await targetGroups.find(api, prefix, notBefore);
      const living = new Set(
        groups.length > 0 ? (await loadBalancers.find(api, prefix, notBefore)).map(({ mark }) => mark) : [],
      );
      return groups.flatMap(({ arn, group, mark }) =>
        mark && !living.has(mark) ? [{ id: arn, name: group.TargetGroupName ?? arn, type: 'target group', mark }] : [],
      );
    },
    locate: (placement) => Promise.resolve(placement).then(siteOf),
    create: (creation) => createLoadBalancer(region, creation),
    async edit(target, edit) {
      await applyEdit(region, target, edit);
    },
    removeLeftover: (leftover) => removeLeftover(api, leftover),
  };
}
