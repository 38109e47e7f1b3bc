// The limit on calls to one cloud account: a token bucket for reads, the order in which they wait, and retries.
import { sleep, type Clock } from '../runtime/clock.ts';
import { CloudError, type Caller, type Priority } from './driver.ts';

/** After a quiet time, this many seconds' worth of reads may go out at once. */
export const BURST_SECONDS = 4;
/** Each priority's share of the reads while others wait too. None is zero, so none starves. */
const WEIGHTS: Record<Priority, number> = { change: 10, listing: 5, poll: 4, check: 4, resync: 1 };
/** These leave half of the burst unused, so that a change does not wait at all. */
const BACKGROUND: ReadonlySet<Priority> = new Set(['check', 'resync']);
/** A wrong or huge Retry-After must not stop the agent. If the cloud means it, it will say so again. */
const LONGEST_HOLD_MS = 60_000;
/** A write that waits longer is planned again, as what it rests on may have changed. */
const LONGEST_WRITE_WAIT_MS = 2_000;
/** When one call in five fails, one read in 3,000 fails this often. */
const MOST_TRIES = 5;
const FIRST_RETRY_MS = 50;
/** A read that failed only after this long has timed out, and its reconcile starts again from fresh reads. */
const SLOW_FAILURE_MS = 10_000;

/** Makes one call when its turn has come. `send` may be called again for a read, and never for a write. */
export type Gate = <T>(write: boolean, send: () => Promise<T>) => Promise<T>;

/** The caller of the listings that all sources share. */
export const SHARED: Caller = { namespace: '', priority: 'listing' };

/** Without a limiter, each call is made at once and only once. */
export function gateFor(limiter: Limiter | undefined, caller: Caller): Gate {
  return (write, send) => (!limiter ? send() : write ? limiter.write(send) : limiter.read(caller, send));
}

/** Milliseconds, from a header that holds seconds or a date. Undefined if it holds neither. */
export function retryAfterMs(headers: Record<string, string | undefined> = {}): number | undefined {
  const value = headers['retry-after']?.trim() ?? '';
  // A date is compared with the reply's own, as the two clocks may differ.
  const ms = /^\d+(\.\d+)?$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.parse(headers.date ?? '');
  return ms > 0 ? ms : undefined;
}

interface Waiter {
  resolve(): void;
  reject(error: Error): void;
}

export class Limiter {
  readonly #burst: number;
  #tokens: number;
  #refilledAt: number;
  #heldUntil = 0;
  readonly #waiting = new Map<Caller, Waiter[]>();
  /** Counts arrivals and turns, to order them. */
  #sequence = 0;
  readonly #arrivals = new WeakMap<Caller, number>();
  readonly #lastTurns = new Map<string, number>();
  /** Stride scheduling: a read moves its priority on by one over its weight, and the one furthest behind is next. */
  readonly #passes = new Map<Priority, number>();
  #pass = 0;
  #cancelTimer: (() => void) | undefined;

  /** Once `signal` aborts, every read that waits is rejected. */
  constructor(
    private readonly clock: Clock,
    private readonly readsPerSecond: number,
    private readonly signal?: AbortSignal,
  ) {
    this.#burst = this.#tokens = readsPerSecond * BURST_SECONDS;
    this.#refilledAt = clock.now();
    signal?.addEventListener('abort', () => this.#dispatch(), { once: true });
  }

  /** Each try counts against the limit. */
  async read<T>(caller: Caller, send: () => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      await this.#turn(caller);
      const sent = this.clock.now();
      try {
        return await this.#send(send);
      } catch (error) {
        const passing = error instanceof CloudError && error.kind === 'unavailable' && !error.lasting;
        if (!passing || tries === MOST_TRIES || this.clock.now() - sent > SLOW_FAILURE_MS) throw error;
      }
      await sleep(this.clock, this.clock.jitter(FIRST_RETRY_MS * 2 ** (tries - 1)));
    }
  }

