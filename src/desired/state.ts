// What an object asks for, in types that are the same for every kind, schema and cloud.
import type { Inventory } from '../model/inventory.ts';
import type { Reference } from '../model/json.ts';
import type { KindName } from '../model/kinds.ts';
import type { KubeObject, Labels, ObjectKey } from '../model/object.ts';
import type { ConditionLists, Published } from '../model/publish.ts';
import type { Resource } from '../model/read.ts';
import type { SyncMode } from '../model/switches.ts';
import type { Attributes, CloudName, Family, ListenerSpec, Member, Placement, PoolSettings } from './load-balancer.ts';

/** A machine or a node. */
export interface Backend {
  name: string;
  /** Its address or instance id. Absent until it has one. */
  target?: string;
  /** It is to leave every pool. */
  deleting: boolean;
  labels: Labels;
  controlPlane: boolean;
}

/** A pool membership that a machine lists for the provider. */
export interface ListedMembership {
  backend: Backend;
  loadBalancer: Reference;
  pool: Reference;
  /** Absent where only the machine's status still names the pool: the pool must stay, but the member need not. */
  port?: number;
}

/** The machines or nodes of a source, whether or not a pool selects them. */
export interface Backends {
  all: Backend[];
  listed: ListedMembership[];
  /** Members that the provider would put back into any pool that we took them from. */
  tolerated: Member[];
}

export interface DesiredMember extends Member {
  backend: string;
  /** The machine lists this membership itself, so the provider adds it and we only keep it. */
  providerAdds?: boolean;
}

export interface NodeCandidate extends Backend {
  target: string;
  zone: string;
  ready: boolean;
  /** Epoch milliseconds. */
  notReadySince?: number;
  /** It runs a pod of a Service with the Local traffic policy. Set only where not every node fits into the pool. */
  hasEndpoints?: boolean;
}

/** The nodes from which a pool takes its members. Which of them it takes depends on the members that it has. */
export interface NodeCandidates {
  /** The oldest first. */
  nodes: NodeCandidate[];
  /** 0: no limit but the cloud's quota. */
  perZone: number;
}

export interface DesiredPool {
  name: string;
  /** Absent when somebody else creates and configures the pool, and only its members are ours. */
  settings?: PoolSettings;
  /** The spec did not choose the name, so whichever pool the listener already has will do. */
  generatedName?: boolean;
  /** The port that members will have, known before there are any. */
  memberPort?: number;
  /** The backends that belong here, with or without an address. */
  selected: Backend[];
  members: DesiredMember[];
  /** Which backends belong here, in words. */
  selects: string;
  candidates?: NodeCandidates;
  /** Its members may be replaced in one write even while some are healthy. */
  bulk?: boolean;
  /** It serves the cluster's API, so its last healthy member stays even when no backend is selected. */
  api?: boolean;
  /** Why, for now, no member may leave it. */
  keepsMembers?: string;
}

export interface DesiredListener extends ListenerSpec {
  /** Somebody else creates and configures it, and we only follow it to its pool. */
  foreign?: boolean;
  /** It listens on every port from `port` up to this one. Only IBM's controller builds such a listener. */
  lastPort?: number;
  /** It is the cluster's API. */
  api?: boolean;
  /** Its label selector in kubectl's syntax, if it has one. */
  selector?: string;
  /** Replaces its load balancer's. Only the AWS provider admits other clients on each port. */
  sourceRanges?: string[];
  /** Its field path in the source. Absent for a listener that the spec only implies. */
  field?: string;
}

export interface DesiredLoadBalancer {
  /** Identifies it among the source's load balancers for good. It is hashed into the mark. */
  slot: string;
  name: string;
  /** The id that the spec or the source's status gives it. */
  id?: string;
  /** The state that the source's status gives it. */
  recordedState?: string;
  /** Its field path in the source, or that of the nearest field where the spec only implies it. */
  field: string;
  /** The spec only points to a load balancer that exists already. */
  reference?: boolean;
  family: Family;
  public: boolean;
  placement: Placement;
  listeners: DesiredListener[];
  pools: DesiredPool[];
  /** The CIDR blocks that can connect. Empty when the user's own security groups decide. */
  sourceRanges: string[];
  /** The provider fills whichever pool is listed first, so there must never be a second. */
  onePool?: boolean;
  /** A pool that is no listener's default pool makes the provider fail every machine. */
  poolsNeedListeners?: boolean;
  attributes?: Attributes;
  tags?: Attributes;
}

