// What the controller keeps for each source, and how one reconcile updates it.
import { isDeepStrictEqual } from 'node:util';
import { CloudError, type Caller } from '../cloud/driver.ts';
import { hasStatus } from '../kube/client.ts';
import type { ObjectKey } from '../model/object.ts';
import type { LoadBalancerSync } from '../model/sync.ts';
import { messageOf } from '../model/text.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Dependencies } from './dependencies.ts';
import { beforeReconcile, newHistory, type History } from './history.ts';
import { Stale } from './live-source.ts';
import { reconcile } from './reconcile.ts';
import { requestFor, type RequestContext, type SyncRequest } from './request.ts';
import { Requeue, type Result } from './requeue.ts';
import type { Reads } from './resync-plan.ts';
import { reportUnsynced } from './status/write.ts';

/** With their backoff, this many failures in a row take about two minutes. */
const BRIEF_FAILURES = 9;

export interface Tracked {
  requeue: Requeue;
  history: History;
  /** When the last reconcile ended, in epoch milliseconds. A listing from before then may lack its writes. */
  endedAt: number;
  /** Of the reconcile that is running. A resync runs outside the work queue, so the queue alone does not exclude two. */
  caller?: Caller;
  written?: Result['written'];
}

export function newTracked(clock: Clock, termBegan: number, sync: LoadBalancerSync | undefined): Tracked {
  return { requeue: new Requeue(clock), history: newHistory(termBegan, sync), endedAt: termBegan - 1 };
}

/** Backs off after an error that is not in the source's status. Stale input and conflicts are routine. */
export function retryLater(
  { log, metrics, leading }: Dependencies,
  { kind }: ObjectKey,
  tracked: Tracked,
  error: unknown,
): void {
  const routine = error instanceof Stale || hasStatus(error, 409) || leading.aborted;
  log[routine ? 'debug' : 'warn']({ error: messageOf(error) }, 'reconcile will run again');
  if (!routine) metrics.reconciles.inc({ kind, outcome: 'error' });
  tracked.requeue.end({ failed: true });
}

/**
 * The watch reports our own write of a source's status as a change. If that is all that has changed, it makes no
 * reconcile due. Returns whether a resync should follow, to store the fingerprint that the write has led to.
 */
export function acceptOwnWrite(
  tracked: Tracked,
  { source, fingerprint }: SyncRequest,
  context: RequestContext,
): boolean {
  const { requeue, history, written, caller } = tracked;
  if (caller !== undefined || !history.source || !isDeepStrictEqual(source, written)) return false;
  tracked.written = undefined;
  // The fingerprint does not cover finalizers.
  if (!isDeepStrictEqual(source.finalizers, history.source.finalizers)) return false;
  if (requestFor(history.source, context)?.fingerprint !== requeue.fingerprint) return false;
  const follows = fingerprint !== requeue.fingerprint && !requeue.locked;
  Object.assign(requeue, { fingerprint, sourceChanged: false });
  tracked.history = { ...history, source };
  return follows;
}

/** Rejects when the reconcile should simply run again: on stale input, or when not even its failure can be recorded. */
export async function reconcileTracked(
  deps: Dependencies,
  request: SyncRequest,
  tracked: Tracked,
  reads: Reads,
): Promise<Result> {
  const { syncs, clock, metrics, log, leading } = deps;
  const { requeue } = tracked;
  requeue.begin(request.fingerprint);
  const began = clock.now();
  const history = beforeReconcile(tracked.history, request, syncs.get(request.source)?.metadata.uid, began);
  const result = await reconcile(deps, request, history, reads).catch((error: unknown): Result => ({
    history,
    failed: true,
    error,
  }));
  tracked.history = result.history;
  tracked.written = result.written;
  metrics.duration.observe((clock.now() - began) / 1000);

  const { error } = result;
  if (error !== undefined) {
    if (error instanceof Stale || leading.aborted || (hasStatus(error, 409) && requeue.failures === 0))
      throw error as Error;
    const inCloud = error instanceof CloudError;
    log.warn({ error: messageOf(error), trace: inCloud ? error.trace : undefined }, 'reconcile failed');
    const managed = result.history.unsaved ?? request.managed;
    await reportUnsynced(
      deps,
      { ...request, managed },
      {
        reason: inCloud ? 'CloudError' : 'KubernetesError',
        message: messageOf(error),
        brief: requeue.failures < BRIEF_FAILURES,
      },
    );
  }
  requeue.end(result);
  const waits = result.locked === true || result.awaitsHealth ? 'waiting' : 'settled';
  metrics.reconciles.inc({ kind: request.source.kind, outcome: result.failed ? 'error' : waits });
  return result;
}
