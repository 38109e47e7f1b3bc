import type { KubeClient } from '../../kube/client.ts';
import type { Meta } from '../../model/meta.ts';
import { messageOf } from '../../model/text.ts';
import type { Log } from '../../telemetry/log.ts';
import type { Reason } from '../sources/description.ts';
import { conditionOf } from './conditions.ts';
import type { SyncStatus } from './sync-store.ts';

export interface SourceEvent extends Reason {
  type: 'Normal' | 'Warning';
}

/** The limit of the events API. */
const LONGEST_MESSAGE = 1024;
/** Past this, the LoadBalancerSync tells the rest. */
const MOST_NOTES = 5;
/** Steps on the way, which are nobody's fault. */
const EXPECTED = new Set(['Synced', 'Syncing', 'Deleting', 'Paused', 'Waiting', 'Creating', 'Pending', 'Missing']);

/** Only what is new against the stored status, so that a source at rest gets none. */
export function transitions(before: SyncStatus | undefined, now: SyncStatus): SourceEvent[] {
  const events: SourceEvent[] = [];
  const wasReady = conditionOf(before?.conditions, 'Ready')?.status === 'True';
  const ready = conditionOf(now.conditions, 'Ready');
  if (ready && wasReady !== (ready.status === 'True')) {
    const [type, reason] = wasReady
      ? (['Warning', 'LoadBalancersNotActive'] as const)
      : (['Normal', 'LoadBalancersActive'] as const);
    events.push({ type, reason, message: ready.message });
  }
  const synced = conditionOf(now.conditions, 'Synced');
  // No Event went out for what was noted while the source was only observed.
  const told = before?.mode === 'observe' ? [] : (before?.notes ?? []);
  const notes = (now.notes ?? []).filter(({ message }) => !told.some((old) => old.message === message));
  const isNew = synced?.reason !== conditionOf(before?.conditions, 'Synced')?.reason;
  if (synced && isNew && !EXPECTED.has(synced.reason) && !now.notes?.some(({ reason }) => reason === synced.reason)) {
    notes.unshift(synced);
  }
  return [
    ...events,
    ...notes.slice(0, MOST_NOTES).map(({ reason, message }): SourceEvent => ({ type: 'Warning', reason, message })),
  ];
}

/** Never fails: nothing waits on an Event. */
export async function emit(client: KubeClient, log: Log, source: Meta, event: SourceEvent): Promise<void> {
  const { apiVersion, kind, namespace, name, uid } = source;
  const time = new Date().toISOString();
  const object = {
    metadata: { generateName: 'lbwarden-' },
    involvedObject: { apiVersion, kind, namespace, name, uid },
    source: { component: 'lbwarden' },
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
    ...event,
    message: event.message.slice(0, LONGEST_MESSAGE),
  };
  await client.create({ apiVersion: 'v1', plural: 'events', namespace }, object).catch((error: unknown) => {
    log.debug({ error: messageOf(error) }, 'cannot write an Event');
  });
}
