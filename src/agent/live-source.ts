// A source as the API server has it now. Every write to it fails if anybody else wrote in between.
import { isDeepStrictEqual } from 'node:util';
import { hasStatus, type KubeClient, type Ref } from '../kube/client.ts';
import { fields, isFields } from '../model/json.ts';
import { findKind } from '../model/kinds.ts';
import { OUR_FINALIZER } from '../model/names.ts';
import type { KubeObject, ObjectKey } from '../model/object.ts';
import { read, type Resource } from '../model/read.ts';

/** A reconcile rests on something that has changed since, and must start again. */
export class Stale extends Error {}

export function refOf({ kind, namespace, name }: ObjectKey, apiVersion: string): Ref {
  return { apiVersion, plural: findKind(apiVersion, kind)?.plural ?? '', namespace, name };
}

/** Throws Stale unless the stored object reads as `cached` does. */
export function expectSame(
  { kind, name }: ObjectKey,
  stored: KubeObject | undefined,
  cached: Resource | undefined,
): void {
  if (!isDeepStrictEqual(stored && read(stored), cached)) throw new Stale(`${kind} ${name} has changed`);
}

/** Throws Stale unless the API server has the source as the cache does. */
export async function getLive(client: KubeClient, source: Resource): Promise<KubeObject> {
  const object = await client.get(refOf(source, source.apiVersion));
  if (!object) throw new Stale(`${source.kind} ${source.name} no longer exists`);
  expectSame(source, object, source);
  return object;
}

export function wouldChange(current: unknown, patch: unknown): boolean {
  if (patch === undefined) return false;
  if (patch === null) return current !== undefined;
  if (!isFields(patch)) return !isDeepStrictEqual(current, patch);
  return Object.entries(patch).some(([key, value]) => wouldChange(fields(current)[key], value));
}

/** Sends a merge patch if it changes anything. Resolves to the stored object, which is `live` itself if it did not. */
export async function patchLive(
  client: KubeClient,
  live: KubeObject,
  patch: { metadata?: object; spec?: object; status?: object },
): Promise<KubeObject> {
  if (!wouldChange(live, patch)) return live;
  const { namespace = '', name = '', resourceVersion } = live.metadata;
  const ref = refOf({ kind: live.kind, namespace, name }, live.apiVersion);
  const subresource = patch.status ? 'status' : undefined;
  try {
    return await client.patch(ref, { ...patch, metadata: { ...patch.metadata, resourceVersion } }, { subresource });
  } catch (error) {
    // A kind without the status subresource gives a 404 too.
    if (hasStatus(error, 404) && !(await client.get(ref))) throw new Stale(`${live.kind} ${name} no longer exists`);
    throw error;
  }
}

export function setFinalizer(client: KubeClient, live: KubeObject, present: boolean): Promise<KubeObject> {
  const now = live.metadata.finalizers ?? [];
  if (now.includes(OUR_FINALIZER) === present) return Promise.resolve(live);
  const finalizers = present ? [...now, OUR_FINALIZER] : now.filter((finalizer) => finalizer !== OUR_FINALIZER);
  return patchLive(client, live, { metadata: { finalizers } });
}
