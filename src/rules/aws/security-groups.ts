// The provider gives each load balancer a security group. On a cluster that lbwarden owns, only the spec can.
import { awsLoadBalancersOf, type AwsLoadBalancer } from '../../model/aws-cluster.ts';
import { MAX_SECURITY_GROUPS } from '../../model/limits.ts';
import type { AwsCluster } from '../../model/read.ts';
import { isBuilt, networkLoadBalancersOf, type AwsRule } from './scope.ts';

type Slot = 'primary' | 'secondary';

const slotOf = (cluster: AwsCluster, it: AwsLoadBalancer): Slot => (it === cluster.primary ? 'primary' : 'secondary');
const fieldOf = ({ field }: AwsLoadBalancer): string => `${field}.additionalSecurityGroups`;

/** Whether the load balancer in this slot is known to exist. Without a status, a published endpoint stands for both. */
function exists(cluster: AwsCluster, slot: Slot): boolean {
  const { status } = cluster;
  if (cluster[slot] === undefined) return false;
  return status.primary.arn === undefined ? isBuilt(cluster) : status[slot].arn !== undefined;
}

export const AWS_SECURITY_GROUP_RULES: AwsRule[] = [
  {
    id: 'aws-security-group-missing',
    severity: 'warning',
    kinds: ['AWSCluster', 'AWSClusterTemplate'],
    summary: 'A network load balancer that lbwarden is about to create has no security group.',
    reason: 'It admits every client, and AWS never gives a security group to one that was created without any.',
    fix: 'list one before it is created',
    check({ resource }, report, before) {
      for (const it of resource.mode === 'own' ? networkLoadBalancersOf(resource) : []) {
        if (it.securityGroups.length > 0 || exists(before?.resource ?? resource, slotOf(resource, it))) continue;
        const message = 'A load balancer created without a security group admits everyone, and can never get one';
        report(fieldOf(it), message, { within: it.field, reads: [`${resource.at}.controlPlaneEndpoint`] });
      }
    },
  },
  {
    id: 'aws-security-group-added',
    severity: 'error',
    when: 'update',
    kinds: ['AWSCluster'],
    summary: 'An update gives the first security group to a network load balancer that lbwarden created without one.',
    reason: 'AWS refuses the change, so the load balancer would stay open while the spec says otherwise.',
    fix: "restrict clients in the machines' security groups instead",
    check({ resource }, report, before) {
      const old = before?.resource;
      if (resource.mode !== 'own' || old?.mode !== 'own') return;
      for (const it of networkLoadBalancersOf(resource)) {
        const slot = slotOf(resource, it);
        if (it.securityGroups.length === 0 || old[slot]?.securityGroups.length !== 0) continue;
        if (!exists(old, slot) || old.status[slot].hasSecurityGroups) continue;
        const message = 'AWS cannot add a security group to a load balancer that was created without one';
        report(fieldOf(it), message, { reads: [fieldOf(it)] });
      }
    },
  },
  {
    id: 'aws-security-group-limit',
    severity: 'error',
    kinds: ['AWSCluster', 'AWSClusterTemplate'],
    unsafe: true,
    summary: 'A load balancer has more security groups than AWS allows.',
    reason: `The limit is ${MAX_SECURITY_GROUPS}. The provider attaches one of its own, and for its load balancers the rule only warns.`,
    fix: 'merge their rules into fewer groups',
    check({ resource }, report) {
      const owned = resource.mode === 'own';
      const room = MAX_SECURITY_GROUPS - Number(!owned);
      for (const it of awsLoadBalancersOf(resource)) {
        if (it.securityGroups.length <= room || new Set(it.securityGroups).size <= room) continue;
        const message = `Too many security groups: at most ${room}${owned ? '' : ", plus the provider's own"}`;
        report(fieldOf(it), message, { within: it.field, onlyWarn: !owned });
      }
    },
  },
];
