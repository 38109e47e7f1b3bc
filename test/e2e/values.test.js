import t from 'tap';
import { NAMESPACE } from '../../src/sandbox/release.ts';
import { run } from '../../src/sandbox/run.ts';
import { eventually } from '../support/eventually.js';
import { demoObjects } from '../support/examples.js';
import { sandbox } from '../support/sandbox.js';
import { isDenial, sendBroken } from './traffic.js';

const box = await sandbox(t);
const { api } = box;

/** Takes values as a user writes them. */
async function upgrade(yaml) {
  await run(box.bin.helm, ['upgrade', ...box.releaseArguments, '--values=-'], { env: box.env, input: yaml });
  await box.settled();
}

async function getsLoadBalancer(name) {
  const service = await api.create({ ...demoObjects('service')[1], metadata: { name } });
  return eventually(async () => (await api.get(service)).status.loadBalancer.ingress, { what: `${name}'s hostname` });
}

t.test('a changed policy reaches the running pods', async (t) => {
  const { pid } = box.webhooks()[0].daemon;
  await upgrade('policy: {rules: {selector-invalid: off}}');
  await eventually(async () => (await sendBroken(api)).status === 201);

  await upgrade('policy: {exceptions: [{rule: selector-invalid, reason: Over, expires: 2020-01-01}]}');
  await eventually(async () => isDenial(await sendBroken(api)));
  t.equal(box.webhooks()[0].daemon.pid, pid, 'without a restart');
});

t.test('providerIdFormat reaches the webhook', async (t) => {
  const [machine] = demoObjects('v1-provider-id');
  await t.rejects(api.create(machine), /provider-id-format/);
  await upgrade('providerIdFormat: any');
  await t.resolves(api.create(machine));
});

t.test('the agent logs in with each kind of credentials', async (t) => {
  await api.create(demoObjects('service')[0]);
  const stringData = { 'ibm-credentials.env': 'IBMCLOUD_AUTH_TYPE=iam\nIBMCLOUD_APIKEY=from-the-file\n' };
  await api.create({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'provider', namespace: NAMESPACE },
    stringData,
  });
  const credentials = (other) => `agent: {ibm: {credentials: {apiKeySecret: {name: ""}, ${other}}}}`;

  await upgrade(credentials('fileSecret: {name: provider}'));
  t.ok(await getsLoadBalancer('by-file'), "the provider's file");
  await upgrade(credentials('trustedProfile: {id: Profile-1}'));
  t.ok(await getsLoadBalancer('by-profile'), 'a trusted profile');
});
