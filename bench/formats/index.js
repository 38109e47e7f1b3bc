// Every format of `lbwarden audit` and `lbwarden exposure` beside `audit -o json`, each as a whole process.
import { spawnSync } from 'node:child_process';
import { closeSync, openSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LBWARDEN } from '../../test/audit/cli.js';
import { scratchFolder } from '../../test/support/scratch.js';
import { tool } from '../../test/support/tools.js';
import { fleet, LAYOUTS } from '../audit/fleet.js';
import { alternate } from '../support/statistics.js';
import { printTable } from '../support/table.js';

const SUBJECTS = [
  ...['json', 'text', 'sarif', 'junit', 'openreports', 'html'].map((format) => ['audit', '-o', format]),
  ...['text', 'json', 'csv'].map((format) => ['exposure', '-o', format]),
];

/** The second input is the harder one: it is quick to read, and all of it has to be reported. */
const INPUTS = {
  'clusters with their machines, one in 20 faulty': fleet,
  'clusters alone, all faulty': (clusters) => {
    const alone = fleet(clusters).filter(({ kind }) => kind === 'IBMPowerVSCluster');
    for (const { spec } of alone) {
      spec.loadBalancers[0].provision.additionalListeners[0].selector = { matchLabels: { role: 'not a label value' } };
    }
    return alone;
  },
};

/** `CLUSTERS=100000 make bench ONLY=formats` measures another size. */
export default async function run({ quick }) {
  const time = await tool('time', ['time=1.10']);
  const clusters = Number(process.env.CLUSTERS ?? (quick ? 1000 : 10_000));
  const rounds = Number(process.env.ROUNDS ?? (quick ? 1 : 3));
  const folder = scratchFolder();
  const [input, output] = [join(folder, 'fleet.json'), join(folder, 'output')];

  function measure(args) {
    const file = openSync(output, 'w');
    const command = ['-f', '%M %U %S', process.execPath, LBWARDEN, ...args, input];
    const start = performance.now();
    const { status, stderr } = spawnSync(time, command, { encoding: 'utf8', stdio: ['ignore', file, 'pipe'] });
    const seconds = (performance.now() - start) / 1000;
    closeSync(file);
    if (status !== (args[0] === 'audit' ? 1 : 0)) throw new Error(`${args.join(' ')} failed: ${stderr}`);
    const [kib, user, system] = stderr.trim().split('\n').at(-1).split(' ').map(Number);
    return { seconds, cpu: user + system, mib: kib / 1024, megabytes: statSync(output).size / 1e6 };
  }

  for (const [title, objectsOf] of Object.entries(INPUTS)) {
    writeFileSync(input, LAYOUTS['list.json'](objectsOf(clusters)));
    const results = await alternate(rounds, SUBJECTS, measure);
    const [json] = results;
    printTable(
      `${clusters} ${title}`,
      ['Command', 'Output MB', 'Seconds', '÷ json', 'CPU ÷ json', 'MiB', '÷ json'],
      results.map(({ seconds, cpu, mib, megabytes }, index) => {
        return [
          SUBJECTS[index].join(' '),
          megabytes,
          seconds,
          seconds / json.seconds,
          cpu / json.cpu,
          mib,
          mib / json.mib,
        ];
      }),
    );
  }
}
