import { setTimeout as sleep } from 'node:timers/promises';

/** Waits, but no longer than until the signal aborts. Never throws. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => undefined);
}

/** Up to half as much again, so that replicas and kinds do not act in step. */
export function jittered(ms: number): number {
  return ms * (1 + Math.random() / 2);
}

/** Waits that double until they are reset. */
export class Backoff {
  #nextMs: number;

  constructor(
    private readonly firstMs: number,
    private readonly longestMs: number,
  ) {
    this.#nextMs = firstMs;
  }

  async wait(signal: AbortSignal): Promise<void> {
    await pause(jittered(this.#nextMs), signal);
    this.#nextMs = Math.min(this.#nextMs * 2, this.longestMs);
  }

  reset(): void {
    this.#nextMs = this.firstMs;
  }
}
