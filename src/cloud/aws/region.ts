import type { Summary } from '../load-balancer.ts';
import { connect, type Api, type AwsOptions } from './api.ts';
import { findLoadBalancer, listLoadBalancers } from './load-balancers.ts';
import { MarkIndex } from './mark-index.ts';
import { findTargetGroups, listTargetGroups, type TaggedGroup } from './target-groups.ts';

/** The connection to one region, and what all its sources share. */
export interface Region {
  api: Api;
  loadBalancers: MarkIndex<{ mark: string | undefined; summary: Summary }>;
  targetGroups: MarkIndex<TaggedGroup>;
}

export function openRegion(options: AwsOptions): Region {
  const api = connect(options);
  return {
    api,
    loadBalancers: new MarkIndex(
      () => listLoadBalancers(api),
      async (arn) => {
        const summary = await findLoadBalancer(api, { LoadBalancerArns: [arn] });
        return summary && { mark: summary.marks[0], summary };
      },
    ),
    targetGroups: new MarkIndex(
      () => listTargetGroups(api),
      async (arn) => (await findTargetGroups(api, { TargetGroupArns: [arn] }))[0],
    ),
  };
}
