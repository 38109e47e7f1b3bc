// IBMPowerVSCluster, IBMVPCCluster and their Templates. One apiVersion names two schemas, so content decides the shape.
import { MAX_ENTRIES, readFlatEntry, readUnionEntry, type LoadBalancerEntry } from './ibm-entry.ts';
import { pathsOf, TRAITS, type Shape, type ShapePaths, type ShapeTraits } from './ibm-shapes.ts';
import { readIbmStatus, type IbmClusterStatus } from './ibm-status.ts';
import { capped, each, fields, isFields, reference, references, text, type Fields, type Reference } from './json.ts';
import { clusterNameOf, readEndpoint, specOf, withMeta, type ApiEndpoint, type Meta } from './meta.ts';
import { CREATE_INFRA } from './names.ts';
import type { KubeObject } from './object.ts';
import { clusterMode, type SyncMode } from './switches.ts';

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

export interface IbmCluster extends Meta {
  type: 'ibm-cluster';
  family: 'powervs' | 'vpc';
  shape: Shape;
  traits: ShapeTraits;
  paths: ShapePaths;
  template: boolean;
  /** The field path of the spec. */
  at: string;
  clusterName: string | undefined;
  mode: SyncMode;
  /** The spec asks the provider for load balancers: create-infra, the LoadBalancer topology, or VPC. */
  providerBuilds: boolean;
  endpoint: ApiEndpoint;
  /** The field path of the list of entries, or of the single one. */
  entriesField: string;
  entries: readonly LoadBalancerEntry[];
  /** `spec.controlPlaneLoadBalancer` of a VPC cluster that ignores it, as it has `spec.network`. */
  ignoredEntry: LoadBalancerEntry | undefined;
  network: IbmNetwork;
  /** PowerVS machines boot with Ignition. */
  ignition: boolean;
  status: IbmClusterStatus;
  /** It is rendered from a ClusterClass, and Cluster API will add a random suffix to its name. */
  getsSuffix?: boolean;
}

/** What Go's ParseBool takes as true. */
const TRUE = new Set(['true', 'True', 'TRUE', 't', 'T', '1']);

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

/** The edit that makes the provider build the load balancers of a PowerVS cluster. */
export function providerBuildsFix({ shape }: IbmCluster): string {
  return shape === 'powervs-flat' ? `add the annotation ${CREATE_INFRA}: "true"` : 'set spec.topology: LoadBalancer';
}

/** The field that makes an entry public or private. */
export function visibilityField({ shape }: IbmCluster, entry: LoadBalancerEntry): string {
  return `${entry.field}.${shape === 'powervs-union' ? 'type' : 'public'}`;
}

/** Objects in files have no status, and share this one. */
const NO_STATUS = readIbmStatus({}, 'powervs-flat');

export function readIbmCluster(object: KubeObject): IbmCluster {
  const { spec, at, template } = specOf(object);
  const shape = shapeOf(object.kind, spec);
  const family = shape === 'vpc-network' || shape === 'vpc-single' ? 'vpc' : 'powervs';
  const paths = pathsOf(shape, template);
  const cluster: IbmCluster = withMeta(object, {
    type: 'ibm-cluster',
    family,
    shape,
    traits: TRAITS[shape],
    paths,
    template,
    at,
    clusterName: clusterNameOf(object),
    mode: 'none',
    providerBuilds: family === 'vpc' || spec.topology === 'LoadBalancer',
    endpoint: readEndpoint(spec.controlPlaneEndpoint),
    entriesField: paths.entries,
    entries: readEntries(spec, shape, paths.entries),
    ignoredEntry: shape === 'vpc-network' ? readEntries(spec, 'vpc-single', paths.singleEntry)[0] : undefined,
    network: family === 'vpc' ? readVpcNetwork(spec, shape) : readPowerVsNetwork(spec),
    ignition: text(fields(spec.ignition).version) !== undefined,
    status: isFields(object.status) ? readIbmStatus(object.status, shape) : NO_STATUS,
  } as const);
  if (shape === 'powervs-flat') cluster.providerBuilds = TRUE.has(cluster.annotations[CREATE_INFRA] ?? '');
  // A Template that lists load balancers is meant to get them, even if its copies get the switch from elsewhere.
  if (template && cluster.entries.length > 0 && spec.topology === undefined) cluster.providerBuilds = true;
  cluster.mode = clusterMode(cluster, cluster.providerBuilds);
  return cluster;
}
