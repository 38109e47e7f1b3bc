import { printable } from '../../model/text.ts';
import { kindFor, OPEN_REPORTS, reportContent, reportName, reportObject } from '../policy-report.ts';
import { problemText, type Report } from '../report.ts';
import { factsOf } from './facts.ts';
import type { Text } from './write.ts';

const API_VERSION = 'openreports.io/v1alpha1';

/** A List for `kubectl apply`: a report for each object with findings, and one for the problems with the input. */
export function* renderOpenReports(report: Report): Text {
  for (const [name, text] of factsOf(report)) yield `# ${name}: ${yamlCharacters(text)}\n`;
  yield 'apiVersion: v1\nkind: List\nitems:';
  let end = ' []\n';
  for (const item of reportsOf(report)) {
    yield yamlBlock([item], '');
    end = '\n';
  }
  yield end;
}

function* reportsOf({ objects, problems, policy, time }: Report): Generator<object> {
  for (const { resource, file = '', findings } of objects) {
    if (findings.length === 0) continue;
    const { namespace } = resource;
    // The salt also keeps these names apart from those of the agent's reports, which the agent would overwrite.
    const metadata = { name: reportName(resource, `:${file}`), ...(namespace && { namespace }) };
    const head = { apiVersion: API_VERSION, kind: kindFor(OPEN_REPORTS, namespace).kind, metadata };
    yield reportObject(head, reportContent(resource, findings, policy), time);
  }
  if (problems.length === 0) return;
  yield {
    apiVersion: API_VERSION,
    kind: OPEN_REPORTS.clusterScoped.kind,
    metadata: { name: 'lbwarden-not-judged' },
    summary: { pass: 0, fail: 0, warn: 0, error: problems.length, skip: 0 },
    results: problems.map((problem) => ({
      source: 'lbwarden',
      policy: 'not-judged',
      result: 'error',
      message: problemText(problem),
    })),
  };
}

/**
 * Block YAML for what follows a key's colon. It expects plain keys and no empty list or map. js-yaml's `dump` takes
 * longer over a fleet's reports than the audit itself.
 */
function yamlBlock(value: unknown, indent: string): string {
  if (typeof value === 'string') return ` ${yamlString(value)}`;
  if (typeof value !== 'object' || value === null) return ` ${String(value)}`;
  let text = '';
  if (Array.isArray(value)) {
    for (const item of value) text += `\n${indent}- ${yamlBlock(item, `${indent}  `).trimStart()}`;
    return text;
  }
  for (const [key, part] of Object.entries(value)) {
    if (part !== undefined)
      text += `\n${indent}${key}:${yamlBlock(part, Array.isArray(part) ? indent : `${indent}  `)}`;
  }
  return text;
}

/** A word that starts with a letter needs no quotes, unless YAML 1.1 reads it as a boolean or as null. */
const PLAIN = /^(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z][\w./-]*$/i;

function yamlString(text: string): string {
  return PLAIN.test(text) ? text : `"${yamlCharacters(text.replace(/["\\]/g, '\\$&'))}"`;
}

/** Escapes control characters, and replaces the code points that YAML parsers refuse. */
function yamlCharacters(text: string): string {
  return printable(text).replace(/[\p{Surrogate}\uFEFF\uFFFE\uFFFF]/gu, '\uFFFD');
}
