import type { Clock } from '../runtime/clock.ts';

export interface WorkQueueOptions {
  workers: number;
  clock: Clock;
  /** Groups take turns, so that one with many keys delays another by one key at most. Default: one group. */
  groupOf?: (key: string) => string;
  workersPerGroup?: number;
  /** The last so many workers go only to groups that have none. */
  reserved?: number;
}

/**
 * Runs `handle` for keys, a few at a time. Keys that are added twice merge, no two workers hold one key, and a key
 * added while it is in work runs once more.
 */
export class WorkQueue {
  /** By group. A group moves to the end when it gets a worker. */
  readonly #waiting = new Map<string, Set<string>>();
  readonly #running = new Map<string, { group: string; done: Promise<void> }>();
  readonly #cancelTimer = new Map<string, () => void>();
  #depth = 0;
  #stopped = false;

  /** `handle` must not reject. It resolves to the milliseconds after which the key is due again, if it is. */
  constructor(
    private readonly options: WorkQueueOptions,
    private readonly handle: (key: string) => Promise<number | undefined>,
  ) {}

  get depth(): number {
    return this.#depth;
  }

  add(key: string): void {
    const group = this.options.groupOf?.(key) ?? '';
    const keys = this.#waiting.get(group) ?? new Set<string>();
    if (this.#stopped || keys.has(key)) return;
    this.#waiting.set(group, keys.add(key));
    this.#depth++;
    this.#dispatch();
  }

  /** Takes no more work, and resolves once the keys in work are done. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#waiting.clear();
    this.#depth = 0;
    for (const cancel of this.#cancelTimer.values()) cancel();
    await Promise.all([...this.#running.values()].map(({ done }) => done));
  }

  #dispatch(): void {
    const { workers, workersPerGroup = workers, reserved = 0 } = this.options;
    // A Map's iterator also visits entries that are set again, so each group gets a turn for as long as it has keys.
    for (const [group, keys] of this.#waiting) {
      if (this.#running.size >= workers) return;
      const busy = [...this.#running.values()].filter((it) => it.group === group).length;
      const mayRun = busy === 0 || (busy < workersPerGroup && this.#running.size < workers - reserved);
      const key = mayRun ? this.#firstIdle(keys) : undefined;
      if (key === undefined) continue;
      keys.delete(key);
      this.#depth--;
      this.#waiting.delete(group);
      if (keys.size > 0) this.#waiting.set(group, keys);
      this.#running.set(key, { group, done: this.#run(key) });
    }
  }

  #firstIdle(keys: Set<string>): string | undefined {
    for (const key of keys) if (!this.#running.has(key)) return key;
    return undefined;
  }

  async #run(key: string): Promise<void> {
    this.#cancelTimer.get(key)?.();
    this.#cancelTimer.delete(key);
    // Starts after the caller's own turn, so that `handle` never runs inside `add`.
    const delay = await Promise.resolve(key).then(this.handle);
    this.#running.delete(key);
    if (delay !== undefined && !this.#stopped) {
      this.#cancelTimer.set(
        key,
        this.options.clock.setTimer(delay, () => this.add(key)),
      );
    }
    this.#dispatch();
  }
}
