import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import t from 'tap';
import { connect, connectIfConfigured } from '../../src/kube/connect.ts';
import { scratchFolder } from '../support/scratch.js';
import { replyStatus, writeKubeconfig } from './api-proxy.js';

delete process.env.KUBERNETES_SERVICE_HOST;
const folder = scratchFolder();
const REF = { apiVersion: 'v1', plural: 'nodes', name: 'any' };

// Answers with what it was sent, and refuses one token.
const server = createServer(({ url, headers: { authorization } }, response) => {
  if (authorization === 'Bearer revoked') replyStatus(response, 401);
  else response.end(JSON.stringify({ url, authorization }));
});
await once(server.listen(0, '127.0.0.1'), 'listening');
t.teardown(() => server.close().closeAllConnections());
const at = (path = '') => ({
  server: `http://127.0.0.1:${server.address().port}${path}`,
  'insecure-skip-tls-verify': true,
});

function fileOf(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

t.test('with no kubeconfig there is no connection, rather than one to a default address', async (t) => {
  process.env.KUBECONFIG = [join(folder, 'missing'), fileOf('empty', '')].join(delimiter);
  t.equal(connectIfConfigured({}), undefined);
  t.throws(() => connect({}), /no Kubernetes access is configured/);
});

t.test('the files of KUBECONFIG merge as for kubectl: the first to name something wins', async (t) => {
  const files = [
    writeKubeconfig(at('/first/'), { token: 'one' }),
    writeKubeconfig(at('/shadowed'), { token: 'two' }),
    writeKubeconfig(at('/other'), { token: 'three' }, 'other'),
  ];
  process.env.KUBECONFIG = [join(folder, 'missing'), ...files].join(delimiter);
  t.same(await connect({}).client.get(REF), { url: '/first/api/v1/nodes/any', authorization: 'Bearer one' });
  t.has(await connect({ context: 'other' }).client.get(REF), { authorization: 'Bearer three' });
  t.throws(() => connect({ context: 'nowhere' }), /no context "nowhere"/);
});

t.test('a broken kubeconfig is named, and not quoted', async (t) => {
  t.throws(() => connect({ kubeconfig: join(folder, 'missing') }), /cannot read kubeconfig .*missing: ENOENT/);
  const error = t.throws(() => connect({ kubeconfig: fileOf('broken', 'users:\n- token: s3cret\n  : [') }));
  t.match(error.message, /cannot read kubeconfig .*broken/);
  t.notMatch(error.message, 's3cret');
});

t.test('a token file is read, with or without a final newline', async (t) => {
  const kubeconfig = writeKubeconfig(at(), { tokenFile: fileOf('token', 'from-file\n') });
  t.has(await connect({ kubeconfig }).client.get(REF), { authorization: 'Bearer from-file' });
});

t.test('an exec plugin runs once for many calls, and again when its token is refused', async (t) => {
  const runs = fileOf('runs', '');
  const plugin = fileOf(
    'plugin.cjs',
    `const fs = require('node:fs');
     fs.appendFileSync(process.argv[2], '.');
     const token = fs.readFileSync(process.argv[2], 'utf8') === '.' ? 'revoked' : 'renewed';
     console.log(JSON.stringify({ status: { token } }));`,
  );
  const kubeconfig = writeKubeconfig(at(), { exec: { command: process.execPath, args: [plugin, runs] } });
  const { client } = connect({ kubeconfig });
  t.has(await client.get(REF), { authorization: 'Bearer renewed' });
  await Promise.all(Array.from({ length: 10 }, () => client.get(REF)));
  t.equal(readFileSync(runs, 'utf8'), '..');
});
