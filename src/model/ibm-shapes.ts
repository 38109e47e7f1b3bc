// The four schemas ("shapes") of an IBM cluster: what the provider does with each, and where each keeps its fields.

export type Shape = 'powervs-flat' | 'powervs-union' | 'vpc-network' | 'vpc-single';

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
  /** The provider builds the listeners, pools and subnets that an entry lists, in place of its defaults. */
  buildsAsListed: boolean;
  /** The spec has one entry, of which the provider reads only the name. */
  readsNameOnly: boolean;
  /** The provider looks the load balancer up by a preset endpoint. In other shapes it overwrites the endpoint. */
  findsByEndpoint: boolean;
  /** The provider cannot take the endpoint from a private load balancer, even if it is the only one. */
  needsPublic: boolean;
  /** The provider can take the endpoint from an entry that refers to an existing load balancer. */
  publishesReferences: boolean;
  /** The provider can serve the API on a port other than 6443. */
  followsApiPort: boolean;
  /** The provider's machine controller reads listeners' selectors, whoever manages the cluster. */
  readsSelectors: boolean;
  /** The provider's webhook identifies a listener by port and protocol alone, across all load balancers. */
  keysListenersByPort: boolean;
  /** The status names each load balancer. */
  statusHasNames: boolean;
  /**
   * What the PowerVS machine controller takes from a cluster that the provider does not manage. With `name` it connects
   * through the workspace's name and needs the workspace for provider IDs. With `id` it reads the id in the status.
   */
  inheritsWorkspaceBy: 'name' | 'id' | undefined;
  /** Ignition needs an object store that only the provider's cluster controller sets up. */
  ignitionNeedsProvider: boolean;
}

const POWERVS: ShapeTraits = {
  fillsFirstPool: false,
  placesByZone: false,
  poolsNeedListeners: true,
  generatesPools: true,
  attachesSecurityGroups: false,
  wakesMachines: true,
  restoresMembers: true,
  buildsAsListed: false,
  readsNameOnly: false,
  findsByEndpoint: false,
  needsPublic: true,
  publishesReferences: true,
  followsApiPort: false,
  readsSelectors: true,
  keysListenersByPort: true,
  statusHasNames: true,
  inheritsWorkspaceBy: 'name',
  ignitionNeedsProvider: false,
};
const VPC: ShapeTraits = {
  fillsFirstPool: false,
  placesByZone: false,
  poolsNeedListeners: false,
  generatesPools: false,
  attachesSecurityGroups: true,
  wakesMachines: false,
  restoresMembers: false,
  buildsAsListed: true,
  readsNameOnly: false,
  findsByEndpoint: false,
  needsPublic: false,
  publishesReferences: true,
  followsApiPort: false,
  readsSelectors: false,
  keysListenersByPort: false,
  statusHasNames: false,
  inheritsWorkspaceBy: undefined,
  ignitionNeedsProvider: false,
};

export const TRAITS: Record<Shape, ShapeTraits> = {
  'powervs-flat': POWERVS,
  'powervs-union': {
    ...POWERVS,
    publishesReferences: false,
    keysListenersByPort: false,
    inheritsWorkspaceBy: 'id',
    ignitionNeedsProvider: true,
  },
  'vpc-network': VPC,
  'vpc-single': {
    ...VPC,
    fillsFirstPool: true,
    placesByZone: true,
    attachesSecurityGroups: false,
    buildsAsListed: false,
    readsNameOnly: true,
    findsByEndpoint: true,
    followsApiPort: true,
  },
};

/** Whole field paths, for findings. */
export interface ShapePaths {
  /** The list of load balancer entries, or the single one. */
  entries: string;
  /** The single entry of a VPC cluster, also in the shape that ignores it. */
  singleEntry: string;
  endpoint: string;
  region: string;
  vpc: string;
  /** The field that places load balancers: a list of subnets, or a zone. */
  subnets: string;
  securityGroups: string;
  /** The PowerVS workspace. A machine keeps its own at the same path. */
  workspace: string;
  /** The PowerVS network, or the block that selects the `vpc-network` shape. */
  network: string;
  ignition: string;
  /** Where the status records the state of the load balancers. */
  recorded: string;
}

function pathsUnder(spec: string): Record<Shape, ShapePaths> {
  const flat: ShapePaths = {
    entries: `${spec}.loadBalancers`,
    singleEntry: `${spec}.controlPlaneLoadBalancer`,
    endpoint: `${spec}.controlPlaneEndpoint`,
    region: `${spec}.vpc.region`,
    vpc: `${spec}.vpc`,
    subnets: `${spec}.vpcSubnets`,
    securityGroups: `${spec}.vpcSecurityGroups`,
    workspace: `${spec}.serviceInstance`,
    network: `${spec}.network`,
    ignition: `${spec}.ignition`,
    recorded: 'status.loadBalancers',
  };
  return {
    'powervs-flat': flat,
    'powervs-union': { ...flat, subnets: `${spec}.subnets`, workspace: `${spec}.workspace` },
    'vpc-network': {
      ...flat,
      entries: `${spec}.network.loadBalancers`,
      region: `${spec}.region`,
      vpc: `${spec}.network.vpc`,
      subnets: `${spec}.network.controlPlaneSubnets`,
      securityGroups: `${spec}.network.securityGroups`,
      recorded: 'status.network.loadBalancers',
    },
    'vpc-single': {
      ...flat,
      entries: flat.singleEntry,
      region: `${spec}.region`,
      subnets: `${spec}.zone`,
      recorded: 'status.controlPlaneLoadBalancerState',
    },
  };
}

const PATHS = pathsUnder('spec');
const TEMPLATE_PATHS = pathsUnder('spec.template.spec');

export function pathsOf(shape: Shape, template: boolean): ShapePaths {
  return (template ? TEMPLATE_PATHS : PATHS)[shape];
}
