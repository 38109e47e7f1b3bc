// The controller. Changes in Kubernetes, and those that the monitor finds in the cloud, go straight to the work queue.
// The resync reconciles every other source in turn.
import type { Caller, Priority } from '../cloud/driver.ts';
import { affectedSources, desiredState, isSource, SOURCE_KINDS, type Source } from '../desired/sources.ts';
import { watchKind } from '../kube/watch-kind.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import { keyText, type ObjectKey } from '../model/object.ts';
import { read } from '../model/read.ts';
import { isDeletedForMove } from '../model/switches.ts';
import { sourceOf, SYNC_KIND, type LoadBalancerSync } from '../model/sync.ts';
import { sleep } from '../runtime/clock.ts';
import { driverFor } from './clouds.ts';
import type { Dependencies } from './dependencies.ts';
import { releaseSource } from './finalize.ts';
import { beforeReconcile } from './history.ts';
import { isAtRest, lastSeen, showsRequest, type LastSeen } from './last-seen.ts';
import { refOf, Stale } from './live-source.ts';
import { CloudMonitor } from './monitor.ts';
import { Claims } from './observe/claims.ts';
import { requestFor, type SyncRequest } from './request.ts';
import { Resync } from './resync.ts';
import { SyncStore } from './status/sync-store.ts';
import { acceptOwnWrite, newTracked, reconcileTracked, retryLater, type Tracked } from './tracked.ts';

/** A reconcile mostly waits for replies. With this many workers, a few hung calls hold up nobody else. */
const WORKERS = 24;
const WORKERS_PER_NAMESPACE = 12;
/** However long the others wait for the limiter, these serve only namespaces that have no worker. */
const RESERVED_WORKERS = 8;
/** A source that has failed this often in a row no longer goes before the checks of other sources. */
const MOST_URGENT_RETRIES = 3;
const POLICY_CHECK_MS = 1000;

export interface ControllerOptions extends Omit<Dependencies, 'syncs' | 'claims'> {
  /** The shortest time between two reconciles of a source at rest. */
  resyncMs: number;
  /** That of the clouds' limiters. */
  readsPerSecond: number;
}

/** Runs until `leading` aborts, and returns once no reconcile is in work. The cache must end with the same signal. */
export function runController(options: ControllerOptions): Promise<void> {
  return new Controller(options).run();
}

class Controller {
  readonly #deps: Dependencies;
  readonly #queue: WorkQueue;
  readonly #monitor: CloudMonitor;
  readonly #resync: Resync;
  readonly #tracked = new Map<string, Tracked>();
  readonly #began: number;
  #syncsListed = (): boolean => false;

