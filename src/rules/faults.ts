// Runs the built-in rules. evaluate.ts applies the policy to the faults that they find.
import type { Resource } from '../model/read.ts';
import { RULES } from './catalogue.ts';
import type { Context } from './finding.ts';
import { ibmSubject } from './ibm/subject.ts';
import {
  MAX_FAULTS_OF_A_RULE,
  type Fault,
  type Report,
  type Rule,
  type RuleFault,
  type Subject,
  type Trigger,
} from './rule.ts';
import { standsWithout } from './unfilled.ts';

export type Request = 'create' | 'update' | 'delete' | 'audit';

const TRIGGERS: Record<Request, Trigger[]> = {
  create: ['state'],
  update: ['state', 'update', 'mutation'],
  delete: ['delete'],
  audit: ['state', 'audit'],
};

const selections: Record<Request, Map<string, Rule[]>> = {
  create: new Map(),
  update: new Map(),
  delete: new Map(),
  audit: new Map(),
};

export function rulesFor(kind: string, request: Request): Rule[] {
  let rules = selections[request].get(kind);
  if (!rules) {
    rules = RULES.filter(({ kinds, when }) => kinds.some((it) => it === kind) && TRIGGERS[request].includes(when));
    selections[request].set(kind, rules);
  }
  return rules;
}

function subjectOf(resource: Resource, context: Context): Subject {
  return resource.type === 'ibm-cluster' ? ibmSubject(resource, context) : { resource, context };
}

function identity({ within = '', id, message }: Fault): string {
  return `${within}\n${id ?? message}`;
}

/** Returns a test for the faults that `before` does not have. A stored fault cancels one equal fault, not two. */
function isNewSince(before: Subject, rule: Rule): (fault: Fault) => boolean {
  const stored = new Map<string, number>();
  const count: Report = (field, message, details) => {
    const key = identity({ field, message, ...details });
    stored.set(key, (stored.get(key) ?? 0) + 1);
  };
  rule.check?.(before, count, undefined);
  return (fault) => {
    const key = identity(fault);
    const left = stored.get(key) ?? 0;
    if (left > 0) stored.set(key, left - 1);
    return left === 0;
  };
}

/** With `old`, only the faults that are new. The stored object is checked only against rules that the new one breaks. */
export function findFaults(
  rules: readonly Rule[],
  resource: Resource,
  old: Resource | undefined,
  context: Context,
): RuleFault[] {
  const subject = subjectOf(resource, context);
  const before = old && subjectOf(old, context);
  const stands = resource.placeholders && standsWithout(resource.placeholders);
  // An old value that was a placeholder was never applied, so replacing it is not an edit.
  const stood = old?.placeholders && standsWithout(old.placeholders);
  const found: RuleFault[] = [];

  function collector(rule: Rule): (fault: Fault) => void {
    const isNew = rule.when === 'state' ? before && isNewSince(before, rule) : stood;
    // Counted apart, so that warnings cannot crowd out an error.
    const room = { certain: MAX_FAULTS_OF_A_RULE, uncertain: MAX_FAULTS_OF_A_RULE };
    return (fault) => {
      const weight = fault.onlyWarn ? 'uncertain' : 'certain';
      if (room[weight] === 0 || isNew?.(fault) === false || stands?.(fault) === false) return;
      room[weight]--;
      found.push({ rule, fault });
    };
  }

  let current: Rule;
  let collect: ((fault: Fault) => void) | undefined;
  const report: Report = (field, message, details) => (collect ??= collector(current))({ field, message, ...details });
  for (current of rules) {
    collect = undefined;
    current.check?.(subject, report, before);
  }
  return found;
}
