// Sums a survey up as Ready and Synced.
import { counted } from '../../model/text.ts';
import type { Description, Reason } from '../sources/description.ts';
import type { Surveyed } from '../survey/surveyed.ts';
import type { Verdict } from './conditions.ts';

export const MISSING = 'missing';

/** The states in which a load balancer does not serve, the worst first. Any other is a passing lock. */
const NOT_SERVING = new Map([
  ['failed', 'Failed'],
  ['delete_pending', 'Deleting'],
  [MISSING, 'Missing'],
  ['create_pending', 'Creating'],
]);

export function stateOf({ actual }: Surveyed): string {
  return actual?.state ?? MISSING;
}

export function isRoutineLock(state: string): boolean {
  return state !== 'active' && !NOT_SERVING.has(state);
}

/** The cloud is at work on it and will come to an end by itself. */
export function isBusy(state: string): boolean {
  return state !== 'active' && state !== 'failed' && state !== MISSING;
}

export function no({ reason, message }: Reason): Verdict {
  return { status: 'False', reason, message };
}

export function readyVerdict(description: Description, survey: Surveyed[], wasReady: boolean): Verdict {
  if (description.ending) return no({ reason: 'Deleting', message: 'The load balancers are being deleted' });
  const wanted = survey.filter((surveyed) => surveyed.wanted);
  if (wanted.length === 0) return no({ reason: 'Missing', message: 'The spec lists no load balancer' });
  // A retained public load balancer must not be published for a new source that asks for a private one.
  const unfit = wanted.find(({ problem }) => problem?.reason === 'InvalidSpec')?.problem;
  if (unfit && !wasReady) return no(unfit);
  const inactive = wanted.filter((surveyed) => stateOf(surveyed) !== 'active');
  const down = inactive.filter((surveyed) => !isRoutineLock(stateOf(surveyed)));
  if (inactive.length === 0 || (wasReady && down.length === 0)) {
    return { status: 'True', reason: 'Active', message: 'Every load balancer is active' };
  }
  const worst = [...NOT_SERVING].find(([state]) => down.some((surveyed) => stateOf(surveyed) === state));
  const named = (down.length > 0 ? down : inactive).map((each) => `Load balancer ${each.name} is ${stateOf(each)}`);
  return no({ reason: worst?.[1] ?? 'Pending', message: named.join('; ') });
}

export function syncedVerdict(description: Description, survey: Surveyed[], wasSynced: boolean): Verdict {
  const { readOnly, obstacles, ending, mode } = description;
  if (readOnly) return no(readOnly);
  if (obstacles.length > 0 && !ending) return no({ reason: 'InvalidSpec', message: obstacles.join('; ') });
  const problem = survey.find((surveyed) => surveyed.problem)?.problem;
  if (problem) return no(problem);

  const changes = survey.flatMap((surveyed) => surveyed.changes).length;
  if (changes > 0 && mode === 'observe') {
    return no({ reason: 'Drifted', message: `The cloud is ${counted(changes, 'change')} away from the spec` });
  }
  const reason = ending ? 'Deleting' : 'Syncing';
  const failed = survey.find(
    (surveyed) => stateOf(surveyed) === 'failed' && surveyed.wanted && surveyed.changes.length > 0,
  );
  if (failed) return no({ reason: 'Failed', message: `Load balancer ${failed.name} is failed and takes no change` });
  if (changes > 0) return no({ reason, message: `${counted(changes, 'change')} to make` });

  const notes = survey.flatMap((surveyed) => surveyed.notes);
  const held = notes.find((note) => note.holds);
  if (held) return no(held);
  // Our last write is done only when the lock lifts; a lock that IBM takes for itself changes nothing.
  const busy = survey.find((surveyed) => isBusy(stateOf(surveyed)));
  if (busy && (!wasSynced || ending)) return no({ reason, message: `Load balancer ${busy.name} is ${stateOf(busy)}` });
  const aside = notes[0] ? `, with ${counted(notes.length, 'note')}. ${notes[0].message}` : '';
  return { status: 'True', reason: 'Synced', message: `The cloud matches the spec${aside}` };
}
