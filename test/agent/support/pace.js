// How soon the agent notices and converges, in simulated time. The tests run these small, and the benchmark at full size.
import { refTo } from '../../soak/virtual/api-server.js';
import { CONTROL_PLANE, node, OWN, powerVs } from './objects.js';

const MINUTE = 60_000;
const shape = powerVs('ibm-main');
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export const service = (namespace, name, spec, annotations) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { namespace, name, annotations },
  spec: {
    type: 'LoadBalancer',
    loadBalancerClass: 'lbwarden.dev/ibm-vpc',
    ports: [{ name: 'web', port: 443 }],
    ...spec,
  },
});

/** As the OpenShift installer writes it: two load balancers, each with two pools of the control plane machines. */
export function clusterOf(n, machineCount = 3) {
  const name = `c${n}`;
  const entries = [
    { name: `${name}-api`, additionalListeners: [{ port: 22 }] },
    { name: `${name}-int`, public: false, additionalListeners: [{ port: 22623 }] },
  ];
  const infra = shape.cluster('default', name, entries, OWN);
  const address = (i) => `10.${n >> 8}.${n & 255}.${i + 1}`;
  const machine = (i) => shape.machine(infra, `${name}-m${i}`, address(i), CONTROL_PLANE);
  return { infra, address, machine, machines: times(machineCount, machine) };
}

/** Clusters at rest, made quickly by a leader that has since stopped. */
export async function fleetAtRest(rig, size, machineCount) {
  const { lockMs } = rig.simulator.settings;
  const clusters = times(size, (n) => clusterOf(n, machineCount));
  for (const { infra, machines } of clusters) for (const object of [...machines, infra]) await rig.api.create(object);
  rig.simulator.configure({ lockMs: 0 });
  rig.startAgent({ readsPerSecond: 10_000, resyncMs: Infinity });
  await rig.secondsUntilSynced(clusters.map(({ infra }) => infra));
  for (let writes; writes !== rig.kubernetesWrites; await rig.clock.sleep(5000)) writes = rig.kubernetesWrites;
  rig.stopAgent();
  rig.simulator.configure({ lockMs });
  rig.calls.length = rig.kubernetesWrites = 0;
  return clusters.map((it) => ({ ...it, ids: rig.syncOf(it.infra).status.loadBalancers.map(({ id }) => id) }));
}

const reads = (calls) => calls.filter(({ method }) => method === 'GET');

/** The most reads by which any span of time exceeds the rate. The limiter's burst is the most that it may be. */
export function largestBurst(calls, readsPerSecond) {
  let [most, level, last] = [0, 0, 0];
  for (const { time } of reads(calls)) {
    level = Math.max(0, level - ((time - last) * readsPerSecond) / 1000) + 1;
    [most, last] = [Math.max(most, level), time];
  }
  return Math.round(most);
}

/** Runs a new leader at rest. The gaps are the longest that any cluster went without such a read, in seconds. */
export async function measureRest(rig, clusters, { readsPerSecond, minutes }) {
  const pools = [];
  for (const { ids } of clusters) {
    const listeners = await rig.cloud.items(`/load_balancers/${ids[0]}/listeners`);
    pools.push(
      `/v1/load_balancers/${ids[0]}/pools/${listeners.find(({ port }) => port === 6443).default_pool.id}/members`,
    );
  }
  const began = rig.clock.now();
  rig.startAgent({ readsPerSecond });
  await rig.clock.sleep(minutes * MINUTE);
  const longestGap = (paths) => {
    const last = new Map(paths.map((path) => [path, began]));
    let longest = 0;
    for (const { path, time } of rig.calls.filter(({ path }) => last.has(path))) {
      longest = Math.max(longest, time - last.get(path));
      last.set(path, time);
    }
    return Math.max(longest, rig.clock.now() - Math.min(...last.values())) / 1000;
  };
  return {
    listingGap: longestGap(['/v1/load_balancers']),
    endpointGap: longestGap(pools),
    resyncGap: longestGap(clusters.flatMap(({ ids }) => ids.map((id) => `/v1/load_balancers/${id}/listeners`))),
    readsPerSecond: reads(rig.calls).length / minutes / 60,
    burst: largestBurst(rig.calls, readsPerSecond),
    writes: rig.calls.length - reads(rig.calls).length + rig.kubernetesWrites,
  };
}

const turnsFalse =
  (type) =>
  (rig, { infra }) =>
    rig.is(infra, type, 'False');

