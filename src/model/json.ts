// Typed views of JSON that no schema has validated. A value of the wrong type never throws.
import type { Labels } from './object.ts';

export type Fields = Readonly<Record<string, unknown>>;

const NO_FIELDS = Object.freeze({});
/** Not frozen: V8 does not optimize a loop or an array method that has met a frozen array. */
export const NO_ITEMS: readonly never[] = [];

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function fields(value: unknown): Fields {
  return isFields(value) ? value : NO_FIELDS;
}

/** Reads each item of a list. Anything but a list counts as an empty one. */
export function each<T>(value: unknown, readItem: (item: Fields, index: number) => T): readonly T[] {
  if (!Array.isArray(value) || value.length === 0) return NO_ITEMS;
  return value.map((item, index) => readItem(fields(item), index));
}

/** Cuts a list one item past `max`, so that a rule can still tell that it is too long. */
export function capped(value: unknown, max: number): unknown {
  return Array.isArray(value) && value.length > max ? value.slice(0, max + 1) : value;
}

/** Go clients send '' for "unset", so that is undefined too. */
export function text(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function texts(value: unknown): readonly string[] {
  return Array.isArray(value) ? value.filter((item): item is string => typeof item === 'string') : NO_ITEMS;
}

/** NaN when there is a value but no whole number, such as a placeholder: no comparison with it then holds. */
export function integer(value: unknown): number | undefined {
  if (value === undefined || value === null) return undefined;
  return Number.isInteger(value) ? (value as number) : NaN;
}

/** Go clients send 0 for "unset", so that is undefined too. */
export function nonZero(value: unknown): number | undefined {
  return value === 0 ? undefined : integer(value);
}

/** A number or boolean that someone forgot to quote reads as the text that they meant. */
export function scalarText(value: unknown): string {
  if (typeof value === 'string') return value;
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : '';
}

export function textMap(value: unknown): Labels {
  const map = fields(value);
  for (const key in map) {
    if (typeof map[key] === 'string') continue;
    return Object.fromEntries(Object.entries(map).map(([name, item]) => [name, scalarText(item)]));
  }
  return map as Labels;
}

/** A cloud resource, given by id or by name. */
export interface Reference {
  id?: string;
  name?: string;
}

export function reference(value: unknown): Reference | undefined {
  const id = text(fields(value).id);
  const name = text(fields(value).name);
  if (id === undefined) return name === undefined ? undefined : { name };
  return name === undefined ? { id } : { id, name };
}

export function references(value: unknown, readItem = reference): readonly Reference[] {
  return Array.isArray(value) ? value.flatMap((item) => readItem(item) ?? []) : NO_ITEMS;
}

/** The first item of that `type` in a list of conditions or addresses. */
export function findByType(list: unknown, type: string): Fields {
  return fields(Array.isArray(list) ? list.find((item) => fields(item).type === type) : undefined);
}
