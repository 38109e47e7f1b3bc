// An organisation's policy in the chart's values, from admission through the agent to the commands that read it back.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump, load } from 'js-yaml';
import t from 'tap';
import { CLI } from '../../src/sandbox/package-root.ts';
import { NAMESPACE } from '../../src/sandbox/release.ts';
import { attempt, run } from '../../src/sandbox/run.ts';
import { node } from '../agent/support/objects.js';
import { world } from '../agent/support/world.js';
import { PRIVATE_IN_PROD, SOURCES } from '../rules/custom-sources.js';
import * as make from '../rules/objects.js';
import { eventually } from '../support/eventually.js';
import { scratchFolder } from '../support/scratch.js';

const listenerRule = (id, require, rest) => ({ id, for: 'listener', require, message: 'Not allowed', ...rest });
const POLICY = {
  customRules: [
    PRIVATE_IN_PROD,
    listenerRule('no-ssh-when-locked', "listener.port != 22 || !('locked' in source.labels)"),
    listenerRule('no-database-nodes', "listener.port != 23 || listener.backends.all(b, !('db' in b.labels))"),
    listenerRule('default-subnets', "'sandbox-subnet-1' in loadBalancer.subnets", { namespace: 'placed' }),
  ],
  exceptions: [{ group: 'restorers', reason: 'Gets past admission, as any Service does while the webhook is down' }],
};
const w = await world(t, { values: { policy: POLICY, providerIdFormat: 'any' } });
const { api, cloud } = w;
const options = { timeout: 300_000 };

const dryRun = (object, headers) => api.request('POST', `${api.collectionPath(object)}?dryRun=All`, object, headers);
const deniedBy = ({ status, body }) =>
  status < 300 ? 'nothing' : (/\[([a-z-]+)\]/.exec(body.message)?.[1] ?? body.message);
const service = (metadata, ports, spec) => {
  const named = ports.map((port) => ({ name: `p${port}`, port }));
  return make.object('v1', 'Service', { type: 'LoadBalancer', ports: named, ...spec }, metadata);
};
const OUR_CLASS = { loadBalancerClass: 'lbwarden.dev/ibm-vpc' };

async function upgrade(values) {
  await run(w.bin.helm, ['upgrade', ...w.releaseArguments, '--values=-'], {
    env: w.env,
    input: JSON.stringify(values),
  });
  await w.settled();
}

for (const namespace of ['prod-eu', 'placed', 'tenant']) await api.createNamespace(namespace);
await api.create(node('n1', '10.1.0.1', { db: '' }));

await t.test('one rule holds for every kind, shape and cloud', options, async (t) => {
  const inProd = (object) => make.withMetadata(object, { namespace: 'prod-eu' });
  for (const [name, [object, field, twin]] of Object.entries(SOURCES)) {
    t.match(await dryRun(inProd(object)), { status: 403, body: { message: `[private-in-prod] ${field}: ` } }, name);
    t.equal(deniedBy(await dryRun(object)), 'nothing', `${name}, out of scope`);
    if (twin) t.equal(deniedBy(await dryRun(inProd(twin))), 'nothing', `${name}, private`);
  }
});

await t.test('the webhook gets all that a rule can read', options, async (t) => {
  const plain = await api.create(service({ name: 'plain' }, [22]));
  await t.rejects(api.patch(plain, { metadata: { labels: { locked: '' } } }), /no-ssh-when-locked/, 'a changed label');
  await api.delete(plain);
  await eventually(async () => deniedBy(await dryRun(service({}, [23]))) === 'no-database-nodes', { what: 'nodes' });
  t.has(
    await dryRun(service({ namespace: 'placed' }, [80], OUR_CLASS)),
    { status: 201, warnings: [] },
    'default subnets',
  );
});

