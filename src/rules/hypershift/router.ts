import { ROUTER } from '../../model/kinds.ts';
import type { Service, Workload } from '../../model/read.ts';
import { ROUTER_SERVICES } from '../../model/service.ts';
import { controlPlaneKeys } from '../context-keys.ts';
import type { RuleDefinition, Subject } from '../rule.ts';
import { MANAGE_FIX } from '../wording.ts';

function isRouter({ resource, context }: Subject<Service | Workload>): boolean {
  const named = resource.type === 'service' ? ROUTER_SERVICES.includes(resource.name) : resource.name === ROUTER;
  return named && context.inventory.controlPlaneIn(resource.namespace) !== undefined;
}

// Neither rule applies to an update, as that would block the clean-up of a router that is already there.
export const ROUTER_RULES: RuleDefinition<Subject<Service | Workload>>[] = [
  {
    id: 'router-forbidden',
    severity: 'error',
    summary: "A router Service or Deployment that is not the operator's is in an IBMCloud control plane's namespace.",
    reason:
      'This platform publishes Routes without a router. The Service orders a load balancer with nothing behind it, and the operator deletes both.',
    fix: `to publish its Routes, ${MANAGE_FIX} to the HostedCluster`,
    check(subject, report, before) {
      if (before || subject.resource.operatorOwned || !isRouter(subject)) return;
      report('metadata.name', 'A control plane on IBMCloud must not have a router', {
        restsOn: controlPlaneKeys(subject.resource),
      });
    },
  },
  {
    id: 'router-leftover',
    severity: 'warning',
    summary: 'An older control plane operator made a router.',
    reason: 'It is not needed, but that operator cannot become ready without it, so no policy can deny it.',
    fix: 'upgrade the hosted cluster, which removes it',
    check(subject, report, before) {
      if (before || !subject.resource.operatorOwned || !isRouter(subject)) return;
      report('metadata.name', 'An older control plane operator created this router, which IBMCloud does not need', {
        onlyWarn: true,
      });
    },
  },
];
