// When one source is looked at next.
import { systemClock } from '../runtime/clock.ts';
import type { Memory, Outcome } from './pass/context.ts';
import { Setbacks } from './pass/setbacks.ts';

const SHORTEST_WAIT_MS = 200;
/** IBM's own controller polls a locked load balancer every 8 s. */
const LONGEST_POLL_MS = 5_000;
/** No lock or creation takes this long, so one that does is stuck, and is polled less. */
const STUCK_AFTER_MS = 1_800_000;
const STUCK_POLL_MS = 60_000;
const LONGEST_RETRY_MS = 300_000;

export class Schedule {
  readonly memory: Memory;
  /** Of the description that the last pass had. */
  fingerprint: string | undefined;
  /** When the next whole pass is due, though nothing changes. */
  passAt = 0;
  lastPassAt = 0;
  failures = 0;
  awaited: Outcome['awaited'];
  #waitingSince = 0;

  constructor(termBegan: number) {
    this.memory = { unsureSince: termBegan - 1, swept: false, ending: false, setbacks: new Setbacks() };
  }

  /** To be called before the pass, so that a change that comes during it asks for another. */
  begin(fingerprint: string, now: number): void {
    if (fingerprint !== this.fingerprint) this.#waitingSince = now;
    this.fingerprint = fingerprint;
    this.passAt = Infinity;
    this.lastPassAt = now;
  }

  end({ awaited, watchful, resumeAt, failed }: Outcome, now: number): void {
    if (awaited && !this.awaited) this.#waitingSince = now;
    this.awaited = awaited;
    this.failures = failed ? this.failures + 1 : 0;
    const retry = Math.min(systemClock.jitter(SHORTEST_WAIT_MS * 2 ** (this.failures - 1)), LONGEST_RETRY_MS);
    const times = [
      this.passAt,
      resumeAt,
      failed && now + retry,
      watchful && now + this.#patience(now, LONGEST_RETRY_MS),
    ];
    this.passAt = Math.min(...times.filter((time) => typeof time === 'number'));
  }

  /** Milliseconds, or undefined when only a change or the resync brings the source back. */
  delay(now: number): number | undefined {
    const longest = now - this.#waitingSince > STUCK_AFTER_MS ? STUCK_POLL_MS : LONGEST_POLL_MS;
    const delay = Math.min(this.passAt - now, this.awaited ? this.#patience(now, longest) : Infinity);
    // A pause may end years from now, which no timer can hold.
    return delay === Infinity ? undefined : Math.max(0, Math.min(delay, LONGEST_RETRY_MS));
  }

  /** A third of the wait so far: a short wait ends promptly, and a long one takes few calls. */
  #patience(now: number, longest: number): number {
    return Math.min(Math.max((now - this.#waitingSince) / 3, SHORTEST_WAIT_MS), longest);
  }
}
