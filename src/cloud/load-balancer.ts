// A load balancer as a driver creates it (Spec) and as a driver reads it (Actual).
import type { Attributes, Family, ListenerSpec, Member, PoolSettings, PoolSpec } from '../desired/load-balancer.ts';

export type * from '../desired/load-balancer.ts';
export type { Reference } from '../model/json.ts';

export interface FirewallRule {
  direction: 'inbound' | 'outbound';
  protocol: 'tcp' | 'udp' | 'any' | 'other';
  portMin: number;
  portMax: number;
  /** A CIDR block, or the id of a security group. */
  remote: string;
}

/** A placement with every name looked up. */
export interface Site {
  vpcId: string;
  subnetIds: string[];
  securityGroupIds: string[];
  resourceGroupId?: string;
}

export interface LoadBalancerSpec {
  name: string;
  family: Family;
  public: boolean;
  pools: PoolSpec[];
  listeners: ListenerSpec[];
  /** The rules of our own security group, on a cloud where we keep one. */
  firewall: FirewallRule[];
  attributes?: Attributes;
  tags?: Attributes;
}

/** What one call tells of a load balancer. */
export interface LoadBalancerInfo {
  id: string;
  name: string;
  /** In IBM's words: active, failed, create_pending, update_pending, delete_pending, and any that it adds. */
  state: string;
  hostname: string;
  public: boolean;
  family: Family;
  vpcId: string;
  vpcName?: string;
  subnetIds: string[];
  /** Without our own group. */
  securityGroupIds: string[];
  /** The security groups whose names are marks, on a cloud that is marked that way. */
  markedGroupIds?: string[];
  /** Fixed addresses, which only a network load balancer has. */
  addresses: string[];
  /** Every lbwarden mark on it, whichever installation made it: see mark.ts. */
  marks: string[];
}

export interface MemberHealth {
  id: string;
  health: 'ok' | 'faulted' | 'unknown';
}

export interface ActualMember extends Member, MemberHealth {}

export interface ActualPool {
  id: string;
  name: string;
  settings: PoolSettings;
  members: ActualMember[];
  /** The cloud fills this pool itself and refuses edits to its members. */
  sealed?: boolean;
}

export interface ActualRoute {
  id: string;
  priority: number;
  /** Absent when the policy is anything but "this host name goes to a pool". */
  hostname?: string;
  pool?: string;
}

export interface ActualListener extends Omit<ListenerSpec, 'routes'> {
  id: string;
  routes: ActualRoute[];
}

export interface ActualRule extends FirewallRule {
  id: string;
}

export interface SecurityGroup {
  id: string;
  name: string;
  /** Set on a group that lbwarden made. */
  mark?: string;
  rules: ActualRule[];
}

export interface ActualLoadBalancer extends LoadBalancerInfo {
  pools: ActualPool[];
  listeners: ActualListener[];
  /** Empty where the cloud does not show them, or where none filters the traffic. */
  securityGroups: SecurityGroup[];
  attributes?: Attributes;
  tags?: Attributes;
}

/** A marked resource that outlives its load balancer: a security group on IBM Cloud, a target group on AWS. */
export interface Leftover {
  id: string;
  name: string;
  type: string;
  mark: string;
}
