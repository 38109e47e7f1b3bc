import escapeHtml from 'escape-html';
import { printable } from '../../model/text.ts';
import { justificationOf } from '../exceptions.ts';
import { groupBy } from '../group-by.ts';
import {
  fails,
  objectText,
  problemText,
  type AuditedObject,
  type LocatedFinding,
  type Problem,
  type Report,
} from '../report.ts';
import { factsOf } from './facts.ts';
import type { Text } from './write.ts';

type Attributes = Record<string, string | number | undefined>;

/** A suite for each file or namespace, and a case for each finding, clean object or problem. */
export function* renderJunit(report: Report): Text {
  const objectsBySuite = groupBy(report.objects, ({ file, resource }) => file ?? (resource.namespace || 'cluster'));
  const problemsBySuite = groupBy(report.problems, ({ file }) => file ?? 'input');
  yield '<?xml version="1.0" encoding="UTF-8"?>\n';
  yield `<testsuites name="lbwarden"${attributes(totals(report.objects, report.problems, report))}>\n`;
  yield* factsSuite(report);
  for (const name of new Set([...objectsBySuite.keys(), ...problemsBySuite.keys()])) {
    const [objects = [], problems = []] = [objectsBySuite.get(name), problemsBySuite.get(name)];
    yield `  <testsuite${attributes({ name, ...totals(objects, problems, report) })}>\n`;
    for (const object of objects) yield casesOf(object, report);
    for (const problem of problems) {
      const { file, line, message } = problem;
      yield testCase({ classname: name, name: problemText(problem), file, line }, element('error', { message }));
    }
    yield '  </testsuite>\n';
  }
  yield '</testsuites>\n';
}

/** Only a suite can hold properties, so they get one that has no tests. */
function* factsSuite(report: Report): Text {
  const facts = factsOf(report);
  if (facts.length === 0) return;
  yield `  <testsuite name="lbwarden"${attributes(totals([], [], report))}>\n    <properties>\n`;
  for (const [name, value] of facts) yield `      ${element('property', { name, value })}\n`;
  yield '    </properties>\n  </testsuite>\n';
}

function casesOf({ resource, file, findings }: AuditedObject, report: Report): string {
  const classname = objectText(resource);
  if (findings.length === 0) return testCase({ classname, name: 'all rules', file });
  const cases = findings.map((finding) => {
    const { rule, field, helmSource, line } = finding;
    const place = helmSource === undefined ? { file: finding.file, line } : { file: helmSource };
    return testCase({ classname, name: `[${rule}] ${field}`, ...place }, resultElement(finding, report));
  });
  return cases.join('');
}

function resultElement(finding: LocatedFinding, report: Report): string {
  const { severity, field, message, fix, skipped } = finding;
  const detail = xmlText(`${severity}: ${field}: ${message}; ${fix}`);
  if (skipped) return element('skipped', { message: justificationOf(finding, report.policy) }, detail);
  if (!fails(finding, report)) return element('system-out', {}, detail);
  return element('failure', { message, type: severity }, detail);
}

function totals(objects: AuditedObject[], problems: Problem[], report: Report): Attributes {
  const counts = { tests: problems.length, failures: 0, errors: problems.length, skipped: 0 };
  for (const { findings } of objects) {
    counts.tests += findings.length || 1;
    for (const finding of findings) {
      if (finding.skipped) counts.skipped++;
      else if (fails(finding, report)) counts.failures++;
    }
  }
  return counts;
}

const testCase = (pairs: Attributes, markup?: string): string => `    ${element('testcase', pairs, markup)}\n`;

function element(name: string, pairs: Attributes, markup?: string): string {
  return `<${name}${attributes(pairs)}${markup === undefined ? '/>' : `>${markup}</${name}>`}`;
}

function attributes(pairs: Attributes): string {
  let text = '';
  for (const key in pairs) if (pairs[key] !== undefined) text += ` ${key}="${xmlText(String(pairs[key]))}"`;
  return text;
}

/** XML 1.0 cannot hold control characters, U+FFFE or U+FFFF, not even as character references. */
const xmlText = (text: string): string => escapeHtml(printable(text).replace(/[\uFFFE\uFFFF]/g, '\uFFFD'));
