// `plan` and `explain` as a user runs them. Each plan is then applied with kubectl, and the agent must make its writes.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { CLI } from '../../src/sandbox/package-root.ts';
import { capiCluster, CONTROL_PLANE, MANAGE, node, role, vpc } from '../agent/support/objects.js';
import { world } from '../agent/support/world.js';
import { eventually } from '../support/eventually.js';
import { scratchFolder } from '../support/scratch.js';

const w = await world(t);
const { api, cloud } = w;
const IBM = 'service.kubernetes.io/ibm-load-balancer-cloud-provider-';
const asList = (objects) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects });
const kubectl = (args, objects) => w.kubectl(args, objects && asList(objects));

/** Resolves to `{code, stdout, stderr}`. Without `credentials`, the command has no key for the simulated cloud. */
function lbwarden(args, { objects, credentials = true, kubeconfig = w.kubeconfig } = {}) {
  const env = { PATH: process.env.PATH, KUBECONFIG: kubeconfig, HOME: scratchFolder() };
  Object.assign(env, { LBWARDEN_IBM_IAM_URL: w.simulatorUrl, LBWARDEN_IBM_VPC_URL: `${w.simulatorUrl}/v1` });
  Object.assign(env, { LBWARDEN_IBM_RESOURCE_MANAGER_URL: w.simulatorUrl }, credentials && { IBMCLOUD_APIKEY: 'key' });
  return new Promise((resolve) => {
    const child = execFile(process.execPath, [CLI, ...args], { env }, (error, stdout, stderr) => {
      resolve({ code: error?.code ?? 0, stdout, stderr });
    });
    child.stdin.on('error', () => {}).end(objects && asList(objects));
  });
}
const json = async (args, options) => JSON.parse((await lbwarden([...args, '-o', 'json'], options)).stdout);

/** Plans the objects, applies them, and checks that the agent makes as many writes. Gives the plan's text. */
async function planThenApply(t, objects, ...applyFlags) {
  const writes = await cloud.countWrites();
  const { code, stdout } = await lbwarden(['plan', '-f', '-', '--exit-code'], { objects });
  t.equal(code, 1, 'there are changes');
  t.equal(await writes(), 0, 'plan writes nothing');
  const planned = Number(/^Plan: (\d+)/m.exec(stdout)[1]);
  await kubectl(['apply', '-f', '-', ...applyFlags], objects);
  await eventually(async () => (await writes()) >= planned, { what: `${planned} writes of\n${stdout}` });
  await eventually(async () => (await lbwarden(['plan', '-f', '-', '--exit-code'], { objects })).code === 0);
  t.equal(await writes(), planned, 'the agent made the planned number of writes');
  return stdout;
}

const service = (namespace, spec, annotations) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { namespace, name: 'web', annotations },
  spec: {
    type: 'LoadBalancer',
    loadBalancerClass: 'lbwarden.dev/ibm-vpc',
    ports: [{ name: 'https', port: 443 }],
    ...spec,
  },
});
const serves = (source) => w.reaches(source, 'Serving', 'Serving');

await api.create(node('n1', '10.1.0.1', { pool: 'old' }));
await api.create(node('n2', '10.1.0.2', { pool: 'new' }));

await w.test('the life of a Service in git', async (t, ns) => {
  const on = (pool, rest) => ({ [`${IBM}vpc-node-selector`]: `pool=${pool}`, ...rest });
  const first = service(ns, { loadBalancerSourceRanges: ['192.0.2.0/24'] }, on('old'));
  let text = await planThenApply(t, [first]);
  t.match(text, 'n1  10.1.0.1:<new>  absent');
  t.match(text, '> Port 443 opens on the internet to 192.0.2.0/24');
  await serves(first);

  const moved = service(ns, first.spec, on('new', { [`${IBM}vpc-idle-connection-timeout`]: '90' }));
  text = await planThenApply(t, [moved]);
  t.match(text, '~ idle timeout: 50s -> 90s');
  t.match(text, /\+ add 10\.1\.0\.2:3\d+ .*\n(.*\n)* {2}Then, once .*\n {2}- remove 10\.1\.0\.1:3/);
  t.notMatch(text, '> Port', 'clients notice nothing');

  text = await planThenApply(t, [service(ns, { ports: [{ name: 'http', port: 80 }] }, on('new'))]);
  t.match(text, '> Port 80 opens on the internet to 0.0.0.0/0');
  t.match(text, '> Port 443 closes, and it serves now');
  t.match(text, 'Ports: 1 opened, 1 closed.');
  await serves(first);

  const internal = {
    ...first,
    metadata: { namespace: ns, name: 'web' },
    spec: { ports: [{ name: 'http', port: 80 }] },
  };
  text = await planThenApply(t, [internal]);
  t.match(text, '- delete load balancer\n  > Port 80 closes');
});

