import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { load } from 'js-yaml';
import t from 'tap';
import { showProgress } from '../../src/audit/progress.ts';
import { RULES } from '../../src/rules/catalogue.ts';
import { audit, auditJson, folderWith, LBWARDEN } from './cli.js';
import {
  BAD_OPERATOR,
  BOOTSTRAP,
  cluster,
  exceptionFor,
  lineOf,
  LISTENER,
  machine,
  NO_MACHINE,
  SYNTAX,
  yaml,
} from './objects.js';

t.setTimeout(600_000);
const UPDATE_ONLY = RULES.find(({ when }) => when === 'update').id;
const FILE = 'my fleet/a#1.yaml';
const text = yaml(
  cluster('bad', BAD_OPERATOR),
  cluster('old', BAD_OPERATOR),
  cluster('idle', BOOTSTRAP),
  machine('idle', 'worker'),
);
const cwd = folderWith({ [FILE]: text, 'policy.yaml': exceptionFor('old'), 'broken.yaml': 'a: b: c' });
const run = (format, ...more) => audit([FILE, ...more, '--policy', 'policy.yaml', '-o', format], { cwd });
const line = lineOf(text, 'Equals');
const column = text.split('\n')[line - 1].indexOf('operator') + 1;

t.test('text', async (t) => {
  const { status, stdout } = await run('text');
  t.equal(status, 1);
  t.match(stdout, `${FILE}:${line}:${column}: error [${SYNTAX}] IBMPowerVSCluster default/bad\n  ${LISTENER}`);
  t.match(stdout, /skipped .* default\/old\n.*\n {2}fix: .+\n {2}exception: ticket 7\n/);
  t.match(stdout, /\n4 objects evaluated: 1 error, 1 warning, 1 skipped\.\n$/);
  t.notMatch(stdout, '\x1b');
  t.match((await audit([FILE], { cwd, env: { FORCE_COLOR: '1' } })).stdout, '\x1b[31merror');
});

t.test('json', async (t) => {
  const { summary, findings, skipped } = JSON.parse((await run('json')).stdout);
  t.strictSame(summary, { objects: 4, errors: 1, warnings: 1, skipped: 1, problems: 0 });
  t.strictSame(Object.keys(findings[0]), 'rule severity kind namespace name field message fix file line'.split(' '));
  t.match(findings, [
    { rule: SYNTAX, severity: 'error', kind: 'IBMPowerVSCluster', namespace: 'default', name: 'bad', file: FILE, line },
    { rule: NO_MACHINE, severity: 'warning', name: 'idle' },
  ]);
  t.match(skipped, [{ name: 'old', reason: 'ticket 7' }]);
  const clean = await audit(['-', '-o', 'json'], { input: yaml(cluster('good')) });
  t.strictSame(Object.keys(JSON.parse(clean.stdout)), ['summary', 'findings']);
});

t.test('sarif', async (t) => {
  const { version, runs } = JSON.parse((await run('sarif', 'broken.yaml')).stdout);
  const [{ tool, results, invocations }] = runs;
  t.equal(version, '2.1.0');
  const region = { startLine: line, startColumn: column, endLine: line, endColumn: Number };
  t.match(results, [
    {
      level: 'error',
      locations: [{ physicalLocation: { artifactLocation: { uri: 'my%20fleet/a%231.yaml' }, region } }],
    },
    { level: 'note', suppressions: [{ justification: 'ticket 7' }] },
    { level: 'warning' },
  ]);
  for (const { ruleId, ruleIndex } of results) {
    const words = { text: /\w/ };
    t.match(tool.driver.rules[ruleIndex], { id: ruleId, shortDescription: words, fullDescription: words, help: words });
  }
  t.match(invocations, [{ executionSuccessful: true, toolExecutionNotifications: [{ level: 'error' }] }]);

  const moved = JSON.parse((await audit(['-', '-o', 'sarif'], { input: `\n\n${text}` })).stdout).runs[0].results;
  const prints = (list) => list.map((it) => it.partialFingerprints['lbwardenFinding/v1']);
  t.same(prints(moved), prints(results), 'fingerprints do not move with the lines');
  t.equal(new Set(prints(results)).size, 3);
});

