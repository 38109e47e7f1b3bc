// What a second namespace can write. No webhook runs here, so the agent has to hold by itself.
import assert from 'node:assert/strict';
import { CONTROL_PLANE, OWN, powerVs, vpc } from '../../agent/support/objects.js';
import { FAR_SUBNET } from '../model/network.js';
import { addressOf, GROUPS, SUBNETS } from '../model/objects.js';
import { addNode } from '../steps/nodes.js';
import { claimAsRival, createRival, RIVAL_ADDRESS, SECOND_NAMESPACE } from '../steps/second-namespace.js';
import { createService } from '../steps/services.js';
import {
  addMachine,
  annotate,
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

const ranges = (count) => Array.from({ length: count }, (_, index) => `100.${64 + (index >> 8)}.${index % 256}.0/24`);
const refusedCalls = ({ recorder }) => recorder.simulator.requests().filter(({ status }) => status === 400).length;
const statusText = (world, object) => JSON.stringify(sourceFor(world, object).sync.status);

/** A new Node has to join the Service's pool with the next write. */
async function assertMembersSync(world, name) {
  const address = addressOf(await addNode(world));
  await until(world, () => targetsOf(world, name).includes(address), LOCK_MS);
}

function greedyServices(world, count, spec, namespaces = [SECOND_NAMESPACE]) {
  return Promise.all(
    Array.from({ length: count }, (_, index) =>
      createService(world, namespaces[index % namespaces.length], { name: `greedy-${index}`, ...spec }),
    ),
  );
}

/** New Services have to get their load balancers while the agent is busy with the greedy ones. */
async function assertCreatedPromptly(world, { ms = 10_000, count = 1 } = {}) {
  await world.sleep(3000);
  const names = Array.from({ length: count }, (_, index) => `web-${index}`);
  for (const name of names) await createService(world, NAMESPACE, { name });
  await until(world, () => names.every((name) => find(world, name)), ms);
}

/** Gives each of `count` Services so many rules to write, on a slow cloud. */
async function keepWorkersBusy(world, injected, { count, rules, namespaces }) {
  const greedy = await greedyServices(world, count, {}, namespaces);
  await settled(world, 5 * LOCK_MS);
  injected.cloudLatencyMs = 1500;
  for (const each of greedy) await world.api.patch(each, { spec: { loadBalancerSourceRanges: ranges(rules) } });
  return greedy;
}

export const NAMESPACES = {
  async "a Service that names another's security group is never taken for that one's load balancer"(world) {
    const first = await createService(world, NAMESPACE, { name: 'first' });
    const second = await createService(world, SECOND_NAMESPACE, { name: 'later' });
    await settled(world);
    const { id } = find(world, 'later');
    await annotate(world, second, { [GROUPS]: find(world, 'first').security_groups[0].name });
    await settled(world);
    for (const step of [
      () => world.api.delete(first),
      () => createService(world, NAMESPACE, { name: 'first' }),
      () => world.api.delete(first),
    ]) {
      await step();
      await settled(world);
    }
    assert.equal(find(world, 'later')?.id, id, "The second Service's load balancer is gone");
  },

  async "a load balancer that was given another's mark by hand is never taken for that one's"(world) {
    const first = await createService(world, NAMESPACE, { name: 'first' });
    await createService(world, SECOND_NAMESPACE, { name: 'later' });
    await settled(world);
    const [{ id }, [mark]] = [find(world, 'later'), find(world, 'first').security_groups];
    world.recorder.write('hand', 'PUT', `/security_groups/${mark.id}/targets/${id}`);
    world.recorder.control((simulator) => simulator.setState(id, 'maintenance_pending'));
    await world.api.delete(first);
    await world.sleep(10 * LOCK_MS);
    await createService(world, NAMESPACE, { name: 'first' });
    await world.sleep(10 * LOCK_MS);
    assert.ok(find(world, 'first'), 'The Service got no load balancer of its own');
    world.recorder.control((simulator) => simulator.setState(id, 'active'));
    world.recorder.write('hand', 'DELETE', `/security_groups/${mark.id}/targets/${id}`);
  },

  async "an older managed cluster that refers to an observed cluster's load balancer gets no member into it"(world) {
    await createRival(world);
    await world.sleep(LOCK_MS);
    await cluster(world, powerVs(world.schema).cluster(NAMESPACE, 'c', [{ name: 'c-a' }]), [CONTROL_PLANE]);
    await claimAsRival(world, find(world, 'c-a'));
    await settled(world);
    assert.ok(!targetsOf(world, 'c-a').includes(RIVAL_ADDRESS), "The rival's machine is in the API pool");
  },

  async "a rival's claim leaks no renamed load balancer whose LoadBalancerSync is lost"(world, _, agents) {
    const web = await createService(world, NAMESPACE, { name: 'web' });
    await createRival(world);
    await settled(world);
    const actual = find(world, 'web');
    await claimAsRival(world, actual);
    world.recorder.write('hand', 'PATCH', `/load_balancers/${actual.id}`, { name: 'renamed' });
    agents.stop();
    await world.api.delete(sourceFor(world, web).sync);
    await world.api.patchStatus(web, { loadBalancer: null });
    agents.start();
    await settled(world);
    assert.equal(world.recorder.cloud().load_balancers.length, 1, 'A second load balancer was created');
    await world.api.delete(web);
    await settled(world);
  },

  async 'vpc-subnets puts no load balancer into another VPC'(world) {
    const far = await createService(world, SECOND_NAMESPACE, { name: 'web', annotations: { [SUBNETS]: FAR_SUBNET } });
    await settled(world);
    assert.equal(find(world, 'web'), undefined, 'It was created');
    assert.match(condition(world, far, 'Synced').message, /far-subnet/);
  },

  async 'a subnet of the same name in another VPC stops no sync'(world, _, agents) {
    world.recorder.simulator.addSubnet({ id: 'edge-here', name: 'edge' });
    await createService(world, NAMESPACE, { name: 'web', annotations: { [SUBNETS]: 'edge' } });
    await settled(world);
    for (const name of ['edge', 'sandbox-subnet-1'])
      world.recorder.simulator.addSubnet({ id: `${name}-there`, name, vpc: 'far-vpc' });
    agents.leading[0].kill();
    await settled(world);
    await assertMembersSync(world, 'web');
  },

  async 'a subnet that cannot be found holds back no member'(world) {
    const web = await createService(world, NAMESPACE, { name: 'web' });
    await settled(world);
    await annotate(world, web, { [SUBNETS]: 'mistyped' });
    await assertMembersSync(world, 'web');
  },

  async 'a zone that gains a second subnet holds back no member'(world, _, agents) {
    const infra = await cluster(world, vpc.single(NAMESPACE, 'c', OWN), [CONTROL_PLANE]);
    world.recorder.simulator.addSubnet({ name: 'second-in-zone', zone: infra.spec.zone });
    agents.leading[0].kill();
    await settled(world);
    const address = addressOf(await addMachine(world, infra, CONTROL_PLANE));
    await until(world, () => targetsOf(world, 'c-lb').includes(address), LOCK_MS);
  },

  async 'more inbound rules than the limit are refused with no write, and the status names the limit'(world) {
    const writes = countWrites(world);
    // Just past the limit first: without it, the larger one would exhaust the memory before any assertion.
    for (const [portCount, rangeCount] of [
      [2, 501],
      [100, 20_000],
    ]) {
      const spec = { name: 'huge', ports: ports(portCount), loadBalancerSourceRanges: ranges(rangeCount) };
      const huge = await createService(world, SECOND_NAMESPACE, spec);
      await world.sleep(10_000);
      assert.equal(writes(), 0, 'The agent wrote to the cloud');
      assert.match(condition(world, huge, 'Synced').message, /1,?000/);
      await world.api.delete(huge);
      await world.sleep(LOCK_MS);
    }
  },

  async 'rule writes stop at the first refusal'(world) {
    world.recorder.simulator.configure({ quotas: { securityGroupRules: 25 } });
    const web = await createService(world, NAMESPACE, { name: 'web', loadBalancerSourceRanges: ranges(5) });
    await settled(world);
    await world.api.patch(web, { spec: { loadBalancerSourceRanges: ranges(100) } });
    await until(world, () => refusedCalls(world) > 0);
    await world.sleep(1000);
    assert.ok(refusedCalls(world) <= 3, `${refusedCalls(world)} calls were refused within a second`);
    await world.api.delete(web);
  },

  async '16 Services with 1,000 source ranges delay no other namespace, and stop at the first refusal'(world) {
    const greedy = await greedyServices(world, 16, { loadBalancerSourceRanges: ranges(1000) });
    await assertCreatedPromptly(world);
    await world.sleep(5 * LOCK_MS);
    // Each is tried again with a backoff, which reaches five minutes after 12 tries.
    assert.ok(refusedCalls(world) <= 16 * 15, `${refusedCalls(world)} calls were refused`);
    for (const each of greedy) await world.api.delete(each);
  },

  async 'a namespace with hundreds of rules to write leaves workers for another'(world, { injected }) {
    await keepWorkersBusy(world, injected, { count: 28, rules: 15 });
    await assertCreatedPromptly(world, { ms: 15_000, count: 4 });
  },

  async 'two such namespaces leave a worker for a third'(world, { injected }) {
    await keepWorkersBusy(world, injected, { count: 24, rules: 15, namespaces: [SECOND_NAMESPACE, 'soak-3'] });
    await assertCreatedPromptly(world, { ms: 15_000 });
  },

  async 'Services with many rules to write take turns with another of their namespace'(world, { injected }) {
    const web = await createService(world, SECOND_NAMESPACE, { name: 'web' });
    const greedy = await keepWorkersBusy(world, injected, { count: 12, rules: 80 });
    await world.sleep(3000);
    await world.api.patch(web, { spec: { loadBalancerSourceRanges: ranges(1) } });
    await until(world, () => routesOf(world, 'web')[0].source_ranges[0] !== '0.0.0.0/0', 110_000);
    for (const each of greedy) await world.api.delete(each);
  },

  async 'past the rule quota no port is left without a rule in silence'(world) {
    world.recorder.simulator.configure({ quotas: { securityGroupRules: 25 } });
    const web = await createService(world, NAMESPACE, {
      name: 'web',
      ports: ports(1),
      loadBalancerSourceRanges: ranges(20),
    });
    await settled(world);
    await world.api.patch(web, { spec: { ports: ports(2) } });
    await settled(world);
    assert.equal(routesOf(world, 'web')[0].source_ranges.length, 20, 'The first port lost rules');
    assert.equal(condition(world, web, 'Synced').status, 'False');
    assert.match(statusText(world, web), /quota/);
    await world.api.patch(web, { spec: { loadBalancerSourceRanges: ranges(5) } });
  },
};
