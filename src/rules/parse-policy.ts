import { Ajv, type DefinedError } from 'ajv';
import { SOURCE_KINDS } from '../desired/sources.ts';
import { fields } from '../model/json.ts';
import type { KindName } from '../model/kinds.ts';
import { printable } from '../model/text.ts';
import { findRule, RULE_IDS } from './catalogue.ts';
import { compileExpression } from './custom/expression.ts';
import { celErrorText, CUSTOM_FAMILY, type CustomRule } from './custom/rule.ts';
import { KIND_NAMES, POLICY_SHAPE, POLICY_VERSION } from './policy-schema.ts';
import type { Exception, Policy, RuleMode } from './policy.ts';
import { matchesPattern, SCOPE_KEYS, type Scope, type ScopeKey } from './scope.ts';
import { nearest, quote } from './wording.ts';

export interface PolicyProblem {
  /** The keys and list indexes that lead to it. */
  path: string[];
  message: string;
}

type WrittenScope = Partial<Record<ScopeKey, string | string[]>>;
type WrittenMode = RuleMode | false;
type WrittenException = WrittenScope & { reason: string; expires?: string };
type WrittenRule = WrittenScope &
  Pick<CustomRule, 'id' | 'for'> & { require: string; message: string; fix?: string; mode?: WrittenMode };

interface PolicyFile {
  warnOnly?: boolean;
  rules?: Record<string, WrittenMode> | null;
  customRules?: WrittenRule[] | null;
  overrides?: (WrittenScope & { mode: WrittenMode })[] | null;
  exceptions?: WrittenException[] | null;
}

/** Records a problem at a path below the entry that is being read. */
type Complain = (message: string, ...path: string[]) => void;

const DAY_MS = 86_400_000;
const DEFAULT_FIX = 'change the object, or ask for an exception in the lbwarden policy';
/** The sources, and the kinds that sources are made from. */
const CUSTOM_RULE_KINDS = KIND_NAMES.filter(
  (kind) => SOURCE_KINDS.has(kind.replace(/Template$/, '')) || kind === 'HostedCluster',
) as KindName[];

const ENTRY_NAMES: Partial<Record<string, string>> = {
  exceptions: 'an exception',
  overrides: 'an override',
  customRules: 'a custom rule',
};
const TYPE_NAMES: Partial<Record<string, string>> = {
  object: 'a map',
  array: 'a list',
  string: 'text',
  boolean: 'true or false',
};
const PATTERN_HINTS: Partial<Record<string, string>> = {
  id: 'must be in kebab-case, such as private-in-prod',
  expires: 'must be a date such as 2030-06-30, or an RFC 3339 time',
};

// The schema is our own and a test checks it, so start-up need not.
const fitsSchema = new Ajv({
  allErrors: true,
  verbose: true,
  validateSchema: false,
  allowUnionTypes: true,
}).compile<PolicyFile>(POLICY_SHAPE);

function unknownWord(what: string, word: string, known: readonly string[]): string {
  return `unknown ${what} ${quote(word)}; the nearest is "${nearest(word, known)}"`;
}

function explainEnum(key: string, value: unknown): string {
  if (key === 'version') return `this release reads only version ${POLICY_VERSION}`;
  if (key === 'for') return '`for` must be loadBalancer or listener';
  // No nearest word is offered: by spelling alone "deny" is nearest to "warn", which means the opposite.
  const choice = 'enforce, warn or off';
  return typeof value === 'string' ? `unknown mode ${quote(value)}; use ${choice}` : `the mode must be ${choice}`;
}

function explainPattern(key: string, value: string): string {
  if (key === 'kind') return unknownWord('kind', value, KIND_NAMES);
  if ((SCOPE_KEYS as readonly string[]).includes(key)) return `${key} must be a name, with "*" only at its end`;
  return `${key} ${PATTERN_HINTS[key] ?? 'must not be empty'}`;
}

function explain(error: DefinedError): PolicyProblem {
  const path = error.instancePath.split('/').slice(1);
  const key = path.findLast((step) => !/^\d+$/.test(step)) ?? 'the policy';
  const subject = (path.length === 2 ? ENTRY_NAMES[key] : undefined) ?? key;
  switch (error.keyword) {
    case 'additionalProperties': {
      const word = error.params.additionalProperty;
      const known = Object.keys(fields(fields(error.parentSchema).properties));
      return { path: [...path, word], message: unknownWord('key', word, known) };
    }
    case 'enum':
      return { path, message: explainEnum(key, error.data) };
    case 'required': {
      const missing = error.params.missingProperty;
      return { path, message: `${subject} needs ${missing === 'reason' ? 'a reason' : `the key "${missing}"`}` };
    }
    case 'type':
      return { path, message: `${subject} must be ${TYPE_NAMES[[error.params.type].flat()[0] ?? ''] ?? ''}` };
    case 'maxLength':
      return { path, message: `${key} is longer than ${error.params.limit} characters` };
    case 'maxItems':
      return { path, message: `${key} has more than ${error.params.limit} entries` };
    case 'minItems':
      return { path, message: `${key} is an empty list, which matches nothing` };
    default:
      return { path, message: explainPattern(key, String(error.data)) };
  }
}

