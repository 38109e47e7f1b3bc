import { X509Certificate } from 'node:crypto';
import t from 'tap';
import { eventually } from '../support/eventually.js';
import { samples } from '../support/metrics.js';
import { sandbox } from '../support/sandbox.js';
import { steadyApplies, TWO_REPLICAS } from './traffic.js';

const extraArgs = ['--certificate-lifetime-seconds=30', '--ca-lifetime-seconds=45'];
const box = await sandbox(t, { values: { webhook: { ...TWO_REPLICAS, extraArgs }, agent: { replicas: 0 } } });

async function trustedCas() {
  const kind = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
  const { webhooks } = await box.api.get({ ...kind, metadata: { name: 'lbwarden' } });
  const pems = atob(webhooks[0].clientConfig.caBundle).match(/-----BEGIN[^]+?END CERTIFICATE-----/g);
  return pems.map((pem) => new X509Certificate(pem).fingerprint256);
}

const metric = async (replica, name) =>
  samples(await replica.metrics(), name).reduce((sum, { value }) => sum + value, 0);
const expiry = (replica) => metric(replica, 'lbwarden_certificate_expiry_timestamp_seconds');

t.test('no apply fails while the CA rotates and the replicas restart', async (t) => {
  const [firstCa] = await trustedCas();
  const firstExpiry = await expiry(box.webhooks()[0]);
  const applies = steadyApplies(box.api, { validated: true });

  // Restarts all the way through also force new handshakes, without which a wrong certificate would go unseen.
  let restarts = 0;
  await eventually(
    async () => {
      const rotated = !(await trustedCas()).includes(firstCa);
      for (const replica of box.webhooks()) {
        await replica.daemon.restart('SIGTERM');
        await eventually(() => replica.ready);
        restarts++;
      }
      return rotated;
    },
    { what: 'the first CA to be dropped', timeout: 240_000 },
  );

  for (const replica of box.webhooks()) t.ok((await expiry(replica)) > firstExpiry, `${replica.name} has a new leaf`);
  await eventually(() => metric(box.webhooks()[0], 'lbwarden_admission_reviews_total'));
  t.strictSame(
    await applies.stop(),
    [],
    `none of ${applies.count()} applies failed through a new CA and ${restarts} restarts`,
  );
});
