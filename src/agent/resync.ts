// Brings every source round again, to find what changed in the cloud, without passing a set rate of reads.
import { sleep, systemClock } from '../runtime/clock.ts';
import type { AgentContext } from './pass/context.ts';
import type { Reconciler } from './reconciler.ts';

export interface Pace {
  /** The shortest time between two passes over a source at rest. */
  resyncMs: number;
  readsPerSecond: number;
}

/** How often it checks whether a source has come due. */
const IDLE_MS = 500;
/** What a pass over two load balancers reads. It is charged at once, as the real count comes only afterwards. */
const TYPICAL_READS = 12;

/**
 * Hands the queue one source at a time and then rests, so that a change never waits behind a resync. Every cloud read
 * lengthens the rest, whatever made it: when the agent is busy, the resync gives way.
 */
export async function resyncForever(
  { resyncMs, readsPerSecond, metrics, leading }: Pace & Pick<AgentContext, 'metrics' | 'leading'>,
  reconciler: Reconciler,
  enqueue: (id: string) => void,
): Promise<void> {
  const timeFor = (reads: number): number => (reads * 1000) / readsPerSecond;
  const stopped = (): boolean => leading.aborted;
  while (!stopped()) {
    const due = [...reconciler.schedules].filter(([, { lastPassAt }]) => lastPassAt + resyncMs <= Date.now());
    let counted = metrics.reads;
    for (const [id, schedule] of due.sort(([, a], [, b]) => a.lastPassAt - b.lastPassAt)) {
      if (schedule.lastPassAt + resyncMs > Date.now() || stopped()) continue;
      reconciler.invalidate(id);
      enqueue(id);
      await sleep(systemClock, timeFor(TYPICAL_READS), leading);
      const beyond = metrics.reads - counted - TYPICAL_READS;
      counted = metrics.reads;
      if (beyond > 0) await sleep(systemClock, Math.min(timeFor(beyond), resyncMs), leading);
    }
    await sleep(systemClock, Math.min(IDLE_MS, resyncMs), leading);
  }
}
