// `--cloud` on exported files. test/e2e/cloud-audit.test.js checks it against what the real agent writes.
import t from 'tap';
import { isLeaseHeld } from '../../src/kube/lease-holder.ts';
import { RULES } from '../../src/rules/catalogue.ts';
import { auditJson, folderWith, lbwarden } from './cli.js';
import { BOOTSTRAP, cluster, yaml } from './objects.js';
import { hosted, IBM, service, syncOf } from './sources.js';

t.setTimeout(600_000);

const OFFICE = ['192.0.2.0/24'];
const exported = (object, more) => ({ ...object, metadata: { ...object.metadata, uid: 'u1', ...more } });
const isFalse = (reason) => ({ status: 'False', reason, message: 'why' });
const note = (reason, message) => ({ status: { notes: [{ reason, message: `lb: ${message}` }] } });
const cloudFindings = ({ findings }) => findings.filter(({ rule }) => rule.startsWith('cloud-'));

/** By name: how a healthy Service's observation is changed, and the findings that must follow. */
const CASES = {
  healthy: [{}],
  narrower: [{ listener: { sourceRanges: ['192.0.2.0/25'] } }],
  locked: [{ loadBalancer: { state: 'update_pending' } }],
  'no-backends': [{ listener: { serving: undefined, healthyMembers: 0 } }],
  absent: [undefined, 'cloud-observation-missing error'],
  'no-status': [{ status: { conditions: [] } }, 'cloud-observation-missing error'],
  paused: [{ synced: isFalse('Paused') }, 'cloud-observation-stale error'],
  unread: [{ synced: isFalse('CloudError'), listener: { sourceRanges: [] } }, 'cloud-observation-stale error'],
  recreated: [{ uid: 'u0' }, 'cloud-observation-stale error'],
  'older-agent': [{ serving: null }, 'cloud-observation-stale error'],
  conflict: [{ serving: { ...isFalse('Conflict'), status: 'Unknown' } }, 'cloud-observation-stale error'],
  'port-edited': [{ listener: { port: 80 } }, 'cloud-observation-stale error'],
  failed: [
    { loadBalancer: { state: 'failed' }, listener: { serving: false, healthyMembers: 0 } },
    'cloud-load-balancer-down error',
  ],
  creating: [{ loadBalancer: { state: 'create_pending' } }, 'cloud-load-balancer-down warning'],
  shut: [
    { listener: { sourceRanges: [], serving: false }, ...note('MissingSecurityGroupRule', 'add an inbound rule') },
    'cloud-port-closed error',
  ],
  'shut-out': [note('MissingSecurityGroupRule', 'add an outbound rule'), 'cloud-port-closed warning'],
  dead: [{ listener: { serving: false, healthyMembers: 0 } }, 'cloud-pool-unhealthy error'],
  unchecked: [{ serving: isFalse('Pending') }, 'cloud-pool-unhealthy warning'],
  open: [{ listener: { sourceRanges: [...OFFICE, '0.0.0.0/0'] } }, 'cloud-exposure-wider error'],
  published: [{ loadBalancer: { public: true } }, 'cloud-exposure-wider error'],
  drifted: [{ synced: isFalse('Drifted'), status: { pendingChanges: 1, changes: ['lb: add'] } }, 'cloud-drift warning'],
  stray: [note('Stray', 'Listener 22 is not in the spec'), 'cloud-stray warning'],
  blocked: [{ synced: isFalse('WritesDisabled') }, 'cloud-sync-blocked warning'],
};

function pair(name, edits) {
  const source = exported(service(name, { ranges: OFFICE, annotations: { [`${IBM}-ip-type`]: 'private' } }));
  if (!edits) return [source];
  const { listener, loadBalancer, ...rest } = edits;
  const listeners = [{ port: 443, sourceRanges: OFFICE, ...listener }];
  return [source, syncOf(source, [{ slot: 'main', public: false, listeners, ...loadBalancer }], rest)];
}
const fleet = yaml(...Object.entries(CASES).flatMap(([name, [edits]]) => pair(name, edits)));

t.test('each rule fires on its fault alone, and a healthy source passes all', async (t) => {
  const result = await auditJson(['-', '--cloud'], { input: fleet });
  for (const [name, [, ...expected]] of Object.entries(CASES)) {
    const found = cloudFindings(result).filter((it) => it.name === name);
    t.same(
      found.map(({ rule, severity }) => `${rule} ${severity}`),
      expected,
      name,
    );
  }
  const fired = new Set(result.findings.map(({ rule }) => rule));
  t.same(
    RULES.filter(({ id, when }) => when === 'cloud' && !fired.has(id)),
    [],
  );
  t.match(
    result.findings.find(({ name }) => name === 'dead'),
    { field: 'spec.ports[0]', line: Number },
  );
  const without = await auditJson(['-'], { input: fleet });
  t.same([cloudFindings(without), without.summary.objects], [[], Object.keys(CASES).length]);
});

t.test('modes and exceptions apply', async (t) => {
  const policy = {
    rules: { 'cloud-stray': 'enforce', 'cloud-drift': 'off' },
    exceptions: [{ rule: 'cloud-observation-stale', name: 'paused', reason: 'moving' }],
  };
  const input = yaml(...['stray', 'drifted', 'paused'].flatMap((name) => pair(name, CASES[name][0])));
  const run = (...args) =>
    auditJson(['-', '--policy', 'p.yaml', ...args], { input, cwd: folderWith({ 'p.yaml': yaml(policy) }) });
  const result = await run('--cloud');
  t.same(
    cloudFindings(result).map(({ rule, severity }) => [rule, severity]),
    [['cloud-stray', 'error']],
  );
  t.match(result, { status: 1, skipped: [{ name: 'paused' }] });
  t.match((await run()).exceptions, [{ status: 'not-evaluated' }]);
});

