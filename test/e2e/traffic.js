import { setTimeout as sleep } from 'node:timers/promises';
import { demoObjects } from '../support/examples.js';

/** Two loops then send some 30 applies a second, so a gap as short as the restart of a process shows. */
const PAUSE_MS = 50;

const dryRun = (api, object) => api.request('POST', `${api.collectionPath(object)}?dryRun=All`, object);

/** A dry run of a cluster with a broken selector. */
export const sendBroken = (api) => dryRun(api, demoObjects('broken-selector')[0]);

export const isDenial = ({ body }) => /denied the request.*\[[a-z-]+\]/s.test(body.message ?? '');

/**
 * Keeps creating and deleting valid clusters until `stop()`, which returns what went wrong. With `validated`, a cluster
 * that did not get its default protocol is a fault too: that shows a call which failed open.
 */
export function steadyApplies(api, { validated }) {
  const faults = new Set();
  let count = 0;
  let running = true;

  async function applyOne(name) {
    const { apiVersion, kind, spec } = demoObjects('cluster')[1];
    const stored = await api.create({ apiVersion, kind, metadata: { name }, spec });
    const { protocol } = stored.spec.loadBalancers[0].provision.additionalListeners[0];
    await api.delete(stored);
    if (validated && protocol !== 'tcp') throw new Error('the mutating webhook was skipped');
  }

  async function loop() {
    while (running) {
      await applyOne(`steady-${count++}`).catch((error) => faults.add(error.message));
      await sleep(PAUSE_MS);
    }
  }

  const loops = [loop(), loop()];
  return {
    count: () => count,
    async stop() {
      running = false;
      await Promise.all(loops);
      return [...faults];
    },
  };
}

/** Long enough for a draining replica to leave the Service on a busy machine. */
export const TWO_REPLICAS = { replicas: 2, shutdownDelaySeconds: 3 };
