// One seed's run, from an empty cluster to rest.
import { Simulator } from '../../../src/sandbox/simulator/simulator.ts';
import { Witness } from '../oracle/witness.js';
import { seeded } from '../random.js';
import { calm, createWorld, settle, stir, Violation } from '../scenario.js';
import { Agents, PACE } from './agents.js';
import { administrator, ApiServer } from './api-server.js';
import { CASES, playCase } from './cases.js';
import { onVirtualClock, sleep } from './clock.js';
import { fairWeather, virtualFaults } from './faults.js';
import { API_KEY } from './transports.js';

const STEPS = 60;
/** Each seed leaves out some steps and stresses others, which brings rare ones together far more often. */
const EMPHASES = [0, 0, 1, 1, 1, 6];
/** The SDK takes several times as long as all the rest, so only one seed in this many goes through it. */
const SDK_EVERY = 10;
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
    'lbwarden.dev/v1alpha1': ['loadbalancersyncs'],
  };
  const served = Object.entries(versions).flatMap(([version, plurals]) => plurals.map((plural) => [plural, version]));
  return {
    ...Object.fromEntries(served),
    ibmvpcclusters: infrastructure('v1beta2'),
    ibmvpcmachines: infrastructure('v1beta2'),
  };
}

/** Takes a seed, or the name of a scripted case. Resolves to `{seed, failure, lines, taken, writes}`, the same each time. */
export function runSeed(seedOrCase) {
  const scripted = seedOrCase in CASES;
  const seed = scripted ? SDK_EVERY : seedOrCase;
  const random = seeded(seed);
  return onVirtualClock(seeded(-seed), async () => {
    const lines = [];
    const note = (line) => lines.push(`${(performance.now() / 1000).toFixed(2).padStart(8)} ${line}`);
    const simulator = new Simulator({
      seed,
      now: Date.now,
      lockMs: random.between(30_000, 105_000),
      createMs: 180_000,
      tokenLifeSeconds: random.pick([600, 3600]),
    });
    const witness = new Witness(simulator, note);
    const server = new ApiServer((key, object) => witness.stored(key, object));
    const schema = random.pick(['ibm-v0.13', 'ibm-v0.14', 'ibm-main']);
    const scan = (sent) => {
      const text = JSON.stringify(sent);
      if (text.includes(API_KEY) || text.includes(TOKEN))
        witness.violations.push(`The agent shows a credential: ${text}`);
    };
    const weather = { ...fairWeather(), restarts: 0 };
    const stage = {
      random,
      weather,
      server,
      witness,
      note,
      scan,
      served: servedKinds(schema),
      throughSdk: seed % SDK_EVERY === 0,
    };
    const agents = new Agents(stage);
    const world = createWorld({
      random,
      witness,
      note,
      schema,
      sleep,
      api: administrator(server),
      mostSources: 3,
      emphases: EMPHASES,
      refresh: () => {},
    });

    async function run() {
      agents.start();
      if (scripted) await playCase(seedOrCase, world, stage, agents);
      else await stir(world, virtualFaults(stage, agents), (count) => count < STEPS);
      Object.assign(weather, fairWeather());
      for (const { link } of agents.leading) link.lastCalls = Infinity;
      await calm(world);
      await settle(world, { quietMs: QUIET_MS, mostMs: MOST_MS });

      const atRest = JSON.stringify(witness.agentWrites);
      agents.leading[0].kill();
      await settle(world, { quietMs: QUIET_MS, mostMs: MOST_MS });
      if (JSON.stringify(witness.agentWrites) !== atRest)
        throw new Violation('A new leader writes though all is at rest');
    }
    const failure = await run().catch((error) => (error instanceof Violation ? error.message : error.stack));
    for (const agent of agents.leading) agent.kill();
    return { seed, failure, lines, taken: world.taken, writes: witness.agentWrites.cloud };
  });
}
