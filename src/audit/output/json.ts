import { printable } from '../../model/text.ts';
import { totalsOf, type Report } from '../report.ts';

/** Excepted findings stand apart, so that a script that counts `findings` agrees with the exit status. */
export function renderJson(report: Report): string {
  const findings: object[] = [];
  const skipped: object[] = [];
  for (const { resource, findings: found } of report.objects) {
    const { kind, namespace, name } = resource;
    for (const { rule, severity, field, message, fix, file = null, line = null, skipped: exception } of found) {
      const entry = { rule, severity, kind, namespace, name, field, message, fix, file, line };
      if (exception) skipped.push({ ...entry, reason: exception.reason });
      else findings.push(entry);
    }
  }
  const problems = report.problems.map(({ message, file = null, line = null }) => ({ message, file, line }));
  return jsonText({
    summary: totalsOf(report),
    findings,
    ...(skipped.length > 0 && { skipped }),
    ...(problems.length > 0 && { problems }),
  });
}

/** JSON.stringify leaves these as they are, and a terminal would obey them. */
const UNESCAPED_CONTROLS = /[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]/gu;

export function jsonText(value: unknown): string {
  return `${JSON.stringify(value, null, 2).replace(UNESCAPED_CONTROLS, printable)}\n`;
}
