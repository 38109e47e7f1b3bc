import type { AdoptionDriver } from './adoption.ts';
import type {
  ActualLoadBalancer,
  MemberHealth,
  Attributes,
  FirewallRule,
  Leftover,
  ListenerSpec,
  LoadBalancerSpec,
  Member,
  Placement,
  PoolSettings,
  PoolSpec,
  Route,
  Site,
  LoadBalancerInfo,
} from './load-balancer.ts';
import type { Listing } from './shared-listing.ts';

/** One write to an existing load balancer. Pools go by name and listeners by port: a plan is made before ids exist. */
export type Edit =
  | { action: 'create-pool'; pool: PoolSpec }
  | { action: 'update-pool'; pool: string; settings: PoolSettings }
  | { action: 'delete-pool'; pool: string }
  | { action: 'add-member'; pool: string; member: Member }
  | { action: 'remove-member'; pool: string; member: Member }
  | { action: 'swap-member'; pool: string; old: Member; member: Member }
  | { action: 'replace-members'; pool: string; members: Member[] }
  | { action: 'create-listener'; listener: ListenerSpec }
  | { action: 'update-listener'; listener: Omit<ListenerSpec, 'routes'> }
  | { action: 'delete-listener'; port: number }
  | { action: 'add-route'; port: number; route: Route }
  | { action: 'remove-route'; port: number; id: string; hostname?: string }
  | { action: 'add-rule'; groupId: string; rule: FirewallRule }
  | { action: 'remove-rule'; groupId: string; id: string; rule: FirewallRule }
  | { action: 'set-subnets'; subnetIds: string[] }
  | { action: 'attach-security-group'; groupId: string; replaces?: string }
  | { action: 'detach-security-group'; groupId: string }
  | { action: 'set-attributes'; attributes: Attributes }
  | { action: 'set-tags'; tags: Attributes }
  | { action: 'delete-load-balancer' };

export interface Creation {
  action: 'create-load-balancer';
  spec: LoadBalancerSpec;
  site: Site;
  mark: string;
}

export type Change = Creation | Edit | { action: 'delete-leftover'; leftover: Leftover };

/**
 * - `change`: something has changed, in Kubernetes or in the cloud.
 * - `listing`: a listing of the region, which many sources may be waiting for.
 * - `poll`: a wait for a lock to end, or for a member to turn healthy.
 * - `check`: a look for failures and drift that is due.
 * - `resync`: the same, with reads that are to spare.
 */
export type Priority = 'change' | 'listing' | 'poll' | 'check' | 'resync';

/** On whose behalf reads are made. The limiter reads it at each turn, so a change also holds for reads that wait. */
export interface Caller {
  readonly namespace: string;
  priority: Priority;
  /** Its reads are no longer needed, and are rejected in place of being sent. */
  cancelled?: boolean;
}

/**
 * One region of one cloud. A read that fails throws; it never returns "nothing".
 *
 * Searches may be answered from a listing that all sources share, but never from one begun before `notBefore`
 * (epoch milliseconds). What they return has been read afresh.
 */
export interface CloudDriver {
  /**
   * The same driver, with its reads counted as the caller's. With `listedAfter`, any read may be answered from a
   * listing begun after that time, so no write may rest on what it returns.
   */
  as(caller: Caller, listedAfter?: number): CloudDriver;
  /** The state of every load balancer in the region. */
  listStates(notBefore: number): Promise<Listing<{ id: string; state: string }>>;
  /** By load balancer id, a text that changes when its security groups or their rules do. */
  listRules?(notBefore: number): Promise<Map<string, string>>;
  /** The health of one pool's members, in one read. Undefined if the pool is gone, or cannot be found without its id. */
  health(loadBalancerId: string, pool: { name: string; id?: string }): Promise<MemberHealth[] | undefined>;
  /** Undefined once it is gone. */
  get(id: string): Promise<LoadBalancerInfo | undefined>;
  read(info: LoadBalancerInfo): Promise<ActualLoadBalancer>;
  /** The load balancers with a mark that starts with `prefix`. */
  findMarked(prefix: string, notBefore: number): Promise<LoadBalancerInfo[]>;
  /** The load balancer that has this name in this VPC, or that answers to this host name. */
  findRival(
    wanted: { name?: string; vpcId?: string; hostname?: string },
    notBefore: number,
  ): Promise<LoadBalancerInfo | undefined>;
  /** Resources with such a mark whose load balancer is gone, or was never made. */
  findLeftovers(prefix: string, notBefore: number): Promise<Leftover[]>;
  /** Throws a CloudError of kind `refused` when a name matches nothing. `current` settles a choice of subnets. */
  locate(placement: Placement, current?: LoadBalancerInfo): Promise<Site>;
  /** Makes it with its pools, members and listeners. Routes follow as edits. Safe to repeat after a crash. */
  create(creation: Creation): Promise<LoadBalancerInfo>;
  edit(target: ActualLoadBalancer, edit: Edit): Promise<void>;
  removeLeftover(leftover: Leftover): Promise<void>;
  /** Absent on a cloud whose load balancers cannot be adopted. */
  adoption?: AdoptionDriver;
}

/**
 * - `busy`: the load balancer is locked; wait and plan again.
 * - `refused`: the cloud understood and said no; nothing changed.
 * - `unavailable`: throttled, failed or unanswered; a write may or may not have taken effect.
 */
export type CloudErrorKind = 'busy' | 'refused' | 'unavailable';

/** Its message is safe for logs, status and Events. It has no `cause`, as the SDKs' errors carry credentials. */
export class CloudError extends Error {
  /** How long the cloud has asked us to wait before the next call. */
  declare retryAfterMs?: number;
  /** Another try at once would fail in the same way, as with credentials that are refused. */
  declare lasting?: boolean;

  constructor(
    readonly kind: CloudErrorKind,
    message: string,
    readonly status?: number,
    /** The id that the cloud's support asks for. It stays out of the message, which would change with each try. */
    readonly trace?: string,
  ) {
    super(message);
  }
}

/** Told of every call to a cloud, for metrics. The status is 0 when no reply came. */
export type CallObserver = (call: { write: boolean; status: number }) => void;
