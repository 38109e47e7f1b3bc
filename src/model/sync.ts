// The LoadBalancerSync, as the chart's CRD defines it. The agent writes it, and `--cloud` reads it.
import { digest } from './mark.ts';
import type { KubeObject, ObjectKey } from './object.ts';

export const SYNC_KIND = { group: 'lbwarden.dev', kind: 'LoadBalancerSync', plural: 'loadbalancersyncs' };
export const SYNC_API_VERSION = 'lbwarden.dev/v1alpha1';
const LONGEST_NAME = 253;

/** With one of these reasons for `Synced`, the rest of the status may be from an earlier read of the cloud. */
export const NOT_READ_REASONS: ReadonlySet<string> = new Set([
  'Paused',
  'Released',
  'NoCredentials',
  'AwsDisabled',
  'CloudError',
  'KubernetesError',
]);

export type AgentMode = 'observe' | 'manage' | 'own';

export interface Reason {
  reason: string;
  message: string;
}

export interface ConditionState extends Reason {
  status: 'True' | 'False' | 'Unknown';
}

export interface Condition extends ConditionState {
  type: string;
  lastTransitionTime: string;
  observedGeneration?: number;
}

export interface ManagedLoadBalancer {
  slot: string;
  id: string;
  hostname?: string;
  /** It was seen while it was being created, and its Service has not shown its host name yet. */
  unpublished?: boolean;
  /** The ports and pools that the spec has listed while the source was managed, which the agent may therefore remove. */
  listeners?: number[];
  pools?: string[];
}

/** What the agent remembers of a source. It is in `spec`, so that moves and backups keep it. */
export interface ManagedResources {
  region?: string;
  /** Addresses that the cluster's machines have, or had and left in a pool. For pools of nodes, their members. */
  targets?: string[];
  /** An entry is also the source's claim to that load balancer. */
  loadBalancers?: ManagedLoadBalancer[];
  /** The deletion policy is `retain`. It is remembered because a HostedCluster may be gone before its control plane. */
  retain?: boolean;
  /** The HostedCluster chooses the subnets or security groups, so nothing is synced while it is missing. */
  inherits?: boolean;
}

/** A change that the cloud has refused or failed, and that the plan still holds. */
export interface FailedChange {
  slot: string;
  action: string;
  change: string;
  message: string;
  /** The HTTP status of the last try. */
  code: number;
  /** Tries in a row, counted only as far as it changes the plan. */
  attempts: number;
  /** RFC 3339. Set where another try is costly. */
  retryAfter?: string;
}

/** One listener, or one host name that it routes. */
export interface ListenerStatus {
  port: number;
  protocol: string;
  hostname?: string;
  pool?: string;
  selects?: string;
  /** It exists in the cloud and is not in the spec. */
  stray?: boolean;
  /** What the security groups admit: CIDR blocks and ids of groups. Absent if it does not exist or they cannot be read. */
  sourceRanges?: string[];
  /** Absent for a listener that has no backends to serve, and while its members' health is not known. */
  serving?: boolean;
  healthyMembers?: number;
  machines?: { name: string; target: string; port: number; health: string }[];
}

export interface LoadBalancerStatus {
  slot?: string;
  name: string;
  state: string;
  id?: string;
  hostname?: string;
  public?: boolean;
  listeners?: ListenerStatus[];
}

/** The part of the status that comes from a read of the cloud. */
export interface CloudStatus {
  active: string;
  /** Healthy and wanted members of the pool that has the fewest healthy ones, as in `2/3`. */
  healthy?: string;
  pendingChanges: number;
  changes: string[];
  failedChanges?: FailedChange[];
  /** The worst first. */
  notes: Reason[];
  dnsRecords?: { name: string; type: string; value: string }[];
  loadBalancers: LoadBalancerStatus[];
}

export interface SyncStatus extends Partial<CloudStatus> {
  mode: AgentMode;
  fingerprint?: string;
  /** The `metadata.generation` of the source that this describes. A Service has none. */
  sourceGeneration?: number;
  conditions: Condition[];
}

export interface LoadBalancerSync extends KubeObject {
  spec: ManagedResources & { source: { kind: string; name: string } };
  status?: SyncStatus;
}

export function syncName({ kind, name }: ObjectKey): string {
  const whole = `${kind.toLowerCase()}-${name}`;
  return whole.length <= LONGEST_NAME ? whole : whole.slice(0, LONGEST_NAME - 16) + digest([whole], 16);
}

export function sourceOf({ metadata, spec }: LoadBalancerSync): ObjectKey {
  return { kind: spec.source.kind, namespace: metadata.namespace ?? '', name: spec.source.name };
}

export function conditionOf<T extends { type: string }>(conditions: T[] | undefined, type: string): T | undefined {
  return conditions?.find((condition) => condition.type === type);
}