t.test('generations, hosted clusters, and sources that the agent does not observe', async (t) => {
  const [behind, level] = ['behind', 'level'].map((name) => exported(cluster(name, BOOTSTRAP), { generation: 3 }));
  const observed = (source, sourceGeneration) =>
    syncOf(source, [{ slot: `${source.metadata.name}-public`, listeners: [{ port: 22 }, { port: 6443 }] }], {
      status: { sourceGeneration },
    });
  const [hostedCluster, controlPlane] = hosted('egret');
  const route = { port: 443, hostname: 'oauthserver.egret.example.com', serving: false, healthyMembers: 0 };
  const input = yaml(
    ...[behind, observed(behind, 2), level, observed(level, 3)],
    ...[hostedCluster, controlPlane, syncOf(controlPlane, [{ slot: 'main', listeners: [{ port: 443 }, route] }])],
    service('ibm', { ours: false }),
  );
  const result = await auditJson(['-', '--cloud'], { input });
  t.same(
    cloudFindings(result).map(({ kind, name, rule, severity }) => `${kind} ${name} ${rule} ${severity}`),
    ['IBMPowerVSCluster behind cloud-observation-stale error', 'HostedControlPlane egret cloud-pool-unhealthy error'],
  );
  t.match(result.stderr, 'the cloud was not checked for Service default/ibm');
});

t.test('a malformed LoadBalancerSync is not clean', async (t) => {
  const [source, sync] = pair('odd', {});
  for (const status of ['text', { conditions: 7 }, { ...sync.status, loadBalancers: [null, { listeners: 'x' }] }]) {
    const result = await auditJson(['-', '--cloud'], { input: yaml(source, { ...sync, status }) });
    t.match(cloudFindings(result), [{ rule: /^cloud-observation-/ }]);
  }
});

t.test('LoadBalancerSyncs without their sources are not clean', async (t) => {
  const [, sync] = pair('dead', CASES.dead[0]);
  const said = 'left out LoadBalancerSync default/service-dead: the input lacks the source';
  t.match(await lbwarden(['exposure', '-', '--cloud'], { input: yaml(sync) }), { status: 2, stderr: said });
  t.match(await auditJson(['-', '--cloud'], { input: yaml(sync, ...pair('web', {})) }), { status: 0, notes: [said] });
});

t.test('in a change, the cloud is compared with the old side', async (t) => {
  const [source, sync] = pair('web', { listener: { serving: false, healthyMembers: 0 } });
  const edited = { ...service('web', { ranges: ['192.0.2.0/25'], annotations: source.metadata.annotations }) };
  const cwd = folderWith({ 'old.yaml': yaml(source, sync), 'new.yaml': yaml(edited, service('added')) });
  const args = ['new.yaml', '--old', 'old.yaml', '--cloud'];
  t.same(
    cloudFindings(await auditJson(args, { cwd })).map(({ rule }) => rule),
    ['cloud-pool-unhealthy'],
  );
  const { status, stdout } = await lbwarden(['exposure', ...args], { cwd });
  t.equal(status, 0);
  t.match(stdout, /^narrowed .* 192\.0\.2\.0\/25 \(was 192\.0\.2\.0\/24\) +192\.0\.2\.0\/24 +not serving, 0 healthy/m);
});

t.test('exposure shows what the cloud admits, and strays', async (t) => {
  const listeners = [
    { port: 443, sourceRanges: ['0.0.0.0/0'] },
    { port: 22, stray: true, pool: 'ssh', serving: undefined },
  ];
  const objects = [...pair('web', { loadBalancer: { listeners } }), ...pair('paused', CASES.paused[0])];
  const run = (format) => lbwarden(['exposure', '-', '--cloud', '-o', format], { input: yaml(...objects) });
  const { status, stdout, stderr } = await run('json');
  t.equal(status, 2);
  t.match(stderr, 'Service default/paused: the observation of the cloud is stale: the last sync ended with Paused');
  const [paused, stray, web] = JSON.parse(stdout).listeners;
  t.strictSame(Object.keys(paused.observed), ['status', 'reason']);
  t.match(stray, { port: 22, loadBalancer: 'lb', observed: { stray: true, sourceRanges: ['0.0.0.0/0'] } });
  t.match(web, { sourceRanges: OFFICE, observed: { status: 'current', sourceRanges: ['0.0.0.0/0'], serving: true } });
  t.match(
    (await run('text')).stdout,
    /22\/tcp +not in the spec +0\.0\.0\.0\/0 +stray, 2 healthy +members of pool ssh\n/,
  );
  t.match((await run('csv')).stdout, /,443,tcp,192\.0\.2\.0\/24,.*,current,active,false,0\.0\.0\.0\/0,,true,2\n/);
});

t.test('a Lease counts as held whatever the clocks say, but only while it is renewed', async (t) => {
  const NOW = Date.parse('2027-01-01T12:00:00Z');
  const clock = { now: () => NOW, setTimer: (_, callback) => (setImmediate(callback), () => {}) };
  const held = (holderIdentity, ...ages) => {
    const get = async () => {
      const renewTime = new Date(NOW - 1000 * (ages.length > 1 ? ages.shift() : ages[0])).toISOString();
      return { spec: { holderIdentity, renewTime, leaseDurationSeconds: 15 } };
    };
    return isLeaseHeld({ get }, { namespace: 'a', name: 'b' }, clock);
  };
  t.same(await Promise.all([held('a', 1), held('a', 600, 600, 598), held('a', 600), held('a', -600), held('', 1)]), [
    true,
    true,
    false,
    false,
    false,
  ]);
});
