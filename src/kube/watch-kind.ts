import { setMaxListeners } from 'node:events';
import type { KubeObject, ObjectKey } from '../model/object.ts';
import { messageOf } from '../model/text.ts';
import { systemClock, type Clock } from '../runtime/clock.ts';
import type { Log } from '../telemetry/log.ts';
import { Backoff } from './backoff.ts';
import { hasStatus, type KubeClient, type Ref, type Selectors } from './client.ts';
import { storedVersion, type ApiKind } from './discovery.ts';

const FIRST_RETRY_MS = 200;
/** With its jitter, a cache is fresh again within 15 s of the API server's return. */
const LONGEST_RETRY_MS = 10_000;
/** A round that lasted this long was healthy, however it ended. */
const HEALTHY_ROUND_MS = 10_000;
/** A safety net for what no watch reports, such as etcd restored from a backup. */
const RELIST_MS = 3_600_000;

const CRDS: Ref = { apiVersion: 'apiextensions.k8s.io/v1', plural: 'customresourcedefinitions' };

export interface WatchKindOptions extends Selectors {
  client: KubeClient;
  kind: ApiKind;
  /** Absent: all namespaces. */
  namespace?: string;
  log: Log;
  signal: AbortSignal;
  stallMs?: number;
  clock?: Clock;
  /** Also called for unchanged objects, on each relist. */
  onPut: (object: KubeObject) => void;
  /** An object that was recreated is removed, then put. */
  onRemove: (key: ObjectKey) => void;
  /** Called whenever `synced()` turns true. */
  onSynced?: () => void;
}

export interface KindWatch {
  /** True once listed, or known to be absent. It stays true through an outage, during which the view grows stale. */
  synced(): boolean;
  /** Undefined while the kind is not known to be served. */
  apiVersion(): string | undefined;
}

/** Lists and watches one kind until the signal aborts, as its CRD arrives, changes its stored version or leaves. */
export function watchKind(options: WatchKindOptions): KindWatch {
  // One signal stops every watch, which Node would take for a leak.
  setMaxListeners(0, options.signal);
  const loop = new WatchLoop(options);
  void loop.run();
  return loop;
}

class WatchLoop implements KindWatch {
  /** By `namespace/name`. */
  readonly #uids = new Map<string, string | undefined>();
  #synced = false;
  #apiVersion: string | undefined;
  /** Where the next watch resumes. Undefined: list first. */
  #resourceVersion: string | undefined;
  #relistAt = 0;

  readonly #clock: Clock;

  constructor(private readonly options: WatchKindOptions) {
    this.#clock = options.clock ?? systemClock;
  }

  synced(): boolean {
    return this.#synced;
  }

  apiVersion(): string | undefined {
    return this.#apiVersion;
  }

  async run(): Promise<void> {
    const { kind, log, signal } = this.options;
    const backoff = new Backoff(this.#clock, FIRST_RETRY_MS, LONGEST_RETRY_MS);
    const stopped = (): boolean => signal.aborted;
    while (!stopped()) {
      const began = this.#clock.now();
      try {
        await this.#round();
      } catch (error) {
        // 410: our position is too old. 504: it is ahead of the server's.
        if (hasStatus(error, 404, 410, 504)) this.#resourceVersion = undefined;
        const level = stopped() || hasStatus(error, 410) ? 'debug' : 'warn';
        log[level]({ kind: kind.kind, error: messageOf(error) }, 'watch interrupted');
      }
      if (this.#clock.now() - began > HEALTHY_ROUND_MS) backoff.reset();
      await backoff.wait(signal);
    }
  }

  /** The server ends a kind's watches when its CRD changes or goes, so each round starts by asking what is served. */
  async #round(): Promise<void> {
    const { client, kind, namespace, signal } = this.options;
    const apiVersion = await storedVersion(client, kind, { signal });
    if (apiVersion === undefined) return this.#awaitArrival();
    if (apiVersion !== this.#apiVersion || this.#clock.now() > this.#relistAt) this.#resourceVersion = undefined;
    // It was absent, so what we hold says nothing about its objects.
    if (this.#apiVersion === undefined) this.#synced = false;
    this.#apiVersion = apiVersion;
    const ref = { apiVersion, plural: kind.plural, namespace };
    await this.#watch(ref, this.#resourceVersion ?? (await this.#list(ref)));
  }

  async #list(ref: Ref): Promise<string> {
    const { client, labelSelector, fieldSelector, signal } = this.options;
    const unseen = new Set(this.#uids.keys());
    let resourceVersion = '';
    for await (const page of client.list(ref, { labelSelector, fieldSelector, signal })) {
      for (const object of page.items) unseen.delete(this.#put(object));
      resourceVersion = page.resourceVersion;
    }
    this.#resourceVersion = resourceVersion;
    this.#relistAt = this.#clock.now() + this.#clock.jitter(RELIST_MS);
    this.#settle(unseen);
    return resourceVersion;
  }

  async #watch(ref: Ref, resourceVersion: string): Promise<void> {
    const { client, labelSelector, fieldSelector, signal, stallMs } = this.options;
    const options = { labelSelector, fieldSelector, signal, stallMs, resourceVersion };
    for await (const { type, object } of client.watch(ref, options)) {
      if (type === 'DELETED') this.#remove(idOf(object));
      else if (type !== 'BOOKMARK') this.#put(object);
      this.#resourceVersion = object.metadata.resourceVersion;
    }
  }

  async #awaitArrival(): Promise<void> {
    const { client, kind, signal, stallMs } = this.options;
    const name = `${kind.plural}.${kind.group}`;
    const query = { fieldSelector: `metadata.name=${name}`, metadataOnly: true, signal, stallMs };
    let resourceVersion: string | undefined;
    try {
      // An API server that is starting may leave a kind out of discovery. Only the CRD's absence proves it gone.
      for await (const page of client.list(CRDS, query)) {
        if (page.items.length > 0) throw new Error(`CRD ${name} exists but is not served`);
        resourceVersion = page.resourceVersion;
      }
    } catch (error) {
      if (!hasStatus(error, 403) || this.#apiVersion !== undefined) throw error;
    }
    this.#apiVersion = undefined;
    this.#settle([...this.#uids.keys()]);
    // Without the right to read CRDs, the rounds poll discovery.
    if (resourceVersion === undefined) return;
    for await (const { type } of client.watch(CRDS, { ...query, resourceVersion })) if (type !== 'BOOKMARK') return;
  }

  #settle(gone: Iterable<string>): void {
    for (const id of gone) this.#remove(id);
    if (this.#synced) return;
    this.#synced = true;
    this.#deliver(() => this.options.onSynced?.());
  }

  #put(object: KubeObject): string {
    const id = idOf(object);
    if (this.#uids.get(id) !== object.metadata.uid) this.#remove(id);
    this.#uids.set(id, object.metadata.uid);
    this.#deliver(() => this.options.onPut(object));
    return id;
  }

  #remove(id: string): void {
    if (!this.#uids.delete(id)) return;
    const [namespace = '', name = ''] = id.split('/');
    this.#deliver(() => this.options.onRemove({ kind: this.options.kind.kind, namespace, name }));
  }

  /** One object that a handler cannot take must not hold back all others. */
  #deliver(handler: () => void): void {
    try {
      handler();
    } catch (error) {
      this.options.log.error({ kind: this.options.kind.kind, error: messageOf(error) }, 'watch handler failed');
    }
  }
}

function idOf({ metadata }: KubeObject): string {
  // `join` makes one flat string, where a template would keep its parts alive too.
  return [metadata.namespace, metadata.name].join('/');
}