await w.test('a field that server-side apply would drop', async (t, ns) => {
  const narrow = service(ns, { loadBalancerSourceRanges: ['192.0.2.0/24'] });
  await kubectl(['apply', '--server-side', '--field-manager=flux', '-f', '-'], [narrow]);
  await serves(narrow);
  const objects = [service(ns)];
  t.match((await json(['plan', '-f', '-'], { objects })).sources[0].loadBalancers[0].ports, [
    { port: 443, effect: 'widens', admitted: ['0.0.0.0/0'] },
  ]);
  await kubectl(['apply', '--server-side', '--field-manager=flux', '-f', '-'], objects);
  t.equal((await api.get(narrow)).spec.loadBalancerSourceRanges, undefined);

  const { code, stdout } = await lbwarden(['plan', '-f', '-', '--exit-code'], {
    objects: [service(ns, { loadBalancerClass: 'example.com/other' })],
  });
  t.equal(code, 1);
  t.match(stdout, /! Admission would deny Service .*spec\.loadBalancerClass/);
  await api.delete(narrow);
  await eventually(async () => !(await api.get(narrow)));
});

await w.test('a HostedCluster, through the control plane that HyperShift makes of it', async (t, ns) => {
  const hosts = { APIServer: 'api', OAuthServer: 'oauth', Konnectivity: 'tunnel', Ignition: 'ignition' };
  const services = Object.entries(hosts).map(([service, host]) => ({
    service,
    servicePublishingStrategy: { type: 'Route', route: { hostname: `${host}.heron.example.com` } },
  }));
  const networking = { apiServer: { allowedCIDRBlocks: ['198.51.100.0/24'] } };
  const heron = {
    apiVersion: 'hypershift.openshift.io/v1beta1',
    kind: 'HostedCluster',
    metadata: { namespace: ns, name: 'heron', annotations: MANAGE },
    spec: { platform: { type: 'IBMCloud' }, services, networking },
  };
  const { stdout } = await lbwarden(['plan', '-f', '-'], { objects: [heron] });
  t.match(stdout, `HostedControlPlane ${ns}-heron/heron (own)`);
  t.match(stdout, '> Port 443 for api.heron.example.com opens on the internet to 198.51.100.0/24');
  t.match(stdout, 'Plan: 5 load balancer writes');
});

