// A source as the API server has it now. Every write to it fails if anybody else wrote in between.
import { isDeepStrictEqual } from 'node:util';
import type { KubeClient, Ref } from '../../kube/client.ts';
import { fields, isFields } from '../../model/json.ts';
import { findKind } from '../../model/kinds.ts';
import { OUR_CONDITION, OUR_FINALIZER } from '../../model/names.ts';
import type { KubeObject, ObjectKey } from '../../model/object.ts';
import { typeOf, type Source } from '../../desired/sources.ts';
import { conditionOf, toCondition, type Condition, type Verdict } from './conditions.ts';

export function refOf({ kind, namespace, name }: ObjectKey, apiVersion: string): Ref {
  return { apiVersion, plural: findKind(apiVersion, kind)?.plural ?? '', namespace, name };
}

/** Whether a merge patch would change anything. */
function changes(current: unknown, patch: unknown): boolean {
  if (patch === undefined) return false;
  if (patch === null) return current !== undefined;
  if (!isFields(patch)) return !isDeepStrictEqual(current, patch);
  return Object.entries(patch).some(([key, value]) => changes(fields(current)[key], value));
}

export class LiveSource {
  constructor(
    private readonly client: KubeClient,
    private readonly source: Source,
    private object: KubeObject,
  ) {}

  /** What our condition on it says, if it has one. */
  get wasActive(): boolean | undefined {
    const condition = conditionOf(this.#conditions(), OUR_CONDITION);
    return condition && condition.status === 'True';
  }

  async setFinalizer(present: boolean): Promise<void> {
    const now = this.object.metadata.finalizers ?? [];
    if (now.includes(OUR_FINALIZER) === present) return;
    const finalizers = present ? [...now, OUR_FINALIZER] : now.filter((finalizer) => finalizer !== OUR_FINALIZER);
    await this.#patch({ metadata: { finalizers } });
  }

  async setEndpoint(host: string, port: number): Promise<void> {
    await this.#patch({ spec: { controlPlaneEndpoint: { host, port } } });
  }

  /** One write for the owned fields and our condition, as each write wakes every machine. No verdict removes it. */
  async setStatus(owned: object, verdict: Verdict | undefined): Promise<void> {
    const conditions = this.#conditions();
    const before = conditionOf(conditions, OUR_CONDITION);
    const ours = verdict ? [toCondition(OUR_CONDITION, verdict, before, Date.now())] : [];
    const next = before ? conditions.flatMap((each) => (each === before ? ours : each)) : [...conditions, ...ours];
    const path = isDeepStrictEqual(next, conditions)
      ? undefined
      : typeOf(this.source).conditionLists(this.source).standard;
    const nested = path?.reduceRight<object | null>((value, key) => ({ [key]: value }), next.length > 0 ? next : null);
    await this.#patch({ status: { ...owned, ...nested } }, 'status');
  }

  #conditions(): Condition[] {
    const list = typeOf(this.source)
      .conditionLists(this.source)
      .standard?.reduce((value, key) => fields(value)[key], this.object.status);
    return Array.isArray(list) ? (list as Condition[]) : [];
  }

  async #patch(patch: { metadata?: object; spec?: object; status?: object }, subresource?: 'status'): Promise<void> {
    if (!changes(this.object, patch)) return;
    const metadata = { ...patch.metadata, resourceVersion: this.object.metadata.resourceVersion };
    const ref = refOf(this.source, this.source.apiVersion);
    this.object = await this.client.patch(ref, { ...patch, metadata }, { subresource });
  }
}
