/**
 * Runs `handle` for keys, a few at a time. Keys that are added twice merge, no two workers hold one key, and a key
 * added while it is in work runs once more.
 */
export class WorkQueue {
  readonly #waiting = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  #stopped = false;

  /** `handle` must not reject. It resolves to the milliseconds after which the key is due again, if it is. */
  constructor(
    private readonly workers: number,
    private readonly handle: (key: string) => Promise<number | undefined>,
  ) {}

  get depth(): number {
    return this.#waiting.size;
  }

  add(key: string): void {
    if (this.#stopped) return;
    this.#waiting.add(key);
    this.#dispatch();
  }

  /** Takes no more work, and resolves once the keys in work are done. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#waiting.clear();
    this.#timers.forEach((timer) => clearTimeout(timer));
    await Promise.all(this.#running.values());
  }

  #dispatch(): void {
    for (const key of this.#waiting) {
      if (this.#running.size >= this.workers) return;
      if (this.#running.has(key)) continue;
      this.#waiting.delete(key);
      this.#running.set(key, this.#run(key));
    }
  }

  async #run(key: string): Promise<void> {
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    // Starts after the caller's own turn, so that `handle` never runs inside `add`.
    const delay = await Promise.resolve(key).then(this.handle);
    this.#running.delete(key);
    if (delay !== undefined && !this.#stopped) {
      const timer = setTimeout(() => this.add(key), delay);
      this.#timers.set(key, timer);
    }
    this.#dispatch();
  }
}
