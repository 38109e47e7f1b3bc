// What routine changes cost in writes and in traffic, on a virtual clock. The simulator counts both.
import { node } from '../../test/agent/support/objects.js';
import { addNodes, clusterOf, service, times } from '../../test/agent/support/pace.js';
import { inVirtualTime } from '../../test/agent/support/virtual-time.js';
import { median } from '../support/statistics.js';
import { ibmController, provider, rulesByHand } from './baselines.js';

const MINUTE = 60_000;
/** One run for each, over the range that IBM's locks take. */
const LOCKS_MS = [30_000, 45_000, 60_000, 80_000, 105_000];
const ranges = (from) => times(4, (i) => `192.0.2.${(from + i) * 16}/28`);
const oldNode = (i) => node(`n${i}`, `10.9.0.${i}`);
const newNode = (i) => node(`r${i}`, `10.9.1.${i}`);

function serviceOn(nodes, portCount, spec) {
  return async (rig) => {
    const ports = times(portCount, (i) => ({ name: `p${i}`, port: 8000 + i }));
    // IBM's open-source controller takes every node.
    const annotations = { 'service.kubernetes.io/ibm-load-balancer-cloud-provider-vpc-member-quota': '0' };
    await addNodes(rig, nodes);
    return rig.api.create(service('default', 'web', { ports, ...spec }, annotations));
  };
}

async function stop({ api, simulator }, backend) {
  await api.delete(backend);
  simulator.setBackend({ target: backend.status.addresses[0].address, alive: false });
}

/** Each new backend comes `overlapMs` before the old one stops, and the next comes `pauseMs` after that. */
async function roll(rig, pairs, overlapMs, pauseMs) {
  for (const [old, next] of pairs) {
    await rig.api.create(next);
    if (overlapMs > 0) await rig.clock.sleep(overlapMs);
    await stop(rig, old);
    await rig.clock.sleep(pauseMs);
  }
}
const nodePairs = (count) => times(count, (i) => [oldNode(i + 1), newNode(i + 1)]);
const cluster = clusterOf(0);

const SCENARIOS = {
  'Node roll: 2 ports, 6 nodes, each new node 5 minutes early': {
    create: serviceOn(6, 2),
    change: (rig) => roll(rig, nodePairs(6), 5 * MINUTE, 5 * MINUTE),
    baselines: { "IBM's controller": ibmController },
  },
  'Node roll: 6 ports, 12 nodes, one replaced every 3 locks': {
    create: serviceOn(12, 6),
    change: (rig) => roll(rig, nodePairs(12), 0, 3 * rig.simulator.settings.lockMs),
    baselines: { "IBM's controller": ibmController },
  },
  'Node flap: 1 of 6 nodes down for 2 minutes': {
    create: serviceOn(6, 2),
    async change({ api, clock, simulator }) {
      for (const alive of [false, true]) {
        const lastTransitionTime = new Date(clock.now()).toISOString();
        simulator.setBackend({ target: '10.9.0.1', alive });
        await api.patchStatus(oldNode(1), {
          conditions: [{ type: 'Ready', status: alive ? 'True' : 'False', lastTransitionTime }],
        });
        await clock.sleep(2 * MINUTE);
      }
    },
    baselines: { "IBM's controller": ibmController },
  },
  'Control plane roll: 3 machines in 4 pools': {
    async create({ api }) {
      for (const machine of cluster.machines) await api.create(machine);
      return api.create(cluster.infra);
    },
    change: (rig) =>
      roll(
        rig,
        times(3, (i) => [cluster.machine(i), cluster.machine(i + 3)]),
        10 * MINUTE,
        5 * MINUTE,
      ),
    baselines: {
      'The provider on VPC': provider({ removes: true }),
      'The provider on PowerVS, which leaves dead members': provider({ removes: false }),
    },
  },
  'Monitor edit: 2 ports go to the Local traffic policy': {
    create: serviceOn(6, 2),
    change: ({ api }, source) =>
      api.patch(source, { spec: { externalTrafficPolicy: 'Local', healthCheckNodePort: 32_000 } }),
    baselines: { "IBM's controller, with all outbound traffic allowed": ibmController },
  },
  'Source ranges: 2 of 4 change, on 2 ports': {
    create: serviceOn(6, 2, { loadBalancerSourceRanges: ranges(0) }),
    change: ({ api }, source) => api.patch(source, { spec: { loadBalancerSourceRanges: ranges(2) } }),
    baselines: { 'By hand, as neither controller applies them': rulesByHand },
  },
};

/** A baseline takes over the load balancers that the agent has made, so that both begin alike. */
function measure({ create, change }, lockMs, baseline) {
  return inVirtualTime({ lockMs }, async (rig) => {
    const { simulator, clock, cloud } = rig;
    const source = await create(rig);
    rig.startAgent();
    await rig.secondsUntilSynced([source]);
    const ids = rig.syncOf(source).status.loadBalancers.map(({ id }) => id);
    if (baseline) {
      rig.stopAgent();
      for (const {
        security_groups: [group],
      } of simulator.state().load_balancers) {
        await cloud.write('POST', `/security_groups/${group.id}/rules`, { direction: 'outbound', protocol: 'any' });
      }
    }
    simulator.clearRequests();
    simulator.resetDowntime();
    let done = false;
    const played = async () => {
      await change(rig, source);
      await clock.sleep(30 * MINUTE);
      done = true;
    };
    await Promise.all([played(), baseline?.(rig, ids, { source, stopped: () => done })]);
    if (!baseline && !rig.is(source, 'Synced')) throw new Error('The agent has not finished the change');
    const writes = simulator.requests().filter(({ method, status }) => method !== 'GET' && status < 300);
    const rules = writes.filter(({ path }) => path.startsWith('/v1/security_groups')).length;
    const seconds = Math.max(...simulator.traffic().map((route) => route.seconds_without_healthy_member));
    return { locking: writes.length - rules, rules, seconds };
  });
}

/** Rows of: the change, who carries it out, and the medians of writes that lock, rule writes and seconds, then the most seconds. */
export async function measureTraffic() {
  const rows = [];
  for (const [name, scenario] of Object.entries(SCENARIOS)) {
    for (const [who, baseline] of [['lbwarden'], ...Object.entries(scenario.baselines)]) {
      const runs = [];
      for (const lockMs of LOCKS_MS) runs.push(await measure(scenario, lockMs, baseline));
      const medians = ['locking', 'rules', 'seconds'].map((key) => median(runs.map((run) => run[key])));
      rows.push([baseline ? '' : name, who, ...medians, Math.max(...runs.map(({ seconds }) => seconds))]);
    }
  }
  return rows;
}
