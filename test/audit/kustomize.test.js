import { deepStrictEqual } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { loadAll } from 'js-yaml';
import t from 'tap';
import { findBinaries } from '../../src/sandbox/binaries.ts';
import { flat, lb, object, service, single, withMetadata } from '../rules/objects.js';
import { plainCluster, selecting, workers } from './cluster-api.js';
import { audited, enter, read } from './in-process.js';
import { yaml } from './objects.js';

t.setTimeout(300_000);
const BAD_NAME = 'load-balancer-name-invalid';
const incomplete = single([undefined]);
const patchOf = ({ apiVersion, kind, metadata: { name } }, rest) => ({ apiVersion, kind, metadata: { name }, ...rest });
const naming = (name) => patchOf(incomplete, { spec: { controlPlaneLoadBalancer: { name } } });
const operations = (name) => [{ op: 'add', path: '/spec/controlPlaneLoadBalancer', value: { name } }];
const target = { kind: 'IBMVPCCluster', name: 'demo' };
const base = (...objects) => ({ 'base/all.yaml': objects, 'base/kustomization.yaml': { resources: ['all.yaml'] } });
const overlay = (fields, folder = 'prod') => ({
  [`${folder}/kustomization.yaml`]: { resources: ['../base'], ...fields },
});

/** Each way to give the base a load balancer of this name. */
const completions = (name) => ({
  'a patch file': { ...overlay({ patches: [{ path: 'lb.yaml' }] }), 'prod/lb.yaml': naming(name) },
  patchesStrategicMerge: { ...overlay({ patchesStrategicMerge: ['lb.yaml'] }), 'prod/lb.yaml': naming(name) },
  'an inline patch': overlay({ patches: [{ patch: yaml(naming(name)) }] }),
  'an inline JSON patch': overlay({ patches: [{ target, patch: yaml(operations(name)) }] }),
  'a JSON patch file': {
    ...overlay({ patchesJson6902: [{ target, path: 'lb.json' }] }),
    'prod/lb.json': JSON.stringify(operations(name), null, 2),
  },
  'a component': {
    ...overlay({ components: ['../lb'] }),
    'lb/kustomization.yaml': {
      apiVersion: 'kustomize.config.k8s.io/v1alpha1',
      kind: 'Component',
      patches: [{ path: 'lb.yaml' }],
    },
    'lb/lb.yaml': naming(name),
  },
  'an overlay of an overlay': {
    ...overlay({ namePrefix: 'a-' }, 'middle'),
    'prod/kustomization.yaml': { bases: ['../middle'], patches: [{ patch: yaml(naming(name)) }] },
  },
  'a replacement': {
    ...overlay({
      resources: ['../base', 'values.yaml'],
      replacements: [
        {
          source: { kind: 'ConfigMap', fieldPath: 'data.lb' },
          targets: [{ select: target, fieldPaths: ['spec.controlPlaneLoadBalancer.name'], options: { create: true } }],
        },
      ],
    }),
    'prod/values.yaml': { ...object('v1', 'ConfigMap'), data: { lb: name } },
  },
  'a transformer': {
    ...overlay({ transformers: ['lb.yaml'] }),
    'prod/lb.yaml': { ...object('builtin', 'PatchTransformer'), target, patch: yaml(operations(name)) },
  },
});

t.test('a base counts as its overlay completes it, and a finding points at the patch', async (t) => {
  t.same((await audited(base(incomplete))).rules, ['load-balancer-missing'], 'alone it is incomplete');
  for (const [how, files] of Object.entries(completions('api'))) {
    for (const paths of [['.'], ['prod'], ['prod/kustomization.yaml']]) {
      const { rules, notes, problems, objects } = await audited({ ...base(incomplete), ...files }, paths);
      t.same([rules, notes, problems, objects], [[], [], [], 1], `${how} in ${paths}`);
    }
  }
  for (const [how, files] of Object.entries(completions('Bad_Name'))) {
    const { findings } = await audited({ ...base(incomplete), ...files });
    t.match(findings, Object.assign([{ rule: BAD_NAME, text: /Bad_Name/ }], { length: 1 }), how);
  }
});

