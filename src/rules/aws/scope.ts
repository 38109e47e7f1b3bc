import type { AwsLoadBalancer } from '../../model/aws-cluster.ts';
import { MANAGED_BY } from '../../model/names.ts';
import type { AwsCluster } from '../../model/read.ts';
import type { RuleDefinition, Subject } from '../rule.ts';

export type AwsRule = RuleDefinition<Subject<AwsCluster>>;

/** Another manager brings its own endpoint, and reads the spec as it likes. */
export function isJudged({ mode, annotations }: AwsCluster): boolean {
  return mode === 'own' || !(MANAGED_BY in annotations);
}

export function loadBalancersOf(cluster: AwsCluster): AwsLoadBalancer[] {
  if (!isJudged(cluster)) return [];
  return cluster.secondary ? [cluster.primary, cluster.secondary] : [cluster.primary];
}

export function networkLoadBalancersOf(cluster: AwsCluster): AwsLoadBalancer[] {
  return loadBalancersOf(cluster).filter(({ loadBalancerType }) => loadBalancerType === 'nlb');
}
