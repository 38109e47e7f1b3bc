// The Events that a reconcile gives its source. Pure.
import { conditionOf, type Reason, type SyncStatus } from '../../model/sync.ts';
import { counted } from '../../model/text.ts';
import { changeText } from '../plan/change-text.ts';
import type { ChangeResult } from '../plan/failures.ts';

export interface SourceEvent extends Reason {
  type: 'Normal' | 'Warning';
}

/** Past this many notes or writes of one reconcile, the LoadBalancerSync and the log tell the rest. */
const MOST_EVENTS = 5;
/** Steps on the way, which are nobody's fault. */
const EXPECTED = new Set(['Synced', 'Syncing', 'Deleting', 'Paused', 'Waiting', 'Creating', 'Pending', 'Missing']);

export function writeEvents(results: ChangeResult[]): SourceEvent[] {
  const writes = results
    .filter(({ error }) => !error)
    .map(({ name, change }) =>
      change.action === 'delete-leftover' ? changeText(change) : `${name}: ${changeText(change)}`,
    );
  const earlier = writes.length - MOST_EVENTS;
  const messages =
    earlier > 0 ? [`${counted(earlier, 'security group rule')} changed`, ...writes.slice(earlier)] : writes;
  // A refusal means that somebody else uses it, which waiting will not change and which must not block a deletion.
  const leftovers = results.flatMap(({ change, error }): SourceEvent[] => {
    if (change.action !== 'delete-leftover' || error?.kind !== 'refused') return [];
    const { type, name, id } = change.leftover;
    return [
      {
        type: 'Warning',
        reason: 'Leftover',
        message: `The ${type} ${name} (${id}) is left over; delete it by hand. ${error.message}`,
      },
    ];
  });
  return [...messages.map((message): SourceEvent => ({ type: 'Normal', reason: 'CloudWrite', message })), ...leftovers];
}

/** Only what is new against the stored status, so that a source at rest gets none. */
export function transitions(before: SyncStatus | undefined, now: SyncStatus): SourceEvent[] {
  const flip = (type: string, whenTrue: string, whenFalse: string): SourceEvent[] => {
    const wasTrue = conditionOf(before?.conditions, type)?.status === 'True';
    const condition = conditionOf(now.conditions, type);
    if (!condition || wasTrue === (condition.status === 'True')) return [];
    return [
      { type: wasTrue ? 'Warning' : 'Normal', reason: wasTrue ? whenFalse : whenTrue, message: condition.message },
    ];
  };
  const synced = conditionOf(now.conditions, 'Synced');
  // No Event went out for what was noted while the source was only observed.
  const told = before?.mode === 'observe' ? [] : (before?.notes ?? []);
  const notes = (now.notes ?? []).filter(({ message }) => !told.some((old) => old.message === message));
  const serving = conditionOf(now.conditions, 'Serving');
  const saysNothing = serving?.status === 'Unknown' || serving?.reason === 'Deleting';
  const isNew = synced?.reason !== conditionOf(before?.conditions, 'Synced')?.reason;
  if (synced && isNew && !EXPECTED.has(synced.reason) && !now.notes?.some(({ reason }) => reason === synced.reason)) {
    notes.unshift(synced);
  }
  return [
    ...flip('Ready', 'LoadBalancersActive', 'LoadBalancersNotActive'),
    ...(saysNothing ? [] : flip('Serving', 'Serving', 'NotServing')),
    ...notes.slice(0, MOST_EVENTS).map(({ reason, message }): SourceEvent => ({ type: 'Warning', reason, message })),
  ];
}