  /** Writes take no token, as the cloud's lock keeps them few. They do honour Retry-After. */
  async write<T>(send: () => Promise<T>): Promise<T> {
    const latest = this.clock.now() + LONGEST_WRITE_WAIT_MS;
    while (this.#heldUntil > this.clock.now()) {
      if (this.#heldUntil > latest)
        throw new CloudError('unavailable', 'The cloud has asked for a pause in calls', 429);
      await sleep(this.clock, this.#heldUntil - this.clock.now());
    }
    return this.#send(send);
  }

  async #send<T>(send: () => Promise<T>): Promise<T> {
    try {
      return await send();
    } catch (error) {
      const asked = error instanceof CloudError && error.kind === 'unavailable' ? error.retryAfterMs : undefined;
      if (asked) this.#heldUntil = Math.max(this.#heldUntil, this.clock.now() + Math.min(asked, LONGEST_HOLD_MS));
      throw error;
    }
  }

  #turn(caller: Caller): Promise<void> {
    return new Promise((resolve, reject) => {
      if (!this.#arrivals.has(caller)) this.#arrivals.set(caller, ++this.#sequence);
      const waiters = this.#waiting.get(caller) ?? [];
      waiters.push({ resolve, reject });
      this.#waiting.set(caller, waiters);
      this.#dispatch();
    });
  }

  #dispatch(): void {
    this.#cancelTimer?.();
    this.#dropCancelled();
    const now = this.clock.now();
    const tokenMs = 1000 / this.readsPerSecond;
    this.#tokens = Math.min(this.#burst, this.#tokens + Math.max(0, now - this.#refilledAt) / tokenMs);
    this.#refilledAt = now;
    while (this.#waiting.size > 0) {
      const callers = [...this.#waiting.keys()];
      const needed = callers.every(({ priority }) => BACKGROUND.has(priority)) ? 1 + this.#burst / 2 : 1;
      // It looks again after one token's time at most, as a caller's priority may rise while it waits.
      const waitMs = Math.max(this.#heldUntil - now, Math.min(needed - this.#tokens, 1) * tokenMs);
      if (waitMs > 0) {
        this.#cancelTimer = this.clock.setTimer(Math.ceil(waitMs), () => this.#dispatch());
        return;
      }
      this.#grant(this.#next(callers));
    }
  }

  #dropCancelled(): void {
    for (const [caller, waiters] of this.#waiting) {
      if (!caller.cancelled && !this.signal?.aborted) continue;
      this.#waiting.delete(caller);
      for (const waiter of waiters) waiter.reject(new CloudError('unavailable', 'The read was cancelled'));
    }
  }

  /** Priorities go by weight, and within one the namespaces take turns. A namespace's oldest caller finishes first. */
  #next(callers: Caller[]): Caller {
    const order = (a: Caller, b: Caller): number =>
      this.#passOf(a) - this.#passOf(b) ||
      WEIGHTS[b.priority] - WEIGHTS[a.priority] ||
      (this.#lastTurns.get(turnKey(a)) ?? 0) - (this.#lastTurns.get(turnKey(b)) ?? 0) ||
      (this.#arrivals.get(a) ?? 0) - (this.#arrivals.get(b) ?? 0);
    return callers.reduce((first, other) => (order(other, first) < 0 ? other : first));
  }

  /** A priority saves nothing up while it has no reads to make. */
  #passOf({ priority }: Caller): number {
    return Math.max(this.#passes.get(priority) ?? 0, this.#pass);
  }

  #grant(caller: Caller): void {
    this.#tokens--;
    this.#pass = this.#passOf(caller);
    this.#passes.set(caller.priority, this.#pass + 1 / WEIGHTS[caller.priority]);
    this.#lastTurns.set(turnKey(caller), ++this.#sequence);
    const waiters = this.#waiting.get(caller) ?? [];
    waiters.shift()?.resolve();
    if (waiters.length === 0) this.#waiting.delete(caller);
    if (this.#waiting.size === 0 && this.#tokens >= this.#burst / 2) this.#lastTurns.clear();
  }
}

function turnKey({ priority, namespace }: Caller): string {
  return `${priority}/${namespace}`;
}
