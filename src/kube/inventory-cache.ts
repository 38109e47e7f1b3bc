import { isDeepStrictEqual } from 'node:util';
import { Inventory } from '../model/inventory.ts';
import type { Kind } from '../model/kinds.ts';
import type { KubeObject, ObjectKey } from '../model/object.ts';
import { read, type Resource } from '../model/read.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Log } from '../telemetry/log.ts';
import type { KubeClient } from './client.ts';
import { watchKind, type KindWatch } from './watch-kind.ts';

export type ChangeListener = (key: ObjectKey, now: Resource | undefined, before: Resource | undefined) => void;

export interface InventoryCache {
  inventory: Inventory;
  /** False for a kind that is not watched. */
  synced(kindName: string): boolean;
  apiVersion(kindName: string): string | undefined;
  /** Called after the inventory has changed, and only when something that we read of the object did. */
  onChange(listener: ChangeListener): void;
  onSynced(listener: (kindName: string) => void): void;
  /** Starts to watch one more kind, unless it is watched already. */
  watch(kind: Kind): void;
}

export interface WatchInventoryOptions {
  client: KubeClient;
  kinds: readonly Kind[];
  log: Log;
  signal: AbortSignal;
  clock?: Clock;
}

/** Keeps an Inventory equal to the cluster. Raw objects are dropped as soon as they are read. */
export function watchInventory({ client, kinds, log, signal, clock }: WatchInventoryOptions): InventoryCache {
  const inventory = new Inventory();
  const changeListeners: ChangeListener[] = [];
  const syncListeners: ((kindName: string) => void)[] = [];
  const watches = new Map<string, KindWatch[]>();

  function store(key: ObjectKey, now: Resource | undefined): void {
    const before = inventory.get(key);
    if (isDeepStrictEqual(now, before)) return;
    if (now) inventory.put(now);
    else inventory.remove(key);
    for (const listener of changeListeners) listener(key, now, before);
  }

  const synced = (kindName: string): boolean => watches.get(kindName)?.every((it) => it.synced()) ?? false;

  function onPut(object: KubeObject): void {
    const { namespace = '', name = '' } = object.metadata;
    store({ kind: object.kind, namespace, name }, read(object));
  }

  function watch(kind: Kind): void {
    if (watches.has(kind.kind)) return;
    const onSynced = (): void => {
      if (synced(kind.kind)) for (const listener of syncListeners) listener(kind.kind);
    };
    const options = {
      client,
      kind,
      log,
      signal,
      clock,
      onPut,
      onRemove: (key: ObjectKey) => store(key, undefined),
      onSynced,
    };
    // A field selector takes one name, so a kind of which only some names matter has a watch for each.
    const selectors = kind.names?.map((name) => `metadata.name=${name}`) ?? [undefined];
    watches.set(
      kind.kind,
      selectors.map((fieldSelector) => watchKind({ ...options, fieldSelector })),
    );
  }

  for (const kind of kinds) watch(kind);

  return {
    inventory,
    watch,
    synced,
    apiVersion: (kindName) => watches.get(kindName)?.[0]?.apiVersion(),
    onChange: (listener) => void changeListeners.push(listener),
    onSynced: (listener) => void syncListeners.push(listener),
  };
}
