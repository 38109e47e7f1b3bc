import { API, type Cloud } from './cloud.ts';
import type { Operation } from './operation.ts';
import type { Listed } from './records.ts';
import { checkRange, invalid } from './refusal.ts';

const DEFAULT_LIMIT = 50;
const MAX_LIMIT = 100;

/** For each filter's query parameter, the item's value that it is compared with. */
export type Filters<T> = Record<string, (item: T) => string | undefined>;

function numberIn(query: URLSearchParams, name: string, form: RegExp): number | undefined {
  const value = query.get(name);
  if (value === null) return undefined;
  const digits = form.exec(value)?.[1];
  if (digits === undefined) throw invalid(`${name} is malformed.`);
  return Number(digits);
}

export function pagedList<T extends Listed>(
  collection: string,
  itemsOf: (cloud: Cloud) => Map<string, T>,
  view: (item: T) => object,
  filters: Filters<T> = {},
): Operation {
  return {
    status: 200,
    query: ['start', 'limit', ...Object.keys(filters)],
    run({ cloud, query }) {
      const limit = numberIn(query, 'limit', /^(\d+)$/) ?? DEFAULT_LIMIT;
      checkRange('limit', limit, [1, MAX_LIMIT]);
      const start = numberIn(query, 'start', /^page-(\d+)$/) ?? 0;
      const used = Object.entries(filters).filter(([name]) => query.has(name));
      const items = [...itemsOf(cloud).values()].filter((item) =>
        used.every(([name, of]) => of(item) === query.get(name)),
      );
      const rest = items.filter(({ serial }) => serial >= start);
      const next = rest[limit];
      // The links carry no filters, the worst case for a client that follows them as they are.
      const href = `${API}/${collection}?limit=${limit}`;
      return {
        [collection]: rest.slice(0, limit).map(view),
        limit,
        total_count: items.length,
        first: { href },
        next: next && { href: `${href}&start=page-${next.serial}` },
      };
    },
  };
}
