// Keeps one change that the cloud will not take from holding up, or harming, the rest of a plan.
import type { Change, CloudError } from '../../cloud/driver.ts';
import { changeText } from '../planner/change-text.ts';
import type { Surveyed } from '../survey/surveyed.ts';

/** IBM has answered 500 to a member that it cannot attach. After this many in a row, the other changes go first. */
const MOST_STUMBLES = 3;
/** Another try costs two writes and fails every machine in between, so it is rare. An edit of the listener is a new try. */
const LISTENER_RETRY_MS = 3_600_000;

export class Setbacks {
  readonly #stumbles = new Map<string, number>();
  readonly #refusedListeners = new Map<string, { until: number; failure: string }>();

  succeeded(surveyed: Surveyed, change: Change): void {
    this.#stumbles.delete(keyOf(surveyed, change));
  }

  /** Returns the failure in words. */
  failed(surveyed: Surveyed, change: Change, error: CloudError): string {
    const key = keyOf(surveyed, change);
    const failure = `Cannot ${changeText(change)} on ${surveyed.name}: ${error.message}`;
    if (error.status === 500) this.#stumbles.set(key, (this.#stumbles.get(key) ?? 0) + 1);
    const isVerdict = error.status === 400 || (error.status === 409 && error.kind === 'refused');
    if (change.action === 'create-listener' && isVerdict && surveyed.planned?.poolsNeedListeners) {
      this.#refusedListeners.set(key, { until: Date.now() + LISTENER_RETRY_MS, failure });
    }
    return failure;
  }

  /** The changes to try, in order. Where a pool must not stand without its listener, it goes with a refused one. */
  arrange(surveyed: Surveyed): { changes: Change[]; failure?: string } {
    let { changes } = surveyed;
    let failure: string | undefined;
    for (const change of surveyed.changes) {
      const refusal = this.#refusedListeners.get(keyOf(surveyed, change));
      if (change.action !== 'create-listener' || !refusal || refusal.until < Date.now()) continue;
      const { pool = '', port } = change.listener;
      failure ??= refusal.failure;
      changes = changes.filter((other) => other !== change && poolOf(other) !== pool);
      const present = surveyed.actual?.pools.some(({ name }) => name === pool);
      const isApi = surveyed.planned?.pools.some((it) => it.memberPort === port && it.vital);
      if (present && !isApi) changes = [{ action: 'delete-pool', pool }, ...changes];
    }
    const rank = (change: Change): number =>
      Number((this.#stumbles.get(keyOf(surveyed, change)) ?? 0) >= MOST_STUMBLES);
    return { changes: changes.toSorted((a, b) => rank(a) - rank(b)), failure };
  }
}

function keyOf({ slot }: Surveyed, change: Change): string {
  return `${slot}: ${changeText(change)}`;
}

function poolOf(change: Change): string | undefined {
  if (change.action === 'create-pool') return change.pool.name;
  return 'pool' in change ? change.pool : undefined;
}
