import { isDeepStrictEqual } from 'node:util';
import { Inventory } from '../model/inventory.ts';
import type { Kind } from '../model/kinds.ts';
import type { ObjectKey } from '../model/object.ts';
import { read, type Resource } from '../model/read.ts';
import type { Log } from '../telemetry/log.ts';
import type { KubeClient, Selectors } from './client.ts';
import { watchKind, type KindWatch } from './watch-kind.ts';

/** A management cluster runs some forty Deployments for each hosted cluster, and only the router concerns us. */
const NARROWED: Partial<Record<string, Selectors>> = { Deployment: { fieldSelector: 'metadata.name=router' } };

export type ChangeListener = (key: ObjectKey, now: Resource | undefined, before: Resource | undefined) => void;

export interface InventoryCache {
  inventory: Inventory;
  /** False for a kind that is not watched. */
  synced(kindName: string): boolean;
  apiVersion(kindName: string): string | undefined;
  /** Called after the inventory has changed, and only when something that we read of the object did. */
  onChange(listener: ChangeListener): void;
  onSynced(listener: (kindName: string) => void): void;
}

export interface WatchInventoryOptions {
  client: KubeClient;
  kinds: readonly Kind[];
  log: Log;
  signal: AbortSignal;
}

/** Keeps an Inventory equal to the cluster. Raw objects are dropped as soon as they are read. */
export function watchInventory({ client, kinds, log, signal }: WatchInventoryOptions): InventoryCache {
  const inventory = new Inventory();
  const changeListeners: ChangeListener[] = [];
  const syncListeners: ((kindName: string) => void)[] = [];
  const watches = new Map<string, KindWatch>();

  function store(key: ObjectKey, now: Resource | undefined): void {
    const before = inventory.get(key);
    if (isDeepStrictEqual(now, before)) return;
    if (now) inventory.put(now);
    else inventory.remove(key);
    for (const listener of changeListeners) listener(key, now, before);
  }

  for (const kind of kinds) {
    if (watches.has(kind.kind)) continue;
    const watch = watchKind({
      client,
      kind,
      log,
      signal,
      ...NARROWED[kind.kind],
      onPut(object) {
        const { namespace = '', name = '' } = object.metadata;
        store({ kind: kind.kind, namespace, name }, read(object));
      },
      onRemove: (key) => store(key, undefined),
      onSynced() {
        for (const listener of syncListeners) listener(kind.kind);
      },
    });
    watches.set(kind.kind, watch);
  }

  return {
    inventory,
    synced: (kindName) => watches.get(kindName)?.synced() ?? false,
    apiVersion: (kindName) => watches.get(kindName)?.apiVersion(),
    onChange: (listener) => void changeListeners.push(listener),
    onSynced: (listener) => void syncListeners.push(listener),
  };
}