t.test('sarif that GitHub takes as it is meant', async (t) => {
  const sarif = async (input) => JSON.parse((await audit(['-', '-o', 'sarif'], { input })).stdout).runs[0];
  const rendered = `---\n# Source: fleet/templates/cluster.yaml\n${yaml(cluster('{0}[a](b)', BAD_OPERATOR))}`;
  const { results, tool } = await sarif(rendered);
  const result = results.find(({ ruleId }) => ruleId === SYNTAX);
  t.match(result.message.text, 'default/{{0}}[a\\](b)');
  t.same(Object.keys(result.partialFingerprints), ['lbwardenFinding/v1']);
  t.match(result.locations[0].physicalLocation, {
    artifactLocation: { uri: 'fleet/templates/cluster.yaml' },
    region: { startLine: 1 },
  });
  for (const { id, help } of tool.driver.rules) if (/[{}]/.test(help.text.replace(/\{\{|\}\}/g, ''))) t.fail(id);
  t.match((await sarif('a: [')).invocations, [{ executionSuccessful: false }], 'nothing at all was read');
});

t.test('every format lists the exceptions, and marks the expired and the unused', async (t) => {
  const exceptions = [
    { name: 'bad', reason: 'lapsed', expires: '2020-02-29' },
    { name: 'old', reason: 'current', expires: '2999-01-01T10:00:00Z' },
    { name: 'gone', reason: 'forgotten' },
    { user: 'velero', reason: 'restores' },
    { rule: UPDATE_ONLY, reason: 'edits' },
  ];
  const folder = folderWith({ 'a.yaml': text, 'policy.yaml': yaml({ exceptions }) });
  const output = async (format) =>
    (await audit(['a.yaml', '--policy', 'policy.yaml', '-o', format], { cwd: folder })).stdout;
  const json = JSON.parse(await output('json'));
  t.strictSame(
    json.exceptions.map(({ status, expires, findings }) => [status, expires, findings]),
    [
      ['expired', '2020-02-29', 0],
      ['used', '2999-01-01T10:00:00Z', 1],
      ['unused', null, 0],
      ['not-evaluated', null, 0],
      ['not-evaluated', null, 0],
    ],
  );
  t.match(json.skipped, [{ reason: 'current', expires: '2999-01-01T10:00:00Z' }]);
  for (const format of ['text', 'sarif', 'junit', 'openreports']) {
    const stdout = await output(format);
    t.match(stdout, 'expired: name=bad; expires 2020-02-29; reason: lapsed', format);
    t.match(stdout, 'unused in this audit: name=gone; expires never; reason: forgotten', format);
  }
});

t.test('a full disk gives one line and status 2', { skip: !existsSync('/dev/full') }, async (t) => {
  // Writing the coverage would pass the limit on file size too.
  const options = { cwd, encoding: 'utf8', env: { ...process.env, NODE_V8_COVERAGE: '' } };
  const shell = (script) => spawnSync('sh', ['-c', script, process.execPath, LBWARDEN, FILE], options);
  const failure = { status: 2, stderr: /^lbwarden: cannot write to standard output: .*\n$/ };
  t.match(shell('"$0" "$1" audit "$2" > /dev/full'), failure);
  t.match(shell('"$0" "$1" exposure "$2" > /dev/full'), failure);
  t.match(shell('ulimit -f 1; "$0" "$1" audit "$2" -o html > cut.html'), failure, 'in the middle of the last write');
  t.match(shell('"$0" "$1" audit "$2" -o sarif | true'), { stderr: /^$/ }, 'a closed pipe is not an error');
});

t.test('junit', async (t) => {
  t.match(
    (await run('junit', 'broken.yaml')).stdout,
    '<testsuites name="lbwarden" tests="5" failures="1" errors="1" skipped="1">',
  );
  const { stdout } = await run('junit', '--fail-on', 'warning');
  t.match(stdout, 'tests="4" failures="2" errors="0" skipped="1"');
  t.match(stdout, '<skipped message="ticket 7">');
});

