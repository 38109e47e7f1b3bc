// Records what a release stores and builds, as a fixture for the upgrade tests:
//
//   node --import tsx test/upgrade/capture.js BUILT_CHECKOUT_OF_THE_RELEASE
//
// The folder test/upgrade/VERSION must hold a policy.yaml, and a manifests.yaml with faults that the policy speaks of.
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { dump, loadAll } from 'js-yaml';
import { run } from '../../src/sandbox/run.ts';
import { ibmCloud } from '../agent/support/ibm-cloud.js';
import { capiCluster, CONTROL_PLANE, MANAGE, node, OWN, powerVs, role, vpc } from '../agent/support/objects.js';
import { connectApi } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { sandboxCommand } from '../support/sandbox-command.js';
import { scratchFolder } from '../support/scratch.js';
import { simulatorControls } from '../support/simulator-controls.js';
import { policyMeaning } from './policy-meaning.js';

const checkout = resolve(process.argv[2]);
const cli = join(checkout, 'dist/lbwarden.js');
const version = (await run(process.execPath, [cli, '--version'], {})).trim();
const folder = join(import.meta.dirname, version);
const SYNCS = '/apis/lbwarden.dev/v1alpha1/loadbalancersyncs';
const exampleSources = (name) => loadAll(readFileSync(join(checkout, `examples/sources/${name}.yaml`), 'utf8'));
const power = powerVs('ibm-main');

/** One object a line, so that the fixture is small and a diff still shows what changed. */
function save(name, comment, content) {
  const text = dump(JSON.parse(JSON.stringify(content)), { flowLevel: 2, lineWidth: -1, noRefs: true });
  writeFileSync(join(folder, name), `# ${comment} Written by test/upgrade/capture.js; do not edit.\n${text}`);
}

async function connect(sandbox) {
  const shell = async (line) => (await sandbox.shell(line)).stdout.trim();
  const { clusters, users } = JSON.parse(await shell('kubectl config view --raw --flatten -o json'));
  const caFile = join(scratchFolder(), 'ca.crt');
  writeFileSync(caFile, Buffer.from(clusters[0].cluster['certificate-authority-data'], 'base64'));
  const simulatorUrl = await shell('echo $LBWARDEN_SIM_URL');
  const simulator = simulatorControls(simulatorUrl);
  const api = connectApi({ url: clusters[0].cluster.server, caFile, token: users[0].user.token });
  return { api, simulator, cloud: ibmCloud({ simulatorUrl, simulator }) };
}

