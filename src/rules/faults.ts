// Runs the rules. What a fault then means for the request is the policy's to say: see evaluate.ts.
import type { Resource } from '../model/read.ts';
import { RULES } from './catalogue.ts';
import type { Context } from './finding.ts';
import { ibmSubject } from './ibm/subject.ts';
import type { Fault, Occasion, Report, Rule, Subject } from './rule.ts';
import { standsWithout } from './unfilled.ts';

export interface RuleFault {
  rule: Rule;
  fault: Fault;
}

export type Request = 'create' | 'update' | 'delete' | 'audit';

const OCCASIONS: Record<Request, Occasion[]> = {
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
    rules = RULES.filter(({ kinds, when }) => kinds.some((it) => it === kind) && OCCASIONS[request].includes(when));
    selections[request].set(kind, rules);
  }
  return rules;
}

function subjectOf(resource: Resource, context: Context): Subject {
  return resource.type === 'ibm-cluster' ? ibmSubject(resource, context) : { resource, context };
}

function run(rules: readonly Rule[], subject: Subject, before?: Subject): RuleFault[] {
  const found: RuleFault[] = [];
  let rule: Rule;
  const report: Report = (field, message, details) => found.push({ rule, fault: { field, message, ...details } });
  for (rule of rules) rule.check?.(subject, report, before);
  return found;
}

function identity({ rule, fault }: RuleFault): string {
  return `${rule.id}\n${fault.within ?? ''}\n${fault.id ?? fault.message}`;
}

/** Each stored fault excuses one of its like, so that a second copy of it is still new. */
function withoutStored(found: RuleFault[], before: Subject): RuleFault[] {
  const rules = new Set(found.map(({ rule }) => rule).filter(({ when }) => when === 'state'));
  const stored = new Map<string, number>();
  for (const key of run([...rules], before).map(identity)) stored.set(key, (stored.get(key) ?? 0) + 1);
  return found.filter((it) => {
    const key = identity(it);
    const left = stored.get(key) ?? 0;
    stored.set(key, left - 1);
    return left <= 0;
  });
}

/** With `old`, only the faults that are new. */
export function findFaults(
  rules: readonly Rule[],
  resource: Resource,
  old: Resource | undefined,
  context: Context,
): RuleFault[] {
  const before = old && subjectOf(old, context);
  let found = run(rules, subjectOf(resource, context), before);
  if (found.length > 0 && before) found = withoutStored(found, before);
  if (found.length === 0 || !(resource.placeholders ?? old?.placeholders)) return found;
  const standsNow = standsWithout(resource.placeholders ?? []);
  // Filling a placeholder in changes nothing that was ever applied.
  const stoodBefore = standsWithout(old?.placeholders ?? []);
  return found.filter(({ rule, fault }) => standsNow(fault) && (rule.when === 'state' || stoodBefore(fault)));
}
