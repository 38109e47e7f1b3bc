import t from 'tap';
import { aws } from '../rules/objects.js';
import { folderWith, lbwarden } from './cli.js';
import { clusterClass, patch, topology } from './cluster-api.js';
import { BOOTSTRAP, cluster, machine, yaml } from './objects.js';
import { awsOn443, hosted, IBM, node, service } from './sources.js';

t.setTimeout(600_000);

const exposure = (objects, ...args) => lbwarden(['exposure', '-', ...args], { input: yaml(...objects) });
const listeners = async (objects) => JSON.parse((await exposure(objects, '-o', 'json')).stdout).listeners;
const change = (files, ...args) => lbwarden(['exposure', 'new', '--old', 'old', ...args], { cwd: folderWith(files) });
const changes = async (files) => JSON.parse((await change(files, '-o', 'json')).stdout).listeners;
const PRIVATE = { [`${IBM}-ip-type`]: 'private' };

t.test('every listener of every kind, public ones first', async (t) => {
  const objects = [
    service('a-private', { annotations: PRIVATE, ranges: ['10.1.2.3/16'] }),
    service('ibm', { ours: false, ranges: ['10.0.0.0/8'], ports: [22] }),
    service('grouped', { annotations: { [`${IBM}-vpc-security-group`]: 'edge' } }),
    cluster('power', BOOTSTRAP),
    ...['bootstrap', 'control-plane', 'worker'].map((role) => machine('power', role)),
    node('n1', '10.0.0.1'),
    ...hosted('egret', ['192.0.2.0/24']),
  ];
  const rows = await listeners(objects);
  t.same(
    rows.map((it) => [it.kind, it.name, it.public, it.port, it.sourceRanges, it.backends]),
    [
      ['HostedControlPlane', 'egret', true, 443, ['192.0.2.0/24'], []],
      ['Service', 'grouped', true, 443, [], ['n1']],
      // IBM's controller does not enforce a Service's source ranges.
      ['Service', 'ibm', true, 22, ['0.0.0.0/0'], ['n1']],
      ['IBMPowerVSCluster', 'power', true, 22, ['0.0.0.0/0'], ['power-bootstrap']],
      ['IBMPowerVSCluster', 'power', true, 6443, ['0.0.0.0/0'], ['power-control-plane']],
      ['Service', 'a-private', false, 443, ['10.1.0.0/16'], ['n1']],
    ],
  );
  t.match(rows[3], { namespace: 'default', loadBalancer: 'power-public', protocol: 'tcp' });
  const { status, stdout } = await exposure(objects);
  t.equal(status, 0);
  t.match(stdout, /^default +Service\/grouped +\S+ +public +443\/tcp +security groups edge +n1$/m);
  t.match(stdout, /\n6 listeners: 5 public, 1 private\.\n$/);
});

t.test("the AWS provider's listeners and ingress rules", async (t) => {
  const allow = (port, cidr, protocol = 'tcp') => ({ protocol, fromPort: port, toPort: port, cidrBlocks: [cidr] });
  const additionalListeners = [{ port: 22 }, { port: 443 }];
  const ingressRules = [allow(6443, '192.0.2.0/24'), allow(443, '0.0.0.0/0'), allow(22, '0.0.0.0/0', 'udp')];
  const secondaryControlPlaneLoadBalancer = {
    name: 'inner',
    loadBalancerType: 'nlb',
    scheme: 'internal',
    ingressRules: [allow(-1, '10.0.0.0/8', '-1')],
  };
  const rows = await listeners([
    aws({ loadBalancerType: 'classic', additionalListeners }, { name: 'a' }),
    aws({ additionalListeners, ingressRules }, { name: 'b' }, { secondaryControlPlaneLoadBalancer }),
  ]);
  t.same(
    rows.map((it) => [it.name, it.public, it.port, it.sourceRanges]),
    [
      ['a', true, 6443, ['0.0.0.0/0']],
      ['b', true, 22, ['10.0.0.0/8']],
      ['b', true, 443, ['0.0.0.0/0', '10.0.0.0/8']],
      ['b', true, 6443, ['192.0.2.0/24', '10.0.0.0/8']],
      ['b', false, 6443, ['192.0.2.0/24', '10.0.0.0/8']],
    ],
  );
});

