// The fleet runs the agent as the chart does, on a real API server and the IBM Cloud simulator. The rest is in simulated time.
import { printTable } from '../support/table.js';
import { measureConvergence } from './convergence.js';
import { measureFleet, READS_PER_SECOND } from './fleet.js';
import { measureCalls, measureTimeToNotice } from './limits.js';
import { measureTraffic } from './traffic.js';

const FLEET_ROWS = {
  createSeconds: 'Create all load balancers: seconds',
  createCpuSeconds: 'Create: agent CPU seconds',
  createReads: 'Create: cloud reads',
  createWrites: 'Create: load balancer writes',
  restReadsPerSecond: `At rest: cloud reads a second (limit ${READS_PER_SECOND})`,
  restWrites: 'At rest: writes to the cloud or Kubernetes',
  relabelMedianMs: 'Relabel: median ms',
  relabelMostMs: 'Relabel: most ms',
  relabelOtherWrites: 'Relabel: writes to other clusters',
  peakMiB: 'Peak memory, MiB',
  takeoverSeconds: 'Restart: seconds until a relabel is served',
  takeoverPeakMiB: 'Restart: peak memory, MiB',
  deleteSeconds: 'Delete all: seconds',
  deleteReads: 'Delete: cloud reads',
};

export default async function benchmarkAgent({ quick }) {
  const sizes = quick ? [20, 100] : [100, 1000];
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
    'Time to converge, with a lock of 60 s (simulated time)',
    ['', 'lbwarden: writes', 'minutes', 'One write a member: writes', 'minutes', 'Ratio'],
    await measureConvergence(),
  );
  printTable(
    'Traffic: medians of 5 lock times (simulated time). The baselines are scripts',
    ['', '', 'Writes that lock', 'Rule writes', 'Seconds without a healthy member', 'Most seconds'],
    await measureTraffic(),
  );
  printTable(
    'Cloud calls: median seconds of 5 seeds (simulated time)',
    ['', 'Seconds', 'Baseline', 'Its seconds', 'Ratio'],
    await measureCalls(),
  );
  const [size, readsPerSecond] = quick ? [200, 2] : [1000, 10];
  printTable(
    `Time to notice, at ${size} clusters and ${readsPerSecond} reads a second (simulated time)`,
    ['', 'Median', 'Most', 'Target'],
    await measureTimeToNotice(size, readsPerSecond),
  );
}
