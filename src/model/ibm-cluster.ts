// IBMPowerVSCluster, IBMVPCCluster and their Templates. One apiVersion names two schemas, so shapes go by content.
import { MAX_ENTRIES, readFlatEntry, readUnionEntry, type LoadBalancerEntry } from './ibm-entry.ts';
import { readIbmStatus, type IbmClusterStatus, type Shape } from './ibm-status.ts';
import { capped, each, fields, isFields, reference, references, text, type Fields, type Reference } from './json.ts';
import { clusterNameOf, readEndpoint, specOf, withMeta, type Endpoint, type Meta } from './meta.ts';
import { CREATE_INFRA } from './names.ts';
import type { KubeObject } from './object.ts';
import { clusterMode, type SyncMode } from './switches.ts';

export type { Shape };

/** The network as the spec gives it. A union's `provision` block reads as a name. */
export interface IbmNetwork {
  /** The VPC's region, also on PowerVS. It is a user's text: check it before it enters a host name. */
  region: string | undefined;
  zone: string | undefined;
  vpc: Reference | undefined;
  /** On VPC, those of the control plane. Without `spec.network` there are none, only `zone`. */
  subnets: readonly Reference[];
  securityGroups: readonly Reference[];
  resourceGroup: Reference | undefined;
  workspace: Reference | undefined;
  powerVsNetwork: Reference | undefined;
}

/** What the provider does with each shape. Code outside the model reads these and never the shape itself. */
export interface ShapeTraits {
  /** The provider fills whichever pool the cloud lists first, so a second pool is unsafe. */
  fillsFirstPool: boolean;
  /** The spec gives a zone in place of subnets. */
  placesByZone: boolean;
  /** A pool that is no listener's default pool makes the provider fail every machine. */
  poolsNeedListeners: boolean;
  /** The provider makes every listener and pool tcp, and names the pools itself. */
  generatesPools: boolean;
  /** The provider attaches the security groups that a load balancer's entry lists. */
  attachesSecurityGroups: boolean;
  /** Each write to the cluster makes the provider reconcile all its machines, which fails while a load balancer is locked. */
  wakesMachines: boolean;
  /** The provider adds a machine to its pools again until the infrastructure machine itself is deleted. */
  restoresMembers: boolean;
}

const POWERVS: ShapeTraits = {
  fillsFirstPool: false,
  placesByZone: false,
  poolsNeedListeners: true,
  generatesPools: true,
  attachesSecurityGroups: false,
  wakesMachines: true,
  restoresMembers: true,
};
const VPC: ShapeTraits = {
  fillsFirstPool: false,
  placesByZone: false,
  poolsNeedListeners: false,
  generatesPools: false,
  attachesSecurityGroups: true,
  wakesMachines: false,
  restoresMembers: false,
};
const TRAITS: Record<Shape, ShapeTraits> = {
  'powervs-flat': POWERVS,
  'powervs-union': POWERVS,
  'vpc-network': VPC,
  'vpc-single': { ...VPC, fillsFirstPool: true, placesByZone: true, attachesSecurityGroups: false },
};

export interface IbmCluster extends Meta {
  type: 'ibm-cluster';
  family: 'powervs' | 'vpc';
  shape: Shape;
  traits: ShapeTraits;
  template: boolean;
  /** The field path of the spec. */
  at: string;
  clusterName: string | undefined;
  mode: SyncMode;
  /** The spec asks the provider for load balancers: create-infra, the LoadBalancer topology, or VPC. */
  providerBuilds: boolean;
  endpoint: Endpoint;
  /** The field path of the list of entries, or of the single one. */
  entriesField: string;
  entries: readonly LoadBalancerEntry[];
  /** `spec.controlPlaneLoadBalancer` of a VPC cluster that ignores it, as it has `spec.network`. */
  ignoredEntry: LoadBalancerEntry | undefined;
  network: IbmNetwork;
  /** PowerVS machines boot with Ignition. */
  ignition: boolean;
  status: IbmClusterStatus;
}

/** What Go's ParseBool takes as true. */
const TRUE = new Set(['true', 'True', 'TRUE', 't', 'T', '1']);

const ENTRIES_FIELD: Record<Shape, string> = {
  'powervs-flat': '.loadBalancers',
  'powervs-union': '.loadBalancers',
  'vpc-network': '.network.loadBalancers',
  'vpc-single': '.controlPlaneLoadBalancer',
};

