// The other controllers of a management cluster. Each round does some of what is due; with `eager`, all of it.
import { poolBody } from '../agent/support/ibm-cloud.js';
import { powerVs, vpc } from '../agent/support/objects.js';
import {
  addressOf,
  annotation,
  API_PORT,
  clusterNameOf,
  isCluster,
  isDeleting,
  isMachine,
  listsPool,
} from './model/sources.js';
import { TRUE_ADDRESS } from './steps/clusters.js';

export async function playControllers(world, eager) {
  const due = () => eager || world.random.chance(0.5);
  await collectGarbage(world, due);
  for (const machine of world.witness.objects().filter(isMachine)) await playMachine(world, machine, due);
  const sources = world.witness.sources();
  const { load_balancers: all } = world.witness.cloud();
  for (const source of sources.filter(({ object, paused, ending }) => isCluster(object) && !paused && !ending)) {
    if (source.mode !== 'own' && due()) await provide(world, source, all);
    if (due()) addMember(world, source, all);
  }
  for (const { id, provisioning_status: state } of all) {
    const owner = world.witness.owners.get(id);
    const abandoned = owner?.by === 'provider' && !sources.some(({ key }) => key === owner.key);
    if (world.held.has(id) && due()) {
      world.held.delete(id);
      world.witness.control((simulator) => simulator.setState(id, 'active'));
    } else if (state === 'active' && (abandoned || (world.squatters.has(id) && (eager || world.random.chance(0.1)))))
      world.witness.write('provider', 'DELETE', `/load_balancers/${id}`);
  }
}

/** The namespace controller, the garbage collector, and Cluster API once a cluster's infrastructure is going. */
async function collectGarbage({ witness, api, unlessRefused }, due) {
  const all = witness.objects();
  const terminating = all
    .filter((it) => it.kind === 'Namespace' && isDeleting(it))
    .map(({ metadata }) => metadata.name);
  const infra = (name) => all.find((it) => isCluster(it) && it.metadata.name === name);
  for (const object of all.filter((it) => !isDeleting(it))) {
    const { namespace, name, ownerReferences: [owner] = [] } = object.metadata;
    const cluster = isMachine(object) && infra(clusterNameOf(object));
    const goes =
      terminating.includes(namespace) ||
      (owner && !all.some(({ metadata }) => metadata.uid === owner.uid)) ||
      (isMachine(object) && (!cluster || isDeleting(cluster))) ||
      (object.kind === 'Cluster' && !infra(name));
    if (goes && due()) await unlessRefused(api.delete(object));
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
  { witness, api, schema, unlessRefused },
  { key, object, loadBalancers, invalid, endpoint },
  all,
) {
  const made = loadBalancers.map(({ slot }) =>
    all.find(({ id }) => witness.owners.get(id)?.key === key && witness.owners.get(id).slot === slot),
  );
  for (const { slot, listeners, public: open } of loadBalancers.filter((_, index) => !made[index] && !invalid)) {
    const created = witness.write('provider', 'POST', '/load_balancers', {
      name: slot,
      is_public: open,
      subnets: [{ id: 'sandbox-subnet-1' }],
      pools: listeners.map(({ pool, protocol }) => ({ ...poolBody(pool.name), protocol })),
      listeners: listeners.map(({ port, protocol, pool }) => ({ port, protocol, default_pool: { name: pool.name } })),
    });
    if (created) witness.owners.set(created.id, { key, slot, by: 'provider' });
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

/** One member a round. PowerVS fills every pool that has its listener; VPC only those that a machine lists. */
function addMember({ witness }, { key, object, loadBalancers, machines }, all) {
  for (const actual of all.filter(
    ({ id, provisioning_status: state }) => witness.owners.get(id)?.key === key && state === 'active',
  )) {
    const { slot, listeners = [] } = loadBalancers.find((it) => it.slot === witness.owners.get(actual.id).slot) ?? {};
    for (const { port, pool: wanted } of listeners) {
      const pool = actual.pools.find(({ name }) => name === wanted.name);
      const joins = (machine) =>
        wanted.members.includes(`${addressOf(machine)}:${port}`) &&
        !isDeleting(machine) &&
        (object.kind === 'IBMPowerVSCluster' || listsPool(machine, slot, wanted.name));
      const absent =
        pool &&
        machines
          .filter(joins)
          .map(addressOf)
          .find((address) => !pool.members.some(({ target }) => target === address));
      if (absent)
        return witness.write('provider', 'POST', `/load_balancers/${actual.id}/pools/${pool.id}/members`, {
          port,
          target: { address: absent },
        });
    }
  }
}
