// The parts of a load balancer, in words that fit every cloud.
import type { Reference } from '../model/json.ts';

export type CloudName = 'ibm' | 'aws';
export type Family = 'application' | 'network';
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

/** Where a load balancer is to be created, as the user wrote it. */
export interface Placement {
  vpc?: Reference;
  /** Without `vpc`: subnets of the administrator's choice. Their VPC is the only one in which names are looked up. */
  defaultSubnets?: Reference[];
  subnets: Reference[];
  /** Keeps the subnets of this zone alone. With no subnets listed, picks one of the VPC's. */
  zone?: string;
  /** IBM's network load balancers have exactly one subnet. */
  firstSubnetOnly?: boolean;
  securityGroups: Reference[];
  resourceGroup?: Reference;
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