  constructor(options: ControllerOptions) {
    const { client, clock, metrics } = options;
    const claims = new Claims();
    this.#deps = { ...options, claims, syncs: new SyncStore(client, (now, before) => claims.trackSync(now, before)) };
    this.#began = clock.now();
    const fairness = {
      groupOf: (id: string) => id.split('/')[1] ?? '',
      workersPerGroup: WORKERS_PER_NAMESPACE,
      reserved: RESERVED_WORKERS,
    };
    this.#queue = new WorkQueue({ workers: WORKERS, clock, ...fairness }, (id) => {
      metrics.queueDepth.set(this.#queue.depth);
      return this.#handle(keyOf(id));
    });
    this.#monitor = new CloudMonitor({
      ...options,
      isPaused: (id) => this.#isPaused(keyOf(id)),
      onDifference: (id, urgent) => (urgent ? this.#enqueue(id, true) : this.#resync.drifted(id)),
    });
    this.#resync = new Resync({
      ...options,
      checkEndpoint: (id) => this.#monitor.checkEndpoint(id),
      resync: async (id, priority) => {
        await this.#handle(keyOf(id), priority);
        // The queue sets the timer, and takes up any change that has come meanwhile.
        this.#queue.add(id);
      },
    });
  }

  async run(): Promise<void> {
    const { metrics } = this.#deps;
    this.#watch();
    await this.#resync.run();
    this.#monitor.stop();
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
      const tracked = this.#tracked.get(keyText(key));
      if (tracked) tracked.requeue.sourceChanged = true;
      enqueue(key);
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
  async #handle(key: ObjectKey, resync?: Priority): Promise<number | undefined> {
    if (!this.#hasSynced(key)) return undefined;
    const { cache, syncs, clock, log } = this.#deps;
    const deps = { ...this.#deps, log: log.child({ kind: key.kind, namespace: key.namespace, name: key.name }) };
    const known = this.#tracked.get(keyText(key));
    const tracked = known ?? newTracked(clock, this.#began, syncs.get(key));
    try {
      const resource = cache.inventory.get(key);
      const source = isSource(resource) ? resource : undefined;
      const managed = tracked.history.unsaved ?? syncs.managedBy(key);
      const context = { ...deps, inventory: cache.inventory, managed, now: clock.now() };
      const request = source && requestFor(source, context);
      if (request && !known) this.#resume(request, tracked);
      if (request && acceptOwnWrite(tracked, request, context)) this.#resync.soon(keyText(key));
      const isDue = !request || tracked.requeue.isDue(request.fingerprint);
      // A change is never left to a resync, and a resync that a change waits for is no longer in the background.
      if (tracked.caller && isDue) tracked.caller.priority = 'change';
      if (tracked.caller ?? (resync && isDue)) return undefined;
      if (!request) {
        await this.#forget(key, source);
        return undefined;
      }
      this.#tracked.set(keyText(key), tracked);
      if (isDue || resync) await this.#reconcile(deps, request, tracked, resync);
    } catch (error) {
      this.#tracked.set(keyText(key), tracked);
      retryLater(deps, key, tracked, error);
    }
    return tracked.requeue.delay();
  }

  /** Whether every cache that this source needs has been listed, and this process still leads. */
  #hasSynced({ kind }: ObjectKey): boolean {
    const { cache, leading } = this.#deps;
    const kinds = [kind, ...(SOURCE_KINDS.get(kind) ?? [])];
    return !leading.aborted && this.#syncsListed() && kinds.every((each) => cache.synced(each));
  }

  async #reconcile(deps: Dependencies, request: SyncRequest, tracked: Tracked, resync?: Priority): Promise<void> {
    const id = keyText(request.source);
    const begun = deps.clock.now();
    const priority = resync ?? (tracked.requeue.failures > MOST_URGENT_RETRIES ? 'poll' : 'change');
    const caller: Caller = { namespace: request.source.namespace, priority };
    tracked.caller = caller;
    this.#resync.reconciled(id);
    if (request.desired.paused) this.#monitor.forget(id);
    else this.#monitor.stopPolling(id);
    try {
      const { seen, failed } = await reconcileTracked(deps, request, tracked, {
        caller,
        listedAfter: resync && tracked.endedAt,
      });
      if (seen) this.#monitorSource(request, tracked, { ...seen, begun, ended: deps.clock.now() });
      else if (!failed) this.#monitor.forget(id);
    } finally {
      // When one read fails, others of the same reconcile may still be waiting for their turn.
      caller.cancelled = true;
      tracked.caller = undefined;
      tracked.endedAt = deps.clock.now();
    }
  }

  /** A new leader leaves a source that was at rest, and has not changed, to the monitor and the resync. */
  #resume(request: SyncRequest, tracked: Tracked): void {
    const { source, desired, fingerprint } = request;
    const sync = this.#deps.syncs.get(source);
    if (!sync?.status || !isAtRest(sync.status)) return;
    this.#deps.metrics.showSource(source, sync.status);
    const isSame = sync.status.fingerprint === fingerprint;
    if (!isSame && !showsRequest(sync, request)) return;
    Object.assign(tracked.requeue, { fingerprint, dueAt: Infinity });
    tracked.history = beforeReconcile(tracked.history, request, sync.metadata.uid, this.#deps.clock.now());
    this.#resync.add(keyText(source));
    if (!isSame) this.#resync.soon(keyText(source));
    this.#monitorSource(request, tracked, {
      ...lastSeen(desired, sync.status),
      begun: tracked.endedAt,
      ended: tracked.endedAt,
    });
  }

  #monitorSource(
    { source, desired }: SyncRequest,
    { requeue }: Tracked,
    seen: LastSeen & { begun: number; ended: number },
  ): void {
    const driver = driverFor(this.#deps.clouds, desired);
    if ('reason' in driver) return;
    this.#monitor.watch(keyText(source), { ...seen, driver, namespace: source.namespace }, () => requeue.pollMs());
  }

  #isPaused(key: ObjectKey): boolean {
    const { cache, clock, settings } = this.#deps;
    const source = cache.inventory.get(key);
    if (!isSource(source)) return false;
    if (isDeletedForMove(source)) return true;
    const context = { inventory: cache.inventory, now: clock.now(), settings, withoutBackends: true };
    // A Service cannot be paused, and its desired state is costly if it has many source ranges.
    return source.type !== 'service' && desiredState(source, context)?.paused !== undefined;
  }

  /** The object is gone, or is no longer a source. A move takes the LoadBalancerSync and the finalizer by itself. */
  async #forget(key: ObjectKey, source: Source | undefined): Promise<void> {
    const { client, cache, syncs, metrics } = this.#deps;
    this.#monitor.forget(keyText(key));
    if (source && !isDeletedForMove(source)) await releaseSource(this.#deps, source);
    if (!source && syncs.get(key)) {
      // A move or a restore may bring the LoadBalancerSync before the cache has its source, and its spec must survive.
      const apiVersion = cache.apiVersion(key.kind);
      const object = apiVersion ? await client.get(refOf(key, apiVersion)) : undefined;
      if (object && read(object)) throw new Stale(`${key.kind} ${key.name} is not in the cache yet`);
    }
    if (!source || !isDeletedForMove(source)) await syncs.remove(key);
    metrics.hideSource(keyText(key));
    this.#resync.forget(keyText(key));
    this.#tracked.delete(keyText(key));
  }
}

function keyOf(id: string): ObjectKey {
  const [kind = '', namespace = '', name = ''] = id.split('/');
  return { kind, namespace, name };
}
