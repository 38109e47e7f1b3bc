import type { Clock } from '../runtime/clock.ts';

/** A listing of a whole region, shared by all sources so that calls grow with the fleet and not with its square. */
export class SharedListing<T> {
  #latest: { begun: number; items: Promise<T[]> } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly list: () => Promise<T[]>,
  ) {}

  /** The items of a listing begun after `notBefore` (epoch milliseconds). A failed listing is never kept. */
  since(notBefore: number): Promise<T[]> {
    if (this.#latest && this.#latest.begun > notBefore) return this.#latest.items;
    const latest = { begun: this.clock.now(), items: this.list() };
    this.#latest = latest;
    latest.items.catch(() => {
      if (this.#latest === latest) this.#latest = undefined;
    });
    return latest.items;
  }
}
