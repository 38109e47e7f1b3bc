// Writes are the cost: each locks a load balancer. The baseline makes the same changes as the provider makes members.
import { ibmCloud, poolBody } from '../../test/agent/support/ibm-cloud.js';
import { CONTROL_PLANE, OWN, powerVs, role } from '../../test/agent/support/objects.js';
import { eventually } from '../../test/support/eventually.js';
import { withSandbox } from './bench-sandbox.js';

const REAL_LOCK_MS = 60_000;
const WAIT = { timeout: 300_000, interval: 20 };
const shape = powerVs('ibm-main');
const addresses = (subnet, count) => Array.from({ length: count }, (_, i) => `10.0.${subnet}.${i + 1}`);
const [OLD, NEW, WORKERS] = [addresses(1, 3), addresses(2, 3), addresses(3, 16)];

export function measureConvergence(lockMs) {
  return withSandbox({ agent: { resyncSeconds: 300 }, simulator: { lockMs } }, async (box) => {
    const cloud = ibmCloud(box);
    const minutes = async (step) => {
      const began = performance.now();
      await step();
      return ((performance.now() - began) * (REAL_LOCK_MS / lockMs)) / 60_000;
    };
    const [ours, theirs] = [await agentSteps(box, cloud), baselineSteps(cloud)];
    const rows = [];
    for (const [name, step] of Object.entries(ours)) {
      const all = await cloud.countWrites();
      let baselineWrites;
      const [agent, baseline] = await Promise.all([
        minutes(step),
        minutes(async () => (baselineWrites = await theirs[name]())),
      ]);
      rows.push([name, await all(), agent, baselineWrites, baseline, baseline / agent]);
    }
    return rows;
  });
}

async function agentSteps({ api }, cloud) {
  const cluster = shape.cluster('default', 'ours', [{ name: 'ours' }], OWN);
  const machine = (address, labels) => shape.machine(cluster, `m-${address}`, address, labels);
  const holds = (pool, count, address) =>
    eventually(async () => {
      const members = await cloud.members('ours', pool);
      const { provisioning_status: state, listeners } = await cloud.find('ours');
      const served = listeners.some((listener) => listener.default_pool === pool);
      return state === 'active' && served && members.length === count && members.some((it) => it.startsWith(address));
    }, WAIT);
  for (const address of OLD) await api.create(machine(address, CONTROL_PLANE));
  for (const address of WORKERS) await api.create(machine(address, { role: 'web' }));
  return {
    async 'New cluster with 3 control plane machines'() {
      await api.create(cluster);
      await holds('ours-pool-6443', 3, OLD[0]);
    },
    async 'New listener with 16 members'() {
      await api.patch(
        cluster,
        shape.withEntries([{ name: 'ours', additionalListeners: [{ port: 80, selector: role('web') }] }]),
      );
      await holds('additional-pool-80', 16, WORKERS[0]);
    },
    async 'Control plane roll of 3'() {
      for (const [i, address] of NEW.entries()) {
        await api.create(machine(address, CONTROL_PLANE));
        await holds('ours-pool-6443', 4, address);
        await api.delete(machine(OLD[i]));
        await holds('ours-pool-6443', 3, address);
      }
    },
  };
}

/** Each gives its count of writes. It adds the listener as a person would, and like the provider removes no member. */
function baselineSteps(cloud) {
  async function join(pool, targets, port) {
    for (const target of targets) {
      await cloud.addMember('theirs', pool, target, port);
      await cloud.active('theirs');
    }
    return targets.length;
  }
  return {
    async 'New cluster with 3 control plane machines'() {
      await cloud.create('theirs', { 6443: 'api' });
      return 1 + (await join('api', OLD, 6443));
    },
    async 'New listener with 16 members'() {
      const base = `/load_balancers/${(await cloud.find('theirs')).id}`;
      await cloud.write('POST', `${base}/pools`, poolBody('web'));
      const { id } = await cloud.pool('theirs', 'web');
      await cloud.write('POST', `${base}/listeners`, { port: 80, protocol: 'tcp', default_pool: { id } });
      return 2 + (await join('web', WORKERS, 80));
    },
    'Control plane roll of 3': () => join('api', NEW, 6443),
  };
}
