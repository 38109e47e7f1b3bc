import { Option, type Command } from 'commander';
import { exposureReport } from '../../audit/exposure/report.ts';
import { EXPOSURE_FORMATS } from '../../audit/output/exposure.ts';
import { printRemarks } from '../../audit/output/formats.ts';
import { writeOutput } from '../../audit/output/write.ts';
import { showProgress } from '../../audit/progress.ts';
import { addInputOptions, readInputs, type InputOptions } from '../input-options.ts';

interface ExposureOptions extends InputOptions {
  output: keyof typeof EXPOSURE_FORMATS;
}

const EXAMPLES = `
Exit status: 0 the list is complete; 2 a part of the input could not be read.

Examples:
  lbwarden exposure -A
  lbwarden exposure clusters/ --old ../main/clusters/
  lbwarden exposure -A -o csv > listeners.csv`;

export function define(command: Command): void {
  addInputOptions(command)
    .addOption(
      new Option('-o, --output <format>', 'output format').choices(Object.keys(EXPOSURE_FORMATS)).default('text'),
    )
    .addHelpText('after', EXAMPLES)
    .action(run);
}

async function run(paths: string[], options: ExposureOptions): Promise<void> {
  const progress = showProgress(process.stderr);
  const report = await readInputs(paths, options, progress.update)
    .then((inputs) => exposureReport(inputs, { now: Date.now() }, progress.update))
    .finally(progress.clear);
  await writeOutput(EXPOSURE_FORMATS[options.output](report));
  printRemarks(report);
  process.exitCode = report.problems.length > 0 ? 2 : 0;
}
