import { setTimeout as sleep } from 'node:timers/promises';

/** Generous, because it costs time only when a test fails. */
const DEADLINE_MS = 90_000;

/** Polls until `check` returns something truthy without throwing, and returns that. */
export async function eventually(check, { what = check.toString(), timeout = DEADLINE_MS, interval } = {}) {
  const began = Date.now();
  const deadline = began + timeout;
  for (;;) {
    let last;
    try {
      last = await check();
      if (last) return last;
    } catch (error) {
      last = error;
    }
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}. Last result: ${last}`);
    // Most polls are calls to the API server, so a long wait makes fewer.
    await sleep(interval ?? Math.min(100 + (Date.now() - began) / 10, 500));
  }
}
