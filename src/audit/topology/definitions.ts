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
  /** By its key, followed by each beginning of its unit's path. */
  readonly #byKey = new Map<string, Definition>();

  /** `defaultNamespace` is that of objects that name none. */
  constructor(private readonly defaultNamespace: string) {}

  add(definition: Definition): void {
    this.all.push(definition);
    for (const key of this.#keysOf(referenceTo(definition), definition.unit)) this.#byKey.set(key, definition);
  }

  /** Of several, the one whose path shares the most folders with `unit`. */
  find(reference: Reference, unit: string): Definition | undefined {
    return this.#byKey.get(this.#keysOf(reference, unit).findLast((key) => this.#byKey.has(key)) ?? '');
  }

  #keysOf(reference: Reference, unit: string): string[] {
    let key = this.#keyOf(reference);
    return [key, ...unit.split(sep).map((step) => (key += `\n${step}`))];
  }

  /** Templates for clusterctl write `${NAMESPACE}` on some objects only, and `${NAME:=default}` in one place only. */
  #keyOf({ kind, namespace, name }: Reference): string {
    const space = hasPlaceholder(scalarText(namespace)) ? this.defaultNamespace : scalarText(namespace);
    return `${scalarText(kind)}/${space}/${scalarText(name).replace(/(\$\{\w+)[^}]{0,300}/g, '$1')}`;
  }
}
