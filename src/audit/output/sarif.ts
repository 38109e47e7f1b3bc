import { isAbsolute, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { keyText } from '../../model/object.ts';
import { rulesOf } from '../../rules/policy.ts';
import type { Rule } from '../../rules/rule.ts';
import { exceptionText, exceptionUses, justificationOf, type ExceptionUse } from '../exceptions.ts';
import { shortHash } from '../policy-report.ts';
import { objectText, type Location, type Report } from '../report.ts';
import { jsonText } from './json.ts';
import type { Text } from './write.ts';

/** GitHub computes `primaryLocationLineHash` itself, and warns about every result that brings a different value. */
const FINGERPRINT_KEY = 'lbwardenFinding/v1';

type Locate = (file: string, location: Location) => object;

/** SARIF 2.1.0, with what GitHub code scanning asks for beyond the schema. */
export function renderSarif(report: Report): Text {
  const { objects, problems, version, cluster } = report;
  const rules = rulesOf(report.policy);
  const exceptions = exceptionUses(report);
  const locate = physicalLocations();
  const invocation = {
    // GitHub drops an unsuccessful run. That is right only when nothing was read, as it would then close every alert.
    executionSuccessful: objects.length > 0 || problems.length === 0,
    toolExecutionNotifications: notificationsOf(report, exceptions, locate),
  };
  const run = {
    tool: { driver: { name: 'lbwarden', version, rules: rules.map(descriptorOf) } },
    invocations: [invocation],
    columnKind: 'utf16CodeUnits',
    properties: { cluster, exceptions },
    results: resultsOf(report, rules, locate),
  };
  return jsonText({ $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] });
}

function descriptorOf({ id, family, severity, summary, reason, fix }: Rule): object {
  return {
    id,
    shortDescription: messageObject(summary),
    fullDescription: messageObject(reason),
    help: messageObject(`${reason}\n\nFix: ${fix}`),
    defaultConfiguration: { level: severity },
    properties: { tags: [family] },
  };
}

function notificationsOf({ problems, notes }: Report, exceptions: ExceptionUse[], locate: Locate): object[] {
  return [
    ...problems.map((problem) => ({
      level: 'error',
      message: messageObject(problem.message),
      locations: problem.file === undefined ? undefined : [{ physicalLocation: locate(problem.file, problem) }],
    })),
    ...exceptions
      .filter(({ status }) => status === 'expired' || status === 'unused')
      .map((use) => ({ level: 'warning', message: messageObject(`Exception ${exceptionText(use)}`) })),
    ...notes.map((note) => ({ level: 'note', message: messageObject(note) })),
  ];
}

function* resultsOf({ objects, policy }: Report, rules: readonly Rule[], locate: Locate): Generator<object> {
  const ruleIndexes = new Map(rules.map(({ id }, index) => [id, index]));
  for (const { resource, findings } of objects) {
    if (findings.length === 0) continue;
    const key = keyText(resource);
    const occurrences = new Map<string, number>();
    for (const finding of findings) {
      const { rule, severity, field, message, fix, skipped } = finding;
      // It does not depend on the line, so that an alert survives edits around it.
      const fingerprint = shortHash(`${key}\n${rule}\n${field}`);
      const occurrence = (occurrences.get(fingerprint) ?? 0) + 1;
      occurrences.set(fingerprint, occurrence);
      yield {
        ruleId: rule,
        ruleIndex: ruleIndexes.get(rule),
        // GitHub ignores suppressions, and would fail a check on an excepted error.
        level: skipped ? 'note' : severity,
        message: messageObject(`${objectText(resource)}: ${field}: ${message}; ${fix}`),
        locations: [
          {
            // GitHub drops a result without a file, so a live object's key stands in for one.
            physicalLocation: locate(finding.file ?? key, finding),
            logicalLocations: [{ fullyQualifiedName: key, kind: 'resource' }],
          },
        ],
        partialFingerprints: { [FINGERPRINT_KEY]: `${fingerprint}:${occurrence}` },
        suppressions: skipped && [{ kind: 'external', justification: justificationOf(finding, policy) }],
      };
    }
  }
}

/** The function that it returns keeps the last file's URI, since findings come file by file. */
function physicalLocations(): Locate {
  let last = { file: '', uri: '' };
  return (input, location) => {
    const file = location.helmSource ?? input;
    // A line of Helm's output is not a line of the template.
    const { line = 1, column = 1 } = location.helmSource === undefined ? location : {};
    if (file !== last.file) last = { file, uri: uriOf(file) };
    return {
      artifactLocation: { uri: last.uri },
      region: { startLine: line, startColumn: column, endLine: line, endColumn: column + 1 },
    };
  };
}

/** Relative to the working directory, which in CI is the repository's root. */
function uriOf(file: string): string {
  const path = relative('.', file);
  const steps = path.split(sep);
  if (steps[0] === '..' || isAbsolute(path)) return pathToFileURL(resolve(file)).href;
  // The round trip through UTF-8 replaces lone surrogates, on which encodeURIComponent throws.
  return Buffer.from(path).toString().split(sep).map(encodeURIComponent).join('/');
}

/** In a SARIF message, `{0}` is a placeholder and `[text](target)` is a link. */
function messageObject(text: string): { text: string } {
  return { text: text.replace(/[{}]/g, '$&$&').replace(/\](?=\()/g, '\\]') };
}
