import type { ObjectKey } from './object.ts';

const NO_NAMES: ReadonlyMap<string, never> = new Map<string, never>();

/** A map by kind, namespace and name. Joining the three into one string would double the cost of a look-up. */
export class KeyMap<T> {
  readonly #kinds = new Map<string, Map<string, Map<string, T>>>();

  get({ kind, namespace, name }: ObjectKey): T | undefined {
    return this.#kinds.get(kind)?.get(namespace)?.get(name);
  }

  set({ kind, namespace, name }: ObjectKey, value: T): void {
    let namespaces = this.#kinds.get(kind);
    if (!namespaces) this.#kinds.set(kind, (namespaces = new Map<string, Map<string, T>>()));
    let names = namespaces.get(namespace);
    if (!names) namespaces.set(namespace, (names = new Map<string, T>()));
    names.set(name, value);
  }

  delete({ kind, namespace, name }: ObjectKey): void {
    const namespaces = this.#kinds.get(kind);
    const names = namespaces?.get(namespace);
    names?.delete(name);
    if (names?.size === 0) namespaces?.delete(namespace);
    if (namespaces?.size === 0) this.#kinds.delete(kind);
  }

  /** The values of one kind in one namespace, by name. */
  inNamespace(kind: string, namespace: string): ReadonlyMap<string, T> {
    return this.#kinds.get(kind)?.get(namespace) ?? NO_NAMES;
  }

  ofKind(kind: string): T[] {
    return [...(this.#kinds.get(kind)?.values() ?? [])].flatMap((names) => [...names.values()]);
  }
}
