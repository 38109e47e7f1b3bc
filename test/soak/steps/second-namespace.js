// What the users of one namespace write, by mistake or not, that points at the load balancers of another.
import { capiCluster, CONTROL_PLANE, MANAGE, powerVs } from '../../agent/support/objects.js';
import { FAR_SUBNET } from '../model/network.js';
import { annotation, GROUPS, RIVAL, SUBNETS, TRUE_ADDRESS } from '../model/objects.js';
import { createService, patching } from './services.js';

export const SECOND_NAMESPACE = 'soak-second';
export const RIVAL_ADDRESS = '192.168.200.1';

const find = ({ recorder }, wantedKind, name) =>
  recorder.objects().find(({ kind, metadata }) => kind === wantedKind && metadata.name === name);

async function createNamespace(world) {
  if (!find(world, 'Namespace', SECOND_NAMESPACE))
    await world.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: SECOND_NAMESPACE } });
}

/** A managed cluster with one control plane machine, for which the provider makes no load balancer. */
export async function createRival(world) {
  const shape = powerVs(world.schema);
  const rival = shape.cluster(SECOND_NAMESPACE, RIVAL, [{ name: 'rival-a' }], MANAGE);
  const machine = shape.machine(rival, 'rival-machine', RIVAL_ADDRESS, CONTROL_PLANE);
  machine.metadata.annotations = { [TRUE_ADDRESS]: RIVAL_ADDRESS };
  await createNamespace(world);
  for (const object of [capiCluster(rival), rival, machine]) await world.unlessRefused(world.api.create(object));
}

/** The rival's spec points to the load balancer, and its provider records that. Without one, the claim is withdrawn. */
export async function claimAsRival(world, loadBalancer) {
  const rival = find(world, 'IBMPowerVSCluster', RIVAL);
  if (!rival) return;
  const shape = powerVs(world.schema);
  const id = loadBalancer?.id;
  const reference = world.schema === 'ibm-main' ? { type: 'Reference', reference: { id } } : { id };
  await world.api.patch(
    rival,
    id ? { spec: { loadBalancers: [reference] } } : shape.withEntries([{ name: 'rival-a' }]),
  );
  await world.api.patchStatus(rival, { loadBalancers: null });
  if (id) await world.api.patchStatus(rival, shape.status([loadBalancer]));
}

const otherMark = ({ random, recorder }, key) =>
  random.pick(recorder.cloud().security_groups.filter(({ name }) => (recorder.keyMarkedBy(name) ?? key) !== key));

/** Takes back whatever these steps wrote. */
export async function withdrawMistakes(world) {
  await world.unlessRefused(claimAsRival(world));
  for (const { object } of world.recorder.sources()) {
    const groups = annotation(object, GROUPS)?.startsWith('users-') ? undefined : null;
    if (object.kind === 'Service')
      await world.unlessRefused(
        world.api.patch(object, { metadata: { annotations: { [GROUPS]: groups, [SUBNETS]: null } } }),
      );
  }
}

export const SECOND_NAMESPACE_STEPS = {
  "claim another namespace's load balancer, or withdraw the claim": [
    2,
    async (world) => {
      const { random, recorder } = world;
      const isRecorded = ({ id }) =>
        recorder.sources().some(({ sync }) => JSON.stringify(sync?.spec ?? {}).includes(id));
      const victim = random.chance(0.8) ? random.pick(recorder.cloud().load_balancers.filter(isRecorded)) : undefined;
      if (victim && !find(world, 'IBMPowerVSCluster', RIVAL)) await createRival(world);
      await claimAsRival(world, victim);
      return victim?.name ?? (find(world, 'IBMPowerVSCluster', RIVAL) && 'withdrawn');
    },
  ],
  "create a Service with another source's mark, or in another VPC": [
    1,
    async (world) => {
      const mark = world.random.chance(0.6) && otherMark(world, `Service/${SECOND_NAMESPACE}/careless`);
      const annotations = mark ? { [GROUPS]: mark[world.random.pick(['id', 'name'])] } : { [SUBNETS]: FAR_SUBNET };
      await createNamespace(world);
      await createService(world, SECOND_NAMESPACE, { name: 'careless', annotations });
      return JSON.stringify(annotations);
    },
  ],
  "give a Service another source's mark, or a subnet of another VPC": [
    1,
    patching('Service', ({ metadata }, world) => {
      const mark = world.random.chance(0.6) && otherMark(world, `Service/${metadata.namespace}/${metadata.name}`);
      return { metadata: { annotations: mark ? { [GROUPS]: mark.name } : { [SUBNETS]: FAR_SUBNET } } };
    }),
  ],
};