/** Creates a source of each sort, and returns every object that it made. */
async function createSources({ api, cloud }) {
  const made = [];
  const create = async (...objects) => {
    for (const object of objects) made.push(await api.create(object));
  };
  const machines = (flavour, cluster, subnet, labels) => [
    flavour.machine(cluster, `${cluster.metadata.name}-cp`, `192.168.${subnet}.10`, CONTROL_PLANE),
    flavour.machine(cluster, `${cluster.metadata.name}-worker`, `192.168.${subnet}.20`, labels),
  ];
  const ingress = { port: 443, selector: role('ingress') };

  await create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'fleet' } });
  await create(node('n1', '10.1.0.1'), node('n2', '10.1.0.2', { 'topology.kubernetes.io/zone': 'us-south-3' }));

  // The provider built these two. The agent adds port 443 to the managed one.
  for (const [name, subnet, additionalListeners, annotations] of [
    ['observed', 1],
    ['managed', 2, [ingress], MANAGE],
  ]) {
    const pool = `${name}-api-pool-6443`;
    const loadBalancer = await cloud.create(`${name}-api`, { 6443: pool });
    await cloud.addMember(loadBalancer.name, pool, `192.168.${subnet}.10`, 6443);
    const cluster = power.cluster('fleet', name, [{ name: loadBalancer.name, additionalListeners }], annotations);
    cluster.spec.controlPlaneEndpoint = { host: loadBalancer.hostname, port: 6443 };
    await create(...machines(power, cluster, subnet, { role: 'ingress' }), capiCluster(cluster));
    await create({ ...cluster, status: power.status([loadBalancer]) });
  }

  const entries = [
    { name: 'owned-api', additionalListeners: [ingress] },
    { name: 'owned-internal', public: false, additionalListeners: [{ port: 22623 }] },
  ];
  const ownedPowerVs = power.cluster('fleet', 'owned', entries, OWN);
  await create(...machines(power, ownedPowerVs, 3, { role: 'ingress' }), capiCluster(ownedPowerVs), ownedPowerVs);
  const ownedVpc = vpc.cluster('fleet', 'owned-vpc', [vpc.entry('owned-vpc-api', [6443, ingress])], OWN);
  await create(...machines(vpc, ownedVpc, 4, { role: 'ingress' }), capiCluster(ownedVpc), ownedVpc);

  for (const service of exampleSources('services')) {
    service.metadata.namespace = 'fleet';
    service.spec.loadBalancerSourceRanges = ['198.51.100.0/24', '203.0.113.0/25'];
    await create(service);
  }

  const [namespace, controlPlane, apiServer] = exampleSources('control-plane');
  const published = Object.entries({ 'oauth-openshift': 6443, 'konnectivity-server': 8091, 'ignition-server': 9090 });
  const services = published.map(([name, port]) => ({
    ...apiServer,
    metadata: { ...apiServer.metadata, name },
    spec: { selector: { app: name }, ports: [{ port }] },
  }));
  await create(namespace, apiServer, ...services, controlPlane);
  return made;
}

/** Leaves out what the API server assigns anew. The uid stays, as owner references name it. */
function portable({ metadata, ...object }) {
  const assigned = { creationTimestamp: undefined, managedFields: undefined, resourceVersion: undefined };
  const spec = object.spec && { ...object.spec, clusterIP: undefined, clusterIPs: undefined };
  return { apiVersion: object.apiVersion, kind: object.kind, metadata: { ...metadata, ...assigned }, ...object, spec };
}

async function captureState(connection) {
  const { api, cloud } = connection;
  const made = await createSources(connection);
  const isAtRest = ({ status }) =>
    ['Ready', 'Synced'].every((wanted) =>
      status.conditions.some(({ type, status }) => type === wanted && status === 'True'),
    );
  const syncs = await eventually(async () => {
    const { items } = (await api.request('GET', SYNCS)).body;
    if (items.length < 7 || !items.every(isAtRest)) throw new Error(JSON.stringify(items.map(({ status }) => status)));
    return items;
  });
  const objects = await Promise.all(made.map(api.get));
  for (const type of [
    { apiVersion: 'v1', kind: 'Service' },
    { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy' },
  ]) {
    const all = await api.list({ ...type, metadata: { namespace: 'fleet-egret' } });
    objects.push(...all.filter(({ metadata }) => metadata.ownerReferences).map((item) => ({ ...type, ...item })));
  }
  const { load_balancers, security_groups } = await cloud.state();
  save('state.yaml', `What lbwarden ${version} stored and built.`, {
    objects: [...objects, ...syncs].map(portable),
    securityGroups: security_groups.filter((group) => !group.is_default),
    loadBalancers: load_balancers.map((loadBalancer) => ({
      ...loadBalancer,
      addresses: undefined,
      security_groups: loadBalancer.security_groups.map(({ id }) => id),
    })),
  });
}

save('policy-meaning.yaml', `What policy.yaml meant to lbwarden ${version}.`, await policyMeaning(cli, folder));

const sandbox = sandboxCommand(scratchFolder(), { command: [process.execPath, cli] });
try {
  if (!(await sandbox.ready)) throw new Error(sandbox.output());
  const connection = await connect(sandbox);
  await captureState(connection).finally(connection.api.close);
} finally {
  await sandbox.stop();
}
