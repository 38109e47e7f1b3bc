import { Backoff } from '../kube/backoff.ts';
import { sleep, systemClock } from '../runtime/clock.ts';
import { hasStatus, type KubeClient } from '../kube/client.ts';
import { Deadline } from '../kube/deadline.ts';
import type { ApiKind } from '../kube/discovery.ts';
import { watchKind } from '../kube/watch-kind.ts';
import { messageOf } from '../model/text.ts';
import type { Log } from '../telemetry/log.ts';

/** The least time between two reconciles, so that a conflict with another writer cannot become a hot loop. */
const PACE_MS = 50;
const LONGEST_RETRY_MS = 5_000;

export interface ReconcileLoop {
  client: KubeClient;
  log: Log;
  signal: AbortSignal;
  /** For the log. */
  subject: string;
  /** A change to any of these starts a reconcile. */
  objects: { kind: ApiKind; namespace?: string; name: string }[];
  intervalMs: number;
}

/** Runs `reconcile` at once, on each change and at intervals, one at a time, until the signal aborts. */
export async function watchAndReconcile(loop: ReconcileLoop, reconcile: () => Promise<void>): Promise<void> {
  const { client, log, signal, subject, objects, intervalMs } = loop;
  const backoff = new Backoff(systemClock, PACE_MS, LONGEST_RETRY_MS);
  let idle: Deadline | undefined;
  const wake = (): void => idle?.abort();
  for (const { kind, namespace, name } of objects) {
    const fieldSelector = `metadata.name=${name}`;
    watchKind({ client, kind, namespace, fieldSelector, log, signal, onPut: wake, onRemove: wake });
  }
  const stopped = (): boolean => signal.aborted;
  while (!stopped()) {
    // Created first, so that a change during the reconcile is not lost.
    idle = new Deadline(intervalMs, signal);
    try {
      await reconcile();
      backoff.reset();
      await sleep(systemClock, intervalMs, idle.signal);
    } catch (error) {
      // 409: another replica was first.
      log[stopped() || hasStatus(error, 409) ? 'debug' : 'error'](
        { subject, error: messageOf(error) },
        'reconcile failed',
      );
    }
    idle.clear();
    await backoff.wait(signal);
  }
}
