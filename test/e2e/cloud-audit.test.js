// `--cloud` against the LoadBalancerSyncs that the real agent writes.
import { readFileSync } from 'node:fs';
import { loadAll } from 'js-yaml';
import t from 'tap';
import { ibmCloud } from '../agent/support/ibm-cloud.js';
import { CONTROL_PLANE, powerVs } from '../agent/support/objects.js';
import { eventually } from '../support/eventually.js';
import { createDemoObjects } from '../support/examples.js';
import { sandbox } from '../support/sandbox.js';

const box = await sandbox(t, { values: { agent: { replicas: 1, resyncSeconds: 1 } } });
const { api } = box;
const cloud = ibmCloud(box);
const json = async (args, input) => JSON.parse((await box.lbwarden([...args, '--cloud', '-o', 'json'], input)).stdout);
const found = ({ findings }) =>
  findings
    .filter(({ rule }) => rule.startsWith('cloud-'))
    .map(({ name, rule }) => `${name} ${rule}`)
    .sort();

/** Waits until a live audit has exactly these findings of the cloud rules. */
async function reports(t, ...expected) {
  let last;
  const matches = async () => String(found((last = await json(['audit', '-A'])))) === String(expected);
  await eventually(matches, { interval: 1000, timeout: 60_000 }).catch(() => {});
  t.same(found(last), expected, undefined, { findings: last.findings });
  return last;
}

const fromOffice = (port) => ({
  direction: 'inbound',
  protocol: 'tcp',
  port_min: port,
  port_max: port,
  remote: { cidr_block: '192.0.2.0/24' },
});
const shape = powerVs('ibm-main');
const observed = shape.cluster('default', 'elm', [{ name: 'elm-api' }]);

t.test('a healthy fleet of every mode is clean', async (t) => {
  await createDemoObjects(api, 'cluster', 'machines', 'service');
  for (const object of loadAll(readFileSync('examples/sources/control-plane.yaml', 'utf8'))) await api.create(object);
  for (const name of ['oauth-openshift', 'konnectivity-server', 'ignition-server']) {
    const spec = { selector: { app: name }, ports: [{ port: 443 }] };
    await api.create({ apiVersion: 'v1', kind: 'Service', metadata: { name, namespace: 'fleet-egret' }, spec });
  }
  const rules = [
    fromOffice(6443),
    { direction: 'outbound', protocol: 'tcp', port_min: 1, port_max: 65535, remote: { cidr_block: '0.0.0.0/0' } },
  ];
  await box.simulator('POST', '/sim/security_groups', { name: 'office', rules });
  const made = await cloud.create('elm-api', { 6443: 'elm-api-pool-6443' }, { security_groups: [{ id: 'office' }] });
  await cloud.addMember('elm-api', 'elm-api-pool-6443', '10.240.0.50', 6443);
  await api.create(shape.machine(observed, 'elm-0', '10.240.0.50', CONTROL_PLANE));
  await api.create({ ...observed, status: shape.status([made]) });

  const { cluster } = await reports(t);
  t.match(cluster, { name: /./, context: /./, server: /^https:/ });
  for (const format of ['text', 'sarif', 'junit', 'openreports', 'html']) {
    const { stdout } = await box.lbwarden(['audit', '-o', format]);
    t.ok(stdout.includes(cluster.server) && stdout.includes(cluster.context), `${format} names the cluster`);
  }
  const { listeners, problems } = await json(['exposure', '-A']);
  t.equal(problems, undefined);
  t.same(
    listeners.map(({ name, port, observed }) => `${name} ${port} ${observed.sourceRanges} ${observed.serving}`),
    [
      'alder 22 0.0.0.0/0 true',
      'alder 6443 0.0.0.0/0 true',
      'elm 6443 192.0.2.0/24 true',
      'shop 443 0.0.0.0/0 true',
      'egret 443 198.51.100.0/24 true',
      'alder 6443 0.0.0.0/0 true',
    ],
  );
});

t.test('what goes wrong in the cloud is found, live and in an export', async (t) => {
  const { id } = await cloud.find('elm-api');
  await cloud.write('POST', `/load_balancers/${id}/listeners`, { port: 22, protocol: 'tcp' });
  const inbound = (await cloud.call('GET', '/security_groups/office/rules')).rules.find((it) => it.port_min === 6443);
  await cloud.call('DELETE', `/security_groups/office/rules/${inbound.id}`);
  await cloud.call('POST', '/security_groups/office/rules', fromOffice(22));
  await cloud.setHealth('10.240.0.21', 'faulted');
  await cloud.hold('alder-private', 'failed');
  const live = await reports(
    t,
    'alder cloud-load-balancer-down',
    ...Array(5).fill('egret cloud-pool-unhealthy'),
    'elm cloud-port-closed',
    'elm cloud-stray',
    'shop cloud-pool-unhealthy',
  );
  t.match(live.findings.find(({ rule }) => rule === 'cloud-port-closed').fix, 'port 6443 to security group office');
  const { listeners } = await json(['exposure', '-A']);
  t.match(
    listeners.filter(({ name }) => name === 'elm'),
    [
      { port: 22, observed: { stray: true, sourceRanges: ['192.0.2.0/24'] } },
      { port: 6443, observed: { serving: false } },
    ],
  );
  const kinds = 'ibmpowervsclusters,hostedcontrolplanes,services,lbsync';
  t.same(found(await json(['audit', '-'], await box.kubectl(['get', kinds, '-A', '-o', 'yaml']))), found(live));
});

t.test('without a running agent nothing counts as observed', async (t) => {
  await box.agents()[0].daemon.stop();
  const stale = ['alder', 'egret', 'elm', 'shop'].map((name) => `${name} cloud-observation-stale`);
  const { findings } = await reports(t, ...stale);
  t.match(findings.find(({ name }) => name === 'shop').message, /no agent holds the Lease/);
  t.match(await box.lbwarden(['exposure', '-A', '--cloud']), {
    ok: false,
    stdout: 'The list is incomplete: 4 problems',
  });
});
