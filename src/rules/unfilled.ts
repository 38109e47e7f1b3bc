// Keeps the rules from evaluating a `${VARIABLE}` that is yet to be filled in.
import { annotationField, CREATE_INFRA, MANAGED_BY, SYNC } from '../model/names.ts';
import type { Fault } from './rule.ts';

/** These decide who acts on an object, and so which rules apply at all. */
const DECISIVE = [
  ...[MANAGED_BY, SYNC, CREATE_INFRA].flatMap((key) => [annotationField(key), annotationField(key, true)]),
  'spec.topology',
  'spec.template.spec.topology',
  'spec.type',
  'spec.loadBalancerClass',
];

/** Past this a path is inside a user's key, which has no fields below it. */
const MAX_PATH = 200;

/** The path itself, and each path above it. */
function lineage(field: string): string[] {
  const above = field.slice(0, MAX_PATH).matchAll(/[.[]/g);
  return [...Array.from(above, ({ index }) => field.slice(0, index)), field];
}

/** Gives a test for the faults that stand whatever those fields come to hold. */
export function standsWithout(placeholders: readonly string[]): (fault: Fault) => boolean {
  const unfilled = new Set(placeholders);
  if (DECISIVE.some((field) => unfilled.has(field))) return () => false;
  const above = new Set(placeholders.flatMap(lineage));
  const isInside = (field: string): boolean => lineage(field).some((path) => unfilled.has(path));
  // Many faults may share one long list.
  const verdicts = new Map<readonly string[], boolean>();
  return ({ field, reads = [] }) => {
    const stands = verdicts.get(reads) ?? !reads.some((read) => above.has(read) || isInside(read));
    verdicts.set(reads, stands);
    return stands && !isInside(field);
  };
}
