// What a plan means for clients: the traffic model, asked before and after it. Pure.
import type { ActualLoadBalancer, Protocol } from '../../cloud/load-balancer.ts';
import { ANYWHERE, cidrContains } from '../../model/cidr.ts';
import { findPath, trafficOf, withoutStaleNodePorts, type Path } from '../plan/traffic.ts';
import type { Forecast } from './forward.ts';

export interface PortChange {
  port: number;
  protocol: Protocol;
  /** Set for one host name that the listener routes. */
  hostname?: string;
  effect: 'opens' | 'closes' | 'widens' | 'narrows' | 'stops-serving' | 'interrupted';
  /** Who can connect and could not before: CIDR blocks and ids of security groups. */
  admitted: string[];
  message: string;
}

/** A path that some client can connect to. */
interface OpenPath extends Path {
  clients: string[];
}

function openPaths(actual: ActualLoadBalancer | undefined): OpenPath[] {
  if (!actual) return [];
  const unread = actual.securityGroupIds.map((id) => `the clients that security group ${id} admits`);
  return trafficOf(actual)
    .map((path) => ({ ...path, clients: path.sourceRanges ?? unread }))
    .filter(({ clients }) => clients.length > 0);
}

function notIn(clients: string[], others: string[]): string[] {
  return clients.filter((it) => !others.some((other) => other === ANYWHERE || cidrContains(other, it)));
}

/** `whole` is the load balancer with its parts, where the plan deletes it and so has not read them. */
export function portChanges({ first, last, steps }: Forecast, whole = first.actual): PortChange[] {
  if (steps.length === 0) return [];
  const { actual, desired } = last;
  const before = openPaths(whole);
  const after = openPaths(actual && desired ? withoutStaleNodePorts(actual, desired) : actual);
  const between = steps.filter(({ change }) => change.action.endsWith('listener')).map((it) => openPaths(it.after));
  const reach = actual?.public ? 'on the internet' : 'on the private network';

  const changes: PortChange[] = [];
  const add = (path: Path, effect: PortChange['effect'], message: string, admitted: string[] = []): void => {
    changes.push({ port: path.port, protocol: path.protocol, hostname: path.hostname, effect, admitted, message });
  };
  for (const now of after) {
    const old = findPath(before, now);
    const clients = now.clients.join(', ');
    if (!old) {
      const but = now.broken ? `, but does not serve: ${now.broken.message}` : '';
      add(now, 'opens', `opens ${reach} to ${clients}${but}`, now.clients);
      continue;
    }
    // A route has the clients of its listener, so they are reported once.
    const [admitted, refused] = now.hostname
      ? [[], []]
      : [notIn(now.clients, old.clients), notIn(old.clients, now.clients)];
    const was = `(before: ${old.clients.join(', ')})`;
    if (admitted.length > 0) add(now, 'widens', `newly admits ${admitted.join(', ')} ${was}`, admitted);
    if (refused.length > 0) add(now, 'narrows', `admits only ${clients} ${was}`);
    if (old.broken) continue;
    if (now.broken) add(now, 'stops-serving', `stops serving: ${now.broken.message}`);
    else if (between.some((paths) => !findPath(paths, now)?.pool))
      add(now, 'interrupted', 'stops serving for a while, as its listener is replaced or left without a pool');
  }
  for (const old of before.filter((path) => !findPath(after, path)))
    add(old, 'closes', old.broken ? 'closes' : 'closes, and it serves now');
  return changes.sort((a, b) => a.port - b.port);
}
