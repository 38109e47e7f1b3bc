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
/** Enough at once to use 10 reads a second when a reply takes a second. They hold no worker. */
const MOST_AT_ONCE = { check: 12, resync: 3 };
/** How often it looks whether a source has come due. */
const IDLE_MS = 500;

export interface ResyncOptions extends Pick<Dependencies, 'clock' | 'leading'> {
  /** The shortest time between two reconciles of a source at rest. */
  resyncMs: number;
  /** Neither may reject. */
  resync: (id: string, priority: Priority) => Promise<void>;
  checkEndpoint: (id: string) => Promise<void>;
}

interface Schedule {
  /** In epoch milliseconds. Both are 0 until this leader has read the source. */
  reconciledAt: number;
  checkedAt: number;
  poolChecks: number;
}

export class Resync {
  readonly #sources = new Map<string, Schedule>();
  /** Something suggests that these have drifted, so they go before any other resync. */
  readonly #soon = new Set<string>();
  readonly #running = { check: new Set<Promise<void>>(), resync: new Set<Promise<void>>() };

  constructor(private readonly options: ResyncOptions) {}

  /** For a source that an earlier leader has left at rest. It is due at once. */
  add(id: string): void {
    this.#sources.set(id, { reconciledAt: 0, checkedAt: 0, poolChecks: 0 });
  }

  /** To be called when a reconcile begins, whatever its cause. */
  reconciled(id: string): void {
    const now = this.options.clock.now();
    this.#sources.set(id, { reconciledAt: now, checkedAt: now, poolChecks: 0 });
    this.#soon.delete(id);
  }

  soon(id: string): void {
    if (this.#sources.has(id)) this.#soon.add(id);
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
    await Promise.all([...this.#running.check, ...this.#running.resync]);
  }

  #startDue(): void {
    const { clock, leading, resyncMs, resync, checkEndpoint } = this.options;
    if (leading.aborted) return;
    const now = clock.now();
    const hasRoom = (priority: 'check' | 'resync'): boolean => this.#running[priority].size < MOST_AT_ONCE[priority];
    const start = (priority: 'check' | 'resync', work: Promise<void>): void => {
      const running = work.then(() => {
        this.#running[priority].delete(running);
        this.#startDue();
      });
      this.#running[priority].add(running);
    };
    const startResync = (id: string, priority: 'check' | 'resync'): void => {
      this.reconciled(id);
      start(priority, resync(id, priority));
    };

    for (const id of this.#soon) {
      if (!hasRoom('resync')) break;
      startResync(id, 'resync');
    }
    while (hasRoom('check')) {
      const due = this.#oldest('checkedAt', now - CHECK_EVERY_MS);
      if (!due) break;
      const [id, schedule] = due;
      schedule.checkedAt = now;
      if (schedule.poolChecks++ >= POOL_CHECKS_PER_RESYNC && schedule.reconciledAt <= now - resyncMs)
        startResync(id, 'check');
      else start('check', checkEndpoint(id));
    }
    // While checks queue, no read is left over.
    while (hasRoom('resync') && hasRoom('check')) {
      const due = this.#oldest('reconciledAt', now - resyncMs);
      if (!due) break;
      startResync(due[0], 'resync');
    }
  }

  /** The source with the earliest such time, unless that is after `latest`. */
  #oldest(time: 'reconciledAt' | 'checkedAt', latest: number): [string, Schedule] | undefined {
    let oldest: [string, Schedule] | undefined;
    for (const entry of this.#sources) {
      if (entry[1][time] <= latest && (!oldest || entry[1][time] < oldest[1][time])) oldest = entry;
    }
    return oldest;
  }
}
