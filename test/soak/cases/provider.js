// Living beside the Cluster API provider's own controllers.
import assert from 'node:assert/strict';
import { CONTROL_PLANE, MANAGE, OWN, powerVs, vpc } from '../../agent/support/objects.js';
import { addressOf } from '../model/objects.js';
import { drain } from '../steps/clusters.js';
import {
  byName,
  cluster,
  condition,
  find,
  LOCK_MS,
  NAMESPACE,
  settled,
  sourceFor,
  targetsOf,
  until,
} from './script.js';

export const PROVIDER = {
  async "a pool stays that only a machine's status still names"(world) {
    const infra = await cluster(world, vpc.cluster(NAMESPACE, 'c', [vpc.entry('c-a', [6443, 8443])], OWN), [{}]);
    const [machine] = sourceFor(world, infra).machines;
    const loadBalancerPoolMembers = [{ loadBalancer: { name: 'c-a' }, pool: { name: 'p8443' }, port: 8443 }];
    await world.api.patch(machine, { spec: { loadBalancerPoolMembers } });
    await settled(world);
    await world.api.patch(machine, { spec: { loadBalancerPoolMembers: null } });
    await world.api.patch(infra, vpc.withEntries([vpc.entry('c-a', [6443])]));
    await settled(world);
    assert.ok(byName(find(world, 'c-a').pools, 'p8443'), 'The pool was deleted');
    await world.api.delete(machine);
  },

  async 'a VPC member leaves as soon as its Machine is deleting'(world) {
    const infra = await cluster(world, vpc.cluster(NAMESPACE, 'c', [vpc.entry('c-a', [6443])], OWN), [
      CONTROL_PLANE,
      CONTROL_PLANE,
    ]);
    const [machine] = sourceFor(world, infra).machines;
    await drain(world, machine);
    await until(world, () => !targetsOf(world, 'c-a').includes(addressOf(machine)), 5000);
  },

  async 'a running PowerVS cluster is not written to just before or during a lock of ours'(world, { server, clock }) {
    const shape = powerVs(world.schema);
    const infra = await cluster(world, shape.cluster(NAMESPACE, 'c', [{ name: 'c-a' }], OWN), [CONTROL_PLANE]);
    const wakes = [];
    server.listeners.add((plural) => plural === 'ibmpowervsclusters' && wakes.push(clock.now()));
    world.recorder.simulator.clearRequests();
    const withPorts = (...ports) =>
      shape.withEntries([{ name: 'c-a', additionalListeners: ports.map((port) => ({ port, protocol: 'tcp' })) }]);
    await world.api.patch(infra, withPorts(8443));
    await world.sleep(LOCK_MS / 2);
    await world.api.patch(infra, withPorts(8443, 22623));
    // The user's own edit during a lock is not the agent's doing.
    wakes.pop();
    await settled(world);
    const locks = world.recorder.simulator
      .requests({ details: true })
      .filter(({ method, path }) => method !== 'GET' && path.includes('/load_balancers/'));
    assert.equal(locks.length, 4);
    for (const { time } of locks) {
      const near = wakes.filter((wake) => wake > time - 5000 && wake < time + LOCK_MS);
      assert.deepEqual(
        near.map((wake) => wake - time),
        [],
        'The cluster was written to this many ms after a lock began',
      );
    }
  },

  async 'a managed PowerVS cluster gets its listener though its provider keeps writing its status'(world) {
    const shape = powerVs(world.schema);
    const infra = await cluster(world, shape.cluster(NAMESPACE, 'c', [{ name: 'c-a' }], MANAGE), [CONTROL_PLANE]);
    await world.api.patch(
      infra,
      shape.withEntries([{ name: 'c-a', additionalListeners: [{ port: 8443, protocol: 'tcp' }] }]),
    );
    for (let count = 0; count < 150; count++) {
      await world.api.patchStatus(infra, { ready: true, initialization: { provisioned: true }, count });
      await world.sleep(2000);
    }
    assert.equal(find(world, 'c-a').listeners.length, 2, 'The listener is missing after five minutes');
  },

  async "a preset DNS name of the user's own gets its load balancer and a record to set"(world) {
    const infra = vpc.cluster(NAMESPACE, 'c', [vpc.entry('c-a', [6443])], OWN);
    infra.spec.controlPlaneEndpoint = { host: 'api.c.example.com', port: 6443 };
    await cluster(world, infra, [CONTROL_PLANE]);
    assert.equal(condition(world, infra, 'Ready').status, 'True');
    assert.ok(JSON.stringify(sourceFor(world, infra).sync.status.dnsRecords).includes(find(world, 'c-a').hostname));
  },
};
