import type { Cloud } from './cloud.ts';

export interface Call {
  cloud: Cloud;
  /** The ids in the path, outermost first. */
  ids: string[];
  query: URLSearchParams;
  body: unknown;
  ifMatch?: string;
}

export interface Operation {
  status: number;
  /** The query parameters that it takes besides `version` and `generation`. */
  query?: string[];
  /** Returns the reply's body. */
  run(call: Call): unknown;
}

/** Operations by method and path, with `{}` for each id. */
export type Operations = Record<string, Operation>;

/** Paths alternate between collections and ids, so finding an operation is one look-up. */
export function routeOf(method: string, path: string): { route: string; ids: string[] } {
  const segments = path.split('/').slice(1);
  const pattern = segments.map((segment, index) => (index % 2 === 0 ? segment : '{}')).join('/');
  return { route: `${method} /${pattern}`, ids: segments.filter((_, index) => index % 2 === 1) };
}