t.test('each overlay is checked, and a fault of their base is reported once', async (t) => {
  const completed = { ...base(incomplete), ...completions('api')['a patch file'] };
  t.match((await audited({ ...completed, ...overlay({}, 'dev') })).findings, [{ file: 'base/all.yaml' }]);
  const { findings } = await audited({ ...base(single([lb('Bad')])), ...overlay({}), ...overlay({}, 'dev') });
  t.same(
    findings.map(({ file, text }) => [file, text]),
    [['base/all.yaml', 'name: Bad']],
  );
  const relabel = (role) => ({
    patches: [{ patch: yaml(patchOf(workers({}), { spec: { template: { metadata: { labels: { role } } } } })) }],
  });
  const files = { ...base(selecting({ matchLabels: { role: 'a' } }), workers({})), ...overlay(relabel('a')) };
  t.same((await audited(files)).rules, []);
  t.same((await audited({ ...files, ...overlay(relabel('b'), 'dev') })).rules, ['selector-matches-nothing']);
});

t.test('what cannot be built here gets a note', async (t) => {
  const remote = {
    'prod/kustomization.yaml': { resources: ['https://example.com/base'], patches: [{ path: 'lb.yaml' }] },
    'prod/lb.yaml': naming('api'),
  };
  t.match(await audited(remote), {
    rules: { length: 0 },
    problems: { length: 0 },
    notes: [/is not a local file/, /kustomize patches \(1\)/],
  });
  const replacements = [
    { source: { kind: 'Secret' }, targets: [{ select: target, fieldPaths: ['spec.controlPlaneLoadBalancer.name'] }] },
  ];
  t.match(await audited({ ...base(single([lb('REPLACE_ME')])), ...overlay({ replacements }) }), {
    rules: { length: 0 },
    notes: [/replacement/],
  });
  t.same((await audited({ ...base(single([lb('$(NAME)')])), ...overlay({ vars: [{ name: 'NAME' }] }) })).rules, []);
  const cycle = {
    ...overlay({}),
    'base/all.yaml': single([lb('Bad')]),
    'base/kustomization.yaml': { resources: ['all.yaml', '../prod'] },
  };
  t.match(await audited(cycle), { rules: [BAD_NAME], notes: [/includes itself/] });
  t.match(await audited({ ...overlay({ resources: ['/dev/null'] }) }), {
    problems: [{ message: /not a regular file/ }],
  });
});

t.test('a change pairs each overlay with its old build', async (t) => {
  const side = (folder, name) =>
    Object.entries({ ...base(incomplete), ...completions(name)['a patch file'] }).map(([path, it]) => [
      `${folder}/${path}`,
      it,
    ]);
  const files = Object.fromEntries([...side('old', 'a'), ...side('new', 'b')]);
  const { findings } = await audited(files, ['new'], { oldPaths: ['old'] });
  t.match(findings, [{ rule: 'endpoint-load-balancer-replaced', file: 'new/prod/lb.yaml', text: 'name: b' }]);
});

