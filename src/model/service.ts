import { METRICS_PROXY, PUBLISHED_SERVICES } from './hosted.ts';
import { each, fields, integer, nonZero, text, textMap, texts, type Fields } from './json.ts';
import { ROUTER } from './kinds.ts';
import { withMeta, type Meta } from './meta.ts';
import { OUR_FINALIZER, OUR_NAME, OUR_SERVICE_CLASS, SOURCE_RANGES } from './names.ts';
import type { KubeObject, Labels } from './object.ts';
import { commaList, NO_OPTIONS, readServiceOptions, type ServiceOptions } from './service-options.ts';
import { isOperatorOwned } from './workload.ts';

export interface ServicePort {
  field: string;
  /** '' for the unnamed one. */
  name: string;
  port: number;
  /** TCP, UDP or SCTP. */
  protocol: string;
  targetPort: number | string;
  nodePort: number | undefined;
}

export interface Service extends Meta {
  type: 'service';
  /** `spec.type`. */
  serviceType: string;
  loadBalancerClass: string | undefined;
  /** Of type LoadBalancer and of our class. */
  ours: boolean;
  /** HyperShift's control plane operator made it. */
  operatorOwned: boolean;
  ports: readonly ServicePort[];
  selector: Labels;
  /** `externalTrafficPolicy: Local`. */
  local: boolean;
  healthCheckNodePort: number | undefined;
  allocatesNodePorts: boolean;
  /** `spec.loadBalancerSourceRanges`, else the older annotation. */
  sourceRanges: readonly string[];
  loadBalancerIp: string | undefined;
  clientIpAffinity: boolean;
  ipFamilies: readonly string[];
  options: ServiceOptions;
  ingress: readonly { hostname: string | undefined; ip: string | undefined }[];
}

export const ROUTER_SERVICES: readonly string[] = [ROUTER, 'private-router'];
const HYPERSHIFT_SERVICES = new Set([...PUBLISHED_SERVICES.values(), METRICS_PROXY, ...ROUTER_SERVICES]);

/** A label of ours marks a Service that the agent made. */
function concernsUs(metadata: Fields, spec: Fields): boolean {
  if (spec.type === 'LoadBalancer' || HYPERSHIFT_SERVICES.has(text(metadata.name) ?? '')) return true;
  if (texts(metadata.finalizers).includes(OUR_FINALIZER)) return true;
  return Object.entries(fields(metadata.labels)).some(([key, value]) => key.startsWith(OUR_NAME) || value === OUR_NAME);
}

function readPort(entry: Fields, index: number): ServicePort {
  const port = integer(entry.port) ?? NaN;
  return {
    field: `spec.ports[${index}]`,
    name: text(entry.name) ?? '',
    port,
    protocol: text(entry.protocol) ?? 'TCP',
    targetPort: text(entry.targetPort) ?? nonZero(entry.targetPort) ?? port,
    nodePort: nonZero(entry.nodePort),
  };
}

export function readService(object: KubeObject): Service | undefined {
  const spec = fields(object.spec);
  if (!concernsUs(fields(object.metadata), spec)) return undefined;
  const { ingress } = fields(fields(object.status).loadBalancer);
  const service: Service = withMeta(object, {
    type: 'service',
    serviceType: text(spec.type) ?? 'ClusterIP',
    loadBalancerClass: text(spec.loadBalancerClass),
    ours: spec.type === 'LoadBalancer' && spec.loadBalancerClass === OUR_SERVICE_CLASS,
    operatorOwned: isOperatorOwned(object),
    ports: each(spec.ports, readPort),
    selector: textMap(spec.selector),
    local: spec.externalTrafficPolicy === 'Local',
    healthCheckNodePort: nonZero(spec.healthCheckNodePort),
    allocatesNodePorts: spec.allocateLoadBalancerNodePorts !== false,
    sourceRanges: texts(spec.loadBalancerSourceRanges).map((range) => range.trim()),
    loadBalancerIp: text(spec.loadBalancerIP),
    clientIpAffinity: spec.sessionAffinity === 'ClientIP',
    ipFamilies: texts(spec.ipFamilies),
    options: NO_OPTIONS,
    ingress: each(ingress, ({ hostname, ip }) => ({ hostname: text(hostname), ip: text(ip) })),
  } as const);
  if (service.serviceType === 'LoadBalancer') service.options = readServiceOptions(service.annotations);
  if (service.sourceRanges.length === 0) service.sourceRanges = commaList(service.annotations[SOURCE_RANGES]);
  return service;
}
