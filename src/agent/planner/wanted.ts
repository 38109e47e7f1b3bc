// What a source asks of the planner. Nothing here, or in the planner, knows a Kubernetes kind.
import type {
  ActualLoadBalancer,
  Attributes,
  Family,
  ListenerSpec,
  Member,
  Placement,
  PoolSettings,
  Reference,
} from '../../cloud/load-balancer.ts';

export interface WantedMember extends Member {
  machine: string;
  /** The machine lists this membership itself, so the provider adds it: we only keep it. */
  providerAdds?: boolean;
}

export interface WantedPool {
  name: string;
  /** Absent when the pool is somebody else's to make and tune, and only its members are ours. */
  settings?: PoolSettings;
  /** The spec did not choose the name, so whichever pool the listener already has will do. */
  generatedName?: boolean;
  /** The port that members will have, known before there are any. */
  memberPort?: number;
  members: WantedMember[];
  /** Which machines belong here, in words. */
  selects: string;
  /** Its members may be replaced in one write even while some are healthy. */
  bulk?: boolean;
  /** It serves the cluster's API, so its last healthy member stays. */
  vital?: boolean;
  /** Why, for now, no member may leave it. */
  frozen?: string;
}

export interface WantedListener extends ListenerSpec {
  /** Somebody else's to make and tune: we only follow it to its pool. */
  foreign?: boolean;
}

export interface WantedLoadBalancer {
  /** Tells it from the source's other load balancers for good. It is hashed into the mark. */
  slot: string;
  name: string;
  /** The id that the spec or the provider's status gives it. */
  id?: string;
  family: Family;
  public: boolean;
  placement: Placement;
  listeners: WantedListener[];
  pools: WantedPool[];
  /** The CIDR blocks that may connect. */
  allowed: string[];
  /** The provider fills whichever pool is listed first, so there must never be a second. */
  onePool?: boolean;
  /** A pool that is no listener's default makes the provider fail every machine. */
  poolsNeedListeners?: boolean;
  attributes?: Attributes;
  tags?: Attributes;
}

export interface Backend {
  name: string;
  /** Absent until the machine has an address, or an instance. */
  target?: string;
  deleting: boolean;
}

/** A pool membership that a machine spells out for the provider. */
export interface ListedMembership extends Backend {
  loadBalancer: Reference;
  pool: Reference;
  port: number;
}

/** The machines of a source, whether or not a pool selects them. */
export interface Roster {
  machines: Backend[];
  listed: ListedMembership[];
  /** Members that the provider would put back into any pool that we took them from. */
  tolerated: Member[];
}

/** What the agent remembers, and may therefore remove from a load balancer that it does not own. */
export interface Accounted {
  listeners: number[];
  pools: string[];
  targets: string[];
}

/** Something that the planner saw and left alone. */
export interface Note {
  reason: string;
  message: string;
  /** The cloud differs from the spec for as long as this holds. */
  holds?: boolean;
}

export interface PlanInput {
  wanted: WantedLoadBalancer;
  actual: ActualLoadBalancer;
  roster: Roster;
  /** Set on a load balancer that we own, where nothing needs accounting for. */
  owned?: { mark: string; subnetIds: string[]; securityGroupIds: string[] };
  accounted: Accounted;
  /** Set when clients reach the cluster's API through this load balancer. */
  endpointPort?: number;
}

export function memberKey({ target, port }: Member): string {
  return `${target}:${port}`;
}

export function poolNamed<Pool extends { name: string }>(
  holder: { pools: Pool[] },
  name: string | undefined,
): Pool | undefined {
  return holder.pools.find((pool) => pool.name === name);
}

export function refersTo(reference: Reference, thing: { id?: string; name: string }): boolean {
  return reference.id ? reference.id === thing.id : reference.name === thing.name;
}
