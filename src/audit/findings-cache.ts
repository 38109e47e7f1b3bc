import { indexKeys } from '../model/indexes.ts';
import type { Inventory } from '../model/inventory.ts';
import { MultiMap } from '../model/multi-map.ts';
import { keyText, type ObjectKey } from '../model/object.ts';
import type { Resource } from '../model/read.ts';
import type { Finding } from '../rules/finding.ts';

/**
 * The findings of a changing inventory. It records the look-ups that each evaluation made, including those that found
 * nothing, so that a change invalidates only the objects that depend on it. Rules need not declare what they read.
 */
export class FindingsCache {
  /** By keyText. An object without findings has no entry. */
  readonly findings = new Map<string, { resource: Resource; findings: Finding[] }>();
  /** Objects to evaluate again. */
  readonly stale = new Map<string, ObjectKey>();
  readonly #lookups = new Map<string, { resource: Resource; keys: string[] }>();
  /** By look-up key, the objects whose evaluation made it. */
  readonly #readers = new MultiMap<string, Resource>(new Map());

  constructor(private readonly inventory: Inventory) {}

  invalidate(key: ObjectKey): void {
    this.stale.set(keyText(key), key);
  }

  changed(key: ObjectKey, now: Resource | undefined, before: Resource | undefined): void {
    this.invalidate(key);
    for (const lookup of [key, ...(now ? indexKeys(now) : []), ...(before ? indexKeys(before) : [])].map(keyText)) {
      for (const reader of this.#readers.get(lookup)) this.invalidate(reader);
      // They are all stale now, and each is recorded again when it is next evaluated.
      this.#readers.deleteAll(lookup);
    }
  }

  /** Evaluates one stale object, or forgets it if it is gone. */
  refresh(key: ObjectKey, evaluate: (resource: Resource) => Finding[]): void {
    const id = keyText(key);
    this.#forget(id);
    const resource = this.inventory.get(key);
    if (!resource) return;
    const keys = new Set<string>();
    this.inventory.onLookup = (lookup) => keys.add(lookup);
    try {
      const findings = evaluate(resource);
      if (findings.length > 0) this.findings.set(id, { resource, findings });
    } finally {
      this.inventory.onLookup = undefined;
    }
    if (keys.size > 0) this.#lookups.set(id, { resource, keys: [...keys] });
    for (const lookup of keys) this.#readers.add(lookup, resource);
  }

  #forget(id: string): void {
    this.stale.delete(id);
    this.findings.delete(id);
    const earlier = this.#lookups.get(id);
    if (!earlier) return;
    this.#lookups.delete(id);
    for (const lookup of earlier.keys) this.#readers.delete(lookup, earlier.resource);
  }
}
