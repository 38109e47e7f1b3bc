// How sources come, go, move and lose what Kubernetes knew of them.
import { capiCluster, FINALIZER, powerVs } from '../../agent/support/objects.js';
import { annotation, FOR_MOVE, isDeleting, keyOf, RELEASED, RETAIN } from '../model/objects.js';
import { createCluster, pickCluster } from './clusters.js';
import { SECOND_NAMESPACE } from './second-namespace.js';
import { createControlPlane, createSomeService } from './services.js';

const pickSource = ({ random, recorder }, test = () => true) => random.pick(recorder.sources().filter(test));
const liveNamespaces = ({ recorder }) =>
  recorder
    .objects()
    .filter((it) => it.kind === 'Namespace' && !isDeleting(it) && it.metadata.name !== SECOND_NAMESPACE);

export async function createSource(world) {
  const { random, recorder, api, serial, mostSources } = world;
  if (recorder.sources().length >= mostSources) return false;
  const shared = random.chance(0.6) && random.pick(liveNamespaces(world));
  const { metadata } =
    shared || (await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: `soak-${serial()}` } }));
  return random.pick([
    createCluster,
    createCluster,
    createCluster,
    createCluster,
    createSomeService,
    createSomeService,
    createSomeService,
    createControlPlane,
  ])(world, metadata.name);
}

/** As clusterctl or a backup tool creates it again: with no status, and a new uid. */
export function copyOf({ apiVersion, kind, metadata: { namespace, name, labels, annotations, finalizers }, spec }) {
  return { apiVersion, kind, metadata: { namespace, name, labels, annotations, finalizers }, spec };
}

/** There is one API server here, so the objects leave it first and arrive afterwards. */
async function move(world) {
  const { api, random, sleep, recorder } = world;
  const chosen = pickCluster(
    world,
    ({ deleting, machines, object }) =>
      !deleting &&
      !machines.some(isDeleting) &&
      !recorder.objects().some(({ kind }) => kind === 'Machine') &&
      liveNamespaces(world).some(({ metadata }) => metadata.name === object.metadata.namespace),
  );
  if (!chosen) return false;
  world.note(`  moving ${chosen.key}`);
  const owner = await api.patch(capiCluster(chosen.object), { spec: { paused: true } });
  await sleep(random.pick([0, 5000]));
  const { object, machines, sync } = recorder.sources().find(({ key }) => key === chosen.key);
  const objects = [owner, object, ...machines];
  for (const each of objects.toReversed()) {
    const dropped = Object.keys(each.metadata.annotations ?? {}).map((key) => [key, null]);
    await api.patch(each, { metadata: { annotations: { ...Object.fromEntries(dropped), [FOR_MOVE]: '' } } });
    await api.delete(each);
    await sleep(random.pick([0, 0, 3000]));
    await world.unlessRefused(api.patch(each, { metadata: { finalizers: null } }));
  }
  if (sync) await api.delete(sync);
  await sleep(random.pick([0, 30_000]));
  for (const each of objects) {
    const { apiVersion, kind, metadata } = await api.create(copyOf(each));
    if (each === object && sync && random.chance(0.7)) {
      const moved = copyOf(sync);
      moved.metadata.ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
      await world.unlessRefused(api.create(moved));
    }
    await sleep(random.pick([0, 0, 3000]));
  }
  await api.patch(owner, { spec: { paused: false } });
  return chosen.key;
}

export const LIFECYCLE_STEPS = {
  'create a source': [6, createSource],
  'delete a source': [
    2,
    async (world) => {
      const source = pickSource(world);
      if (source) await world.api.delete(source.object);
      return source?.key;
    },
  ],
  'delete a namespace': [
    1,
    async (world) => {
      const namespace = world.random.pick(liveNamespaces(world));
      if (namespace) await world.api.delete(namespace);
      return namespace?.metadata.name;
    },
  ],
  'set or drop the retain policy': [
    1,
    async (world) => {
      const source = pickSource(world, ({ mode }) => mode === 'own');
      if (source)
        await world.api.patch(source.object, {
          metadata: { annotations: { [RETAIN]: source.retain ? null : 'retain' } },
        });
      return source && `${source.key} ${source.retain ? 'dropped' : 'set'}`;
    },
  ],
  'release a source, or undo that': [
    1,
    async (world) => {
      const source = pickSource(world, ({ released }) => released) ?? pickSource(world);
      if (!source) return false;
      const finalizers = source.object.metadata.finalizers?.filter((it) => it !== FINALIZER);
      await world.api.patch(source.object, {
        metadata: annotation(source.object, RELEASED)
          ? { annotations: { [RELEASED]: null } }
          : { annotations: { [RELEASED]: 'true' }, finalizers },
      });
      return `${source.key} ${source.released ? 'resumes' : 'released'}`;
    },
  ],
  'lose a status': [
    3,
    async (world) => {
      const source = pickSource(world);
      const object = source && world.random.pick([source.object, source.object, source.sync, ...source.machines]);
      if (!object?.status) return false;
      await world.api.patchStatus(object, Object.fromEntries(Object.keys(object.status).map((key) => [key, null])));
      return keyOf(object);
    },
  ],
  "put another source's load balancer into a cluster's status": [
    1,
    async (world) => {
      const { random, recorder, api, schema } = world;
      const source = pickCluster(world, ({ mode, object }) => mode === 'manage' && object.kind === 'IBMPowerVSCluster');
      const victim = random.pick(
        recorder.cloud().load_balancers.filter(({ id }) => recorder.owners.get(id)?.by === 'agent'),
      );
      if (!source || !victim) return false;
      await api.patchStatus(source.object, powerVs(schema).status([{ ...victim, name: source.loadBalancers[0].slot }]));
      return `${source.key} ${victim.name}`;
    },
  ],
  'lose a LoadBalancerSync': [
    2,
    async (world) => {
      const sync = pickSource(world)?.sync;
      if (sync) await world.api.delete(sync);
      return sync && keyOf(sync);
    },
  ],
  'clusterctl move': [2, move],
};
