// Admission: beside the peers, by kind of review, at fleet size, at start-up, and through the real API server.
import { startControlPlane } from '../../src/sandbox/control-plane.ts';
import { installCrds } from '../../src/sandbox/crds.ts';
import { STAND_IN_CRDS } from '../../src/sandbox/stand-in-crds.ts';
import { connectApi } from '../../test/support/api.js';
import { eventually } from '../../test/support/eventually.js';
import { scratchFolder } from '../../test/support/scratch.js';
import { certificateFiles } from '../../test/webhook/harness.js';
import { peakMiB } from '../support/process-usage.js';
import { alternate } from '../support/statistics.js';
import { printTable } from '../support/table.js';
import { MACHINES_PER_CLUSTER, storeBareClusters, storeClusters } from './fleet.js';
import { compareApplies } from './kubectl-apply.js';
import { load, verify } from './load.js';
import {
  CONTROL_PLANE,
  CUSTOM_EQUIVALENCE,
  deniedCreate,
  EACH_KIND,
  EQUIVALENCE,
  MEBIBYTE,
  SPEC_CHANGE,
} from './samples.js';
import { preparePeprStore, startFloor, startLbwarden, startOpa, startPepr } from './servers.js';

/** Enough for the JIT compilers to settle. A count, as a time would not do on a busy machine. */
const WARM_UP_REVIEWS = 12_000;
const LOAD_COLUMNS = ['Reviews per CPU-second', 'p50 (ms)', 'p99 (ms)'];
const loadCells = ({ perCpuSecond, p50, p99 }) => [perCpuSecond, p50, p99];

export default async function benchAdmission({ quick }) {
  const timing = quick ? { rounds: 3, seconds: 1 } : { rounds: 7, seconds: 1.5 };
  const bench = { quick, ...timing, tls: await certificateFiles(), home: scratchFolder(), stops: [], targets: [] };
  try {
    const cluster = await startCluster(bench);
    await timeToReady(bench, cluster);
    await fill(cluster, 1);
    await cluster.api.create(CONTROL_PLANE);
    await preparePeprStore(cluster);
    for (const customRules of [false, true]) await comparePeers(bench, cluster, customRules);
    const server = await startSynced(bench, { cluster });
    await timeEachKind(bench, server);
    await compareApplies(bench, cluster, server);
    await server.stop();
    await compareFleets(bench, cluster);
    await compareDenials(bench);
    printTable('Admission targets', ['Measure', 'Target', 'Measured', 'Holds'], bench.targets);
  } finally {
    for (const stop of bench.stops.reverse()) await stop();
  }
}

function target({ targets }, measure, value, { least, most }) {
  const holds = least ? value >= least : value <= most;
  targets.push([measure, least ? `at least ${least}` : `at most ${most}`, value, holds ? 'yes' : '**no**']);
}

async function startCluster({ stops }) {
  const plane = await startControlPlane({ dir: scratchFolder() });
  const api = connectApi(plane);
  stops.push(plane.stop, api.close);
  return { ...plane, api };
}

async function fill(cluster, clusters) {
  // Without a status subresource, one write stores a whole object.
  const crds = structuredClone(STAND_IN_CRDS);
  for (const version of crds.flatMap(({ spec }) => spec.versions)) delete version.subresources;
  await installCrds(cluster, crds);
  await storeClusters(cluster.api, 0, clusters);
}

async function startSynced(bench, options) {
  const server = await startLbwarden(bench, options);
  await eventually(server.synced, { interval: 100 });
  return server;
}

async function underLoad(bench, servers) {
  for (const server of servers) await load(server, SPEC_CHANGE, { reviews: WARM_UP_REVIEWS });
  const results = await alternate(bench.rounds, servers, (server) => load(server, SPEC_CHANGE, bench));
  return results.map((result, at) => ({ ...result, name: servers[at].name, peak: peakMiB(servers[at].pid) }));
}

async function timeToReady(bench, cluster) {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'bench' } };
  await cluster.api.create(secret);
  const selfManaged = ['--service-name', '--certificate-secret', '--webhook-configuration'].flatMap((flag) => [
    flag,
    'bench',
  ]);
  const modes = { 'From files': bench.tls.flags, 'Self-managed, with a CA to make': selfManaged };
  const results = await alternate(bench.rounds, Object.values(modes), async (flags) => {
    await cluster.api.patch(secret, { data: null });
    const began = performance.now();
    const server = await startLbwarden(bench, { cluster, flags });
    const ms = performance.now() - began;
    await server.stop();
    return { ms };
  });
  const rows = Object.keys(modes).map((mode, at) => [mode, results[at].ms]);
  printTable('Start-up on an empty cluster', ['Certificate', 'Ready after (ms)'], rows);
  target(bench, 'Ready on an empty cluster (ms)', Math.max(...results.map(({ ms }) => ms)), { most: 1000 });
}

