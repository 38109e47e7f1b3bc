import t from 'tap';
import { explain } from '../../src/agent/explain/explain.ts';
import { renderExplanation } from '../../src/agent/explain/render.ts';
import { NO_CREDENTIALS } from '../../src/agent/clouds.ts';
import { read } from '../../src/model/read.ts';
import { parsePolicy } from '../../src/rules/parse-policy.ts';
import { capiCluster, CONTROL_PLANE, MANAGE, node, OWN, role, vpc } from '../agent/support/objects.js';
import { cloudOf, fleetOf, service } from './fleet.js';

const withMetadata = (object, more) => ({ ...object, metadata: { ...object.metadata, ...more } });
const DELETING = { deletionTimestamp: '2027-01-01T00:00:00Z' };

/** Explains the first of `objects`. */
async function explained(objects, { clouds = () => NO_CREDENTIALS, port, ...settings } = {}) {
  const resource = read(objects[0]);
  return explain(await fleetOf(objects, settings), clouds, { key: resource, resource, port, knowsSettings: true });
}

const elm = vpc.cluster('shop', 'elm', [vpc.entry('elm', [6443, { port: 22, selector: role('bootstrap') }])], OWN);
const machine = (labels, address = '10.0.0.9') => vpc.machine(elm, 'm', address, labels);
const owner = (labels, more) => ({
  apiVersion: 'cluster.x-k8s.io/v1beta2',
  kind: 'Machine',
  metadata: { ...machine(labels).metadata, ...more },
  spec: { clusterName: 'elm', infrastructureRef: { kind: 'IBMVPCMachine', name: 'm' } },
});
const BOOT = { role: 'bootstrap' };

const MACHINES = {
  'the label is on the Machine': [
    [machine(), owner(BOOT)],
    /is on Machine m/,
    /ibmvpcmachine m -n shop role=bootstrap/,
  ],
  'the value is a letter off': [[machine({ role: 'bootstap' })], /role=bootstap.*almost the same/, /role=bootstrap/],
  'the value differs in case': [[machine({ role: 'BOOTSTRAP' })], /almost the same/],
  'the key is a letter off': [[machine({ roles: 'bootstrap' })], /has roles=bootstrap but no label role/],
  'it has no address': [[machine(BOOT, '')], /selected, but has no address yet/],
  'it is being deleted': [[withMetadata(machine(BOOT), DELETING)], /m is being deleted/],
  'its Machine is being deleted': [[owner({}, DELETING), machine(BOOT)], /as Machine m is being deleted/],
  'it lacks the label of its cluster': [[owner(), withMetadata(machine(), { labels: BOOT })], /no label cluster.x/],
  'only its copy of the control plane label is set': [[machine(CONTROL_PLANE), owner()], /Machine m decides/],
  'its infrastructure machine is missing': [[owner()], /IBMVPCMachine m, which does not exist/],
};
for (const [name, [objects, message, fix = /./]] of Object.entries(MACHINES)) {
  t.test(`a machine is left out as ${name}`, async (t) => {
    t.match((await explained([...objects, elm, capiCluster(elm)])).firstBroken, { status: 'broken', message, fix });
  });
}

t.test('a pool that is not meant for a machine is a fault only if no pool is', async (t) => {
  t.equal((await explained([machine(BOOT), elm])).firstBroken, undefined);
  const { firstBroken } = await explained([machine({ role: 'worker' }), elm]);
  t.match(firstBroken, { status: 'excluded', message: /has role=worker, and the selector asks for role=bootstrap$/ });
});

const n = (labels) => node('z', '10.1.0.9', labels);
const other = (labels) => node('a', '10.1.0.1', labels);
const many = Array.from({ length: 50 }, (_, i) => node(`a${i}`, `10.1.1.${i + 1}`));
const NODES = {
  excluded: [[n({ 'node.kubernetes.io/exclude-from-external-load-balancers': '' })], {}, /excluded by the label/],
  'not an edge node': [[n(), other({ dedicated: 'edge' })], {}, /not an edge node/],
  "past its zone's quota": [[n(), other()], { 'vpc-member-quota': '1' }, /past the quota.*zone us-south-1/],
  "past the cloud's quota": [[n(), ...many], { 'vpc-member-quota': 'max' }, /at most 50 members/],
  'in another zone': [[n()], { zone: 'us-south-2' }, /is in zone us-south-1/],
  'a letter off the selector': [[n({ pool: 'ingres' })], { 'vpc-node-selector': 'pool=ingress' }, /almost the same/],
  'without an address': [[{ ...n(), status: {} }], {}, /no address yet/],
  'about to be scaled down': [
    [{ ...n(), spec: { taints: [{ key: 'ToBeDeletedByClusterAutoscaler' }] } }],
    {},
    /autoscaler/,
  ],
};
for (const [name, [nodes, options, message]] of Object.entries(NODES)) {
  t.test(`a node is left out as it is ${name}`, async (t) => {
    t.match((await explained([...nodes, service(options)])).firstBroken, { step: 'pool', message, fix: /./ });
  });
}

