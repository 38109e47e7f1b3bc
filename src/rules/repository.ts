// Faults that only the audit of files can see. It tells these rules what it found through `context.files`.
import { routedHostname } from '../model/hosted.ts';
import { annotationField, DELETION_POLICY, RELEASED } from '../model/names.ts';
import type { Resource } from '../model/read.ts';
import { asksToManage, isReleased, retainsLoadBalancers } from '../model/switches.ts';
import type { RuleDefinition } from './rule.ts';

export const CLASS_PATCH_FAILED = 'class-patch-failed';
export const OWNED_SOURCE_REMOVED = 'owned-source-removed';

function ownsLoadBalancers(resource: Resource): boolean {
  if (resource.type === 'service') return resource.ours;
  if (resource.type === 'hosted') return asksToManage(resource) && routedHostname(resource, 'APIServer') !== undefined;
  return 'mode' in resource && resource.mode === 'own';
}

export const REPOSITORY_RULES: RuleDefinition[] = [
  {
    id: CLASS_PATCH_FAILED,
    severity: 'warning',
    when: 'audit',
    summary: 'A ClusterClass patch reads a variable without a value, or edits a list or item that its Template lacks.',
    reason: 'Cluster API then stops reconciling the topology, and creates or updates none of its objects.',
    fix: 'correct the patch, or guard it with enabledIf',
    check({ context }, report) {
      for (const { field, message } of context.files?.failedPatches ?? []) report(field, message);
    },
  },
  {
    id: OWNED_SOURCE_REMOVED,
    severity: 'warning',
    when: 'audit',
    kinds: ['IBMPowerVSCluster', 'IBMVPCCluster', 'AWSCluster', 'HostedCluster', 'HostedControlPlane', 'Service'],
    summary: 'A change removes an object whose load balancers lbwarden owns. Only `audit --old` reports it.',
    reason:
      'Once the object is pruned, the agent deletes its load balancers, and their host names cannot be got back. A new name or namespace is a removal too.',
    fix: `to keep them, first apply the annotation ${DELETION_POLICY}: retain`,
    check({ resource, context }, report) {
      if (!context.files?.removed || !ownsLoadBalancers(resource)) return;
      if (retainsLoadBalancers(resource) || isReleased(resource)) return;
      const reads = [annotationField(RELEASED), 'spec.services'];
      const message =
        resource.type === 'service'
          ? 'The change removes this Service or its type LoadBalancer, so lbwarden deletes its load balancer'
          : 'The change removes this object, and lbwarden deletes its load balancers with it';
      report('metadata.name', message, { reads });
    },
  },
];
