import t from 'tap';
import { connect } from '../../src/kube/connect.ts';
import { controlPlane } from '../support/control-plane.js';
import { apiProxy, replyStatus } from './api-proxy.js';

const cluster = await controlPlane(t, { standIns: false });
const { client, namespace } = connect({ kubeconfig: cluster.kubeconfig });
const ref = (name) => ({ apiVersion: 'v1', plural: 'configmaps', namespace, name });

t.test('an object is created, read, patched both ways, updated and deleted', async (t) => {
  const created = await client.create(ref('one'), { metadata: { name: 'one' }, data: { a: 'é' } });
  t.match(created.metadata.managedFields, [{ manager: 'lbwarden' }]);
  t.same((await client.patch(ref('one'), { data: { b: '2' } })).data, { a: 'é', b: '2' });
  t.same((await client.patch(ref('one'), [{ op: 'remove', path: '/data/a' }])).data, { b: '2' });
  await t.rejects(client.update(ref('one'), created), { status: 409, message: /has been modified/ });
  await t.rejects(client.delete(ref('one'), { uid: 'another' }), { status: 409 });
  await client.delete(ref('one'), { uid: created.metadata.uid });
  t.equal(await client.get(ref('one')), undefined);
  await t.resolves(client.delete(ref('one')), 'deleting it again is no fault');
});

t.test('a name cannot widen a call', async (t) => {
  await t.rejects(client.delete(ref('')), /without its name/);
  await t.rejects(client.get(ref('..')), /not the name of an object/);
  t.equal(await client.get(ref('x?watch=true')), undefined);
});

t.test('a list comes in pages whose items have their type', async (t) => {
  for (let i = 0; i < 450; i++) await client.create(ref(), { metadata: { name: `m${i}`, labels: { many: 'yes' } } });
  const pages = [];
  for await (const page of client.list(ref(), { labelSelector: 'many=yes' })) pages.push(page);
  t.same(
    pages.map(({ items }) => items.length),
    [200, 200, 50],
  );
  t.has(pages[2].items[0], { apiVersion: 'v1', kind: 'ConfigMap' });
});

t.test('a watch delivers an event that spans many chunks, whatever its characters', async (t) => {
  const data = { text: '€\u2028\n'.repeat(100_000) };
  const { resourceVersion } = (await client.patch(ref('m0'), { data: { a: '1' } })).metadata;
  await client.create(ref(), { metadata: { name: 'large' }, data });
  for await (const { type, object } of client.watch(ref(), { resourceVersion })) {
    t.equal(type, 'ADDED');
    t.ok(object.data.text === data.text);
    break;
  }
});

t.test('through a faulty network', async (t) => {
  const proxy = await apiProxy(t, cluster);
  const { client } = connect({ kubeconfig: proxy.kubeconfig });
  const failOnce = (fault) => {
    proxy.intercept = (call, response) => {
      proxy.intercept = undefined;
      return fault(response);
    };
  };

  for (let i = 0; i < 20; i++) await client.get(ref(i % 2 ? 'm1' : 'missing'));
  t.equal(proxy.connections, 1, 'calls share one connection');

  failOnce((response) => response.destroy());
  t.ok(await client.get(ref('m1')), 'a read on a connection that was reset is repeated');
  failOnce((response) => response.destroy());
  await t.rejects(client.patch(ref('m1'), {}), /no answer from the API server/, 'a write is not');
  failOnce((response) => replyStatus(response, 429, { 'retry-after': '1' }));
  t.ok(await client.patch(ref('m1'), {}), 'a throttled call is');
  failOnce((response) => response.writeHead(502).end('<html>Bad gateway</html>'));
  await t.rejects(client.get(ref('m1')), { status: 502, message: /Bad gateway/ });
  failOnce(() => true);
  await t.rejects(client.get(ref('m1'), { timeoutMs: 100 }), /did not answer GET .* within 100 ms/);
  failOnce((response) => response.writeHead(200).write('{') || true);
  await t.rejects(client.get(ref('m1'), { timeoutMs: 100 }), /did not answer/, 'the deadline covers the body');
});

t.test('the watch of a quiet kind ends without a fault', async (t) => {
  const quiet = { apiVersion: 'v1', plural: 'podtemplates', namespace };
  const { resourceVersion } = (await client.list(quiet)[Symbol.asyncIterator]().next()).value;
  const types = [];
  for await (const { type } of client.watch(quiet, { resourceVersion, stallMs: 16_000 })) types.push(type);
  t.same(
    types.filter((type) => type !== 'BOOKMARK'),
    [],
  );
});
