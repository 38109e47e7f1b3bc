// When a source is reconciled next.
import { read, type Resource } from '../model/read.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Applied } from './apply.ts';
import type { History } from './history.ts';
import { lastSeen, type LastSeen } from './last-seen.ts';
import { locks } from './plan/change-text.ts';
import { isBusy } from './plan/traffic.ts';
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
/** Polls tell when a member's health changes. If it does not, a reconcile has to say so in time. */
const HEALTH_RECONCILE_MS = 60_000;

export interface Result {
  history: History;
  /** Of the request that was carried out, where that is newer than the one given. */
  fingerprint?: string;
  /** Absent if the cloud was not read. The monitor asks for the next reconcile when the cloud differs from it. */
  seen?: LastSeen;
  locked?: boolean;
  /** The source as the write of its status has left it. */
  written?: Resource;
  /** A member's health is about to change, and nothing will tell of it. */
  awaitsHealth?: boolean;
  /** In epoch milliseconds. */
  requeueAt?: number;
  failed?: boolean;
  /** The cloud has accepted a change, so a failure after it starts a new count. */
  progressed?: boolean;
  /** Why the status could not be written. */
  error?: unknown;
}

export function resultOf(input: {
  request: SyncRequest;
  status: Status;
  applied: Applied;
  written: Written;
  history: History;
  now: number;
}): Result {
  const { request, status, applied, written, history, now } = input;
  const { loadBalancers } = status;
  const seen = lastSeen(request.desired, status.sync, status);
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
    seen,
    locked: [...seen.states.values()].some(isBusy),
    written: written.source && read(written.source),
    awaitsHealth: status.awaitsHealth,
    requeueAt: times.length > 0 ? Math.min(...times) : undefined,
    failed: status.failed || written.error !== undefined,
    progressed: applied.results.some(({ error }) => !error),
    error: written.error,
  };
}

/** A third of the wait so far: a short wait ends promptly, and a long one takes few calls. */
export function pollInterval(waitedMs: number, longestMs = LONGEST_POLL_MS): number {
  return Math.min(Math.max(waitedMs / 3, SHORTEST_WAIT_MS), longestMs);
}

/** The timing of one source's reconciles. */
export class Requeue {
  /** Of the request that the last reconcile had. */
  fingerprint: string | undefined;
  /** When the next reconcile is due though nothing changes. */
  dueAt = 0;
  /** The source object has changed since the last reconcile began, perhaps in nothing that the fingerprint covers. */
  sourceChanged = false;
  failures = 0;
  locked = false;
  #waitingSince: number;

  constructor(private readonly clock: Clock) {
    this.#waitingSince = clock.now();
  }

  isDue(fingerprint: string): boolean {
    return this.sourceChanged || fingerprint !== this.fingerprint || this.clock.now() >= this.dueAt;
  }

  /** To be called before the reconcile, so that a change that comes during it asks for another. */
  begin(fingerprint: string): void {
    if (fingerprint !== this.fingerprint) this.#waitingSince = this.clock.now();
    this.fingerprint = fingerprint;
    this.dueAt = Infinity;
    this.sourceChanged = false;
  }

  end({
    fingerprint,
    seen,
    locked = false,
    awaitsHealth,
    requeueAt,
    failed,
    progressed,
  }: Omit<Result, 'history'>): void {
    const now = this.clock.now();
    // Each write starts a new wait. Health checks begin when a lock ends, so that does as well.
    if (progressed === true || locked !== this.locked) this.#waitingSince = now;
    this.fingerprint = fingerprint ?? this.fingerprint;
    this.locked = locked;
    this.failures = failed ? (progressed ? 0 : this.failures) + 1 : 0;
    const retryMs = Math.min(this.clock.jitter(SHORTEST_WAIT_MS * 2 ** (this.failures - 1)), LONGEST_RETRY_MS);
    const times = [
      this.dueAt,
      requeueAt,
      failed && now + retryMs,
      awaitsHealth && !locked && now + Math.max(this.pollMs(), seen?.awaited.length ? HEALTH_RECONCILE_MS : 0),
    ];
    this.dueAt = Math.min(...times.filter((time) => typeof time === 'number'));
  }

  /** Milliseconds, or undefined when only a change, the monitor or the resync brings the source back. */
  delay(): number | undefined {
    const delay = this.dueAt - this.clock.now();
    // A pause may end years from now, which no timer can hold.
    return delay === Infinity ? undefined : Math.max(0, Math.min(delay, LONGEST_RETRY_MS));
  }

  /** Until the next poll. */
  pollMs(): number {
    const waited = this.clock.now() - this.#waitingSince;
    const forLock = waited > STUCK_AFTER_MS ? STUCK_POLL_MS : LONGEST_POLL_MS;
    return pollInterval(waited, this.locked ? forLock : LONGEST_RETRY_MS);
  }
}
