// When a source is reconciled next.
import type { CloudDriver } from '../cloud/driver.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Applied } from './apply.ts';
import type { History } from './history.ts';
import { locks } from './plan/change-text.ts';
import { isBusy, stateOf } from './plan/traffic.ts';
import type { SyncRequest } from './request.ts';
import type { Status } from './status/build.ts';
import type { Written } from './status/write.ts';

const SHORTEST_WAIT_MS = 200;
/** IBM's own controller polls a locked load balancer every 8 s. */
const LONGEST_POLL_MS = 5_000;
/** No lock or creation takes this long, so one that does is stuck, and is polled less often. */
const STUCK_AFTER_MS = 1_800_000;
const STUCK_POLL_MS = 60_000;
const LONGEST_RETRY_MS = 300_000;

export interface Result {
  history: History;
  /** Of the request that was carried out, where that is newer than the one given. */
  fingerprint?: string;
  /** The load balancers that are locked, with their states. A change of any is the time for the next reconcile. */
  locked?: { driver: CloudDriver; states: Map<string, string> };
  /** A member's health is about to change, and nothing will tell of it. */
  awaitsHealth?: boolean;
  /** In epoch milliseconds. */
  requeueAt?: number;
  failed?: boolean;
  /** Why the status could not be written. */
  error?: unknown;
}

export function resultOf(input: {
  request: SyncRequest;
  driver: CloudDriver;
  status: Status;
  applied: Applied;
  written: Written;
  history: History;
  now: number;
}): Result {
  const { request, driver, status, applied, written, history, now } = input;
  const { loadBalancers } = status;
  const states = new Map(
    loadBalancers.flatMap((it) => (it.actual && isBusy(stateOf(it)) ? [[it.actual.id, stateOf(it)] as const] : [])),
  );
  // Rule writes lock nothing, so what they leave to do can go on at once.
  const goesOn = loadBalancers.some(({ slot, changes }) => {
    const last = applied.results.findLast((it) => it.slot === slot);
    return changes.length > 0 && last && !last.error && !locks(last.change);
  });
  const times = [
    applied.waitsUntil,
    goesOn ? now : undefined,
    ...loadBalancers.map(({ changesAt }) => changesAt),
  ].filter((time) => time !== undefined);
  return {
    history: {
      ...history,
      sourceWrittenAt: written.source ? now : history.sourceWrittenAt,
      unsaved: written.sync ? undefined : status.managed,
    },
    fingerprint: request.fingerprint,
    locked: states.size > 0 ? { driver, states } : undefined,
    awaitsHealth: status.awaitsHealth,
    requeueAt: times.length > 0 ? Math.min(...times) : undefined,
    failed: status.failed || written.error !== undefined,
    error: written.error,
  };
}

/** The timing of one source's reconciles. */
export class Requeue {
  /** Of the request that the last reconcile had. */
  fingerprint: string | undefined;
  /** When the next reconcile is due though nothing changes, and when the last one began. */
  dueAt = 0;
  lastAt = 0;
  failures = 0;
  locked: Result['locked'];
  #waitingSince = 0;

  constructor(private readonly clock: Clock) {}

  /** To be called before the reconcile, so that a change that comes during it asks for another. */
  begin(fingerprint: string): void {
    const now = this.clock.now();
    if (fingerprint !== this.fingerprint) this.#waitingSince = now;
    this.fingerprint = fingerprint;
    this.dueAt = Infinity;
    this.lastAt = now;
  }

  end({ fingerprint, locked, awaitsHealth, requeueAt, failed }: Omit<Result, 'history'>): void {
    const now = this.clock.now();
    // Health checks begin when a lock ends, so that starts a new wait as well.
    if (Boolean(locked) !== Boolean(this.locked)) this.#waitingSince = now;
    this.fingerprint = fingerprint ?? this.fingerprint;
    this.locked = locked;
    this.failures = failed ? this.failures + 1 : 0;
    const retryMs = Math.min(this.clock.jitter(SHORTEST_WAIT_MS * 2 ** (this.failures - 1)), LONGEST_RETRY_MS);
    const times = [
      this.dueAt,
      requeueAt,
      failed && now + retryMs,
      awaitsHealth && !locked && now + this.#pollMs(LONGEST_RETRY_MS),
    ];
    this.dueAt = Math.min(...times.filter((time) => typeof time === 'number'));
  }

  /** Milliseconds, or undefined when only a change or the resync brings the source back. */
  delay(): number | undefined {
    const now = this.clock.now();
    const longest = now - this.#waitingSince > STUCK_AFTER_MS ? STUCK_POLL_MS : LONGEST_POLL_MS;
    const delay = Math.min(this.dueAt - now, this.locked ? this.#pollMs(longest) : Infinity);
    // A pause may end years from now, which no timer can hold.
    return delay === Infinity ? undefined : Math.max(0, Math.min(delay, LONGEST_RETRY_MS));
  }

  /** Whether a reconcile would find anything new. While a load balancer is locked, one read tells. */
  async isDue(fingerprint: string): Promise<boolean> {
    if (fingerprint !== this.fingerprint || this.clock.now() >= this.dueAt) return true;
    if (!this.locked) return false;
    const { driver, states } = this.locked;
    const changed = await Promise.all([...states].map(async ([id, state]) => (await driver.get(id))?.state !== state));
    if (!changed.includes(true)) return false;
    this.locked = undefined;
    this.#waitingSince = this.clock.now();
    return true;
  }

  /** A third of the wait so far: a short wait ends promptly, and a long one takes few calls. */
  #pollMs(longest: number): number {
    return Math.min(Math.max((this.clock.now() - this.#waitingSince) / 3, SHORTEST_WAIT_MS), longest);
  }
}
