// What happens to the Nodes behind Services and hosted control planes, and to the pods on them.
import { node } from '../../agent/support/objects.js';
import { isExcluded, isReadyNode, MEMBER_QUOTA } from '../model/nodes.js';
import { EXCLUDED, keyOf } from '../model/objects.js';

/** Enough to pass a Service's lowered member quota. */
const MOST_NODES = 5;

export const nodesOf = ({ recorder }) => recorder.objects().filter(({ kind }) => kind === 'Node');

export function addNode({ api, serial }, labels) {
  const number = serial();
  return api.create(node(`n${number}`, `10.1.${number >> 7}.${(number % 128) + 1}`, labels));
}

export async function addNodes(world, count) {
  for (let added = 0; added < count; added++) await addNode(world);
}

export function setReady({ api, clock }, chosen, ready) {
  const lastTransitionTime = new Date(clock.now()).toISOString().replace(/\.\d+/, '');
  return api.patchStatus(chosen, {
    conditions: [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime }],
  });
}

/** Writes the Service's EndpointSlice, with one ready pod on each of the Nodes. */
export function placePods({ api, recorder }, { metadata: { namespace, name } }, nodes) {
  const endpoints = nodes.map(({ metadata }, index) => ({
    addresses: [`172.17.0.${index + 1}`],
    nodeName: metadata.name,
    conditions: { ready: true },
  }));
  const slice = {
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { namespace, name: `${name}-pods`, labels: { 'kubernetes.io/service-name': name } },
    addressType: 'IPv4',
    endpoints,
  };
  return recorder.objects().some((it) => keyOf(it) === keyOf(slice))
    ? api.patch(slice, { endpoints })
    : api.create(slice);
}

export const somePodNodes = (world) => [...new Set([1, 2].map(() => world.random.pick(nodesOf(world))))];
const localServices = ({ recorder }) =>
  recorder.objects().filter(({ kind, spec }) => kind === 'Service' && spec.healthCheckNodePort);

/** A step on one Node. Another Node is always left for the pools. */
const onNode = (act) => async (world) => {
  const chosen = world.random.pick(nodesOf(world));
  if (!nodesOf(world).some((it) => it !== chosen && !isExcluded(it))) return false;
  return `${keyOf(chosen)} ${await act(world, chosen)}`;
};

const relabel = (labelsFor) =>
  onNode(async (world, chosen) => {
    const labels = labelsFor(world, chosen);
    await world.api.patch(chosen, { metadata: { labels } });
    return JSON.stringify(labels);
  });

export const NODE_STEPS = {
  'add a Node': [2, async (world) => nodesOf(world).length < MOST_NODES && keyOf(await addNode(world))],
  'delete a Node': [1, onNode(async ({ api }, chosen) => (await api.delete(chosen), 'deleted'))],
  'exclude a Node, or undo that': [
    1,
    relabel(({ random }, chosen) => ({ [EXCLUDED]: isExcluded(chosen) ? random.pick([null, 'false']) : '' })),
  ],
  'make a Node an edge node, or undo that': [
    1,
    relabel((_, { metadata }) => ({ dedicated: metadata.labels.dedicated ? null : 'edge' })),
  ],
  'turn a Node NotReady, or Ready again': [
    2,
    onNode(
      async (world, chosen) => (
        await setReady(world, chosen, !isReadyNode(chosen)),
        `was ready: ${isReadyNode(chosen)}`
      ),
    ),
  ],
  'let a Node flap': [
    1,
    onNode(async (world, chosen) => {
      const ms = world.random.pick([5000, 40_000, 120_000]);
      await setReady(world, chosen, false);
      await world.sleep(ms);
      await setReady(world, chosen, true);
      return `for ${ms} ms`;
    }),
  ],
  'roll the Nodes': [
    1,
    async (world) => {
      const old = nodesOf(world).slice(0, MOST_NODES);
      const ms = world.random.pick([10_000, 60_000, 180_000]);
      for (const each of old) {
        world.note(`  ${keyOf(await addNode(world))} replaces ${keyOf(each)}`);
        await world.sleep(ms);
        await world.api.delete(each);
      }
      return `${old.length}, one every ${ms} ms`;
    },
  ],
  "move a Local Service's pods": [
    2,
    async (world) => {
      const [service, nodes] = [world.random.pick(localServices(world)), somePodNodes(world)];
      if (service) await placePods(world, service, nodes);
      return service && `${keyOf(service)} to ${nodes.map(({ metadata }) => metadata.name)}`;
    },
  ],
  'grow past the member quota, or shrink again': [
    1,
    async (world) => {
      const nodes = nodesOf(world);
      const isLarge = nodes.length > MEMBER_QUOTA;
      if (!isLarge && localServices(world).length === 0) return false;
      if (!isLarge) await addNodes(world, MEMBER_QUOTA + 5 - nodes.length);
      else for (const each of nodes.slice(0, -MOST_NODES)) await world.api.delete(each);
      return `${nodesOf(world).length} Nodes`;
    },
  ],
};
