// Users keep policy files for years: a key or rule id that this schema accepts stays accepted.
import { KINDS, KONNECTIVITY_AGENT } from '../model/kinds.ts';
import { RULES } from './catalogue.ts';

export const POLICY_VERSION = 1;

const pattern = (what: string): object => ({
  description: `${what} A final * stands for any ending.`,
  type: 'string',
  pattern: '^([^*]+\\*?|\\*)$',
});

const exception = {
  type: 'object',
  additionalProperties: false,
  required: ['reason'],
  properties: {
    rule: { description: 'Left out: every rule.', enum: RULES.map(({ id }) => id) },
    kind: { enum: [...Object.keys(KINDS), KONNECTIVITY_AGENT.kind] },
    namespace: pattern("The object's namespace."),
    name: pattern("The object's name."),
    user: pattern('The user who makes the request. It never matches in an audit.'),
    reason: { description: 'Shown with each skipped finding.', type: 'string', pattern: '\\S' },
    expires: {
      description: 'The last day on which it holds, in UTC, or an RFC 3339 time.',
      type: 'string',
      pattern: '^\\d{4}-\\d\\d-\\d\\d(T\\d\\d:\\d\\d:\\d\\d(\\.\\d+)?(Z|[+-]\\d\\d:\\d\\d))?$',
    },
  },
};

export const POLICY_SCHEMA = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  title: 'lbwarden policy',
  type: 'object',
  additionalProperties: false,
  properties: {
    version: { description: 'The version of this format. Left out: 1.', enum: [POLICY_VERSION] },
    warnOnly: { description: 'Turns every error into a warning.', type: 'boolean' },
    rules: {
      description: 'The mode of each rule that is not to have its default.',
      type: ['object', 'null'],
      additionalProperties: false,
      properties: Object.fromEntries(
        RULES.map(({ id, summary }) => [id, { description: summary, allOf: [{ $ref: '#/definitions/mode' }] }]),
      ),
    },
    exceptions: { type: ['array', 'null'], items: exception },
  },
  // Tools that read YAML 1.1, Helm among them, turn a bare `off` into false.
  definitions: { mode: { enum: ['enforce', 'warn', 'off', false] } },
};
