// Cluster API's own Cluster and Machine, in v1beta1 and v1beta2.
import { fields, nonZero, text } from './json.ts';
import { clusterNameOf, withMeta, type Meta } from './meta.ts';
import { CONTROL_PLANE } from './names.ts';
import { internalDnsNames } from './node.ts';
import type { KubeObject } from './object.ts';
import type { Cloud } from './provider-id.ts';

export interface InfrastructureRef {
  kind: string;
  name: string;
}

export interface Cluster extends Meta {
  type: 'cluster';
  paused: boolean;
  apiServerPort: number | undefined;
  /** Under a ClusterClass it is set only once the infrastructure cluster exists. */
  infrastructureRef: InfrastructureRef | undefined;
}

export interface Machine extends Meta {
  type: 'machine';
  cloud: Cloud;
  clusterName: string | undefined;
  infrastructureRef: InfrastructureRef;
  controlPlane: boolean;
  providerId: string | undefined;
  nodeName: string | undefined;
  dnsNames: readonly string[];
}

export const MACHINE_CLOUDS = new Map<string, Cloud>([
  ['IBMPowerVSMachine', 'powervs'],
  ['IBMVPCMachine', 'vpc'],
  ['AWSMachine', 'aws'],
]);

function readRef(value: unknown): InfrastructureRef | undefined {
  const kind = text(fields(value).kind);
  const name = text(fields(value).name);
  return kind && name ? { kind, name } : undefined;
}

export function readCluster(object: KubeObject): Cluster {
  const spec = fields(object.spec);
  return withMeta(object, {
    type: 'cluster',
    paused: spec.paused === true,
    apiServerPort: nonZero(fields(spec.clusterNetwork).apiServerPort),
    infrastructureRef: readRef(spec.infrastructureRef),
  } as const);
}

/** Undefined for another provider's Machine. */
export function readMachine(object: KubeObject): Machine | undefined {
  const spec = fields(object.spec);
  const infrastructureRef = readRef(spec.infrastructureRef);
  const cloud = infrastructureRef && MACHINE_CLOUDS.get(infrastructureRef.kind);
  if (!cloud) return undefined;
  return withMeta(object, {
    type: 'machine',
    cloud,
    clusterName: text(spec.clusterName) ?? clusterNameOf(object),
    infrastructureRef,
    controlPlane: CONTROL_PLANE in fields(fields(object.metadata).labels),
    providerId: text(spec.providerID),
    nodeName: text(fields(fields(object.status).nodeRef).name),
    dnsNames: internalDnsNames(fields(object.status)),
  } as const);
}
