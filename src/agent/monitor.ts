// Looks for changes in the cloud between reconciles, with reads that cost little and hold no worker. What it reads only
// ever asks for a reconcile, which reads afresh: it writes nothing, not even status.
import type { Caller, CloudDriver } from '../cloud/driver.ts';
import { withId } from '../cloud/shared-listing.ts';
import { messageOf } from '../model/text.ts';
import { sleep } from '../runtime/clock.ts';
import type { Dependencies } from './dependencies.ts';
import { hasHealthy, healthText, type LastSeen } from './last-seen.ts';
import { isBusy, isRoutineLock, MISSING } from './plan/traffic.ts';

/** A failed or deleted load balancer is to show in status within a minute, and its reconcile needs some of that. */
const STATES_WITHIN_MS = 50_000;
const RULES_EVERY_MS = 300_000;
/** A listing that somebody else has begun this recently will do. */
const RECENT_MS = 2_000;
const LISTING_RETRY_MS = 10_000;
/** With more locked sources than this in a region, their polls share a listing, which takes this share of the reads. */
const MOST_SINGLE_POLLS = 8;
const POLL_SHARE = 0.2;
const LOAD_BALANCERS_PER_READ = 100;

export interface MonitorOptions extends Pick<Dependencies, 'clock' | 'log' | 'leading'> {
  readsPerSecond: number;
  /** As the cache has it now, which may be ahead of the source's last reconcile. */
  isPaused: (id: string) => boolean;
  /** An urgent difference is reconciled as a change, and any other by an early resync. */
  onDifference: (id: string, urgent: boolean) => void;
}

export interface Watched extends LastSeen {
  driver: CloudDriver;
  namespace: string;
  /** When the reconcile that saw this began and ended, in epoch milliseconds. */
  begun: number;
  ended: number;
}

interface Region {
  sources: Map<string, Watched>;
  /** Those whose locks are being polled. */
  locked: Set<string>;
  /** Load balancers in the latest listing, ours or not. */
  size: number;
}

export class CloudMonitor {
  readonly #watched = new Map<string, Watched>();
  readonly #regions = new Map<CloudDriver, Region>();
  readonly #stopPolls = new Map<string, () => void>();

  constructor(private readonly options: MonitorOptions) {}

  /** Replaces what is known of a source. While it waits for a lock or for health, `pollMs` gives each next wait. */
  watch(id: string, watched: Watched, pollMs: () => number): void {
    this.forget(id);
    const { driver, states, awaited } = watched;
    if (states.size === 0 || this.options.leading.aborted) return;
    const known = this.#regions.get(driver);
    const region = known ?? { sources: new Map<string, Watched>(), locked: new Set<string>(), size: 0 };
    this.#watched.set(id, watched);
    region.sources.set(id, watched);
    if ([...states.values()].some(isBusy)) region.locked.add(id);
    if (region.locked.has(id) || awaited.length > 0) this.#poll(id, watched, region, pollMs);
    if (known) return;
    this.#regions.set(driver, region);
    void this.#listForever(driver, region);
  }

  /** No further call is made for the source, and none for its region if it was the last there. */
  forget(id: string): void {
    this.stopPolling(id);
    this.#regionOf(id)?.sources.delete(id);
    this.#watched.delete(id);
  }

  stopPolling(id: string): void {
    this.#stopPolls.get(id)?.();
    this.#stopPolls.delete(id);
    this.#regionOf(id)?.locked.delete(id);
  }

  stop(): void {
    for (const id of this.#watched.keys()) this.forget(id);
  }

  /** Reads the health of the endpoint's pool. Never rejects. */
  async checkEndpoint(id: string): Promise<void> {
    const { isPaused, onDifference } = this.options;
    const watched = this.#watched.get(id);
    if (!watched?.endpoint || isPaused(id)) return;
    const { driver, namespace, endpoint } = watched;
    const reader = driver.as({ namespace, priority: 'check' });
    // If the read fails, the resync reads again and reports why.
    const members = await reader.health(endpoint.loadBalancerId, endpoint).catch(() => undefined);
    if (!members || hasHealthy(members) !== endpoint.hasHealthy) onDifference(id, members !== undefined);
  }

  #regionOf(id: string): Region | undefined {
    const watched = this.#watched.get(id);
    return watched && this.#regions.get(watched.driver);
  }

