import { sleep, type Clock } from '../runtime/clock.ts';

/** Waits that double until they are reset. */
export class Backoff {
  #nextMs: number;

  constructor(
    private readonly clock: Clock,
    private readonly firstMs: number,
    private readonly longestMs: number,
  ) {
    this.#nextMs = firstMs;
  }

  async wait(signal: AbortSignal): Promise<void> {
    await sleep(this.clock, this.clock.jitter(this.#nextMs), signal);
    this.#nextMs = Math.min(this.#nextMs * 2, this.longestMs);
  }

  reset(): void {
    this.#nextMs = this.firstMs;
  }
}
