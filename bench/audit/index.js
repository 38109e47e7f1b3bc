// `lbwarden audit` beside `opa eval`, each as a whole process, from start to exit.
import { deepStrictEqual } from 'node:assert';
import { spawnSync } from 'node:child_process';
import { statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { LBWARDEN } from '../../test/audit/cli.js';
import { scratchFolder } from '../../test/support/scratch.js';
import { tool } from '../../test/support/tools.js';
import { alternate } from '../support/statistics.js';
import { printTable } from '../support/table.js';
import { clustersAlone, fleet, largeForeignDocument, LAYOUTS } from './fleet.js';

const here = (path) => resolve(import.meta.dirname, path);
const POLICY = here('../admission/custom-rules.yaml');

/** The check in the Rego files that stands for each built-in rule. */
const CHECK_OF = {
  'listener-on-api-port': 'api-port',
  'listener-protocol-unsupported': 'protocol',
  'provider-id-duplicate': 'shared-id',
  'provider-id-format': 'provider-id',
  'selector-invalid': 'selector',
  'selector-matches-nothing': 'no-machine',
};

const INPUTS = [
  {
    title: 'with their machines',
    objects: fleet,
    rego: ['checks.rego', 'listeners.rego'],
    query: 'data.audit.findings',
  },
  {
    title: 'alone',
    objects: clustersAlone,
    rego: ['admission-listeners.rego', '../admission/peers/listeners.rego'],
    query: 'data.admission_listeners.findings',
  },
  {
    title: 'alone, beside Rego that is tuned for this input',
    objects: clustersAlone,
    rego: ['listeners.rego'],
    query: 'data.listeners.findings',
    variants: [false],
  },
];
const CUSTOM_REGO = ['custom.rego', '../admission/peers/custom-rules.rego'];

/** `CLUSTERS=2000 ROUNDS=1 make bench ONLY=audit` measures another size. */
export default async function run({ quick }) {
  const [opa, time] = [await tool('opa', ['opa=1.17.0']), await tool('time', ['time=1.10'])];
  const clusters = Number(process.env.CLUSTERS ?? (quick ? 1000 : 10_000));
  const rounds = Number(process.env.ROUNDS ?? (quick ? 1 : 5));
  const folder = scratchFolder();

  function write(name, text) {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  }
  const ours = (path, custom) => ({
    command: [process.execPath, LBWARDEN, 'audit', path, '-o', 'json', ...(custom ? ['--policy', POLICY] : [])],
    faults: ({ findings }) =>
      findings.map((it) => [it.kind, it.namespace, it.name, CHECK_OF[it.rule] ?? it.rule].join(' ')),
  });
  function theirs(path, custom, { rego, query }) {
    const files = [...rego, ...(custom ? CUSTOM_REGO : [])].flatMap((file) => ['-d', here(file)]);
    const whole = custom ? `${query} | data.custom_audit.findings` : query;
    return { command: [opa, 'eval', ...files, '-i', path, '-f', 'raw', whole], faults: (findings) => findings };
  }

  /** Runs the subjects in turn, and fails unless all find the same faults. */
  function compare(subjects) {
    let expected;
    return alternate(rounds, subjects, ({ command, faults }) => {
      const start = performance.now();
      // Nothing of the user's environment: NODE_EXTRA_CA_CERTS alone adds 35 ms to each start of Node.
      const options = { encoding: 'utf8', maxBuffer: 1 << 28, env: { HOME: folder } };
      const { stdout, stderr } = spawnSync(time, ['-f', '%M %U %S', ...command], options);
      const seconds = (performance.now() - start) / 1000;
      if (stdout === '') throw new Error(`${command.join(' ')} failed: ${stderr}`);
      const found = [...new Set(faults(JSON.parse(stdout)))].sort();
      deepStrictEqual(found, (expected ??= found));
      const [kib, user, system] = stderr.trim().split('\n').at(-1).split(' ').map(Number);
      return { seconds, cpu: user + system, mib: kib / 1024, faults: found.length };
    });
  }

  const layouts = Object.keys(LAYOUTS);
  for (const input of INPUTS) {
    const objects = input.objects(clusters);
    const paths = layouts.map((layout) => write(layout, LAYOUTS[layout](objects)));
    const [yamlList, , jsonList] = paths;
    for (const custom of input.variants ?? [false, true]) {
      const peers = [yamlList, jsonList].map((path) => theirs(path, custom, input));
      const [opaYaml, opaJson, ...results] = await compare([...peers, ...paths.map((path) => ours(path, custom))]);
      printTable(
        `Audit of ${clusters} clusters ${input.title}${custom ? ', with ten custom rules' : ''} (${opaYaml.faults} faults, found by both)`,
        ['Input', 'MB', 'lbwarden s', 'OPA s', 'OPA ÷ lbwarden', 'The same in CPU time', 'lbwarden MiB', 'OPA MiB'],
        results.map(({ seconds, cpu, mib }, index) => {
          const peer = paths[index] === jsonList ? opaJson : opaYaml;
          const megabytes = statSync(paths[index]).size / 1e6;
          return [
            layouts[index],
            megabytes,
            seconds,
            peer.seconds,
            peer.seconds / seconds,
            peer.cpu / cpu,
            mib,
            peer.mib,
          ];
        }),
      );
    }
  }
  console.log('OPA takes one document, so documents.yaml stands beside its run on list.yaml.\n');

  const sizes = [1, clusters / 10, clusters];
  const bySize = [];
  for (const size of sizes)
    bySize.push(...(await compare([ours(write('sized.yaml', LAYOUTS['documents.yaml'](fleet(size))))])));
  printTable(
    'Audit of YAML documents by size',
    ['Clusters', 'Seconds', 'MiB'],
    bySize.map(({ seconds, mib }, index) => [String(sizes[index]), seconds, mib]),
  );

  const foreign = Object.entries(largeForeignDocument(quick ? 3 : 30));
  const large = await compare(foreign.map(([name, text]) => ours(write(name, text))));
  printTable(
    'One document of a kind that lbwarden does not read',
    ['Input', 'MiB of text', 'Seconds', 'MiB'],
    large.map(({ seconds, mib }, index) => [foreign[index][0], foreign[index][1].length / 2 ** 20, seconds, mib]),
  );
}
