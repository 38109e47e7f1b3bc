import t from 'tap';
import { freePort } from '../../src/sandbox/ports.ts';
import { controlPlane } from '../support/control-plane.js';
import { eventually } from '../support/eventually.js';
import { certificateFiles, HOST, spawnWebhook, startWebhook } from './harness.js';
import { installation, subjectsIn } from './installation.js';
import { powerVsCluster } from './samples.js';

const cluster = await controlPlane(t);
const { api } = cluster;

/** Resolves with the Secret's bundle once every entry has it. */
const published = (site) =>
  eventually(async () => {
    const stored = await site.storedBundle();
    return (await site.bundles()).every((bundle) => bundle === stored) && stored;
  });

t.test('replicas that start together agree on one CA, and keep caBundle right', async (t) => {
  const site = await installation(t, cluster, 'together');
  await site.start(3);
  t.same(await Promise.all(site.configurations().map(api.get)), [undefined, undefined], 'it creates no configuration');

  await site.apply(site.configurations());
  const bundle = await published(site);
  t.equal(subjectsIn(bundle).length, 1);
  t.equal(new Set((await site.shown(bundle)).map(String)).size, 1, 'all show one certificate');
  t.equal(site.replicas.flatMap(({ logged }) => logged('updated the certificate Secret')).length, 1);
  await t.resolves(eventually(() => api.create(powerVsCluster('alder', undefined, 'together'))));

  const { metadata } = await api.get(site.configurations()[1]);
  t.strictSame(metadata.managedFields.find(({ manager }) => manager === 'lbwarden').fieldsV1, {
    'f:webhooks': { 'k:{"name":"first.lbwarden.dev"}': { 'f:clientConfig': { 'f:caBundle': {} } } },
  });
  await site.apply([site.secret, ...site.configurations(['added', 'first'], { timeoutSeconds: 7 })]);
  t.equal(await published(site), bundle, 'an upgrade meets no conflict, and its new entry gets the bundle');

  await cluster.kubectl(
    ['replace', '-f', '-'],
    site
      .configurations()
      .map((each) => JSON.stringify(each))
      .join('\n'),
  );
  t.equal(await published(site), bundle, 'after a replace');
  for (const configuration of site.configurations()) await api.delete(configuration);
  await site.apply(site.configurations());
  t.equal(await published(site), bundle, 'after a delete and create');
  t.same(
    site.replicas.flatMap(({ lines }) => lines.filter(({ level }) => level !== 'info')),
    [],
  );
});

t.test('an emptied or damaged Secret gets a new CA beside the one in use', async (t) => {
  const site = await installation(t, cluster, 'emptied');
  await site.apply(site.configurations());
  await site.start(1);
  const original = await published(site);
  for (const [index, data] of [null, { 'ca.key': 'anVuaw==' }].entries()) {
    await api.patch(site.secret, { data });
    await eventually(async () => subjectsIn(await published(site)).length === index + 2);
    t.match(await published(site), original);
    await t.resolves(site.shown(original), 'an API server that has not seen the new CA yet is still served');
  }
});

t.test('without its Secret it is alive, not ready, and says why', async (t) => {
  const site = await installation(t, cluster, 'missing');
  await api.delete(site.secret);
  const port = await freePort();
  const webhook = spawnWebhook(t, [...site.selfManaged, '--metrics-port', String(port)]);
  const status = async (path) => (await fetch(`http://${HOST}:${port}${path}`)).status;
  t.match(await eventually(() => webhook.logged('reconcile failed')[0]), { error: /missing\/missing does not exist/ });
  t.same([await status('/healthz'), await status('/readyz')], [200, 503]);
  await api.create(site.secret);
  await eventually(async () => (await status('/readyz')) === 200);
  t.equal(await webhook.stop(), 0);
});

t.test('the starting condition is lifted once there is a bundle, and nothing else is touched', async (t) => {
  const site = await installation(t, cluster, 'starting');
  const kept = { name: 'kept', expression: 'true' };
  const matchConditions = [kept, { name: 'lbwarden-starting', expression: 'false' }];
  const configurations = site.configurations(['with-bundle', 'without'], { matchConditions });
  const tls = await certificateFiles();
  const caBundle = Buffer.from(tls.ca).toString('base64');
  for (const { webhooks } of configurations) webhooks[0].clientConfig.caBundle = caBundle;
  await startWebhook(t, [...site.flags, ...tls.flags]);
  for (const round of ['at first', 'when it comes back']) {
    await site.apply(configurations);
    await eventually(
      async () => (await site.entries()).filter((each) => each.matchConditions.length === 1).length === 2,
    );
    const expected = [
      [caBundle, [kept]],
      [undefined, matchConditions],
    ];
    const found = (await site.entries()).map((each) => [each.clientConfig.caBundle, each.matchConditions]);
    t.strictSame(found, [...expected, ...expected], round);
  }
});
