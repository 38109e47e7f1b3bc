import type { LoadBalancerInfo } from '../load-balancer.ts';
import { systemClock, type Clock } from '../../runtime/clock.ts';
import { gateFor, SHARED } from '../limiter.ts';
import { SharedListing } from '../shared-listing.ts';
import { through, type Api, type AwsOptions } from './api.ts';
import { findLoadBalancer, listLoadBalancers, listStates } from './load-balancers.ts';
import { MarkIndex } from './mark-index.ts';
import { findTargetGroups, listTargetGroups, type TaggedGroup } from './target-groups.ts';

/** One caller's connection to a region, and what all its sources share. */
export interface Region {
  api: Api;
  clock: Clock;
  states: SharedListing<{ id: string; state: string }>;
  loadBalancers: MarkIndex<{ mark: string | undefined; info: LoadBalancerInfo }>;
  targetGroups: MarkIndex<TaggedGroup>;
}

export function openRegion(connection: Api, { clock = systemClock, limiter }: AwsOptions): Omit<Region, 'api'> {
  const shared = through(connection, gateFor(limiter, SHARED));
  return {
    clock,
    states: new SharedListing(clock, () => listStates(shared)),
    loadBalancers: new MarkIndex(
      clock,
      () => listLoadBalancers(shared),
      async (api, arn) => {
        const info = await findLoadBalancer(api, { LoadBalancerArns: [arn] });
        return info && { mark: info.marks[0], info };
      },
    ),
    targetGroups: new MarkIndex(
      clock,
      () => listTargetGroups(shared),
      async (api, arn) => (await findTargetGroups(api, { TargetGroupArns: [arn] }))[0],
    ),
  };
}
