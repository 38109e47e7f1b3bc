// The AWS machine controller finds a load balancer by this name alone, so it has to be the provider's to the letter.
import { blake2b } from '@noble/hashes/blake2.js';
import type { AwsLoadBalancer } from './aws-cluster.ts';

const MAX_NAME = 32;
const HASH_SUFFIX = '-k8s';

/** `clusterName` is the Cluster's, never the AWSCluster's. */
export function awsLoadBalancerName(loadBalancer: AwsLoadBalancer, namespace: string, clusterName: string): string {
  if (loadBalancer.name) return loadBalancer.name;
  const base = loadBalancer.loadBalancerType === 'classic' ? clusterName : `${namespace}-${clusterName}`;
  const name = `${base.replaceAll('.', '-')}-apiserver`;
  if (name.length <= MAX_NAME) return name;
  const digest = blake2b(new TextEncoder().encode(base), { dkLen: MAX_NAME - HASH_SUFFIX.length });
  return Array.from(digest, (byte) => (byte % 36).toString(36)).join('') + HASH_SUFFIX;
}
