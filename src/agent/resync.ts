// Brings every source round again, to find what changed in the cloud, without passing a set rate of reads.
import { sleep } from '../runtime/clock.ts';
import type { Dependencies } from './dependencies.ts';
import type { Requeue } from './requeue.ts';

export interface ResyncOptions {
  /** The shortest time between two reconciles of a source at rest. */
  resyncMs: number;
  readsPerSecond: number;
}

/** How often it checks whether a source has come due. */
const IDLE_MS = 500;
/** What a reconcile of two load balancers reads. It is charged at once, as the real count comes only afterwards. */
const TYPICAL_READS = 12;

/**
 * Hands the queue one source at a time and then rests, so that a change never waits behind a resync. Every cloud read
 * lengthens the rest, whatever made it: when the agent is busy, the resync gives way.
 */
export async function resyncForever(
  {
    resyncMs,
    readsPerSecond,
    metrics,
    clock,
    leading,
  }: ResyncOptions & Pick<Dependencies, 'metrics' | 'clock' | 'leading'>,
  sources: ReadonlyMap<string, { requeue: Requeue }>,
  enqueue: (id: string) => void,
): Promise<void> {
  const timeFor = (reads: number): number => (reads * 1000) / readsPerSecond;
  const stopped = (): boolean => leading.aborted;
  const isDue = ({ lastAt }: Requeue): boolean => lastAt + resyncMs <= clock.now();
  while (!stopped()) {
    const due = [...sources].filter(([, { requeue }]) => isDue(requeue));
    let counted = metrics.reads;
    for (const [id, { requeue }] of due.sort(([, a], [, b]) => a.requeue.lastAt - b.requeue.lastAt)) {
      if (!isDue(requeue) || stopped()) continue;
      enqueue(id);
      await sleep(clock, timeFor(TYPICAL_READS), leading);
      const beyond = metrics.reads - counted - TYPICAL_READS;
      counted = metrics.reads;
      if (beyond > 0) await sleep(clock, Math.min(timeFor(beyond), resyncMs), leading);
    }
    await sleep(clock, Math.min(IDLE_MS, resyncMs), leading);
  }
}
