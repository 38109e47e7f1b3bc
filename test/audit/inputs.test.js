import { execFileSync } from 'node:child_process';
import { symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { findBinaries } from '../../src/sandbox/binaries.ts';
import { audit, auditJson, folderWith } from './cli.js';
import { BAD_OPERATOR, BOOTSTRAP, cluster, lineOf, machine, NO_MACHINE, SYNTAX, yaml } from './objects.js';

t.setTimeout(600_000);
const { kubectl, helm } = await findBinaries();
const good = cluster('good', BOOTSTRAP);
const bad = cluster('bad', BAD_OPERATOR);
const inFolder = (files, ...args) => auditJson(['.', ...args], { cwd: folderWith(files) });
const piped = (input, ...args) => auditJson(['-', ...args], { input });
const places = ({ findings }) => findings.map(({ file, rule }) => `${file} ${rule}`);

t.test('a finding has the line of its field in every layout', async (t) => {
  const list = (...items) => ({ apiVersion: 'v1', items, kind: 'List' });
  const layouts = {
    documents: `# first\n---\n${yaml(good, bad)}`,
    list: yaml(list(good, bad)),
    'nested lists': yaml(list(good, list(bad))),
    'JSON list': JSON.stringify(list(good, bad), null, '\t'),
    'JSON stream': [good, bad].map((it) => JSON.stringify(it, null, 4)).join('\n'),
    'JSON array': JSON.stringify([good, bad], null, 2),
    CRLF: yaml(good, bad).replaceAll('\n', '\r\n'),
    'after a padded line': yaml(bad).replace('spec:\n', 'spec:\n  subnets: [\n  ]\n'),
  };
  for (const [name, text] of Object.entries(layouts)) {
    const { status, findings } = await piped(text);
    t.equal(status, 1, name);
    t.match(findings, [{ rule: SYNTAX, name: 'bad', file: '<stdin>', line: lineOf(text, 'Equals') }], name);
  }
});

t.test('a broken document or item is named with its line, and the others are evaluated', async (t) => {
  const documents = `${yaml(good)}---\nkind: Service\nspec:\n  ports: [broken\n  type: x\n---\n${yaml(bad)}`;
  const list = yaml({ apiVersion: 'v1', kind: 'List', items: [good, { a: 'x' }, bad] }).replace('a: x', 'a: broken: x');
  const json = JSON.stringify({ kind: 'List', items: [good, { a: 1 }, bad] }, null, 2).replace(
    '"a": 1',
    '"a": "b" broken',
  );
  for (const text of [documents, list, json]) {
    const { stderr, ...result } = await piped(text);
    const line = lineOf(text, 'broken');
    t.match(result, { status: 2, summary: { objects: 2, errors: 1, problems: 1 }, problems: [{ line }] });
    t.match(stderr, `lbwarden: <stdin>:${line}:`);
  }
});

t.test('what kubectl would refuse does not pass for clean', async (t) => {
  const text = yaml(machine('good', 'worker'));
  for (const [input, message] of [
    [text.replace('role: worker', 'role: yes'), 'metadata.labels[role] is not a string'],
    [text.replace('apiVersion', 'apiversion'), 'has no apiVersion'],
    [text.replace('kind', 'Kind'), 'has no kind'],
    [text.replace('  name:', '\u00a0\u00a0name:'), 'no-break spaces'],
    [text.replace(/spec:.*/s, 'spec:\n\u00a0\u00a0providerID: x\n'), 'no-break spaces'],
    [text.replace('IBMPowerVSMachine', 'IBMPowerVsMachine'), 'write IBMPowerVSMachine'],
    [`\`\`\`yaml\n${text}\`\`\`\n`, 'Markdown fence'],
    [`// a comment\n${JSON.stringify(good, null, 2)}`, 'JSON has no comments'],
  ]) {
    t.match(await piped(input), { status: 2, problems: [{ message }] });
  }
});

t.test('nothing evaluated does not look clean', async (t) => {
  for (const input of ['', '# nothing\n---\n', 'replicas: 3\n']) {
    t.match(await audit(['-'], { input }), { status: 2, stderr: 'holds no Kubernetes object' });
  }
  t.match(await audit(['missing.yaml']), { status: 2, stderr: 'missing.yaml: cannot be read: no such file' });
  const input = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n';
  t.match(await audit(['-'], { input }), { status: 0, stdout: 'Nothing was evaluated' });
});

t.test('inputs are context for each other, within a namespace', async (t) => {
  const files = { 'a.yaml': yaml(good), 'sub/b.json': JSON.stringify(machine('good', 'worker', 'team')) };
  t.same(places(await inFolder(files)), []);
  t.match((await inFolder(files, '-n', 'team')).findings, [{ rule: NO_MACHINE, namespace: 'team' }]);
});

t.test('a repository is walked once, and what is not a manifest is left alone', async (t) => {
  const cwd = folderWith({
    'clusters/bad.YML': yaml(bad),
    'README.md': yaml(bad),
    '.git/a.yaml': yaml(bad),
    'node_modules/a/a.yaml': yaml(bad),
    'tsconfig.json': '{\n  // a comment: [\n  "a": 1\n}',
    'playbook.yml': '- name: {{ item }}\n',
    'chart/Chart.yaml': 'apiVersion: v2\nname: chart\n',
    'chart/values.yaml': 'kind: Service\n',
    'chart/templates/service.yaml': 'apiVersion: v1\nkind: Service\nmetadata:\n  name: {{ .Release.Name }}\n',
    'overlay/kustomization.yaml': 'patches:\n- path: ../patches/bad.yaml\n',
    'patches/bad.yaml': yaml(bad),
  });
  symlinkSync('..', join(cwd, 'clusters/loop'));
  symlinkSync('clusters/bad.YML', join(cwd, 'twin.yaml'));
  symlinkSync('nowhere', join(cwd, 'dangling'));
  const result = await auditJson(['.', 'clusters/bad.YML'], { cwd });
  t.same([result.status, places(result)], [1, [`clusters/bad.YML ${SYNTAX}`]]);
  t.match(result.stderr, /left out chart\/templates: .*helm template chart.*\n.*left out kustomize patches \(1\)/);
  t.match(await audit(['chart/templates/service.yaml'], { cwd }), { status: 2, stderr: /yaml:4:.*rendered output/ });
});

t.test('each overlay is evaluated in its own context', async (t) => {
  const named = (role) => ({ ...machine('good', role), metadata: { ...machine('good', role).metadata, name: 'one' } });
  const files = {};
  for (const [overlay, selector, role] of [
    ['dev', BOOTSTRAP, 'worker'],
    ['prod', BOOTSTRAP, 'bootstrap'],
    ['test', { matchLabels: { role: 'infra' } }, 'infra'],
  ]) {
    files[`${overlay}/cluster.yaml`] = yaml(cluster('good', selector));
    files[`${overlay}/machine.yaml`] = yaml(named(role));
  }
  t.same(places(await inFolder(files)), [`dev/cluster.yaml ${NO_MACHINE}`]);
});

t.test('a placeholder is not evaluated, but its neighbours are', async (t) => {
  const text = yaml(cluster('${NAME}', { matchLabels: { role: '${ROLE}' } }), cluster('${OTHER}', BAD_OPERATOR));
  const { findings } = await piped(text.replaceAll('port: 22', 'port: ${PORT:=22}'));
  t.same(
    findings.map(({ rule, name }) => [rule, name]),
    [[SYNTAX, '${OTHER}']],
  );
});

t.test('the output of helm and kustomize', async (t) => {
  const cwd = folderWith({
    'chart/Chart.yaml': 'apiVersion: v2\nname: chart\nversion: 1.0.0\n',
    'chart/templates/off.yaml': '# only a comment\n{{ if false }}a: 1{{ end }}',
    'chart/templates/cluster.yaml': yaml(bad).replace('name: bad\n', 'name: {{ .Release.Name }}\n'),
    'base/cluster.yaml': yaml(bad, good),
    'base/kustomization.yaml': 'resources: [cluster.yaml]\nnamespace: team\nnamePrefix: prod-\n',
  });
  const rendered = execFileSync(helm, ['template', 'release', 'chart'], { cwd });
  t.match(await piped(rendered), { status: 1, findings: [{ rule: SYNTAX, name: 'release' }] });
  const built = execFileSync(kubectl, ['kustomize', 'base'], { cwd });
  t.match(await piped(built), { summary: { objects: 2 }, findings: [{ namespace: 'team', name: 'prod-bad' }] });
});

t.test('input past a limit is refused by name', async (t) => {
  const laughs = Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}, *a${i}]`).join('\n');
  const chain = Array.from({ length: 101 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}]`).join('\n');
  const stairs = (levels) => Array.from({ length: levels }, (_, i) => `${' '.repeat(i)}a:`).join('\n');
  for (const [input, message] of [
    [`a0: &a0 x\n${laughs}`, 'aliases expand'],
    [`a0: &a0 x\n${chain}`, 'nested more than 100'],
    [stairs(101), 'nested more than 100'],
    ['- '.repeat(100_000), 'nested more than 100'],
    [`{"a": ${'['.repeat(100_000)}${']'.repeat(100_000)}}`, 'nested more than 100'],
    [`a: ${'x'.repeat(33 << 20)}`, 'larger than 32 MiB'],
  ]) {
    t.match(await piped(`${input}\n---\n${yaml(good)}`), {
      status: 2,
      summary: { objects: 1 },
      problems: [{ message }],
    });
  }
  t.equal((await piped(`${stairs(100)}\n---\n${yaml(good)}`)).status, 0, 'at the limit it is read');
  const cwd = folderWith({ 'huge.yaml': '' });
  truncateSync(join(cwd, 'huge.yaml'), 257 << 20);
  t.match(await audit(['huge.yaml'], { cwd }), { status: 2, stderr: 'larger than 256 MiB' });
});

