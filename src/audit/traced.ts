// JSON values that remember where each part was written, so that a finding on a patched object points at the patch.
// They are immutable, and an edit shares all that it does not change.
import { isFields } from '../model/json.ts';
import { MAX_DEPTH } from './manifest/limits.ts';
import type { Origin } from './manifest/locate.ts';

/** The ClusterClass patch or variable that wrote a value. */
export interface Writer {
  text: string;
  /** False if an external patch runs later, and may still change the value. */
  final: boolean;
}

export interface Traced extends Origin {
  /** Undefined for a field that is absent. */
  value: unknown;
  /** Set on a mapping or list that was edited. Otherwise its parts are below `place`. */
  parts?: ReadonlyMap<string, Traced>;
  writer?: Writer;
}

/** Stands for a value that only another program can compute. It has the form of a placeholder, which rules skip. */
export const UNKNOWN = '${unknown value}';

export const replaceValue = ({ source, place }: Origin, value: unknown): Traced => ({ source, place, value });

/** The part at this path. If there is none, its value is undefined. */
export function part(traced: Traced, ...path: readonly string[]): Traced {
  return path.reduce(({ value, parts, source, place }, key) => {
    const has = typeof value === 'object' && value !== null && Object.prototype.propertyIsEnumerable.call(value, key);
    return (
      parts?.get(key) ?? {
        source,
        place: { start: place.start, end: place.end, path: [...place.path, key], json: place.json },
        value: has ? (value as Record<string, unknown>)[key] : undefined,
      }
    );
  }, traced);
}

/** The items of a list. Anything else has none. */
export function itemsOf(traced: Traced): Traced[] {
  return Array.isArray(traced.value) ? traced.value.map((_, index) => part(traced, String(index))) : [];
}

/** The entries of a mapping, in a new Map. Anything else has none. */
export function entriesOf(traced: Traced): Map<string, Traced> {
  return new Map(isFields(traced.value) ? Object.keys(traced.value).map((key) => [key, part(traced, key)]) : []);
}

export function withItems({ source, place, writer }: Traced, items: readonly Traced[]): Traced {
  const parts = new Map(items.map((item, index) => [String(index), item]));
  return { source, place, writer, parts, value: items.map(({ value }) => value) };
}

/** Entries without a value are left out. */
export function withEntries({ source, place, writer }: Traced, entries: Iterable<readonly [string, Traced]>): Traced {
  const present = [...entries].filter(([, { value }]) => value !== undefined);
  const value = Object.fromEntries(present.map(([key, item]) => [key, item.value]));
  return { source, place, writer, parts: new Map(present), value };
}

/** Replaces the part at this path, and creates the mappings above it. A result without a value removes the part. */
export function update(traced: Traced, path: readonly string[], edit: (old: Traced) => Traced): Traced {
  const [key, ...rest] = path;
  if (key === undefined) return edit(traced);
  if (path.length > MAX_DEPTH) return traced;
  const edited = update(part(traced, key), rest, edit);
  if (!Array.isArray(traced.value)) return withEntries(traced, entriesOf(traced).set(key, edited));
  const items = itemsOf(traced).map((item, index) => (String(index) === key ? edited : item));
  return withItems(
    traced,
    items.filter(({ value }) => value !== undefined),
  );
}

/** The deepest part on this path that exists, and the last writer on the way to it. */
export function nearestPart(traced: Traced, path: readonly string[]): Traced & { exact: boolean } {
  let { writer } = traced;
  let found = traced;
  for (const key of path) {
    const next = part(found, key);
    if (next.value === undefined) return { ...found, writer, exact: false };
    found = next;
    writer = next.writer ?? writer;
  }
  return { ...found, writer, exact: true };
}
