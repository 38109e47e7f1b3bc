// The admission cases through the chart's registration and the real API server, on upstream's CRDs if they are at hand.
import assert from 'node:assert/strict';
import t from 'tap';
import { CASE_SETS } from '../rules/all-cases.js';
import { eventually } from '../support/eventually.js';
import { sandbox } from '../support/sandbox.js';
import { NO_UPSTREAM, upstreamCrds } from '../support/upstream.js';

const RULE_ID = /\[[a-z][a-z0-9]*(-[a-z0-9]+)+\]/;
const AS_SEEDER = { 'impersonate-user': 'seeder', 'impersonate-group': 'system:masters' };
/** Only a watch event's way to the webhook, but each case that fails waits this long. */
const CACHE_DEADLINE_MS = 15_000;

const crds = upstreamCrds('ibm-main', 'cluster-api', 'hypershift', 'aws');
const { api } = await sandbox(t, { crds, values: { agent: { replicas: 0 } } });

// What a case stores first may break a rule, so the webhooks skip the user who stores it.
for (const kind of ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration']) {
  const configuration = await api.get({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind,
    metadata: { name: 'lbwarden' },
  });
  const { webhooks } = configuration;
  for (const { matchConditions } of webhooks) {
    matchConditions.push({ name: 'not-seeder', expression: "request.userInfo.username != 'seeder'" });
  }
  await api.patch(configuration, { webhooks });
}

async function seed(object) {
  const { status, body } = await api.request('POST', api.collectionPath(object), object, AS_SEEDER);
  assert.equal(status, 201, body.message);
  if (object.status) await api.patchStatus(object, object.status);
}

async function submit({ old, object }) {
  if (!object) return api.request('DELETE', `${api.objectPath(old)}?dryRun=All`);
  if (!old) return api.request('POST', `${api.collectionPath(object)}?dryRun=All`, object);
  const { resourceVersion } = (await api.get(old)).metadata;
  const replacement = { ...object, metadata: { ...object.metadata, resourceVersion } };
  return api.request('PUT', `${api.objectPath(object)}?dryRun=All`, replacement);
}

function check({ expect, field = '', result = {} }, { status, body, warnings }) {
  assert(status < 400 || body.message.includes('denied the request'), body.message);
  // The API server has warnings of its own.
  const said = status >= 400 ? body.message : warnings.filter((text) => RULE_ID.test(text)).join(' ');
  assert.equal(status >= 400 ? 'deny' : said ? 'warn' : 'allow', expect, `wanted ${expect}, got: ${said}`);
  assert(said.includes(field), `${field} is not in: ${said}`);
  for (const [path, value] of Object.entries(result)) {
    assert.deepEqual(
      path.split('.').reduce((at, key) => at?.[key], body),
      value ?? undefined,
      path,
    );
  }
  return true;
}

let played = 0;
async function play(it) {
  const namespace = `case-${played++}`;
  const place = (object) => object && { ...object, metadata: { ...object.metadata, namespace } };
  const [old, object] = [place(it.old), place(it.object)];
  const prior = [...(it.given ?? []).map(place), ...(old ? [old] : [])];
  await api.createNamespace(namespace, it.namespaceLabels);
  try {
    for (const each of prior) await seed(each);
    await eventually(async () => check(it, await submit({ old, object })), {
      what: it.name,
      timeout: CACHE_DEADLINE_MS,
    });
  } finally {
    // Node ports and Nodes are shared by all namespaces.
    for (const each of prior) {
      await api.request('DELETE', api.objectPath(each), undefined, AS_SEEDER);
      await api.request('PATCH', api.objectPath(each), { metadata: { finalizers: null } }, AS_SEEDER);
    }
  }
}

t.test("the cases run on upstream's own CRDs", { skip: !crds && NO_UPSTREAM }, async (t) => {
  const kind = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
  const { spec } = await api.get({ ...kind, metadata: { name: 'ibmvpcclusters.infrastructure.cluster.x-k8s.io' } });
  t.ok(spec.versions.at(-1).schema.openAPIV3Schema.properties.spec);
});

for (const [file, cases] of Object.entries(CASE_SETS).filter(([name]) => name.endsWith('.yaml'))) {
  t.test(file, async (t) => {
    for (const it of cases) await t.resolves(play(it), it.name);
  });
}
