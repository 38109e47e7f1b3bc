// Label selectors, parsed as Kubernetes' LabelSelectorAsSelector parses them.
import { fields, isFields, scalarText, type Fields } from './json.ts';
import type { Labels } from './object.ts';

export type Operator = 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';

export interface Requirement {
  key: string;
  operator: Operator;
  values: readonly string[];
}

export interface SelectorProblem {
  /** The path below the selector, such as `.matchExpressions[0].operator`. */
  at: string;
  part: 'shape' | 'field' | 'key' | 'value' | 'operator' | 'values-missing' | 'values-unwanted';
  /** The text at fault. */
  found: string;
}

/** With any problem it matches nothing, as in the provider. */
export interface Selector {
  requirements: readonly Requirement[];
  problems: readonly SelectorProblem[];
}

export const SELECTOR_FIELDS: readonly string[] = ['matchLabels', 'matchExpressions'];
export const OPERATORS: readonly string[] = ['In', 'NotIn', 'Exists', 'DoesNotExist'];

/** A selector with this many is refused whatever else it holds, so the rest is not read. */
const MAX_PROBLEMS = 100;
const MAX_NAME = 63;
const MAX_PREFIX = 253;
const NAME = /^[A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?$/;
const PREFIX = /^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$/;

export function isLabelValue(value: string): boolean {
  return value === '' || (value.length <= MAX_NAME && NAME.test(value));
}

export function isLabelKey(key: string): boolean {
  const slash = key.indexOf('/');
  const name = key.slice(slash + 1);
  if (name === '' || !isLabelValue(name)) return false;
  return slash < 0 || (slash <= MAX_PREFIX && PREFIX.test(key.slice(0, slash)));
}

/** Go decodes a null string as ''. */
function readValue(value: unknown, at: string, problems: SelectorProblem[]): string {
  if (typeof (value ?? '') !== 'string') problems.push({ at, part: 'shape', found: scalarText(value) });
  else if (!isLabelValue(scalarText(value))) problems.push({ at, part: 'value', found: scalarText(value) });
  return scalarText(value);
}

function readList(value: unknown, at: string, problems: SelectorProblem[]): readonly unknown[] {
  if (Array.isArray(value)) return value;
  if (value !== undefined && value !== null) problems.push({ at, part: 'shape', found: scalarText(value) });
  return [];
}

function readExpression(expression: Fields, at: string, problems: SelectorProblem[]): Requirement {
  const key = scalarText(expression.key);
  const operator = scalarText(expression.operator);
  const values = readList(expression.values, `${at}.values`, problems).map((value, index) =>
    readValue(value, `${at}.values[${index}]`, problems),
  );
  if (!isLabelKey(key)) problems.push({ at: `${at}.key`, part: 'key', found: key });
  const needsValues = operator === 'In' || operator === 'NotIn';
  if (!OPERATORS.includes(operator)) problems.push({ at: `${at}.operator`, part: 'operator', found: operator });
  else if (needsValues === (values.length === 0)) {
    problems.push({ at: `${at}.values`, part: needsValues ? 'values-missing' : 'values-unwanted', found: operator });
  }
  return { key, operator: operator as Operator, values };
}

/** Undefined for an absent or empty selector: Go clients send `{}` for "none". */
export function parseSelector(value: unknown): Selector | undefined {
  if (value === undefined || value === null) return undefined;
  if (!isFields(value)) return { requirements: [], problems: [{ at: '', part: 'shape', found: scalarText(value) }] };
  const requirements: Requirement[] = [];
  const problems: SelectorProblem[] = [];
  // Only a file shows this: kubectl refuses such a field, and the API server drops it and so widens the selector.
  const stray = Object.keys(value).find((key) => !SELECTOR_FIELDS.includes(key));
  if (stray !== undefined) problems.push({ at: '', part: 'field', found: stray });
  const labels = value.matchLabels ?? {};
  if (!isFields(labels)) problems.push({ at: '.matchLabels', part: 'shape', found: scalarText(labels) });
  for (const key in fields(labels)) {
    const at = `.matchLabels[${key}]`;
    if (!isLabelKey(key)) problems.push({ at, part: 'key', found: key });
    requirements.push({ key, operator: 'In', values: [readValue(fields(labels)[key], at, problems)] });
  }
  for (const [index, expression] of readList(value.matchExpressions, '.matchExpressions', problems).entries()) {
    if (problems.length >= MAX_PROBLEMS) break;
    requirements.push(readExpression(fields(expression), `.matchExpressions[${index}]`, problems));
  }
  return requirements.length + problems.length === 0 ? undefined : { requirements, problems };
}

function holds({ key, operator, values }: Requirement, labels: Labels): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist';
  if (operator === 'In' || operator === 'NotIn') return values.includes(value) === (operator === 'In');
  return operator === 'Exists';
}

export function matches(selector: Selector, labels: Labels): boolean {
  return selector.problems.length === 0 && selector.requirements.every((requirement) => holds(requirement, labels));
}

interface Demands {
  present: boolean;
  absent: boolean;
  /** Undefined: any value. */
  allowed?: Set<string>;
  refused: Set<string>;
}

/** A key on which the requirements contradict each other, so that no label set can match. */
export function contradictedKey({ requirements }: Selector): string | undefined {
  if (requirements.length < 2) return undefined;
  const byKey = new Map<string, Demands>();
  for (const { key, operator, values } of requirements) {
    const demands = byKey.get(key) ?? { present: false, absent: false, refused: new Set<string>() };
    byKey.set(key, demands);
    demands.present ||= operator === 'In' || operator === 'Exists';
    demands.absent ||= operator === 'DoesNotExist';
    if (operator === 'In') demands.allowed = new Set(values.filter((value) => demands.allowed?.has(value) ?? true));
    if (operator === 'NotIn') for (const value of values) demands.refused.add(value);
  }
  for (const [key, { present, absent, allowed, refused }] of byKey) {
    if ((present && absent) || (allowed && [...allowed].every((value) => refused.has(value)))) return key;
  }
  return undefined;
}

function requirementText({ key, operator, values }: Requirement): string {
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  if (values.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${values[0] ?? ''}`;
  return `${key} ${operator.toLowerCase()} (${values.toSorted().join()})`;
}

/** In kubectl's syntax, and the same however the selector's lists are ordered. '' for no selector. */
export function selectorText(selector: Selector | undefined): string {
  const texts = selector?.requirements.map(requirementText) ?? [];
  // Most selectors have one requirement, and sorting and joining even one is slow.
  return texts.length > 1 ? texts.sort().join() : (texts[0] ?? '');
}
