import type { Clock } from '../runtime/clock.ts';

export interface Listing<T> {
  /** In epoch milliseconds. Each item was read at this time or later. */
  begun: number;
  items: T[];
}

/** A listing of a whole region, shared by all sources so that calls grow with the fleet and not with its square. */
export class SharedListing<T> {
  #latest: { begun: number; listing: Promise<Listing<T>> } | undefined;
  #running: Promise<unknown> | undefined;
  #next: Promise<Listing<T>> | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly list: () => Promise<T[]>,
  ) {}

  /**
   * A listing begun after `notBefore` (epoch milliseconds). One runs at a time, and all who need a newer one share the
   * next. A failed listing is never kept.
   */
  after(notBefore: number): Promise<Listing<T>> {
    if (this.#latest && this.#latest.begun > notBefore) return this.#latest.listing;
    if (!this.#running) return this.#next ?? this.#begin();
    return (this.#next ??= this.#running.then(() => this.#begin()));
  }

  async since(notBefore: number): Promise<T[]> {
    return (await this.after(notBefore)).items;
  }

  /** As `since`, but it begins no listing: undefined if there is none that new, or if that one fails. */
  async ifListed(notBefore: number): Promise<T[] | undefined> {
    if (!this.#latest || this.#latest.begun <= notBefore) return undefined;
    return (await this.#latest.listing.catch(() => undefined))?.items;
  }

  #begin(): Promise<Listing<T>> {
    const begun = this.clock.now();
    const listing = this.list().then((items) => ({ begun, items }));
    this.#latest = { begun, listing };
    this.#next = undefined;
    this.#running = listing.catch(() => (this.#latest = undefined)).finally(() => (this.#running = undefined));
    return listing;
  }
}

const indexes = new WeakMap<object, Map<string, unknown>>();

/** Finds an item of a listing in constant time, after the first look-up. */
export function withId<T extends { id: string }>(items: T[] | undefined, id: string): T | undefined {
  if (!items) return undefined;
  const index = indexes.get(items) ?? new Map(items.map((item) => [item.id, item]));
  indexes.set(items, index);
  return index.get(id) as T | undefined;
}
