import { Ajv, type DefinedError } from 'ajv';
import { each, fields } from '../model/json.ts';
import { POLICY_SCHEMA, POLICY_VERSION } from './policy-schema.ts';
import type { Exception, Mode, Policy } from './policy.ts';
import { nearest, quote } from './wording.ts';

export interface PolicyProblem {
  /** The keys and list indexes that lead to it. */
  path: string[];
  message: string;
}

interface PolicyFile {
  warnOnly?: boolean;
  rules?: Record<string, Mode | false> | null;
  exceptions?: (Omit<Exception, 'expires'> & { expires?: string })[] | null;
}

const DAY_MS = 86_400_000;
const MATCHERS = ['rule', 'kind', 'namespace', 'name', 'user'];
const TYPE_NAMES: Partial<Record<string, string>> = {
  object: 'a map',
  array: 'a list',
  string: 'text',
  boolean: 'true or false',
};
const PATTERN_HINTS: Partial<Record<string, string>> = {
  reason: 'must not be empty',
  expires: 'must be a date such as 2030-06-30, or an RFC 3339 time',
};

// The schema is our own and a test checks it, so start-up need not.
const fitsSchema = new Ajv({
  allErrors: true,
  verbose: true,
  validateSchema: false,
  allowUnionTypes: true,
}).compile<PolicyFile>(POLICY_SCHEMA);

function unknownWord(what: string, word: string, known: unknown[]): string {
  const words = known.filter((it) => typeof it === 'string');
  return `unknown ${what} ${quote(word)}; the nearest is "${nearest(word, words)}"`;
}

/** By spelling alone "deny" is nearest to "warn", which means the opposite. */
function unknownMode(value: unknown): string {
  const choice = 'enforce, warn or off';
  if (typeof value !== 'string') return `the mode must be ${choice}`;
  return `unknown mode ${quote(value)}; use ${choice}`;
}

function explain(error: DefinedError): PolicyProblem {
  const path = error.instancePath.split('/').slice(1);
  const key = path.at(-1) ?? 'the policy';
  const subject = /^\d+$/.test(key) ? 'an exception' : key;
  switch (error.keyword) {
    case 'additionalProperties': {
      const word = error.params.additionalProperty;
      const known = Object.keys(fields(fields(error.parentSchema).properties));
      return { path: [...path, word], message: unknownWord(key === 'rules' ? 'rule' : 'key', word, known) };
    }
    case 'enum': {
      if (key === 'version') return { path, message: `this release reads only version ${POLICY_VERSION}` };
      if (path[0] === 'rules') return { path, message: unknownMode(error.data) };
      if (typeof error.data !== 'string') return { path, message: `${key} must name one ${key}` };
      return { path, message: unknownWord(key, error.data, error.params.allowedValues as unknown[]) };
    }
    case 'required':
      return { path, message: `${subject} needs a ${error.params.missingProperty}` };
    case 'type':
      return { path, message: `${subject} must be ${TYPE_NAMES[[error.params.type].flat()[0] ?? ''] ?? ''}` };
    default:
      return { path, message: `${subject} ${PATTERN_HINTS[key] ?? 'must be a name, with "*" only at its end'}` };
  }
}

/** NaN for a day that does not exist, which Date.parse would roll over into the next month. */
function expiry(text: string): number {
  const day = text.slice(0, 10);
  const start = Date.parse(day);
  if (Number.isNaN(start) || !new Date(start).toISOString().startsWith(day)) return NaN;
  return text === day ? start + DAY_MS : Date.parse(text);
}

/** What the schema cannot say well. */
function exceptionProblems(file: PolicyFile): PolicyProblem[] {
  const problems = each(file.exceptions, (exception, index): PolicyProblem[] => {
    const path = ['exceptions', String(index)];
    if (!MATCHERS.some((key) => key in exception)) {
      return [{ path, message: `an exception needs one of ${MATCHERS.join(', ')}` }];
    }
    if (typeof exception.expires !== 'string' || !Number.isNaN(expiry(exception.expires))) return [];
    return [{ path: [...path, 'expires'], message: `there is no such time as ${quote(exception.expires)}` }];
  });
  return problems.flat();
}

/** Takes a policy file's YAML as plain data. An empty file is the default policy. */
export function parsePolicy(data: unknown): Policy | PolicyProblem[] {
  const file = data ?? {};
  if (!fitsSchema(file)) return (fitsSchema.errors as DefinedError[]).map(explain);
  const problems = exceptionProblems(file);
  if (problems.length > 0) return problems;
  return {
    warnOnly: file.warnOnly ?? false,
    modes: new Map(Object.entries(file.rules ?? {}).map(([id, mode]) => [id, mode || 'off'])),
    exceptions: (file.exceptions ?? []).map((it) => ({ ...it, expires: it.expires ? expiry(it.expires) : undefined })),
  };
}
