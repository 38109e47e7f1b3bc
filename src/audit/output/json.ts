import { printable } from '../../model/text.ts';
import { exceptionUses, expiryOf } from '../exceptions.ts';
import { totalsOf, type Report } from '../report.ts';
import type { Text } from './write.ts';

/** Excepted findings are listed apart, so that a script that counts `findings` agrees with the exit status. */
export function renderJson(report: Report): Text {
  const summary = totalsOf(report);
  const exceptions = exceptionUses(report);
  return jsonText({
    cluster: report.cluster,
    summary,
    findings: findingsOf(report, false),
    skipped: summary.skipped > 0 ? findingsOf(report, true) : undefined,
    exceptions: exceptions.length > 0 ? exceptions : undefined,
    ...remarksOf(report),
  });
}

/** The keys `problems` and `notes`, each only when it has entries. */
export function remarksOf({ problems, notes }: Pick<Report, 'problems' | 'notes'>): object {
  return {
    ...(problems.length > 0 && {
      problems: problems.map(({ message, file = null, line = null }) => ({ message, file, line })),
    }),
    ...(notes.length > 0 && { notes }),
  };
}

function* findingsOf({ objects, policy }: Report, excepted: boolean): Generator<object> {
  for (const { resource, findings } of objects) {
    for (const finding of findings) {
      const { rule, severity, field, message, fix, file = null, line = null, helmSource, skipped } = finding;
      if (Boolean(skipped) !== excepted) continue;
      const { kind, namespace, name } = resource;
      const [reason, expires] = [skipped?.reason, expiryOf(finding, policy)];
      yield { rule, severity, kind, namespace, name, field, message, fix, file, line, helmSource, reason, expires };
    }
  }
}

/** JSON.stringify does not escape these, and a terminal would act on them. */
const UNESCAPED_CONTROLS = /[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]/gu;
/** Stands where a generator was. No text of a user's can equal it, as it is drawn at random. */
const GAP = crypto.randomUUID();

/** Indented JSON. A generator in `value` becomes an array that is written one item at a time. */
export function* jsonText(value: object, { linePerItem = false } = {}): Text {
  const lists: Iterable<object>[] = [];
  const outline = JSON.stringify(
    value,
    (_, part: unknown) => (isGenerator(part) && lists.push(part) ? GAP : part),
    2,
  ).split(`"${GAP}"`);
  for (const [index, part] of outline.entries()) {
    yield part.replace(UNESCAPED_CONTROLS, printable);
    const list = lists[index];
    if (list) yield* arrayText(list, /^ */.exec(part.slice(part.lastIndexOf('\n') + 1))?.[0] ?? '', linePerItem);
  }
  yield '\n';
}

function* arrayText(items: Iterable<object>, indent: string, linePerItem: boolean): Text {
  const newline = `\n${indent}  `;
  let before = '[';
  for (const item of items) {
    const text = linePerItem ? JSON.stringify(item) : JSON.stringify(item, null, 2).replaceAll('\n', newline);
    yield before + newline + text.replace(UNESCAPED_CONTROLS, printable);
    before = ',';
  }
  yield before === '[' ? '[]' : `\n${indent}]`;
}

function isGenerator(value: unknown): value is Generator<object> {
  return Object.prototype.toString.call(value) === '[object Generator]';
}
