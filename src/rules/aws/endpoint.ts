import type { AwsHealthCheck, AwsLoadBalancer } from '../../model/aws-cluster.ts';
import { DEFAULT_API_PORT } from '../../model/implied.ts';
import type { AwsCluster } from '../../model/read.ts';
import { hasOtherManager } from '../../model/switches.ts';
import { clusterKeys } from '../context-keys.ts';
import { checkEndpointSyntax, endpointField, isSameEndpoint, isUsable } from '../endpoint.ts';
import { compare } from '../lists.ts';
import type { Report, Subject } from '../rule.ts';
import { isBuilt, type AwsRule } from './scope.ts';

const KINDS = ['AWSCluster'] as const;

/** The stored cluster, if its load balancer is known to exist. */
function builtBefore(now: AwsCluster, before: Subject<AwsCluster> | undefined): AwsCluster | undefined {
  return before && isBuilt(before.resource) && !hasOtherManager(now) ? before.resource : undefined;
}

function pairsOf(now: AwsCluster, old: AwsCluster | undefined): [AwsLoadBalancer, AwsLoadBalancer][] {
  if (!old) return [];
  const primary: [AwsLoadBalancer, AwsLoadBalancer] = [now.primary, old.primary];
  return now.secondary && old.secondary?.name ? [primary, [now.secondary, old.secondary]] : [primary];
}

function checkListenerEdits(it: AwsLoadBalancer, old: AwsLoadBalancer, report: Report): void {
  const checkHealth = (field: string, is: AwsHealthCheck, was: AwsHealthCheck): void => {
    if (Object.values(is).join() === Object.values(was).join()) return;
    report(`${field}.healthCheck`, 'The provider does not update an existing health check', { reads: [field] });
  };
  checkHealth(it.field, it.healthCheck, old.healthCheck);
  const { pairs, removed } = compare(it.listeners, old.listeners, ({ port }) => port);
  for (const [{ field, healthCheck }, was] of pairs) {
    if (was) checkHealth(field, healthCheck, was.healthCheck);
    else
      report(field, 'The provider does not add running machines to a new listener', {
        fix: 'roll out the control plane machines afterwards',
        reads: [field],
      });
  }
  const field = `${it.field}.additionalListeners`;
  for (const { port } of removed) {
    if (port !== DEFAULT_API_PORT)
      report(field, `The provider does not delete the listener on port ${port}`, { reads: [field] });
  }
}

/** The provider compares only the number of subnets. */
function checkSubnetEdit({ field, subnets }: AwsLoadBalancer, old: AwsLoadBalancer, report: Report): void {
  if (subnets.length !== old.subnets.length || subnets.toSorted().join() === old.subnets.toSorted().join()) return;
  const message = 'The provider updates subnets only when their number changes';
  report(`${field}.subnets`, message, { reads: [`${field}.subnets`] });
}

