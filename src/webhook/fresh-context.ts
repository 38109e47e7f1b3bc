import type { KubeClient } from '../kube/client.ts';
import { Deadline } from '../kube/deadline.ts';
import { storedVersion } from '../kube/discovery.ts';
import type { InventoryCache } from '../kube/inventory-cache.ts';
import type { Inventory } from '../model/inventory.ts';
import { KINDS, type Kind } from '../model/kinds.ts';
import { keyText, type KubeObject, type ObjectKey } from '../model/object.ts';
import { read, type Resource } from '../model/read.ts';

/** For all the reads of one review: half of the shortest timeout that the chart registers. */
const REREAD_DEADLINE_MS = 1_500;
/** A fresh object may point to another, as a machine does to its Cluster, and that to its infrastructure. */
const MAX_ROUNDS = 4;
const POSSIBLE_NAME = /^([a-z0-9][a-z0-9.-]{0,252})?$/;

export interface ClusterAccess {
  client: KubeClient;
  cache: InventoryCache;
  /** Told of each read, with the error if it failed. */
  onRead: (key: ObjectKey, error?: unknown) => void;
}

/** What the API server holds under a key. A key without a name stands for a whole kind in a namespace. */
interface Reading {
  key: ObjectKey;
  resources: Resource[];
}

export interface Confirmed<T> {
  outcome: T;
  wasRead: (key: ObjectKey) => boolean;
}

/**
 * A cache is always a little behind: a Cluster was paused a moment ago, or a control plane's strategy just changed.
 * This reads what an outcome rests on from the API server and decides again, until it rests on nothing unread.
 */
export async function confirm<T>(
  access: ClusterAccess,
  first: T,
  decide: () => T,
  restsOn: (outcome: T) => readonly ObjectKey[],
): Promise<Confirmed<T>> {
  const readings = new Map<string, Reading | undefined>();
  const deadline = new Deadline(REREAD_DEADLINE_MS);
  let outcome = first;
  try {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const unread = [...new Map(restsOn(outcome).map((key) => [keyText(key), key]))].filter(
        ([id]) => !readings.has(id),
      );
      if (unread.length === 0) break;
      await Promise.all(unread.map(async ([id, key]) => readings.set(id, await tryRead(access, key, deadline.signal))));
      outcome = withReadings(access.cache.inventory, [...readings.values()], decide);
    }
  } finally {
    deadline.clear();
  }
  return { outcome, wasRead: (key) => readings.get(keyText(key)) !== undefined };
}

async function tryRead(access: ClusterAccess, key: ObjectKey, signal: AbortSignal): Promise<Reading | undefined> {
  try {
    const resources: Resource[] = [];
    for await (const objects of fetchObjects(access, key, signal)) {
      resources.push(...objects.flatMap((object) => read(object) ?? []));
    }
    access.onRead(key);
    return { key, resources };
  } catch (error) {
    access.onRead(key, error);
    return undefined;
  }
}

async function* fetchObjects(access: ClusterAccess, key: ObjectKey, signal: AbortSignal): AsyncGenerator<KubeObject[]> {
  const { client, cache } = access;
  const kind = (KINDS as Partial<Record<string, Kind>>)[key.kind];
  if (!kind) throw new Error(`${key.kind} is not a kind that lbwarden reads`);
  // Names come from the object under review. One that cannot exist must not pass for a failed read.
  if (!POSSIBLE_NAME.test(key.name) || (kind.namespaced && !key.namespace)) return;
  const apiVersion = cache.apiVersion(key.kind) ?? (await storedVersion(client, kind, { signal }));
  if (!apiVersion) return;
  const ref = { apiVersion, plural: kind.plural, namespace: key.namespace };
  if (key.name) {
    const object = await client.get({ ...ref, name: key.name }, { signal });
    if (object) yield [object];
  } else {
    for await (const { items } of client.list(ref, { signal })) yield items;
  }
}

/**
 * Lends the readings to the shared inventory for one synchronous call. They may not stay: the watch is the
 * inventory's only writer, and its next event could be older or newer than they are.
 */
function withReadings<T>(inventory: Inventory, readings: (Reading | undefined)[], decide: () => T): T {
  const undo: [ObjectKey, Resource | undefined][] = [];
  const set = (key: ObjectKey, resource: Resource | undefined): void =>
    resource ? inventory.put(resource) : inventory.remove(key);
  const lend = (key: ObjectKey, resource?: Resource): void => {
    undo.push([key, inventory.get(key)]);
    set(key, resource);
  };
  try {
    for (const { key, resources } of readings.filter((reading) => reading !== undefined)) {
      const outdated = key.name ? [key] : inventory.inNamespace(key.kind, key.namespace);
      for (const each of outdated) lend(each);
      for (const resource of resources) lend(resource, resource);
    }
    return decide();
  } finally {
    for (const [key, resource] of undo.reverse()) set(key, resource);
  }
}