t.test('only what is built is listed', async (t) => {
  const template = { ...cluster('t'), kind: 'IBMPowerVSClusterTemplate', spec: { template: cluster('t') } };
  const foreign = service('foreign');
  foreign.spec.loadBalancerClass = 'example.com/other';
  const rows = await listeners([
    template,
    foreign,
    ...awsOn443('elsewhere', 'nlb', 'terraform'),
    ...awsOn443('classic', 'classic'),
    ...awsOn443('owned', 'nlb', 'lbwarden'),
    hosted('alone')[0],
  ]);
  t.same(
    rows.map(({ kind, name, port }) => `${kind} ${name} ${port}`),
    ['HostedCluster alone 443', 'AWSCluster classic 443', 'AWSCluster owned 6443'],
  );
});

t.test('a port range is one row, and a longer one widens it', async (t) => {
  const ranged = (range) => {
    const annotations = { [`${IBM}-enable-features`]: 'nlb', [`${IBM}-vpc-port-range`]: range };
    return yaml(service('r', { ours: false, ports: [2000], annotations }));
  };
  const files = { 'old/a.yaml': ranged('2000-3500'), 'new/a.yaml': ranged('2000-7000') };
  t.match(await changes(files), [{ change: 'widened', port: 2000, lastPort: 7000, before: { lastPort: 3500 } }]);
  t.match((await change(files)).stdout, '2000-7000/tcp (was 2000-3500/tcp)');
  t.match(await changes({ ...files, 'new/a.yaml': ranged('') }), [{ change: 'narrowed' }]);
});

t.test('--old lists only what the change opens, closes or alters', async (t) => {
  const ranged = (name, ...ranges) => service(name, { ranges });
  const grouped = (name) => service(name, { annotations: { [`${IBM}-vpc-security-group`]: 'edge' } });
  const machines = (name) => [machine(name, 'bootstrap'), machine(name, 'worker')];
  const pairs = [
    [service('same'), service('same')],
    [ranged('respelled', '10.0.0.0/8'), ranged('respelled', '10.1.0.0/16', '10.0.0.1/8')],
    [service('port', { ports: [80, 443] }), service('port', { ports: [22, 443] })],
    [ranged('wider', '10.1.0.0/16'), ranged('wider', '10.0.0.0/8')],
    [service('narrower'), ranged('narrower', '10.0.0.0/8')],
    [ranged('moved', '10.0.0.0/8'), ranged('moved', '192.0.2.0/24')],
    [service('published', { annotations: PRIVATE }), service('published')],
    [grouped('ungrouped'), service('ungrouped')],
    [ranged('grouped', '10.0.0.0/8'), grouped('grouped')],
    [service('removed'), []],
    [[], service('added')],
    [
      [cluster('all', BOOTSTRAP), ...machines('all')],
      cluster('all', { matchExpressions: [{ key: 'role', operator: 'Exists' }] }),
    ],
    [cluster('git', BOOTSTRAP), cluster('git', { matchLabels: { role: 'worker' } })],
    // An export has both objects, and git only the HostedCluster.
    [hosted('kept', ['10.0.0.0/8']), hosted('kept', ['10.0.0.0/8'])[0]],
    [hosted('edited', ['10.0.0.0/8']), hosted('edited', [])[0]],
  ];
  const side = (index) => yaml(...pairs.flatMap((pair) => pair[index]));
  const files = { 'old/a.yaml': side(0), 'new/a.yaml': side(1) };
  const rows = await changes(files);
  t.same(rows.map(({ name, port, change }) => `${name} ${port} ${change}`).sort(), [
    'added 443 opened',
    'all 22 widened',
    'edited 443 widened',
    'git 22 changed',
    'grouped 443 changed',
    'moved 443 changed',
    'narrower 443 narrowed',
    'port 22 opened',
    'port 80 closed',
    'published 443 widened',
    'removed 443 closed',
    'ungrouped 443 widened',
    'wider 443 widened',
  ]);
  t.match(rows.find(({ name }) => name === 'wider').before, { sourceRanges: ['10.1.0.0/16'] });
  const { stdout } = await change(files);
  t.match(stdout, /^widened .*Service\/published .* public \(was private\) /m);
  t.match(stdout, 'machines with role=worker (was machines with role=bootstrap)');
  t.match(await change({ 'old/a.yaml': side(0), 'new/b.yaml': side(0) }), { stdout: /^No listener is opened/ });
});

