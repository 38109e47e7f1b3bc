import { Option, type Command } from 'commander';
import manifest from '../../../package.json' with { type: 'json' };
import { auditInputs } from '../../audit/audit-inputs.ts';
import { FORMATS, pictureFor, printReport, type Format } from '../../audit/output/formats.ts';
import { showProgress } from '../../audit/progress.ts';
import { exitStatus, type AuditSettings, type Report } from '../../audit/report.ts';
import { addInputOptions, installedFor, readInputs, type InputOptions } from '../input-options.ts';
import { loadPolicy } from '../policy-file.ts';
import { addRuleOptions, type RuleOptions } from '../rule-options.ts';

interface AuditOptions extends InputOptions, RuleOptions {
  output: Format;
  failOn: Report['failOn'];
}

const EXAMPLES = `
Exit status: 0 no error; 1 errors found; 2 something could not be evaluated.

Examples:
  lbwarden audit clusters/
  helm template ./chart | lbwarden audit -
  lbwarden audit clusters/ --old ../main/clusters/ -o sarif
  lbwarden audit -A -o html > report.html`;

export function define(command: Command): void {
  addInputOptions(command)
    .addOption(new Option('-o, --output <format>', 'output format').choices(FORMATS).default('text'))
    .addOption(
      new Option('--fail-on <severity>', 'the least severity that exits with 1')
        .choices(['error', 'warning'])
        .default('error'),
    )
    .addHelpText('after', EXAMPLES);
  addRuleOptions(command).action(run);
}

async function run(paths: string[], options: AuditOptions, command: Command): Promise<void> {
  const installed = await installedFor(paths, command);
  const progress = showProgress(process.stderr);
  const now = Date.now();
  const settings: AuditSettings = {
    policy: installed?.policy ?? (await loadPolicy(options)),
    providerIdFormat: (installed?.flags ?? options).providerIdFormat,
    installation: installed?.settings,
    now,
    picture: await pictureFor(options.output, { now }),
    progress: progress.update,
  };
  const audit = readInputs(paths, options, progress.update).then((inputs) => auditInputs(inputs, settings));
  const result = await audit.finally(progress.clear);
  if (installed) result.notes.unshift(installed.note);
  const { policy, now: time } = settings;
  const report: Report = { ...result, version: manifest.version, policy, time, failOn: options.failOn };

  await printReport(report, options.output);
  process.exitCode = exitStatus(report);
}
