import { join } from 'node:path';
import { Registry } from 'prom-client';
import t from 'tap';
import { AUDITED_KINDS, runBackgroundAudit } from '../../src/audit/background.ts';
import { loadPolicy } from '../../src/cli/policy-file.ts';
import { connect } from '../../src/kube/connect.ts';
import { watchInventory } from '../../src/kube/inventory-cache.ts';
import { createLog } from '../../src/telemetry/log.ts';
import { controlPlane } from '../support/control-plane.js';
import { eventually } from '../support/eventually.js';
import { upstream } from '../support/upstream.js';
import { folderWith } from './cli.js';
import { BAD_OPERATOR, BOOTSTRAP, cluster, exceptionFor, machine, NO_MACHINE, SYNTAX } from './objects.js';

const plane = await controlPlane(t);
const { api, kubectl } = plane;
const log = createLog('silent');
const registry = new Registry();
const options = { timeout: 300_000 };
const POLICY_REPORT = { apiVersion: 'wgpolicyk8s.io/v1alpha2', kind: 'PolicyReport' };
const OPEN_REPORT = { apiVersion: 'openreports.io/v1alpha1', kind: 'Report' };

let policy = await loadPolicy({});
let heldBack;
let writes = [];
let stop;

function start() {
  const { client: real } = connect({ kubeconfig: plane.kubeconfig });
  const logged =
    (verb) =>
    (ref, ...rest) => (writes.push(`${verb} ${ref.name ?? rest[0].scope.name}`), real[verb](ref, ...rest));
  const client = { ...real, create: logged('create'), patch: logged('patch'), delete: logged('delete') };
  const controller = new AbortController();
  const { signal } = controller;
  const watched = watchInventory({ client, kinds: AUDITED_KINDS, log, signal });
  const cache = { ...watched, synced: (kind) => heldBack?.(kind) ?? watched.synced(kind) };
  const done = runBackgroundAudit({
    client,
    cache,
    policy: () => policy,
    providerIdFormat: 'v2',
    registry,
    log,
    signal,
  });
  stop = () => (controller.abort(), done);
}
t.teardown(() => stop());

/** The real CRDs where the upstream data is there, else ones that take any field. */
async function installReports({ apiVersion, kind }) {
  const [group, version] = apiVersion.split('/');
  for (const name of [kind, `Cluster${kind}`]) {
    const plural = `${name.toLowerCase()}s`;
    const real = upstream('upstream/crds/reports', `${group}_${plural}.yaml`);
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = [{ name: version, served: true, storage: true, schema }];
    const spec = { group, names: { kind: name, plural }, scope: name === kind ? 'Namespaced' : 'Cluster', versions };
    const head = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
    await (real
      ? kubectl(['create', '-f', real])
      : api.create({ ...head, metadata: { name: `${plural}.${group}` }, spec }));
  }
}

const results = async (kind) =>
  (await api.list(kind))
    .flatMap(({ scope, results }) => results.map((it) => `${scope.name} ${it.policy} ${it.result}`))
    .join();
const settlesOn = (kind, ...expected) =>
  eventually(async () => (await results(kind)) === expected.join(), { what: `the reports [${expected}]` });
const BAD = `bad ${SYNTAX} fail`;
const IDLE = `idle ${NO_MACHINE} warn`;

t.test('metrics come without any report API', options, async (t) => {
  await api.create(cluster('bad', BAD_OPERATOR));
  await api.create(cluster('idle', BOOTSTRAP));
  start();
  const metrics = await eventually(async () => (await registry.metrics()).match(/^lbwarden_audit_findings.*/gm));
  t.same(metrics, [`lbwarden_audit_findings{rule="${SYNTAX}",severity="error",namespace="default"} 1`]);
});

t.test('an API that arrives later gets a report for each object with findings, owned by it', options, async (t) => {
  await installReports(POLICY_REPORT);
  await settlesOn(POLICY_REPORT, BAD);
  const [report] = await api.list(POLICY_REPORT);
  const { uid } = (await api.get(cluster('bad'))).metadata;
  t.match(report, { metadata: { ownerReferences: [{ kind: 'IBMPowerVSCluster', uid }] }, summary: { fail: 1 } });
  t.same(writes, ['create bad']);
});

t.test('a verdict follows its context', options, async (t) => {
  writes = [];
  await api.create(machine('idle', 'worker'));
  await settlesOn(POLICY_REPORT, BAD, IDLE);
  await api.create(machine('idle', 'bootstrap'));
  await settlesOn(POLICY_REPORT, BAD);
  t.match(writes.join(), /^create idle,delete \S+-idle-\w+$/);
});

t.test('a restart waits for the cache, then writes only what changed meanwhile', options, async (t) => {
  await api.create(cluster('mended', BAD_OPERATOR));
  await settlesOn(POLICY_REPORT, BAD, `mended ${SYNTAX} fail`);
  await stop();
  t.notMatch(await registry.metrics(), 'lbwarden_audit_findings');
  await api.patch(cluster('mended'), cluster('mended', BOOTSTRAP));
  writes = [];
  let rounds = 0;
  heldBack = (kind) => (kind === 'Machine' ? (rounds++, false) : undefined);
  start();
  await eventually(() => rounds > 3);
  t.same([writes, (await registry.metrics()).trim()], [[], '']);
  heldBack = undefined;
  await settlesOn(POLICY_REPORT, BAD);
  t.match(writes.join(), /^delete \S+-mended-\w+$/);
});

t.test('a report that was edited or deleted by hand comes back', options, async () => {
  const [report] = await api.list(POLICY_REPORT);
  await api.patch({ ...POLICY_REPORT, metadata: report.metadata }, { results: [] });
  await settlesOn(POLICY_REPORT, BAD);
  await api.delete({ ...POLICY_REPORT, metadata: report.metadata });
  await settlesOn(POLICY_REPORT, BAD);
});

t.test('a new policy counts, and so does the end of an exception', options, async () => {
  const excepting = (rest) => loadPolicy({ policy: join(folderWith({ file: exceptionFor('bad', rest) }), 'file') });
  policy = await excepting({});
  await settlesOn(POLICY_REPORT, `bad ${SYNTAX} skip`);
  policy = await excepting({ expires: new Date(Date.now() + 4000).toISOString() });
  await settlesOn(POLICY_REPORT, BAD);
});

t.test("OpenReports takes over when it arrives, and others' reports stay", options, async () => {
  const foreign = {
    metadata: { name: 'foreign' },
    scope: { name: 'pod' },
    results: [{ policy: 'theirs', result: 'pass' }],
  };
  await api.create({ ...POLICY_REPORT, ...foreign });
  await installReports(OPEN_REPORT);
  await settlesOn(OPEN_REPORT, BAD);
  await settlesOn(POLICY_REPORT, 'pod theirs pass');
  await api.delete(cluster('bad'));
  await settlesOn(OPEN_REPORT);
});

t.test('a Node gets a cluster-scoped report', options, async (t) => {
  await api.create({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: 'node' },
    spec: { providerID: 'ibmpowervs://a/b/c' },
  });
  const report = await eventually(async () => (await api.list({ ...OPEN_REPORT, kind: 'ClusterReport' }))[0]);
  t.match(report, { scope: { kind: 'Node', name: 'node' }, summary: { warn: 1 } });
});
