import t from 'tap';
import manifest from '../../package.json' with { type: 'json' };
import { KINDS } from '../../src/model/kinds.ts';
import { STAND_IN_CRDS } from '../../src/sandbox/stand-in-crds.ts';
import { TEST_TIMEOUT_MS } from '../support/control-plane.js';
import { EVERYTHING_ON, helm, render } from './render.js';

t.setTimeout(TEST_TIMEOUT_MS);
const defaults = await render();
const everything = await render(EVERYTHING_ON);
const agentEnv = (chart) =>
  Object.fromEntries(chart.pod('agent').containers[0].env.map(({ name, value }) => [name, value]));
const webhooksOf = ({ objects }) => objects.flatMap(({ webhooks = [] }) => webhooks);

t.test('Helm 3 and 4 lint the chart, and render the same objects and the same bytes each time', async (t) => {
  for (const values of [{}, EVERYTHING_ON]) {
    const texts = [];
    for (const name of ['helm3', 'helm4']) {
      t.match(await helm(name, ['lint', '--strict'], values), '0 chart(s) failed');
      const text = await helm(name, ['template', 'lbwarden'], values);
      t.equal(await helm(name, ['template', 'lbwarden'], values), text);
      texts.push(text.replace(/\n+/g, '\n').split('---\n').sort());
    }
    t.strictSame(texts[0], texts[1]);
  }
});

t.test('a rendering that is applied as it is has its webhooks on, and no empty twin of them', async (t) => {
  t.notMatch(await helm('helm3', ['template', 'lbwarden']), /lbwarden-starting|pre-delete|caBundle:/);
});

t.test("the image's tag is the package's version", async (t) => {
  t.equal(defaults.pod('agent').containers[0].image, `lbwarden:${manifest.version}`);
  const digest = `sha256:${'0'.repeat(64)}`;
  t.equal((await render({ image: { digest } })).pod('agent').containers[0].image, `lbwarden@${digest}`);
});

t.test('with no values, the agent has no credentials and may write to no source', async (t) => {
  t.strictSame(agentEnv(defaults), { LBWARDEN_IBM_ENDPOINTS: 'public' });
  t.notOk(defaults.pod('webhook').containers[0].args.includes('--warn-only'));
  const writing = defaults.named('ClusterRole', 'lbwarden-agent').rules.filter(({ verbs }) => verbs.includes('patch'));
  t.strictSame(
    new Set(writing.flatMap(({ apiGroups }) => apiGroups)),
    new Set(['lbwarden.dev', 'openreports.io', 'wgpolicyk8s.io']),
  );
});

t.test('values reach the agent, and no credential reaches the webhook', async (t) => {
  const [agent] = everything.pod('agent').containers;
  t.ok(agent.args.includes('--warn-only'));
  t.has(agentEnv(everything), {
    LBWARDEN_INSTALLATION: 'prod',
    LBWARDEN_WRITE_NAMESPACES: 'fleet-a,fleet-b',
    LBWARDEN_IBM_REGION: 'eu-de',
    LBWARDEN_IBM_SUBNETS: 'a,b',
    LBWARDEN_IBM_ENDPOINTS: 'private',
    LBWARDEN_AWS: 'true',
    IBMCLOUD_AUTH_TYPE: 'container',
    IBMCLOUD_IAM_PROFILE_ID: 'p-1',
    HTTPS_PROXY: 'http://proxy.example.com:3128',
    NO_PROXY: '.svc,10.0.0.0/8',
  });
  t.strictSame(agent.envFrom, [{ secretRef: { name: 'aws' } }]);
  t.notMatch(JSON.stringify(everything.pod('webhook')), /ibm|aws|proxy/i);
});

t.test('writeNamespaces takes a list or a string', async (t) => {
  for (const writeNamespaces of ['*', ['*']]) {
    const chart = await render({ installation: 'a', agent: { writeNamespaces } });
    t.equal(agentEnv(chart).LBWARDEN_WRITE_NAMESPACES, '*');
  }
});

t.test('values that cannot work are refused by name', async (t) => {
  const credentials = { apiKeySecret: { name: 'a' }, trustedProfile: { id: 'b' } };
  for (const [values, message] of [
    [{ agent: { writeNamespaces: ['a'] } }, /needs `installation`/],
    [{ agent: { writeNamespace: ['a'] } }, /writeNamespace/],
    [{ agent: { ibm: { region: 'evil.example.com/' } } }, /region/],
    [{ agent: { ibm: { credentials } } }, /only one of/],
    [{ policy: { rules: { 'selector-invaild': 'warn' } } }, /selector-invaild/],
    [{ policy: { exceptions: [{ rule: 'selector-invalid' }] } }, /reason/],
    [{ providerIdFormat: 'v3' }, /providerIdFormat/],
    [{ certificates: { mode: 'existingSecret' } }, /needs certificates\.existingSecret/],
    [{ certificates: { mode: 'existingSecret', existingSecret: { name: 'a' } } }, /caBundle/],
  ]) {
    await t.rejects(render(values), message);
  }
});

t.test('no pod names a user or group id, so that OpenShift can choose them', async (t) => {
  t.notMatch(JSON.stringify(everything.objects), /runAsUser|runAsGroup|fsGroup/);
});

t.test('two webhook replicas are spread and have a disruption budget', async (t) => {
  const { replicas, selector, template } = defaults.named('Deployment', 'lbwarden-webhook').spec;
  t.equal(replicas, 2);
  t.has(template.spec.topologySpreadConstraints[0], { topologyKey: 'kubernetes.io/hostname', labelSelector: selector });
  t.has(defaults.named('PodDisruptionBudget', 'lbwarden-webhook').spec, { maxUnavailable: 1, selector });
});

t.test('no value adds a webhook, which an upgrade would register without a caBundle', async (t) => {
  const names = (chart) => webhooksOf(chart).map(({ name }) => name);
  t.strictSame(names(everything), names(defaults));
});

t.test('every upstream kind has a stand-in, can be read, and is registered in each served version', async (t) => {
  const covers = (rule, { group, plural }) => rule.apiGroups.includes(group) && rule.resources.includes(plural);
  const registered = defaults.all('ValidatingWebhookConfiguration')[0].webhooks.flatMap(({ rules }) => rules);
  for (const kind of Object.values(KINDS).filter(({ version }) => !version)) {
    for (const role of defaults.all('ClusterRole'))
      t.ok(
        role.rules.some((rule) => covers(rule, kind)),
        kind.kind,
      );
    const { versions } = STAND_IN_CRDS.find(({ spec }) => spec.names.kind === kind.kind).spec;
    // A Cluster is context only.
    if (kind.kind === 'Cluster') continue;
    const { apiVersions } = registered.find((rule) => covers(rule, kind));
    t.strictSame(
      versions.filter(({ name }) => !apiVersions.includes(name)),
      [],
      kind.kind,
    );
  }
});
