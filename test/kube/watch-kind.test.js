import t from 'tap';
import { connect } from '../../src/kube/connect.ts';
import { storedVersion } from '../../src/kube/discovery.ts';
import { watchKind } from '../../src/kube/watch-kind.ts';
import { controlPlane } from '../support/control-plane.js';
import { eventually } from '../support/eventually.js';
import { apiProxy, isWatch, replyStatus } from './api-proxy.js';
import { recordingLog, testSignal } from './recording.js';

const cluster = await controlPlane(t, { standIns: false });
const { api } = cluster;
const GROUP = 'test.lbwarden.dev';

/** A custom kind of a test's own, watched through a proxy. */
async function watched(t, name, options) {
  const kind = { group: GROUP, kind: name, plural: `${name.toLowerCase()}s` };
  const versions = (stored, unserved) =>
    ['v1', 'v2'].map((version) => ({
      name: version,
      served: version !== unserved,
      storage: version === stored,
      schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
    }));
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${kind.plural}.${GROUP}` },
    spec: { group: GROUP, scope: 'Namespaced', names: { kind: name, plural: kind.plural }, versions: versions('v1') },
  };
  const proxy = await apiProxy(t, cluster);
  const { client } = connect({ kubeconfig: proxy.kubeconfig });
  const events = [];
  const held = new Map();
  const object = (objectName) => ({ apiVersion: `${GROUP}/v1`, kind: name, metadata: { name: objectName } });
  const start = () =>
    watchKind({
      client,
      kind,
      log: recordingLog(),
      signal: testSignal(t),
      onPut(found) {
        if (found.metadata.name === 'poison') throw new Error('cannot take it');
        events.push(`put ${found.metadata.name}`);
        held.set(found.metadata.name, found);
      },
      onRemove(key) {
        events.push(`remove ${key.name}`);
        held.delete(key.name);
      },
      ...options,
    });
  return {
    ...{ kind, crd, versions, proxy, client, events, held, object, start },
    create: (objectName) => eventually(() => api.create(object(objectName))),
    holds: (...names) => eventually(() => [...held.keys()].sort().join() === names.join(), { what: `${names}` }),
  };
}

/** The same, with the CRD installed, the named objects listed and the watch open. */
async function running(t, name, names, options) {
  const subject = await watched(t, name, options);
  await api.create(subject.crd);
  for (const each of names) await subject.create(each);
  const watch = subject.start();
  await eventually(() => watch.synced() && subject.proxy.openWatches() === 1);
  return { ...subject, watch };
}

t.test('it follows a CRD that arrives, changes its stored version, leaves and returns', async (t) => {
  const { kind, crd, versions, proxy, client, held, create, holds, start } = await watched(t, 'Comet');
  const watch = start();
  await eventually(() => watch.synced() && proxy.openWatches() === 1);
  t.equal(watch.apiVersion(), undefined, 'an absent kind is synced');

  await api.create(crd);
  await create('a');
  await holds('a');
  const crdWatches = proxy.calls.filter((call) => isWatch(call) && call.url.includes('customresourcedefinitions'));
  t.equal(crdWatches.length, 1, 'one watch, and no polling, saw it arrive');
  t.equal(watch.apiVersion(), `${GROUP}/v1`, 'the stored version, not the preferred one');

  await api.patch(crd, { spec: { versions: versions('v2') } });
  await eventually(() => held.get('a').apiVersion === `${GROUP}/v2`);
  await api.patch(crd, { spec: { versions: versions('v2', 'v2') } });
  await eventually(() => watch.apiVersion() === `${GROUP}/v1`);
  t.equal(await storedVersion(client, kind), `${GROUP}/v1`, 'a served version, when the stored one is not');

  await api.delete(crd);
  await eventually(() => watch.apiVersion() === undefined);
  t.same([watch.synced(), held.size], [true, 0]);
  await api.create(crd);
  await create('b');
  await holds('b');

  const crdCalls = proxy.calls.filter(({ url }) => url.includes('customresourcedefinitions'));
  t.same(
    [...new Set(crdCalls.map(({ headers }) => /as=(\w+)/.exec(headers.accept)?.[1]))],
    ['PartialObjectMetadataList', 'PartialObjectMetadata'],
  );
});

t.test('without the right to read CRDs it still sees one arrive', async (t) => {
  const { crd, proxy, create, holds, start } = await watched(t, 'Meteor');
  proxy.intercept = (call, response) => call.url.includes('customresourcedefinitions') && replyStatus(response, 403);
  const watch = start();
  await eventually(() => watch.synced());
  await api.create(crd);
  await create('a');
  await t.resolves(holds('a'));
});

t.test('after a reset or a silent stall it resumes without a new list', async (t) => {
  const { proxy, events, create, holds } = await running(t, 'Planet', ['a'], { stallMs: 1500 });
  proxy.reset();
  await create('b');
  await holds('a', 'b');
  proxy.stallWatches();
  await create('c');
  await holds('a', 'b', 'c');
  t.same(events, ['put a', 'put b', 'put c']);
});

const GONE = {
  Moon: (response) => replyStatus(response, 410),
  Star: (response) => response.end(`${JSON.stringify({ type: 'ERROR', object: { code: 410, message: 'old' } })}\n`),
};
for (const [name, gone] of Object.entries(GONE)) {
  t.test(`a relist after a 410 reports deletions and recreations (${name})`, async (t) => {
    const { proxy, events, object, create, holds } = await running(t, name, ['deleted', 'kept', 'recreated']);
    proxy.stallWatches();
    await api.delete(object('deleted'));
    await api.delete(object('recreated'));
    await create('recreated');
    events.length = 0;
    proxy.intercept = (call, response) => isWatch(call) && events.length === 0 && gone(response);
    proxy.reset();
    await holds('kept', 'recreated');
    t.same(events, ['put kept', 'remove recreated', 'put recreated', 'remove deleted']);
  });
}

t.test('a failed list is not an empty one', async (t) => {
  const { crd, proxy, create, holds, start } = await watched(t, 'Quasar');
  await api.create(crd);
  await create('a');
  const lists = () => proxy.calls.filter(({ url }) => url.includes('/quasars?limit')).length;
  proxy.intercept = (call, response) => call.url.includes('/quasars') && replyStatus(response, 500);
  const watch = start();
  await eventually(() => lists() >= 2);
  t.equal(watch.synced(), false);
  proxy.intercept = undefined;
  await holds('a');
  t.equal(watch.synced(), true);
});

t.test('a kind that discovery leaves out for a while keeps its objects', async (t) => {
  const { proxy, events, create, holds } = await running(t, 'Pulsar', ['a']);
  let hidden = 0;
  proxy.intercept = (call, response) => call.url === `/apis/${GROUP}` && hidden++ < 2 && replyStatus(response, 404);
  proxy.reset();
  await create('b');
  await holds('a', 'b');
  t.same(events, ['put a', 'put b']);
});

t.test('a server that ends each watch at once is asked ever more slowly', async (t) => {
  const { proxy } = await running(t, 'Nebula', []);
  proxy.calls.length = 0;
  proxy.intercept = (call, response) => isWatch(call) && response.end();
  proxy.reset();
  const watches = await eventually(() => proxy.calls.filter(isWatch).length >= 4 && proxy.calls.filter(isWatch));
  t.ok(watches[3].at - watches[2].at >= 1500, 'a slow machine only lengthens the gap');
});

t.test('an object that the handler cannot take holds back no other', async (t) => {
  const { create, holds } = await running(t, 'Dwarf', ['poison', 'zeta']);
  await create('later');
  await t.resolves(holds('later', 'zeta'));
});

t.test('it carries on through a restart of the API server, and drops nothing meanwhile', async (t) => {
  const { events, object, create, holds } = await running(t, 'Nova', ['a', 'b']);
  await cluster.restartApiServer();
  await create('c');
  await api.delete(object('b'));
  await holds('a', 'c');
  t.same(
    events.filter((event) => event.startsWith('remove')),
    ['remove b'],
  );
});
