// The network between one agent process and everything else.
import { passBegan } from '../oracle/race-window.js';
import { sleep } from './clock.js';

const ONE_WAY_MS = 20;
/** A pass whose calls are all answered promptly takes less than this. */
const PROMPT_PASS_MS = 2000;

export class Link {
  alive = true;
  /** The process is killed as it sends this many more calls; the last one still arrives. */
  lastCalls = Infinity;
  onlyWritesCount = false;
  #stalls = [];

  constructor({ random, weather }, onKill) {
    this.random = random;
    this.weather = weather;
    this.onKill = onKill;
  }

  /** `arrive(since)` is the call's effect: `since` is the earliest time that the pass which sent it can have begun. */
  async call({ write, timeoutMs, label = '' }, arrive) {
    this.#expectAlive();
    const sent = Date.now();
    const since = write ? passBegan(PROMPT_PASS_MS, this.#stalls) : sent;
    if ((write || !this.onlyWritesCount) && --this.lastCalls === 0) this.onKill();
    // Half of the calls that hang outlast their caller's patience, and take effect all the same.
    const delay = () =>
      this.random.chance(write ? this.weather.writeHang : this.weather.hang)
        ? this.random.between(PROMPT_PASS_MS, 2 * timeoutMs)
        : ONE_WAY_MS;
    const held = this.weather.held.find(({ call }) => call.test(label));
    this.weather.held = this.weather.held.filter((other) => other !== held);
    const [there, back] = [held?.ms ?? delay(), delay()];
    const outcome = sleep(there).then(() => arrive(since));
    outcome.catch(() => {});
    await sleep(Math.min(there + back, timeoutMs));
    const reply = there + back < timeoutMs ? await Promise.allSettled([outcome]) : [];
    const silent = reply[0]?.value?.silence === 'hang';
    if (silent) await sleep(timeoutMs - there - back);
    if (Date.now() - sent > 2 * ONE_WAY_MS) this.#stalls.push({ from: sent, to: Date.now() });
    this.#expectAlive();
    if (reply.length === 0 || silent) throw new Error('timed out');
    return outcome;
  }

  #expectAlive() {
    if (!this.alive) throw new Error('killed');
  }
}
