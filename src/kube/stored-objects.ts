import type { KubeObject } from '../model/object.ts';
import type { KubeClient } from './client.ts';
import { storedVersion, type ApiKind } from './discovery.ts';

/**
 * Every object of a kind, or those of its `names`, read once through its stored version.
 * A kind that is not served has none.
 */
export async function* storedObjects(
  client: KubeClient,
  kind: ApiKind & { names?: readonly string[] },
  namespace?: string,
): AsyncIterable<KubeObject> {
  const apiVersion = await storedVersion(client, kind);
  if (!apiVersion) return;
  const ref = { apiVersion, plural: kind.plural, namespace };
  for (const fieldSelector of kind.names?.map((name) => `metadata.name=${name}`) ?? [undefined]) {
    for await (const { items } of client.list(ref, { fieldSelector })) yield* items;
  }
}
