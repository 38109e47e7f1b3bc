// The agent as the chart runs it, on a real API server and the IBM Cloud simulator.
import { printTable } from '../support/table.js';
import { measureConvergence } from './convergence.js';
import { measureFleet, READS_PER_SECOND } from './fleet.js';

const FLEET_ROWS = {
  createSeconds: 'Create all load balancers: seconds',
  createCpuSeconds: 'Create: agent CPU seconds',
  createReads: 'Create: cloud reads',
  createWrites: 'Create: load balancer writes',
  restReadsPerSecond: `At rest: cloud reads a second (limit ${READS_PER_SECOND})`,
  restWrites: 'At rest: writes to the cloud or Kubernetes',
  relabelMedianMs: 'Relabel during a resync: median ms',
  relabelP99Ms: 'Relabel: p99 ms',
  relabelOtherWrites: 'Relabel: writes to other clusters',
  peakMiB: 'Peak memory, MiB',
  takeoverSeconds: 'Restart: seconds until a relabel is served',
  takeoverPeakMiB: 'Restart: peak memory, MiB',
  deleteSeconds: 'Delete all: seconds',
  deleteReads: 'Delete: cloud reads',
};

export default async function benchmarkAgent({ quick }) {
  const sizes = quick ? [20, 200] : [100, 1000];
  const fleets = [];
  for (const size of sizes) fleets.push(await measureFleet(size));
  const [small, large] = fleets;
  printTable(
    'A fleet of owned clusters, each with 2 load balancers and 10 machines',
    ['', ...sizes.map((size) => `${size} clusters`), 'Ratio'],
    Object.entries(FLEET_ROWS).map(([key, label]) => [
      label,
      small[key],
      large[key],
      small[key] ? large[key] / small[key] : '',
    ]),
  );
  printTable(
    'Time to converge, scaled to a lock of 60 s',
    ['', 'lbwarden: writes', 'minutes', 'One write a member: writes', 'minutes', 'Ratio'],
    await measureConvergence(quick ? 1000 : 3000),
  );
}
