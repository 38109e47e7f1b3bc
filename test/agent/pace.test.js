// Time to notice, fairness and convergence under the limit on reads. All times are simulated.
import t from 'tap';
import { BURST_SECONDS } from '../../src/cloud/limiter.ts';
import { capiCluster } from './support/objects.js';
import * as pace from './support/pace.js';
import { inVirtualTime } from './support/virtual-time.js';

const MINUTE = 60_000;
/** As many clusters for each read as the schedule allows, less the listings, which a small fleet pays more for. */
const [SIZE, RATE] = [90, 1];
const atMost = (t, value, most, what) => t.ok(value <= most, `${what}: ${value}, at most ${most}`);

t.test('a fleet that fills the limit', (t) =>
  inVirtualTime({}, async (rig) => {
    const clusters = await pace.fleetAtRest(rig, SIZE);
    const rest = await pace.measureRest(rig, clusters, { readsPerSecond: RATE, minutes: 25 });
    atMost(t, rest.listingGap, 50, 'seconds between listings');
    atMost(t, rest.endpointGap, 300, "seconds between reads of an endpoint's pool");
    atMost(t, rest.resyncGap, 1200, 'seconds between resyncs');
    atMost(t, rest.burst, RATE * BURST_SECONDS, 'burst');
    t.equal(rest.writes, 0);
  }),
);

t.test('with the resync at its slowest, each event shows in status in time', (t) =>
  inVirtualTime({}, async (rig) => {
    const clusters = await pace.fleetAtRest(rig, 15);
    rig.startAgent({ resyncMs: 19 * MINUTE });
    await rig.clock.sleep(MINUTE);
    const waits = await pace.measureNotice(rig, clusters, { samples: 3, everyMs: MINUTE });
    const limits = { failed: 60, deleted: 60, faulted: 300, monitorEdited: 1200, ruleRemoved: 360 };
    for (const [event, most] of Object.entries(limits)) atMost(t, Math.max(...waits[event]), most, event);
  }),
);

t.test('after an upgrade, real changes go first', (t) =>
  inVirtualTime({}, async (rig) => {
    const upgrade = await pace.measureUpgrade(rig, await pace.fleetAtRest(rig, 60), { readsPerSecond: 4 });
    atMost(t, upgrade.earlierChange, 10, 'seconds for a change made while no agent ran');
    atMost(t, upgrade.laterChange, 10, 'seconds for a later change');
    t.ok(upgrade.all > 120, 'the rest take far longer');
    atMost(t, upgrade.burst, 4 * BURST_SECONDS, 'burst');
  }),
);

t.test('no write rests on a listing', (t) =>
  inVirtualTime({}, async (rig) => {
    const [{ infra, ids }] = await pace.fleetAtRest(rig, 1);
    const rules = `/security_groups/${(await rig.cloud.get(`/load_balancers/${ids[0]}`)).security_groups[0].id}/rules`;
    rig.startAgent({ resyncMs: 400_000 });
    // The listing at 300 s lacks a rule that is back when the resync uses that listing.
    await rig.clock.sleep(280_000);
    const inbound = (await rig.cloud.items(rules)).find(({ direction }) => direction === 'inbound');
    const { id, direction, protocol, port_min, port_max, remote } = inbound;
    await rig.cloud.write('DELETE', `${rules}/${id}`);
    await rig.secondsUntil(
      () => rig.calls.filter(({ path, status }) => path === '/v1/security_groups' && status).length === 2,
      10,
    );
    await rig.cloud.write('POST', rules, { direction, protocol, port_min, port_max, remote });
    await rig.clock.sleep(MINUTE);
    t.ok(
      rig.calls.some(({ path }) => `${path}/rules` === `/v1${rules}`),
      'it reads the group afresh',
    );
    t.same(
      rig.calls.filter(({ method }) => method !== 'GET'),
      [],
    );
    t.equal(rig.kubernetesWrites, 0);
    t.ok(rig.is(infra, 'Serving'));
  }),
);

t.test('a listing that fails is not taken for an empty one', (t) =>
  inVirtualTime({}, async (rig) => {
    const [{ infra }] = await pace.fleetAtRest(rig, 1);
    rig.startAgent();
    await rig.clock.sleep(10_000);
    rig.calls.length = 0;
    rig.simulator.configure({ rates: { serverError: 1 } });
    await rig.clock.sleep(3 * MINUTE);
    t.same([...new Set(rig.calls.map(({ path }) => path))], ['/v1/load_balancers']);
    t.ok(rig.is(infra, 'Ready'));
  }),
);

t.test('no cloud is called for a paused source, though it is locked', (t) =>
  inVirtualTime({}, async (rig) => {
    const [cluster] = await pace.fleetAtRest(rig, 1);
    await pace.secondsToJoin(rig, cluster, () => rig.startAgent());
    await rig.clock.sleep(10_000);
    await rig.api.create(capiCluster(cluster.infra, { paused: true }));
    await rig.clock.sleep(100);
    rig.calls.length = 0;
    await rig.clock.sleep(30 * MINUTE);
    rig.startAgent();
    await rig.clock.sleep(30 * MINUTE);
    t.same(rig.calls, []);
  }),
);

t.test('30 locked Services share a listing for their polls', (t) =>
  inVirtualTime({ lockMs: 5 * MINUTE }, async (rig) => {
    atMost(t, await pace.secondsToConverge(rig), 360, 'seconds');
    atMost(t, rig.calls.length, 1500, 'calls, where a poll of each every 5 s would make 1,800');
  }),
);

t.test('with 20% of calls failing, 30 Services converge within 3 times the time', async (t) => {
  const seconds = (rates) => inVirtualTime({ lockMs: 200, rates }, pace.secondsToConverge);
  const most = 3 * (await seconds({}));
  for (const rates of [{ serverError: 0.2 }, { throttle: 0.2 }, { nonJsonError: 0.1, lostReply: 0.2, throttle: 0.1 }]) {
    atMost(t, await seconds(rates), most, Object.keys(rates).join());
  }
});

t.test('namespaces with 16 Services of 1,000 source ranges each delay another by seconds', async (t) => {
  atMost(t, await inVirtualTime({}, (rig) => pace.secondsBesideBusy(rig, 2)), 5, 'seconds');
});
