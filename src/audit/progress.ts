import type { WriteStream } from 'node:tty';

/** A shorter run is over before anyone wonders. */
const QUIET_MS = 1000;
const TERMINAL_INTERVAL_MS = 100;
/** A CI log keeps every line. */
const LOG_INTERVAL_MS = 10_000;
/** The clock costs more than reading a small object does. */
const CLOCK_EVERY = 64;

export interface Progress {
  update: (verb: string, count: number) => void;
  clear: () => void;
}

/** It is told rather than timed, since reading a file never lets a timer run. */
export function showProgress(stream: Pick<WriteStream, 'isTTY' | 'write'>, clock = Date.now): Progress {
  const erase = '\r\x1b[K';
  let dueAt = clock() + (stream.isTTY ? QUIET_MS : LOG_INTERVAL_MS);
  let drawn = false;
  return {
    update(verb, count) {
      if (count % CLOCK_EVERY !== 0 || clock() < dueAt) return;
      const line = `lbwarden: ${count} objects ${verb}`;
      stream.write(stream.isTTY ? erase + line : `${line}\n`);
      drawn = stream.isTTY;
      dueAt = clock() + (stream.isTTY ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS);
    },
    clear() {
      if (drawn) stream.write(erase);
    },
  };
}
