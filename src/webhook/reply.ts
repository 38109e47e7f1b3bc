import { printable } from '../model/text.ts';
import { findingText, type Finding } from '../rules/evaluate.ts';
import { denies, warns, wouldDeny, type Decision } from './decide.ts';
import { REVIEW_TYPE } from './review.ts';

/** Far more than a person fixes in one go. It keeps the reply to a generated object readable, and small. */
export const MAX_FAULTS = 200;
/** Past 4096 characters for one request, the API server cuts every warning short. Other webhooks need room too. */
const WARNING_BUDGET = 3_000;
/** So that one warning which quotes a long value leaves room for others. */
const MAX_WARNING_LENGTH = 700;

/** Nearly every reply is the same but for its uid. */
const ALLOWED_START = `${JSON.stringify(REVIEW_TYPE).slice(0, -1)},"response":{"uid":`;

export type ReviewResult = 'allowed' | 'warned' | 'patched' | 'denied';

export function resultOf({ findings, patch }: Decision): ReviewResult {
  if (findings.some(denies)) return 'denied';
  if (patch?.length) return 'patched';
  return findings.some(warns) ? 'warned' : 'allowed';
}

/** The AdmissionReview that answers a request, as JSON text. */
export function replyTo(uid: string, decision: Decision): string {
  const { findings, patch } = decision;
  if (findings.length === 0 && !patch?.length) return `${ALLOWED_START}${JSON.stringify(uid)},"allowed":true}}`;
  const result = resultOf(decision);
  const response = {
    uid,
    allowed: result !== 'denied',
    status: result === 'denied' ? denial(findings.filter(denies)) : undefined,
    patchType: result === 'patched' ? 'JSONPatch' : undefined,
    patch: result === 'patched' ? Buffer.from(JSON.stringify(patch)).toString('base64') : undefined,
    warnings: findings.some(warns) ? warningLines(findings.filter(warns)) : undefined,
  };
  return JSON.stringify({ apiVersion: REVIEW_TYPE.apiVersion, kind: REVIEW_TYPE.kind, response });
}

/** Clients show either the message or the causes, so each is complete by itself. */
function denial(faults: Finding[]): object {
  const causes = faults
    .slice(0, MAX_FAULTS)
    .map((fault) => ({ reason: 'FieldValueInvalid', field: printable(fault.field), message: lineOf(fault) }));
  const lines = causes.map(({ message }) => message);
  if (faults.length > MAX_FAULTS) lines.push(remainder(faults.length - MAX_FAULTS, 'errors'));
  const message = faults.length === 1 ? lines[0] : [`${faults.length} errors:`, ...lines].join('\n');
  return { status: 'Failure', code: 403, reason: 'Forbidden', message, details: { causes } };
}

function warningLines(warnings: Finding[]): string[] {
  const lines: string[] = [];
  let spent = 0;
  // Would-be denials go first, so that advice cannot use up their room.
  for (const warning of [...warnings.filter(wouldDeny), ...warnings.filter((it) => !wouldDeny(it))]) {
    const full = lineOf(warning);
    const cut = full.length > MAX_WARNING_LENGTH ? `${full.slice(0, MAX_WARNING_LENGTH)}...` : full;
    const line = wouldDeny(warning) ? `${cut} (would be denied if this rule were enforced)` : cut;
    spent += line.length;
    if (spent > WARNING_BUDGET) return [...lines, remainder(warnings.length - lines.length, 'warnings')];
    lines.push(line);
  }
  return lines;
}

/** The API server silently drops a warning that holds a control character. */
function lineOf(finding: Finding): string {
  return printable(findingText(finding));
}

function remainder(count: number, what: string): string {
  return `${count} more ${what}; run "lbwarden audit" on the object to see all`;
}
