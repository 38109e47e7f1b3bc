import { sep } from 'node:path';
import { fields, scalarText, type Fields } from '../../model/json.ts';
import { hasPlaceholder } from '../../model/placeholders.ts';
import type { Traced } from '../traced.ts';

/** A whole object from which others are derived: a Cluster, a ClusterClass, a Template or a group of machines. */
export interface Definition extends Traced {
  value: Fields;
  /** As in Manifest. */
  unit: string;
}

export interface Reference {
  kind: unknown;
  namespace: unknown;
  name: unknown;
}

export function referenceTo({ value }: Definition): { kind: string; namespace: string; name: string } {
  const { namespace, name } = fields(value.metadata);
  return { kind: scalarText(value.kind), namespace: scalarText(namespace), name: scalarText(name) };
}

/** Finds the definition that a reference means, also where several overlays or folders have one of that name. */
export class Definitions {
  readonly all: Definition[] = [];
  readonly #byKey = new Map<string, Definition[]>();

  /** `defaultNamespace` is that of objects that name none. */
  constructor(private readonly defaultNamespace: string) {}

  add(definition: Definition): void {
    this.all.push(definition);
    const key = this.#keyOf(referenceTo(definition));
    if (!this.#byKey.get(key)?.push(definition)) this.#byKey.set(key, [definition]);
  }

  /** Of several, the one whose path shares the most folders with `unit`. */
  find(reference: Reference, unit: string): Definition | undefined {
    const candidates = this.#byKey.get(this.#keyOf(reference)) ?? [];
    if (candidates.length < 2) return candidates[0];
    const shared = candidates.map((it) => sharedSteps(it.unit, unit));
    return candidates[shared.lastIndexOf(shared.reduce((a, b) => Math.max(a, b)))];
  }

  /** Templates for clusterctl write `${NAMESPACE}` on some objects only, and `${NAME:=default}` in one place only. */
  #keyOf({ kind, namespace, name }: Reference): string {
    const space = hasPlaceholder(scalarText(namespace)) ? this.defaultNamespace : scalarText(namespace);
    return `${scalarText(kind)}/${space}/${scalarText(name).replace(/(\$\{\w+)[^}]{0,300}/g, '$1')}`;
  }
}

function sharedSteps(first: string, second: string): number {
  const [a, b] = [first.split(sep), second.split(sep)];
  const differing = a.findIndex((step, index) => step !== b[index]);
  return differing < 0 ? a.length : differing;
}
