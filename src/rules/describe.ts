// Text that the `rules` command and the generated rules page share.
import { isTemplate } from '../model/kinds.ts';
import type { Rule, Trigger } from './rule.ts';

export const TRIGGER_NAMES: Record<Trigger, string> = {
  state: 'create, update and audit',
  update: 'update',
  delete: 'delete',
  audit: 'audit only',
  cloud: 'audit --cloud only',
  mutation: 'mutation',
};

export function kindsText({ kinds }: Rule): string {
  const plain = kinds.filter((kind) => !isTemplate(kind));
  if (plain.length === 0) return kinds.join(', ');
  return plain.join(', ') + (plain.length < kinds.length ? ', and Templates' : '');
}

export function fixSentence({ fix }: Rule): string {
  return `${fix.charAt(0).toUpperCase()}${fix.slice(1)}.`;
}

export function byFamily(rules: readonly Rule[]): Map<string, Rule[]> {
  const families = new Map<string, Rule[]>();
  for (const rule of rules) families.set(rule.family, [...(families.get(rule.family) ?? []), rule]);
  return families;
}

/** Admission never runs it, so its mode decides only the severity in an audit. */
export function isAuditOnly({ when }: Rule): boolean {
  return TRIGGER_NAMES[when].startsWith('audit');
}
