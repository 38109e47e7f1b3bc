// Reads and writes LoadBalancerSync objects, and writes only what has changed.
import { isDeepStrictEqual } from 'node:util';
import { digest } from '../../model/mark.ts';
import { hasStatus, type KubeClient, type Ref } from '../../kube/client.ts';
import type { Meta } from '../../model/meta.ts';
import type { KubeObject, ObjectKey } from '../../model/object.ts';
import type { Ledger } from '../ledger.ts';
import type { Mode } from '../sources/description.ts';
import type { Condition } from './conditions.ts';
import type { Details } from './details.ts';

export const SYNC_KIND = { group: 'lbwarden.dev', kind: 'LoadBalancerSync', plural: 'loadbalancersyncs' };
const SYNC_REF = { apiVersion: 'lbwarden.dev/v1alpha1', plural: SYNC_KIND.plural };
const LONGEST_NAME = 253;

export interface SyncStatus extends Partial<Details> {
  mode: Mode;
  fingerprint?: string;
  conditions: Condition[];
}

export interface LoadBalancerSync extends KubeObject {
  spec: Ledger & { source: { kind: string; name: string } };
  status?: SyncStatus;
}

export function syncName({ kind, name }: ObjectKey): string {
  const whole = `${kind.toLowerCase()}-${name}`;
  return whole.length <= LONGEST_NAME ? whole : whole.slice(0, LONGEST_NAME - 16) + digest([whole], 16);
}

export function sourceOf({ metadata, spec }: LoadBalancerSync): ObjectKey {
  return { kind: spec.source.kind, namespace: metadata.namespace ?? '', name: spec.source.name };
}

/** As the API server would store it: with no undefined field. */
function asStored<T>(value: T): T {
  return JSON.parse(JSON.stringify(value)) as T;
}

export class SyncStore {
  readonly #objects = new Map<string, LoadBalancerSync>();

  constructor(private readonly client: KubeClient) {}

  get(source: ObjectKey): LoadBalancerSync | undefined {
    return this.#objects.get(`${source.namespace}/${syncName(source)}`);
  }

  ledgerOf(source: ObjectKey): Ledger {
    return this.get(source)?.spec ?? {};
  }

  all(): LoadBalancerSync[] {
    return [...this.#objects.values()];
  }

  /** The watch may deliver a version older than the reply to our own write. Returns whether this one is news. */
  put(object: KubeObject): boolean {
    const { namespace = '', name = '', resourceVersion, uid } = object.metadata;
    const known = this.#objects.get(`${namespace}/${name}`)?.metadata;
    if (known && known.uid === uid && Number(known.resourceVersion) >= Number(resourceVersion)) return false;
    const slim = { ...object, metadata: { ...object.metadata, managedFields: undefined } };
    this.#objects.set(`${namespace}/${name}`, slim as LoadBalancerSync);
    return true;
  }

  forget({ namespace, name }: Pick<ObjectKey, 'namespace' | 'name'>): LoadBalancerSync | undefined {
    const known = this.#objects.get(`${namespace}/${name}`);
    this.#objects.delete(`${namespace}/${name}`);
    return known;
  }

  async saveLedger(source: Meta, { region, targets, loadBalancers }: Ledger): Promise<LoadBalancerSync> {
    const { apiVersion, kind, namespace, name, uid } = source;
    const spec = asStored({ source: { kind, name }, region, targets, loadBalancers });
    const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
    const known = this.get(source);
    if (known?.metadata.ownerReferences?.[0]?.uid === uid && isDeepStrictEqual(known.spec, spec)) return known;
    const metadata = { ...known?.metadata, namespace, name: syncName(source), ownerReferences };
    const object = { apiVersion: SYNC_REF.apiVersion, kind: SYNC_KIND.kind, metadata, spec };
    return this.#write(source, (ref) =>
      known ? this.client.update(ref, object) : this.client.create({ ...SYNC_REF, namespace }, object),
    );
  }

  async save(source: Meta, ledger: Ledger, status: SyncStatus): Promise<void> {
    const saved = await this.saveLedger(source, ledger);
    if (isDeepStrictEqual(saved.status, asStored(status))) return;
    const patch = [{ op: 'add', path: '/status', value: status }];
    await this.#write(source, (ref) => this.client.patch(ref, patch, { subresource: 'status' }));
  }

  /** The garbage collector does this too, but not for a source that only stops being one. */
  async remove(source: ObjectKey): Promise<void> {
    const known = this.get(source);
    if (!known) return;
    await this.client.delete(refOf(source), { uid: known.metadata.uid });
    this.forget({ namespace: source.namespace, name: syncName(source) });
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
