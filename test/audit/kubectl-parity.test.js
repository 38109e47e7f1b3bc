import { spawnSync } from 'node:child_process';
import t from 'tap';
import { entriesIn } from '../../src/audit/manifest/documents.ts';
import { SourceText } from '../../src/audit/manifest/source-text.ts';
import { findBinaries } from '../../src/sandbox/binaries.ts';

const HEAD = 'apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\n';
const json = (spec) => `{"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}, "spec": ${spec}}`;
const TWO = `${HEAD}spec: 1\n---\n${HEAD}spec: 2\n`;
const listOf = (words) => `${HEAD}spec:\n${words.map((word) => `- ${word}\n`).join('')}`;

const READABLE = {
  'YAML 1.1 booleans and nulls': listOf('y n Yes yEs NO on OFF true tRue ~ Null nULL "yes"'.split(' ')),
  numbers: listOf('0 -0x1 017 019 0o17 0X1f 0b11 1_000 _1 1e3 1. .5 +.5 1.5e+3 1e999 1.2.3 0_8 10.0.0.1/8'.split(' ')),
  'no sexagesimals or dates': listOf(['1:30', '2001-01-01', '2001-01-01T00:00:00Z', '=', '<<']),
  tags: listOf(['!!str 5', '!!int "5"', '!Ref bar', '!Ref 5', '!!binary aGk=', '!Sub {a: !x [1]}', '!!set {a, b}']),
  'keys that are not strings': `${HEAD}spec:\n  y: 1\n  1.5: 2\n  0x10: 3\n  "n": 4\n  __proto__: 5\n`,
  'a repeated key': `${HEAD}spec: {a: 1}\nspec:\n  b: 1\n  b: 2\n`,
  'a merge after the key': `${HEAD}base: &b {a: 1, c: 1}\nspec:\n  a: 2\n  <<: *b\n  c: 2\n`,
  'a merge of several': `${HEAD}b: &b {a: 1}\nd: &d {a: 3, e: 3}\nspec:\n- <<: [*b, *d]\n- {<<: *b, <<: *d}\n- "<<": *b\n`,
  'an anchor defined twice': `${HEAD}spec:\n- &a 1\n- *a\n- &a\n  b: 2\n- *a\n`,
  'block and folded scalars': `${HEAD}spec:\n  a: |\n    x\n    ---\n    # y\n\n  b: >-\n    x\n    y\n  c: x\n    y\n  d:\n    z\n`,
  'a closing bracket under its key': `${HEAD}spec:\n  a: [\n    1\n  ]\n  b: {\n  c: 2\n}\n  d: "x\ny"\n`,
  'comments, tabs and empty documents': `# a\n---\n\n--- # b\n${HEAD}spec:\t1\t# c\n...\n---\n# d\n---\n${HEAD}spec: a#b`,
  'a whole document indented': HEAD.replace(/^(?=.)/gm, '  ') + '  spec: 1\n',
  CRLF: `${TWO}  \nx: |\n  a\n`.replaceAll('\n', '\r\n'),
  'byte-order marks': `\uFEFF${TWO.replace('---\n', '---\n\uFEFF')}`,
  'UTF-16, little-endian': Buffer.from(`\uFEFF${TWO}`.replaceAll('\n', '\r\n'), 'utf16le'),
  'UTF-16, big-endian': Buffer.from(`\uFEFF${TWO}`, 'utf16le').swap16(),
  'Latin-1': Buffer.from(`${HEAD}spec: caf\xe9 # \xe9\n`, 'latin1'),
  'a stream of JSON': `${json(1)}${json('"}\\"\\\\"')}\n\t${json(3)}\n`,
  'JSON between YAML': `${json(1)}\n---\n${HEAD}spec: 2\n---\n${json(3)}`,
  'JSON with a trailing comma, a repeated key and a comment': `${json('1, "spec": [2,], # it\'s }\n')}`,
  'a List': `apiVersion: v1\nitems:\n- ${json(1)}\n# a\n-\n  ${TWO.split('---')[0].replaceAll('\n', '\n  ')}\nkind: List\n`,
  'a List in JSON': `{"apiVersion": "v1", "items": [${json('{"items": []}')}, ${json(2)}], "kind": "List"}`,
  'a typed List': 'apiVersion: example.com/v1\nitems:\n  - metadata: {name: a}\n    spec: 1\nkind: ThingList\n',
  'anchors across items': `apiVersion: v1\nkind: List\nitems:\n- &a ${json(1)}\n- <<: *a\n  spec: 2\n`,
  'a string that runs on across items': `apiVersion: v1\nkind: List\nitems:\n- ${json(1)}\n- ${json('"a\n- b"')}\n`,
};

const REFUSED = {
  'a tab as indentation': `${HEAD}spec:\n\ta: 1\n`,
  'an anchor of another document': `${HEAD}spec: &a 1\n---\n${HEAD}spec: *a\n`,
  'an anchor inside itself': `${HEAD}spec: &a [*a]\n`,
  'a Helm template': `${HEAD}spec: {{ .Values.x }}\n`,
  'a null key': `${HEAD}spec:\n  ~: 1\n`,
  'an open quote': `${HEAD}spec: "a\nb: 1\n`,
  'UTF-16 without its mark': Buffer.from(HEAD, 'utf16le'),
  'JSON cut short': json(1).slice(0, -1),
};

const { kubectl } = await findBinaries();

function byKubectl(input) {
  const args = ['annotate', '--local', '-f', '-', 'unused-', '-o', 'json'];
  const { status, stdout } = spawnSync(kubectl, args, { input, encoding: 'utf8', env: { KUBECONFIG: '/dev/null' } });
  if (status !== 0) return 'refused';
  return JSON.parse(`[${stdout.replaceAll('}\n{', '},{')}]`).map(({ kind, spec }) => ({ kind, spec }));
}

function byUs(input) {
  const entries = [...entriesIn(new SourceText('input', Buffer.from(input)).text)];
  if (entries.some((entry) => entry instanceof Error)) return 'refused';
  return entries.map(({ value: { kind, spec } }) => ({ kind, spec }));
}

t.setTimeout(300_000);
for (const [name, input] of Object.entries(READABLE)) {
  const theirs = byKubectl(input);
  t.type(theirs, Array, `kubectl reads ${name}`);
  t.strictSame(byUs(input), theirs, `and we read the same`);
}
for (const [name, input] of Object.entries(REFUSED)) {
  t.strictSame([byKubectl(input), byUs(input)], ['refused', 'refused'], `both refuse ${name}`);
}
