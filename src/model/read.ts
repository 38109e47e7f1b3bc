import { readAwsCluster, type AwsCluster } from './aws-cluster.ts';
import { readCluster, readMachine, type Cluster, type Machine } from './cluster-api.ts';
import { readEndpointSlice, type EndpointSlice } from './endpoint-slice.ts';
import { readHosted, type Hosted } from './hosted.ts';
import { readIbmCluster, type IbmCluster } from './ibm-cluster.ts';
import { readInfraMachine, type InfraMachine } from './infra-machine.ts';
import { fields, text } from './json.ts';
import { findKind, type KindName } from './kinds.ts';
import { readNode, type ClusterNode } from './node.ts';
import type { KubeObject } from './object.ts';
import { readObservation, type Observation } from './observation.ts';
import { findPlaceholders } from './placeholders.ts';
import { readService, type Service } from './service.ts';
import { readWorkload, type Workload } from './workload.ts';

export type { AwsCluster, Cluster, ClusterNode, Hosted, IbmCluster, InfraMachine, Machine, Service, Workload };

export type InfraCluster = IbmCluster | AwsCluster;
export type Resource =
  | InfraCluster
  | InfraMachine
  | Cluster
  | Machine
  | Hosted
  | Service
  | ClusterNode
  | Workload
  | EndpointSlice
  | Observation;

const READERS: Record<KindName, (object: KubeObject) => Resource | undefined> = {
  IBMPowerVSCluster: readIbmCluster,
  IBMPowerVSClusterTemplate: readIbmCluster,
  IBMVPCCluster: readIbmCluster,
  IBMVPCClusterTemplate: readIbmCluster,
  AWSCluster: readAwsCluster,
  AWSClusterTemplate: readAwsCluster,
  IBMPowerVSMachine: readInfraMachine,
  IBMPowerVSMachineTemplate: readInfraMachine,
  IBMVPCMachine: readInfraMachine,
  IBMVPCMachineTemplate: readInfraMachine,
  AWSMachine: readInfraMachine,
  AWSMachineTemplate: readInfraMachine,
  Cluster: readCluster,
  Machine: readMachine,
  HostedCluster: readHosted,
  HostedControlPlane: readHosted,
  Service: readService,
  Node: readNode,
  Deployment: readWorkload,
  DaemonSet: readWorkload,
  EndpointSlice: readEndpointSlice,
  LoadBalancerSync: readObservation,
};

/** Undefined when the object is of no concern to lbwarden. Malformed input never makes it throw. */
export function read(object: KubeObject): Resource | undefined {
  const { apiVersion, kind: kindName, metadata } = fields(object);
  const kind = findKind(text(apiVersion) ?? '', text(kindName) ?? '');
  if (!kind || kind.names?.includes(text(fields(metadata).name) ?? '') === false) return undefined;
  const resource = READERS[kind.kind as KindName](object);
  // The same text, but one shared string: comparing and looking up a parsed copy reads all its characters.
  if (resource) resource.kind = kind.kind;
  return resource;
}

/** For an object from a file: also notes its `${VARIABLE}` placeholders, which the rules then skip. */
export function readManifest(object: KubeObject): Resource | undefined {
  const resource = read(object);
  if (!resource) return undefined;
  const placeholders = findPlaceholders(object);
  if (placeholders.length > 0) resource.placeholders = placeholders;
  return resource;
}
