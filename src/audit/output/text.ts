import picocolors from 'picocolors';
import { counted, printable } from '../../model/text.ts';
import { locationText, objectText, outcomeOf, totalsOf, type LocatedFinding, type Report } from '../report.ts';
import { wantsColour } from './write.ts';

type Colours = ReturnType<typeof picocolors.createColors>;

/** A finding starts as a compiler's message does, so that editors and CI logs link it to its line. */
export function renderText(report: Report): string {
  const colours = picocolors.createColors(wantsColour());
  const blocks = report.objects.flatMap(({ resource, findings }) =>
    findings.map((finding) => block(objectText(resource), finding, colours)),
  );
  return `${[...blocks, summaryLine(report, colours)].join('\n\n')}\n`;
}

function block(object: string, finding: LocatedFinding, { bold, dim, red, yellow, cyan }: Colours): string {
  const outcome = outcomeOf(finding);
  const paint = { error: red, warning: yellow, skipped: cyan }[outcome];
  const place = finding.file === undefined ? '' : `${bold(printable(locationText(finding)))}: `;
  return [
    `${place}${paint(outcome)} [${finding.rule}] ${printable(object)}`,
    `  ${printable(`${finding.field}: ${finding.message}`)}`,
    `  ${dim('fix:')} ${printable(finding.fix)}`,
    ...(finding.skipped ? [`  ${dim('exception:')} ${printable(finding.skipped.reason)}`] : []),
  ].join('\n');
}

function summaryLine(report: Report, { green, red, yellow }: Colours): string {
  const { objects, errors, warnings, skipped, problems } = totalsOf(report);
  const counts = [counted(errors, 'error'), counted(warnings, 'warning')];
  if (skipped > 0) counts.push(`${skipped} skipped`);
  const line = `${counted(objects, 'object')} judged: ${counts.join(', ')}.`;
  if (problems > 0) return red(`${line} The audit is incomplete: ${counted(problems, 'problem')} with the input.`);
  if (objects === 0) return yellow('Nothing was judged: no object is one that lbwarden has rules for.');
  if (errors > 0) return red(line);
  return warnings > 0 ? yellow(line) : green(line);
}
