// `doctor` as a user runs it: on a healthy sandbox, and then with one thing after another broken.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { checkCertificate, readRegistration } from '../../src/doctor/installation.ts';
import { connect } from '../../src/kube/connect.ts';
import { findReleases, readRelease } from '../../src/kube/release.ts';
import { CLI } from '../../src/sandbox/package-root.ts';
import { standIn } from '../../src/sandbox/stand-in-crds.ts';
import { issueAuthority, issueLeaf } from '../../src/webhook/certificates/issue.ts';
import { node } from '../agent/support/objects.js';
import { world } from '../agent/support/world.js';
import { eventually } from '../support/eventually.js';
import { scratchFolder } from '../support/scratch.js';
import { NO_UPSTREAM, upstreamCrds } from '../support/upstream.js';

const w = await world(t, { standIns: false });
const { api, simulator, simulatorUrl, kubectl } = w;
const NAMESPACE = 'lbwarden-system';
const INFRASTRUCTURE = 'infrastructure.cluster.x-k8s.io';
const configuration = (type) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: `${type}WebhookConfiguration`,
  metadata: { name: 'lbwarden' },
});

function lbwarden(args = [], { key = 'key', kubeconfig = w.kubeconfig } = {}) {
  const env = { PATH: process.env.PATH, KUBECONFIG: kubeconfig, HOME: scratchFolder() };
  Object.assign(env, { LBWARDEN_IBM_IAM_URL: simulatorUrl, LBWARDEN_IBM_VPC_URL: `${simulatorUrl}/v1` });
  Object.assign(env, { LBWARDEN_IBM_RESOURCE_MANAGER_URL: simulatorUrl }, key && { IBMCLOUD_APIKEY: key });
  return new Promise((resolve) => {
    execFile(process.execPath, [CLI, 'doctor', ...args], { env }, (error, stdout, stderr) => {
      resolve({ code: error?.code ?? 0, stdout, stderr });
    });
  });
}

/** `of(check)` gives a check's results, and `statuses(check)` their statuses. */
async function doctor(args = [], options = {}) {
  const { code, stdout } = await lbwarden([...args, '-o', 'json'], options);
  const { checks } = JSON.parse(stdout);
  const of = (name) => checks.filter(({ check }) => check === name);
  const failed = checks.filter(({ status }) => status === 'failed');
  if (failed.some(({ fix }) => !fix) || code !== Number(failed.length > 0)) throw new Error(`${code}: ${stdout}`);
  return { code, checks, of, statuses: (name) => of(name).map(({ status }) => status) };
}
const allDenied = (count) =>
  eventually(async () => {
    const report = await doctor();
    if (report.statuses('dry-run').join() === Array(count).fill('passed').join()) return report;
    throw new Error(JSON.stringify(report.of('dry-run')));
  });

await t.test(
  'a new sandbox without upstream CRDs passes, says what it did not check, and is not written to',
  async (t) => {
    const stored = async () => (await api.list({ apiVersion: 'v1', kind: 'Service' })).map((it) => it.metadata.name);
    const { code, checks } = await doctor();
    t.equal(code, 0);
    const unpassed = checks.filter(({ status }) => status !== 'passed').map((it) => `${it.status} ${it.check}`);
    t.same(
      unpassed,
      ['provider-id-format', 'agent-credentials', 'agent-credentials', 'node-ports'].map((it) => `unchecked ${it}`),
    );
    t.same(await stored(), ['kubernetes']);
    t.same([...new Set((await simulator('GET', '/sim/requests')).map(({ method }) => method))], ['GET']);
    const { stdout } = await lbwarden(['-n', NAMESPACE]);
    t.match(stdout, /^ok +\[dry-run\] A broken Service in namespace default was denied by service-/m);
    t.match(stdout, /^0 failed, 0 with a warning, 4 not checked, \d+ passed\.$/m);
    t.equal((await lbwarden(['--load-balancer-quota', '0'])).code, 2);
  },
);

