// What the simulated cloud holds. A `spec` is the part that replies show just as it was sent.
import type * as bodies from './bodies.ts';
import type { Value } from './shape.ts';

export const STATES = [
  'active',
  'failed',
  'create_pending',
  'update_pending',
  'delete_pending',
  'maintenance_pending',
  'migrate_pending',
] as const;
export type State = (typeof STATES)[number];
export type Health = 'ok' | 'faulted' | 'unknown';
export type Protocol = Value<typeof bodies.protocol>;
export type Monitor = Value<typeof bodies.monitor>;

export interface Named {
  id: string;
  name: string;
}

/** An item of a paged list. Serials only grow, so a page's start stays valid while items come and go. */
export interface Listed extends Named {
  serial: number;
}

export interface Vpc extends Named {
  defaultGroupId: string;
  loadBalancerNames: Set<string>;
  groupNames: Set<string>;
  /** The pool that holds each `instance:port` on a network load balancer. */
  claims: Map<string, Pool>;
}

export interface Subnet extends Listed {
  vpc: Vpc;
  zone: string;
  /** The first three parts of its address block's start, such as `10.240.64`. */
  block: [number, number, number];
  availableAddresses: number;
}

export interface Instance extends Listed {
  subnet: Subnet;
  address: string;
}

export interface GroupRule extends Named {
  spec: Omit<Value<typeof bodies.newGroupRule>, 'remote'>;
  remote: { group: Group } | { cidr_block?: string; address?: string };
}

export interface Group extends Listed {
  createdAt: string;
  vpc: Vpc;
  resourceGroup: Named;
  rules: Map<string, GroupRule>;
  targets: Set<LoadBalancer>;
  /** The instances whose primary network interface is in it. */
  instances: Set<Instance>;
  /** The rules of other groups that name this one. */
  referrers: Set<GroupRule>;
}

export interface Child {
  id: string;
  href: string;
  createdAt: string;
  state: 'active' | 'create_pending' | 'update_pending' | 'delete_pending';
}

export interface Member extends Child {
  /** An address or an instance id. */
  target: string;
  port: number;
  weight: number;
  /** The result of its checks so far. */
  health: Health;
  /** The health that it will have at a time, if nothing changes until then. */
  next?: { health: Health; at: number };
  /** It was healthy when a bulk replace kept it, so it goes on serving while its health is unknown. */
  keptHealthy: boolean;
}

type NewPool = Value<typeof bodies.newPool>;

export interface Pool extends Child {
  name: string;
  spec: Omit<NewPool, 'name' | 'members' | 'failsafe_policy'>;
  failsafe: { action: string; pool?: Pool };
  members: Map<string, Member>;
  instanceGroup?: Named;
  /** Set while a change of the pool is under way. */
  previousMonitor?: Monitor;
}

export interface Rule extends Child {
  spec: Value<typeof bodies.newRule>;
}

/** Where a policy or a listener's redirect leads. */
export interface Destination {
  pool?: Pool;
  listener?: Listener;
  http_status_code?: number;
  uri?: string;
  url?: string;
}

export interface Policy extends Child {
  name: string;
  action: Value<typeof bodies.newPolicy>['action'];
  priority: number;
  target?: Destination;
  rules: Map<string, Rule>;
}

export interface Listener extends Child {
  spec: Omit<
    Value<typeof bodies.newListener>,
    'port' | 'port_min' | 'port_max' | 'default_pool' | 'policies' | 'https_redirect'
  >;
  portMin: number;
  portMax: number;
  pool?: Pool;
  redirect?: Destination;
  policies: Map<string, Policy>;
}

/** The time for which a route did not work, up to `since` if it does not work now. */
export interface Downtime {
  ms: number;
  since?: number;
}

export interface LoadBalancer extends Listed {
  href: string;
  createdAt: string;
  hostname: string;
  family: 'application' | 'network';
  isPublic: boolean;
  vpc: Vpc;
  subnets: [Subnet, ...Subnet[]];
  groups: Set<Group>;
  resourceGroup: Named;
  dns?: Value<typeof bodies.dns>;
  logging: boolean;
  listeners: Map<string, Listener>;
  pools: Map<string, Pool>;
  /** The write under way. */
  work?: { state: State; until: number };
  /** Set by a control. It hides `work`, and keeps it from ending. */
  held?: State;
  revision: number;
  /** By port and SNI host name. */
  downtime: Record<'withoutMember' | 'notServing', Map<string, Downtime>>;
}

export function stateOf(lb: LoadBalancer): State {
  return lb.held ?? lb.work?.state ?? 'active';
}

export function isOnline(lb: LoadBalancer): boolean {
  return !['create_pending', 'delete_pending', 'failed'].includes(stateOf(lb));
}
