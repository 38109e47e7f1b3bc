import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { NAMESPACE } from '../../src/sandbox/release.ts';
import { EVERYTHING_ON, render } from '../chart/render.js';
import { eventually } from '../support/eventually.js';
import { createDemoObjects, demoObjects } from '../support/examples.js';
import { sandbox } from '../support/sandbox.js';
import { scratchFolder } from '../support/scratch.js';

const account = (component) => `system:serviceaccount:${NAMESPACE}:lbwarden-${component}`;

const dir = scratchFolder();
const [auditPolicy, auditLog] = [join(dir, 'policy.json'), join(dir, 'audit.log')];
const rules = [{ level: 'Metadata', users: [account('webhook'), account('agent')] }];
writeFileSync(auditPolicy, JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules }));
const box = await sandbox(t, {
  apiServerFlags: [`--audit-policy-file=${auditPolicy}`, `--audit-log-path=${auditLog}`],
  values: {
    // The control plane's namespace does not exist yet.
    agent: { writeNamespaces: ['default', 'fleet-heron'] },
    policy: { exceptions: [{ name: 'probe', reason: 'These objects have an empty spec.' }] },
  },
});
const { api } = box;

/** Takes `verb resource[.group][/name] [namespace]`. */
async function may(component, action) {
  const [, verb, resource, group, name, namespace] = /^(\w+) (\w+)(?:\.([\w.-]+))?(?:\/(\S+))?(?: (\S+))?$/.exec(
    action,
  );
  const spec = { user: account(component), resourceAttributes: { verb, resource, group, name, namespace } };
  const { body } = await api.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec });
  return body.status.allowed;
}

async function checkRights(t, component, rights) {
  for (const [action, allowed] of Object.entries(rights)) {
    t.equal(await may(component, action), allowed, `the ${component} may ${allowed ? '' : 'not '}${action}`);
  }
}

