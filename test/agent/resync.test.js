// The schedule of the resync at full size: the real limiter, with reads that only take their turn and their time.
import t from 'tap';
import { Resync } from '../../src/agent/resync.ts';
import { Limiter, SHARED } from '../../src/cloud/limiter.ts';
import { seeded } from '../soak/random.js';
import { VirtualClock } from '../soak/virtual/clock.js';

/** The longest seconds in 45 minutes that any of `size` clusters went without a read of its endpoint's pool, and without a resync. */
async function longestGaps({ size, latencyMs = 100, prepare = (resync, id) => resync.add(id) }) {
  const clock = new VirtualClock(seeded(1));
  const term = new AbortController();
  const limiter = new Limiter(clock, 10);
  const read = (caller, count) =>
    Promise.all(Array.from({ length: count }, () => limiter.read(caller, () => clock.sleep(latencyMs))));
  const [began, last, longest] = [clock.now(), { pool: new Map(), all: new Map() }, { pool: 0, all: 0 }];
  const saw = (what, id) => {
    longest[what] = Math.max(longest[what], (clock.now() - (last[what].get(id) ?? began)) / 1000);
    last[what].set(id, clock.now());
  };
  const resync = new Resync({
    clock,
    leading: term.signal,
    resyncMs: 300_000,
    readsPerSecond: 10,
    checkEndpoint: (id) => read({ namespace: '', priority: 'check' }, 1).then(() => saw('pool', id)),
    async resync(id, priority) {
      const caller = { namespace: '', priority };
      await read(caller, 4);
      await read(caller, 4);
      for (const what of ['pool', 'all']) saw(what, id);
    },
  });
  async function list(everyMs) {
    while (!term.signal.aborted) {
      const next = clock.sleep(everyMs);
      for (let page = 0; page < size / 50; page++) await read(SHARED, 1);
      await next;
    }
  }
  const ids = Array.from({ length: size }, (_, i) => `c${i}`);
  for (const id of ids) prepare(resync, id);
  clock.setTimer(2_700_000, () => term.abort());
  await clock.run(() => Promise.race([resync.run(), list(45_000), list(295_000)]));
  for (const id of ids) for (const what of ['pool', 'all']) saw(what, id);
  return longest;
}

const upgraded = (resync, id) => (resync.add(id), resync.soon(id));
for (const [name, options, mostPool, mostAll] of [
  ['1,000 clusters after an upgrade', { size: 1000, prepare: upgraded }, 300, 1200],
  ['1,000 clusters, with replies that take half a second', { size: 1000, latencyMs: 500 }, 300, 1200],
  ['100 clusters, which are resynced as often as allowed', { size: 100 }, 300, 310],
  ['2,000 clusters, for which the times double', { size: 2000 }, 650, 2600],
]) {
  t.test(name, async (t) => {
    const { pool, all } = await longestGaps(options);
    t.ok(pool <= mostPool && all <= mostAll, `${pool} s between reads of a pool, and ${all} s between resyncs`);
  });
}
