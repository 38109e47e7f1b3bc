interface Store<K, V> {
  get(key: K): V | undefined;
  set(key: K, value: V): unknown;
  delete(key: K): unknown;
}

/** A set of values for each key. Most keys have one, and a Set for each would take several times the memory. */
export class MultiMap<K, V extends object> {
  constructor(private readonly store: Store<K, V | Set<V>>) {}

  get(key: K): Iterable<V> {
    const filed = this.store.get(key);
    if (filed === undefined) return [];
    return filed instanceof Set ? filed : [filed];
  }

  add(key: K, value: V): void {
    const filed = this.store.get(key);
    if (filed instanceof Set) filed.add(value);
    else this.store.set(key, filed ? new Set([filed, value]) : value);
  }

  delete(key: K, value: V): void {
    const filed = this.store.get(key);
    if (filed instanceof Set ? filed.delete(value) && filed.size === 0 : filed === value) this.store.delete(key);
  }

  deleteAll(key: K): void {
    this.store.delete(key);
  }
}
