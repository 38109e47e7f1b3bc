// Users keep policy files for years: a key or rule id that this schema accepts stays accepted.
import { KINDS, KONNECTIVITY_AGENT } from '../model/kinds.ts';
import { RULES } from './catalogue.ts';

export const POLICY_VERSION = 1;
export const MAX_CUSTOM_RULES = 100;
export const MAX_EXPRESSION_LENGTH = 4096;
/** A denial repeats the message for each listener, and the API server passes on only 4096 characters of warnings. */
const MAX_MESSAGE_LENGTH = 300;
const MAX_ID_LENGTH = 63;

export const KIND_NAMES = [...Object.keys(KINDS), KONNECTIVITY_AGENT.kind];

const NAME_PATTERN = '^([^*]+\\*?|\\*)$';
const MODE = { $ref: '#/definitions/mode' };

function patterns(what: string, pattern = NAME_PATTERN): object {
  return {
    description: `${what} One value or a list. A final * stands for any ending.`,
    type: ['string', 'array'],
    pattern,
    minItems: 1,
    items: { type: 'string', pattern },
  };
}

const oneOfOrPrefix = (names: string[]): string => `^(${names.join('|')}|[^*]*\\*)$`;

const text = (description: string, maxLength: number): object => ({
  description,
  type: 'string',
  pattern: '\\S',
  maxLength,
});

const objectScope = {
  kind: patterns("The object's kind.", oneOfOrPrefix(KIND_NAMES)),
  namespace: patterns("The object's namespace."),
  name: patterns("The object's name."),
  cluster: patterns('The Cluster or HostedCluster that the object belongs to.'),
  user: patterns('The user who makes the request. It never matches in an audit.'),
  group: patterns('A group of that user. It never matches in an audit.'),
};
const scope = { rule: patterns('A rule id. Left out: every rule.'), ...objectScope };

const exception = {
  type: 'object',
  additionalProperties: false,
  required: ['reason'],
  properties: {
    ...scope,
    reason: { description: 'Shown with each skipped finding.', type: 'string', pattern: '\\S' },
    expires: {
      description: 'The last day on which it holds, in UTC, or an RFC 3339 time.',
      type: 'string',
      pattern: '^\\d{4}-\\d\\d-\\d\\d(T\\d\\d:\\d\\d:\\d\\d(\\.\\d+)?(Z|[+-]\\d\\d:\\d\\d))?$',
    },
  },
};

const override = {
  type: 'object',
  additionalProperties: false,
  required: ['mode'],
  properties: { ...scope, mode: MODE },
};

const customRule = {
  type: 'object',
  additionalProperties: false,
  required: ['id', 'for', 'require', 'message'],
  properties: {
    id: {
      description: 'In kebab-case. It must not be the id of a built-in rule.',
      type: 'string',
      pattern: '^[a-z][a-z0-9]*(-[a-z0-9]+)*$',
      maxLength: MAX_ID_LENGTH,
    },
    for: { description: 'What the expression is evaluated for.', enum: ['loadBalancer', 'listener'] },
    ...objectScope,
    require: text('A CEL expression that must be true.', MAX_EXPRESSION_LENGTH),
    message: text('What is wrong when it is false.', MAX_MESSAGE_LENGTH),
    fix: text('What to do about it.', MAX_MESSAGE_LENGTH),
    mode: MODE,
  },
};

/** The shape of a policy. Whether a rule id exists depends on `customRules`, so the parser checks that itself. */
export const POLICY_SHAPE = {
  type: 'object',
  additionalProperties: false,
  properties: {
    version: { description: 'The version of this format. Left out: 1.', enum: [POLICY_VERSION] },
    warnOnly: { description: 'Turns every error into a warning.', type: 'boolean' },
    rules: {
      description: 'The mode of each rule that is not to have its default.',
      type: ['object', 'null'],
      additionalProperties: MODE,
    },
    customRules: { type: ['array', 'null'], maxItems: MAX_CUSTOM_RULES, items: customRule },
    overrides: {
      description: 'Modes for parts of the fleet. The last match wins.',
      type: ['array', 'null'],
      items: override,
    },
    exceptions: { type: ['array', 'null'], items: exception },
  },
  // Tools that read YAML 1.1, Helm among them, turn a bare `off` into false.
  definitions: { mode: { enum: ['enforce', 'warn', 'off', false] } },
};

const builtInIds = RULES.map(({ id }) => id);
const namesBuiltInRule = { items: { properties: { rule: patterns('A built-in rule.', oneOfOrPrefix(builtInIds)) } } };

/** For editors and Helm. It also checks rule ids, as far as a JSON Schema can: in a policy without custom rules. */
export const POLICY_SCHEMA = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  title: 'lbwarden policy',
  ...POLICY_SHAPE,
  if: { required: ['customRules'] },
  then: { properties: { customRules: { items: { properties: { id: { not: { enum: builtInIds } } } } } } },
  else: {
    properties: {
      rules: {
        additionalProperties: false,
        properties: Object.fromEntries(RULES.map(({ id, summary }) => [id, { description: summary }])),
      },
      overrides: namesBuiltInRule,
      exceptions: namesBuiltInRule,
    },
  },
};
