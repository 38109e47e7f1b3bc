// Writes are the cost: each locks a load balancer. The baseline makes the same changes as the provider makes members.
import { poolBody } from '../../test/agent/support/ibm-cloud.js';
import { CONTROL_PLANE, OWN, powerVs, role } from '../../test/agent/support/objects.js';
import { times } from '../../test/agent/support/pace.js';
import { inVirtualTime } from '../../test/agent/support/virtual-time.js';
import { untilActive } from './baselines.js';

const STEPS = ['New cluster with 3 control plane machines', 'New listener with 16 members'];
const [MASTERS, WORKERS] = [times(3, (i) => `10.0.1.${i + 1}`), times(16, (i) => `10.0.3.${i + 1}`)];
const shape = powerVs('ibm-main');

/** Each step is timed until its last lock has ended. */
export async function measureConvergence() {
  const [ours, theirs] = [await measure(agentSteps), await measure(baselineSteps)];
  return STEPS.map((name, i) => [name, ...ours[i], ...theirs[i], theirs[i][1] / ours[i][1]]);
}

function measure(stepsOf) {
  return inVirtualTime({ lockMs: 60_000 }, async (rig) => {
    const results = [];
    for (const step of await stepsOf(rig)) {
      rig.simulator.clearRequests();
      const began = rig.clock.now();
      await step();
      const writes = rig.simulator
        .requests()
        .filter(({ method, path }) => method !== 'GET' && path.startsWith('/v1/load_balancers'));
      results.push([writes.length, (rig.clock.now() - began) / 60_000]);
      await rig.clock.sleep(60_000);
    }
    return results;
  });
}

async function agentSteps(rig) {
  const { api, simulator } = rig;
  const cluster = shape.cluster('default', 'ours', [{ name: 'ours' }], OWN);
  for (const address of MASTERS) await api.create(shape.machine(cluster, `m-${address}`, address, CONTROL_PLANE));
  for (const address of WORKERS) await api.create(shape.machine(cluster, `m-${address}`, address, { role: 'web' }));
  rig.startAgent();
  const has = (port, count) =>
    rig.secondsUntil(() =>
      simulator.traffic().some((it) => it.port === port && it.in_place && it.members.length === count),
    );
  const listener = { port: 80, selector: role('web') };
  return [
    () => api.create(cluster).then(() => has(6443, 3)),
    () =>
      api
        .patch(cluster, shape.withEntries([{ name: 'ours', additionalListeners: [listener] }]))
        .then(() => has(80, 16)),
  ];
}

/** It adds the listener as a person would. */
function baselineSteps(rig) {
  let id;
  async function post(path, body) {
    const made = await rig.cloud.write('POST', id ? `/load_balancers/${id}${path}` : path, body);
    id ??= made.id;
    await untilActive(rig, id);
    return made;
  }
  async function join(pool, addresses, port) {
    for (const address of addresses) await post(`/pools/${pool.id}/members`, { port, target: { address } });
  }
  return [
    async () => {
      const listeners = [{ port: 6443, protocol: 'tcp', default_pool: { name: 'api' } }];
      const subnets = [{ id: 'sandbox-subnet-1' }];
      const { pools } = await post('/load_balancers', {
        is_public: true,
        subnets,
        pools: [poolBody('api')],
        listeners,
      });
      await join(pools[0], MASTERS, 6443);
    },
    async () => {
      const pool = await post('/pools', poolBody('web'));
      await post('/listeners', { port: 80, protocol: 'tcp', default_pool: { id: pool.id } });
      await join(pool, WORKERS, 80);
    },
  ];
}