t.test('an export that holds more than the files closes nothing', async (t) => {
  const exported = (name) => ({ ...service(name), metadata: { name, uid: name, resourceVersion: '1' } });
  const old = yaml(exported('web'), exported('other'));
  const rows = await changes({ 'old/all.yaml': old, 'new/web.yaml': yaml(service('web', { ports: [80] })) });
  t.same(
    rows.map(({ name, port, change }) => `${name} ${port} ${change}`),
    ['web 80 opened', 'web 443 closed'],
  );
});

t.test('a cluster of a ClusterClass is listed as its patches render it', async (t) => {
  const value = [{ port: 22, protocol: 'tcp' }];
  const patches = [patch([{ op: 'add', path: '/spec/template/spec/loadBalancers/0/additionalListeners', value }])];
  const rows = await listeners([...clusterClass({ patches }), topology()]);
  t.same(
    rows.map(({ kind, name, port }) => `${kind} ${name} ${port}`),
    ['IBMPowerVSCluster oak 22', 'IBMPowerVSCluster oak 6443'],
  );
});

t.test('each overlay is compared with its own old version', async (t) => {
  const [open, shut] = [yaml(service('web')), yaml(service('web', { ranges: ['10.0.0.0/8'] }))];
  const old = { 'old/dev/lb.yaml': open, 'old/prod/lb.yaml': shut };
  const rows = await changes({ ...old, 'new/canary/lb.yaml': shut, 'new/dev/lb.yaml': open, 'new/prod/lb.yaml': open });
  t.same(rows.map(({ file, change }) => `${file} ${change}`).sort(), [
    'new/canary/lb.yaml opened',
    'new/prod/lb.yaml widened',
  ]);
});

t.test('kustomize overlays of one base are told apart', async (t) => {
  const overlay = yaml({ resources: ['../base'] });
  const side = (root, ...names) => ({
    [`${root}/base/kustomization.yaml`]: yaml({ resources: ['lb.yaml'] }),
    [`${root}/base/lb.yaml`]: yaml(service('web')),
    ...Object.fromEntries(names.map((name) => [`${root}/${name}/kustomization.yaml`, overlay])),
  });
  const rows = await changes({ ...side('old', 'prod'), ...side('new', 'canary', 'prod') });
  t.same(
    rows.map(({ file, change }) => `${file} ${change}`),
    ['new/canary/kustomization.yaml opened'],
  );
});

t.test("a user's text stays text", async (t) => {
  const names = ['=1+1', ' @SUM(A1)', '-2', 'a;+b', 'a,"b"', 'a\r\n=b\x1b[2J\u202e'];
  const objects = names.map((name) => service(name));
  const { stdout } = await exposure(objects, '-o', 'csv');
  const [header, ...records] = stdout.trimEnd().split('\n');
  t.match(header, /^kind,namespace,name,loadBalancer,public,port,protocol,sourceRanges,backends,/);
  t.same(records.map((record) => /^Service,default,("(?:[^"]|"")*"),/.exec(record)[1]).sort(), [
    `"' @SUM(A1)"`,
    `"'-2"`,
    `"'=1+1"`,
    '"a,""b"""',
    `"a;'+b"`,
    '"a\\u000d\\u000a=b\\u001b[2J\\u202e"',
  ]);
  for (const format of ['text', 'json']) {
    t.notMatch((await exposure(objects, '-o', format)).stdout.replaceAll('\n', ''), /[\p{Cc}\u202e]/u, format);
  }
});

t.test('what it cannot know is said', async (t) => {
  const input = `${yaml(service('web', { ranges: ['${OFFICE}'] }))}---\na: [`;
  const { status, stdout, stderr } = await lbwarden(['exposure', '-'], { input });
  t.equal(status, 2);
  t.match(stdout, /no known address range.*The list is incomplete: 1 problem/s);
  t.match(stderr, /listeners of Service default\/web may differ.*cannot be parsed/s);
});
