import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { readFleet } from '../../src/agent/preview/fleet.ts';
import { previewSource } from '../../src/agent/preview/preview.ts';
import { renderPreview } from '../../src/agent/preview/render.ts';
import { storedByApply } from '../../src/audit/apply.ts';
import { applyFiles } from '../../src/audit/over-live.ts';
import { read } from '../../src/model/read.ts';
import { capiCluster, CONTROL_PLANE, node, OWN, role, vpc } from '../agent/support/objects.js';
import { clusterClass, patch, topology, variable } from '../audit/cluster-api.js';
import { flat, lb } from '../rules/objects.js';
import { scratchFolder } from '../support/scratch.js';
import { clientOf, cloudOf, fleetOf, service } from './fleet.js';

const NODES = ['a', 'a', 'b', 'b'].map((pool, i) => node(`n${i}`, `10.1.0.${i + 1}`, { pool }));
const ranges = (...loadBalancerSourceRanges) => [service({}, { loadBalancerSourceRanges }), ...NODES];
const cluster = (listeners, rest) => {
  const infra = vpc.cluster('shop', 'elm', [vpc.entry('elm', [6443, ...listeners], rest)], OWN);
  return [
    infra,
    vpc.machine(infra, 'cp', '10.0.0.1', CONTROL_PLANE),
    vpc.machine(infra, 'w', '10.0.0.2', { role: 'web' }),
  ];
};

/** Syncs `before`, plans `after`, and checks that syncing `after` makes exactly the planned changes. */
async function planned(t, before, after, cloud = cloudOf()) {
  await cloud.sync(before);
  const fleet = await fleetOf(after);
  const source = await previewSource(fleet, cloud.clouds, fleet.requests[0]);
  const [{ changes, ports }] = source.loadBalancers;
  t.same((await cloud.sync(after)).sort(), changes.map(({ action }) => action).sort());
  return { changes, ports, writes: source.writes, text: renderPreview({ sources: [source], orphans: [], writes: 0 }) };
}

t.test('a bulk replace names who joins, and a later one who leaves', async (t) => {
  const on = (pool) => [service({ 'vpc-node-selector': `pool=${pool}` }), ...NODES];
  const { changes, writes, ports, text } = await planned(t, on('a'), on('b'));
  t.same(
    changes.map(({ stage }) => stage),
    [1, 2],
  );
  t.equal(writes, 2);
  t.same(ports, []);
  t.match(text, /\+ member: 10.1.0.3:30443 \(n2\)\n.*n3\)\n {2}Then, .*\n.*\n +- member: 10.1.0.1:30443 \(n0\)/);
});

t.test('old and new subnets', async (t) => {
  const { text } = await planned(t, ranges(), [service({ 'vpc-subnets': 'sandbox-subnet-2' }), ...NODES]);
  t.match(text, '~ subnets: sandbox-subnet-1 -> sandbox-subnet-2');
});

t.test('only clients that could not connect before are newly admitted', async (t) => {
  const { ports } = await planned(t, ranges('10.0.0.0/8'), ranges('10.1.0.0/16', '192.0.2.0/24'));
  t.match(ports, { length: 2, 0: { effect: 'widens', admitted: ['192.0.2.0/24'] }, 1: { effect: 'narrows' } });
  t.match((await planned(t, ranges(), ranges('10.0.0.0/8'))).ports, { length: 1, 0: { effect: 'narrows' } });
});

t.test('the rules of a security group that is yet to be attached decide who connects', async (t) => {
  const cloud = cloudOf();
  const rules = [{ direction: 'inbound', protocol: 'tcp', remote: { cidr_block: '203.0.113.0/24' } }];
  cloud.call('POST', '/security_groups', { name: 'office', vpc: { id: 'sandbox-vpc' }, rules });
  const { ports, changes } = await planned(
    t,
    cluster([]),
    cluster([], { securityGroups: [{ name: 'office' }] }),
    cloud,
  );
  t.match(ports, { length: 1, 0: { port: 6443, effect: 'narrows', message: 'admits only 203.0.113.0/24' } });
  t.match(changes.at(-1), { action: 'remove-rule', stage: 2 });
});

t.test('a listener that is replaced interrupts its port', async (t) => {
  const web = (protocol) => {
    const objects = cluster([{ port: 80, protocol, selector: role('web') }]);
    objects[0].spec.network.loadBalancers[0].backendPools[1].protocol = protocol;
    return objects;
  };
  const { ports, text } = await planned(t, web('tcp'), web('http'));
  t.match(ports, { length: 1, 0: { port: 80, effect: 'interrupted' } });
  t.match(text, '~ protocol: tcp -> http');
});

t.test('one source is read without the machines of others, and asks for the same', async (t) => {
  const [elm, ...machines] = cluster([{ port: 80, selector: role('web') }]);
  const ash = vpc.cluster('shop', 'ash', [vpc.entry('ash', [6443])], OWN);
  const unlabelled = vpc.machine(elm, 'new', '10.0.0.3');
  unlabelled.metadata.labels = { role: 'web' };
  unlabelled.metadata.ownerReferences = [{ kind: 'Cluster', name: 'elm' }];
  const objects = [
    elm,
    capiCluster(elm),
    ...machines,
    unlabelled,
    ash,
    vpc.machine(ash, 'other', '10.0.1.1'),
    ...NODES,
  ];
  const one = await fleetOf(objects);
  const whole = await readFleet(clientOf(objects), one, one.readAt);
  t.same(
    one.requests,
    whole.requests.filter(({ source }) => source.name === 'elm'),
  );
  t.same(
    one.inventory
      .ofKind('IBMVPCMachine')
      .map(({ name }) => name)
      .sort(),
    ['cp', 'new', 'w'],
  );
  t.same(one.inventory.ofKind('Node'), []);
});

t.test('an exported file brings no status, and a port that somebody else added stays', async (t) => {
  const live = service({}, { ports: [443, 8443].map((port) => ({ port, protocol: 'TCP', nodePort: 30000 + port })) });
  Object.assign(live.metadata, { uid: 'live', labels: { team: 'shop' }, finalizers: ['ours'] });
  const file = {
    ...service({}, { ports: [{ port: 443 }] }),
    status: { loadBalancer: { ingress: [{ hostname: 'old' }] } },
  };
  file.metadata.uid = 'exported';
  t.same(storedByApply(file, live), live);
  t.notOk(storedByApply(file, undefined).status);
});

t.test("a topology's variable reaches the infrastructure cluster through the live ClusterClass", async (t) => {
  const path = '/spec/template/spec/loadBalancers/0/additionalListeners/0/port';
  const infrastructure = flat([lb('api', [{ port: 80, protocol: 'tcp' }])]);
  const patches = [patch([{ op: 'replace', path, valueFrom: { variable: 'port' } }])];
  const definitions = clusterClass({ infrastructure, patches, variables: [variable('port', { type: 'integer' })] });
  const stored = { ...infrastructure, metadata: { ...infrastructure.metadata, name: 'oak-x7k2p' } };
  const live = topology({ values: { port: 80 }, infrastructureRef: { kind: stored.kind, name: 'oak-x7k2p' } });
  const file = join(scratchFolder(), 'oak.json');
  writeFileSync(file, JSON.stringify(topology({ values: { port: 8080 } })));
  const all = [...definitions, live, stored];
  for (const { metadata } of all) metadata.namespace ??= 'default';
  const { objects } = await applyFiles(clientOf(all), [file], 'default');
  const infra = objects.find(({ object }) => object.kind === stored.kind);
  t.equal(infra.live, stored);
  t.equal(read(infra.object).entries[0].listeners[0].port, 8080);
});
