import t from 'tap';
import { world } from '../agent/support/world.js';
import { upstreamCrds } from '../support/upstream.js';

const w = await world(t, { crds: upstreamCrds('ibm-main', 'hypershift', 'aws') });

await t.test('the example sources are let in without a warning, and synced', { timeout: 300_000 }, async (t) => {
  await w.kubectl(['apply', '--warnings-as-errors', '-f', 'examples/sources']);
  const reasons = async () => {
    const { body } = await w.api.request('GET', '/apis/lbwarden.dev/v1alpha1/loadbalancersyncs');
    return Object.fromEntries(body.items.map(({ metadata, status }) => [metadata.name, status?.conditions[1].reason]));
  };
  const expected = {
    'awscluster-maple': 'AwsDisabled',
    'hostedcontrolplane-egret': 'Synced',
    'ibmpowervscluster-birch': 'Synced',
    'ibmvpccluster-cedar': 'Synced',
    'service-resolver': 'Synced',
    'service-storefront': 'Synced',
  };
  await w.becomes(t, reasons, expected, 'each is where the docs say');
});