const noSsh = { id: 'no-ssh', for: 'listener', require: 'listener.port != 22', message: 'No SSH', fix: 'drop it' };
const HOLDS = {
  'it is paused': [[capiCluster(elm, { paused: true })], {}, /set spec.paused to false on Cluster elm/],
  'writes are off': [[], { writeNamespaces: [] }, /agent.writeNamespaces/],
  'a custom rule forbids it': [
    [],
    { policy: parsePolicy({ version: 1, customRules: [noSsh] }) },
    /drop it.*\[no-ssh\]/,
  ],
};
for (const [name, [more, settings, fix]] of Object.entries(HOLDS)) {
  t.test(`a new listener is missing as ${name}`, async (t) => {
    const { sync, clouds } = cloudOf();
    const machines = [machine(BOOT), vpc.machine(elm, 'cp', '10.0.0.1', CONTROL_PLANE)];
    await sync([vpc.cluster('shop', 'elm', [vpc.entry('elm', [6443])], OWN), ...machines]);
    const { firstBroken } = await explained([elm, ...machines, ...more], { clouds, ...settings });
    t.match(firstBroken, { step: 'rule', where: 'Port 22 of load balancer elm', fix });
  });
}

t.test('a Service that serves has every link, and a port that it lacks is named', async (t) => {
  const { sync, clouds } = cloudOf();
  const objects = [service(), n()];
  await sync(objects);
  const { sources, firstBroken } = await explained(objects, { clouds });
  t.equal(firstBroken, undefined);
  t.same(
    sources[0].listeners[0].links.map(({ step, status }) => `${step} ${status}`),
    ['spec', 'load-balancer', 'rule', 'listener', 'pool', 'member', 'health'].map((step) => `${step} ok`),
  );
  t.match((await explained(objects, { clouds, port: 22 })).firstBroken.message, 'no listener on port 22, only on 443');
  const added = await explained([other(), ...objects], { clouds });
  t.match(added.firstBroken, { step: 'member', message: 'no member 10.1.0.1:30443' });
});

t.test('without credentials or a LoadBalancerSync, it claims nothing of the cloud', async (t) => {
  const text = renderExplanation(await explained([service(), n()]));
  t.match(text, 'The cloud was not read (there are no cloud credentials), so this is from the spec alone');
  t.match(text, /No link is broken, but some could not be checked\.$/);
});

t.test('a source that the agent leaves alone says why, with its text kept on one line', async (t) => {
  const { firstBroken } = await explained([service({}, { loadBalancerClass: undefined })]);
  t.match(firstBroken, { message: /cloud's own controller/, fix: /loadBalancerClass.*migrate\.md/ });
  const foreign = withMetadata(elm, { annotations: { 'cluster.x-k8s.io/managed-by': 'a\u001b[2Jb' } });
  t.match(renderExplanation(await explained([foreign])), 'its manager is a\\u001b[2Jb');
});

t.test('a HostedCluster is explained route by route, and names a Service that has no node port', async (t) => {
  const hosts = { APIServer: 'api', OAuthServer: 'oauth' };
  const services = Object.entries(hosts).map(([name, host]) => ({
    service: name,
    servicePublishingStrategy: { type: 'Route', route: { hostname: `${host}.example.com` } },
  }));
  const hosted = (kind, namespace, annotations) => ({
    apiVersion: 'hypershift.openshift.io/v1beta1',
    kind,
    metadata: { namespace, name: 'heron', annotations },
    spec: { platform: { type: 'IBMCloud' }, services },
  });
  const heron = hosted('HostedCluster', 'clusters', MANAGE);
  const controlPlane = hosted('HostedControlPlane', 'clusters-heron', {
    'hypershift.openshift.io/cluster': 'clusters/heron',
  });
  const api = {
    ...service({}, { type: 'NodePort', loadBalancerClass: undefined }),
    metadata: { namespace: 'clusters-heron', name: 'kube-apiserver' },
  };
  t.match((await explained([heron])).firstBroken.message, 'has no HostedControlPlane in namespace clusters-heron');
  const { sync, clouds } = cloudOf();
  await sync([controlPlane, heron, api, n()]);
  const explanation = await explained([heron, controlPlane, api, n()], { clouds });
  t.match(explanation.sources[0].listeners.at(-1).links[0].message, 'HostedControlPlane heron routes this host name');
  t.match(explanation.firstBroken, {
    where: /^Port 443 for oauth.example.com/,
    message: /Service oauth-openshift has no node port yet/,
  });
});
