import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import t from 'tap';
import { controlPlane } from '../support/control-plane.js';
import { NO_UPSTREAM, upstreamCrds } from '../support/upstream.js';
import { audit, auditJson, folderWith } from './cli.js';
import { BAD_OPERATOR, BOOTSTRAP, cluster, machine, NO_MACHINE, SYNTAX, yaml } from './objects.js';

const plane = await controlPlane(t, { standIns: false });
const { api, kubectl } = plane;
const live = (...args) => auditJson(args, { env: { KUBECONFIG: plane.kubeconfig } });
const found = ({ findings }) => findings.map(({ namespace, name, rule }) => `${namespace}/${name} ${rule}`);
const options = { timeout: 300_000 };

t.test('absent CRDs are no fault', options, async (t) => {
  t.match(await live(), { status: 0, summary: { objects: 0, problems: 0 }, stderr: 'pass -n or -A' });
});

t.test('namespaces as in kubectl, past the first page', options, async (t) => {
  await plane.installCrds();
  await api.createNamespace('team');
  await api.create(cluster('bad', BAD_OPERATOR));
  await api.create(cluster('idle', BOOTSTRAP, 'team'));
  for (let batch = 0; batch < 26; batch++) {
    await Promise.all(
      Array.from({ length: 20 }, (_, i) => api.create(machine('idle', `worker-${batch}-${i}`, 'team'))),
    );
  }
  const own = await live();
  t.same([own.status, found(own)], [1, [`default/bad ${SYNTAX}`]]);
  t.strictSame([own.findings[0].file, own.findings[0].line], [null, null]);
  const team = await live('-n', 'team');
  t.same([team.status, team.summary.objects, found(team)], [0, 521, [`team/idle ${NO_MACHINE}`]]);
  t.same(found(await live('-A')), [...found(own), ...found(team)]);
});

t.test('an export gives the same findings as the cluster', options, async (t) => {
  const expected = found(await live('-A'));
  for (const format of ['yaml', 'json']) {
    const input = await kubectl([
      'get',
      'ibmpowervsclusters,ibmpowervsmachines,services',
      '-A',
      '--show-managed-fields',
      '-o',
      format,
    ]);
    t.same(found(await auditJson(['-'], { input })), expected, format);
  }
  const input = await kubectl(['get', '--raw', api.collectionPath(cluster('any'))]);
  t.same(found(await auditJson(['-'], { input })), [expected[0]], 'a typed list');
});

t.test('it needs only to list, and reports each kind that it may not', options, async (t) => {
  await kubectl(['create', 'serviceaccount', 'auditor']);
  await kubectl(['create', 'clusterrole', 'auditor', '--verb=list', '--resource=ibmpowervsclusters']);
  await kubectl([
    'create',
    'clusterrolebinding',
    'auditor',
    '--clusterrole=auditor',
    '--serviceaccount=default:auditor',
  ]);
  const as = (token) => {
    const config = load(readFileSync(plane.kubeconfig, 'utf8'));
    config.users[0].user = { token };
    return ['--kubeconfig', join(folderWith({ config: yaml(config) }), 'config'), '-A'];
  };
  const result = await auditJson(as((await kubectl(['create', 'token', 'auditor'])).trim()));
  t.same([result.status, found(result)], [2, [`default/bad ${SYNTAX}`]]);
  t.match(result.stderr, /cannot list IBMPowerVSMachine: .*forbidden/);
  t.notMatch(result.stderr, 'cannot list IBMPowerVSCluster:');
  t.match(await audit(as('expired')), { status: 2, stdout: /^$/, stderr: /^lbwarden: .*Unauthorized.*\n$/ });
});

const crds = upstreamCrds('reports');
t.test('the API server accepts the openreports output', { ...options, skip: !crds && NO_UPSTREAM }, async (t) => {
  await plane.installCrds({ crds, standIns: false });
  const input = `${yaml(cluster('Not a name!', BAD_OPERATOR), cluster('x'.repeat(253), BAD_OPERATOR))}---\na: [`;
  const { stdout } = await audit(['-', '-o', 'openreports'], { input });
  t.match(await kubectl(['create', '--validate=strict', '-f', '-'], stdout), /^(\S+ created\n){3}$/);
});

t.test('without a cluster it says what to do', async (t) => {
  t.match(await audit([]), { status: 2, stderr: 'name files or folders' });
});
