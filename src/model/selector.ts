// Label selectors, parsed as Kubernetes' LabelSelectorAsSelector parses them.
import { fields, isFields, NO_ITEMS, scalarText, type Fields } from './json.ts';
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
function problemOfValue(value: unknown): 'shape' | 'value' | undefined {
  if (typeof (value ?? '') !== 'string') return 'shape';
  return isLabelValue(scalarText(value)) ? undefined : 'value';
}

/** Absent is fine. */
const isNoList = (value: unknown): boolean => !Array.isArray(value ?? NO_ITEMS);
const itemsOf = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : NO_ITEMS);

function readLabel(key: string, value: unknown, problems: SelectorProblem[]): Requirement {
  const part = problemOfValue(value);
  if (!isLabelKey(key)) problems.push({ at: `.matchLabels[${key}]`, part: 'key', found: key });
  if (part) problems.push({ at: `.matchLabels[${key}]`, part, found: scalarText(value) });
  return { key, operator: 'In', values: [scalarText(value)] };
}

function readExpression(expression: Fields, index: number, problems: SelectorProblem[]): Requirement {
  const report = (field: string, part: SelectorProblem['part'], found: unknown): void => {
    problems.push({ at: `.matchExpressions[${index}].${field}`, part, found: scalarText(found) });
  };
  const key = scalarText(expression.key);
  const operator = scalarText(expression.operator);
  if (isNoList(expression.values)) report('values', 'shape', expression.values);
  const values = itemsOf(expression.values).map((value, at) => {
    const part = problemOfValue(value);
    if (part) report(`values[${at}]`, part, value);
    return scalarText(value);
  });
  if (!isLabelKey(key)) report('key', 'key', key);
  const needsValues = operator === 'In' || operator === 'NotIn';
  if (!OPERATORS.includes(operator)) report('operator', 'operator', operator);
  else if (needsValues === (values.length === 0)) {
    report('values', needsValues ? 'values-missing' : 'values-unwanted', operator);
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
  const { matchLabels, matchExpressions } = value;
  if (isFields(matchLabels))
    for (const key in matchLabels) requirements.push(readLabel(key, matchLabels[key], problems));
  else if (matchLabels !== undefined && matchLabels !== null) {
    problems.push({ at: '.matchLabels', part: 'shape', found: scalarText(matchLabels) });
  }
  if (isNoList(matchExpressions)) {
    problems.push({ at: '.matchExpressions', part: 'shape', found: scalarText(matchExpressions) });
  }
  const expressions = itemsOf(matchExpressions);
  for (let index = 0; index < expressions.length && problems.length < MAX_PROBLEMS; index++) {
    requirements.push(readExpression(fields(expressions[index]), index, problems));
  }
  if (requirements.length + problems.length === 0) return undefined;
  // A list that grew by `push` has room for 17 items, which a fleet's selectors would all keep.
  return { requirements: requirements.slice(), problems: problems.length > 0 ? problems : NO_ITEMS };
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

/** Nearly all such lists have one or two items, for which `toSorted` and `join` take many times as long as this. */
function sortedText(texts: readonly string[]): string {
  const [first = '', second] = texts;
  if (texts.length > 2) return texts.toSorted().join();
  if (second === undefined) return first;
  return first <= second ? `${first},${second}` : `${second},${first}`;
}

function requirementText({ key, operator, values }: Requirement): string {
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  if (values.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${values[0] ?? ''}`;
  return `${key} ${operator.toLowerCase()} (${sortedText(values)})`;
}

/** In kubectl's syntax, and the same however the selector's lists are ordered. '' for no selector. */
export function selectorText(selector: Selector | undefined): string {
  return selector ? sortedText(selector.requirements.map(requirementText)) : '';
}