/** Each makes a change in the cloud, and gives a test of whether the agent has noticed. */
const EVENTS = {
  async failed({ simulator }, { ids }) {
    simulator.setState(ids[1], 'failed');
    return turnsFalse('Ready');
  },
  async deleted({ cloud }, { ids }) {
    await cloud.write('DELETE', `/load_balancers/${ids[0]}`);
    return turnsFalse('Ready');
  },
  async faulted({ simulator }, { machines, address }) {
    for (const i of machines.keys()) simulator.setHealth(address(i), 'faulted');
    return turnsFalse('Serving');
  },
  async monitorEdited({ cloud }, { ids }) {
    const [pool] = await cloud.items(`/load_balancers/${ids[1]}/pools`);
    const health_monitor = { type: 'tcp', delay: 59, timeout: 2, max_retries: 2 };
    await cloud.write('PATCH', `/load_balancers/${ids[1]}/pools/${pool.id}`, { health_monitor });
    return turnsFalse('Synced');
  },
  async ruleRemoved({ cloud }, { ids }) {
    const [{ id }] = (await cloud.get(`/load_balancers/${ids[1]}`)).security_groups;
    const [rule, ...others] = await cloud.items(`/security_groups/${id}/rules`);
    await cloud.write('DELETE', `/security_groups/${id}/rules/${rule.id}`);
    // A rule write takes no lock, so the rule is back before any status could show that it was gone.
    return async () => (await cloud.items(`/security_groups/${id}/rules`)).length > others.length;
  },
};

/** Seconds from each event until status shows it, by event. They come `everyMs` apart, each in another cluster. */
export async function measureNotice(rig, clusters, { samples, everyMs }) {
  const untouched = [...clusters];
  const { lockMs } = rig.simulator.settings;
  const waits = Object.fromEntries(Object.keys(EVENTS).map((name) => [name, []]));
  for (const [name, happen] of times(samples, () => Object.entries(EVENTS)).flat()) {
    const [cluster] = untouched.splice(rig.random.between(0, untouched.length - 1), 1);
    // A listing would show the event's lock, which is the easy case.
    rig.simulator.configure({ lockMs: 0 });
    const noticed = await happen(rig, cluster);
    rig.simulator.configure({ lockMs });
    waits[name].push(rig.secondsUntil(() => noticed(rig, cluster), 1000));
    await rig.clock.sleep(rig.random.between(everyMs / 2, everyMs * 1.5));
  }
  for (const name of Object.keys(waits)) waits[name] = await Promise.all(waits[name]);
  return waits;
}

/** Seconds until a new machine of the cluster is written to the cloud. With `start`, it was made while no agent ran. */
export async function secondsToJoin(rig, { machine, ids }, start) {
  const from = rig.calls.length;
  await rig.api.create(machine(9));
  start?.();
  return rig.secondsUntil(() =>
    rig.calls.slice(from).some(({ method, path }) => method === 'POST' && ids.some((id) => path.includes(id))),
  );
}

/** The first start of a new version: every fingerprint differs, and every status lacks what the last release did not write. */
export async function measureUpgrade(rig, clusters, { readsPerSecond }) {
  rig.stopAgent();
  await rig.clock.sleep(MINUTE);
  for (const { infra } of clusters) {
    const sync = rig.syncOf(infra);
    const conditions = sync.status.conditions.filter(({ type }) => type !== 'Serving');
    rig.server.patch(refTo(sync), { status: { fingerprint: 'old', sourceGeneration: null, conditions } }, 'status');
  }
  rig.calls.length = 0;
  const began = rig.clock.now();
  const earlierChange = await secondsToJoin(rig, clusters.at(-1), () => rig.startAgent({ readsPerSecond }));
  await rig.clock.sleep(MINUTE);
  const laterChange = await secondsToJoin(rig, clusters.at(-2));
  await rig.secondsUntil(() => clusters.every(({ infra }) => rig.syncOf(infra).status.fingerprint !== 'old'), 5000);
  return {
    earlierChange,
    laterChange,
    all: (rig.clock.now() - began) / 1000,
    burst: largestBurst(rig.calls, readsPerSecond),
  };
}

export async function addNodes(rig, count) {
  for (const i of times(count, (i) => i + 1)) await rig.api.create(node(`n${i}`, `10.9.0.${i}`));
}

/** Seconds until 30 new Services are synced and serve. */
export async function secondsToConverge(rig, agent) {
  await addNodes(rig, 3);
  const services = times(30, (i) => service('default', `s${i}`));
  rig.startAgent(agent);
  for (const it of services) await rig.api.create(it);
  return rig.secondsUntilSynced(services);
}

/** Seconds until one namespace's edit reaches the cloud, while `busy` others each widen 16 Services to 1,000 source ranges. */
export async function secondsBesideBusy(rig, busy) {
  await addNodes(rig, 3);
  const quiet = service('quiet', 'web');
  const others = times(busy, (n) => times(16, (i) => service(`busy-${n}`, `s${i}`))).flat();
  rig.startAgent();
  for (const it of [quiet, ...others]) await rig.api.create(it);
  await rig.secondsUntilSynced([quiet, ...others]);
  await rig.clock.sleep(10_000);
  const loadBalancerSourceRanges = times(1000, (i) => `172.${16 + (i >> 7)}.${(i & 127) * 2}.0/24`);
  for (const it of others) await rig.api.patch(it, { spec: { loadBalancerSourceRanges } });
  await rig.clock.sleep(1000);
  const { id } = rig.syncOf(quiet).status.loadBalancers[0];
  await rig.api.patch(quiet, { spec: { loadBalancerSourceRanges: ['192.0.2.0/24'] } });
  return rig.secondsUntil(() => rig.simulator.traffic(id)[0].source_ranges.join() === '192.0.2.0/24');
}
