// What became of each of the policy's exceptions in an audit.
import { counted } from '../model/text.ts';
import type { Finding } from '../rules/finding.ts';
import { rulesOf, type Exception, type Policy } from '../rules/policy.ts';
import type { Rule } from '../rules/rule.ts';
import { matchesAny } from '../rules/scope.ts';
import type { Report } from './report.ts';

const DAY_MS = 86_400_000;

export interface ExceptionUse {
  /** The keys that say what it covers, as in the policy file. */
  scope: Record<string, unknown>;
  reason: string;
  expires: string | null;
  /** `not-evaluated`: this audit could not have matched it, so it may well be in use at admission. */
  status: 'used' | 'unused' | 'expired' | 'not-evaluated';
  /** How many findings it skipped. */
  findings: number;
}

/** Every exception of the policy, in the order of the policy file. */
export function exceptionUses(report: Report): ExceptionUse[] {
  const { policy, objects, time } = report;
  if (policy.exceptions.length === 0) return [];
  const counts = new Map<number, number>();
  for (const { findings } of objects) {
    for (const { skipped } of findings) if (skipped) counts.set(skipped.index, (counts.get(skipped.index) ?? 0) + 1);
  }
  return policy.exceptions.map((exception, index) => {
    const { reason, expires } = exception;
    const scope = Object.fromEntries(
      Object.entries(exception.scope).map(([key, list]) => [key, list.length === 1 ? list[0] : list]),
    );
    const findings = counts.get(index) ?? 0;
    let status: ExceptionUse['status'] = 'used';
    if (time >= (expires ?? Infinity)) status = 'expired';
    else if (findings === 0) status = couldMatch(exception, report) ? 'unused' : 'not-evaluated';
    return { scope, reason, expires: expires === undefined ? null : expiryText(expires), status, findings };
  });
}

/** An audit has no requesting user and runs no rule that needs a request. With `--old`, it leaves out the old faults. */
function couldMatch({ scope }: Exception, { policy, isChange, withCloud }: Report): boolean {
  if (isChange || (scope.user ?? scope.group)) return false;
  const ran = ({ when }: Rule): boolean => when === 'state' || when === 'audit' || (when === 'cloud' && withCloud);
  return rulesOf(policy).some((rule) => ran(rule) && matchesAny(scope.rule, rule.id));
}

/** As a policy file writes it: a date alone lasts to the end of that day, in UTC. */
function expiryText(expires: number): string {
  if (expires % DAY_MS === 0) return new Date(expires - DAY_MS).toISOString().slice(0, 10);
  return new Date(expires).toISOString().replace('.000Z', 'Z');
}

/** When the exception that covers a finding expires, if it does. */
export function expiryOf({ skipped }: Finding, policy: Policy): string | undefined {
  const expires = skipped && policy.exceptions[skipped.index]?.expires;
  return expires === undefined ? undefined : expiryText(expires);
}

/** The reason and the expiry of the exception that covers a finding. */
export function justificationOf(finding: Finding, policy: Policy): string | undefined {
  const expires = expiryOf(finding, policy);
  return finding.skipped && finding.skipped.reason + (expires ? ` (expires ${expires})` : '');
}

export function scopeText({ scope }: ExceptionUse): string {
  return Object.entries(scope)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${[value].flat().join(',')}`)
    .join(' ');
}

export function statusText({ status, findings }: ExceptionUse): string {
  if (status === 'used') return `covers ${counted(findings, 'finding')}`;
  return { unused: 'unused in this audit', expired: 'expired', 'not-evaluated': 'not evaluated by this audit' }[status];
}

export function exceptionText(use: ExceptionUse): string {
  return `${statusText(use)}: ${scopeText(use)}; expires ${use.expires ?? 'never'}; reason: ${use.reason}`;
}
