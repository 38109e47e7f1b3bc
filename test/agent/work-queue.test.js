import { setImmediate as turn } from 'node:timers/promises';
import t from 'tap';
import { WorkQueue } from '../../src/kube/work-queue.ts';
import { eventually } from '../support/eventually.js';

/** A queue whose turns end when the test says so. */
function manual(workers) {
  const started = [];
  const finish = new Map();
  const queue = new WorkQueue(
    workers,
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
