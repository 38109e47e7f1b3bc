// Scripted cases run under the same oracle as the seeds, and end with the same checks at rest.
import { addNode } from '../steps/nodes.js';
import { LOSSES } from './losses.js';
import { NAMESPACES } from './namespaces.js';
import { PROVIDER } from './provider.js';
import { RACES } from './races.js';
import { LOCK_MS, settled } from './script.js';
import { TRAFFIC } from './traffic.js';

export const CASES = { ...RACES, ...TRAFFIC, ...NAMESPACES, ...LOSSES, ...PROVIDER };

/** Each case starts with one Node. */
export async function playCase(name, world, rig, agents) {
  world.recorder.simulator.configure({ lockMs: LOCK_MS });
  await addNode(world);
  await CASES[name](world, rig, agents);
  await settled(world, LOCK_MS);
}
