// What the planner takes and gives. Nothing in the planner knows a Kubernetes kind.
import type { Change } from '../../cloud/driver.ts';
import type { ActualLoadBalancer, Leftover, Site } from '../../cloud/load-balancer.ts';
import type { Backends, DesiredLoadBalancer } from '../../desired/state.ts';
import type { FailedChange, Reason } from '../../model/sync.ts';
import type { PolicyViolation } from '../request.ts';

/** Something that the planner saw and left alone. */
export interface Note extends Reason {
  /** The cloud differs from the spec for as long as this note stands. */
  holds?: boolean;
}

/** What the agent may remove from a load balancer that it does not own. */
export interface Removable {
  listeners: number[];
  pools: string[];
  targets: string[];
}

/** The input for one load balancer that exists. */
export interface EditInput {
  desired: DesiredLoadBalancer;
  actual: ActualLoadBalancer;
  backends: Backends;
  /** Set on a load balancer that we own, where everything is removable. `site` is absent if its look-up failed. */
  owned?: { mark: string; site?: Site };
  removable: Removable;
  /** Set when clients reach the cluster's API through this load balancer. */
  endpointPort?: number;
  failures: FailedChange[];
  violations: PolicyViolation[];
  now: number;
}

export interface Edits {
  /** What the plan aims at. Its pools have the names that the cloud has, and the members that they are to get. */
  desired: DesiredLoadBalancer;
  /** Every change, in the order in which it is made. */
  changes: Change[];
  /**
   * Those that are safe to make now, in order. They are tried until the cloud accepts one that locks the load
   * balancer, so each such change is safe even if all earlier ones of its sort are refused.
   */
  due: Change[];
  notes: Note[];
  /** When the plan changes by the passing of time alone, in epoch milliseconds. */
  changesAt?: number;
}

export interface LoadBalancerPlan extends Omit<Edits, 'desired'> {
  slot: string;
  name: string;
  /** Absent for one of ours that the spec no longer asks for. */
  desired?: DesiredLoadBalancer;
  /** False where a fault kept it from being compared with the spec. */
  compared: boolean;
  actual?: ActualLoadBalancer;
  /** The port of the cluster's API, if clients reach that through this load balancer. */
  endpointPort?: number;
  resourceGroupId?: string;
  /** Why it is left as it is, wholly or in part. */
  problem?: Reason;
}

export interface Plan {
  loadBalancers: LoadBalancerPlan[];
  /** Marked resources to delete. */
  leftovers: Leftover[];
  /** Whether the source is to have our finalizer. Absent: it stays as it is. */
  finalizer?: boolean;
  /** Why the source's deletion cannot finish. */
  blocked?: Reason;
}
