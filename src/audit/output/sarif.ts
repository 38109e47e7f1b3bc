import { createHash } from 'node:crypto';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { keyText } from '../../model/object.ts';
import { RULES } from '../../rules/catalogue.ts';
import { objectText, type AuditedObject, type LocatedFinding, type Location, type Report } from '../report.ts';
import { jsonText } from './json.ts';

const RULE_INDEX = new Map(RULES.map(({ id }, index) => [id, index]));

/** SARIF 2.1.0, with what GitHub code scanning asks for beyond the schema. */
export function renderSarif({ objects, problems, version }: Report): string {
  const rules = RULES.map(({ id, family, severity, summary, reason, fix }) => ({
    id,
    shortDescription: { text: summary },
    fullDescription: { text: reason },
    help: { text: `${reason}\n\nFix: ${fix}` },
    defaultConfiguration: { level: severity },
    properties: { tags: [family] },
  }));
  const toolExecutionNotifications = problems.map((problem) => ({
    level: 'error',
    message: { text: literal(problem.message) },
    ...(problem.file !== undefined && { locations: [{ physicalLocation: physicalLocation(problem.file, problem) }] }),
  }));
  const run = {
    tool: { driver: { name: 'lbwarden', version, rules } },
    invocations: [{ executionSuccessful: problems.length === 0, toolExecutionNotifications }],
    columnKind: 'utf16CodeUnits',
    results: objects.flatMap((judged) => judged.findings.map((finding) => result(judged, finding))),
  };
  return jsonText({ $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] });
}

function result({ resource }: AuditedObject, finding: LocatedFinding): object {
  const { rule, severity, field, message, fix, skipped } = finding;
  const key = keyText(resource);
  // Made of nothing that moves with the lines, so that an alert survives edits around it.
  const fingerprint = createHash('sha256').update([key, rule, field].join('\n')).digest('hex').slice(0, 16);
  return {
    ruleId: rule,
    ruleIndex: RULE_INDEX.get(rule),
    // GitHub ignores suppressions, and would fail a check on an excepted error.
    level: skipped ? 'note' : severity,
    message: { text: literal(`${objectText(resource)}: ${field}: ${message}; ${fix}`) },
    locations: [
      {
        // GitHub drops a result without a file, so a live object gets its key as one.
        physicalLocation: physicalLocation(finding.file ?? key, finding),
        logicalLocations: [{ fullyQualifiedName: key, kind: 'resource' }],
      },
    ],
    partialFingerprints: { primaryLocationLineHash: `${fingerprint}:1` },
    ...(skipped && { suppressions: [{ kind: 'external', justification: skipped.reason }] }),
  };
}

function physicalLocation(file: string, { line = 1, column = 1 }: Location): object {
  return {
    artifactLocation: { uri: uriOf(file) },
    region: { startLine: line, startColumn: column, endLine: line, endColumn: column + 1 },
  };
}

/** Relative to the working folder, which in CI is the repository's root. */
function uriOf(file: string): string {
  const path = relative('.', file);
  const steps = path.split(sep);
  if (steps[0] === '..' || isAbsolute(path)) return pathToFileURL(resolve(file)).href;
  return Buffer.from(path).toString().split(sep).map(encodeURIComponent).join('/');
}

/** In a SARIF message `[text](target)` is a link. */
const literal = (text: string): string => text.replace(/\](?=\()/g, '\\]');
