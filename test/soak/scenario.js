// The course of a run, on the virtual clock and on real processes alike: steps and faults, then no faults, then rest.
import { capiCluster } from '../agent/support/objects.js';
import { playControllers } from './controllers.js';
import { annotation, API_PORT, entriesOf, isCluster, PAUSED, RELEASED, SYNC } from './model/objects.js';
import { differences, duplicates, isLost, servingDifferences } from './oracle/differences.js';
import { overexposed } from './oracle/traffic.js';
import { CLUSTER_STEPS, setEntries, toggleListener, withoutRepeats } from './steps/clusters.js';
import { DRIFT_STEPS } from './steps/drift.js';
import { createSource, LIFECYCLE_STEPS } from './steps/lifecycle.js';
import { addNodes, NODE_STEPS, nodesOf } from './steps/nodes.js';
import { SECOND_NAMESPACE_STEPS, withdrawMistakes } from './steps/second-namespace.js';
import { SERVICE_STEPS } from './steps/services.js';

/** In IBM's time, which a run on real processes shrinks. Most steps come while the last one's writes are under way. */
const GAPS_MS = [0, 0, 100, 300, 3000, 10_000, 30_000, 60_000, 90_000];
const ROUND_MS = 30_000;
const MOST_TRIES = 20;

export class Violation extends Error {}

/** `emphases` are the factors from which each step's weight gets one. `edges` also has `random`, `api`, `recorder`, `clock`, `schema`, `mostSources`, `note(line)`, `sleep(ms)` and `refresh()`. */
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
    held: new Set(),
    nameTakers: new Set(),
    /** The API server and the webhook refuse some of what the steps try, as they would a user. */
    unlessRefused: (call) =>
      Promise.resolve(call).catch((error) => {
        if (error.status === undefined) throw error;
        edges.note(`  refused: ${error.message}`);
      }),
  };
}

async function check({ recorder, refresh }) {
  await refresh();
  const found = [...recorder.violations, ...duplicates(recorder)];
  if (found.length > 0) throw new Violation(found.join('\n'));
}

export async function wait(world, ms, eager = false) {
  for (let left = ms; left >= 0; left -= ROUND_MS) {
    await world.sleep(Math.min(left, ROUND_MS));
    await check(world);
    if (ms > 0) await playControllers(world, eager);
  }
}

/** `faults` are the steps that need the run's own machinery. Each step is a weight and a function. */
export async function takeSteps(world, faults, goesOn) {
  const steps = Object.entries({
    ...CLUSTER_STEPS,
    ...SERVICE_STEPS,
    ...NODE_STEPS,
    ...SECOND_NAMESPACE_STEPS,
    ...DRIFT_STEPS,
    ...LIFECYCLE_STEPS,
    ...faults,
  });
  const weighted = steps.flatMap(([name, [weight, step]]) =>
    Array(weight * world.random.pick(world.emphases)).fill({ name, step }),
  );
  const take = async ({ name, step }) => {
    const done = await world.unlessRefused(step(world));
    if (done) world.took(name, done);
    return done;
  };
  if (nodesOf(world).length === 0) await addNodes(world, world.random.between(1, 4));
  for (let count = 0; count < 2; count++) await take({ name: 'create a source', step: createSource });
  await wait(world, world.random.pick([0, 240_000]));
  for (let count = 0; goesOn(count); count++) {
    // Many a step finds nothing to act on.
    for (let tries = 0; tries < MOST_TRIES; tries++) if (await take(world.random.pick(weighted))) break;
    await wait(world, world.random.pick(GAPS_MS));
  }
}

/** Undoes whatever rightly keeps the agent from acting. */
export async function stopFaults(world) {
  const { api, recorder, unlessRefused } = world;
  world.note('faults stop');
  recorder.setFaults({});
  for (const target of recorder.backends.stopped) recorder.setStopped(target, false);
  await withdrawMistakes(world);
  for (const source of recorder.sources()) {
    const { object } = source;
    const hosted = object.kind === 'HostedControlPlane';
    const annotations = { [PAUSED]: null, [RELEASED]: null, [SYNC]: hosted ? 'manage' : annotation(object, SYNC) };
    await unlessRefused(api.patch(object, { metadata: { annotations }, spec: hosted ? { pausedUntil: null } : {} }));
    if (!isCluster(object)) continue;
    if (source.paused) await unlessRefused(api.patch(capiCluster(object), { spec: { paused: false } }));
    const entries = entriesOf(object).map((entry) => corrected(entry, object.kind === 'IBMVPCCluster'));
    if (object.spec.loadBalancers ?? object.spec.network) await unlessRefused(setEntries(world, source, entries));
  }
}

function corrected(stored, isVpc) {
  const entry = structuredClone(stored);
  entry.additionalListeners = withoutRepeats(entry.additionalListeners);
  if (isVpc && !entry.additionalListeners.some(({ port }) => port === API_PORT)) toggleListener(entry, API_PORT, true);
  for (const part of [...entry.additionalListeners, ...(entry.backendPools ?? [])]) part.protocol = 'tcp';
  return entry;
}

/** Waits, with no other controller at work, until `find` gives nothing. */
export async function waitUntilNone(world, find, { mostMs, what }) {
  const began = world.clock.now();
  for (await check(world); find().length > 0; await check(world)) {
    if (world.clock.now() - began > mostMs) throw new Violation(`${what}:\n${find().join('\n')}`);
    await world.sleep(ROUND_MS);
  }
}

/** Load balancers that a step holds in maintenance or failure stay so meanwhile. */
export function expectNarrowing(world, mostMs) {
  return waitUntilNone(world, () => overexposed(world.recorder), { mostMs, what: 'Narrowing waits for a lock' });
}

/** Resolves once nothing has differed, and the agent has written nothing, for `quietMs`. Both are on the run's own clock. */
export async function settle(world, { quietMs, mostMs }) {
  const { recorder, clock } = world;
  const began = clock.now();
  for (let quietSince = began; clock.now() - quietSince < quietMs;) {
    const writes = JSON.stringify(recorder.agentWrites);
    await wait(world, ROUND_MS - 1, true);
    const found = differences(recorder);
    if (JSON.stringify(recorder.agentWrites) !== writes) found.push('The agent keeps writing');
    if (found.length > 0) quietSince = clock.now();
    if (quietSince - began > mostMs) throw new Violation(`It does not come to rest:\n${found.join('\n')}`);
  }
}

/** Stops every backend of one route, which no change in Kubernetes shows, and waits until `Serving` does. */
export async function expectOutageReported(world, mostMs) {
  const { recorder, random } = world;
  const route = random.pick(recorder.simulator.traffic().filter(({ serving }) => serving));
  world.note(`the backends of ${route?.name}:${route?.port} stop`);
  for (const { target } of route?.members ?? []) recorder.setStopped(target, true);
  const find = () =>
    recorder
      .sources()
      .filter((source) => !isLost(source, recorder.cloud()))
      .flatMap((source) => servingDifferences(source, recorder).map((text) => `${source.key}: ${text}`));
  await waitUntilNone(world, find, { mostMs, what: 'An outage is not reported' });
}
