// Keeps the Services and NetworkPolicies that a source owns equal to what it asks for.
import { isDeepStrictEqual } from 'node:util';
import type { KubeClient } from '../kube/client.ts';
import { fields } from '../model/json.ts';
import type { Meta } from '../model/meta.ts';
import { MAKER_LABEL, OUR_NAME } from '../model/names.ts';
import type { KubeObject } from '../model/object.ts';

const COLLECTIONS = {
  NetworkPolicy: { apiVersion: 'networking.k8s.io/v1', plural: 'networkpolicies' },
  Service: { apiVersion: 'v1', plural: 'services' },
};

/** Creates and repairs `desired`, and deletes the source's other objects that lbwarden made. */
export async function syncOwnedObjects(client: KubeClient, source: Meta, desired: KubeObject[]): Promise<void> {
  for (const [kind, collection] of Object.entries(COLLECTIONS)) {
    const ref = { ...collection, namespace: source.namespace };
    const missing = new Map(desired.filter((it) => it.kind === kind).map((it) => [it.metadata.name, it]));
    const present: KubeObject[] = [];
    for await (const { items } of client.list(ref, { labelSelector: `${MAKER_LABEL}=${OUR_NAME}` }))
      present.push(...items);
    for (const stored of present) {
      const { name, uid, ownerReferences } = stored.metadata;
      const wanted = missing.get(name);
      missing.delete(name);
      const patch = wanted ? repair(stored, wanted) : [];
      if (patch.length > 0) await client.patch({ ...ref, name }, patch);
      const isOurs = ownerReferences?.some((owner) => owner.kind === source.kind && owner.name === source.name);
      if (!wanted && isOurs) await client.delete({ ...ref, name }, { uid });
    }
    for (const object of missing.values()) await client.create(ref, object);
  }
}

/** A JSON patch. The owner counts too: after a restore the source has a new uid, and the garbage collector deletes what names the old one. */
function repair(stored: KubeObject, wanted: KubeObject): object[] {
  const patch = Object.entries(fields(wanted.spec))
    .filter(([key, value]) => !isDeepStrictEqual(withoutNodePorts(fields(stored.spec)[key]), value))
    .map(([key, value]) => ({ op: 'add', path: `/spec/${key}`, value }));
  const owners = wanted.metadata.ownerReferences;
  const adopted = isDeepStrictEqual(stored.metadata.ownerReferences, owners);
  return adopted ? patch : [...patch, { op: 'add', path: '/metadata/ownerReferences', value: owners }];
}

/** Kubernetes allocates these, and keeps them through a patch that leaves them out. */
function withoutNodePorts(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value ?? null), (key, item: unknown) => (key === 'nodePort' ? undefined : item));
}