export const AWS_ENDPOINT_RULES: AwsRule[] = [
  {
    id: 'aws-endpoint-invalid',
    severity: 'error',
    summary: 'The control plane endpoint is a URL, has a port out of range, or is half filled.',
    reason: "The schema lets these pass, and the provider's webhook then refuses every change to it.",
    fix: 'set both a host and a port, or neither',
    check({ resource }, report) {
      if (hasOtherManager(resource)) return;
      const { host, port } = resource.endpoint;
      checkEndpointSyntax(resource, report);
      if (resource.template || (host === undefined) === (port === undefined)) return;
      const message = "Required value: the provider's webhook does not allow a half-filled endpoint to be completed";
      report(`${endpointField(resource)}.${host ? 'port' : 'host'}`, message);
    },
  },
  {
    id: 'aws-endpoint-preset',
    severity: 'warning',
    kinds: KINDS,
    summary: "An AWSCluster that the provider manages has a DNS name of the user's own as its endpoint.",
    reason:
      'With an endpoint set, the provider creates no load balancer, and the endpoint can never be changed. It works only if a load balancer of that name exists already. lbwarden does build one for a cluster that it manages.',
    fix: 'create the AWSCluster without an endpoint, unless its load balancer exists',
    check({ resource }, report) {
      const { endpoint, mode, primary } = resource;
      if (!isUsable(endpoint) || mode === 'own' || hasOtherManager(resource)) return;
      if (primary.loadBalancerType === 'disabled' || isBuilt(resource)) return;
      const details = { reads: [`${primary.field}.loadBalancerType`] };
      report(
        `${endpointField(resource)}.host`,
        'The provider creates no load balancer when an endpoint is already set',
        details,
      );
    },
  },
  {
    id: 'aws-endpoint-port',
    severity: 'warning',
    kinds: KINDS,
    summary: 'The endpoint uses a port on which the load balancer has no listener.',
    reason:
      "The provider publishes the Cluster's `apiServerPort`, but a network load balancer that it builds listens on 6443. A classic one listens on the Cluster's port.",
    fix: `use ${DEFAULT_API_PORT}`,
    check({ resource, context }, report) {
      const { primary, endpoint, mode } = resource;
      const network = primary.loadBalancerType === 'nlb';
      if (hasOtherManager(resource) || !(network || primary.loadBalancerType === 'classic')) return;
      const cluster = context.inventory.clusterOf(resource);
      const port = endpoint.port ?? (mode === 'own' ? undefined : cluster?.apiServerPort);
      const served = network ? DEFAULT_API_PORT : cluster && (cluster.apiServerPort ?? DEFAULT_API_PORT);
      if (!port || !served || port === served || (network && primary.listeners.some((it) => it.port === port))) return;
      const field = endpoint.port ? `${endpointField(resource)}.port` : 'spec.clusterNetwork.apiServerPort';
      const fix = endpoint.port
        ? `create the AWSCluster with port ${served}, as a stored endpoint cannot change`
        : `set it to ${served}`;
      const message = endpoint.port
        ? `The load balancer has no listener on port ${port}`
        : `The Cluster sets API port ${port}, on which the network load balancer has no listener`;
      report(field, message, { fix, restsOn: clusterKeys(resource, context.inventory) });
    },
  },
  {
    id: 'aws-endpoint-changed',
    severity: 'error',
    when: 'update',
    kinds: KINDS,
    summary: 'An update changes a published endpoint.',
    reason: 'Cluster API copies the endpoint once, so certificates and kubeconfigs keep the old one.',
    fix: 'restore the previous value',
    check({ resource }, report, before) {
      const old = before?.resource.endpoint;
      if (!old || isSameEndpoint(old, resource.endpoint) || !isUsable(old) || hasOtherManager(resource)) return;
      const field = endpointField(resource);
      report(field, 'The endpoint cannot change once it is set, as certificates and kubeconfigs keep it', {
        reads: [field],
      });
    },
  },
  {
    id: 'aws-setting-immutable',
    severity: 'error',
    when: 'update',
    kinds: KINDS,
    summary:
      "An update changes the region, the VPC, or a load balancer's type, name or scheme, or removes the secondary.",
    reason:
      "The load balancer behind the published endpoint would be lost. The provider's webhook misses `classic` to `nlb`.",
    fix: 'restore the previous value',
    check({ resource }, report, before) {
      if (!before || hasOtherManager(resource) || hasOtherManager(before.resource)) return;
      const old = before.resource;
      // Until the load balancer is known to exist, the change may still work.
      const details = { onlyWarn: !builtBefore(resource, before) };
      const fixed = (field: string, is: unknown, was: unknown): void => {
        if (is !== was) report(field, 'An existing load balancer cannot follow this change', details);
      };
      fixed('spec.region', resource.region, old.region ?? resource.region);
      fixed('spec.network.vpc.id', resource.vpcId, old.vpcId ?? resource.vpcId);
      if (old.secondary?.name) fixed(old.secondary.field, resource.secondary !== undefined, true);
      for (const [it, was] of pairsOf(resource, old)) {
        for (const key of ['loadBalancerType', 'name', 'scheme'] as const)
          fixed(`${it.field}.${key}`, it[key], was[key]);
      }
    },
  },
  {
    id: 'aws-edit-not-applied',
    severity: 'warning',
    when: 'update',
    kinds: KINDS,
    summary: 'An update changes listeners, health checks or subnets in a way that the provider does not carry out.',
    reason:
      'It only adds listeners and target groups, and leaves a new target group empty until machines are replaced. It does not notice a subnet that replaces another.',
    fix: 'make the same change in AWS',
    check({ resource }, report, before) {
      for (const [it, old] of resource.mode === 'own' ? [] : pairsOf(resource, builtBefore(resource, before))) {
        checkSubnetEdit(it, old, report);
        if (it.loadBalancerType === 'nlb' && old.loadBalancerType === 'nlb') checkListenerEdits(it, old, report);
      }
    },
  },
  {
    id: 'aws-ready-without-endpoint',
    severity: 'error',
    when: 'audit',
    kinds: KINDS,
    summary: 'An AWSCluster is marked ready without an endpoint, or without one of its load balancers.',
    reason: 'Machines start as soon as it is ready, and then cannot reach the API.',
    fix: 'check the load balancer in AWS',
    check({ resource }, report) {
      const { status, endpoint, primary, secondary, mode } = resource;
      if (!status.ready || resource.deleting || hasOtherManager(resource) || primary.loadBalancerType === 'disabled')
        return;
      if (!endpoint.host) report('status.ready', 'The cluster is ready, but has no control plane endpoint');
      else if (mode !== 'own' && (!status.primary.dnsName || (secondary && !status.secondary.dnsName))) {
        report(
          'status.networkStatus',
          `The cluster is ready, but its ${status.primary.dnsName ? 'secondary' : 'primary'} load balancer is missing`,
        );
      }
    },
  },
];
