import type { ObjectKey } from '../model/object.ts';
import type { Context, Severity } from './finding.ts';
import type { Rule } from './rule.ts';

export type Mode = 'enforce' | 'warn' | 'off';

/** It covers a finding when everything that it names matches. A value may end in `*`. */
export interface Exception {
  rule?: string;
  kind?: string;
  namespace?: string;
  name?: string;
  user?: string;
  reason: string;
  /** Epoch milliseconds. */
  expires?: number;
}

export interface Policy {
  /** Every error becomes a warning. */
  warnOnly: boolean;
  /** By rule id. */
  modes: ReadonlyMap<string, Mode>;
  exceptions: readonly Exception[];
}

export const DEFAULT_POLICY: Policy = { warnOnly: false, modes: new Map(), exceptions: [] };

export function modeOf(rule: Rule, policy: Policy): Mode {
  const mode = policy.modes.get(rule.id) ?? (rule.severity === 'error' ? 'enforce' : 'warn');
  return mode === 'enforce' && policy.warnOnly ? 'warn' : mode;
}

export function severityOf(rule: Rule, policy: Policy): Severity {
  return modeOf(rule, policy) === 'enforce' ? 'error' : 'warning';
}

export function fits(pattern: string | undefined, value: string | undefined): boolean {
  if (pattern === undefined) return true;
  if (value === undefined) return false;
  return pattern.endsWith('*') ? value.startsWith(pattern.slice(0, -1)) : pattern === value;
}

export function exceptionFor(rule: string, key: ObjectKey, context: Context, policy: Policy): Exception | undefined {
  return policy.exceptions.find(
    (it) =>
      context.now < (it.expires ?? Infinity) &&
      fits(it.rule, rule) &&
      fits(it.kind, key.kind) &&
      fits(it.namespace, key.namespace) &&
      fits(it.name, key.name) &&
      fits(it.user, context.user),
  );
}
