// Whatever the spec says, the endpoint keeps its listener, its protocol and a pool that serves.
import type { ActualListener, ActualLoadBalancer } from '../../cloud/load-balancer.ts';
import { renamePool } from './rename-pool.ts';
import {
  memberKey,
  poolNamed,
  type Note,
  type PlanInput,
  type WantedListener,
  type WantedLoadBalancer,
} from './wanted.ts';

/** The wanted load balancer, less all that would harm the endpoint. */
export function protectEndpoint({ wanted, actual, endpointPort }: PlanInput, notes: Note[]): WantedLoadBalancer {
  const present = actual.listeners.find(({ port }) => port === endpointPort);
  if (!present) return wanted;
  const hold = (what: string): void => {
    notes.push({
      reason: 'EndpointProtected',
      message: `Listener ${present.port} is the endpoint, so it ${what}`,
      holds: true,
    });
  };

  let listener = wanted.listeners.find(({ port }) => port === present.port);
  let fitted = wanted;
  if (!listener) {
    hold('stays');
    listener = { port: present.port, protocol: present.protocol, routes: [], foreign: true };
    fitted = { ...wanted, listeners: [...wanted.listeners, listener] };
  }
  const moves = mayMove(wanted, actual, listener, present) || isMisdirected(wanted, actual, listener, present);
  if (present.pool && present.pool !== listener.pool && !moves) {
    if (!listener.foreign && !poolNamed(wanted, listener.pool)?.generatedName) hold(`keeps its pool ${present.pool}`);
    fitted = renamePool(fitted, listener, present.pool);
    // The pool that the spec gives it stays and is filled, so that the endpoint can go there once that serves.
    const own = poolNamed(wanted, listener.pool);
    if (own && poolNamed(actual, own.name)) fitted = { ...fitted, pools: [...fitted.pools, own] };
  }
  return keepProtocol(fitted, actual, present, () => hold('keeps its protocol'));
}

/** Only to a pool that is known to serve, or off one that does not: that is how a repointing by hand is undone. */
function mayMove(
  wanted: WantedLoadBalancer,
  actual: ActualLoadBalancer,
  listener: WantedListener,
  present: ActualListener,
): boolean {
  const next = poolNamed(actual, listener.pool);
  if (next?.settings.protocol !== poolNamed(actual, present.pool)?.settings.protocol) return false;
  const keys = new Set(poolNamed(wanted, listener.pool)?.members.map(memberKey));
  const serves = next?.members.some((member) => member.health === 'ok' && keys.has(memberKey(member)));
  return (
    serves === true || poolNamed(actual, present.pool)?.members.every(({ health }) => health === 'faulted') === true
  );
}

/** The pool that it has does another listener's or route's work, so the endpoint is down until it gets its own back. */
function isMisdirected(
  wanted: WantedLoadBalancer,
  actual: ActualLoadBalancer,
  listener: WantedListener,
  { pool }: ActualListener,
): boolean {
  const [own, other, attached] = [poolNamed(wanted, listener.pool), poolNamed(wanted, pool), poolNamed(actual, pool)];
  if (!own || !other || own.settings?.protocol !== attached?.settings.protocol) return false;
  if (listener.routes.some((route) => route.pool === pool)) return true;
  // Members tell whose pool it is only where their port is the listener's, which no edit of the spec can change.
  const ports = attached?.members.map(({ port }) => port) ?? [];
  return (
    own.memberPort === listener.port && !ports.includes(listener.port) && ports.some((p) => p === other.memberPort)
  );
}

/** Another protocol would take a new listener, and the endpoint would be down in between. */
function keepProtocol(
  wanted: WantedLoadBalancer,
  actual: ActualLoadBalancer,
  { port, protocol, pool: attached }: ActualListener,
  onHold: () => void,
): WantedLoadBalancer {
  const listener = wanted.listeners.find((candidate) => candidate.port === port);
  const own = poolNamed(wanted, listener?.pool);
  const unchanged = listener?.protocol === protocol;
  const poolProtocol = poolNamed(actual, attached)?.settings.protocol ?? (unchanged ? undefined : protocol);
  const settings = own?.settings && { ...own.settings, protocol: poolProtocol ?? own.settings.protocol };
  if (!listener?.foreign && (!unchanged || settings?.protocol !== own?.settings?.protocol)) onHold();
  return {
    ...wanted,
    listeners: wanted.listeners.map((other) => (other === listener ? { ...other, protocol } : other)),
    pools: wanted.pools.map((other) => (other === own ? { ...other, settings, vital: true, bulk: undefined } : other)),
  };
}
