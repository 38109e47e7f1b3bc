// What users and Cluster API do to clusters and their machines. A step gives false when it finds nothing to act on.
import { capiCluster, CONTROL_PLANE, MANAGE, OWN, powerVs, role, vpc } from '../../agent/support/objects.js';
import {
  API_PORT,
  annotation,
  entriesOf,
  isCluster,
  isDeleting,
  PAUSED,
  SYNC,
  TRUE_ADDRESS,
} from '../model/objects.js';

const MACHINE_FINALIZER = 'example.com/provider';
const PORTS = [22623, 8443, 8080];
const ROLES = ['infra', 'worker'];
const MOST_MACHINES = 5;

export const pickCluster = ({ random, recorder }, test = () => true) =>
  random.pick(recorder.sources().filter((it) => isCluster(it.object) && test(it)));
const isVpcNetwork = ({ object }) => object.kind === 'IBMVPCCluster' && object.spec.network !== undefined;
const hasEntries = (source) => source.object.kind === 'IBMPowerVSCluster' || isVpcNetwork(source);
const pickMachine = (world) => world.random.pick(pickCluster(world)?.machines ?? []);

function newEntry({ random }, isVpc, name, rest) {
  const extra = PORTS.filter(() => random.chance(0.3)).map((port) => ({ port, selector: role(random.pick(ROLES)) }));
  return isVpc
    ? vpc.entry(name, [API_PORT, ...extra], rest)
    : { name, additionalListeners: extra.map((it) => ({ ...it, protocol: 'tcp' })), ...rest };
}

export function setEntries({ api, schema }, { object }, entries) {
  return api.patch(object, (object.kind === 'IBMVPCCluster' ? vpc : powerVs(schema)).withEntries(entries));
}

/** `edit` changes a copy of one entry, and says how. */
async function editEntry(world, test, edit) {
  const source = pickCluster(world, test);
  if (!source) return false;
  const entries = structuredClone(entriesOf(source.object));
  const entry = world.random.pick(entries);
  entry.additionalListeners ??= [];
  const how = edit(entry, source);
  // With no listener at all, a VPC entry gets a default one under another pool's name.
  if (!how || (isVpcNetwork(source) && entry.additionalListeners.length === 0)) return false;
  await setEntries(world, source, entries);
  return `${entry.name} ${how}`;
}

function newAddress({ random, recorder, serial }, key) {
  const inUse = recorder.objects().map((it) => annotation(it, TRUE_ADDRESS));
  // DHCP hands out an address again. Those that end in an odd number go to strangers instead.
  const free = [...recorder.historyOf(key).addresses].filter((it) => /[02468]$/.test(it) && !inUse.includes(it));
  const number = serial();
  return (random.chance(0.2) && random.pick(free)) || `192.168.${number >> 7}.${(number % 128) + 1}`;
}

async function addMachine(world, source) {
  const { random, api, schema, serial } = world;
  const address = newAddress(world, source.key);
  const labels = { role: random.pick(ROLES), ...(random.chance(0.6) && CONTROL_PLANE) };
  const { slot, listeners } = random.pick(source.loadBalancers);
  const listener = isVpcNetwork(source) && random.chance(0.3) && random.pick(listeners);
  const listed = listener
    ? [{ loadBalancer: { name: slot }, pool: { name: listener.pool.name }, port: listener.port }]
    : undefined;
  const shape = source.object.kind === 'IBMVPCCluster' ? vpc : powerVs(schema);
  const machine = shape.machine(source.object, `m${serial()}`, random.chance(0.7) && address, labels, listed);
  Object.assign(machine.metadata, { annotations: { [TRUE_ADDRESS]: address }, finalizers: [MACHINE_FINALIZER] });
  await api.create(machine);
  return `${machine.metadata.name} ${address} of ${source.key} ${JSON.stringify({ ...labels, lists: listed?.[0].pool.name })}`;
}

