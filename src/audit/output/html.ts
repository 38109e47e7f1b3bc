import { hash } from 'node:crypto';
import escapeHtml from 'escape-html';
import { printable } from '../../model/text.ts';
import { rulesOf, type Policy } from '../../rules/policy.ts';
import { scopeText as overrideScopeText } from '../../rules/scope.ts';
import { exceptionUses, justificationOf, scopeText, statusText } from '../exceptions.ts';
import { countedOnce } from '../exposure/sources.ts';
import { clusterText, exitStatus, locationText, problemText, resultOf, totalsOf, type Report } from '../report.ts';
import diagram from './page/diagram.js' with { type: 'text' };
import elements from './page/elements.js' with { type: 'text' };
import script from './page/page.js' with { type: 'text' };
import style from './page/page.css';
import template from './page/page.html';
import type { Text } from './write.ts';

/** One file that loads nothing. The findings are embedded as data, and the page draws one screenful at a time. */
export function* renderHtml(report: Report): Text {
  const code = [elements, diagram, script].join('\n');
  const status = statusOf(report);
  const markup: Record<string, string | number> = {
    ...totalsOf(report),
    csp: `default-src 'none'; img-src data:; style-src ${cspHash(style)}; script-src ${cspHash(code)}`,
    style,
    code,
    status,
    statusClass: status.toLowerCase().replace(' ', '-'),
    scope: markupOf(report.cluster ? `${report.scope}: ${clusterText(report.cluster)}` : report.scope),
    time: `${new Date(report.time).toISOString().slice(0, 16).replace('T', ' ')} UTC`,
    version: markupOf(report.version),
    rules: markupOf(policyText(report.policy)),
    failOn: report.failOn === 'error' ? 'any error' : 'any error or warning',
  };
  // Splitting on a group leaves the names at the odd positions.
  for (const [index, part] of template.split(/\{\{(\w+)\}\}/).entries()) {
    if (index % 2 === 0) yield part;
    else if (part === 'data') yield* dataOf(report);
    else yield String(markup[part]);
  }
}

/** An auditor needs to see which rules the policy loosened to know what a pass means. */
function policyText(policy: Policy): string {
  const { modes, overrides, customRules, warnOnly } = policy;
  const changes = Array.from(modes, ([rule, mode]) => `${rule}: ${mode}`);
  for (const { scope, mode } of overrides) changes.push(`${overrideScopeText(scope) || 'everywhere'}: ${mode}`);
  if (customRules.length > 0) changes.push(`custom rules: ${customRules.map(({ id }) => id).join(', ')}`);
  if (warnOnly) changes.unshift('every error only warns');
  return changes.length === 0 ? 'all in their default modes' : changes.join('; ');
}

function statusOf(report: Report): string {
  const status = exitStatus(report);
  if (status === 0) return report.objects.length === 0 ? 'Nothing evaluated' : 'Passed';
  return status === 1 ? 'Failed' : 'Incomplete';
}

/** One JSON object, which `expand` in page.js reads. What objects have in common is written once, in `shared`. */
function* dataOf(report: Report): Text {
  const { objects, problems, notes, policy } = report;
  const shared = new Map<string, number>();
  const shareJson = (json: string): number => shared.get(json) ?? shared.set(json, shared.size).size - 1;
  const share = (value: unknown): number => shareJson(JSON.stringify(value));
  const hosted = objects.filter(({ resource, picture }) => picture && resource.type === 'hosted');
  const drawn = new Set(countedOnce(hosted, 'HostedControlPlane'));
  const broken = new Set<string>();

  yield '{"objects":[';
  let comma = '';
  for (const object of objects) {
    const picture = object.resource.type !== 'hosted' || drawn.has(object) ? object.picture : undefined;
    if (!picture && object.findings.length === 0) continue;
    const findings = object.findings.map((finding) => {
      const { rule, field, message, fix, helmSource } = finding;
      broken.add(rule);
      const [result, exception] = [resultOf(finding), justificationOf(finding, policy)];
      return [share({ rule, result, field, fix, exception }), message, helmSource ?? locationText(finding)];
    });
    const { kind, namespace, name } = object.resource;
    const layout = picture ? shareJson(picture.layout) : null;
    const fields = [kind, namespace, name, share(object.file ?? ''), findings, layout, picture?.names];
    yield comma + scriptSafe(JSON.stringify(fields));
    comma = ',';
  }
  yield '],"shared":[';
  for (const [json, index] of shared) yield (index === 0 ? '' : ',') + scriptSafe(json);
  const rest = {
    rules: rulesOf(policy)
      .filter(({ id }) => broken.has(id))
      .map(({ id, summary, reason }) => ({ id, summary, reason })),
    exceptions: exceptionUses(report).map((use) => ({ ...use, scope: scopeText(use), use: statusText(use) })),
    problems: problems.map(problemText),
    notes,
  };
  yield `],${scriptSafe(JSON.stringify(rest)).slice(1)}`;
}

/** Matches JSON that may hold a control character, escaped or not, or a `<`. */
const NEEDS_CARE = /\\[bfnrtu]|[<\u007f-\u009f\u061c-\uffff]/;

/** Control characters are spelled out. With no `<` left, no text can end the script element that holds it. */
function scriptSafe(json: string): string {
  if (!NEEDS_CARE.test(json)) return json;
  const spelled = JSON.stringify(JSON.parse(json), (_, part: unknown) =>
    typeof part === 'string' ? printable(part) : part,
  );
  return spelled.replaceAll('<', '\\u003c');
}

const markupOf = (text: string): string => escapeHtml(printable(text));

const cspHash = (text: string): string => `'sha256-${hash('sha256', text, 'base64')}'`;
