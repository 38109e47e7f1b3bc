import type { Listener } from '../../model/ibm-entry.ts';
import type { IbmCluster } from '../../model/read.ts';
import { collisions } from './selectors.ts';
import type { IbmRule } from './subject.ts';

export const PROTOCOL_DEFAULT: IbmRule = {
  id: 'listener-protocol-default',
  severity: 'warning',
  when: 'mutation',
  kinds: ['IBMPowerVSCluster', 'IBMVPCCluster'],
  summary: 'A listener has no `protocol`, and lbwarden sets it to `tcp` without a warning.',
  reason:
    'Provider releases v0.12.0 to v0.13.1 crash on every update of a cluster with such a listener. A listener that is stored without a protocol is left alone, and so is one that would then collide with another. The stored list then differs from the file, so `kubectl apply` always says `configured`, and a switch to server-side apply needs `--force-conflicts` once.',
  fix: 'set protocol: tcp in the manifest',
};

function storedWithout(old: IbmCluster | undefined): (name: string | undefined, port: number) => boolean {
  const stored = new Map<string, boolean>();
  for (const { name = '', listeners } of old?.entries ?? []) {
    for (const { port, protocol } of listeners) stored.set(`${name}/${port}`, protocol === undefined);
  }
  return (name = '', port) => stored.get(`${name}/${port}`) === true;
}

/** The listeners whose absent protocol is to become tcp. */
export function listenersToDefault(cluster: IbmCluster, old: IbmCluster | undefined): Listener[] {
  if (cluster.template) return [];
  const isStoredWithout = storedWithout(old);
  const candidates = new Set(
    cluster.entries.flatMap(({ name, listeners }) =>
      listeners.filter(({ protocol, port }) => !protocol && !Number.isNaN(port) && !isStoredWithout(name, port)),
    ),
  );
  const colliding = collisions(cluster, (listener) => (candidates.has(listener) ? 'tcp' : listener.protocol));
  // Listeners that already collide still get the default, as it prevents the provider's crash.
  const already = new Set(collisions(cluster, ({ protocol }) => protocol));
  const blockedPorts = new Set(colliding.filter((listener) => !already.has(listener)).map(({ port }) => port));
  return [...candidates].filter(({ port }) => !blockedPorts.has(port));
}
