// Finds what the agent has observed of a source, and decides whether that can still be trusted.
import type { DesiredState } from '../../desired/state.ts';
import { controlPlaneNamespace } from '../../model/hosted.ts';
import type { Inventory } from '../../model/inventory.ts';
import type { ObjectKey } from '../../model/object.ts';
import type { Observation, ObservedListener, ObservedLoadBalancer } from '../../model/observation.ts';
import type { Resource } from '../../model/read.ts';
import { NOT_READ_REASONS, SYNC_KIND, syncName } from '../../model/sync.ts';

export type CloudView =
  | { status: 'current'; observation: Observation }
  /** `unobserved`: the agent leaves this source to another controller, so no observation is to be expected. */
  | { status: 'stale' | 'missing' | 'unobserved'; reason: string };

export interface Observations {
  /** It holds the LoadBalancerSyncs. */
  inventory: Inventory;
  /** Why no agent is keeping them up to date, if that is known. */
  agentDown?: string;
}

/** The object that the agent syncs: the source itself, or a HostedCluster's HostedControlPlane. */
export function syncedKey(resource: Resource): ObjectKey {
  if (resource.type !== 'hosted' || resource.controlPlane) return resource;
  return { kind: 'HostedControlPlane', namespace: controlPlaneNamespace(resource), name: resource.name };
}

export function cloudViewOf(source: Resource, state: DesiredState, { inventory, agentDown }: Observations): CloudView {
  if (state.mode === 'none') return { status: 'unobserved', reason: 'another controller manages its load balancers' };
  const key = syncedKey(source);
  const name = syncName(key);
  const observation = inventory.get({ kind: SYNC_KIND.kind, namespace: key.namespace, name });
  if (observation?.type !== 'observation') {
    return { status: 'missing', reason: agentDown ?? `LoadBalancerSync ${key.namespace}/${name} was not found` };
  }
  if (!observation.synced) return { status: 'missing', reason: `LoadBalancerSync ${name} has no status` };
  const reason =
    agentDown ?? whyNotRead(observation) ?? whyOutdated(key === source ? source : undefined, state, observation);
  return reason === undefined ? { status: 'current', observation } : { status: 'stale', reason };
}

function whyNotRead({ synced, serving }: Observation): string | undefined {
  if (synced && NOT_READ_REASONS.has(synced.reason))
    return `the last sync ended with ${synced.reason}: ${synced.message}`;
  if (!serving) return 'an older agent wrote it, which did not record who can connect';
  return serving.status === 'Unknown' ? `the agent has not read the listeners: ${serving.message}` : undefined;
}

function whyOutdated(source: Resource | undefined, state: DesiredState, observation: Observation): string | undefined {
  const { sourceUid, sourceGeneration = 0, synced } = observation;
  if (source?.uid && sourceUid && source.uid !== sourceUid) return 'it describes an earlier object of the same name';
  if (source?.generation) {
    const isBehind = sourceGeneration < source.generation;
    return isBehind
      ? `it describes generation ${sourceGeneration}, and the source is at ${source.generation}`
      : undefined;
  }
  // A Service and a file from git have no generation, so their listeners are compared instead.
  if (synced?.status !== 'True') return undefined;
  for (const { slot, name, listeners } of state.loadBalancers) {
    const observed = observedLoadBalancer(observation, { slot, name });
    const absent = listeners.find((it) => observedListener(observed, it)?.stray ?? !observedListener(observed, it));
    if (absent) return `it describes a spec without port ${absent.port} on load balancer ${name}`;
  }
  return undefined;
}

export function observedLoadBalancer(
  { loadBalancers }: Observation,
  { slot, name }: { slot: string; name: string },
): ObservedLoadBalancer | undefined {
  return loadBalancers.find((it) => (it.slot === undefined ? it.name === name : it.slot === slot));
}

export function isSamePort(a: { port: number; protocol: string }, b: { port: number; protocol: string }): boolean {
  return a.port === b.port && (a.protocol === 'udp') === (b.protocol === 'udp');
}

/** The listener itself, and not one of its SNI routes. */
export function observedListener(
  loadBalancer: ObservedLoadBalancer | undefined,
  listener: { port: number; protocol: string },
): ObservedListener | undefined {
  return loadBalancer?.listeners.find((it) => it.hostname === undefined && isSamePort(it, listener));
}
