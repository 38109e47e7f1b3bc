// A load balancer in words that fit every cloud: as it should be (Spec) and as it was read (Actual).

export type Protocol = 'tcp' | 'udp' | 'http' | 'https';

export interface Monitor {
  type: 'tcp' | 'http' | 'https';
  /** Seconds between checks. */
  delay: number;
  timeout: number;
  /** Failed checks before a member counts as faulted. */
  retries: number;
  /** Passed checks before it counts as healthy again. Only AWS has this setting. */
  recoveries?: number;
  /** Absent: the member's own port. */
  port?: number;
  /** Present exactly when the type is http or https. */
  path?: string;
}

/** Settings that one cloud alone has, under that cloud's own keys. Only the keys that a spec names are compared. */
export type Attributes = Readonly<Record<string, string>>;

export interface PoolSettings {
  algorithm: string;
  protocol: Protocol;
  proxyProtocol: boolean;
  monitor: Monitor;
  attributes?: Attributes;
}

export interface Member {
  /** An address on an application load balancer, an instance id on a network one. */
  target: string;
  port: number;
  weight?: number;
}

export interface PoolSpec {
  name: string;
  settings: PoolSettings;
  members: Member[];
}

/** Sends the TLS connections that ask for one host name to a pool. */
export interface Route {
  hostname: string;
  pool: string;
}

export interface ListenerSpec {
  port: number;
  protocol: Protocol;
  /** The default pool's name. */
  pool?: string;
  /** Seconds. Absent: whatever the cloud has. */
  idleTimeout?: number;
  routes: Route[];
}

export interface FirewallRule {
  direction: 'inbound' | 'outbound';
  protocol: 'tcp' | 'udp' | 'any' | 'other';
  portMin: number;
  portMax: number;
  /** A CIDR block, or the id of a security group. */
  remote: string;
}

export interface Reference {
  id?: string;
  name?: string;
}

/** Where a load balancer should stand, as the user wrote it. */
export interface Placement {
  vpc?: Reference;
  subnets: Reference[];
  /** Keeps the subnets of this zone alone. With no subnets listed, picks one of the VPC's. */
  zone?: string;
  /** IBM's network load balancers stand in exactly one subnet. */
  firstSubnetOnly?: boolean;
  securityGroups: Reference[];
  resourceGroup?: Reference;
}

/** A placement with every name looked up. */
export interface Site {
  vpcId: string;
  subnetIds: string[];
  securityGroupIds: string[];
  resourceGroupId?: string;
}

export type Family = 'application' | 'network';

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
export interface Summary {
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

export interface ActualMember extends Member {
  id: string;
  health: 'ok' | 'faulted' | 'unknown';
}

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

export interface ActualLoadBalancer extends Summary {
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
