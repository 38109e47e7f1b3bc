import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import t from 'tap';
import { NAMESPACE } from '../../src/sandbox/release.ts';
import { run } from '../../src/sandbox/run.ts';
import { eventually } from '../support/eventually.js';
import { sandbox } from '../support/sandbox.js';
import { scratchFolder } from '../support/scratch.js';
import { isDenial, sendBroken, steadyApplies } from './traffic.js';

async function generate() {
  const dir = scratchFolder();
  await run('certs/generate.sh', ['lbwarden-webhook', NAMESPACE, dir], { env: process.env });
  const read = (name) => readFileSync(join(dir, name), 'utf8');
  return { ca: read('ca.crt'), stringData: { 'tls.crt': read('tls.crt'), 'tls.key': read('tls.key') } };
}

const [first, second] = [await generate(), await generate()];
const caBundle = first.ca + second.ca;
const certificates = { mode: 'existingSecret', existingSecret: { name: 'own-tls', caBundle } };
const box = await sandbox(t, { install: false, values: { certificates, agent: { replicas: 0 } } });
const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'own-tls', namespace: NAMESPACE } };

t.test("a Secret of the user's is served, and reloaded when it changes", async (t) => {
  await box.api.create({ ...secret, type: 'kubernetes.io/tls', stringData: first.stringData });
  await run(box.bin.helm, ['install', ...box.releaseArguments], { env: box.env });
  await box.settled();
  await eventually(async () => isDenial(await sendBroken(box.api)), { what: "a denial under the user's certificate" });

  const [replica] = box.webhooks();
  const { pid } = replica.daemon;
  async function servedFingerprint() {
    const servername = `lbwarden-webhook.${NAMESPACE}.svc`;
    const socket = connect({ host: '127.0.0.1', port: replica.ports.https, servername, ca: caBundle });
    await once(socket, 'secureConnect');
    const { fingerprint256 } = socket.getPeerCertificate();
    socket.destroy();
    return fingerprint256;
  }

  const applies = steadyApplies(box.api, { judged: true });
  await box.api.patch(secret, { stringData: second.stringData });
  const { fingerprint256 } = new X509Certificate(second.stringData['tls.crt']);
  await eventually(async () => (await servedFingerprint()) === fingerprint256);
  t.strictSame(await applies.stop(), [], 'no apply failed while the Secret was replaced');
  t.equal(replica.daemon.pid, pid, 'the webhook was not restarted');
});
