import escapeHtml from 'escape-html';
import { printable } from '../../model/text.ts';
import { groupBy } from '../group-by.ts';
import { fails, objectText, problemText, type AuditedObject, type LocatedFinding, type Report } from '../report.ts';

interface TestCase {
  suite: string;
  attributes: Attributes;
  outcome?: 'failure' | 'error' | 'skipped';
  body?: string;
}

type Attributes = Record<string, string | number | undefined>;

/** A suite for each file or namespace, and a case for each finding or clean object. */
export function renderJunit(report: Report): string {
  const cases = report.objects.flatMap((judged) => casesOf(judged, report));
  for (const problem of report.problems) {
    const { file, line, message } = problem;
    const attributes = { classname: file ?? 'input', name: problemText(problem), file, line };
    cases.push({ suite: file ?? 'input', attributes, outcome: 'error', body: element('error', { message }) });
  }
  const suites = groupBy(cases, ({ suite }) => suite);
  const body = Array.from(suites, ([name, items]) => {
    const lines = items.map((item) => `    ${element('testcase', item.attributes, item.body)}\n`);
    return `  ${element('testsuite', { name, ...totals(items) }, `\n${lines.join('')}  `)}\n`;
  });
  const root = element('testsuites', { name: 'lbwarden', ...totals(cases) }, `\n${body.join('')}`);
  return `<?xml version="1.0" encoding="UTF-8"?>\n${root}\n`;
}

function casesOf({ resource, file, findings }: AuditedObject, report: Report): TestCase[] {
  const suite = file ?? (resource.namespace || 'cluster');
  const classname = objectText(resource);
  if (findings.length === 0) return [{ suite, attributes: { classname, name: 'all rules', file } }];
  return findings.map((finding) => ({
    suite,
    attributes: { classname, name: `[${finding.rule}] ${finding.field}`, file, line: finding.line },
    ...verdict(finding, report),
  }));
}

function verdict(finding: LocatedFinding, report: Report): Pick<TestCase, 'outcome' | 'body'> {
  const { severity, field, message, fix, skipped } = finding;
  const detail = xmlText(`${severity}: ${field}: ${message}; ${fix}`);
  if (skipped) return { outcome: 'skipped', body: element('skipped', { message: skipped.reason }, detail) };
  if (!fails(finding, report)) return { body: element('system-out', {}, detail) };
  return { outcome: 'failure', body: element('failure', { message, type: severity }, detail) };
}

function totals(cases: TestCase[]): Attributes {
  const count = (outcome: TestCase['outcome']): number => cases.filter((item) => item.outcome === outcome).length;
  return { tests: cases.length, failures: count('failure'), errors: count('error'), skipped: count('skipped') };
}

function element(name: string, attributes: Attributes, markup?: string): string {
  const pairs = Object.entries(attributes).map(([key, value]) =>
    value === undefined ? '' : ` ${key}="${xmlText(String(value))}"`,
  );
  return `<${name}${pairs.join('')}${markup === undefined ? '/>' : `>${markup}</${name}>`}`;
}

/** XML 1.0 has no way to write control characters or these two, not even as references. */
const xmlText = (text: string): string => escapeHtml(printable(text).replace(/[\uFFFE\uFFFF]/g, '\uFFFD'));
