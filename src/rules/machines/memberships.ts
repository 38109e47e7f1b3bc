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
import { quote } from '../wording.ts';

const WEIGHTS: Range = [0, 100];

function identity({ loadBalancer, pool, port }: PoolMembership): string {
  return `${loadBalancer?.id ?? loadBalancer?.name ?? ''}/${pool?.id ?? pool?.name ?? ''}/${port}`;
}

function infraOf({ resource, context }: Subject<InfraMachine>): IbmCluster | undefined {
  const infra = context.inventory.infraClusterOf(resource);
  return infra?.type === 'ibm-cluster' && infra.family === 'vpc' && infra.mode !== 'none' ? infra : undefined;
}

function loadBalancersOf(infra: IbmCluster): ImpliedLoadBalancer[] {
  return impliedLoadBalancers(infra, apiPortOf(infra, undefined).port);
}

export const MEMBERSHIP_RULES: RuleDefinition<Subject<InfraMachine>>[] = [
  {
    id: 'pool-member-invalid',
    severity: 'error',
    summary: 'A pool membership lacks its load balancer or pool, or has a port or weight out of range.',
    reason: 'The schema sets no bounds. The cloud refuses the member, and the machine never becomes ready.',
    fix: 'give its name or id',
    check({ resource }, report) {
      for (const member of resource.memberships) {
        const { field, port, weight = 0 } = member;
        const within = identity(member);
        for (const key of resource.template ? [] : (['loadBalancer', 'pool'] as const)) {
          if (!member[key]) report(`${field}.${key}`, `names no ${key}`, { within });
        }
        if (!inRange(port, PORTS)) report(`${field}.port`, 'is no port number', { within, fix: rangeFix(port, PORTS) });
        if (!inRange(weight, WEIGHTS)) {
          report(`${field}.weight`, 'is out of range', { within, fix: rangeFix(weight, WEIGHTS) });
        }
      }
    },
  },
  {
    id: 'pool-member-duplicate',
    severity: 'warning',
    summary: 'A machine lists one pool and port twice.',
    reason: 'A pool holds an address and port once, so the second entry is most likely meant for another pool.',
    fix: 'remove one',
    check({ resource }, report) {
      for (const member of repeats(resource.memberships, identity)) {
        report(member.field, 'repeats an earlier entry', { within: identity(member), reads: [member.field] });
      }
    },
  },
  {
    id: 'pool-member-unknown-pool',
    severity: 'warning',
    summary: "A membership names a pool that the cluster's spec does not give that load balancer.",
    reason: 'Unless someone made the pool by hand, the machine never becomes ready.',
    fix: 'check the name',
    check(subject, report) {
      const infra = subject.resource.memberships.length > 0 ? infraOf(subject) : undefined;
      if (!infra || infra.placeholders?.some((field) => field.endsWith('.name'))) return;
      const built = loadBalancersOf(infra).filter(({ reference, name }) => name && !reference);
      const pools = new Map(built.map((it) => [it.name, new Set(it.pools.map(({ name }) => name))]));
      for (const { field, loadBalancer, pool } of subject.resource.memberships) {
        if (!pool?.name || pool.id || pools.get(loadBalancer?.name)?.has(pool.name) !== false) continue;
        report(`${field}.pool.name`, `the cluster declares no pool ${quote(pool.name)}`, {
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
      'The provider then looks for the load balancer in `status.vpcEndpoint`, which it never sets in this shape, and the machine fails forever. Where lbwarden sets it, the machine joins whichever pool the cloud lists first.',
    fix: "list the API pool in the machine's Template",
    check(subject, report, before) {
      const { resource } = subject;
      if (resource.memberships.length > 0 || !(CONTROL_PLANE_NAME in resource.labels)) return;
      const infra = infraOf(subject);
      if (infra?.shape !== 'vpc-network') return;
      const hasEndpoint = infra.mode === 'own' || infra.status.vpcEndpoint.id !== undefined;
      if (hasEndpoint && endpointLoadBalancer(loadBalancersOf(infra))?.pools.length === 1) return;
      const message = hasEndpoint
        ? 'the provider would pick a pool at random'
        : 'the provider finds no pool for this machine';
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
    summary: 'An update takes a membership off a machine.',
    reason: 'The provider never removes the member from the pool.',
    fix: 'remove the member in the cloud, or annotate the cluster lbwarden.dev/sync: manage',
    check(subject, report, before) {
      const { removed } = compare(subject.resource.memberships, before?.resource.memberships ?? [], identity);
      const lost = removed.find(({ port }) => inRange(port, PORTS));
      if (!lost || !before?.resource.providerId || (infraOf(subject)?.mode ?? 'observe') !== 'observe') return;
      const field = 'spec.loadBalancerPoolMembers';
      report(field, `the machine stays in its pool on port ${lost.port}`, { reads: [field, 'metadata.labels'] });
    },
  },
  {
    id: 'machine-subnet-missing',
    severity: 'warning',
    kinds: ['IBMVPCMachine'],
    summary: 'A machine of a VPC cluster managed by lbwarden names no subnet.',
    reason:
      "The stock Template relies on a subnet that the provider's cluster controller makes, and that controller is idle here.",
    fix: "set it in the machine's Template",
    check(subject, report) {
      if (subject.resource.subnet || infraOf(subject)?.mode !== 'own') return;
      report('spec.primaryNetworkInterface.subnet', 'the cluster supplies none');
    },
  },
];