t.test('--old reports only what a change brings in', async (t) => {
  const change = (old, now) => {
    const sides = [old, now].flatMap((files, side) =>
      Object.entries(files).map(([path, text]) => [`${['old', 'new'][side]}/${path}`, text]),
    );
    return auditJson(['new', '--old', 'old'], { cwd: folderWith(Object.fromEntries(sides)) });
  };
  const relabelled = { ...bad, metadata: { ...bad.metadata, labels: { a: 'b' } } };
  t.match(await change({ 'a.yaml': yaml(bad) }, { 'moved.yaml': yaml(relabelled) }), { status: 0 }, 'an old fault');
  t.match(await change({ 'a.yaml': '' }, { 'a.yaml': yaml(bad) }), { status: 1 }, 'a create');
  t.same(
    places(await change({ 'm.yaml': yaml(machine('good', 'worker')) }, { 'a.yaml': yaml(good) })),
    [`new/a.yaml ${NO_MACHINE}`],
    'the old side is context',
  );
  const fine = yaml(cluster('bad', BOOTSTRAP));
  t.same(
    places(
      await change(
        { 'dev/a.yaml': yaml(bad), 'prod/a.yaml': fine },
        { 'dev/a.yaml': yaml(bad), 'prod/a.yaml': yaml(bad) },
      ),
    ),
    ['new/prod/a.yaml selector-changed', `new/prod/a.yaml ${SYNTAX}`],
    'overlays pair by path',
  );
  t.match(await change({ 'a.yaml': 'a: [' }, { 'a.yaml': yaml(good) }), {
    status: 2,
    problems: [{ file: 'old/a.yaml' }],
  });
  t.match(await audit(['--old', '.']), { status: 2, stderr: 'needs the changed files' });
  t.match(await audit(['-', '--old', '-']), { status: 2, stderr: 'only one side' });
});
