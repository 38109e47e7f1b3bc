// The controller: changes go straight to the work queue, and the resync brings every other source round in turn.
import { CloudError } from '../cloud/driver.ts';
import { affectedSources, isSource, SOURCE_KINDS, type Source } from '../desired/sources.ts';
import { hasStatus } from '../kube/client.ts';
import { watchKind } from '../kube/watch-kind.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import { keyText, type ObjectKey } from '../model/object.ts';
import { read } from '../model/read.ts';
import { isDeletedForMove } from '../model/switches.ts';
import { conditionOf, sourceOf, SYNC_KIND, type LoadBalancerSync } from '../model/sync.ts';
import { messageOf } from '../model/text.ts';
import { sleep } from '../runtime/clock.ts';
import type { Dependencies } from './dependencies.ts';
import { releaseSource } from './finalize.ts';
import { beforeReconcile, newHistory, type History } from './history.ts';
import { refOf, Stale } from './live-source.ts';
import { Claims } from './observe/claims.ts';
import { reconcile } from './reconcile.ts';
import { requestFor, type SyncRequest } from './request.ts';
import { Requeue, type Result } from './requeue.ts';
import { resyncForever, type ResyncOptions } from './resync.ts';
import { SyncStore } from './status/sync-store.ts';
import { reportUnsynced } from './status/write.ts';

/** A reconcile mostly waits for replies. With this many workers, a few hung calls hold up nobody else. */
const WORKERS = 16;
/** However much one namespace has to do, some workers stay free for the others. */
const WORKERS_PER_NAMESPACE = 12;
const POLICY_CHECK_MS = 1000;
/** With their backoff, this many failures in a row take about two minutes. */
const BRIEF_FAILURES = 9;
/** A new leader leaves a source that was in one of these states, and has not changed, to the resync. */
const AT_REST = new Set(['Synced', 'Drifted', 'WritesDisabled', 'Released']);

export type ControllerOptions = Omit<Dependencies, 'syncs' | 'claims'> & ResyncOptions;

interface Tracked {
  requeue: Requeue;
  history: History;
}

/** Runs until `leading` aborts, and returns once no reconcile is in work. The cache must end with the same signal. */
export function runController(options: ControllerOptions): Promise<void> {
  return new Controller(options).run();
}

class Controller {
  readonly #deps: Dependencies;
  readonly #queue: WorkQueue;
  readonly #tracked = new Map<string, Tracked>();
  readonly #began: number;
  #syncsListed = (): boolean => false;