export async function createCluster(world, namespace) {
  const { random, api, schema, serial, recorder } = world;
  const name = `c${serial()}`;
  const switches = random.pick([OWN, OWN, OWN, MANAGE, MANAGE, MANAGE, {}]);
  const shape = random.pick(['powervs', 'powervs', 'vpc', 'vpc', 'single']);
  const entries = [newEntry(world, shape === 'vpc', `${name}-a`)];
  if (random.chance(0.4)) entries.push(newEntry(world, shape === 'vpc', `${name}-b`, { public: false }));
  const infra =
    shape === 'single'
      ? vpc.single(namespace, name, switches)
      : (shape === 'vpc' ? vpc : powerVs(schema)).cluster(namespace, name, entries, switches);
  if (switches === OWN && entries.length === 1 && random.chance(0.15))
    infra.spec.controlPlaneEndpoint = { host: `api.${name}.example.com`, port: API_PORT };
  await api.create(capiCluster(infra));
  await api.create(infra);
  const source = recorder.sources().find(({ object }) => object.metadata.name === name);
  for (let count = random.between(0, 3); count > 0; count--) world.note(`  ${await addMachine(world, source)}`);
  return `${source.key} ${source.mode} ${shape} ${source.loadBalancers.map(({ slot, listeners }) => `${slot}[${listeners.map(({ port }) => port)}]`)}`;
}

/** Cluster API deletes the Machine first, and its infrastructure machine only once the node is drained. */
export async function drain({ api }, { apiVersion, kind, metadata: { namespace, name, labels } }) {
  const infrastructureRef = { apiGroup: apiVersion.split('/')[0], kind, name };
  const machine = await api.create({
    apiVersion: 'cluster.x-k8s.io/v1beta2',
    kind: 'Machine',
    metadata: { namespace, name, labels, finalizers: [MACHINE_FINALIZER] },
    spec: { clusterName: labels['cluster.x-k8s.io/cluster-name'], infrastructureRef },
  });
  await api.delete(machine);
}

export function toggleListener(entry, port, isVpc, selector) {
  const others = entry.additionalListeners.filter((it) => it.port !== port);
  const adds = others.length === entry.additionalListeners.length;
  const made = isVpc
    ? vpc.entry('', [{ port, selector }])
    : { additionalListeners: [{ port, selector, protocol: 'tcp' }] };
  entry.additionalListeners = adds ? [...others, ...made.additionalListeners] : others;
  if (isVpc)
    entry.backendPools = [
      ...(entry.backendPools ?? []).filter(({ name }) => name !== `p${port}`),
      ...(adds ? made.backendPools : []),
    ];
  return `${adds ? '+' : '-'}${port}`;
}