t.test('openreports', async (t) => {
  t.match(load((await run('openreports', 'broken.yaml')).stdout).items, [
    { kind: 'Report', scope: { name: 'bad' }, summary: { fail: 1 }, results: [{ policy: SYNTAX, result: 'fail' }] },
    { summary: { fail: 0, skip: 1 }, results: [{ result: 'skip', properties: { exception: 'ticket 7' } }] },
    { summary: { warn: 1 } },
    { kind: 'ClusterReport', summary: { error: 1 } },
  ]);
});

t.test('openreports is YAML that reads back as it was written', async (t) => {
  const names = ['no', 'Null', '1e3', '0o7', 'a: b #c', '"\\', '- x', ' a ', 'a\nb\u0085', 'é😀'];
  const input = JSON.stringify(names.map((name) => cluster(name, BAD_OPERATOR)));
  const { stdout } = await audit(['-', '-o', 'openreports'], { input });
  t.strictSame(
    load(stdout).items.map(({ scope }) => scope.name),
    names,
  );
  t.match(stdout, 'name: "no"', 'kubectl reads YAML 1.1');
  t.strictSame(load((await audit(['-', '-o', 'openreports'], { input: yaml(cluster('good')) })).stdout).items, []);
});

t.test('the exit status', async (t) => {
  const input = yaml(cluster('idle', BOOTSTRAP), machine('idle', 'worker'));
  t.equal((await audit(['-'], { input })).status, 0);
  t.equal((await audit(['-', '--fail-on', 'warning'], { input })).status, 1);
  t.match(await auditJson([FILE, '--warn-only'], { cwd }), { status: 0, summary: { errors: 0, warnings: 3 } });
  const excepted = ['-', '--policy', 'policy.yaml', '--fail-on', 'warning'];
  t.equal((await audit(excepted, { cwd, input: yaml(cluster('old', BAD_OPERATOR)) })).status, 0);
  t.equal((await audit(['-', '-o', 'xml'])).status, 2);
});

t.test("users' text reaches no terminal as a control sequence", async (t) => {
  const odd = 'a\x1b[2J\x9b\u202e\nb';
  const folder = folderWith({
    [`${odd}.yaml`]: yaml(cluster(odd, { matchLabels: { [odd]: odd } })),
    [`${odd}.json`]: '{"kind": "IBMPowerVSCluster",',
    [`${odd}.yml`]: '{',
  });
  for (const format of ['text', 'json', 'sarif', 'junit', 'openreports', 'html']) {
    const { status, stdout, stderr } = await audit(['.', '-o', format], { cwd: folder });
    t.equal(status, 2);
    t.notMatch((stdout + stderr).replaceAll('\n', ''), /[\p{Cc}\u202e]/u, format);
  }
});

t.test('the HTML report spells out each control character that JSON only escapes', async (t) => {
  const codes = ['0008', '0009', '000a', '000c', '000d', '001b'];
  const clusters = codes.map((code) => cluster(`a${String.fromCharCode(parseInt(code, 16))}b`, BAD_OPERATOR));
  const { stdout } = await audit(['-', '-o', 'html'], { input: yaml(...clusters) });
  for (const code of codes) t.ok(stdout.includes(JSON.stringify(`a\\u${code}b`)), code);
});

t.test('progress shows only on a long run, and a terminal is left clean', async (t) => {
  const written = (isTTY, times) => {
    let [output, now] = ['', 0];
    const progress = showProgress({ isTTY, write: (part) => (output += part) }, () => now);
    times.forEach((time, index) => {
      now = time;
      progress.update('read', 64 * (index + 1));
    });
    progress.clear();
    return output;
  };
  t.equal(written(true, [900]), '');
  t.equal(written(true, [900, 1100]), '\r\x1b[Klbwarden: 128 objects read\r\x1b[K');
  t.equal(written(false, [1100, 11_000, 12_000]), 'lbwarden: 128 objects read\n');
});
