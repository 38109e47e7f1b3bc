/** The items whose key an earlier item has too. An undefined or NaN key is never a repeat. */
export function repeats<T>(items: readonly T[], keyOf: (item: T) => string | number | undefined): T[] {
  if (items.length < 2) return [];
  const seen = new Set<string | number>();
  return items.filter((item) => {
    const key = keyOf(item);
    if (key === undefined || Number.isNaN(key)) return false;
    return seen.size === seen.add(key).size;
  });
}

/** Pairs each item with the earlier version that has its key, and lists the earlier ones that are left over. */
export function compare<T>(
  now: readonly T[],
  before: readonly T[],
  keyOf: (item: T) => string | number | undefined,
): { pairs: [now: T, before: T | undefined][]; removed: T[] } {
  // The usual update moves nothing, and needs no map.
  if (now.length === before.length && now.every((item, index) => keyOf(item) === keyOf(before[index] as T))) {
    return { pairs: now.map((item, index) => [item, before[index]]), removed: [] };
  }
  const earlier = new Map(before.map((item) => [keyOf(item), item]));
  const kept = new Set(now.map(keyOf));
  return {
    pairs: now.map((item) => [item, earlier.get(keyOf(item))]),
    removed: before.filter((item) => !kept.has(keyOf(item))),
  };
}
