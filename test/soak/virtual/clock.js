/** Far in the future, so that the IBM SDK, which reads the real clock, keeps a token until the simulator refuses it. */
export const START = Date.UTC(2100, 0, 1);

/** A `Clock` of src/runtime/clock.ts that jumps from one timer to the next. */
export class VirtualClock {
  #now = START;
  /** The soonest last; among equals, the oldest. */
  #timers = [];

  constructor(random) {
    this.jitter = (ms) => ms * (1 + random.next() / 2);
  }

  now = () => this.#now;

  setTimer = (ms, callback) => {
    const timer = { at: this.#now + Math.max(1, Math.ceil(ms)), callback };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return () => (timer.callback = undefined);
  };

  sleep = (ms) => new Promise((resolve) => this.setTimer(ms, resolve));

  /** Fires timers until `main` has ended, and resolves to what it does. Timers that are left then are dropped. */
  async run(main) {
    let running = true;
    const result = main().finally(() => (running = false));
    result.catch(() => {});
    for (;;) {
      // A tick that is queued from a promise runs only when no promise has anything left to do.
      await new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));
      if (!running) return result;
      if (this.#timers.length === 0) throw new Error('The run waits for something that is not on the virtual clock');
      this.#now = this.#timers.at(-1).at;
      while (this.#timers.at(-1)?.at === this.#now) this.#timers.pop().callback?.();
    }
  }
}
