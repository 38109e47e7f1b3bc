import { resolve } from 'node:path';
import t from 'tap';
import { entriesIn } from '../../src/audit/manifest/documents.ts';
import { audited, enter, read } from './in-process.js';
import { BAD_OPERATOR, BOOTSTRAP, cluster, SYNTAX, yaml } from './objects.js';

const good = cluster('good', BOOTSTRAP);
const bad = cluster('bad', BAD_OPERATOR);
const template = (apiVersion, kind, name = 'a') =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\nspec: {{ spec }}\n`;

t.test('a file that cannot be parsed is a note, unless it was named or names a kind that we read', async (t) => {
  for (const text of [
    template('v1', 'ConfigMap'),
    template('apps/v1', 'Deployment'),
    template('postgresql.cnpg.io/v1', 'Cluster'),
    template('v1', 'ServiceAccount'),
    template('serving.knative.dev/v1', 'Service'),
    '{"a": [1, 2,, ] // no kind',
    '\0\0\0',
  ]) {
    const files = { 'good.yaml': good, 'other.yaml': text };
    t.match(
      await audited(files),
      { problems: { length: 0 }, objects: 1, notes: [/^other.yaml:\d+:\d+: left out/] },
      text,
    );
    t.match(await audited(files, ['.', 'other.yaml']), { problems: [{ file: 'other.yaml' }], notes: { length: 0 } });
  }
  for (const text of [
    template('v1', 'Service'),
    template('v1', '"ServiceList"'),
    template('apps/v1', 'Deployment', 'router'),
    template('cluster.x-k8s.io/v1beta1', 'MachineDeployment'),
    template('controlplane.cluster.x-k8s.io/v1beta1', 'KubeadmControlPlane'),
    `${yaml(good)}---\n${template('v1', 'ConfigMap')}`,
    JSON.stringify(good).slice(0, -5),
  ]) {
    t.match(await audited({ 'a.yaml': text }), { problems: [{ file: 'a.yaml' }], notes: { length: 0 } }, text);
  }
});

t.test('hundreds of templates give a few notes', async (t) => {
  const files = Object.fromEntries(Array.from({ length: 200 }, (_, i) => [`${i}.yaml`, 'a: {{ b }}']));
  const { notes } = await audited({ ...files, 'good.yaml': good });
  t.same(
    [notes.length, notes.at(-1)],
    [21, 'there are 180 more files that cannot be parsed and name no kind that lbwarden reads'],
  );
});

t.test('--exclude', async (t) => {
  const paths = ['repo/a.yaml', 'repo/a.tpl.yaml', 'repo/test/b.yaml', 'repo/x/test/c.yaml', 'repo/x/.d.yaml'];
  enter(Object.fromEntries(paths.map((path, index) => [path, cluster(`c${index}`, BOOTSTRAP)])));
  const left = async (exclude, roots = ['repo']) => {
    const { current } = await read(roots, { exclude });
    return [...current.objects()]
      .map(({ resource }) => resource.name[1])
      .sort()
      .join('');
  };
  for (const [glob, expected] of [
    ['*.tpl.yaml', '0234'],
    ['test', '014'],
    ['test/', '014'],
    ['test/**', '0134'],
    ['repo/test', '0134'],
    ['./repo/test/*.yaml', '0134'],
    [resolve('repo/test'), '0134'],
    ['**/test/**', '014'],
    ['x/*.yaml', '0123'],
    ['{a,b}.yaml', '134'],
    ['nothing', '01234'],
  ]) {
    t.equal(await left([glob]), expected, glob);
    t.equal(await left([glob], [resolve('repo')]), expected, `${glob} under an absolute path`);
  }
  t.equal(await left(['test', 'a.*']), '4', 'several');
  t.equal(await left(['**/test/**'], paths), '014', 'named files too, as a pre-commit hook passes them');
  t.equal(await left(['tmp', '**/tmp/**'], [resolve('repo')]), '01234', 'the folders above do not count');
});

t.test("a finding has the template of Helm's Source line", async (t) => {
  const text = `---\n# Source: chart/templates/a.yaml\n${yaml(bad)}---\n${yaml(cluster('plain', BAD_OPERATOR))}`;
  const { findings } = await audited({ 'out.yaml': text });
  t.same(
    findings.map(({ helmSource }) => helmSource),
    ['chart/templates/a.yaml', undefined],
  );
});

t.test('a large document is parsed only if it may hold an object that we read', async (t) => {
  const data = Object.fromEntries(
    Array.from({ length: 20_000 }, (_, i) => [`key${i}`, { kind: 'Service', apiVersion: 'v1' }]),
  );
  const foreign = { data, apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'big' } };
  const list = (...items) => ({ apiVersion: 'v1', items, kind: 'List' });
  const parsed = (text) => Array.from(entriesIn(text), ({ value }) => `${value.kind} ${'data' in value}`);
  for (const write of [yaml, JSON.stringify]) {
    t.same(parsed(write(foreign)), ['Unread false']);
    t.same(parsed(write({ data })), ['undefined false']);
    t.same(parsed(write(list(foreign, { ...bad, data }))), ['Unread false', 'IBMPowerVSCluster true']);
    t.same(parsed(write({ ...list({ data }), kind: 'ServiceList' })), ['Service true']);
    t.same((await audited({ 'a.yaml': write({ data, ...bad }) })).rules, [SYNTAX]);
    const deployment = { ...foreign, apiVersion: 'apps/v1', kind: 'Deployment' };
    t.same((await audited({ 'a.yaml': write(deployment) })).problems, [], 'a kind of which we read some names');
    const catalogue = Object.keys(data).map((name) => ({ name, kind: 'Service', data: 1 }));
    t.same(parsed(write(catalogue)), ['undefined false'], 'a list that only has the word kind');
  }
  const plain = { ...foreign, data: Object.fromEntries(Object.keys(data).map((key) => [key, 'x'.repeat(20)])) };
  const inFlowStyle = JSON.stringify(plain).replace('"data":', 'data: ');
  for (const text of [inFlowStyle, yaml([plain])]) t.same((await audited({ 'a.yaml': text })).problems, []);
});
