// The agent under its limit on reads, on a virtual clock.
import { BURST_SECONDS } from '../../src/cloud/limiter.ts';
import * as pace from '../../test/agent/support/pace.js';
import { inVirtualTime } from '../../test/agent/support/virtual-time.js';
import { median } from '../support/statistics.js';

const EVENTS = {
  failed: ['A load balancer fails', 60],
  deleted: ['A load balancer is deleted', 60],
  faulted: ["Every member of the endpoint's pool is faulted", 300],
  monitorEdited: ['A monitor is edited by hand', 1200],
  ruleRemoved: ['A security group rule is removed', 1200],
};

export function measureTimeToNotice(size, readsPerSecond) {
  return inVirtualTime({}, async (rig) => {
    const clusters = await pace.fleetAtRest(rig, size);
    const rest = await pace.measureRest(rig, clusters, { readsPerSecond, minutes: 42 });
    const waits = await pace.measureNotice(rig, clusters.slice(0, -2), { samples: 5, everyMs: 60_000 });
    const upgrade = await pace.measureUpgrade(
      rig,
      clusters.filter(({ infra }) => rig.is(infra, 'Serving') && rig.is(infra, 'Ready')),
      { readsPerSecond },
    );
    return [
      ...Object.entries(EVENTS).map(([key, [name, target]]) => [
        `${name}: seconds until noticed`,
        median(waits[key]),
        Math.max(...waits[key]),
        target,
      ]),
      ['At rest: seconds between listings', '', rest.listingGap, 60],
      ["At rest: seconds between reads of any endpoint's pool", '', rest.endpointGap, 300],
      ['At rest: seconds between resyncs of any cluster', '', rest.resyncGap, 1200],
      ['At rest: reads a second', '', rest.readsPerSecond, readsPerSecond],
      ['At rest: writes to the cloud or Kubernetes', '', rest.writes, 0],
      [
        'Reads beyond the rate, in any span of time',
        '',
        Math.max(rest.burst, upgrade.burst),
        readsPerSecond * BURST_SECONDS,
      ],
      ['Upgrade: seconds until a change made during it is written', '', upgrade.earlierChange, ''],
      ['Upgrade: the same for a change a minute later', '', upgrade.laterChange, ''],
      ['Upgrade: seconds until every status is rewritten', '', upgrade.all, ''],
    ];
  });
}

async function medianOf(options, run) {
  const seconds = [];
  for (const seed of [1, 2, 3, 4, 5]) seconds.push(await inVirtualTime({ ...options, seed }, run));
  return median(seconds);
}

export async function measureCalls() {
  const rows = [];
  const add = (name, seconds, baseline, its) => rows.push([name, seconds, baseline, its, seconds / its]);
  for (const lockMs of [60_000, 200]) {
    const converge = (rates) => medianOf({ lockMs, rates }, pace.secondsToConverge);
    const faultFree = await converge({});
    const name = `30 new Services, lock of ${lockMs / 1000} s, 20% of calls`;
    add(`${name} fail with 5xx`, await converge({ serverError: 0.2 }), 'No faults', faultFree);
    add(`${name} get 429, half with Retry-After: 1`, await converge({ throttle: 0.2 }), 'No faults', faultFree);
  }
  const beside = (busy) => medianOf({}, (rig) => pace.secondsBesideBusy(rig, busy));
  add(
    'An edit, while another namespace gives 16 Services 1,000 ranges each',
    await beside(1),
    'Alone',
    await beside(0),
  );
  return rows;
}
