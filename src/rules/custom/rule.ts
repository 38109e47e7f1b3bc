import { messageOf } from '../../model/text.ts';
import type { Rule } from '../rule.ts';
import type { Scope } from '../scope.ts';
import type { Budget, Variables } from './variables.ts';

export const CUSTOM_FAMILY = 'Custom rules';

/** A type-checked CEL expression. It throws when it fails, needs an unknown value or exceeds the budget. */
export interface Expression {
  text: string;
  /** It names the field `backends`, so its result may depend on machines or nodes. */
  readsBackends: boolean;
  holds(variables: Variables, budget: Budget): boolean;
}

/** A rule from the policy file. Its `summary` is the message of each violation. */
export interface CustomRule extends Rule {
  for: 'loadBalancer' | 'listener';
  scope: Scope;
  require: Expression;
}

export function isCustom(rule: Rule): rule is CustomRule {
  return 'require' in rule;
}

/** One line. The CEL library's own message goes on to quote the expression over several. */
export function celErrorText(error: unknown): string {
  return (error as { summary?: string }).summary ?? messageOf(error);
}