await w.test('a cluster that is observed, and then managed', async (t, ns, create) => {
  const rules = ['inbound', 'outbound'].map((direction) => ({ direction, protocol: 'tcp' }));
  const open = await cloud.call('POST', '/security_groups', { name: 'open', vpc: { id: 'sandbox-vpc' }, rules });
  const lb = await cloud.create('elm', { 6443: 'p6443' }, { security_groups: [{ id: open.id }] });
  await cloud.addMember('elm', 'p6443', '10.0.4.1', 6443);
  const monitor = { type: 'https', url_path: '/readyz', delay: 5, timeout: 2, max_retries: 2 };
  await cloud.write('PATCH', `/load_balancers/${lb.id}/pools/${lb.pools[0].id}`, { health_monitor: monitor });
  const entries = (value) => [vpc.entry('elm', [6443, { port: 22, selector: role(value) }])];
  const elm = vpc.cluster(ns, 'elm', entries('bootstrap'));
  await kubectl(['apply', '-f', '-'], [elm]);
  await api.patchStatus(elm, vpc.status([lb]));
  const boot = vpc.machine(elm, 'boot', '10.0.4.9');
  const owner = {
    apiVersion: 'cluster.x-k8s.io/v1beta2',
    kind: 'Machine',
    metadata: { ...boot.metadata, labels: { ...boot.metadata.labels, role: 'bootstrap' } },
    spec: { clusterName: 'elm', bootstrap: {}, infrastructureRef: { kind: boot.kind, name: 'boot' } },
  };
  await create(capiCluster(elm), vpc.machine(elm, 'cp', '10.0.4.1', CONTROL_PLANE), boot, owner);
  await w.reaches(elm, 'Synced', 'Drifted');

  for (const credentials of [true, false]) {
    const { firstBroken, sources } = await json(['explain', 'cluster/elm', '-n', ns], { credentials });
    t.equal(sources[0].basis, credentials ? 'cloud' : 'status');
    t.match(firstBroken, { step: 'listener', where: /^Port 22/, fix: /lbwarden.dev\/sync=manage/ });
    const { stdout } = await lbwarden(['explain', 'machine/boot', '-n', ns], { credentials });
    t.match(stdout, /First broken link: Port 22 .*that label is on Machine boot.*\nFix: kubectl label/);
    t.equal(stdout.includes('The cloud was not read (there are no cloud credentials)'), !credentials);
  }

  await kubectl(['label', 'ibmvpcmachine', 'boot', '-n', ns, 'role=bootstrap']);
  const managed = (value) => vpc.cluster(ns, 'elm', entries(value), MANAGE);
  t.match(await planThenApply(t, [managed('bootstrap')]), '~ health check: https /readyz -> tcp');
  await serves(elm);
  t.match((await lbwarden(['explain', 'ibmvpccluster/elm', '-n', ns])).stdout, /\nNo link is broken\.\n$/);
  t.match(await planThenApply(t, [managed('bootstrip')]), '> Port 22 stops serving: pool p22 has no members');
  t.match((await json(['explain', 'ibmvpccluster/elm', '-n', ns])).firstBroken, {
    step: 'pool',
    message: /has role=bootstrap, and the selector asks for role=bootstrip, which is spelt almost the same/,
  });

  await cloud.setHealth('10.0.4.1', 'faulted');
  await w.reaches(elm, 'Serving', 'NoHealthyMember');
  for (const credentials of [true, false]) {
    const { firstBroken } = await json(['explain', 'ibmvpccluster/elm', '-n', ns, '--port=6443'], { credentials });
    t.match(firstBroken, { step: 'health', message: /10\.0\.4\.1:6443/, fix: /tcp port 6443/ });
  }

  await t.test('another namespace that claims the load balancer is second, also when only it is read', async (t) => {
    await api.createNamespace(`${ns}-b`);
    const copy = await create({ ...vpc.cluster(`${ns}-b`, 'elm', entries('x')), status: vpc.status([lb]) });
    const { stdout } = await lbwarden(['plan', 'ibmvpccluster/elm', '-n', copy.metadata.namespace]);
    t.match(stdout, '! Another cluster claimed load balancer elm first');
  });

  await t.test('a user with rights in one namespace', async (t) => {
    await api.create({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'Role',
      metadata: { namespace: ns, name: 'reader' },
      rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }],
    });
    const kubeconfig = join(scratchFolder(), 'config');
    const config = JSON.parse(await kubectl(['config', 'view', '--raw', '--flatten', '-o', 'json']));
    await kubectl(['create', 'serviceaccount', 'tenant', '-n', ns]);
    await kubectl(['create', 'rolebinding', 'tenant', '-n', ns, '--role=reader', `--serviceaccount=${ns}:tenant`]);
    config.users[0].user = { token: (await kubectl(['create', 'token', 'tenant', '-n', ns])).trim() };
    writeFileSync(kubeconfig, JSON.stringify(config));
    const { stdout, stderr } = await lbwarden(['explain', 'cluster/elm', '-n', ns], { kubeconfig, credentials: false });
    t.match(stderr, 'you may not list');
    t.match(stdout, `IBMVPCCluster ${ns}/elm (manage)`);
    t.match(stdout, 'First broken link: Port 6443');
    t.notMatch(stdout, 'Writes are off', 'settings that cannot be read are not guessed');
  });
  await api.delete(elm);
});

await w.test('input that cannot be planned', async (t, ns) => {
  const refusal = async (args, objects) => {
    const { code, stderr } = await lbwarden(args, { objects });
    t.equal(code, 2);
    return stderr;
  };
  const plan = ['plan', '-f', '-'];
  const cluster = vpc.cluster(ns, 'ash', [vpc.entry('${NAME}', [6443])]);
  t.match(await refusal(plan, [cluster]), 'has a value that is not known yet');
  const future = { ...vpc.single(ns, 'ash'), apiVersion: 'infrastructure.cluster.x-k8s.io/v9' };
  t.match(await refusal(plan, [future]), /v9/);
  t.match(await refusal(plan), 'holds no Kubernetes object');
  t.match(await refusal([...plan, 'svc/web']), 'not both');
  t.match(await refusal(['explain', 'node/none']), 'there is no Node none');
  t.match(await refusal(['explain', 'pod/web']), 'KIND/NAME');
});
