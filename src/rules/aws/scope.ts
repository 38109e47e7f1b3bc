import { awsLoadBalancersOf, type AwsLoadBalancer } from '../../model/aws-cluster.ts';
import { isCloudHostname } from '../../model/hostname.ts';
import type { AwsCluster } from '../../model/read.ts';
import type { RuleDefinition, Subject } from '../rule.ts';

export type AwsRule = RuleDefinition<Subject<AwsCluster>>;

/** Whether the primary load balancer is known to exist. `clusterctl move` drops the status, but keeps the endpoint. */
export function isBuilt({ status, endpoint }: AwsCluster): boolean {
  return (status.primary.arn ?? status.primary.dnsName) !== undefined || isCloudHostname(endpoint.host ?? '');
}

export function networkLoadBalancersOf(cluster: AwsCluster): AwsLoadBalancer[] {
  return awsLoadBalancersOf(cluster).filter(({ loadBalancerType }) => loadBalancerType === 'nlb');
}
