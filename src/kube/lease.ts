import { setMaxListeners } from 'node:events';
import { messageOf } from '../model/text.ts';
import type { Log } from '../telemetry/log.ts';
import { sleep, systemClock } from '../runtime/clock.ts';
import { hasStatus } from './client.ts';
import { Deadline } from './deadline.ts';
import { LeaseLock, type LeaseClaim } from './lease-lock.ts';

export interface LeaseTimings {
  leaseMs: number;
  /** A leader that has not renewed for this long stops, well before a standby may start. */
  renewDeadlineMs: number;
  retryMs: number;
}

/** Those of Kubernetes' own controllers. */
const DEFAULT_TIMINGS: LeaseTimings = { leaseMs: 15_000, renewDeadlineMs: 10_000, retryMs: 2_000 };

export interface LeaderOptions extends LeaseClaim {
  log: Log;
  signal: AbortSignal;
  timings?: LeaseTimings;
}

type Lead = (leading: AbortSignal) => Promise<void>;

/**
 * Runs `lead` whenever this process holds the Lease. `leading` aborts on shutdown, when another holder shows, and at
 * the renew deadline; once `lead` has returned, the process stands by and may lead again.
 *
 * Settles, with the Lease released, when the signal aborts, or when `lead` throws or returns of its own accord.
 */
export async function runAsLeader(options: LeaderOptions, lead: Lead): Promise<void> {
  const { log, signal, timings = DEFAULT_TIMINGS } = options;
  const lock = new LeaseLock(options, timings.leaseMs);
  // Half the deadline, so that one hung call leaves time for another.
  const timeoutMs = timings.renewDeadlineMs / 2;

  /** Undefined: unknown. Time counts from before the call, as a rival may see the write before we see its reply. */
  async function hold(until: AbortSignal): Promise<{ held: boolean | undefined; remainingMs: number }> {
    const began = performance.now();
    const held = await lock.hold({ signal: until, timeoutMs }).catch((error: unknown) => {
      if (!until.aborted && !hasStatus(error, 409)) log.warn({ error: messageOf(error) }, 'cannot reach the Lease');
      return undefined;
    });
    return { held, remainingMs: timings.renewDeadlineMs - (performance.now() - began) };
  }

  async function renew(term: Deadline): Promise<void> {
    for (;;) {
      await sleep(systemClock, timings.retryMs, term.signal);
      if (term.signal.aborted) return;
      const { held, remainingMs } = await hold(term.signal);
      if (held) term.reset(remainingMs);
      else if (held === false) term.abort();
    }
  }

  /** Resolves to whether leadership was taken from us. */
  async function serveTerm(remainingMs: number): Promise<boolean> {
    const term = new Deadline(remainingMs, signal);
    setMaxListeners(0, term.signal);
    log.info({ identity: options.identity }, 'became leader');
    const renewing = renew(term);
    try {
      await lead(term.signal);
      const lost = term.signal.aborted && !signal.aborted;
      if (lost) log.warn({ identity: options.identity }, 'lost the Lease');
      return lost;
    } finally {
      term.abort();
      await renewing;
      term.clear();
    }
  }

  try {
    while (!signal.aborted) {
      const { held, remainingMs } = await hold(signal);
      if (held && !(await serveTerm(remainingMs))) return;
      await sleep(systemClock, systemClock.jitter(timings.retryMs), signal);
    }
  } finally {
    await lock.release({ timeoutMs }).catch((error: unknown) => {
      log.warn({ error: messageOf(error) }, 'cannot release the Lease');
    });
  }
}
