import { Option, type Command } from 'commander';
import colors from 'picocolors';
import { findRule, RULE_IDS, RULES, type Rule } from '../../rules/catalogue.ts';
import { byFamily, fixSentence, kindsText, TRIGGER_NAMES } from '../../rules/describe.ts';
import { modeOf, type Policy } from '../../rules/policy.ts';
import { nearest, quote } from '../../rules/wording.ts';
import { loadPolicy } from '../policy-file.ts';
import { addRuleOptions, type RuleOptions } from '../rule-options.ts';

const { bold } = colors.createColors(process.stdout.isTTY && colors.isColorSupported);

function listing(policy: Policy): string {
  const width = Math.max(...RULE_IDS.map((id) => id.length));
  const row = (rule: Rule): string => `  ${rule.id.padEnd(width)}  ${modeOf(rule, policy).padEnd(7)}  ${rule.summary}`;
  const families = [...byFamily(RULES)].map(([name, rules]) => [bold(name), ...rules.map(row)].join('\n'));
  return [...families, 'Run `lbwarden rules ID` for the reason and the fix.'].join('\n\n');
}

function explanation(rule: Rule, policy: Policy): string {
  return [
    `${bold(rule.id)}: ${rule.summary}`,
    '',
    `Why:     ${rule.reason}`,
    `Fix:     ${fixSentence(rule)}`,
    `Mode:    ${modeOf(rule, policy)}`,
    `Kinds:   ${kindsText(rule)}`,
    `Runs on: ${TRIGGER_NAMES[rule.when]}`,
    ...(rule.unsafe ? ['Agent:   writes nothing for an object with this error, whatever the policy'] : []),
  ].join('\n');
}

function toJson(rule: Rule, policy: Policy): object {
  const { id, family, severity, when, kinds, summary, reason, fix, unsafe } = rule;
  return { id, family, severity, mode: modeOf(rule, policy), when, kinds, summary, reason, fix, stopsSync: unsafe };
}

export function define(command: Command): void {
  addRuleOptions(command)
    .argument('[id]', 'the rule to explain')
    .addOption(new Option('-o, --output <format>', 'the output format').choices(['text', 'json']).default('text'))
    .action(async (id: string | undefined, options: RuleOptions & { output: string }) => {
      const policy = await loadPolicy(options);
      // As pasted from a denial, the id is in brackets.
      const rule = id === undefined ? undefined : findRule(id.replace(/^\[|\]$/g, ''));
      if (id !== undefined && !rule)
        throw new Error(`unknown rule ${quote(id)}; the nearest is "${nearest(id, RULE_IDS)}"`);
      if (options.output === 'text') console.log(rule ? explanation(rule, policy) : listing(policy));
      else console.log(JSON.stringify(rule ? toJson(rule, policy) : RULES.map((it) => toJson(it, policy)), null, 2));
    });
}
