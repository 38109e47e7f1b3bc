import { createHash } from 'node:crypto';
import escapeHtml from 'escape-html';
import { printable } from '../../model/text.ts';
import { RULES } from '../../rules/catalogue.ts';
import type { Policy } from '../../rules/policy.ts';
import { exitStatus, locationText, resultOf, problemText, totalsOf, type Report } from '../report.ts';
import diagram from './page/diagram.js' with { type: 'text' };
import script from './page/page.js' with { type: 'text' };
import style from './page/page.css';
import template from './page/page.html';

/** One file that loads nothing. Findings travel as data, and the page draws a screenful at a time. */
export function renderHtml(report: Report): string[] {
  const summary = totalsOf(report);
  const code = `${diagram}\n${script}`;
  const policy = `default-src 'none'; img-src data:; style-src ${source(style)}; script-src ${source(code)}`;
  const verdict = verdictOf(report);
  const markup: Record<string, string | number> = {
    ...summary,
    policy,
    style,
    code,
    data: scriptData(dataOf(report)),
    verdict,
    verdictClass: verdict.toLowerCase().replace(' ', '-'),
    scope: escapeHtml(printable(report.scope)),
    time: `${new Date(report.time).toISOString().slice(0, 16).replace('T', ' ')} UTC`,
    version: escapeHtml(report.version),
    rules: escapeHtml(policyText(report.policy)),
    failOn: report.failOn === 'error' ? 'any error' : 'any error or warning',
  };
  return [template.replace(/\{\{(\w+)\}\}/g, (_, name: string) => String(markup[name]))];
}

/** A pass means little to an auditor who cannot see which rules were loosened. */
function policyText({ modes, warnOnly }: Policy): string {
  const changes = Array.from(modes, ([rule, mode]) => `${rule}: ${mode}`);
  if (warnOnly) changes.unshift('every error only warns');
  return changes.length === 0 ? `all ${RULES.length}, at their defaults` : changes.join('; ');
}

function verdictOf(report: Report): string {
  const status = exitStatus(report);
  if (status === 0) return report.objects.length === 0 ? 'Nothing evaluated' : 'Passed';
  return status === 1 ? 'Failed' : 'Incomplete';
}

function dataOf({ objects, problems }: Report): object {
  const used = new Set(objects.flatMap(({ findings }) => findings.map(({ rule }) => rule)));
  return {
    rules: RULES.filter(({ id }) => used.has(id)).map(({ id, summary, reason }) => ({ id, summary, reason })),
    problems: problems.map(problemText),
    objects: objects
      .filter(({ findings, picture }) => findings.length > 0 || picture)
      .map(({ resource: { kind, namespace, name }, file, findings, picture }) => ({
        kind,
        namespace,
        name,
        file,
        picture,
        findings: findings.map((finding) => {
          const { rule, field, message, fix, skipped } = finding;
          const [outcome, place] = [resultOf(finding), locationText(finding)];
          return { rule, outcome, field, message, fix, place, exception: skipped?.reason };
        }),
      })),
  };
}

/** With no `<` left, no text can end the script element that holds it. */
function scriptData(data: object): string {
  const json = JSON.stringify(data, (_, value: unknown) => (typeof value === 'string' ? printable(value) : value));
  return json.replaceAll('<', '\\u003c');
}

const source = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