  /** Polls until a lock ends or a member's health changes. A poll that fails leaves it to a reconcile to say why. */
  #poll(id: string, watched: Watched, region: Region, pollMs: () => number): void {
    const { clock, isPaused, onDifference } = this.options;
    const caller: Caller = { namespace: watched.namespace, priority: 'poll' };
    const poll = async (): Promise<void> => {
      const driver = watched.driver.as(caller);
      const read = (): Promise<boolean> =>
        region.locked.has(id) ? this.#hasLockChanged(driver, watched, region) : hasHealthChanged(driver, watched);
      const changed = !isPaused(id) && (await read().catch(() => true));
      if (caller.cancelled) return;
      if (changed) onDifference(id, true);
      else cancelTimer = clock.setTimer(pollMs(), () => void poll());
    };
    let cancelTimer = clock.setTimer(pollMs(), () => void poll());
    this.#stopPolls.set(id, () => {
      caller.cancelled = true;
      cancelTimer();
    });
  }

  async #hasLockChanged(driver: CloudDriver, { states, ended }: Watched, region: Region): Promise<boolean> {
    const { clock, readsPerSecond } = this.options;
    const locked = [...states].filter(([, state]) => isBusy(state));
    if (region.locked.size <= MOST_SINGLE_POLLS) {
      const changed = await Promise.all(locked.map(async ([id, state]) => (await driver.get(id))?.state !== state));
      return changed.includes(true);
    }
    const pages = Math.ceil((region.size + 1) / LOAD_BALANCERS_PER_READ);
    const { begun, items } = await driver.listStates(clock.now() - (pages * 1000) / (readsPerSecond * POLL_SHARE));
    region.size = items.length;
    // A listing from before the write does not show its lock yet.
    return begun > ended && locked.some(([id, state]) => withId(items, id)?.state !== state);
  }

  async #listForever(driver: CloudDriver, region: Region): Promise<void> {
    const { clock, log, leading, onDifference } = this.options;
    const warn = (error: unknown): void => {
      if (!leading.aborted) log.warn({ error: messageOf(error) }, 'cannot list the region');
    };
    const repeat = async (withinMs: number, compare: (notBefore: number) => Promise<void>): Promise<void> => {
      let isFailing = false;
      while (!leading.aborted) {
        const begun = clock.now();
        try {
          if (region.sources.size > 0) await compare(begun - RECENT_MS);
          isFailing = false;
          // A change that the first page has just missed is known when the next listing ends.
          const took = clock.now() - begun;
          await sleep(clock, Math.max(withinMs - RECENT_MS - 2 * took, took), leading);
        } catch (error) {
          if (!isFailing) warn(error);
          isFailing = true;
          await sleep(clock, LISTING_RETRY_MS, leading);
        }
      }
    };
    let rules: Map<string, string> | undefined;
    const compareRules = async (notBefore: number): Promise<void> => {
      const before = rules;
      rules = await driver.listRules?.(notBefore);
      const differs = (id: string): boolean => before?.has(id) === true && before.get(id) !== rules?.get(id);
      for (const [id, { states }] of region.sources) if ([...states.keys()].some(differs)) onDifference(id, false);
    };
    await Promise.all([
      repeat(STATES_WITHIN_MS, (notBefore) => this.#compareStates(driver, region, notBefore)),
      repeat(RULES_EVERY_MS, compareRules),
    ]);
  }

  async #compareStates(driver: CloudDriver, region: Region, notBefore: number): Promise<void> {
    const { begun, items } = await driver.listStates(notBefore);
    region.size = items.length;
    for (const [source, watched] of region.sources) {
      for (const [id, seen] of watched.states) {
        const state = withId(items, id)?.state ?? MISSING;
        // A lock of ours began with a write, which may have been the reconcile's last step.
        if (begun <= (isBusy(seen) ? watched.ended : watched.begun)) continue;
        // A new lock, which is IBM's or the provider's, harms nobody.
        if (state !== seen) this.options.onDifference(source, !isRoutineLock(state));
      }
    }
  }
}

async function hasHealthChanged(driver: CloudDriver, { awaited }: Watched): Promise<boolean> {
  const read = await Promise.all(awaited.map((pool) => driver.health(pool.loadBalancerId, pool)));
  return read.some((members, index) => !members || healthText(members) !== awaited[index]?.health);
}
