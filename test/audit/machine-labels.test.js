import t from 'tap';
import { infraMachine, MANAGE, network, vpcLb } from '../rules/objects.js';
import {
  clusterClass,
  controlPlane,
  machineTemplate,
  plainCluster,
  selecting,
  topology,
  VERSIONS,
  workers,
} from './cluster-api.js';
import { audited, changed } from './in-process.js';

const UNMATCHED = 'selector-matches-nothing';
const role = (value) => ({ matchLabels: { role: value } });
const having = (key, value) => ({ matchLabels: { [key]: value } });

/** Whether the selector gets a machine. Any other finding fails the test. */
async function gets(selector, ...objects) {
  const { rules, problems } = await audited({ 'all.yaml': [selecting(selector), ...objects] });
  t.same([rules.filter((rule) => rule !== UNMATCHED), problems], [[], []]);
  return rules.length === 0;
}

for (const version of VERSIONS) {
  t.test(`labels reach machines as Cluster API ${version} propagates them`, async (t) => {
    const all = [
      plainCluster(version),
      controlPlane({ role: 'master' }, version),
      workers({ role: 'ingress' }, { version, labels: { top: 'level' } }),
      workers({ role: 'batch' }, { version, kind: 'MachineSet', name: 'set' }),
      machineTemplate({ tier: 'gold', role: 'overridden' }),
    ];
    for (const [selector, expected] of [
      [role('master'), true],
      [role('ingress'), true],
      [role('batch'), true],
      [{ matchLabels: { role: 'ingress', tier: 'gold' } }, true],
      [having('cluster.x-k8s.io/control-plane', ''), true],
      [having('cluster.x-k8s.io/control-plane-name', 'masters'), true],
      [having('cluster.x-k8s.io/deployment-name', 'workers'), true],
      [having('cluster.x-k8s.io/set-name', 'workers-x7k2p'), true],
      [role('ingres'), false],
      [role('overridden'), false],
      [having('top', 'level'), false],
      [having('cluster.x-k8s.io/deployment-name', 'worker'), false],
      [{ matchLabels: { role: 'ingress', 'cluster.x-k8s.io/control-plane': '' } }, false],
      [{ matchExpressions: [{ key: 'role', operator: 'DoesNotExist' }] }, false],
    ]) {
      t.equal(await gets(selector, ...all), expected, JSON.stringify(selector));
    }
  });

  t.test(`a topology's labels take precedence over its class's in ${version}`, async (t) => {
    const labels = { controlPlaneLabels: { role: 'master', a: 'class' }, workerLabels: { role: 'worker', b: 'class' } };
    const cluster = topology({
      version,
      controlPlaneLabels: { a: 'own' },
      worker: { metadata: { labels: { role: 'ingress' } } },
    });
    for (const [selector, expected] of [
      [{ matchLabels: { role: 'master', a: 'own' } }, []],
      [{ matchLabels: { role: 'ingress', b: 'class' } }, []],
      [having('topology.cluster.x-k8s.io/deployment-name', 'md-0'), []],
      [having('cluster.x-k8s.io/deployment-name', 'oak-md-0-x7k2p'), []],
      [role('worker'), [UNMATCHED]],
      [having('a', 'class'), [UNMATCHED]],
      [having('topology.cluster.x-k8s.io/deployment-name', 'md-1'), [UNMATCHED]],
    ]) {
      const objects = [cluster, ...clusterClass({ version, infrastructure: selecting(selector), ...labels })];
      t.same((await audited({ 'all.yaml': objects })).rules, expected, JSON.stringify(selector));
    }
  });
}

t.test('what is not known gives no warning', async (t) => {
  t.ok(await gets(role('ingres'), plainCluster('v1beta2')), 'no machine template at all');
  t.ok(await gets(role('ingres'), workers({ role: '${ROLE}' })), 'a placeholder as the value');
  t.ok(await gets(role('ingres'), workers({ '${KEY}': 'a' })), 'a placeholder as the key');
  t.notOk(await gets(role('ingres'), workers({ role: 'ingress', team: '${TEAM}' })), 'a placeholder beside it');
  const controlPlaneOnly = having('cluster.x-k8s.io/control-plane', '');
  t.ok(await gets(controlPlaneOnly, plainCluster('v1beta2'), workers({})), 'a control plane in another repository');
  t.ok(await gets(role('ingres'), workers({ role: 'a' }, { namespace: 'other' })), "another namespace's workers");
});

t.test('machines and machine templates count together', async (t) => {
  const bootstrap = infraMachine('IBMPowerVSMachine', {}, { labels: { role: 'bootstrap' } });
  t.ok(await gets(role('bootstrap'), bootstrap, workers({ role: 'ingress' })));
  t.ok(await gets(role('ingress'), bootstrap, workers({ role: 'ingress' })));
  const ownerReferences = [{ kind: 'MachineDeployment', name: 'workers' }];
  const oldRevision = workers({ role: 'old' }, { kind: 'MachineSet', ownerReferences });
  t.notOk(await gets(role('old'), workers({ role: 'new' }), oldRevision), 'an old revision makes no machine');
});

t.test("an IBMVPCMachineTemplate's own labels reach no machine", async (t) => {
  const of = 'IBMVPCMachineTemplate';
  const cluster = network([vpcLb('api', [{ port: 443, protocol: 'tcp', selector: role('ingress') }])], MANAGE);
  const rules = async (...objects) => (await audited({ 'all.yaml': [cluster, ...objects] })).rules;
  t.same(await rules(workers({ role: 'ingress' }, { of })), []);
  t.same(await rules(workers({}, { of }), machineTemplate({ role: 'ingress' }, of)), [UNMATCHED]);
});

t.test('environments with the same names keep their own machines, also in subfolders', async (t) => {
  const files = {};
  for (const [folder, wanted, label] of [
    ['dev', 'a', 'a'],
    ['prod', 'b', 'b'],
    ['test', 'a', 'c'],
  ]) {
    files[`${folder}/cluster.yaml`] = [selecting(role(wanted)), plainCluster('v1beta2'), controlPlane({}, 'v1beta2')];
    files[`${folder}/pools/workers.yaml`] = workers({ role: label });
  }
  t.match((await audited(files)).findings.map(({ file }) => file).join(), /^test.cluster.yaml$/);
});

t.test('a change is warned when it leaves a selector without machines', async (t) => {
  const files = (selected, label) => ({
    'cluster.yaml': [selecting(role(selected)), workers({}, { name: 'other' })],
    ...(label && { 'workers.yaml': workers({ role: label }) }),
  });
  t.same((await changed(files('a', 'a'), files('a', 'typo'))).rules, [UNMATCHED], 'a label changes');
  t.same((await changed(files('a', 'a'), files('a'))).rules, [UNMATCHED], 'the MachineDeployment goes');
  t.same((await changed({}, files('typo', 'a'))).rules, [UNMATCHED], 'a new cluster');
  t.same((await changed(files('typo', 'a'), files('typo', 'b'))).rules, [], 'an old fault');
});

t.test('a misspelt kind and a label that is not a string are named', async (t) => {
  const misspelt = await audited({ 'a.yaml': workers({}, { kind: 'Machinedeployment' }) });
  t.match(misspelt.problems, [{ message: 'write MachineDeployment' }]);
  const { problems } = await audited({ 'a.yaml': workers({ ingress: true }) });
  t.match(problems, [{ message: 'spec.template.metadata.labels[ingress] is not a string' }]);
});
