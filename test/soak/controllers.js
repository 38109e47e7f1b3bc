// The other controllers of a management cluster. Each round does some of what is due; with `eager`, all of it.
import { poolBody } from '../agent/support/ibm-cloud.js';
import { powerVs, vpc } from '../agent/support/objects.js';
import { PROVIDER_GROUP } from './model/network.js';
import {
  addressOf,
  annotation,
  API_PORT,
  clusterNameOf,
  isCluster,
  isDeleting,
  isMachine,
  listsPool,
  TRUE_ADDRESS,
} from './model/objects.js';

export async function playControllers(world, eager) {
  const due = () => eager || world.random.chance(0.5);
  if (!world.hasControllerManager) await collectGarbage(world, due);
  await playClusterApi(world, due);
  for (const machine of world.recorder.objects().filter(isMachine)) await playMachine(world, machine, due);
  const sources = world.recorder.sources();
  const { load_balancers: all } = world.recorder.cloud();
  for (const source of sources.filter(({ object, paused, deleting }) => isCluster(object) && !paused && !deleting)) {
    if (source.mode !== 'own' && due()) await provide(world, source, all);
    if (due()) await addMember(world, source, all);
  }
  for (const { id, provisioning_status: state } of all) {
    const owner = world.recorder.owners.get(id);
    const abandoned = owner?.by === 'provider' && !sources.some(({ key }) => key === owner.key);
    if (world.held.has(id) && due()) {
      world.held.delete(id);
      world.recorder.control((simulator) => simulator.setState(id, 'active'));
    } else if (state === 'active' && (abandoned || (world.nameTakers.has(id) && (eager || world.random.chance(0.1)))))
      world.recorder.write('provider', 'DELETE', `/load_balancers/${id}`);
  }
}

/** The namespace controller and the garbage collector, for the API server in memory. */
async function collectGarbage({ recorder, api, unlessRefused }, due) {
  const all = recorder.objects();
  const terminating = all
    .filter((it) => it.kind === 'Namespace' && isDeleting(it))
    .map(({ metadata }) => metadata.name);
  for (const object of all.filter((it) => !isDeleting(it))) {
    const { namespace, ownerReferences: [owner] = [] } = object.metadata;
    const goes = terminating.includes(namespace) || (owner && !all.some(({ metadata }) => metadata.uid === owner.uid));
    if (goes && due()) await unlessRefused(api.delete(object));
  }
}

/** Cluster API deletes a drained machine, and the rest of a cluster whose infrastructure is being deleted. */
async function playClusterApi({ recorder, api, unlessRefused }, due) {
  const all = recorder.objects();
  const named = (test, name) => all.find((it) => test(it) && it.metadata.name === name);
  for (const object of all) {
    const { name } = object.metadata;
    const cluster = isMachine(object) && named(isCluster, clusterNameOf(object));
    const goes =
      (isMachine(object) && (!cluster || isDeleting(cluster) || named(({ kind }) => kind === 'Machine', name))) ||
      (object.kind === 'Cluster' && !named(isCluster, name));
    if (goes && !isDeleting(object) && due()) await unlessRefused(api.delete(object));
    if (object.kind === 'Machine' && !named(isMachine, name) && due())
      await unlessRefused(api.patch(object, { metadata: { finalizers: null } }));
  }
}

async function playMachine({ api, unlessRefused }, machine, due) {
  const address = annotation(machine, TRUE_ADDRESS);
  if (isDeleting(machine)) {
    if (due()) await unlessRefused(api.patch(machine, { metadata: { finalizers: null } }));
  } else if (addressOf(machine) !== address && due())
    await unlessRefused(api.patchStatus(machine, { addresses: [{ type: 'InternalIP', address }] }));
}

/** The provider makes each load balancer once, from the spec of that moment, and never looks at its parts again. */
async function provide(
  { recorder, api, schema, unlessRefused },
  { key, object, loadBalancers, invalid, endpoint },
  all,
) {
  const made = loadBalancers.map(({ slot }) =>
    all.find(({ id }) => recorder.owners.get(id)?.key === key && recorder.owners.get(id).slot === slot),
  );
  for (const { slot, listeners, public: open } of loadBalancers.filter((_, index) => !made[index] && !invalid)) {
    const created = recorder.write('provider', 'POST', '/load_balancers', {
      name: slot,
      is_public: open,
      subnets: [{ id: 'sandbox-subnet-1' }],
      security_groups: [{ id: PROVIDER_GROUP }],
      pools: listeners.map(({ pool, protocol }) => ({ ...poolBody(pool.name), protocol })),
      listeners: listeners.map(({ port, protocol, pool }) => ({ port, protocol, default_pool: { name: pool.name } })),
    });
    if (created) recorder.owners.set(created.id, { key, slot, by: 'provider' });
  }
  if (made.includes(undefined)) return;
  const [{ id, hostname }] = made;
  if (!endpoint.host)
    await unlessRefused(api.patch(object, { spec: { controlPlaneEndpoint: { host: hostname, port: API_PORT } } }));
  if (JSON.stringify(object.status ?? {}).includes(id)) return;
  const single = {
    vpc: { id: 'sandbox-vpc', name: 'sandbox-vpc' },
    vpcEndpoint: { address: hostname, loadBalancerIPID: id },
  };
  const vpcStatus = object.spec.network ? vpc.status(made) : single;
  await unlessRefused(
    api.patchStatus(object, object.kind === 'IBMVPCCluster' ? vpcStatus : powerVs(schema).status(made)),
  );
}

/** One member a round. PowerVS fills every pool that has its listener; VPC only those that a machine lists, and records that. */
async function addMember({ recorder, api, unlessRefused }, { key, object, loadBalancers, machines }, all) {
  for (const actual of all.filter(
    ({ id, provisioning_status: state }) => recorder.owners.get(id)?.key === key && state === 'active',
  )) {
    const { slot, listeners = [] } = loadBalancers.find((it) => it.slot === recorder.owners.get(actual.id).slot) ?? {};
    for (const { port, pool: wanted } of listeners) {
      const pool = actual.pools.find(({ name }) => name === wanted.name);
      const joins = (machine) =>
        wanted.members.includes(`${addressOf(machine)}:${port}`) &&
        !isDeleting(machine) &&
        (object.kind === 'IBMPowerVSCluster' || listsPool(machine, slot, wanted.name)) &&
        !pool.members.some(({ target }) => target === addressOf(machine));
      const machine = pool && machines.find(joins);
      if (!machine) continue;
      const body = { port, target: { address: addressOf(machine) } };
      const added = recorder.write('provider', 'POST', `/load_balancers/${actual.id}/pools/${pool.id}/members`, body);
      const loadBalancerPoolMembers = [{ loadBalancer: { id: actual.id }, pool: { id: pool.id }, port }];
      if (added && object.kind === 'IBMVPCCluster')
        await unlessRefused(api.patchStatus(machine, { loadBalancerPoolMembers }));
      return;
    }
  }
}
