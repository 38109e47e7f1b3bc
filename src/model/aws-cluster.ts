// AWSCluster and its Template. Absent values read as what the CRD and the provider make of them.
import { each, fields, integer, isFields, scalarText, text, textMap, texts, type Fields } from './json.ts';
import { clusterNameOf, readEndpoint, specOf, withMeta, type ApiEndpoint, type Meta } from './meta.ts';
import type { KubeObject, Labels } from './object.ts';
import { clusterMode, hasOtherManager, type SyncMode } from './switches.ts';

export interface AwsHealthCheck {
  /** In capitals. */
  protocol: string;
  /** As written: a number or `traffic-port`. */
  port: string | undefined;
  path: string | undefined;
  interval: number;
  timeout: number;
  healthyThreshold: number;
  unhealthyThreshold: number;
}

export interface AwsListener {
  field: string;
  port: number;
  healthCheck: AwsHealthCheck;
  targetGroupIpType: string | undefined;
}

export interface AwsLoadBalancer {
  field: string;
  name: string | undefined;
  /** classic, nlb, alb, elb or disabled. */
  loadBalancerType: string;
  /** internet-facing or internal. */
  scheme: string;
  subnets: readonly string[];
  /** The API listener's. */
  healthCheck: AwsHealthCheck;
  /** `healthCheckProtocol` as written. */
  healthCheckProtocol: string | undefined;
  /** The additional ones. */
  listeners: readonly AwsListener[];
  crossZone: boolean;
  preserveClientIp: boolean;
  disableHostsRewrite: boolean;
  securityGroups: readonly string[];
  hasIngressRules: boolean;
  /** The `ingressRules` that apply to TCP. */
  tcpIngress: readonly AwsIngressRule[];
  targetGroupIpType: string | undefined;
}

export interface AwsIngressRule {
  fromPort: number;
  toPort: number;
  /** IPv6 ones too. */
  cidrs: readonly string[];
}

export interface AwsSubnet {
  /** `resourceID`, else `id`. */
  id: string | undefined;
  zone: string | undefined;
  public: boolean;
  /** In a Local or Wavelength Zone. */
  edge: boolean;
}

export interface AwsLoadBalancerStatus {
  arn: string | undefined;
  name: string | undefined;
  dnsName: string | undefined;
  hasSecurityGroups: boolean;
}

export interface AwsCluster extends Meta {
  type: 'aws-cluster';
  template: boolean;
  /** The field path of the spec. */
  at: string;
  clusterName: string | undefined;
  /** `own` or `none`. */
  mode: SyncMode;
  region: string | undefined;
  vpcId: string | undefined;
  ipv6: boolean;
  subnets: readonly AwsSubnet[];
  identityRef: { kind: string; name: string };
  additionalTags: Labels;
  endpoint: ApiEndpoint;
  primary: AwsLoadBalancer;
  secondary: AwsLoadBalancer | undefined;
  status: { ready: boolean; primary: AwsLoadBalancerStatus; secondary: AwsLoadBalancerStatus };
}

export const DEFAULT_IDENTITY = { kind: 'AWSClusterControllerIdentity', name: 'default' } as const;

function readHealthCheck(check: Fields, protocol: unknown, path: unknown): AwsHealthCheck {
  return {
    protocol: text(protocol) ?? 'TCP',
    port: text(scalarText(check.port)),
    path: text(path),
    interval: integer(check.intervalSeconds) ?? 5,
    timeout: integer(check.timeoutSeconds) ?? 4,
    healthyThreshold: integer(check.thresholdCount) ?? 2,
    unhealthyThreshold: integer(check.unhealthyThresholdCount) ?? 6,
  };
}

function readListener(listener: Fields, field: string): AwsListener {
  const check = fields(listener.healthCheck);
  return {
    field,
    port: integer(listener.port) ?? NaN,
    healthCheck: readHealthCheck(check, check.protocol, check.path),
    targetGroupIpType: text(listener.targetGroupIPType),
  };
}

