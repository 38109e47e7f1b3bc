import { Backoff } from '../kube/backoff.ts';
import { sleep, systemClock } from '../runtime/clock.ts';
import { hasStatus, type KubeClient } from '../kube/client.ts';
import { Deadline } from '../kube/deadline.ts';
import type { ApiKind } from '../kube/discovery.ts';
import { watchKind } from '../kube/watch-kind.ts';
import { messageOf } from '../model/text.ts';
import type { Log } from '../telemetry/log.ts';

/** The least time between passes, so that a quarrel with another writer cannot become a hot loop. */
const PACE_MS = 50;
const LONGEST_RETRY_MS = 5_000;

export interface Upkeep {
  client: KubeClient;
  log: Log;
  signal: AbortSignal;
  /** For the log. */
  subject: string;
  /** A change to any of these starts a pass. */
  objects: { kind: ApiKind; namespace?: string; name: string }[];
  intervalMs: number;
}

/** Runs `pass` at once, on each change and at intervals, one at a time, until the signal aborts. */
export async function keepUp(upkeep: Upkeep, pass: () => Promise<void>): Promise<void> {
  const { client, log, signal, subject, objects, intervalMs } = upkeep;
  const backoff = new Backoff(systemClock, PACE_MS, LONGEST_RETRY_MS);
  let rest: Deadline | undefined;
  const wake = (): void => rest?.abort();
  for (const { kind, namespace, name } of objects) {
    const fieldSelector = `metadata.name=${name}`;
    watchKind({ client, kind, namespace, fieldSelector, log, signal, onPut: wake, onRemove: wake });
  }
  const stopped = (): boolean => signal.aborted;
  while (!stopped()) {
    // Made before the pass, so that a change during the pass is not lost.
    rest = new Deadline(intervalMs, signal);
    try {
      await pass();
      backoff.reset();
      await sleep(systemClock, intervalMs, rest.signal);
    } catch (error) {
      // 409: another replica was first.
      log[stopped() || hasStatus(error, 409) ? 'debug' : 'error'](
        { subject, error: messageOf(error) },
        'upkeep failed',
      );
    }
    rest.clear();
    await backoff.wait(signal);
  }
}
