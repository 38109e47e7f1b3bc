import picocolors from 'picocolors';
import { counted, printable } from '../../model/text.ts';
import { exceptionText, exceptionUses, justificationOf } from '../exceptions.ts';
import {
  clusterText,
  locationText,
  objectText,
  resultOf,
  totalsOf,
  type LocatedFinding,
  type Report,
} from '../report.ts';
import { wantsColour, type Text } from './write.ts';

type Colours = ReturnType<typeof picocolors.createColors>;

export function* renderText(report: Report): Text {
  const colours = picocolors.createColors(wantsColour());
  if (report.cluster) yield `${printable(`Audit of ${report.scope}: ${clusterText(report.cluster)}`)}\n\n`;
  for (const { resource, findings } of report.objects) {
    for (const finding of findings) yield findingBlock(objectText(resource), finding, report, colours);
  }
  const uses = exceptionUses(report);
  if (uses.length > 0) {
    yield `${colours.bold('Exceptions in the policy:')}\n`;
    for (const use of uses) {
      const line = printable(exceptionText(use));
      yield `  ${use.status === 'expired' || use.status === 'unused' ? colours.yellow(line) : line}\n`;
    }
    yield '\n';
  }
  yield `${totalsLine(report, colours)}\n`;
}

/** A finding starts as a compiler's message does, so that editors and CI logs link it to its line. */
function findingBlock(object: string, finding: LocatedFinding, { policy }: Report, colours: Colours): string {
  const { bold, dim, red, yellow, cyan } = colours;
  const result = resultOf(finding);
  const paint = { error: red, warning: yellow, skipped: cyan }[result];
  const place = finding.file === undefined ? '' : `${bold(printable(locationText(finding)))}: `;
  const detail = (label: string, text: string | undefined): string =>
    text === undefined ? '' : `  ${dim(`${label}:`)} ${printable(text)}\n`;
  return [
    `${place}${paint(result)} [${finding.rule}] ${printable(object)}\n`,
    `  ${printable(`${finding.field}: ${finding.message}`)}\n`,
    detail('fix', finding.fix),
    detail('template', finding.helmSource),
    detail('exception', justificationOf(finding, policy)),
    '\n',
  ].join('');
}

function totalsLine(report: Report, { green, red, yellow }: Colours): string {
  const { objects, errors, warnings, skipped, problems } = totalsOf(report);
  const counts = [counted(errors, 'error'), counted(warnings, 'warning')];
  if (skipped > 0) counts.push(`${skipped} skipped`);
  const line = `${counted(objects, 'object')} evaluated: ${counts.join(', ')}.`;
  if (problems > 0) return red(`${line} The audit is incomplete: ${counted(problems, 'problem')} with the input.`);
  if (objects === 0) return yellow('Nothing was evaluated: lbwarden has no rules for any object in the input.');
  if (errors > 0) return red(line);
  return warnings > 0 ? yellow(line) : green(line);
}