t.test('the objects are those that kustomize builds', async (t) => {
  const { kubectl } = await findBinaries();
  const cluster = flat([lb('a', [{ port: 22 }]), lb('b')], { labels: { tier: 'edge' } });
  const ports = [
    { name: 'a', port: 80, protocol: 'TCP' },
    { name: 'b', port: 443, protocol: 'TCP' },
  ];
  const web = service({ 'ip-type': 'private' }, { ports, selector: { app: 'web' } });
  const objects = [
    cluster,
    withMetadata(cluster, { name: 'other', labels: { tier: 'core' } }),
    web,
    plainCluster('v1beta2'),
  ];
  const merge = (it, rest, more) => ({ patches: [{ patch: yaml(patchOf(it, rest)), ...more }] });
  const json = (selector, ...list) => ({
    patches: [{ target: { kind: cluster.kind, ...selector }, patch: yaml(list) }],
  });
  const zone = { op: 'replace', path: '/spec/zone', value: 'wdc06' };
  const replace = (source, fieldPaths, options, reject) => ({
    replacements: [{ source, targets: [{ select: { kind: cluster.kind }, reject, fieldPaths, options }] }],
  });
  const builds = {
    'a list of a custom kind is replaced': merge(cluster, { spec: { loadBalancers: [lb('c')] } }),
    'null deletes a field': merge(cluster, { spec: { vpc: { name: null } } }),
    'a mapping is replaced': merge(cluster, { spec: { vpc: { $patch: 'replace', id: 'a' } } }),
    'an object is deleted': merge(cluster, { $patch: 'delete' }),
    'ports merge': merge(web, {
      spec: {
        ports: [
          { port: 443, protocol: 'TCP', nodePort: 30443 },
          { name: 'c', port: 22, protocol: 'TCP' },
        ],
      },
    }),
    'a port is deleted': merge(web, { spec: { ports: [{ port: 80, protocol: 'TCP', $patch: 'delete' }] } }),
    'a target overrides the name': merge(
      withMetadata(cluster, { name: 'any' }),
      { spec: { zone: 'a' } },
      { target: { kind: cluster.kind } },
    ),
    'a pattern': json({ name: 'oth.*' }, zone),
    'a label selector': json({ labelSelector: 'tier in (edge, x),!legacy' }, zone),
    'a negated label': json({ labelSelector: 'tier!=edge', group: 'infrastructure.cluster.x-k8s.io' }, zone),
    'list operations': json(
      { name: 'demo' },
      { op: 'add', path: '/spec/loadBalancers/1', value: lb('c') },
      { op: 'copy', from: '/spec/loadBalancers/0', path: '/spec/loadBalancers/-' },
      {
        op: 'move',
        from: '/spec/loadBalancers/0/additionalListeners',
        path: '/spec/loadBalancers/1/additionalListeners',
      },
      { op: 'remove', path: '/spec/loadBalancers/2' },
      { op: 'add', path: '/metadata/annotations/lbwarden.dev~1sync', value: 'manage' },
    ),
    'names and metadata': {
      namespace: 'team',
      namePrefix: 'a-',
      nameSuffix: '-z',
      commonLabels: { a: 'b' },
      commonAnnotations: { c: 'd' },
    },
    'labels without selectors': { labels: [{ pairs: { a: 'b' } }] },
    'name references': { namePrefix: 'a-', configurations: ['references.yaml'] },
    'a replacement of a segment': replace({ kind: 'Service' }, ['spec.vpc.region'], { delimiter: '-', index: 1 }, [
      { name: 'other' },
    ]),
    'a replacement in lists': replace({ kind: 'Service', fieldPath: 'spec.ports.[name=b].port' }, [
      'spec.loadBalancers.[name=a].additionalListeners.*.port',
    ]),
  };
  const references = {
    nameReference: [{ kind: cluster.kind, fieldSpecs: [{ kind: 'Cluster', path: 'spec/infrastructureRef/name' }] }],
  };
  const sorted = (list) => list.toSorted((a, b) => (a.kind + a.metadata.name).localeCompare(b.kind + b.metadata.name));
  for (const [name, fields] of Object.entries(builds)) {
    enter({ ...base(...objects), ...overlay(fields), 'prod/references.yaml': references });
    const theirs = loadAll(execFileSync(kubectl, ['kustomize', 'prod'], { encoding: 'utf8', stdio: 'pipe' }));
    for (const { metadata } of theirs) metadata.namespace ??= 'default';
    const ours = Array.from((await read(['prod'])).current.objects(), ({ traced }) => traced.value);
    t.doesNotThrow(() => deepStrictEqual(sorted(ours), sorted(theirs)), name);
  }
});
