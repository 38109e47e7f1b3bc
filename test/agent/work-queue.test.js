import { setImmediate as turn } from 'node:timers/promises';
import t from 'tap';
import { WorkQueue } from '../../src/kube/work-queue.ts';
import { systemClock } from '../../src/runtime/clock.ts';
import { eventually } from '../support/eventually.js';

/** A queue whose turns end when the test says so. */
function manual(workers, fairness) {
  const started = [];
  const finish = new Map();
  const queue = new WorkQueue(
    { workers, clock: systemClock, ...fairness },
    (key) => (started.push(key), new Promise((resolve) => finish.set(key, resolve))),
  );
  return { queue, started, finish: (key, delay) => (finish.get(key)(delay), turn()) };
}

t.test('duplicates merge, and a key added while in work runs once more, never twice at a time', async (t) => {
  const { queue, started, finish } = manual(2);
  for (const key of ['a', 'a', 'a', 'b', 'c', 'c']) queue.add(key);
  await turn();
  t.same(started, ['a', 'b']);
  await finish('b');
  t.same(started, ['a', 'b', 'c']);
  await finish('a');
  await finish('a');
  t.same([started, queue.depth], [['a', 'b', 'c', 'a'], 0]);
});

t.test('a timed requeue holds no worker, and stopping waits for the work in hand', async (t) => {
  const { queue, started, finish } = manual(1);
  queue.add('a');
  queue.add('b');
  await turn();
  await finish('a', 1);
  t.same(started, ['a', 'b']);
  await finish('b', 3_600_000);
  await eventually(() => started.length === 3);
  let stopped = false;
  const stopping = queue.stop().then(() => (stopped = true));
  await turn();
  t.notOk(stopped);
  await finish('a', 1);
  await stopping;
  t.same(started, ['a', 'b', 'a']);
});

t.test('groups take turns, and one group never holds every worker', async (t) => {
  const { queue, started, finish } = manual(3, { groupOf: (key) => key[0], workersPerGroup: 2 });
  for (const key of ['a1', 'a2', 'a3', 'a4', 'a5', 'b1', 'b2', 'c1']) queue.add(key);
  await turn();
  t.same(started, ['a1', 'a2', 'b1']);
  for (const key of ['a1', 'a2', 'b1']) await finish(key);
  t.same(started.slice(3), ['a3', 'b2', 'c1']);
});

t.test('two busy groups leave the reserved workers to a third', async (t) => {
  const { queue, started } = manual(4, { groupOf: (key) => key[0], workersPerGroup: 2, reserved: 1 });
  for (const key of ['a1', 'a2', 'a3', 'b1', 'b2', 'c1']) queue.add(key);
  await turn();
  t.same(started, ['a1', 'a2', 'b1', 'c1']);
});