function readLoadBalancer(block: Fields, field: string): AwsLoadBalancer {
  const protocol = text(block.healthCheckProtocol);
  return {
    field,
    name: text(block.name),
    loadBalancerType: text(block.loadBalancerType) ?? 'classic',
    scheme: text(block.scheme)?.toLowerCase() ?? 'internet-facing',
    subnets: texts(block.subnets),
    healthCheck: readHealthCheck(fields(block.healthCheck), protocol, protocol?.startsWith('HTTP') && '/readyz'),
    healthCheckProtocol: protocol,
    listeners: each(block.additionalListeners, (it, i) => readListener(it, `${field}.additionalListeners[${i}]`)),
    crossZone: block.crossZoneLoadBalancing === true,
    preserveClientIp: block.preserveClientIP === true,
    disableHostsRewrite: block.disableHostsRewrite === true,
    securityGroups: texts(block.additionalSecurityGroups),
    hasIngressRules: Array.isArray(block.ingressRules) && block.ingressRules.length > 0,
    tcpIngress: each(block.ingressRules, readTcpIngress).flat(),
    targetGroupIpType: text(block.targetGroupIPType),
  };
}

/** The protocol `-1` stands for every protocol and every port. */
function readTcpIngress(rule: Fields): AwsIngressRule[] {
  const protocol = scalarText(rule.protocol);
  if (['udp', 'icmp', '58', '4', '50'].includes(protocol)) return [];
  const ports = protocol === '-1' ? {} : rule;
  const cidrs = [...texts(rule.cidrBlocks), ...texts(rule.ipv6CidrBlocks)];
  return [{ fromPort: integer(ports.fromPort) ?? 0, toPort: integer(ports.toPort) ?? Infinity, cidrs }];
}

function readSubnet(subnet: Fields): AwsSubnet {
  return {
    id: text(subnet.resourceID) ?? text(subnet.id),
    zone: text(subnet.availabilityZone),
    public: subnet.isPublic === true,
    edge: subnet.zoneType === 'local-zone' || subnet.zoneType === 'wavelength-zone',
  };
}

function readStatus(value: unknown): AwsLoadBalancerStatus {
  const { arn, name, dnsName, securityGroupIds } = fields(value);
  return {
    arn: text(arn),
    name: text(name),
    dnsName: text(dnsName),
    hasSecurityGroups: texts(securityGroupIds).length > 0,
  };
}

export function readAwsCluster(object: KubeObject): AwsCluster {
  const { spec, at, template } = specOf(object);
  const network = fields(spec.network);
  const identity = fields(spec.identityRef ?? DEFAULT_IDENTITY);
  const secondary = spec.secondaryControlPlaneLoadBalancer;
  const { ready, networkStatus } = fields(object.status);
  const cluster: AwsCluster = withMeta(object, {
    type: 'aws-cluster',
    template,
    at,
    clusterName: clusterNameOf(object),
    mode: 'none',
    region: text(spec.region),
    vpcId: text(fields(network.vpc).id),
    ipv6: isFields(fields(network.vpc).ipv6),
    subnets: each(network.subnets, readSubnet),
    identityRef: { kind: text(identity.kind) ?? '', name: text(identity.name) ?? '' },
    additionalTags: textMap(spec.additionalTags),
    endpoint: readEndpoint(spec.controlPlaneEndpoint),
    primary: readLoadBalancer(fields(spec.controlPlaneLoadBalancer), `${at}.controlPlaneLoadBalancer`),
    secondary: isFields(secondary) ? readLoadBalancer(secondary, `${at}.secondaryControlPlaneLoadBalancer`) : undefined,
    status: {
      ready: ready === true,
      primary: readStatus(fields(networkStatus).apiServerElb),
      secondary: readStatus(fields(networkStatus).secondaryAPIServerELB),
    },
  } as const);
  cluster.mode = clusterMode(cluster, false);
  return cluster;
}

/** The primary and the secondary. Under another manager there are none. */
export function awsLoadBalancersOf(cluster: AwsCluster): AwsLoadBalancer[] {
  if (hasOtherManager(cluster)) return [];
  return cluster.secondary ? [cluster.primary, cluster.secondary] : [cluster.primary];
}

/** Its own list, else the cluster's first subnet in each zone, chosen as the provider chooses. */
export function awsSubnetIds(cluster: AwsCluster, loadBalancer: AwsLoadBalancer): readonly string[] {
  if (loadBalancer.subnets.length > 0) return loadBalancer.subnets;
  const regional = cluster.subnets.filter((subnet) => !subnet.edge);
  const wantPublic = loadBalancer.scheme !== 'internal' || regional.every((subnet) => subnet.public);
  const byZone = new Map<string, string>();
  for (const { id, zone, public: isPublic } of regional) {
    if (id && isPublic === wantPublic && !byZone.has(zone ?? id)) byZone.set(zone ?? id, id);
  }
  return [...byZone.values()];
}
