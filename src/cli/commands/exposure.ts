import { Option, type Command } from 'commander';
import { exposureReport } from '../../audit/exposure/report.ts';
import { EXPOSURE_FORMATS } from '../../audit/output/exposure.ts';
import { printRemarks } from '../../audit/output/formats.ts';
import { writeOutput } from '../../audit/output/write.ts';
import { showProgress } from '../../audit/progress.ts';
import { addCloudOption, readObservations, type CloudOption } from '../cloud-option.ts';
import { addInputOptions, installedFor, readInputs, type InputOptions } from '../input-options.ts';

interface ExposureOptions extends InputOptions, CloudOption {
  output: keyof typeof EXPOSURE_FORMATS;
}

const EXAMPLES = `
Exit status: 0 the list is complete; 2 a part of the input could not be read, or an observation is stale or missing.

Examples:
  lbwarden exposure -A --cloud
  lbwarden exposure clusters/ --old ../main/clusters/
  lbwarden exposure -A -o csv > listeners.csv`;

export function define(command: Command): void {
  addCloudOption(addInputOptions(command))
    .addOption(
      new Option('-o, --output <format>', 'output format').choices(Object.keys(EXPOSURE_FORMATS)).default('text'),
    )
    .addHelpText('after', EXAMPLES)
    .action(run);
}

async function run(paths: string[], options: ExposureOptions, command: Command): Promise<void> {
  const installed = await installedFor(paths, command);
  const progress = showProgress(process.stderr);
  const report = await readInputs(paths, options, progress.update)
    .then(async (inputs) => {
      const observations = options.cloud ? await readObservations(inputs, installed?.release) : undefined;
      return exposureReport(inputs, { now: Date.now(), settings: installed?.settings, observations }, progress.update);
    })
    .finally(progress.clear);
  if (installed?.release)
    report.notes.unshift(
      `using the settings of the installed release ${installed.release.namespace}/${installed.release.name}`,
    );
  await writeOutput(EXPOSURE_FORMATS[options.output](report));
  printRemarks(report);
  process.exitCode = report.problems.length > 0 ? 2 : 0;
}
