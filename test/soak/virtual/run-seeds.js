import { fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';

/** Runs the seeds in as many processes as there are cores, and resolves to their results in order. */
export async function runSeeds(seeds, onResult = () => {}) {
  const waiting = [...seeds.entries()];
  const results = [];
  async function work() {
    // Recording coverage would make a seed a third slower.
    const env = { ...process.env, NODE_V8_COVERAGE: '' };
    const worker = fork(new URL('worker.js', import.meta.url), { execArgv: ['--import', 'tsx'], env });
    worker.on('exit', (code) => code && worker.emit('error', new Error(`A worker ended with status ${code}`)));
    await once(worker, 'message');
    while (waiting.length > 0) {
      const [index, seed] = waiting.shift();
      worker.send(seed);
      [results[index]] = await once(worker, 'message');
      onResult(results[index]);
    }
    worker.disconnect();
  }
  await Promise.all(Array.from({ length: Math.min(availableParallelism(), seeds.length) }, work));
  return results;
}

export const seedsFrom = (first, count) => Array.from({ length: count }, (_, index) => first + index);
