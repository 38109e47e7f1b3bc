import type { LoadBalancerInfo } from '../load-balancer.ts';
import { systemClock, type Clock } from '../../runtime/clock.ts';
import { connect, type Api, type AwsOptions } from './api.ts';
import { findLoadBalancer, listLoadBalancers } from './load-balancers.ts';
import { MarkIndex } from './mark-index.ts';
import { findTargetGroups, listTargetGroups, type TaggedGroup } from './target-groups.ts';

/** The connection to one region, and what all its sources share. */
export interface Region {
  api: Api;
  clock: Clock;
  loadBalancers: MarkIndex<{ mark: string | undefined; info: LoadBalancerInfo }>;
  targetGroups: MarkIndex<TaggedGroup>;
}

export function openRegion(options: AwsOptions): Region {
  const api = connect(options);
  const { clock = systemClock } = options;
  return {
    api,
    clock,
    loadBalancers: new MarkIndex(
      clock,
      () => listLoadBalancers(api),
      async (arn) => {
        const info = await findLoadBalancer(api, { LoadBalancerArns: [arn] });
        return info && { mark: info.marks[0], info };
      },
    ),
    targetGroups: new MarkIndex(
      clock,
      () => listTargetGroups(api),
      async (arn) => (await findTargetGroups(api, { TargetGroupArns: [arn] }))[0],
    ),
  };
}
