// Changes during which clients have to get through.
import assert from 'node:assert/strict';
import { CONTROL_PLANE, node, OWN, role, vpc } from '../../agent/support/objects.js';
import { hostedControlPlane, publishedServices } from '../model/hosted.js';
import { instanceOf } from '../model/nodes.js';
import { addressOf, CHECK_PORT, CHECK_PROTOCOL, EXCLUDED, GROUPS } from '../model/objects.js';
import { addNode, addNodes, nodesOf, placePods, setReady } from '../steps/nodes.js';
import { createService } from '../steps/services.js';
import {
  addMachine,
  annotate,
  assertNoDowntime,
  cluster,
  condition,
  countWrites,
  find,
  LOCK_MS,
  NAMESPACE,
  ports,
  routesOf,
  settled,
  sourceFor,
  targetsOf,
  until,
} from './script.js';

/** A Service that serves, on this many Nodes in all. A Local one has its pod on the first. */
async function service(world, nodes, options) {
  await addNodes(world, nodes - 1);
  const created = await createService(world, NAMESPACE, { name: 'web', ...options });
  await placePods(world, created, nodesOf(world).slice(0, 1));
  await settled(world, 5 * LOCK_MS);
  return created;
}

const narrowsWhile = (state) => async (world) => {
  const web = await service(world, 2);
  const { id } = find(world, 'web');
  world.recorder.control((simulator) => simulator.setState(id, state));
  world.held.add(id);
  await world.api.patch(web, { spec: { loadBalancerSourceRanges: ['203.0.113.0/24'] } });
  await until(world, () => routesOf(world, 'web')[0].source_ranges.join() === '203.0.113.0/24', 5000);
};

