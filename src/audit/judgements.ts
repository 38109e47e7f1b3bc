import { indexKeys } from '../model/indexes.ts';
import type { Inventory } from '../model/inventory.ts';
import { keyText, type ObjectKey } from '../model/object.ts';
import type { Resource } from '../model/read.ts';
import type { Finding } from '../rules/finding.ts';

/**
 * The findings of a changing inventory. It notes which look-ups each verdict made, the fruitless ones too, so a change
 * costs only the verdicts that it can alter, and a new rule needs no word here.
 */
export class Judgements {
  /** Only of objects that have any. */
  readonly findings = new Map<string, { resource: Resource; findings: Finding[] }>();
  /** Objects to judge again. */
  readonly stale = new Map<string, ObjectKey>();
  readonly #lookups = new Map<string, { resource: Resource; keys: string[] }>();
  /** By look-up key, the objects whose verdict made it. */
  readonly #readers = new Map<string, Set<Resource>>();

  constructor(private readonly inventory: Inventory) {}

  invalidate(key: ObjectKey): void {
    this.stale.set(keyText(key), key);
  }

  changed(key: ObjectKey, now: Resource | undefined, before: Resource | undefined): void {
    this.invalidate(key);
    for (const lookup of [keyText(key), ...(now ? indexKeys(now) : []), ...(before ? indexKeys(before) : [])]) {
      for (const reader of this.#readers.get(lookup) ?? []) this.invalidate(reader);
      // They are all stale now, and each signs up again when it is judged.
      this.#readers.delete(lookup);
    }
  }

  /** Judges one stale object, or forgets it if it is gone. */
  refresh(key: ObjectKey, judge: (resource: Resource) => Finding[]): void {
    const id = keyText(key);
    this.#forget(id);
    const resource = this.inventory.get(key);
    if (!resource) return;
    const keys = new Set<string>();
    this.inventory.onLookup = (lookup) => keys.add(lookup);
    try {
      const findings = judge(resource);
      if (findings.length > 0) this.findings.set(id, { resource, findings });
    } finally {
      this.inventory.onLookup = undefined;
    }
    if (keys.size > 0) this.#lookups.set(id, { resource, keys: [...keys] });
    for (const lookup of keys) this.#readers.set(lookup, (this.#readers.get(lookup) ?? new Set()).add(resource));
  }

  #forget(id: string): void {
    this.stale.delete(id);
    this.findings.delete(id);
    const earlier = this.#lookups.get(id);
    if (!earlier) return;
    this.#lookups.delete(id);
    for (const lookup of earlier.keys) {
      const readers = this.#readers.get(lookup);
      if (readers?.delete(earlier.resource) && readers.size === 0) this.#readers.delete(lookup);
    }
  }
}
