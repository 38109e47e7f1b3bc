// Strategic merge as kustomize does it. It has no schema for a custom kind, so a patch replaces that kind's lists.
import { fields, isFields } from '../../model/json.ts';
import { entriesOf, itemsOf, replaceValue, withEntries, withItems, type Traced } from '../traced.ts';

/** By kind and field name, the merge keys of the built-in lists that rules read. */
const MERGE_KEYS = new Map([
  ['Service.ports', ['port', 'protocol']],
  ['Deployment.containers', ['name']],
  ['DaemonSet.containers', ['name']],
]);

const directiveOf = ({ value }: Traced): unknown => fields(value).$patch;

/** The result has no value if the patch deletes the target. */
export function strategicMerge(target: Traced, patch: Traced, kind: string, field = ''): Traced {
  if (patch.value === null || directiveOf(patch) === 'delete') return replaceValue(patch, undefined);
  if (Array.isArray(patch.value)) return mergeList(target, patch, kind, MERGE_KEYS.get(`${kind}.${field}`));
  if (!isFields(patch.value)) return patch;
  const replaces = directiveOf(patch) === 'replace' || !isFields(target.value);
  const entries = replaces ? new Map<string, Traced>() : entriesOf(target);
  for (const [key, value] of entriesOf(patch)) {
    if (key.startsWith('$')) continue;
    entries.set(key, strategicMerge(entries.get(key) ?? replaceValue(value, undefined), value, kind, key));
  }
  return withEntries(replaces ? patch : target, entries);
}

function mergeList(target: Traced, patch: Traced, kind: string, keys: readonly string[] | undefined): Traced {
  const written = itemsOf(patch).filter((item) => directiveOf(item) !== 'replace');
  if (!keys || written.length < itemsOf(patch).length) return withItems(patch, written);
  const existing = itemsOf(target);
  const added = written.filter((item) => !existing.some((old) => haveSameKeys(item, old, keys)));
  const merged = [...added.map((item) => replaceValue(item, undefined)), ...existing].map((old, index) => {
    const item = added[index] ?? written.find((it) => haveSameKeys(it, old, keys));
    return item ? strategicMerge(old, item, kind) : old;
  });
  return withItems(
    patch,
    merged.filter(({ value }) => value !== undefined),
  );
}

/** Only the first key is required. A port's protocol is compared where both sides give it. */
function haveSameKeys(first: Traced, second: Traced, keys: readonly string[]): boolean {
  const [a, b] = [fields(first.value), fields(second.value)];
  return keys.every((key, index) => a[key] === b[key] || (index > 0 && !(a[key] && b[key])));
}
