// `lbwarden audit` beside `opa eval`, each as a whole process, from start to exit.
import { deepStrictEqual } from 'node:assert';
import { spawnSync } from 'node:child_process';
import { statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { scratchFolder } from '../../test/support/scratch.js';
import { tool } from '../../test/support/tools.js';
import { alternate } from '../support/statistics.js';
import { printTable } from '../support/table.js';
import { fleet, LAYOUTS } from './fleet.js';

const LBWARDEN = resolve(import.meta.dirname, '../../dist/lbwarden.js');
const CHECKS = resolve(import.meta.dirname, 'checks.rego');

/** The check in checks.rego that stands for each rule. */
const CHECK_OF = {
  'listener-on-api-port': 'api-port',
  'listener-protocol-unsupported': 'protocol',
  'provider-id-duplicate': 'shared-id',
  'provider-id-format': 'provider-id',
  'selector-invalid': 'selector',
  'selector-matches-nothing': 'no-machine',
};

export default async function run({ quick }) {
  const [opa, time] = [await tool('opa', ['opa=1.17.0']), await tool('time', ['time=1.10'])];
  const [clusters, rounds] = quick ? [1000, 1] : [10_000, 5];
  const folder = scratchFolder();

  function write(layout, size) {
    const path = join(folder, `${size}-${layout}`);
    writeFileSync(path, LAYOUTS[layout](fleet(size)));
    return path;
  }
  const ours = (path) => ({
    command: [process.execPath, LBWARDEN, 'audit', path, '-o', 'json'],
    faults: ({ findings }) =>
      findings.map((it) => [it.kind, it.namespace, it.name, CHECK_OF[it.rule] ?? it.rule].join(' ')),
  });
  const theirs = (path) => ({
    command: [opa, 'eval', '-d', CHECKS, '-i', path, '-f', 'raw', 'data.audit.findings'],
    faults: (findings) => findings,
  });

  /** Runs the subjects in turn, and fails unless all find the same faults. */
  function compare(subjects) {
    let expected;
    return alternate(rounds, subjects, ({ command, faults }) => {
      const start = performance.now();
      const { stdout, stderr } = spawnSync(time, ['-f', '%M', ...command], { encoding: 'utf8', maxBuffer: 1 << 28 });
      const seconds = (performance.now() - start) / 1000;
      if (stdout === '') throw new Error(`${command.join(' ')} failed: ${stderr}`);
      const found = [...new Set(faults(JSON.parse(stdout)))].sort();
      deepStrictEqual(found, (expected ??= found));
      return { seconds, mib: Number(stderr.trim().split('\n').at(-1)) / 1024, faults: found.length };
    });
  }

  const layouts = Object.keys(LAYOUTS);
  const paths = layouts.map((layout) => write(layout, clusters));
  const [yamlList, , jsonList] = paths;
  const [opaYaml, opaJson, ...large] = await compare([theirs(yamlList), theirs(jsonList), ...paths.map(ours)]);
  printTable(
    `Audit of ${clusters} clusters with their machines (${opaYaml.faults} faults, found by both)`,
    ['Input', 'MB', 'lbwarden s', 'OPA s', 'OPA ÷ lbwarden', 'lbwarden MiB', 'OPA MiB', 'lbwarden ÷ OPA'],
    large.map(({ seconds, mib }, index) => {
      const peer = layouts[index].endsWith('.json') ? opaJson : opaYaml;
      const megabytes = statSync(paths[index]).size / 1e6;
      return [layouts[index], megabytes, seconds, peer.seconds, peer.seconds / seconds, mib, peer.mib, mib / peer.mib];
    }),
  );
  console.log('OPA takes one document, so documents.yaml stands beside its run on list.yaml.\n');

  const sized = (size) => compare(layouts.map((layout) => ours(write(layout, size))));
  const [one, tenth] = [await sized(1), await sized(clusters / 10)];
  printTable(
    'Audit time by size, in seconds',
    ['Input', '1 cluster', `${clusters / 10} clusters`, `${clusters} clusters`, 'Last ÷ middle'],
    layouts.map((layout, index) => {
      const [small, medium, big] = [one, tenth, large].map((results) => results[index].seconds);
      return [layout, small, medium, big, big / medium];
    }),
  );
}
