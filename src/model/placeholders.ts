// Templates in git hold `${VARIABLE}` placeholders, which clusterctl or envsubst fills in later.
import { fields } from './json.ts';
import type { KubeObject } from './object.ts';

/** Deeper than any field that a rule reads. */
const MAX_DEPTH = 12;
/** Their keys are users' text, so a path puts them in brackets. */
const MAPS = new Set(['labels', 'annotations', 'matchLabels', 'additionalTags']);

export function hasPlaceholder(value: string): boolean {
  return value.includes('${');
}

function pathOf(steps: (string | number)[]): string {
  const parts = steps.map((step, index) =>
    typeof step === 'number' || MAPS.has(String(steps[index - 1])) ? `[${step}]` : `.${step}`,
  );
  return parts.join('').slice(1);
}

function collect(value: unknown, steps: (string | number)[], found: string[]): void {
  if (typeof value === 'string' && hasPlaceholder(value)) found.push(pathOf(steps));
  if (typeof value !== 'object' || value === null || steps.length > MAX_DEPTH) return;
  const list = Array.isArray(value);
  for (const key of Object.keys(value)) {
    steps.push(list ? Number(key) : key);
    collect(hasPlaceholder(key) ? key : (value as Record<string, unknown>)[key], steps, found);
    steps.pop();
  }
}

/** The paths of the fields whose key or value holds a placeholder. */
export function findPlaceholders(object: KubeObject): string[] {
  const found: string[] = [];
  collect(fields(object.metadata), ['metadata'], found);
  collect(object.spec, ['spec'], found);
  return found;
}
