// What a policy says about one rule and one object. parse-policy.ts reads the file.
import { RULES } from './catalogue.ts';
import type { CustomRule } from './custom/rule.ts';
import type { Rule } from './rule.ts';
import { inScope, type Scope, type ScopeTarget } from './scope.ts';

export type RuleMode = 'enforce' | 'warn' | 'off';

export interface Exception {
  scope: Scope;
  reason: string;
  /** Epoch milliseconds. */
  expires?: number;
}

export interface Override {
  scope: Scope;
  mode: RuleMode;
}

export interface Policy {
  /** Every error becomes a warning, whatever the modes and overrides. */
  warnOnly: boolean;
  /** By rule id, for the whole fleet. */
  modes: ReadonlyMap<string, RuleMode>;
  overrides: readonly Override[];
  exceptions: readonly Exception[];
  customRules: readonly CustomRule[];
}

export const DEFAULT_POLICY: Policy = {
  warnOnly: false,
  modes: new Map(),
  overrides: [],
  exceptions: [],
  customRules: [],
};

/** The built-in rules, then the policy's own. Every finding names one of these. */
export function rulesOf({ customRules }: Policy): readonly Rule[] {
  return customRules.length === 0 ? RULES : [...RULES, ...customRules];
}

function fleetMode(rule: Rule, policy: Policy): RuleMode {
  return policy.modes.get(rule.id) ?? (rule.severity === 'error' ? 'enforce' : 'warn');
}

/** False for a rule that only advises: it warns by default, and the policy does not enforce it by id. */
export function isMeantToDeny(rule: Rule, policy: Policy): boolean {
  return rule.severity === 'error' || fleetMode(rule, policy) === 'enforce';
}

/** The mode before `warnOnly` applies. Without a target, the mode where no override matches. */
export function configuredMode(rule: Rule, policy: Policy, target?: ScopeTarget): RuleMode {
  const mode = fleetMode(rule, policy);
  const override = target && policy.overrides.findLast(({ scope }) => inScope(scope, rule.id, target));
  if (!override) return mode;
  if (override.scope.rule) return override.mode;
  // "Enforce in staging" is not meant to switch on rules that are off, or to turn advice into denials.
  return mode === 'off' || (override.mode === 'enforce' && !isMeantToDeny(rule, policy)) ? mode : override.mode;
}

/** The mode in force for `target` or, without one, where no override matches. */
export function modeOf(rule: Rule, policy: Policy, target?: ScopeTarget): RuleMode {
  const mode = configuredMode(rule, policy, target);
  return mode === 'enforce' && policy.warnOnly ? 'warn' : mode;
}

/** The first exception that covers the rule on this target and has not expired. */
export function exceptionFor(rule: Rule, policy: Policy, target: ScopeTarget): Exception | undefined {
  const { now } = target.context;
  return policy.exceptions.find(({ scope, expires = Infinity }) => now < expires && inScope(scope, rule.id, target));
}