/** NaN for a day that does not exist, which Date.parse would roll over into the next month. */
function expiry(text: string): number {
  const day = text.slice(0, 10);
  const start = Date.parse(day);
  if (Number.isNaN(start) || !new Date(start).toISOString().startsWith(day)) return NaN;
  return text === day ? start + DAY_MS : Date.parse(text);
}

/** `known` has the possible values of some keys. A pattern that matches none of them is a misspelling. */
function readScope(written: WrittenScope, known: Scope, complain: Complain): Scope {
  const scope: Scope = {};
  for (const key of SCOPE_KEYS) {
    if (written[key] === undefined) continue;
    const values = known[key];
    scope[key] = [written[key]].flat();
    for (const pattern of scope[key]) {
      if (!values || values.some((value) => matchesPattern(pattern, value))) continue;
      const hasNoLoadBalancers = key === 'kind' && KIND_NAMES.includes(pattern);
      complain(hasNoLoadBalancers ? `a ${pattern} has no load balancers` : unknownWord(key, pattern, values), key);
    }
  }
  return scope;
}

function readException(written: WrittenException, known: Scope, complain: Complain): Exception {
  const scope = readScope(written, known, complain);
  if (Object.keys(scope).length === 0) complain(`an exception needs one of ${SCOPE_KEYS.join(', ')}`);
  const expires = written.expires === undefined ? undefined : expiry(written.expires);
  if (Number.isNaN(expires)) complain(`there is no such time as ${quote(written.expires ?? '')}`, 'expires');
  return { scope, reason: written.reason, expires };
}

/** A block scalar ends in a newline, and a finding puts "; " after the message. */
function clause(text: string): string {
  return printable(text.trim().replace(/\s+/g, ' ').replace(/\.$/, ''));
}

function readCustomRule(written: WrittenRule, complain: Complain): CustomRule[] {
  const { id, fix = DEFAULT_FIX } = written;
  if (findRule(id)) complain(`${quote(id)} is the id of a built-in rule; choose another`, 'id');
  const scope = readScope(written, { kind: CUSTOM_RULE_KINDS }, complain);
  const subject = written.for === 'listener' ? 'listener' : 'load balancer';
  try {
    const rule: CustomRule = {
      id,
      family: CUSTOM_FAMILY,
      severity: 'error',
      when: 'state',
      kinds: CUSTOM_RULE_KINDS,
      unsafe: false,
      summary: clause(written.message),
      reason: `The policy requires of each ${subject}: ${clause(written.require)}`,
      fix: clause(fix),
      for: written.for,
      scope,
      require: compileExpression(written.require, written.for),
    };
    return [rule];
  } catch (error) {
    complain(`rule ${id}: ${celErrorText(error)}`, 'require');
    return [];
  }
}

/** Takes a policy file's YAML as plain data. An empty file is the default policy. */
export function parsePolicy(data: unknown): Policy | PolicyProblem[] {
  const file = data ?? {};
  if (!fitsSchema(file)) return (fitsSchema.errors as DefinedError[]).map(explain);
  const problems: PolicyProblem[] = [];
  const at =
    (section: keyof PolicyFile, entry: string | number): Complain =>
    (message, ...path) =>
      problems.push({ path: [section, String(entry), ...path], message });

  const modes = new Map<string, RuleMode>();
  const ids = [...RULE_IDS];
  const customRules = (file.customRules ?? []).flatMap((written, index) => {
    const { id, mode } = written;
    if (ids.includes(id, RULE_IDS.length)) at('customRules', index)(`an earlier rule has the id ${quote(id)}`, 'id');
    ids.push(id);
    if (mode !== undefined) modes.set(id, mode || 'off');
    return readCustomRule(written, at('customRules', index));
  });
  for (const [id, mode] of Object.entries(file.rules ?? {})) {
    if (!ids.includes(id)) at('rules', id)(unknownWord('rule', id, ids));
    modes.set(id, mode || 'off');
  }
  const known = { rule: ids, kind: KIND_NAMES };
  const overrides = (file.overrides ?? []).map((written, index) => ({
    scope: readScope(written, known, at('overrides', index)),
    mode: written.mode || 'off',
  }));
  const exceptions = (file.exceptions ?? []).map((it, index) => readException(it, known, at('exceptions', index)));
  if (problems.length > 0) return problems;
  return { warnOnly: file.warnOnly ?? false, modes, overrides, exceptions, customRules };
}
