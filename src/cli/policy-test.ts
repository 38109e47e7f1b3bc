// `lbwarden rules --test DIR`: checks rules against manifests that must pass them and manifests that must fail them.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { auditInputs } from '../audit/audit-inputs.ts';
import { readFiles } from '../audit/read-files.ts';
import { problemText } from '../audit/report.ts';
import { counted, printable } from '../model/text.ts';
import { findingText, type ProviderIdFormat } from '../rules/finding.ts';
import { rulesOf, type Policy } from '../rules/policy.ts';
import type { Rule } from '../rules/rule.ts';
import { nearest, quote } from '../rules/wording.ts';

const EXPECTATIONS = ['pass', 'fail'] as const;

export interface TestResult {
  rule: string;
  file: string;
  expected: (typeof EXPECTATIONS)[number];
  ok: boolean;
  /** Why it is not ok. */
  message?: string;
}

export interface TestOptions {
  policy: Policy;
  providerIdFormat: ProviderIdFormat;
  only: Rule | undefined;
}

function visibleEntries(folder: string): string[] {
  return readdirSync(folder)
    .filter((name) => !name.startsWith('.'))
    .sort();
}

/** Each entry of `<dir>/<rule id>/pass` and `fail` is one case, with its own context. Throws when there is none. */
export async function testRules(dir: string, options: TestOptions): Promise<TestResult[]> {
  if (!existsSync(dir)) throw new Error(`there is no folder ${dir}`);
  const ids = rulesOf(options.policy).map(({ id }) => id);
  const results: TestResult[] = [];
  for (const rule of options.only ? [options.only.id] : visibleEntries(dir)) {
    const present = EXPECTATIONS.filter((expected) => existsSync(join(dir, rule, expected)));
    if (present.length > 0 && !ids.includes(rule)) {
      throw new Error(`${join(dir, rule)}: unknown rule ${quote(rule)}; the nearest is "${nearest(rule, ids)}"`);
    }
    for (const expected of present) {
      const names = visibleEntries(join(dir, rule, expected)).filter((name) => !/\.(md|txt)$/i.test(name));
      for (const name of names) {
        const file = join(dir, rule, expected, name);
        const message = await runCase({ rule, file, expected }, options);
        results.push({ rule, file, expected, ok: message === undefined, message });
      }
    }
  }
  if (results.length === 0) throw new Error(`there is no manifest under ${dir}/<rule id>/pass or fail`);
  return results;
}

/** Undefined when the case turns out as expected. Scopes, overrides and exceptions apply as in an audit. */
async function runCase(
  { rule, file, expected }: Pick<TestResult, 'rule' | 'file' | 'expected'>,
  { policy, providerIdFormat }: TestOptions,
): Promise<string | undefined> {
  const progress = (): void => undefined;
  const inputs = await readFiles({ paths: [file], oldPaths: [], exclude: [], namespace: 'default' }, progress);
  // A rule that is still off can be tested too.
  const enforced = { ...policy, modes: new Map([...policy.modes, [rule, 'enforce' as const]]) };
  const settings = { policy: enforced, providerIdFormat, now: Date.now(), progress };
  const { objects, problems } = await auditInputs(inputs, settings);
  if (problems[0]) throw new Error(problemText({ file, ...problems[0] }));
  const findings = objects.flatMap((it) => it.findings).filter((it) => it.rule === rule && !it.skipped);
  const [first] = findings;
  if (expected === 'pass') return first && `expected to pass, but: ${findingText(first)}`;
  if (findings.some(({ unevaluated }) => !unevaluated)) return undefined;
  return `expected to fail, but ${first ? findingText(first) : 'nothing in it breaks the rule'}`;
}

export function testsText(results: readonly TestResult[]): string {
  const failed = results.filter(({ ok }) => !ok).length;
  const lines = results.map(({ ok, file, message = '' }) =>
    printable(ok ? `ok    ${file}` : `FAIL  ${file}: ${message}`),
  );
  return [...lines, '', `${counted(results.length, 'case')}, ${failed} failed.`].join('\n');
}
