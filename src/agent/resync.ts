// Decides which source at rest is read next, and how much of it, so that drift is found in time within the limit on reads.
//
// Each source is checked every 290 s. Three checks in four read only the endpoint's pool, and the fourth is a resync:
// a reconcile that takes what it can from the region's listings. For two load balancers with two pools each, that is
// 3 + 8 reads in 1,160 s, so 1,000 such clusters just fit into 10 reads a second. Reads that are left over bring
// resyncs forward, down to `resyncMs`. Where the reads do not suffice, all intervals grow in proportion.
import type { Priority } from '../cloud/driver.ts';
import { sleep } from '../runtime/clock.ts';
import type { Dependencies } from './dependencies.ts';

/** Five minutes, less the time to read the pool and to reconcile. */
const CHECK_EVERY_MS = 290_000;
const POOL_CHECKS_PER_RESYNC = 3;
/** Enough to use 10 reads a second when a reply takes a second. They hold no worker. */
const MOST_CHECKS_AT_ONCE = 12;
/** Resyncs that are brought forward may delay a check by about a second, and never run more than this many at once. */
const TYPICAL_RESYNC_READS = 8;
const MOST_RESYNCS_AT_ONCE = 4;
/** While checks queue, or the oldest of several has run this long, no read is left over. */
const SLOW_CHECK_MS = 2_500;
/** How often it looks whether a source has come due. */
const IDLE_MS = 500;
/** The fractional parts of its multiples lie evenly between 0 and 1, however many are taken. */
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

export interface ResyncOptions extends Pick<Dependencies, 'clock' | 'leading'> {
  /** The shortest time between two reconciles of a source at rest. */
  resyncMs: number;
  readsPerSecond: number;
  /** Neither may reject. */
  resync: (id: string, priority: Priority) => Promise<void>;
  checkEndpoint: (id: string) => Promise<void>;
}

interface Schedule {
  id: string;
  /** In epoch milliseconds. */
  reconciledAt: number;
  checkedAt: number;
  poolChecks: number;
}

export class Resync {
  readonly #sources = new Map<string, Schedule>();
  /** These go before any other resync that is brought forward, the latest first. */
  readonly #soon = new Set<string>();
  /** The work in progress, with the time when it began. The oldest comes first. */
  readonly #running = { check: new Map<Promise<void>, number>(), resync: new Map<Promise<void>, number>() };

  constructor(private readonly options: ResyncOptions) {}

  /** For a source that an earlier leader has left at rest. Such sources are spread evenly over the four checks' time. */
  add(id: string): void {
    const place = ((this.#sources.size * GOLDEN_RATIO) % 1) * (POOL_CHECKS_PER_RESYNC + 1);
    this.#sources.set(id, {
      id,
      // Long ago, so that it is due for any reads that are left over, and in the order of the places.
      reconciledAt: place,
      checkedAt: this.options.clock.now() - (1 - (place % 1)) * CHECK_EVERY_MS,
      poolChecks: POOL_CHECKS_PER_RESYNC - Math.floor(place),
    });
  }

  /** To be called when a reconcile begins, whatever its cause. */
  reconciled(id: string): void {
    const now = this.options.clock.now();
    this.#sources.set(id, { id, reconciledAt: now, checkedAt: now, poolChecks: 0 });
    this.#soon.delete(id);
  }

  /** The source is resynced with the next reads that are left over. */
  soon(id: string): void {
    if (this.#sources.has(id)) this.#soon.add(id);
  }

  /** As `soon`, and at its next check at the latest. */
  drifted(id: string): void {
    this.soon(id);
    const schedule = this.#sources.get(id);
    if (schedule) Object.assign(schedule, { reconciledAt: 0, poolChecks: POOL_CHECKS_PER_RESYNC });
  }

  forget(id: string): void {
    this.#sources.delete(id);
    this.#soon.delete(id);
  }

  /** Runs until `leading` aborts, and returns once all that it has started has ended. */
  async run(): Promise<void> {
    const { clock, leading, resyncMs } = this.options;
    while (!leading.aborted) {
      this.#startDue();
      await sleep(clock, Math.min(IDLE_MS, resyncMs), leading);
    }
    await Promise.all([...this.#running.check.keys(), ...this.#running.resync.keys()]);
  }

  #startDue(): void {
    const { clock, leading, resyncMs, readsPerSecond, checkEndpoint } = this.options;
    if (leading.aborted) return;
    const now = clock.now();
    while (this.#running.check.size < MOST_CHECKS_AT_ONCE) {
      const schedule = this.#oldest('checkedAt', now - CHECK_EVERY_MS);
      if (!schedule) break;
      const { id } = schedule;
      schedule.checkedAt = now;
      const isResync = schedule.poolChecks++ >= POOL_CHECKS_PER_RESYNC && schedule.reconciledAt <= now - resyncMs;
      this.#track('check', isResync ? this.#resync(id, 'check') : checkEndpoint(id));
    }

    const [oldestCheck = now] = this.#running.check.values();
    const checks = this.#running.check.size;
    if (checks === MOST_CHECKS_AT_ONCE || (checks > 1 && now - oldestCheck > SLOW_CHECK_MS)) return;
    while (this.#running.resync.size < Math.min(readsPerSecond / TYPICAL_RESYNC_READS, MOST_RESYNCS_AT_ONCE)) {
      const id = [...this.#soon].at(-1) ?? this.#oldest('reconciledAt', now - resyncMs)?.id;
      if (id === undefined) break;
      this.#track('resync', this.#resync(id, 'resync'));
    }
  }

  #resync(id: string, priority: Priority): Promise<void> {
    this.reconciled(id);
    return this.options.resync(id, priority);
  }

  #track(priority: 'check' | 'resync', work: Promise<void>): void {
    const running = work.then(() => {
      this.#running[priority].delete(running);
      this.#startDue();
    });
    this.#running[priority].set(running, this.options.clock.now());
  }

  /** The source with the earliest such time, unless that is after `latest`. */
  #oldest(time: 'reconciledAt' | 'checkedAt', latest: number): Schedule | undefined {
    let oldest: Schedule | undefined;
    for (const schedule of this.#sources.values()) {
      if (schedule[time] <= latest && (!oldest || schedule[time] < oldest[time])) oldest = schedule;
    }
    return oldest;
  }
}
