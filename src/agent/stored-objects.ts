import type { KubeClient } from '../kube/client.ts';
import { storedVersion, type ApiKind } from '../kube/discovery.ts';
import type { KubeObject } from '../model/object.ts';

/** Every object of a kind, read once through its stored version. A kind that is not served has none. */
export async function* storedObjects(client: KubeClient, kind: ApiKind, namespace?: string): AsyncIterable<KubeObject> {
  const apiVersion = await storedVersion(client, kind);
  if (!apiVersion) return;
  for await (const { items } of client.list({ apiVersion, plural: kind.plural, namespace })) yield* items;
}
