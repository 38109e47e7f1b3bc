// Who can connect to each listener of a desired state, and which backends answer. Custom rules and reports read this.
import type { Reference } from '../model/json.ts';
import { poolNamed, refersTo, type CloudName } from './load-balancer.ts';
import type {
  Backend,
  Backends,
  DesiredListener,
  DesiredLoadBalancer,
  DesiredState,
  ListedMembership,
} from './state.ts';

export interface ExposedListener {
  /** The listener's field path, or its load balancer's where the spec only implies it. */
  field: string;
  port: number;
  /** Set if it listens on a range of ports. */
  lastPort?: number;
  protocol: string;
  api: boolean;
  /** In kubectl's syntax. Empty if it has none. */
  selector: string;
  sourceRanges: string[];
  backends: Backend[];
  /** Which backends it reaches, in words. */
  selects: string;
}

export interface ExposedLoadBalancer {
  slot: string;
  field: string;
  name: string;
  cloud: CloudName;
  public: boolean;
  subnets: string[];
  securityGroups: string[];
  listeners: ExposedListener[];
}

/** A load balancer or pool, under a name or id by which a machine may refer to it. */
export interface Identity {
  id?: string;
  name: string;
}

/** The memberships that machines list for one pool. A machine may use any of the load balancer's identities. */
export function listedIn({ listed }: Backends, loadBalancer: Identity[], pool: Identity): ListedMembership[] {
  return listed.filter((it) => refersTo(it.pool, pool) && loadBalancer.some((one) => refersTo(it.loadBalancer, one)));
}

/** Lists the load balancers even where `built` is false: a caller that asks what is exposed checks that first. */
export function exposureOf({ loadBalancers, backends, cloud }: DesiredState): ExposedLoadBalancer[] {
  const named = (references: Reference[]): string[] => references.map(({ id, name }) => name ?? id ?? '');
  return loadBalancers.map((loadBalancer) => ({
    slot: loadBalancer.slot,
    field: loadBalancer.field,
    name: loadBalancer.name,
    cloud,
    public: loadBalancer.public,
    subnets: named(loadBalancer.placement.subnets),
    securityGroups: named(loadBalancer.placement.securityGroups),
    listeners: loadBalancer.listeners.map((listener) => exposedListener(listener, loadBalancer, backends)),
  }));
}

function exposedListener(listener: DesiredListener, loadBalancer: DesiredLoadBalancer, all: Backends): ExposedListener {
  const { backends, selects } = loadBalancer.pools.length === 0 ? NO_POOL : reachedBy(listener, loadBalancer, all);
  return {
    field: listener.field ?? loadBalancer.field,
    port: listener.port,
    lastPort: listener.lastPort,
    protocol: listener.protocol,
    api: listener.api === true,
    selector: listener.selector ?? '',
    sourceRanges: listener.sourceRanges ?? loadBalancer.sourceRanges,
    backends,
    selects,
  };
}

type Reached = Pick<ExposedListener, 'backends' | 'selects'>;

const NO_POOL: Reached = { backends: [], selects: 'no machines, as it has no pool' };

function reachedBy(listener: DesiredListener, loadBalancer: DesiredLoadBalancer, all: Backends): Reached {
  const pool = poolNamed(loadBalancer, listener.pool);
  const routed = listener.routes.flatMap((route) => poolNamed(loadBalancer, route.pool)?.selected ?? []);
  const selected = routed.length > 0 ? [...(pool?.selected ?? []), ...routed] : (pool?.selected ?? []);
  const listing = (pool ? listedIn(all, [loadBalancer], pool) : [])
    .filter(({ port, backend }) => port !== undefined && !backend.deleting)
    .map(({ backend }) => backend);
  const selects = [];
  if (selected.length > 0 || listing.length === 0) selects.push(pool?.selects ?? NO_POOL.selects);
  if (listing.length > 0) selects.push('machines that list its pool');
  const mayRepeat = routed.length + listing.length > 0;
  return {
    backends: mayRepeat ? [...new Map([...selected, ...listing].map((it) => [it.name, it])).values()] : selected,
    selects: selects.join(', and '),
  };
}
