/** Time and timers. Code outside the pure layers takes one as an argument, so that a test can pass its own. */
export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  /** Calls `callback` once after `ms`. Returns a function that cancels the call. */
  setTimer(ms: number, callback: () => void): () => void;
  /** Lengthens a wait by up to a half, so that replicas and retries do not act at the same moment. */
  jitter(ms: number): number;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  setTimer(ms, callback) {
    const timer = setTimeout(callback, ms);
    return () => clearTimeout(timer);
  },
  jitter: (ms) => ms * (1 + Math.random() / 2),
};

/** Resolves after `ms`, or as soon as `signal` aborts. It never rejects. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const cancel = clock.setTimer(ms, wake);
    signal?.addEventListener('abort', wake);
    function wake(): void {
      cancel();
      signal?.removeEventListener('abort', wake);
      resolve();
    }
  });
}
