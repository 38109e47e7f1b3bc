import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { connectApi } from '../../test/support/api.js';
import { scratchFolder } from '../../test/support/scratch.js';
import { simulatorControls } from '../../test/support/simulator-controls.js';

/** Runs `measure` on a sandbox with one agent and no webhook, which has a benchmark of its own. */
export async function withSandbox({ agent, simulator: settings }, measure) {
  const values = { agent: { replicas: 1, ...agent }, webhook: { replicas: 1 } };
  const box = await startSandbox({ dir: scratchFolder(), values, simulator: settings });
  const api = connectApi(box.plane);
  const simulator = simulatorControls(box.simulatorUrl);
  try {
    for (const kind of ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration']) {
      await api.delete({ apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata: { name: 'lbwarden' } });
    }
    return await measure({ api, simulator, simulatorUrl: box.simulatorUrl, agent: box.runner.replicas('agent')[0] });
  } finally {
    api.close();
    await box.stop();
  }
}

/** The sum of a metric's series whose labels hold `label`. */
export async function metric(agent, name, label = '') {
  const lines = (await agent.metrics()).split('\n').filter((line) => line.startsWith(name) && line.includes(label));
  return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

export async function inParallel(items, work, width = 8) {
  const queue = items.values();
  const worker = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: width }, worker));
}
