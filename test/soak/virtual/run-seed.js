// One seed's run, from an empty cluster to rest.
import { AssertionError } from 'node:assert';
import { Simulator } from '../../../src/sandbox/simulator/simulator.ts';
import { CASES, playCase } from '../cases/index.js';
import { addNetwork } from '../model/network.js';
import { Recorder } from '../oracle/recorder.js';
import { seeded } from '../random.js';
import {
  stopFaults,
  createWorld,
  expectNarrowing,
  expectOutageReported,
  settle,
  takeSteps,
  Violation,
} from '../scenario.js';
import { Agents, PACE } from './agents.js';
import { administrator, ApiServer } from './api-server.js';
import { START, VirtualClock } from './clock.js';
import { noFaults, virtualFaults } from './faults.js';
import { expectPlanCarriedOut } from './plan-check.js';
import { API_KEY } from './transports.js';

const STEPS = 60;
/** Each seed leaves out some steps and stresses others, which brings rare ones together far more often. */
const EMPHASES = [0, 0, 1, 1, 1, 6];
/** The SDK takes several times as long as all the rest, so only one seed in this many goes through it. */
const SDK_EVERY = 10;
const CASE_SEED = 1;
/** Long enough for the longest retry, a hung call and a resync, with nothing written. */
const QUIET_MS = PACE.resyncMs + 60_000;
/** Time for dozens of writes at IBM's slowest. */
const MOST_MS = 5_400_000;
/** How a token of the simulator's begins. */
const TOKEN = 'eyJhbGci';

function servedKinds(schema) {
  const infrastructure = (version) => `infrastructure.cluster.x-k8s.io/${version}`;
  const powerVs = infrastructure(schema === 'ibm-v0.13' ? 'v1beta2' : 'v1beta3');
  const versions = {
    [powerVs]: ['ibmpowervsclusters', 'ibmpowervsmachines'],
    'cluster.x-k8s.io/v1beta2': ['clusters', 'machines'],
    'hypershift.openshift.io/v1beta1': ['hostedclusters', 'hostedcontrolplanes'],
    'discovery.k8s.io/v1': ['endpointslices'],
    'lbwarden.dev/v1alpha1': ['loadbalancersyncs'],
  };
  const served = Object.entries(versions).flatMap(([version, plurals]) => plurals.map((plural) => [plural, version]));
  return {
    ...Object.fromEntries(served),
    ibmvpcclusters: infrastructure('v1beta2'),
    ibmvpcmachines: infrastructure('v1beta2'),
  };
}

/** The simulated cloud, the API server in memory and what checks both, on one virtual clock. */
function createRig(seed, lines) {
  const random = seeded(seed);
  const clock = new VirtualClock(seeded(-seed));
  const note = (line) => lines.push(`${((clock.now() - START) / 1000).toFixed(2).padStart(8)} ${line}`);
  const simulator = new Simulator({
    seed,
    now: clock.now,
    lockMs: random.between(30_000, 105_000),
    createMs: 180_000,
    tokenLifeSeconds: random.pick([600, 3600]),
  });
  addNetwork(simulator);
  const recorder = new Recorder(simulator, clock, note);
  const schema = random.pick(['ibm-v0.13', 'ibm-v0.14', 'ibm-main']);
  return {
    ...{ random, clock, recorder, note, schema },
    injected: { ...noFaults(), restarts: 0 },
    server: new ApiServer((key, object) => recorder.stored(key, object), clock),
    served: servedKinds(schema),
    throughSdk: seed % SDK_EVERY === 0,
    scan(sent) {
      const text = JSON.stringify(sent);
      if (text.includes(API_KEY) || text.includes(TOKEN))
        recorder.violations.push(`The agent shows a credential: ${text}`);
    },
  };
}

async function playSeed(world, rig, agents) {
  await takeSteps(world, virtualFaults(rig, agents), (count) => count < STEPS);
  await comeToRest(world, rig, agents);
  await expectOutageReported(world, QUIET_MS);
  await expectPlanCarriedOut(world, agents, MOST_MS);
}

async function comeToRest(world, { injected, recorder }, agents) {
  Object.assign(injected, noFaults());
  for (const { connection } of agents.leading) connection.lastCalls = Infinity;
  await stopFaults(world);
  await expectNarrowing(world, 3 * QUIET_MS);
  await settle(world, { quietMs: QUIET_MS, mostMs: MOST_MS });

  const atRest = JSON.stringify(recorder.agentWrites);
  agents.leading[0].kill();
  await settle(world, { quietMs: QUIET_MS, mostMs: MOST_MS });
  if (JSON.stringify(recorder.agentWrites) !== atRest) throw new Violation('A new leader writes though all is at rest');
}

/** Takes a seed, or the name of a scripted case. Resolves to `{seed, failure, lines, taken, writes}`, the same each time. */
export async function runSeed(seed) {
  const scripted = seed in CASES;
  const lines = [];
  const rig = createRig(scripted ? CASE_SEED : seed, lines);
  const { random, clock, recorder, note, schema, server } = rig;
  const agents = new Agents(rig);
  const world = createWorld({
    ...{ random, clock, recorder, note, schema },
    sleep: clock.sleep,
    api: administrator(server),
    mostSources: 3,
    emphases: EMPHASES,
    refresh: () => {},
  });
  const failure = await clock
    .run(async () => {
      agents.start();
      if (!scripted) return playSeed(world, rig, agents);
      await playCase(seed, world, rig, agents);
      await comeToRest(world, rig, agents);
    })
    .catch((error) => (error instanceof Violation || error instanceof AssertionError ? error.message : error.stack));
  agents.stop();
  return { seed, failure, lines, taken: world.taken, writes: recorder.agentWrites.cloud, planned: world.planned ?? 0 };
}
