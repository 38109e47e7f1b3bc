import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import t from 'tap';
import { addAgentOptions } from '../../src/cli/agent-options.ts';
import { withInstalled } from '../../src/cli/installed.ts';
import { addReleaseOption } from '../../src/cli/kube-options.ts';
import { addRuleOptions } from '../../src/cli/rule-options.ts';
import { ApiError } from '../../src/kube/client.ts';
import { render } from '../chart/render.js';
import { scratchFolder } from '../support/scratch.js';

t.setTimeout(300_000);
for (const name of Object.keys(process.env)) if (/^(LBWARDEN_(?!TEST)|IBM)/.test(name)) delete process.env[name];

const ibm = { region: 'eu-de', subnets: ['a', 'b'], urls: { vpc: 'https://{region}.private.iaas.cloud.ibm.com/v1' } };
const VALUES = {
  installation: 'prod',
  warnOnly: true,
  providerIdFormat: 'any',
  policy: { rules: { 'pool-quota': 'off' } },
  agent: { writeNamespaces: ['fleet'], ibm, aws: { enabled: true }, extraArgs: ['--ibm-resource-group', 'edge'] },
};
const { objects } = await render(VALUES);

/** An API server that holds these objects, and refuses to show the kinds in `forbidden`. */
function clientOf(stored, forbidden = []) {
  const find = ({ plural, namespace, name }) => {
    if (forbidden.includes(plural)) throw new ApiError(403, `${plural} is forbidden`);
    const fits = ({ kind, metadata }) =>
      `${kind.toLowerCase()}s` === plural && metadata.namespace === namespace && (!name || metadata.name === name);
    return stored.filter(fits);
  };
  return {
    get: async (ref) => find(ref)[0],
    async *list(ref) {
      yield { items: find(ref) };
    },
  };
}

function installed(args, client = clientOf(objects)) {
  const command = addReleaseOption(addRuleOptions(addAgentOptions(new Command())));
  return withInstalled(command.parse(args, { from: 'user' }), client);
}
const edited = (from, to) => JSON.parse(JSON.stringify(objects).replaceAll(from, to));

t.test("it gives the release's policy and settings, and says so", async (t) => {
  const { flags, policy, settings, note } = await installed([]);
  t.has(flags, { providerIdFormat: 'any', writeNamespaces: ['fleet'], ibmVpcUrl: ibm.urls.vpc, aws: true });
  t.same(settings, {
    installation: 'prod',
    defaultNetwork: { region: 'eu-de', subnets: ['a', 'b'], resourceGroup: 'edge' },
  });
  t.same([policy.warnOnly, policy.modes.get('pool-quota')], [true, 'off']);
  t.match(note, /policy and settings of the installed release lbwarden-system\/lbwarden .*warnOnly/);
});

t.test('a flag overrides it, even with the default value', async (t) => {
  const { flags, policy } = await installed(['--provider-id-format=v2', '--installation=other', '--no-warn-only']);
  t.has(flags, { providerIdFormat: 'v2', installation: 'other', ibmRegion: 'eu-de' });
  t.same([policy.warnOnly, policy.modes.size], [false, 1]);
  const file = join(scratchFolder(), 'policy.yaml');
  writeFileSync(file, '{}');
  const own = await installed(['--policy', file]);
  t.same([own.policy.warnOnly, own.policy.modes.size, own.note.includes(file)], [false, 0, true]);
  t.match(await installed(['--no-release']), { flags: { providerIdFormat: 'v2' }, release: undefined });
});

t.test('only a cluster-scoped object says where the release is', async (t) => {
  const without = (...kinds) => clientOf(objects.filter(({ kind }) => !kinds.includes(kind)));
  t.match(await installed([], without('ValidatingWebhookConfiguration')), {
    release: { namespace: 'lbwarden-system' },
  });
  const copy = await installed([], without('ValidatingWebhookConfiguration', 'ClusterRoleBinding'));
  t.match(copy, { release: undefined, settings: undefined, note: 'default policy: lbwarden is not installed' });
});

t.test('a user who may not read it is told', async (t) => {
  for (const forbidden of [
    ['validatingwebhookconfigurations', 'clusterrolebindings'],
    ['deployments'],
    ['configmaps'],
  ]) {
    const result = await installed([], clientOf(objects, forbidden));
    t.match(result, { policy: { warnOnly: false }, note: `may not read the installed release` }, forbidden[0]);
  }
});

t.test('of several releases, the user chooses', async (t) => {
  const client = clientOf([...objects, ...edited('lbwarden-system', 'second')]);
  await t.rejects(installed([], client), /lbwarden-system\/lbwarden, second\/lbwarden; choose one with --release/);
  t.match(await installed(['--release=second/lbwarden'], client), { release: { namespace: 'second' } });
  await t.rejects(installed(['--release=third'], client), /there is no release third/);
});

t.test('an invalid installed policy is an error with its place', async (t) => {
  const client = clientOf(edited('pool-quota', 'pool-qouta'));
  await t.rejects(installed([], client), /ConfigMap lbwarden-system\/lbwarden-policy:2: unknown rule/);
});

t.test("credentials go to a URL of the release only if it is IBM's", async (t) => {
  process.env.IBMCLOUD_APIKEY = 'not-a-key';
  for (const url of [
    'https://vpc.example.com/v1',
    'https://a.cloud.ibm.com.example.com/v1',
    'https://a.cloud.ibm.com@example.com',
    'http://a.cloud.ibm.com',
  ]) {
    const client = clientOf(edited(ibm.urls.vpc, url));
    await t.rejects(installed([], client), /not an IBM host; .* --ibm-vpc-url$/, url);
    t.has((await installed([`--ibm-vpc-url=${url}`], client)).flags, { ibmVpcUrl: url });
  }
  t.has((await installed([])).flags, { ibmVpcUrl: ibm.urls.vpc });
});
