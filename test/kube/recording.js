import { pino } from 'pino';

/** A log whose `lines` a test can read. */
export function recordingLog() {
  const lines = [];
  return Object.assign(pino({ level: 'debug' }, { write: (line) => lines.push(JSON.parse(line)) }), { lines });
}

/** A signal that aborts when the test ends. */
export function testSignal(t) {
  const controller = new AbortController();
  t.teardown(() => controller.abort());
  return controller.signal;
}
