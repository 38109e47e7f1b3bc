// The network between one agent process and everything else.
import { reconcileBegan } from '../oracle/race-window.js';

const ONE_WAY_MS = 20;
/** A reconcile whose calls are all answered promptly takes less than this. */
const PROMPT_RECONCILE_MS = 2000;

export class Connection {
  alive = true;
  /** The process is killed as it sends this many more calls; the last one still arrives. */
  lastCalls = Infinity;
  onlyWritesCount = false;
  #stalls = [];

  constructor({ random, injected, clock }, onKill) {
    Object.assign(this, { random, injected, clock, onKill });
  }

  /** `arrive({since, late})` is the call's effect: `since` is the earliest time that the reconcile which sent it can have begun. */
  async call({ write, timeoutMs, label = '', latencyMs = 0 }, arrive) {
    this.#expectAlive();
    const { now, sleep } = this.clock;
    const sent = now();
    const since = write ? reconcileBegan(sent, PROMPT_RECONCILE_MS, this.#stalls) : sent;
    if ((write || !this.onlyWritesCount) && --this.lastCalls === 0) this.onKill();
    // Half of the calls that hang outlast their caller's patience, and take effect all the same.
    const delay = () =>
      this.random.chance(write ? this.injected.writeHang : this.injected.hang)
        ? this.random.between(PROMPT_RECONCILE_MS, 2 * timeoutMs)
        : ONE_WAY_MS;
    const held = this.injected.held.find(({ call }) => call.test(label));
    this.injected.held = this.injected.held.filter((other) => other !== held);
    const [there, back] = [held?.ms ?? delay(), delay() + latencyMs];
    const outcome = sleep(there).then(() => arrive({ since, late: there >= PROMPT_RECONCILE_MS }));
    outcome.catch(() => {});
    await sleep(Math.min(there + back, timeoutMs));
    const reply = there + back < timeoutMs ? await Promise.allSettled([outcome]) : [];
    const silent = reply[0]?.value?.silence === 'hang';
    if (silent) await sleep(timeoutMs - there - back);
    if (now() - sent > 2 * ONE_WAY_MS) this.#stalls.push({ from: sent, to: now() });
    this.#expectAlive();
    if (reply.length === 0 || silent) throw new Error('timed out');
    return outcome;
  }

  /** For the rate limiter. A wait on it lengthens a reconcile, as a call that hangs does. */
  stallingClock() {
    const { now, setTimer, jitter } = this.clock;
    const stall = (ms, callback) => {
      const from = now();
      return setTimer(ms, () => {
        this.#stalls.push({ from, to: now() });
        callback();
      });
    };
    return { now, jitter, setTimer: stall };
  }

  #expectAlive() {
    if (!this.alive) throw new Error('killed');
  }
}