const skip = !upstreamCrds('ibm-v0.13', 'ibm-v0.14', 'ibm-main', 'aws', 'cluster-api', 'hypershift') && NO_UPSTREAM;
await t.test("the dry runs get past upstream's schemas", { skip }, async (t) => {
  await w.installCrds({ standIns: false, crds: upstreamCrds('aws', 'cluster-api', 'hypershift') });
  t.match((await allDenied(4)).of('dry-run')[1].message, 'AWSMachine');
  for (const set of ['ibm-v0.13', 'ibm-v0.14', 'ibm-main']) {
    for (const kind of ['IBMPowerVSMachine', 'IBMVPCMachine']) {
      const file = join(upstreamCrds(set)[0], `${INFRASTRUCTURE}_${kind.toLowerCase()}s.yaml`);
      await kubectl(['create', '-f', file]);
      await eventually(async () => (await allDenied(4)).of('dry-run')[1].message.includes(kind));
      t.pass(`${kind} of ${set}`);
    }
    await kubectl(['delete', 'crd', ...['ibmpowervs', 'ibmvpc'].map((it) => `${it}machines.${INFRASTRUCTURE}`)]);
  }
});

await t.test("a Service, its node's group, the provider and the agent's key", async (t) => {
  await simulator('POST', '/sim/security_groups', { name: 'nodes' });
  const member = node('n1', '10.240.0.5');
  const id = member.spec.providerID.split('/').at(-1);
  await simulator('POST', '/sim/instances', { name: 'n1', id, securityGroups: ['nodes'] });
  await api.create(member);
  const spec = { type: 'LoadBalancer', loadBalancerClass: 'lbwarden.dev/ibm-vpc', ports: [{ port: 443 }] };
  const web = await api.create({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' }, spec });
  const labels = { 'cluster.x-k8s.io/provider': 'infrastructure-ibmcloud' };
  const containers = [{ name: 'manager', image: 'registry.example.com/controller:v0.8.0' }];
  await api.create({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'provider', labels },
    spec: { replicas: 0, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
  });
  await w.reaches(web, 'Synced', 'Synced');
  let { of, statuses } = await doctor();
  t.match(of('node-ports'), [{ status: 'failed', message: `tcp ${web.spec.ports[0].nodePort}` }]);
  t.match(of('provider-id-format'), [{ status: 'failed', message: 'default/provider writes v1' }]);
  t.same(statuses('agent-credentials'), ['passed', 'unchecked']);

  await simulator('PATCH', '/sim/settings', { rejectedApiKeys: ['sandbox-api-key'] });
  await simulator('DELETE', '/sim/tokens');
  await w.reaches(web, 'Synced', 'CloudError');
  ({ of, statuses } = await doctor());
  t.match(of('agent-credentials')[0], { status: 'failed', message: /Service default\/web.*BXNIM0415E/ });
  t.same(statuses('your-credentials'), ['passed'], "the caller's key says nothing of the agent's");

  ({ statuses } = await doctor([], { key: '' }));
  for (const check of ['your-credentials', 'subnets', 'quota', 'node-ports']) t.same(statuses(check), ['unchecked']);
});

await t.test('a user without rights gets no check passed that was not made', async (t) => {
  const kubeconfig = join(scratchFolder(), 'config');
  const config = JSON.parse(await kubectl(['config', 'view', '--raw', '--flatten', '-o', 'json']));
  await kubectl(['create', 'serviceaccount', 'tenant']);
  config.users[0].user = { token: (await kubectl(['create', 'token', 'tenant'])).trim() };
  writeFileSync(kubeconfig, JSON.stringify(config));
  const { code, checks } = await doctor([], { kubeconfig });
  t.equal(code, 0);
  t.match(
    checks.filter(({ status }) => status !== 'unchecked'),
    { length: 1, 0: { check: 'crds' } },
  );
  t.equal(new Set(checks.map(({ check }) => check)).size, 12, 'every check is listed');
});

await t.test('warnOnly, a rule that is off, and an agent without credentials or subnets', async (t) => {
  await kubectl(['create', 'namespace', 'lab']);
  const policy = ['policy.version=1', 'policy.overrides[0].namespace=lab', 'policy.overrides[0].mode=off'];
  const agent = ['agent.ibm.credentials.apiKeySecret.name=', 'agent.ibm.subnets=null'];
  await w.upgrade('warnOnly=true', ...policy, ...agent);
  const { of } = await doctor();
  t.match(of('dry-run')[0], { status: 'warning', message: 'warnOnly' });
  t.match((await doctor(['-n', 'lab'])).of('dry-run')[0], { status: 'unchecked', message: 'as the policy says' });
  t.match(of('agent-credentials')[0], { status: 'failed', message: 'no IBM Cloud credentials' });
  t.match(of('subnets')[0], { status: 'failed', message: 'no subnets for Service default/web' });
});

await t.test('nothing runs', async (t) => {
  for (const { daemon } of [...w.agents(), ...w.webhooks()]) await daemon.stop();
  await api.create(standIn('cluster.x-k8s.io', 'Machine', ['v1beta2'])).catch(() => 'upstream has installed it');
  await api.create(standIn(INFRASTRUCTURE, 'IBMVPCCluster', ['v2']));
  await kubectl(['scale', '-n', NAMESPACE, 'deployment', '--all', '--replicas=0']);
  const { of } = await eventually(async () => {
    const report = await doctor();
    return report.statuses('webhooks')[0] === 'failed' && report;
  });
  t.match(of('webhooks')[0].message, 'No webhook pod is ready');
  t.match(of('dry-run')[0], { status: 'failed', message: 'Service in namespace default was let in' });
  t.match(of('dry-run').at(-1), { status: 'failed', message: 'cannot call the webhook' });
  t.match(of('leader'), [{ status: 'failed', commands: [/scale deployment\/lbwarden-agent/] }]);
  t.match(of('crds'), [{ status: 'failed', message: `IBMVPCCluster in ${INFRASTRUCTURE}/v2` }]);
});

await t.test('certificates', async (t) => {
  const { client } = connect({ kubeconfig: w.kubeconfig });
  const release = await readRelease(client, (await findReleases(client))[0]);
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace: NAMESPACE, name: 'lbwarden-certificate' } };
  const [now, day] = [Date.now(), 86_400_000];
  const ca = await issueAuthority(now, now + 900 * day);
  const trusting = { validating: [{ name: 'a', clientConfig: { caBundle: btoa(ca.cert) } }] };
  const store = async (host) => {
    const { cert } = await issueLeaf(ca, [host], now, now + 90 * day);
    await api.patch(secret, { stringData: { 'tls.crt': cert } });
  };
  const check = (days, registration = trusting) => checkCertificate(client, release, registration, now + days * day);
  await store(`lbwarden-webhook.${NAMESPACE}.svc`);
  t.match(await check(70), { status: 'passed' });
  t.match(await check(80), { status: 'warning', message: 'expires soon' });
  t.match(await check(91), { status: 'failed', message: 'expired' });
  t.match(await check(0, await readRegistration(client, release)), { status: 'failed', message: 'not signed by' });
  await store('other.svc');
  t.match(await check(0), { status: 'failed', message: 'is not for' });
  await api.delete(secret);
  t.match(await check(0), { status: 'failed', message: 'holds no certificate' });
});

await t.test('after the break-glass step, and after an uninstall', async (t) => {
  for (const type of ['Validating', 'Mutating']) await api.delete(configuration(type));
  await kubectl(['delete', 'loadbalancersyncs', '--all', '-A']);
  await kubectl(['delete', 'crd', 'loadbalancersyncs.lbwarden.dev']);
  const { of } = await doctor();
  t.match(of('webhooks'), [{ status: 'failed', message: 'not registered', commands: [/^helm upgrade lbwarden /] }]);
  t.match(of('crds'), [{ status: 'failed', message: 'LoadBalancerSync' }]);
  await kubectl(['delete', '-n', NAMESPACE, 'deployment', '--all']);
  t.same((await doctor()).statuses('release'), ['failed']);
  t.same((await doctor(['--no-release'])).statuses('release'), ['unchecked']);
});
