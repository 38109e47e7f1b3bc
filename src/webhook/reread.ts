// A watch cache is always a little behind: a Cluster was paused a moment ago, or a control plane's strategy has just
// changed. So the objects that a denial depends on are read from the API server before it is sent.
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
/** Bounds on what one review asks of the API server, whatever the size of the cluster. The cache answers for the rest. */
const MAX_READS = 16;
const MAX_LISTED = 20;
const POSSIBLE_NAME = /^([a-z0-9][a-z0-9.-]{0,252})?$/;

export interface ClusterAccess {
  client: KubeClient;
  cache: InventoryCache;
  /** Whether the cache holds all machines and nodes. */
  backendsSynced: () => boolean;
  /** Called after each read, with the error if it failed. */
  onRead: (key: ObjectKey, error?: unknown) => void;
}

/** `cached`: the read failed, but the cache has listed the kind. `missing`: neither knows the object. */
export type ReadStatus = 'current' | 'cached' | 'missing';

/** A key without a name stands for a whole kind in a namespace. */
interface Read {
  key: ObjectKey;
  /** What the API server holds under the key. Absent when the read failed or was not made. */
  resources?: Resource[];
  failed?: boolean;
}

/** Reads the objects that a result depends on and decides again, until the result depends on nothing unread. */
export async function decideAgain<T>(
  access: ClusterAccess,
  first: T,
  decide: () => T,
  dependenciesOf: (result: T) => readonly ObjectKey[],
): Promise<{ result: T; statusOf: (key: ObjectKey) => ReadStatus }> {
  const reads = new Map<string, Read>();
  const deadline = new Deadline(REREAD_DEADLINE_MS);
  let result = first;
  try {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const wanted = new Map(dependenciesOf(result).map((key) => [keyText(key), key]));
      const unread = [...wanted].filter(([id]) => !reads.has(id)).slice(0, MAX_READS - reads.size);
      if (unread.length === 0) break;
      await Promise.all(unread.map(async ([id, key]) => reads.set(id, await tryRead(access, key, deadline.signal))));
      result = withReads(access.cache.inventory, [...reads.values()], decide);
    }
  } finally {
    deadline.clear();
  }
  function statusOf(key: ObjectKey): ReadStatus {
    const { resources, failed } = reads.get(keyText(key)) ?? {};
    if (resources) return 'current';
    if (!access.cache.synced(key.kind)) return 'missing';
    return failed ? 'cached' : 'current';
  }
  return { result, statusOf };
}

async function tryRead(access: ClusterAccess, key: ObjectKey, signal: AbortSignal): Promise<Read> {
  if (!key.name && access.cache.inventory.countIn(key.kind, key.namespace) > MAX_LISTED) return { key };
  try {
    const objects = await fetchObjects(access, key, signal);
    access.onRead(key);
    return { key, resources: objects?.flatMap((object) => read(object) ?? []) };
  } catch (error) {
    access.onRead(key, error);
    return { key, failed: true };
  }
}

/** Undefined for a list that turns out to be too long. */
async function fetchObjects(
  { client, cache }: ClusterAccess,
  key: ObjectKey,
  signal: AbortSignal,
): Promise<KubeObject[] | undefined> {
  const kind = (KINDS as Partial<Record<string, Kind>>)[key.kind];
  if (!kind) throw new Error(`${key.kind} is not a kind that lbwarden reads`);
  // Names come from the object under review. A name that cannot exist means "no such object", and not a failed read.
  if (!POSSIBLE_NAME.test(key.name) || (kind.namespaced && !key.namespace)) return [];
  const apiVersion = cache.apiVersion(key.kind) ?? (await storedVersion(client, kind, { signal }));
  if (!apiVersion) return [];
  const ref = { apiVersion, plural: kind.plural, namespace: key.namespace };
  if (key.name) return [(await client.get({ ...ref, name: key.name }, { signal })) ?? []].flat();
  const objects: KubeObject[] = [];
  for await (const { items } of client.list(ref, { signal })) if (objects.push(...items) > MAX_LISTED) return undefined;
  return objects;
}

/**
 * Puts what was read into the shared inventory for one synchronous call, and then restores it. The watch must stay the
 * inventory's only writer, because its next event could be older or newer than these reads.
 */
function withReads<T>(inventory: Inventory, reads: Read[], decide: () => T): T {
  const undo: [ObjectKey, Resource | undefined][] = [];
  const set = (key: ObjectKey, resource: Resource | undefined): unknown =>
    resource ? inventory.put(resource) : inventory.remove(key);
  const replace = (key: ObjectKey, resource?: Resource): void => {
    undo.push([key, inventory.get(key)]);
    set(key, resource);
  };
  try {
    for (const { key, resources } of reads) {
      if (!resources) continue;
      for (const outdated of key.name ? [key] : inventory.inNamespace(key.kind, key.namespace)) replace(outdated);
      for (const resource of resources) replace(resource, resource);
    }
    return decide();
  } finally {
    for (const [key, resource] of undo.reverse()) set(key, resource);
  }
}
