// `release` on sources that the agent has synced, with and without a reconcile afterwards.
import t from 'tap';
import { findTargets, release } from '../../src/agent/release.ts';
import { node, OWN, vpc } from './support/objects.js';
import { operator } from './support/operator.js';

const service = (name) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { namespace: 'ns', name },
  spec: { type: 'LoadBalancer', loadBalancerClass: 'lbwarden.dev/ibm-vpc', ports: [{ name: 'a', port: 80 }] },
});

async function synced(...sources) {
  const o = operator();
  await o.api.create(node('node-1', '10.0.0.1'));
  for (const source of sources) {
    await o.api.create(source);
    await o.settle(source);
  }
  const { client } = o.context;
  async function releaseAll() {
    const releaser = { client, dryRun: false, now: o.deps.clock.now() };
    const steps = [];
    for (const target of await findTargets(releaser)) steps.push(await release(releaser, target));
    return steps;
  }
  async function stored() {
    const objects = sources.map(o.get);
    for await (const { items } of client.list({ plural: 'loadbalancersyncs' })) objects.push(...items);
    return JSON.stringify(objects);
  }
  return { o, releaseAll, stored };
}

t.test('no condition stays true, also of a Service that changed or went while no agent ran', async (t) => {
  const sources = [vpc.cluster('ns', 'c', [vpc.entry('c-a', [6443])], OWN), service('retyped'), service('deleted')];
  const { o, releaseAll, stored } = await synced(...sources);
  await o.api.patch(sources[1], { spec: { type: 'ClusterIP', loadBalancerClass: null } });
  await o.api.delete(sources[2]);
  t.match(await stored(), '"True"');
  await releaseAll();
  t.notMatch(await stored(), /"True"|"serving":true|lbwarden.dev\/load-balancers/);
  t.same([o.get(sources[0]).status.ready, o.get(sources[2]), o.loadBalancers().length], [true, undefined, 3]);
  t.same(await releaseAll(), [[], [], []], 'a second run has nothing to do');
});

t.test('a running agent agrees with it, calls no cloud, and resumes without the annotation', async (t) => {
  const web = service('web');
  const { o, releaseAll, stored } = await synced(web);
  await releaseAll();
  const before = [await stored(), o.simulator.requests().length];
  await o.settle(web);
  t.same([await stored(), o.simulator.requests().length], before);
  await o.api.patch(web, { metadata: { annotations: { 'lbwarden.dev/released': null } } });
  t.same(await o.settle(web), []);
  t.match(o.status(web).conditions, [{ status: 'True' }, { status: 'True' }, { status: 'True' }]);
});
