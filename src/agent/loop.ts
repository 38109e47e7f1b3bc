// The sync loop: what changes goes straight to the queue, and all the rest comes round at a set pace.
import { watchKind } from '../kube/watch-kind.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import { keyText, type ObjectKey } from '../model/object.ts';
import { Claims } from './claims.ts';
import type { AgentContext } from './pass/context.ts';
import { Reconciler } from './reconciler.ts';
import { resyncForever, type Pace } from './resync.ts';
import { dependents } from './sources/affected.ts';
import { SOURCE_KINDS } from './sources/describe.ts';
import { sourceOf, SYNC_KIND, SyncStore, type LoadBalancerSync } from './status/sync-store.ts';

/** A pass mostly waits for replies. With this many, a few hung calls hold up nobody else. */
const WORKERS = 16;

export type LoopOptions = Omit<AgentContext, 'syncs' | 'claims'> & Pace;

/** Runs until `leading` aborts, and returns once no pass is in work. The cache must end with the same signal. */
export async function runSyncLoop(options: LoopOptions): Promise<void> {
  const { client, cache, metrics, log, leading } = options;
  const syncs = new SyncStore(client);
  const claims = new Claims((key) => syncs.ledgerOf(key));
  const reconciler = new Reconciler({ ...options, syncs, claims }, () => syncWatch.synced());
  const queue: WorkQueue = new WorkQueue(WORKERS, (id) => {
    const [kind = '', namespace = '', name = ''] = id.split('/');
    metrics.queueDepth.set(queue.depth);
    return reconciler.turn({ kind, namespace, name });
  });

  function enqueue(key: ObjectKey, whole = false): void {
    if (!(key.kind in SOURCE_KINDS)) return;
    if (whole) reconciler.invalidate(keyText(key));
    queue.add(keyText(key));
  }

  /** Also the sources of LoadBalancerSyncs, which may have gone while no agent ran. */
  function enqueueAll(): void {
    for (const kind of Object.keys(SOURCE_KINDS)) for (const source of cache.inventory.ofKind(kind)) enqueue(source);
    for (const sync of syncs.all()) enqueue(sourceOf(sync));
  }

  const syncWatch = watchKind({
    client,
    log,
    kind: SYNC_KIND,
    signal: leading,
    onSynced: enqueueAll,
    onPut(object) {
      if (syncs.put(object)) enqueue(sourceOf(object as LoadBalancerSync));
    },
    onRemove(key) {
      const removed = syncs.forget(key);
      if (removed) enqueue(sourceOf(removed), true);
    },
  });
  for (const kind of Object.keys(SOURCE_KINDS)) for (const source of cache.inventory.ofKind(kind)) claims.track(source);
  cache.onSynced(enqueueAll);
  cache.onChange((key, now, before) => {
    claims.track(now, before);
    if (!cache.synced(key.kind)) return;
    enqueue(key, true);
    for (const resource of [now, before])
      if (resource) dependents(resource, cache.inventory).forEach((it) => enqueue(it));
  });

  await resyncForever(options, reconciler, (id) => queue.add(id));
  await queue.stop();
  metrics.queueDepth.set(0);
  metrics.hideAllSources();
}
