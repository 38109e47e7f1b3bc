import { setTimeout as sleep } from 'node:timers/promises';

/** Each step of a start takes seconds; this allows for a machine that is very busy. */
const WAIT_TIMEOUT_MS = 180_000;
const POLL_MS = 50;

/** Polls until `holds` is true. What it throws ends the wait. */
export async function waitUntil(what: string, holds: () => Promise<boolean>, signal?: AbortSignal): Promise<void> {
  const deadline = Date.now() + WAIT_TIMEOUT_MS;
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`timed out waiting until ${what}`);
    await sleep(POLL_MS, undefined, { signal });
  }
}
