// How long a command takes for one source in a fleet, from the start of its process to its end.
import { clientEnvironment } from '../../src/sandbox/env-file.ts';
import { CLI } from '../../src/sandbox/package-root.ts';
import { attempt } from '../../src/sandbox/run.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { ibmCloud } from '../../test/agent/support/ibm-cloud.js';
import { capiCluster, CONTROL_PLANE, OWN, powerVs, role } from '../../test/agent/support/objects.js';
import { syncOf } from '../../test/agent/support/world.js';
import { connectApi } from '../../test/support/api.js';
import { eventually } from '../../test/support/eventually.js';
import { scratchFolder } from '../../test/support/scratch.js';
import { simulatorControls } from '../../test/support/simulator-controls.js';
import { inParallel } from '../agent/bench-sandbox.js';
import { alternate } from '../support/statistics.js';
import { printTable } from '../support/table.js';

const ROUNDS = 3;
const MACHINES = 3;
const shape = powerVs('ibm-main');

function clusterOf(name, ports = [22]) {
  const listeners = ports.map((port) => ({ port, selector: role('bootstrap') }));
  const entries = [{ name: `${name}-api`, additionalListeners: listeners }];
  const infra = shape.cluster('default', name, entries, OWN);
  const machines = Array.from({ length: MACHINES }, (_, i) =>
    shape.machine(infra, `${name}-m${i}`, `10.0.0.${i + 1}`, CONTROL_PLANE),
  );
  const owners = machines.map(({ kind, metadata }) => ({
    apiVersion: 'cluster.x-k8s.io/v1beta2',
    kind: 'Machine',
    metadata,
    spec: { clusterName: name, infrastructureRef: { kind, name: metadata.name } },
  }));
  return { infra, others: [capiCluster(infra), ...owners, ...machines] };
}

/** Each is a name, the arguments, what the output must hold, and standard input. */
const COMMANDS = [
  ['`plan KIND/NAME`', ['plan', 'ibmpowervscluster/c0'], 'Plan: 0 load balancer writes for 1 source'],
  ['`plan -f`', ['plan', '-f', '-'], 'Port 80 opens', JSON.stringify(clusterOf('c0', [22, 80]).infra)],
  ['`explain` of a Cluster', ['explain', 'cluster/c0'], '3 members are healthy'],
  ['`explain` of a Machine', ['explain', 'machine/c0-m1'], 'It is healthy'],
  // In the fleet the pods are stopped, so some checks fail. Every check is still made.
  ['`doctor`, over all clusters', ['doctor'], 'found sandbox-subnet-1'],
];

export default async function benchCommands({ quick }) {
  const size = quick ? 100 : 1000;
  const simulator = { lockMs: 0, quotas: { loadBalancers: 10_000, securityGroups: 10_000 } };
  const values = { agent: { replicas: 1 }, webhook: { replicas: 1 } };
  const box = await startSandbox({ dir: scratchFolder(), values, simulator });
  const api = connectApi(box.plane);
  const env = { ...box.plane.env, ...clientEnvironment(box) };
  const time = async ([name, args, expected, input]) => {
    const began = performance.now();
    const { stdout, stderr } = await attempt(process.execPath, [CLI, ...args], { env, input });
    if (!stdout.includes(expected)) throw new Error(`${name} printed:\n${stdout}${stderr}`);
    return { seconds: (performance.now() - began) / 1000 };
  };
  try {
    const synced = await syncOne(box, api);
    const alone = await alternate(ROUNDS, COMMANDS, time);
    await addCopies(box, api, synced, size - 1);
    const inFleet = await alternate(ROUNDS, COMMANDS, time);
    printTable(
      `One source among ${size} clusters of ${MACHINES} machines, all in one namespace`,
      ['Command', 'Alone, s', 'In the fleet, s', 'Ratio'],
      COMMANDS.map(([name], i) => [name, alone[i].seconds, inFleet[i].seconds, inFleet[i].seconds / alone[i].seconds]),
    );
  } finally {
    api.close();
    await box.stop();
  }
}

/** Has the agent sync cluster c0, and gives what it wrote. */
async function syncOne(box, api) {
  const { infra, others } = clusterOf('c0');
  for (const object of [...others, infra]) await api.create(object);
  const sync = await eventually(async () => {
    const found = await api.get(syncOf(infra));
    return found?.status?.conditions.every(({ status }) => status === 'True') && found;
  });
  return { sync, infra: await api.get(infra) };
}

/** The other clusters are copies with load balancers of their own, which takes a fraction of the agent's time. */
async function addCopies(box, api, synced, count) {
  await Promise.all(box.runner.replicas().map(({ daemon }) => daemon.stop()));
  for (const kind of ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'])
    await api.delete({ apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata: { name: 'lbwarden' } });
  const cloud = ibmCloud({ simulatorUrl: box.simulatorUrl, simulator: simulatorControls(box.simulatorUrl) });
  const [original] = synced.sync.spec.loadBalancers;
  const names = Array.from({ length: count }, (_, n) => `c${n + 1}`);
  await inParallel(names, async (name) => {
    const body = { name: `${name}-api`, is_public: true, subnets: [{ id: 'sandbox-subnet-1' }] };
    const { id, hostname } = await cloud.call('POST', '/load_balancers', body);
    const copy = (value) =>
      JSON.parse(
        JSON.stringify(value)
          .replaceAll(original.id, id)
          .replaceAll(original.hostname, hostname)
          .replace(/"c0\b/g, `"${name}`),
      );
    const { infra, others } = clusterOf(name);
    await api.create({ ...infra, status: copy(synced.infra.status) });
    await api.create({ ...syncOf(infra), ...copy({ spec: synced.sync.spec, status: synced.sync.status }) });
    for (const object of others) await api.create({ ...object, status: undefined });
  });
}
