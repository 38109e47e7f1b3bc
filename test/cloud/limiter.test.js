// The limit on cloud calls, on a virtual clock.
import t from 'tap';
import { CloudError } from '../../src/cloud/driver.ts';
import { Limiter, retryAfterMs } from '../../src/cloud/limiter.ts';
import { SharedListing } from '../../src/cloud/shared-listing.ts';
import { seeded } from '../soak/random.js';
import { VirtualClock } from '../soak/virtual/clock.js';

const failure = (kind, more) => Object.assign(new CloudError(kind, 'no'), more);
const count = (sent, test) => sent.filter(test).length;

/** A test on a limiter of 10 reads a second. `sent` has each read's caller and the milliseconds since the start. */
function test(name, body) {
  t.test(name, (t) => {
    const clock = new VirtualClock(seeded(1));
    const term = new AbortController();
    const limiter = new Limiter(clock, 10, term.signal);
    const [began, sent] = [clock.now(), []];
    const elapsed = () => clock.now() - began;
    const reads = (n, priority, namespace = 'a', caller = { priority, namespace }) =>
      Promise.all(
        Array.from({ length: n }, () => limiter.read(caller, async () => sent.push({ ...caller, ms: elapsed() }))),
      );
    return clock.run(() => body(t, { clock, limiter, term, sent, reads, elapsed }));
  });
}

test('40 reads go at once, and then 10 a second, however long it was quiet', async (t, {
  clock,
  reads,
  sent,
  elapsed,
}) => {
  await clock.sleep(3_600_000);
  await reads(140, 'change');
  t.equal(
    count(sent, ({ ms }) => ms === 3_600_000),
    40,
  );
  t.equal(elapsed(), 3_610_000);
});

test('a change does not wait for a resync', async (t, { clock, reads, elapsed }) => {
  const resync = reads(500, 'resync');
  await clock.sleep(10_000);
  await reads(14, 'change');
  t.equal(elapsed(), 10_000);
  await resync;
});

test('no priority starves', async (t, { reads, sent }) => {
  const priorities = ['change', 'listing', 'poll', 'check', 'resync'];
  await reads(40, 'change');
  await Promise.all(priorities.map((priority) => reads(240, priority)));
  const first = sent.slice(40, 280);
  const shares = priorities.map((priority) => Math.round(count(first, (it) => it.priority === priority) / 10));
  t.same(shares, [10, 5, 4, 4, 1]);
});

test('namespaces take turns, whatever their number of callers', async (t, { reads, elapsed }) => {
  const busy = Promise.all(Array.from({ length: 16 }, () => reads(100, 'change', 'busy')));
  await reads(10, 'change', 'quiet');
  t.ok(elapsed() <= 2000, `${elapsed()} ms`);
  await busy;
});

test('a raised priority holds for reads that already wait', async (t, { reads, elapsed }) => {
  const caller = { priority: 'resync', namespace: 'b' };
  const [busy, raised] = [reads(500, 'change'), reads(10, '', '', caller)];
  caller.priority = 'change';
  await raised;
  t.ok(elapsed() <= 2000, `${elapsed()} ms`);
  await busy;
});

test('reads are not sent once they are cancelled, or the Lease is lost', async (t, { reads, sent, term }) => {
  await reads(40, 'change');
  const caller = { priority: 'change', namespace: 'a' };
  const cancelled = reads(3, '', '', caller).catch(({ kind }) => kind);
  caller.cancelled = true;
  t.equal(await cancelled, 'unavailable');
  await reads(1, 'change');
  const late = reads(3, 'change').catch(({ kind }) => kind);
  term.abort();
  t.equal(await late, 'unavailable');
  t.equal(sent.length, 41);
});

test('only a read that has failed for a passing reason is tried again', async (t, { limiter, clock }) => {
  const tries = async (call, error, ms = 0) => {
    let made = 0;
    const thrown = await call(() => clock.sleep(ms).then(() => (made++, Promise.reject(error)))).catch((it) => it);
    return thrown === error && made;
  };
  const read = (send) => limiter.read({ priority: 'change', namespace: 'a' }, send);
  t.equal(await tries(read, failure('unavailable')), 5);
  t.equal(await tries(read, failure('refused')), 1);
  t.equal(await tries(read, failure('unavailable', { lasting: true })), 1);
  t.equal(await tries(read, failure('unavailable'), 90_000), 1, 'a timeout');
  t.equal(await tries((send) => limiter.write(send), failure('unavailable', { retryAfterMs: 1 })), 1, 'a write');
});

test('Retry-After holds every call of the account, for a minute at most', async (t, { limiter, reads, elapsed }) => {
  const throttled = (ms) =>
    limiter.write(() => Promise.reject(failure('unavailable', { retryAfterMs: ms }))).catch(() => {});
  await throttled(1000);
  t.equal(await limiter.write(async () => elapsed()), 1000);
  await throttled(86_400_000);
  t.equal(
    await limiter.write(async () => 'sent').catch(({ status }) => status),
    429,
    'a write does not wait that long',
  );
  await reads(1, 'change', 'other');
  t.equal(elapsed(), 61_000);
});

t.test('Retry-After is seconds or a date', async (t) => {
  const date = 'Sat, 02 Jan 2027 12:00:00 GMT';
  const values = [
    '3',
    ' 1.5 ',
    'Sat, 02 Jan 2027 12:00:07 GMT',
    'Sat, 02 Jan 2027 11:00:00 GMT',
    '0',
    '-1',
    'soon',
    undefined,
  ];
  t.strictSame(
    values.map((value) => retryAfterMs({ 'retry-after': value, date })),
    [3000, 1500, 7000, ...Array(5).fill(undefined)],
  );
});

test('all who need a newer listing share the next, and a failed one is not kept', async (t, { clock }) => {
  let made = 0;
  const listing = new SharedListing(clock, async () => {
    const number = ++made;
    await clock.sleep(1000);
    if (number === 3) throw failure('unavailable');
    return [number];
  });
  const asked = [];
  for (let i = 0; i < 5; i++) (asked.push(listing.since(clock.now())), await clock.sleep(100));
  t.same((await Promise.all(asked)).flat(), [1, 2, 2, 2, 2]);
  t.equal(await listing.since(clock.now()).catch(({ kind }) => kind), 'unavailable');
  t.equal(await listing.ifListed(0), undefined);
  t.same(await listing.since(0), [4]);
});
