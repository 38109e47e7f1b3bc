import { Option, type Command } from 'commander';
import colors from 'picocolors';
import { printable } from '../../model/text.ts';
import { isCustom } from '../../rules/custom/rule.ts';
import { byFamily, fixSentence, isAuditOnly, kindsText, TRIGGER_NAMES } from '../../rules/describe.ts';
import { modeOf, rulesOf, type Override, type Policy } from '../../rules/policy.ts';
import type { Rule } from '../../rules/rule.ts';
import { matchesAny, scopeText } from '../../rules/scope.ts';
import { nearest, quote } from '../../rules/wording.ts';
import { loadPolicy } from '../policy-file.ts';
import { addRuleOptions, type RuleOptions } from '../rule-options.ts';

interface Flags extends RuleOptions {
  output: 'text' | 'json';
  test?: string;
}

const { bold } = colors.createColors(process.stdout.isTTY && colors.isColorSupported);

export function define(command: Command): void {
  addRuleOptions(command)
    .argument('[id]', 'the rule to explain, or to test')
    .option('--test <dir>', 'check the manifests in <dir>/<rule id>/pass and fail; exit with 1 if one does otherwise')
    .addOption(new Option('-o, --output <format>', 'the output format').choices(['text', 'json']).default('text'))
    .action(run);
}

async function run(id: string | undefined, flags: Flags): Promise<void> {
  const policy = await loadPolicy(flags);
  // An id that is pasted from a denial is in brackets.
  const rule = id === undefined ? undefined : ruleById(id.replace(/^\[|\]$/g, ''), policy);
  const json = (value: unknown): string => JSON.stringify(value, null, 2);
  if (flags.test !== undefined) {
    const { testRules, testsText } = await import('../policy-test.ts');
    const results = await testRules(flags.test, { policy, providerIdFormat: flags.providerIdFormat, only: rule });
    console.log(flags.output === 'json' ? json({ results }) : testsText(results));
    process.exitCode = results.every(({ ok }) => ok) ? 0 : 1;
  } else if (flags.output === 'json') {
    console.log(json(rule ? toJson(rule, policy) : rulesOf(policy).map((it) => toJson(it, policy))));
  } else console.log(rule ? explanation(rule, policy) : listing(policy));
}

function ruleById(id: string, policy: Policy): Rule {
  const rules = rulesOf(policy);
  const rule = rules.find((it) => it.id === id);
  if (rule) return rule;
  const ids = rules.map((it) => it.id);
  const hint = policy.customRules.length === 0 ? ' (for a custom rule, pass --policy)' : '';
  throw new Error(`unknown rule ${quote(id)}; the nearest is "${nearest(id, ids)}"${hint}`);
}

function overrideText({ scope, mode }: Override): string {
  return `${mode} for ${printable(scopeText(scope)) || 'every object'}`;
}

function listing(policy: Policy): string {
  const rules = rulesOf(policy);
  const width = Math.max(...rules.map(({ id }) => id.length));
  const row = (rule: Rule): string => {
    const mark = isAuditOnly(rule) ? ` (${TRIGGER_NAMES[rule.when]})` : '';
    return `  ${rule.id.padEnd(width)}  ${modeOf(rule, policy).padEnd(7)}  ${rule.summary}${mark}`;
  };
  const sections = [...byFamily(rules)].map(([name, members]) => [bold(name), ...members.map(row)]);
  if (policy.overrides.length > 0) {
    sections.push([bold('Overrides (the last match wins)'), ...policy.overrides.map((it) => `  ${overrideText(it)}`)]);
  }
  sections.push(['Run `lbwarden rules ID` for the reason and the fix.']);
  return sections.map((lines) => lines.join('\n')).join('\n\n');
}

function explanation(rule: Rule, policy: Policy): string {
  const overrides = policy.overrides.filter(({ scope }) => matchesAny(scope.rule, rule.id));
  const scope = isCustom(rule) ? printable(scopeText(rule.scope)) : '';
  return [
    `${bold(rule.id)}: ${rule.summary}`,
    '',
    `Why:     ${rule.reason}`,
    `Fix:     ${fixSentence(rule)}`,
    `Mode:    ${[modeOf(rule, policy), ...overrides.map((it) => `override: ${overrideText(it)}`)].join('; ')}`,
    `Kinds:   ${kindsText(rule)}`,
    ...(scope ? [`Scope:   ${scope}`] : []),
    `Runs on: ${TRIGGER_NAMES[rule.when]}`,
    ...(rule.unsafe ? ['Agent:   writes nothing for an object with this error, whatever the policy'] : []),
    ...(isCustom(rule) ? ['Agent:   creates and widens nothing that breaks this rule where it is enforced'] : []),
  ].join('\n');
}

function toJson(rule: Rule, policy: Policy): object {
  const { id, family, severity, when, kinds, summary, reason, fix, unsafe } = rule;
  const custom = isCustom(rule) && { for: rule.for, require: rule.require.text, scope: rule.scope };
  const mode = modeOf(rule, policy);
  const auditOnly = isAuditOnly(rule);
  return { id, family, severity, mode, when, auditOnly, kinds, summary, reason, fix, stopsSync: unsafe, ...custom };
}
