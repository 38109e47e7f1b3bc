// A cache of the LoadBalancerSyncs that writes through, and only what has changed.
import { isDeepStrictEqual } from 'node:util';
import { hasStatus, type KubeClient, type Ref } from '../../kube/client.ts';
import type { Meta } from '../../model/meta.ts';
import type { KubeObject, ObjectKey } from '../../model/object.ts';
import {
  SYNC_API_VERSION,
  SYNC_KIND,
  syncName,
  type LoadBalancerSync,
  type ManagedResources,
  type SyncStatus,
} from '../../model/sync.ts';

const SYNC_REF = { apiVersion: SYNC_API_VERSION, plural: SYNC_KIND.plural };

/** As the API server would store it: with no undefined field. */
function asStored<T>(value: T): T {
  return JSON.parse(JSON.stringify(value)) as T;
}

export class SyncStore {
  readonly #objects = new Map<string, LoadBalancerSync>();
  /** The deletion policies of those that are gone while their source is not, as when their namespace is deleted. */
  readonly #lastPolicies = new Map<string, ManagedResources>();

  constructor(
    private readonly client: KubeClient,
    private readonly onChange: (now: LoadBalancerSync | undefined, before: LoadBalancerSync | undefined) => void,
  ) {}

  get(source: ObjectKey): LoadBalancerSync | undefined {
    return this.#objects.get(`${source.namespace}/${syncName(source)}`);
  }

  managedBy(source: ObjectKey): ManagedResources {
    return this.get(source)?.spec ?? this.#lastPolicies.get(`${source.namespace}/${syncName(source)}`) ?? {};
  }

  all(): LoadBalancerSync[] {
    return [...this.#objects.values()];
  }

  /** The watch may deliver a version older than the reply to our own write. Returns whether this one is new. */
  put(object: KubeObject): boolean {
    const { namespace = '', name = '', resourceVersion, uid } = object.metadata;
    const known = this.#objects.get(`${namespace}/${name}`);
    if (known && known.metadata.uid === uid && Number(known.metadata.resourceVersion) >= Number(resourceVersion))
      return false;
    const slim = { ...object, metadata: { ...object.metadata, managedFields: undefined } } as LoadBalancerSync;
    this.#objects.set(`${namespace}/${name}`, slim);
    this.#lastPolicies.delete(`${namespace}/${name}`);
    this.onChange(slim, known);
    return true;
  }

  forget({ namespace, name }: Pick<ObjectKey, 'namespace' | 'name'>): LoadBalancerSync | undefined {
    const known = this.#objects.get(`${namespace}/${name}`);
    this.#objects.delete(`${namespace}/${name}`);
    if (known) this.#lastPolicies.set(`${namespace}/${name}`, { retain: known.spec.retain });
    this.onChange(undefined, known);
    return known;
  }

  async saveManaged(source: Meta, managed: ManagedResources): Promise<LoadBalancerSync> {
    const { apiVersion, kind, namespace, name, uid } = source;
    const spec = asStored({ ...managed, source: { kind, name } });
    const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
    const known = this.get(source);
    if (known?.metadata.ownerReferences?.[0]?.uid === uid && isDeepStrictEqual(known.spec, spec)) return known;
    const metadata = { ...known?.metadata, namespace, name: syncName(source), ownerReferences };
    const object = { apiVersion: SYNC_REF.apiVersion, kind: SYNC_KIND.kind, metadata, spec };
    return this.#write(source, (ref) =>
      known ? this.client.update(ref, object) : this.client.create({ ...SYNC_REF, namespace }, object),
    );
  }

  async save(source: Meta, managed: ManagedResources, given: SyncStatus): Promise<void> {
    const saved = await this.saveManaged(source, managed);
    const observedGeneration = saved.metadata.generation;
    const status = {
      ...given,
      conditions: given.conditions.map((condition) => ({ ...condition, observedGeneration })),
    };
    if (isDeepStrictEqual(saved.status, asStored(status))) return;
    const patch = [{ op: 'add', path: '/status', value: status }];
    await this.#write(source, (ref) => this.client.patch(ref, patch, { subresource: 'status' }));
  }

  /** The garbage collector does this too, but not for a source that only stops being one. */
  async remove(source: ObjectKey): Promise<void> {
    const known = this.get(source);
    if (known) {
      await this.client.delete(refOf(source), { uid: known.metadata.uid });
      this.forget({ namespace: source.namespace, name: syncName(source) });
    }
    this.#lastPolicies.delete(`${source.namespace}/${syncName(source)}`);
  }

  async #write(source: ObjectKey, call: (ref: Ref) => Promise<KubeObject>): Promise<LoadBalancerSync> {
    const ref = refOf(source);
    try {
      const written = await call(ref);
      this.put(written);
      return written as LoadBalancerSync;
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
      // Our copy was wrong, so the next try starts from the stored one.
      const stored = await this.client.get(ref);
      this.forget({ namespace: source.namespace, name: syncName(source) });
      if (stored) this.put(stored);
      throw error;
    }
  }
}

function refOf(source: ObjectKey): Ref {
  return { ...SYNC_REF, namespace: source.namespace, name: syncName(source) };
}
