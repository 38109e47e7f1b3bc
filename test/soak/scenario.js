// The course of a run, on the virtual clock and on real processes alike: steps and faults, then calm, then rest.
import { capiCluster } from '../agent/support/objects.js';
import { playControllers } from './controllers.js';
import { annotation, API_PORT, entriesOf, isCluster, PAUSED, RELEASED, SYNC } from './model/sources.js';
import { differences, duplicates } from './oracle/differences.js';
import { CLUSTER_STEPS, setEntries, toggleListener, withoutRepeats } from './steps/clusters.js';
import { DRIFT_STEPS } from './steps/drift.js';
import { createSource, LIFECYCLE_STEPS } from './steps/lifecycle.js';
import { addNode, SERVICE_STEPS } from './steps/services.js';

/** In IBM's time, which a run on real processes shrinks. Most steps come while the last one's writes are under way. */
const GAPS_MS = [0, 0, 100, 300, 3000, 10_000, 30_000, 60_000, 90_000];
const ROUND_MS = 30_000;
const MOST_TRIES = 20;

export class Violation extends Error {}

/** `emphases` are the factors from which each step's weight gets one. `edges` also has `random`, `api`, `witness`, `schema`, `mostSources`, `note(line)`, `sleep(ms)` and `refresh()`. */
export function createWorld(edges) {
  let count = 0;
  return {
    ...edges,
    serial: () => ++count,
    /** How often each step was taken. */
    taken: {},
    took(name, how) {
      this.note(`${name}: ${how}`);
      this.taken[name] = (this.taken[name] ?? 0) + 1;
    },
    faulted: new Set(),
    held: new Set(),
    squatters: new Set(),
    /** The API server and the webhook refuse some of what the steps try, as they would a user. */
    unlessRefused: (call) =>
      Promise.resolve(call).catch((error) => {
        if (error.status === undefined) throw error;
        edges.note(`  refused: ${error.message}`);
      }),
  };
}

async function check({ witness, refresh }) {
  await refresh();
  const found = [...witness.violations, ...duplicates(witness)];
  if (found.length > 0) throw new Violation(found.join('\n'));
}

async function wait(world, ms, eager = false) {
  for (let left = ms; left >= 0; left -= ROUND_MS) {
    await world.sleep(Math.min(left, ROUND_MS));
    await check(world);
    if (ms > 0) await playControllers(world, eager);
  }
}

/** `faults` are the steps that need the run's own machinery. Each step is a weight and a function. */
export async function stir(world, faults, goesOn) {
  const steps = Object.entries({ ...CLUSTER_STEPS, ...SERVICE_STEPS, ...DRIFT_STEPS, ...LIFECYCLE_STEPS, ...faults });
  const urn = steps.flatMap(([name, [weight, step]]) =>
    Array(weight * world.random.pick(world.emphases)).fill({ name, step }),
  );
  const take = async ({ name, step }) => {
    const done = await world.unlessRefused(step(world));
    if (done) world.took(name, done);
    return done;
  };
  await addNode(world);
  for (let count = 0; count < 2; count++) await take({ name: 'create a source', step: createSource });
  await wait(world, world.random.pick([0, 240_000]));
  for (let count = 0; goesOn(count); count++) {
    // Many a step finds nothing to act on.
    for (let tries = 0; tries < MOST_TRIES; tries++) if (await take(world.random.pick(urn))) break;
    await wait(world, world.random.pick(GAPS_MS));
  }
}

/** Undoes whatever rightly keeps the agent from acting. */
export async function calm(world) {
  const { api, witness, unlessRefused } = world;
  world.note('faults stop');
  witness.setFaults({});
  witness.control((simulator) => world.faulted.forEach((target) => simulator.setHealth(target, 'ok')));
  for (const source of witness.sources()) {
    const { object } = source;
    const hosted = object.kind === 'HostedControlPlane';
    const annotations = { [PAUSED]: null, [RELEASED]: null, [SYNC]: hosted ? 'manage' : annotation(object, SYNC) };
    await unlessRefused(api.patch(object, { metadata: { annotations }, spec: hosted ? { pausedUntil: null } : {} }));
    if (!isCluster(object)) continue;
    if (source.paused) await unlessRefused(api.patch(capiCluster(object), { spec: { paused: false } }));
    const entries = entriesOf(object).map((entry) => mended(entry, object.kind === 'IBMVPCCluster'));
    if (object.spec.loadBalancers ?? object.spec.network) await unlessRefused(setEntries(world, source, entries));
  }
}

function mended(stored, isVpc) {
  const entry = structuredClone(stored);
  entry.additionalListeners = withoutRepeats(entry.additionalListeners);
  if (isVpc && !entry.additionalListeners.some(({ port }) => port === API_PORT)) toggleListener(entry, API_PORT, true);
  for (const part of [...entry.additionalListeners, ...(entry.backendPools ?? [])]) part.protocol = 'tcp';
  return entry;
}

/** Resolves once nothing has differed, and the agent has written nothing, for `quietMs`. Both are on the run's own clock. */
export async function settle(world, { quietMs, mostMs }) {
  const { witness } = world;
  const began = Date.now();
  for (let quietSince = began; Date.now() - quietSince < quietMs;) {
    const writes = JSON.stringify(witness.agentWrites);
    await wait(world, ROUND_MS - 1, true);
    const found = differences(witness);
    if (JSON.stringify(witness.agentWrites) !== writes) found.push('The agent keeps writing');
    if (found.length > 0) quietSince = Date.now();
    if (quietSince - began > mostMs) throw new Violation(`It does not come to rest:\n${found.join('\n')}`);
  }
}
