// `spec.loadBalancerPoolMembers` of a VPC machine.
import {
  apiPortOf,
  endpointLoadBalancer,
  impliedLoadBalancers,
  type ImpliedLoadBalancer,
} from '../../model/implied.ts';
import type { PoolMembership } from '../../model/infra-machine.ts';
import { CONTROL_PLANE_NAME } from '../../model/names.ts';
import type { IbmCluster, InfraMachine } from '../../model/read.ts';
import { keyOf } from '../context-keys.ts';
import { inRange, PORTS, rangeFix, type Range } from '../../model/limits.ts';
import { compare, repeats } from '../lists.ts';
import type { RuleDefinition, Subject } from '../rule.ts';
import { invalidNumber, MANAGE_FIX, quote } from '../wording.ts';

const WEIGHTS: Range = [0, 100];

function identity({ loadBalancer, pool, port }: PoolMembership): string {
  return `${loadBalancer?.id ?? loadBalancer?.name ?? ''}/${pool?.id ?? pool?.name ?? ''}/${port}`;
}

function infraOf({ resource, context }: Subject<InfraMachine>): IbmCluster | undefined {
  const infra = context.inventory.infraClusterOf(resource);
  return infra?.type === 'ibm-cluster' && infra.kind === 'IBMVPCCluster' && infra.mode !== 'none' ? infra : undefined;
}

function loadBalancersOf(infra: IbmCluster): ImpliedLoadBalancer[] {
  return impliedLoadBalancers(infra, apiPortOf(infra, undefined).port);
}

/** Whether the provider adds this machine to the first pool of the endpoint's load balancer. */
export function joinsFirstPool({ memberships, labels }: InfraMachine): boolean {
  return memberships.length === 0 && CONTROL_PLANE_NAME in labels;
}

export const MEMBERSHIP_RULES: RuleDefinition<Subject<InfraMachine>>[] = [
  {
    id: 'pool-member-invalid',
    severity: 'error',
    summary: 'A pool membership lacks its load balancer or pool, or has a port or weight out of range.',
    reason: 'The schema sets no bounds. The cloud refuses the member, and the machine never becomes ready.',
    fix: 'set its name or id',
    check({ resource }, report) {
      for (const member of resource.memberships) {
        const { field, port, weight = 0 } = member;
        const within = identity(member);
        for (const key of resource.template ? [] : (['loadBalancer', 'pool'] as const)) {
          if (!member[key]) report(`${field}.${key}`, 'Required value', { within });
        }
        if (!inRange(port, PORTS))
          report(`${field}.port`, invalidNumber('port', port), { within, fix: rangeFix(port, PORTS) });
        if (!inRange(weight, WEIGHTS)) {
          report(`${field}.weight`, invalidNumber('weight', weight), { within, fix: rangeFix(weight, WEIGHTS) });
        }
      }
    },
  },
  {
    id: 'pool-member-duplicate',
    severity: 'warning',
    summary: 'A machine lists one pool and port twice.',
    reason: 'A pool holds an address and port once, so the second entry is most likely meant for another pool.',
    fix: 'remove it, or correct its pool',
    check({ resource }, report) {
      for (const member of repeats(resource.memberships, identity)) {
        report(member.field, 'An earlier entry has the same pool and port', {
          within: identity(member),
          reads: [member.field],
        });
      }
    },
  },
  {
    id: 'pool-member-unknown-pool',
    severity: 'warning',
    summary: "A membership names a pool that the cluster's spec does not give that load balancer.",
    reason: 'Unless someone made the pool by hand, the machine never becomes ready.',
    fix: "correct the name, or add the pool to the cluster's backendPools",
    check(subject, report) {
      const infra = subject.resource.memberships.length > 0 ? infraOf(subject) : undefined;
      if (!infra || infra.placeholders?.some((field) => field.endsWith('.name'))) return;
      const built = loadBalancersOf(infra).filter(({ reference, name }) => name && !reference);
      const pools = new Map(built.map((it) => [it.name, new Set(it.pools.map(({ name }) => name))]));
      for (const { field, loadBalancer, pool } of subject.resource.memberships) {
        if (!pool?.name || pool.id || pools.get(loadBalancer?.name)?.has(pool.name) !== false) continue;
        report(`${field}.pool.name`, `The cluster's load balancer has no pool ${quote(pool.name)}`, {
          restsOn: [keyOf(infra)],
          within: loadBalancer?.name,
        });
      }
    },
  },
  {
    id: 'pool-member-missing',
    severity: 'error',
    kinds: ['IBMVPCMachine'],
    summary: 'A control plane machine lists no pool, in a cluster with `spec.network`.',
    reason:
      'The provider then looks for the load balancer in `status.vpcEndpoint`, which it never sets with `spec.network`, and the machine never becomes ready. Where lbwarden sets it, the machine joins whichever pool the cloud lists first, which may be the ingress pool.',
    fix: "list the API pool in the control plane's IBMVPCMachineTemplate",
    check(subject, report, before) {
      const { resource } = subject;
      if (!joinsFirstPool(resource)) return;
      const infra = infraOf(subject);
      if (!infra?.traits.buildsAsListed) return;
      const hasEndpoint = infra.mode === 'own' || infra.status.vpcEndpoint.id !== undefined;
      if (hasEndpoint && endpointLoadBalancer(loadBalancersOf(infra))?.pools.length === 1) return;
      const message = hasEndpoint
        ? 'This control plane machine lists no pool, so the provider may add it to any, such as the ingress pool'
        : 'Required value: with spec.network the provider has no default pool for a control plane machine';
      // On an update it is a controller that adds the labels, and a denial would only stall it.
      const onlyWarn = hasEndpoint || before !== undefined || infra.mode !== 'observe';
      report('spec.loadBalancerPoolMembers', message, { id: '', onlyWarn, restsOn: [keyOf(infra)] });
    },
  },
  {
    id: 'pool-member-removed',
    severity: 'warning',
    when: 'update',
    kinds: ['IBMVPCMachine'],
    summary: 'An update removes a pool membership from a machine.',
    reason: 'The provider never removes the member from the pool.',
    fix: `remove the member in IBM Cloud, or ${MANAGE_FIX} to the cluster`,
    check(subject, report, before) {
      const { removed } = compare(subject.resource.memberships, before?.resource.memberships ?? [], identity);
      const lost = removed.find(({ port }) => inRange(port, PORTS));
      if (!lost || !before?.resource.providerId || (infraOf(subject)?.mode ?? 'observe') !== 'observe') return;
      const field = 'spec.loadBalancerPoolMembers';
      report(field, `The provider does not remove the machine from its pool on port ${lost.port}`, {
        reads: [field, 'metadata.labels'],
      });
    },
  },
];