function isUnion(value: unknown): boolean {
  const { type, provision, reference } = fields(value);
  return (type ?? provision ?? reference) !== undefined;
}

function shapeOf(kind: string, spec: Fields): Shape {
  if (kind.startsWith('IBMVPC')) return isFields(spec.network) ? 'vpc-network' : 'vpc-single';
  const listed = spec.loadBalancers;
  const union =
    spec.topology ?? spec.workspace ?? (isUnion(spec.vpc) || (Array.isArray(listed) && listed.some(isUnion)));
  return union === false ? 'powervs-flat' : 'powervs-union';
}

function readEntries(spec: Fields, shape: Shape, field: string): readonly LoadBalancerEntry[] {
  if (shape === 'vpc-single') {
    return isFields(spec.controlPlaneLoadBalancer) ? [readFlatEntry(spec.controlPlaneLoadBalancer, field)] : [];
  }
  const readEntry = shape === 'powervs-union' ? readUnionEntry : readFlatEntry;
  const listed = shape === 'vpc-network' ? fields(spec.network).loadBalancers : spec.loadBalancers;
  return each(capped(listed, MAX_ENTRIES), (entry, index) => readEntry(entry, `${field}[${index}]`));
}

function unionReference(value: unknown): Reference | undefined {
  return reference(fields(value).reference ?? fields(value).provision ?? value);
}

function readPowerVsNetwork(spec: Fields): IbmNetwork {
  return {
    region: text(fields(spec.vpc).region),
    zone: text(spec.zone),
    vpc: unionReference(spec.vpc),
    subnets: references(spec.subnets ?? spec.vpcSubnets, unionReference),
    securityGroups: references(spec.vpcSecurityGroups, unionReference),
    resourceGroup: unionReference(spec.resourceGroup),
    workspace: unionReference(spec.workspace ?? spec.serviceInstance) ?? reference({ id: spec.serviceInstanceID }),
    powerVsNetwork: unionReference(spec.network),
  };
}

function readVpcNetwork(spec: Fields, shape: Shape): IbmNetwork {
  const network = fields(spec.network);
  const single = shape === 'vpc-single';
  return {
    region: text(spec.region),
    zone: text(spec.zone),
    vpc: reference(single ? { name: spec.vpc } : network.vpc),
    subnets: references(network.controlPlaneSubnets),
    securityGroups: references(network.securityGroups),
    resourceGroup:
      reference(network.resourceGroup) ?? reference(single ? { id: spec.resourceGroup } : { name: spec.resourceGroup }),
    workspace: undefined,
    powerVsNetwork: undefined,
  };
}

export function readIbmCluster(object: KubeObject): IbmCluster {
  const { spec, at, template } = specOf(object);
  const shape = shapeOf(object.kind, spec);
  const family = shape === 'vpc-network' || shape === 'vpc-single' ? 'vpc' : 'powervs';
  const entriesField = at + ENTRIES_FIELD[shape];
  const cluster: IbmCluster = withMeta(object, {
    type: 'ibm-cluster',
    family,
    shape,
    traits: TRAITS[shape],
    template,
    at,
    clusterName: clusterNameOf(object),
    mode: 'none',
    providerBuilds: family === 'vpc' || spec.topology === 'LoadBalancer',
    endpoint: readEndpoint(spec.controlPlaneEndpoint),
    entriesField,
    entries: readEntries(spec, shape, entriesField),
    ignoredEntry:
      shape === 'vpc-network' ? readEntries(spec, 'vpc-single', at + ENTRIES_FIELD['vpc-single'])[0] : undefined,
    network: family === 'vpc' ? readVpcNetwork(spec, shape) : readPowerVsNetwork(spec),
    ignition: text(fields(spec.ignition).version) !== undefined,
    status: readIbmStatus(fields(object.status), shape),
  } as const);
  if (shape === 'powervs-flat') cluster.providerBuilds = TRUE.has(cluster.annotations[CREATE_INFRA] ?? '');
  // A Template that lists load balancers is meant to get them, even if its copies get the switch from elsewhere.
  if (template && cluster.entries.length > 0 && spec.topology === undefined) cluster.providerBuilds = true;
  cluster.mode = clusterMode(cluster, cluster.providerBuilds);
  return cluster;
}
