// What the scripted cases are written with.
import assert from 'node:assert/strict';
import { capiCluster, powerVs, vpc } from '../../agent/support/objects.js';
import { playControllers } from '../controllers.js';
import { conditionOf, keyOf, TRUE_ADDRESS } from '../model/objects.js';
import { routeText } from '../oracle/traffic.js';
import { servicePort } from '../steps/services.js';

export const NAMESPACE = 'soak-1';
export const LOCK_MS = 60_000;
/** Time for a creation, a resync and a few writes. */
export const AMPLE_MS = 900_000;

export const find = ({ recorder }, name) => recorder.cloud().load_balancers.find((it) => it.name.includes(name));
export const ports = (count) => Array.from({ length: count }, (_, index) => servicePort(8001 + index));
export const byName = (items, name) => items.find((it) => it.name === name);
export const routesOf = (world, name) => world.recorder.simulator.traffic(find(world, name).id);
export const targetsOf = (world, name) => routesOf(world, name)[0].members.map(({ target }) => target);
export const sourceFor = ({ recorder }, object) => recorder.sources().find(({ key }) => key === keyOf(object));
export const condition = (world, object, type) => conditionOf(sourceFor(world, object), type);
export const annotate = ({ api }, object, annotations) => api.patch(object, { metadata: { annotations } });

export async function settled(world, ms = AMPLE_MS) {
  for (let waited = 0; waited < ms; waited += 30_000) {
    await playControllers(world, true);
    await world.sleep(30_000);
  }
}

export async function until({ sleep, clock }, holds, ms = AMPLE_MS) {
  const deadline = clock.now() + ms;
  while (!holds()) {
    assert.ok(clock.now() <= deadline, `Not within ${ms / 1000} s: ${holds}`);
    await sleep(1000);
  }
}

export function addMachine({ api, schema, serial }, infra, labels) {
  const number = serial();
  const address = `192.168.${number >> 7}.${(number % 128) + 1}`;
  const machine = (infra.kind === 'IBMVPCCluster' ? vpc : powerVs(schema)).machine(
    infra,
    `m${number}`,
    address,
    labels,
  );
  machine.metadata.annotations = { [TRUE_ADDRESS]: address };
  return api.create(machine);
}

/** Creates the cluster with a machine for each set of labels, and waits until it has come to rest. */
export async function cluster(world, infra, labels = []) {
  await world.api.create(capiCluster(infra));
  await world.api.create(infra);
  for (const each of labels) await addMachine(world, infra, each);
  await settled(world);
  return infra;
}

/** Starts a count. The result gives the agent's writes to the cloud since then. */
export function countWrites({ recorder }) {
  const before = recorder.agentWrites.cloud;
  return () => recorder.agentWrites.cloud - before;
}

/** Every route serves, and has ever since it first did. */
export function assertNoDowntime({ recorder }) {
  for (const route of recorder.simulator.traffic())
    assert.ok(
      route.serving && route.seconds_not_serving === 0,
      `${routeText(route)} was down for ${route.seconds_not_serving} s`,
    );
}
