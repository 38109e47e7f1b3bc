import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, renameSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { eventually } from '../support/eventually.js';
import { scratchFolder } from '../support/scratch.js';
import { certificateFiles, handshake, startWebhook } from './harness.js';
import { powerVsCluster, reviewOf } from './samples.js';

const SCRIPT = join(import.meta.dirname, '../../certs/generate.sh');
const flagsFor = (folder) => [
  '--tls-cert-file',
  join(folder, 'tls.crt'),
  '--tls-private-key-file',
  join(folder, 'tls.key'),
];

/** Updates a folder as the kubelet does a Secret volume: new files in a new folder, then one symlink swapped. */
async function project(volume, version) {
  mkdirSync(join(volume, version));
  const tls = await certificateFiles(join(volume, version));
  symlinkSync(version, join(volume, '..next'));
  renameSync(join(volume, '..next'), join(volume, '..data'));
  return tls;
}

t.test('a Secret volume is reloaded, and a bad pair leaves the last good one', async (t) => {
  const volume = scratchFolder();
  const first = await project(volume, '..1');
  for (const name of ['tls.crt', 'tls.key']) symlinkSync(join('..data', name), join(volume, name));
  const webhook = await startWebhook(t, flagsFor(volume), first.ca);
  const review = reviewOf(powerVsCluster('alder'));
  await webhook.validate(review);

  const second = await project(volume, '..2');
  const shown = await eventually(() => handshake(webhook.port, { ca: second.ca }));
  t.has(await webhook.validate(review), { allowed: true }, 'a connection made under the old one goes on');
  t.match(await webhook.metrics(), `expiry_timestamp_seconds ${Date.parse(shown.validTo) / 1000}\n`);

  for (const damage of [first.key, 'not a key']) {
    const complaints = webhook.logged('keeping the last good certificate').length;
    writeFileSync(second.keyFile, damage);
    await eventually(() => webhook.logged('keeping the last good certificate').length > complaints);
    t.equal((await handshake(webhook.port, { ca: second.ca })).serialNumber, second.serial);
  }
  const third = await project(volume, '..3');
  await t.resolves(eventually(() => handshake(webhook.port, { ca: third.ca })));
});

const skip = spawnSync('openssl', ['version']).error && 'needs openssl';

t.test(
  'certs/generate.sh makes a certificate for the Service, and renews it under the same CA',
  { skip },
  async (t) => {
    const folder = join(scratchFolder(), 'with space');
    const generate = () => execFileSync(SCRIPT, ['hook', 'system', folder], { stdio: 'pipe' });
    generate();
    const trust = { ca: readFileSync(join(folder, 'ca.crt')), servername: 'hook.system.svc' };
    const { port } = await startWebhook(t, flagsFor(folder));
    const first = await handshake(port, trust);
    t.equal(statSync(join(folder, 'ca.key')).mode & 0o077, 0, 'only its owner can read the key');
    generate();
    await t.resolves(eventually(async () => (await handshake(port, trust)).serialNumber !== first.serialNumber));
    t.match(spawnSync(SCRIPT, ['a,DNS:b', 'c', folder], { encoding: 'utf8' }), { status: 2, stderr: /lower-case/ });
  },
);