async function comparePeers(bench, cluster, customRules) {
  const options = { cluster, customRules };
  const contenders = [
    await startSynced(bench, options),
    await startOpa(bench, options),
    await startPepr(bench, options),
  ];
  const samples = customRules ? [...EQUIVALENCE, ...CUSTOM_EQUIVALENCE] : EQUIVALENCE;
  for (const server of contenders) for (const sample of samples) await verify(server, sample);
  const servers = customRules ? contenders : [...contenders, await startFloor(bench)];
  const results = await underLoad(bench, servers);
  for (const server of servers) await server.stop();

  const [ours, ...peers] = results.slice(0, contenders.length);
  const fastest = Math.max(...peers.map(({ perCpuSecond }) => perCpuSecond));
  const suffix = customRules ? ', with ten custom rules' : '';
  printTable(
    `An update of ${SPEC_CHANGE.body.length} bytes that changes the spec${suffix}: one core, TLS, 16 connections`,
    ['Server', ...LOAD_COLUMNS, 'Peak memory (MiB)', 'Times the faster peer'],
    results.map((result) => [result.name, ...loadCells(result), result.peak, result.perCpuSecond / fastest]),
  );
  target(bench, `Reviews per CPU-second, times the faster peer${suffix}`, ours.perCpuSecond / fastest, { least: 4 });
  const p99 = ours.p99 / Math.min(...peers.map((peer) => peer.p99));
  target(bench, `p99, as a share of the better peer's${suffix}`, p99, { most: 0.5 });
  target(bench, `Peak memory under load (MiB)${suffix}`, ours.peak, { most: 128 });
}

async function timeEachKind(bench, server) {
  const samples = [...EACH_KIND, MEBIBYTE];
  for (const sample of samples) await verify(server, sample);
  for (const sample of EACH_KIND) await load(server, sample, { reviews: WARM_UP_REVIEWS / 10 });
  const results = await alternate(bench.quick ? 1 : 3, samples, (sample) =>
    load(server, sample, { seconds: 0.4, connections: sample === MEBIBYTE ? 1 : 16 }),
  );
  printTable(
    'lbwarden by kind of review: 16 connections, and one for the 1 MiB object',
    ['Review', 'Bytes', ...LOAD_COLUMNS],
    samples.map(({ name, body }, at) => [name, body.length, ...loadCells(results[at])]),
  );
}

async function compareFleets(bench, small) {
  const clusters = bench.quick ? 100 : 1000;
  const large = await startCluster(bench);
  await fill(large, clusters);
  const name = `${clusters} clusters, ${clusters * MACHINES_PER_CLUSTER} machines`;
  const servers = [];
  const syncSeconds = [];
  for (const options of [
    { cluster: small, name: '1 cluster' },
    { cluster: large, name },
  ]) {
    const began = performance.now();
    servers.push(await startSynced(bench, options));
    syncSeconds.push((performance.now() - began) / 1000);
  }
  const results = await underLoad(bench, servers);
  printTable(
    'The same update at fleet size',
    ['In the cluster', ...LOAD_COLUMNS, 'Peak memory (MiB)', 'Caches full after (s)'],
    results.map((result, at) => [result.name, ...loadCells(result), result.peak, syncSeconds[at]]),
  );
  target(bench, `Peak memory with ${name} (MiB)`, results[1].peak, { most: 200 });
  // Two runs of one server differ by up to a tenth.
  target(bench, "p50 at that size, as a share of one cluster's", results[1].p50 / results[0].p50, { most: 1.1 });
  for (const server of servers) await server.stop();
}

/** Every reply is checked, so a denial that load turned into a pass would end the benchmark. */
async function compareDenials(bench) {
  const sizes = [10, 3000];
  const servers = [];
  for (const size of sizes) {
    // A new API server for each, so that the two differ only in their Clusters.
    const cluster = await startCluster(bench);
    await fill(cluster, 1);
    await storeBareClusters(cluster.api, 'crowded', size);
    servers.push(await startSynced(bench, { cluster }));
  }
  const rows = [];
  for (const labelled of [true, false]) {
    const sample = deniedCreate('crowded', { labelled });
    for (const server of servers) await load(server, sample, { reviews: 1000 });
    const results = await alternate(bench.rounds, servers, (server) =>
      load(server, sample, { seconds: 1, connections: 30 }),
    );
    rows.push(...results.map((result, at) => [sample.name, sizes[at], ...loadCells(result)]));
    const measure = `Time of a denial beside 3,000 Clusters, as a share of that beside 10 (${sample.name.toLowerCase()})`;
    target(bench, measure, results[1].p50 / results[0].p50, { most: 1.25 });
  }
  printTable(
    'A denied create that re-reads its Cluster: 30 connections',
    ['The object', 'Clusters in its namespace', ...LOAD_COLUMNS],
    rows,
  );
}