  constructor(private readonly options: ControllerOptions) {
    const { client, clock, metrics } = options;
    const claims = new Claims();
    this.#deps = { ...options, claims, syncs: new SyncStore(client, (now, before) => claims.trackSync(now, before)) };
    this.#began = clock.now();
    const fairness = { groupOf: (id: string) => id.split('/')[1] ?? '', workersPerGroup: WORKERS_PER_NAMESPACE };
    this.#queue = new WorkQueue({ workers: WORKERS, clock, ...fairness }, (id) => {
      const [kind = '', namespace = '', name = ''] = id.split('/');
      metrics.queueDepth.set(this.#queue.depth);
      return this.#handle({ kind, namespace, name });
    });
  }

  async run(): Promise<void> {
    const { metrics } = this.#deps;
    this.#watch();
    await resyncForever(this.options, this.#tracked, (id) => this.#enqueue(id, true));
    await this.#queue.stop();
    metrics.queueDepth.set(0);
    metrics.hideAllSources();
  }

  #watch(): void {
    const { client, cache, syncs, claims, clock, log, leading } = this.#deps;
    const enqueue = (key: ObjectKey, force = false): void => {
      if (SOURCE_KINDS.has(key.kind)) this.#enqueue(keyText(key), force);
    };
    const sources = (): Source[] =>
      [...SOURCE_KINDS.keys()].flatMap((kind) => cache.inventory.ofKind(kind).filter(isSource));
    // The source of a LoadBalancerSync may have been deleted while no agent ran.
    const enqueueAll = (): void => [...sources(), ...syncs.all().map(sourceOf)].forEach((key) => enqueue(key));

    const syncWatch = watchKind({
      client,
      clock,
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
    this.#syncsListed = () => syncWatch.synced();
    for (const source of sources()) claims.trackResource(source);
    cache.onSynced(enqueueAll);
    void this.#onPolicyChange(enqueueAll);
    cache.onChange((key, now, before) => {
      claims.trackResource(now, before);
      if (!cache.synced(key.kind)) return;
      enqueue(key, true);
      for (const resource of [now, before])
        if (resource) affectedSources(resource, cache.inventory).forEach((it) => enqueue(it));
    });
  }

  /** A new policy may release a source or hold it back. */
  async #onPolicyChange(listener: () => void): Promise<void> {
    const { policy, clock, leading } = this.#deps;
    let seen = policy?.();
    while (policy && !leading.aborted) {
      await sleep(clock, POLICY_CHECK_MS, leading);
      if (policy() !== seen) listener();
      seen = policy();
    }
  }

  /** Without `force`, a source whose request is unchanged costs no call. */
  #enqueue(id: string, force: boolean): void {
    const tracked = this.#tracked.get(id);
    if (tracked && force) tracked.requeue.dueAt = 0;
    this.#queue.add(id);
  }

  /** Never rejects. Resolves to the milliseconds after which the source is due again, if it is. */
  async #handle(key: ObjectKey): Promise<number | undefined> {
    const { cache, syncs, clock, leading } = this.#deps;
    const kinds = [key.kind, ...(SOURCE_KINDS.get(key.kind) ?? [])];
    if (leading.aborted || !this.#syncsListed() || !kinds.every((kind) => cache.synced(kind))) return undefined;
    const deps = {
      ...this.#deps,
      log: this.#deps.log.child({ kind: key.kind, namespace: key.namespace, name: key.name }),
    };
    const tracked = this.#tracked.get(keyText(key)) ?? this.#resume(key);
    try {
      const resource = cache.inventory.get(key);
      const source = isSource(resource) ? resource : undefined;
      const managed = tracked.history.unsaved ?? syncs.managedBy(key);
      const request = source && requestFor(source, { ...deps, inventory: cache.inventory, managed, now: clock.now() });
      if (!request) {
        await this.#forget(key, source);
        return undefined;
      }
      this.#tracked.set(keyText(key), tracked);
      if (await tracked.requeue.isDue(request.fingerprint)) await reconcileTracked(deps, request, tracked);
    } catch (error) {
      const routine = error instanceof Stale || hasStatus(error, 409) || this.#deps.leading.aborted;
      deps.log[routine ? 'debug' : 'warn']({ error: messageOf(error) }, 'reconcile will run again');
      if (!routine) deps.metrics.reconciles.inc({ kind: key.kind, outcome: 'error' });
      this.#tracked.set(keyText(key), tracked);
      tracked.requeue.end({ failed: true });
    }
    return tracked.requeue.delay();
  }

  #resume(key: ObjectKey): Tracked {
    const { syncs, clock, metrics } = this.#deps;
    const sync = syncs.get(key);
    const requeue = new Requeue(clock);
    const conditions = sync?.status?.conditions;
    const awaitsHealth = conditionOf(conditions, 'Serving')?.reason === 'Pending';
    if (sync?.status && AT_REST.has(conditionOf(conditions, 'Synced')?.reason ?? '') && !awaitsHealth) {
      requeue.fingerprint = sync.status.fingerprint;
      requeue.dueAt = Infinity;
      metrics.showSource(key, sync.status);
    }
    return { requeue, history: newHistory(this.#began, sync) };
  }

  /** The object is gone, or is no longer a source. A move takes the LoadBalancerSync and the finalizer by itself. */
  async #forget(key: ObjectKey, source: Source | undefined): Promise<void> {
    const { client, cache, syncs, metrics } = this.#deps;
    if (source && !isDeletedForMove(source)) await releaseSource(this.#deps, source);
    if (!source && syncs.get(key)) {
      // A move or a restore may bring the LoadBalancerSync before the cache has its source, and its spec must survive.
      const apiVersion = cache.apiVersion(key.kind);
      const object = apiVersion ? await client.get(refOf(key, apiVersion)) : undefined;
      if (object && read(object)) throw new Stale(`${key.kind} ${key.name} is not in the cache yet`);
    }
    if (!source || !isDeletedForMove(source)) await syncs.remove(key);
    metrics.hideSource(keyText(key));
    this.#tracked.delete(keyText(key));
  }
}

/** Rejects when the reconcile should simply run again: on stale input, or when not even its failure can be recorded. */
async function reconcileTracked(deps: Dependencies, request: SyncRequest, tracked: Tracked): Promise<void> {
  const { syncs, clock, metrics, log, leading } = deps;
  const { requeue } = tracked;
  requeue.begin(request.fingerprint);
  const began = clock.now();
  const history = beforeReconcile(tracked.history, request, syncs.get(request.source)?.metadata.uid, began);
  const result = await reconcile(deps, request, history).catch((error: unknown): Result => ({
    history,
    failed: true,
    error,
  }));
  tracked.history = result.history;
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
  const waits = (result.locked ?? result.awaitsHealth) ? 'waiting' : 'settled';
  metrics.reconciles.inc({ kind: request.source.kind, outcome: result.failed ? 'error' : waits });
}