function refusals() {
  const events = readFileSync(auditLog, 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
  assert(events.length > 0, 'the audit log is empty');
  return events
    .filter(({ responseStatus }) => responseStatus?.code === 403)
    .map(({ verb, requestURI }) => `${verb} ${requestURI}`);
}

const [, cluster] = demoObjects('cluster');
const PATCH_CLUSTER = 'patch ibmpowervsclusters.infrastructure.cluster.x-k8s.io/a default';
const CONFIGURATIONS = 'validatingwebhookconfigurations.admissionregistration.k8s.io';
t.test('each service account has its own few rights', async (t) => {
  await checkRights(t, 'webhook', {
    [`get secrets/lbwarden-certificate ${NAMESPACE}`]: true,
    [`get secrets/sandbox-credentials ${NAMESPACE}`]: false,
    [`list secrets ${NAMESPACE}`]: false,
    [`create secrets ${NAMESPACE}`]: false,
    'get secrets/lbwarden-certificate default': false,
    [`patch ${CONFIGURATIONS}/lbwarden`]: true,
    [`patch ${CONFIGURATIONS}/another`]: false,
    [`create ${CONFIGURATIONS}`]: false,
    [PATCH_CLUSTER]: false,
    'patch services/a default': false,
  });
  await checkRights(t, 'agent', {
    [PATCH_CLUSTER]: true,
    'delete ibmpowervsclusters.infrastructure.cluster.x-k8s.io/a default': false,
    'patch ibmpowervsmachines.infrastructure.cluster.x-k8s.io/a default': false,
    [`get secrets/lbwarden-certificate ${NAMESPACE}`]: false,
    'list secrets': false,
    'patch nodes/a': false,
    [`patch ${CONFIGURATIONS}/lbwarden`]: false,
    [`update leases.coordination.k8s.io/another ${NAMESPACE}`]: false,
  });
  t.notMatch(Object.keys(box.webhooks()[0].local.env).join(), /IBM/, 'the webhook has no cloud credentials');
});

t.test('they are enough for each kind of source', async (t) => {
  const [, shop] = demoObjects('service');
  const [, controlPlane] = demoObjects('control-plane');
  await createDemoObjects(api, 'cluster', 'service', 'control-plane');
  await api.create({
    ...demoObjects('control-plane')[2],
    metadata: { name: 'kube-apiserver', namespace: 'fleet-heron' },
    spec: { selector: { app: 'kube-apiserver' }, ports: [{ port: 2040 }] },
  });
  await api.patch(controlPlane, { metadata: { annotations: { 'lbwarden.dev/sync': 'manage' } } });
  await eventually(async () => (await api.get(cluster)).status?.initialization?.provisioned);
  await eventually(async () => (await api.get(shop)).status.loadBalancer.ingress);
  await eventually(async () => (await api.get(controlPlane)).metadata.finalizers);
  for (const source of [cluster, shop, controlPlane]) {
    await api.delete(source);
    await eventually(async () => !(await api.get(source)), { what: `${source.kind} to go` });
  }

  t.strictSame(refusals(), [], 'these rights were enough to create and delete each kind of source');
});

/** The status of each write that the agent's ClusterRole allows on sources, as a dry run in its name. */
async function writesAsAgent(namespace) {
  const named = (object, name = 'probe') => ({ ...object, metadata: { namespace, name } });
  const source = (apiVersion, kind) => named({ apiVersion, kind, spec: {} });
  const service = named({ apiVersion: 'v1', kind: 'Service', spec: { ports: [{ port: 80 }] } });
  const policy = named({ apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', spec: { podSelector: {} } });
  const sources = [
    service,
    source('hypershift.openshift.io/v1beta1', 'HostedControlPlane'),
    ...['AWSCluster', 'IBMVPCCluster', 'IBMPowerVSCluster'].map((kind) =>
      source('infrastructure.cluster.x-k8s.io/v1beta2', kind),
    ),
  ];
  for (const object of [...sources, policy]) if (!(await api.get(object))) await api.create(object);
  const label = { metadata: { labels: { probe: 'a' } } };
  const writes = [
    ...[...sources, policy].map((object) => ['PATCH', api.objectPath(object), label]),
    ...sources.map((object) => ['PATCH', `${api.objectPath(object)}/status`, { status: {} }]),
    ...[service, policy].flatMap((object) => [
      ['POST', api.collectionPath(object), named(object, 'another')],
      ['DELETE', api.objectPath(object)],
    ]),
  ];
  const asAgent = { 'impersonate-user': account('agent') };
  return Promise.all(writes.map(([method, path, body]) => api.request(method, `${path}?dryRun=All`, body, asAgent)));
}
const isAccepted = ({ status }) => status < 300;

t.test('outside writeNamespaces the API server refuses its writes', async (t) => {
  await api.createNamespace('other');
  t.ok((await writesAsAgent('fleet-heron')).every(isAccepted), 'in a listed namespace each is accepted');
  for (const reply of await writesAsAgent('other')) {
    t.match(reply, { status: 403, body: { message: /may not write in namespace other; .*agent\.writeNamespaces/ } });
  }

  const [, shop] = demoObjects('service');
  const shopIn = (namespace) => ({ ...shop, metadata: { ...shop.metadata, namespace } });
  const reportsWritesOff = (namespace) =>
    eventually(async () => {
      const syncs = await api.list({
        apiVersion: 'lbwarden.dev/v1alpha1',
        kind: 'LoadBalancerSync',
        metadata: { namespace },
      });
      return JSON.stringify(syncs).includes('WritesDisabled');
    });
  await api.create(shopIn('other'));
  await reportsWritesOff('other');
  await api.delete(shopIn('other'));
  const owned = await api.create(shopIn('fleet-heron'));
  await eventually(async () => (await api.get(owned)).status.loadBalancer.ingress);

  await box.upgrade('agent.writeNamespaces={other}');
  await eventually(async () => (await writesAsAgent('other')).every(isAccepted));
  t.notOk((await writesAsAgent('fleet-heron')).some(isAccepted), 'an upgrade changes the list');
  await reportsWritesOff('fleet-heron');
  t.strictSame(refusals(), [], 'the agent still reports outside the list, and tries nothing there that is refused');

  await box.upgrade('agent.writeNamespaces=*');
  await eventually(async () => (await writesAsAgent('fleet-heron')).every(isAccepted));
  t.pass('"*" lifts the limit');
  await api.delete(owned);
  await eventually(async () => !(await api.get(owned)));
});

t.test('without writeNamespaces the agent loses its rights to write', async (t) => {
  await box.upgrade('agent.writeNamespaces=');
  await checkRights(t, 'agent', { [PATCH_CLUSTER]: false, 'create services default': false, 'list services': true });
  await api.create(cluster);
  const sync = {
    apiVersion: 'lbwarden.dev/v1alpha1',
    kind: 'LoadBalancerSync',
    metadata: { name: 'ibmpowervscluster-alder' },
  };
  const { uid } = (await api.get(cluster)).metadata;
  await eventually(async () => {
    const { metadata, status } = await api.get(sync);
    return metadata.ownerReferences[0].uid === uid && status;
  });
  t.strictSame(refusals(), [], 'an agent that only observes tries no write');
  t.strictSame((await box.simulator('GET', '/sim/state')).load_balancers, [], 'and leaves the cloud alone');
});

t.test('the API server takes every object, and the pods as restricted ones', async (t) => {
  // The namespace enforces the restricted profile.
  const chart = await render(EVERYTHING_ON);
  for (const spec of [chart.pod('webhook'), chart.pod('agent')]) {
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a', namespace: NAMESPACE }, spec };
    const { status, body } = await api.request('POST', `${api.collectionPath(pod)}?dryRun=All`, pod);
    t.equal(status, 201, `${spec.serviceAccountName} is a restricted pod`, { message: body.message });
  }
  const builtIn = chart.objects.filter(({ apiVersion }) => !/cert-manager|coreos/.test(apiVersion));
  const items = builtIn.filter(
    ({ kind, metadata }) => kind !== 'Pod' && !(kind === 'Service' && metadata.name === 'lbwarden-webhook'),
  );
  const dryRun = [
    'apply',
    '--server-side',
    '--force-conflicts',
    '--dry-run=server',
    '--validate=strict',
    '--filename=-',
  ];
  await t.resolves(
    box.kubectl(dryRun, JSON.stringify({ apiVersion: 'v1', kind: 'List', items })),
    'the optional objects are valid',
  );
});