export const CLUSTER_STEPS = {
  'add or remove a listener': [
    6,
    (world) =>
      editEntry(world, hasEntries, (entry, source) =>
        toggleListener(entry, world.random.pick(PORTS), isVpcNetwork(source), role(world.random.pick(ROLES))),
      ),
  ],
  'change a selector': [
    2,
    (world) =>
      editEntry(world, hasEntries, ({ additionalListeners }) => {
        const listener = world.random.pick(additionalListeners);
        if (listener) listener.selector = world.random.pick([undefined, ...ROLES.map(role)]);
        return listener && `${listener.port} ${listener.selector?.matchLabels.role}`;
      }),
  ],
  'change a monitor': [
    1,
    (world) =>
      editEntry(world, isVpcNetwork, ({ backendPools }) => {
        const pool = world.random.pick(backendPools);
        pool.healthMonitor.delay = world.random.between(5, 20);
        return pool.name;
      }),
  ],
  'repeat a port, or undo that': [
    2,
    (world) =>
      editEntry(world, hasEntries, (entry) => {
        const distinct = withoutRepeats(entry.additionalListeners);
        const repeats = distinct.length === entry.additionalListeners.length;
        entry.additionalListeners = repeats ? [...distinct, ...distinct.slice(0, 1)] : distinct;
        return distinct.length > 0 && (repeats ? 'repeats' : 'corrected');
      }),
  ],
  "take away the endpoint's listener, or change its protocol": [
    2,
    (world) =>
      editEntry(world, isVpcNetwork, (entry) => {
        const listener = entry.additionalListeners.find(({ port }) => port === API_PORT);
        if (!listener || (entry.additionalListeners.length > 1 && world.random.chance(0.5)))
          return toggleListener(entry, API_PORT, true);
        const protocol = listener.protocol === 'http' ? 'tcp' : 'http';
        listener.protocol = entry.backendPools.find(({ name }) => name === listener.defaultPoolName).protocol =
          protocol;
        return protocol;
      }),
  ],
  'add or remove a load balancer': [
    2,
    async (world) => {
      const source = pickCluster(world, (it) => it.mode === 'own' && hasEntries(it) && !it.endpoint.dnsName);
      if (!source) return false;
      const entries = entriesOf(source.object);
      const name = `${source.object.metadata.name}-${world.random.pick(['a', 'b', 'b'])}`;
      const others = entries.filter((entry) => entry.name !== name);
      const next =
        others.length < entries.length
          ? others
          : [...entries, newEntry(world, isVpcNetwork(source), name, { public: name.endsWith('a') })];
      if (next.length > 0) await setEntries(world, source, next);
      return next.length > 0 && `${next.map((entry) => entry.name)}`;
    },
  ],
  'pause or resume a cluster': [
    3,
    async (world) => {
      const source = pickCluster(world, ({ paused }) => paused) ?? pickCluster(world);
      if (!source) return false;
      const byAnnotation = source.paused ? annotation(source.object, PAUSED) !== undefined : world.random.chance(0.3);
      if (byAnnotation)
        await world.api.patch(source.object, { metadata: { annotations: { [PAUSED]: source.paused ? null : '' } } });
      else await world.api.patch(capiCluster(source.object), { spec: { paused: !source.paused } });
      return `${source.key} ${source.paused ? 'resumes' : 'pauses'}`;
    },
  ],
  'switch managing on or off': [
    1,
    async (world) => {
      const source = pickCluster(world, ({ mode }) => mode !== 'own');
      if (source)
        await world.api.patch(source.object, {
          metadata: { annotations: { [SYNC]: source.mode === 'manage' ? null : 'manage' } },
        });
      return source && `${source.key} was ${source.mode}`;
    },
  ],
  'add a machine': [
    6,
    (world) => {
      const source = pickCluster(world, ({ machines, deleting }) => machines.length < MOST_MACHINES && !deleting);
      return source && addMachine(world, source);
    },
  ],
  'delete a machine': [
    5,
    async (world) => {
      const machine = pickMachine(world);
      if (machine) await world.api.delete(machine);
      return machine?.metadata.name;
    },
  ],
  'drain a machine': [
    2,
    async (world) => {
      const machine = pickMachine(world);
      if (machine) await drain(world, machine);
      return machine?.metadata.name;
    },
  ],
  "take the pools out of a machine's spec": [
    1,
    async (world) => {
      const machine = pickCluster(world)?.machines.find(({ spec }) => spec.loadBalancerPoolMembers);
      if (machine) await world.api.patch(machine, { spec: { loadBalancerPoolMembers: null } });
      return machine?.metadata.name;
    },
  ],
  'relabel a machine': [
    5,
    async (world) => {
      const machine = pickMachine(world);
      const labels = {
        role: world.random.pick(ROLES),
        'cluster.x-k8s.io/control-plane': world.random.pick(['', null]),
      };
      if (machine) await world.api.patch(machine, { metadata: { labels } });
      return machine && `${machine.metadata.name} ${JSON.stringify(labels)}`;
    },
  ],
  'give a machine another address': [
    1,
    async (world) => {
      const source = pickCluster(world);
      const machine = world.random.pick(source?.machines.filter((it) => !isDeleting(it)) ?? []);
      if (!machine) return false;
      const address = newAddress(world, source.key);
      await world.api.patch(machine, { metadata: { annotations: { [TRUE_ADDRESS]: address } } });
      await world.api.patchStatus(machine, { addresses: [{ type: 'InternalIP', address }] });
      return `${machine.metadata.name} ${address}`;
    },
  ],
};

export const withoutRepeats = (listeners = []) =>
  listeners.filter(({ port }, index) => listeners.findIndex((it) => it.port === port) === index);
