import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { controlPlane } from '../support/control-plane.js';
import { eventually } from '../support/eventually.js';
import { installation, subjectsIn } from './installation.js';
import { powerVsCluster } from './samples.js';

/** The certificate is renewed after 16 s and the CA after 32 s. The old CA is dropped some 12 s later. */
const LIFETIMES = ['--certificate-lifetime-seconds', '24', '--ca-lifetime-seconds', '48'];
const PACE_MS = 25;

const cluster = await controlPlane(t);

t.test('no write fails while two replicas rotate their certificate and their CA', async (t) => {
  const site = await installation(t, cluster, 'rotating');
  await site.apply(site.configurations());
  await site.start(2, LIFETIMES);
  const object = await eventually(() => cluster.api.create(powerVsCluster('alder', undefined, 'rotating')));
  const [firstCa] = subjectsIn(await site.storedBundle());

  const failures = [];
  const phases = [];
  const serialsUnderFirstCa = new Set();
  let running = true;
  async function repeat(step) {
    for (let round = 0; running; round++) {
      await step(round).catch((error) => failures.push(error.message));
      await sleep(PACE_MS);
    }
  }
  const writes = repeat((round) => cluster.api.patch(object, { metadata: { labels: { round: String(round) } } }));
  // The API server keeps its connections, so the writes alone would see few handshakes.
  const handshakes = repeat(async () => {
    const [bundle] = await site.bundles();
    const [{ issuer, serialNumber }] = await site.shown(bundle);
    const age = (subject) => (subject === firstCa ? 'old' : 'new');
    const phase = `trust ${subjectsIn(bundle).map(age).join('+')}, show ${age(issuer)}`;
    if (phases.at(-1) !== phase) phases.push(phase);
    if (issuer === firstCa) serialsUnderFirstCa.add(serialNumber);
  });
  try {
    await eventually(() => phases.includes('trust new, show new'));
  } finally {
    running = false;
    await Promise.all([writes, handshakes]);
  }

  t.same(failures, []);
  t.same(phases, ['trust old, show old', 'trust new+old, show old', 'trust new+old, show new', 'trust new, show new']);
  t.ok(serialsUnderFirstCa.size >= 2, 'the certificate was also renewed by itself');
  const metrics = (await Promise.all(site.replicas.map((replica) => replica.metrics()))).join();
  t.match(metrics, /webhook="validate",kind="IBMPowerVSCluster",verdict="allowed"\} \d\d/, 'the writes did reach us');
});
