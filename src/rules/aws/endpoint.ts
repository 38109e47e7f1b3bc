import { isIP } from 'node:net';
import type { AwsHealthCheck, AwsLoadBalancer } from '../../model/aws-cluster.ts';
import { DEFAULT_API_PORT } from '../../model/implied.ts';
import type { AwsCluster } from '../../model/read.ts';
import { inRange, PORTS, rangeFix } from '../../model/limits.ts';
import { compare } from '../lists.ts';
import type { Report, Subject } from '../rule.ts';
import { quote } from '../wording.ts';
import { isJudged, type AwsRule } from './scope.ts';

const KINDS = ['AWSCluster'] as const;

function isHost(host: string): boolean {
  return /^[-\w.]+$/.test(host) || isIP(host.replace(/^\[|\]$/g, '')) > 0;
}

/** The stored cluster, once it has a usable endpoint and so a load balancer. */
function published(now: AwsCluster, before: Subject<AwsCluster> | undefined): AwsCluster | undefined {
  const { host, port = NaN } = before?.resource.endpoint ?? {};
  return host && isHost(host) && inRange(port, PORTS) && isJudged(now) ? before?.resource : undefined;
}

function pairsOf(now: AwsCluster, old: AwsCluster | undefined): [AwsLoadBalancer, AwsLoadBalancer][] {
  if (!old) return [];
  const primary: [AwsLoadBalancer, AwsLoadBalancer] = [now.primary, old.primary];
  return now.secondary && old.secondary?.name ? [primary, [now.secondary, old.secondary]] : [primary];
}

function checkListenerEdits(it: AwsLoadBalancer, old: AwsLoadBalancer, report: Report): void {
  const checkHealth = (field: string, is: AwsHealthCheck, was: AwsHealthCheck): void => {
    if (Object.values(is).join() === Object.values(was).join()) return;
    report(`${field}.healthCheck`, 'the provider never updates a health check', { reads: [field] });
  };
  checkHealth(it.field, it.healthCheck, old.healthCheck);
  const { pairs, removed } = compare(it.listeners, old.listeners, ({ port }) => port);
  for (const [{ field, healthCheck }, was] of pairs) {
    if (was) checkHealth(field, healthCheck, was.healthCheck);
    else report(field, 'running machines never join it', { fix: 'roll the control plane', reads: [field] });
  }
  const field = `${it.field}.additionalListeners`;
  for (const { port } of removed) {
    if (port !== DEFAULT_API_PORT) report(field, `the provider leaves port ${port} open`, { reads: [field] });
  }
}

export const AWS_ENDPOINT_RULES: AwsRule[] = [
  {
    id: 'aws-endpoint-invalid',
    severity: 'error',
    summary: 'The control plane endpoint is a URL, has a port out of range, or is half filled.',
    reason: "The schema lets these pass, and the provider's webhook then refuses every change to it.",
    fix: 'set a bare host and a port, or neither',
    check({ resource }, report) {
      if (!isJudged(resource)) return;
      const { host, port } = resource.endpoint;
      const field = `${resource.at}.controlPlaneEndpoint`;
      if (host !== undefined && !isHost(host)) report(`${field}.host`, `${quote(host)} is no host name`);
      if (!inRange(port ?? 1, PORTS)) report(`${field}.port`, 'is no port number', { fix: rangeFix(port, PORTS) });
      if (resource.template || (host === undefined) === (port === undefined)) return;
      report(`${field}.${host ? 'port' : 'host'}`, 'half an endpoint can never be completed');
    },
  },
  {
    id: 'aws-endpoint-port',
    severity: 'warning',
    kinds: KINDS,
    summary: 'The endpoint uses a port on which the network load balancer has no listener.',
    reason:
      "The provider publishes the Cluster's `apiServerPort`, but a network load balancer that it builds listens on 6443.",
    fix: `use ${DEFAULT_API_PORT}`,
    check({ resource, context }, report) {
      const { primary, endpoint, mode } = resource;
      if (!isJudged(resource) || primary.loadBalancerType !== 'nlb') return;
      const port = endpoint.port ?? (mode === 'own' ? undefined : context.inventory.clusterOf(resource)?.apiServerPort);
      if (!port || port === DEFAULT_API_PORT || primary.listeners.some((it) => it.port === port)) return;
      const field = endpoint.port ? 'spec.controlPlaneEndpoint.port' : 'spec.clusterNetwork.apiServerPort';
      report(field, `${endpoint.port ? 'the NLB' : 'set on the Cluster, but the NLB'} does not listen on ${port}`);
    },
  },
  {
    id: 'aws-endpoint-changed',
    severity: 'error',
    when: 'update',
    kinds: KINDS,
    summary: 'An update changes a published endpoint.',
    reason: 'Cluster API copies the endpoint once, so certificates and kubeconfigs keep the old one.',
    fix: 'put the old value back',
    check({ resource }, report, before) {
      const old = published(resource, before)?.endpoint;
      if (!old || (old.host === resource.endpoint.host && old.port === resource.endpoint.port)) return;
      report('spec.controlPlaneEndpoint', 'clients keep the published one', { reads: ['spec.controlPlaneEndpoint'] });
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
    fix: 'put the old value back',
    check({ resource }, report, before) {
      if (!before || !isJudged(resource) || !isJudged(before.resource)) return;
      const old = before.resource;
      // Before there is an endpoint, there may be no load balancer yet either.
      const details = { onlyWarn: !published(resource, before) };
      const fixed = (field: string, is: unknown, was: unknown): void => {
        if (is !== was) report(field, 'an existing load balancer cannot follow', details);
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
    summary: 'An update changes listeners or health checks in a way that the provider does not carry out.',
    reason:
      'It only adds listeners and target groups, and leaves a new target group empty until machines are replaced.',
    fix: 'change it in AWS too',
    check({ resource }, report, before) {
      for (const [it, old] of resource.mode === 'own' ? [] : pairsOf(resource, published(resource, before))) {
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
    fix: 'look at the load balancer in AWS',
    check({ resource }, report) {
      const { status, endpoint, primary, secondary, mode } = resource;
      if (!status.ready || resource.deleting || !isJudged(resource) || primary.loadBalancerType === 'disabled') return;
      if (!endpoint.host) report('status.ready', 'ready, but there is no endpoint');
      else if (mode !== 'own' && (!status.primary.dnsName || (secondary && !status.secondary.dnsName))) {
        report('status.networkStatus', `ready, but the ${status.primary.dnsName ? 'secondary' : 'primary'} is missing`);
      }
    },
  },
];