export interface DesiredState {
  /** What the source asks of the agent. With `none`, the agent leaves it alone. */
  mode: SyncMode;
  /** False when neither we nor a controller that we know would create these load balancers. */
  built: boolean;
  cloud: CloudName;
  region: string | undefined;
  loadBalancers: DesiredLoadBalancer[];
  /** Slots that its load balancers may have had before, and that their names do not tell. */
  otherSlots?: string[];
  backends: Backends;
  /** Why the spec cannot be carried out, beyond what the rules find. */
  errors: string[];
  /** Why it is too early to create anything. */
  waitingFor?: string;
  /** `until` is in epoch milliseconds. */
  paused?: { message: string; until?: number };
  /** How clients reach a cluster's API. `slot` is the load balancer that gives the endpoint its host name. */
  endpoint?: { slot: string; port: number; publish: boolean; published?: string };
  /** The API listeners have the default port only because the Cluster, which may name another, is not known. */
  assumesApiPort?: boolean;
  /** A host name that the source shows already. Unlike an endpoint, it may be replaced. */
  hostname?: string;
  /** What proves that a load balancer of the provider's is this cluster's. */
  provider?: { ids: string[]; vpc: Reference | undefined };
  /** Its infrastructure machines, which must be gone before a load balancer is deleted. */
  machines?: { kind: string; clusterName: string | undefined; count: number };
  /** A write to the source makes the provider reconcile running machines, which fails while we hold a lock. */
  wakesMachines?: boolean;
  /** Its load balancers stay when it is deleted. Undefined when the object that would say so is missing. */
  retain: boolean | undefined;
  /** Other objects that say whether we may act. They are read again before a cloud write. */
  dependsOn: ObjectKey[];
  /** Kubernetes objects that the agent keeps for the source. */
  ownedObjects?: KubeObject[];
  /** Host names that the user must point at the load balancer. */
  dnsNames?: string[];
  /** Whether its HostedCluster chooses its subnets or security groups. Undefined while that object is missing. */
  inherits?: boolean;
  /** Its Cluster or HostedCluster is being deleted, which begins with the backends. */
  parentDeleting?: boolean;
  /** It no longer asks for its load balancers, though it is not being deleted. */
  withdrawn?: boolean;
}

/** Where Services and hosted control planes get their load balancers. */
export interface DefaultNetwork {
  region?: string;
  subnets: readonly string[];
  resourceGroup?: string;
}

export interface Installation {
  /** Empty until the administrator names one, which writing requires. */
  installation: string;
  defaultNetwork: DefaultNetwork;
}

export interface DesiredContext {
  inventory: Inventory;
  /** Epoch milliseconds. */
  now: number;
  /** Absent where the agent's settings are not known, as at admission. */
  settings?: Installation;
  /** Leaves out machines and nodes, and may leave out pools, for a caller that needs only the listeners. */
  withoutBackends?: boolean;
}

/** All that the rest of lbwarden knows of one type of source. */
export interface SourceType<R extends Resource = Resource> {
  /** The kinds that the agent syncs, each with the kinds that must have been listed before it can. */
  kinds: Partial<Record<KindName, readonly KindName[]>>;
  /** Undefined when the object asks for no load balancer of any controller that we know. */
  desiredState(source: R, context: DesiredContext): DesiredState | undefined;
  /** The sources of this type whose desired state may depend on another object. */
  affectedBy(other: Resource, inventory: Inventory): ObjectKey[];
  conditionLists(source: R): ConditionLists;
  /** The merge patch of `status` that the owner of its load balancers writes. */
  ownedStatus(source: R, loadBalancers: Published, ready: boolean): object;
}

/** The members for those of `backends` that have an address and are not leaving. */
export function membersOf(backends: Backend[], port: number): DesiredMember[] {
  return backends.flatMap(({ name, target, deleting }) =>
    target && !deleting ? [{ backend: name, target, port }] : [],
  );
}
