import { Option, type Command } from 'commander';
import manifest from '../../../package.json' with { type: 'json' };
import { auditInputs } from '../../audit/audit-inputs.ts';
import { FORMATS, pictureFor, printReport, type Format } from '../../audit/output/formats.ts';
import { showProgress } from '../../audit/progress.ts';
import { exitStatus, type AuditResult, type Report } from '../../audit/report.ts';
import { addCloudOption, readObservations, type CloudOption } from '../cloud-option.ts';
import { addInputOptions, installedFor, readInputs, type InputOptions } from '../input-options.ts';
import { loadPolicy } from '../policy-file.ts';
import { addRuleOptions, type RuleOptions } from '../rule-options.ts';

interface AuditOptions extends InputOptions, RuleOptions, CloudOption {
  output: Format;
  failOn: Report['failOn'];
}

const EXAMPLES = `
Exit status: 0 no error; 1 errors found; 2 something could not be evaluated.

Examples:
  lbwarden audit clusters/
  helm template ./chart | lbwarden audit -
  lbwarden audit clusters/ --old ../main/clusters/ -o sarif
  lbwarden audit -A --cloud -o html > report.html`;

export function define(command: Command): void {
  addCloudOption(addInputOptions(command))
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
  const policy = installed?.policy ?? (await loadPolicy(options));
  const now = Date.now();
  const progress = showProgress(process.stderr);

  async function audit(): Promise<AuditResult> {
    const inputs = await readInputs(paths, options, progress.update);
    const observations = options.cloud ? await readObservations(inputs, installed?.release) : undefined;
    const cloud = observations && new (await import('../../audit/cloud-audit.ts')).CloudAudit(observations, policy);
    const result = await auditInputs(inputs, {
      policy,
      providerIdFormat: (installed?.flags ?? options).providerIdFormat,
      installation: installed?.settings,
      now,
      // A change's pictures show the new specs, which the observations do not describe.
      picture: await pictureFor(options.output, {
        now,
        settings: installed?.settings,
        observations: inputs.old ? undefined : observations,
      }),
      cloudFindings: cloud && ((resource, context) => cloud.findingsOf(resource, context)),
      progress: progress.update,
    });
    return { ...result, notes: [...(installed ? [installed.note] : []), ...result.notes, ...(cloud?.notes() ?? [])] };
  }

  const report: Report = {
    ...(await audit().finally(progress.clear)),
    version: manifest.version,
    policy,
    time: now,
    failOn: options.failOn,
    isChange: options.old !== undefined,
    withCloud: options.cloud === true,
  };
  await printReport(report, options.output);
  process.exitCode = exitStatus(report);
}
