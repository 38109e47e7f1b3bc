import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import t from 'tap';
import { NAMESPACE } from '../../src/sandbox/release.ts';
import { installCrds } from '../../src/sandbox/crds.ts';
import { standIn } from '../../src/sandbox/stand-in-crds.ts';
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

const SERVER_NAME = `lbwarden-webhook.${NAMESPACE}.svc`;
const secret = (name) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace: NAMESPACE } });
const install = (box) => run(box.bin.helm, ['install', ...box.releaseArguments], { env: box.env });

async function servedFingerprint({ ports }, ca) {
  const socket = connect({ host: '127.0.0.1', port: ports.https, servername: SERVER_NAME, ca });
  await once(socket, 'secureConnect');
  const { fingerprint256 } = socket.getPeerCertificate();
  socket.destroy();
  return fingerprint256;
}

t.test("a Secret of the user's is served, and reloaded when it changes", async (t) => {
  const [first, second] = [await generate(), await generate()];
  const caBundle = first.ca + second.ca;
  const certificates = { mode: 'existingSecret', existingSecret: { name: 'own-tls', caBundle } };
  const box = await sandbox(t, { install: false, values: { certificates, agent: { replicas: 0 } } });
  await box.api.create({ ...secret('own-tls'), stringData: first.stringData });
  await install(box);
  await box.settled();
  await eventually(async () => isDenial(await sendBroken(box.api)));

  const [replica] = box.webhooks();
  const { pid } = replica.daemon;
  const applies = steadyApplies(box.api, { validated: true });
  await box.api.patch(secret('own-tls'), { stringData: second.stringData });
  const { fingerprint256 } = new X509Certificate(second.stringData['tls.crt']);
  await eventually(async () => (await servedFingerprint(replica, caBundle)) === fingerprint256);
  t.strictSame(await applies.stop(), [], 'no apply failed while the Secret was replaced');
  t.equal(replica.daemon.pid, pid, 'the webhook was not restarted');
});

t.test("with the test in cert-manager's part, no apply fails while it issues and injects", async (t) => {
  const box = await sandbox(t, { install: false, set: ['certificates.mode=certManager', 'agent.replicas=0'] });
  const { api } = box;
  await installCrds(
    box,
    ['Certificate', 'Issuer'].map((kind) => standIn('cert-manager.io', kind, ['v1'])),
  );
  const applies = steadyApplies(api, { validated: false });
  await install(box);

  const configurations = ['Mutating', 'Validating'].map((phase) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: `${phase}WebhookConfiguration`,
    metadata: { name: 'lbwarden' },
  }));
  const { annotations } = (await api.get(configurations[0])).metadata;
  const [namespace, name] = annotations['cert-manager.io/inject-ca-from'].split('/');
  const { spec } = await api.get({
    apiVersion: 'cert-manager.io/v1',
    kind: 'Certificate',
    metadata: { namespace, name },
  });
  t.strictSame(spec.dnsNames, [SERVER_NAME]);
  t.ok(
    await api.get({
      apiVersion: 'cert-manager.io/v1',
      kind: 'Issuer',
      metadata: { namespace, name: spec.issuerRef.name },
    }),
  );

  const { ca, stringData } = await generate();
  await api.create({ ...secret(spec.secretName), stringData });
  await eventually(() => box.webhooks()[0].ready);
  for (const configuration of configurations) {
    const { webhooks } = await api.get(configuration);
    for (const { clientConfig } of webhooks) clientConfig.caBundle = btoa(ca);
    await api.patch(configuration, { webhooks });
  }
  await eventually(async () => isDenial(await sendBroken(api)));
  t.strictSame(await applies.stop(), []);
});
