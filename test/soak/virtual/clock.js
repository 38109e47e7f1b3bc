// Puts the whole process on a clock that jumps from one timer to the next, and on seeded randomness.
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';

const START = Date.UTC(2026, 5, 1);
const RealDate = Date;

/** Resolves to what `main` does. Timers that are left then are dropped. One run at a time, in a process of its own. */
export async function onVirtualClock(random, main) {
  let now = START;
  /** The soonest last; among equals, the oldest. */
  const agenda = [];
  globalThis.setTimeout = (callback, ms = 0) => {
    const timer = { at: now + Math.max(1, Math.ceil(ms)), callback };
    agenda.splice(agenda.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return timer;
  };
  globalThis.clearTimeout = (timer) => void (timer && (timer.callback = undefined));
  timers.setTimeout = (ms, value, { signal } = {}) =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = () => reject(signal.reason);
      signal?.addEventListener('abort', abort);
      setTimeout(() => (signal?.removeEventListener('abort', abort), resolve(value)), ms);
    });
  syncBuiltinESMExports();
  globalThis.Date = class extends RealDate {
    static now = () => now;
    constructor(time = now) {
      super(time);
    }
  };
  performance.now = () => now - START;
  Math.random = random.next;

  let running = true;
  const result = main().finally(() => (running = false));
  result.catch(() => {});
  while (running) {
    // A tick that is queued from a promise runs only when no promise has anything left to do.
    await new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));
    now = agenda.at(-1)?.at ?? now;
    while (running && agenda.at(-1)?.at === now) agenda.pop().callback?.();
  }
  return result;
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
