import { setTimeout as sleep } from 'node:timers/promises';
import { capiCluster, CONTROL_PLANE, OWN, powerVs, role } from '../../test/agent/support/objects.js';
import { eventually } from '../../test/support/eventually.js';
import { cpuSeconds, peakMiB } from '../support/process-usage.js';
import { median } from '../support/statistics.js';
import { inParallel, metric, withSandbox } from './bench-sandbox.js';

/** High, so that the run is short. Time to notice at the default limit is measured on the virtual clock. */
export const READS_PER_SECOND = 500;
const REST_SECONDS = 10;
const RELABELS = 31;
const LONG = { timeout: 1_200_000, interval: 500 };
const shape = powerVs('ibm-main');

function clusterOf(n) {
  const name = `c${n}`;
  const entries = [
    { name: `${name}-api`, additionalListeners: [{ port: 22, selector: role('bootstrap') }] },
    { name: `${name}-int`, public: false, additionalListeners: [{ port: 22623 }] },
  ];
  const infra = shape.cluster('default', name, entries, OWN);
  const machines = Array.from({ length: 10 }, (_, i) =>
    shape.machine(
      infra,
      `${name}-m${i}`,
      `10.${n >> 8}.${n & 255}.${i + 1}`,
      i < 3 ? CONTROL_PLANE : { role: 'worker' },
    ),
  );
  const owners = machines.map(({ kind, metadata }) => ({
    apiVersion: 'cluster.x-k8s.io/v1beta2',
    kind: 'Machine',
    metadata,
    spec: {
      clusterName: name,
      bootstrap: { dataSecretName: metadata.name },
      infrastructureRef: { kind, name: metadata.name },
    },
  }));
  return { infra, machines, objects: [capiCluster(infra), ...owners, ...machines, infra] };
}

/** Ten clusters a second are resynced on average, whatever the size. */
export function measureFleet(size) {
  const agent = { resyncSeconds: Math.ceil(size / 10), cloudReadsPerSecond: READS_PER_SECOND };
  const simulator = { lockMs: 200, quotas: { loadBalancers: 10_000, securityGroups: 10_000 } };
  return withSandbox({ agent, simulator }, async (box) => {
    const clusters = Array.from({ length: size }, (_, n) => clusterOf(n));
    await box.agent.daemon.stop();
    await inParallel(
      clusters.flatMap(({ objects }) => objects),
      box.api.create,
    );
    const figures = { ...(await create(box, size)), ...(await rest(box)), ...(await relabel(box, clusters)) };
    figures.peakMiB = peakMiB(box.agent.daemon.pid);
    return { ...figures, ...(await takeOver(box, clusters[0])), ...(await remove(box, clusters)) };
  });
}

const reads = (agent) => metric(agent, 'lbwarden_cloud_requests_total', 'access="read"');
const secondsSince = (began) => (performance.now() - began) / 1000;

async function create({ agent }, size) {
  const began = performance.now();
  await agent.daemon.start();
  await eventually(async () => (await metric(agent, 'lbwarden_source_ready')) === size, LONG);
  return {
    createSeconds: secondsSince(began),
    createCpuSeconds: cpuSeconds(agent.daemon.pid),
    createReads: await reads(agent),
    createWrites: await metric(agent, 'lbwarden_cloud_writes_total'),
  };
}

async function rest({ api, agent }) {
  const writes = async () => {
    const lines = (await api.request('GET', '/metrics')).body.match(
      /^apiserver_request_total\{.*resource="(ibm|loadbal|events).*verb="(POST|PUT|PATCH|DELETE)".*$/gm,
    );
    const cloud = await metric(agent, 'lbwarden_cloud_requests_total', 'access="write"');
    return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), cloud);
  };
  await eventually(async () => (await metric(agent, 'lbwarden_queue_depth')) === 0, LONG);
  // Creation has ended once nothing has been written for a while.
  for (let last; last !== (await writes()); await sleep(3000)) last = await writes();
  const [writesBefore, readsBefore, began] = [await writes(), await reads(agent), performance.now()];
  await sleep(REST_SECONDS * 1000);
  const restReadsPerSecond = ((await reads(agent)) - readsBefore) / secondsSince(began);
  return { restReadsPerSecond, restWrites: (await writes()) - writesBefore };
}

/** From before the patch is sent until the simulator has the write. Gives the milliseconds, and the writes made. */
async function relabelOne({ api, simulator }, machine) {
  await simulator('DELETE', '/sim/requests');
  const began = Date.now();
  await api.patch(machine, { metadata: { labels: { role: 'bootstrap' } } });
  const { address } = machine.status.addresses[0];
  const written = async () =>
    (await simulator('GET', '/sim/requests?details=true')).filter(({ method }) => method !== 'GET');
  const { time } = await eventually(async () => (await written()).find(({ body }) => body.includes(`"${address}"`)), {
    ...LONG,
    interval: 20,
  });
  await sleep(100);
  return { ms: time - began, others: (await written()).length - 1 };
}

async function relabel(box, clusters) {
  const samples = [];
  for (let i = 0; i < RELABELS; i++) {
    const { machines } = clusters[(i * 37) % clusters.length];
    samples.push(await relabelOne(box, machines[3 + Math.floor(i / clusters.length)]));
  }
  const times = samples.map(({ ms }) => ms);
  const relabelOtherWrites = samples.reduce((sum, { others }) => sum + others, 0);
  return { relabelMedianMs: median(times), relabelMostMs: Math.max(...times), relabelOtherWrites };
}

async function takeOver(box, { machines }) {
  const { daemon } = box.agent;
  await daemon.stop();
  const began = performance.now();
  await daemon.start();
  await relabelOne(box, machines[9]);
  return { takeoverSeconds: secondsSince(began), takeoverPeakMiB: peakMiB(daemon.pid) };
}

async function remove({ api, agent, simulator }, clusters) {
  await agent.daemon.stop();
  await inParallel(
    clusters.flatMap(({ infra, machines }) => [infra, ...machines]),
    api.delete,
  );
  const began = performance.now();
  await agent.daemon.start();
  const leftovers = () => metric(agent, 'lbwarden_cloud_writes_total', 'delete-leftover');
  await eventually(async () => (await leftovers()) === 2 * clusters.length, LONG);
  const figures = { deleteSeconds: secondsSince(began), deleteReads: await reads(agent) };
  if ((await simulator('GET', '/sim/state')).load_balancers.length > 0) throw new Error('A load balancer was left');
  return figures;
}