export const TRAFFIC = {
  async 'a pool that has lost its listener gets its new members first, in one write'(world, _, agents) {
    await createService(world, NAMESPACE, { name: 'web' });
    await settled(world);
    const { id, listeners } = find(world, 'web');
    agents.stop();
    world.recorder.write('hand', 'DELETE', `/load_balancers/${id}/listeners/${listeners[0].id}`);
    await world.api.delete(nodesOf(world)[0]);
    await addNodes(world, 2);
    await world.sleep(2 * LOCK_MS);
    const writes = countWrites(world);
    agents.start();
    await until(world, () => writes() > 0);
    assert.deepEqual(find(world, 'web').listeners, [], 'The listener came before its members');
    await settled(world);
    assert.equal(writes(), 2);
  },

  async 'no pool of a 6-port Service on 12 nodes falls under half while a node is replaced every 3 locks'(world) {
    await service(world, 12, { ports: ports(6) });
    for (const old of nodesOf(world)) {
      await addNode(world);
      await world.api.delete(old);
      for (let waited = 0; waited < 3 * LOCK_MS; waited += 5000) {
        for (const { pool, members } of routesOf(world, 'web')) {
          const live = members.filter(({ answers }) => answers).length;
          assert.ok(live >= 4, `Pool ${pool} has ${live} of 8 live members`);
        }
        await world.sleep(5000);
      }
    }
  },

  async 'a node that turns NotReady and back costs no write, for a control plane and 30 Services'(world) {
    await addNodes(world, 11);
    for (const published of publishedServices(NAMESPACE, 'NodePort')) await world.api.create(published);
    await world.api.create(hostedControlPlane(NAMESPACE, 'heron'));
    for (let index = 0; index < 30; index++)
      await createService(world, NAMESPACE, { name: `web-${index}`, ports: ports(2) });
    await settled(world, 10 * LOCK_MS);
    const [writes, [first]] = [countWrites(world), nodesOf(world)];
    await setReady(world, first, false);
    await world.sleep(240_000);
    await setReady(world, first, true);
    await world.sleep(120_000);
    assert.equal(writes(), 0, `It cost ${writes()} writes`);
  },

  async 'a node that stays NotReady is replaced after five minutes, in one write'(world) {
    await service(world, 12);
    const [writes, [first]] = [countWrites(world), nodesOf(world)];
    await setReady(world, first, false);
    await world.sleep(290_000);
    assert.equal(writes(), 0, 'It was replaced too early');
    await until(world, () => !targetsOf(world, 'web').includes(addressOf(first)), 30_000);
    await setReady(world, first, true);
    await settled(world);
    assert.equal(writes(), 1, `It cost ${writes()} writes`);
  },

  async 'NotReady nodes are replaced at once when under half of the pool is healthy'(world) {
    await service(world, 14);
    const members = nodesOf(world).filter((it) => targetsOf(world, 'web').includes(addressOf(it)));
    for (const each of members.slice(0, 5)) await setReady(world, each, false);
    await until(
      world,
      () => routesOf(world, 'web')[0].members.filter(({ answers }) => answers).length >= 4,
      2 * LOCK_MS,
    );
  },

  async 'one NotReady edge node evicts no member'(world) {
    await service(world, 4);
    const writes = countWrites(world);
    const [last] = nodesOf(world).slice(-1);
    await setReady(world, last, false);
    await world.api.patch(last, { metadata: { labels: { dedicated: 'edge' } } });
    await settled(world);
    assert.equal(writes(), 0, `It cost ${writes()} writes`);
    assertNoDowntime(world);
  },

  async 'a new health check port blocks no check of a 9-port Service'(world) {
    const web = await service(world, 3, {
      ports: ports(9),
      annotations: { [CHECK_PROTOCOL]: 'tcp', [CHECK_PORT]: '10256' },
    });
    await annotate(world, web, { [CHECK_PORT]: '10254' });
    await settled(world);
    assertNoDowntime(world);
  },

  async 'going from Local to Cluster blocks no check of a 9-port Service'(world) {
    const web = await service(world, 3, { ports: ports(9), externalTrafficPolicy: 'Local' });
    await world.api.patch(web, { spec: { externalTrafficPolicy: 'Cluster' } });
    await settled(world);
    assertNoDowntime(world);
  },

  async 'a listener moves to a pool of another name with no downtime'(world) {
    const entry = vpc.entry('c-a', [6443, 8443]);
    const infra = await cluster(world, vpc.cluster(NAMESPACE, 'c', [entry], OWN), [CONTROL_PLANE]);
    await world.api.patch(infra, vpc.withEntries([JSON.parse(JSON.stringify(entry).replaceAll('p8443', 'renamed'))]));
    await settled(world);
    assert.equal(routesOf(world, 'c-a')[1].pool, 'renamed');
    assertNoDowntime(world);
  },

  async 'a Local Service that grows past 50 nodes follows its pods'(world) {
    const web = await service(world, 48, { externalTrafficPolicy: 'Local' });
    await addNodes(world, 12);
    await settled(world, 3 * LOCK_MS);
    const [first, last] = [nodesOf(world)[0], nodesOf(world).at(-1)];
    await placePods(world, web, [first, last]);
    await world.sleep(2 * LOCK_MS);
    await placePods(world, web, [last]);
    await world.api.delete(first);
    await settled(world, 3 * LOCK_MS);
    assertNoDowntime(world);
  },

  async 'a control plane member leaves while a worker joins every 0.5 s, at 300 ms of latency'(world, { injected }) {
    const entry = vpc.entry('c-a', [6443]);
    const infra = await cluster(world, vpc.cluster(NAMESPACE, 'c', [entry], OWN), [CONTROL_PLANE, CONTROL_PLANE]);
    const [leaving] = sourceFor(world, infra).machines;
    injected.cloudLatencyMs = 300;
    await world.api.delete(leaving);
    for (let count = 0; count < 40; count++) {
      await addMachine(world, infra, role('worker').matchLabels);
      await world.sleep(500);
    }
    assert.ok(!targetsOf(world, 'c-a').includes(addressOf(leaving)), 'The member is still there after 20 s');
  },

  async 'a node without an instance id holds no excluded node in a network load balancer'(world) {
    await service(world, 3, { name: 'network' });
    const [first] = nodesOf(world);
    await world.api.create({ ...node('joining', '10.2.0.1'), spec: {} });
    await world.api.patch(first, { metadata: { labels: { [EXCLUDED]: '' } } });
    await until(world, () => !targetsOf(world, 'network').includes(instanceOf(first)), LOCK_MS);
  },

  async 'exclude-from-external-load-balancers=false excludes no node'(world) {
    const included = await addNode(world, { [EXCLUDED]: 'false' });
    await service(world, 1);
    assert.ok(targetsOf(world, 'web').includes(addressOf(included)), 'The node is no member');
  },

  '0.0.0.0/0 goes while the load balancer is locked': narrowsWhile('maintenance_pending'),
  '0.0.0.0/0 goes while the load balancer is failed': narrowsWhile('failed'),

  async 'one of four security groups is swapped, and no client of both is shut out'(world) {
    const web = await service(world, 2, { annotations: { [GROUPS]: 'users-1,users-2,users-3,users-4' } });
    await annotate(world, web, { [GROUPS]: 'users-6,users-2,users-3,users-4' });
    await until(world, () => {
      assert.ok(routesOf(world, 'web')[0].source_ranges.includes('203.0.113.0/24'), '203.0.113.0/24 is shut out');
      return find(world, 'web').security_groups.some(({ name }) => name === 'users-6');
    });
    assert.deepEqual(
      world.recorder.simulator.requests().filter(({ status }) => status === 400),
      [],
    );
  },

  async "Serving stays false when the endpoint's load balancer is lost and then leaves the spec"(world) {
    const entries = [vpc.entry('c-a', [6443]), vpc.entry('c-b', [6443], { public: false })];
    const infra = await cluster(world, vpc.cluster(NAMESPACE, 'c', entries, OWN), [CONTROL_PLANE]);
    world.recorder.write('hand', 'DELETE', `/load_balancers/${find(world, 'c-a').id}`);
    await world.api.patch(infra, vpc.withEntries(entries.slice(1)));
    await settled(world);
    assert.equal(condition(world, infra, 'Serving').status, 'False');
  },

  async 'Serving turns false and names the port when every member of the API pool is faulted'(world) {
    const infra = await cluster(world, vpc.cluster(NAMESPACE, 'c', [vpc.entry('c-a', [6443])], OWN), [
      CONTROL_PLANE,
      CONTROL_PLANE,
    ]);
    assert.equal(condition(world, infra, 'Serving')?.status, 'True');
    for (const target of targetsOf(world, 'c-a')) world.recorder.setStopped(target, true);
    await until(world, () => condition(world, infra, 'Serving').status === 'False', 320_000);
    assert.match(condition(world, infra, 'Serving').message, /6443/);
  },
};