await t.test('the agent creates and widens nothing that breaks a rule, and keeps what serves', options, async (t) => {
  const asRestorer = ['--as=restore', '--as-group=restorers', '--as-group=system:masters'];
  const sneak = (object) => w.kubectl(['apply', ...asRestorer, '-f', '-'], JSON.stringify(object));
  const refused = service({ name: 'refused', namespace: 'prod-eu' }, [443], OUR_CLASS);
  await sneak(refused);
  t.match((await w.reaches(refused, 'Synced', 'PolicyViolation')).message, '[private-in-prod]');
  t.same((await cloud.state()).load_balancers, []);

  const metadata = { name: 'serving', namespace: 'default' };
  const serving = service(metadata, [22], { ...OUR_CLASS, loadBalancerSourceRanges: ['192.0.2.0/24'] });
  await sneak(serving);
  await w.reaches(serving, 'Synced', 'Synced');
  const { name } = (await w.sync(serving)).status.loadBalancers[0];
  await sneak(
    service({ ...metadata, labels: { locked: '' } }, [22, 23, 443], {
      ...OUR_CLASS,
      loadBalancerSourceRanges: ['192.0.0.0/16'],
    }),
  );
  await api.create(node('n2', '10.1.0.2'));
  await w.becomes(t, () => cloud.ports(name), [22, 443], 'only the allowed listener is added');
  await w.becomes(t, async () => (await cloud.members(name, 'tcp-22')).length, 2, 'members are still synced');
  t.match((await w.reaches(serving, 'Synced', 'PolicyViolation')).message, /\[no-(ssh|database)/);
  const inbound = async () =>
    (await cloud.find(name)).security_groups[0].rules
      .flatMap(({ direction, port_min, remote }) => (direction === 'inbound' ? `${port_min} ${remote}` : []))
      .sort();
  await w.becomes(t, inbound, ['22 192.0.2.0/24', '443 192.0.0.0/16'], 'port 22 is not widened');
  t.match((await w.lbwarden(['plan', 'service/serving'])).stdout, '[no-ssh-when-locked]', 'plan says the same');
  const counted = /lbwarden_audit_findings\{rule="private-in-prod",severity="error",namespace="prod-eu"\} 1/;
  await eventually(async () => counted.test(await w.agents()[0].metrics()), { what: 'the metric' });
});

/** Runs a command with a kubeconfig and none of the sandbox's LBWARDEN_* variables, as on an administrator's machine. */
const fromOutside = (args, env) =>
  attempt(process.execPath, [CLI, ...args], { env: { HOME: scratchFolder(), KUBECONFIG: w.kubeconfig, ...env } });
const BROKEN_RULES = ['no-database-nodes', 'no-ssh-when-locked', 'private-in-prod'];
const brokenRules = ({ stdout }) =>
  JSON.parse(stdout)
    .findings.flatMap(({ rule, severity }) => (severity === 'error' ? rule : []))
    .sort();

await t.test('a live command uses the installed release, and not a copy of it', options, async (t) => {
  const copies = JSON.parse(await w.kubectl(['get', 'deployments,configmaps', '-n', NAMESPACE, '-o', 'json'])).items;
  for (const { apiVersion, kind, metadata, spec } of copies) {
    const content = spec ? { spec: { ...spec, replicas: 0 } } : { data: { 'policy.yaml': 'warnOnly: true' } };
    const { name, labels } = metadata;
    if (labels) await api.create({ apiVersion, kind, metadata: { name, labels, namespace: 'tenant' }, ...content });
  }
  const audit = await fromOutside(['audit', '-A', '-o', 'json']);
  t.match(audit.stderr, 'installed release lbwarden-system/lbwarden (provider ID format any)');
  t.same(brokenRules(audit), BROKEN_RULES);
  t.same(brokenRules(await fromOutside(['audit', '-A', '-o', 'json', '--policy', '/dev/null'])), []);

  const config = load(readFileSync(w.kubeconfig, 'utf8'));
  config.users[0].user = { token: (await w.kubectl(['create', 'token', 'lbwarden-webhook', '-n', NAMESPACE])).trim() };
  const limited = join(scratchFolder(), 'kubeconfig');
  writeFileSync(limited, dump(config));
  const blind = await fromOutside(['audit', '-n', 'tenant'], { KUBECONFIG: limited });
  t.match(blind.stderr, /using the default policy: you may not read the installed release/);
});

await t.test('a new policy takes effect without a restart, and a bad one does not', options, async (t) => {
  const pids = () => [...w.webhooks(), ...w.agents()].map(({ daemon }) => daemon.pid);
  const before = pids();
  const [object] = SOURCES.AWSCluster;
  const inProd = make.withMetadata(object, { namespace: 'prod-eu' });
  await upgrade({
    policy: { customRules: [{ ...POLICY.customRules[2], require: 'listener.bakends == [] || "backends" == ""' }] },
  });
  await eventually(async () => /lbwarden_policy_stale 1/.test(await w.webhooks()[0].metrics()));
  t.equal(deniedBy(await dryRun(inProd)), 'private-in-prod');

  await upgrade({ policy: { ...POLICY, overrides: [{ namespace: 'prod-*', mode: 'warn' }] } });
  await w.reaches(service({ name: 'refused', namespace: 'prod-eu' }, []), 'Synced', 'Synced');
  await eventually(async () => /would be denied/.test((await dryRun(inProd)).warnings.join()));
  t.same(pids(), before);
});
