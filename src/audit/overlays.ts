import { dirname, resolve, sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Inventory } from '../model/inventory.ts';
import { keyText } from '../model/object.ts';
import type { Resource } from '../model/read.ts';
import { groupBy } from './group-by.ts';
import type { Manifest } from './manifest/manifest.ts';

/**
 * Yields each manifest that is to be evaluated, while the inventory holds its context. Where the inputs define one
 * object in different ways, as two overlays do, the nearest definition is the context: that of the same unit, else of
 * the same folder, else of the smallest enclosing folder if it has only one.
 */
export function* inContext(manifests: readonly Manifest[], inventory: Inventory): Generator<Manifest> {
  const contested = new Set<string>();
  for (const { resource, role } of manifests) {
    if (role === 'class') continue;
    const known = inventory.put(resource);
    if (known && !isDeepStrictEqual(known, resource)) contested.add(keyText(resource));
  }
  if (contested.size === 0) return yield* manifests.filter(({ role }) => role !== 'context');

  const contestedIn = (group: readonly Manifest[]): Resource[] =>
    group.filter(({ resource, role }) => role !== 'class' && contested.has(keyText(resource))).map((it) => it.resource);
  for (const resource of contestedIn(manifests)) inventory.remove(resource);

  function* withContext(resources: readonly Resource[], inner: Iterable<Manifest>): Generator<Manifest> {
    const outer = resources.map((resource) => ({ resource, hidden: inventory.get(resource) }));
    for (const resource of resources) inventory.put(resource);
    yield* inner;
    for (const { resource, hidden } of outer) {
      if (hidden) inventory.put(hidden);
      else inventory.remove(resource);
    }
  }

  function* inUnits(files: readonly Manifest[]): Generator<Manifest> {
    for (const unit of groupBy(files, (it) => it.unit).values()) yield* withContext(contestedIn(unit), eachOf(unit));
  }

  function* eachOf(unit: readonly Manifest[]): Generator<Manifest> {
    for (const manifest of unit)
      if (manifest.role !== 'context') yield* withContext(contestedIn([manifest]), [manifest]);
  }

  const units = [...new Set(manifests.map(({ unit }) => unit))];
  const folders = new Map(units.map((unit) => [unit, dirname(resolve(unit)).split(sep)]));
  function* inFolder(below: readonly Manifest[], depth: number): Generator<Manifest> {
    for (const [name, group] of groupBy(below, ({ unit }) => folders.get(unit)?.[depth])) {
      if (name === undefined) yield* withContext(contestedIn(group), inUnits(group));
      else yield* withContext(agreed(contestedIn(group)), inFolder(group, depth + 1));
    }
  }
  yield* inFolder(manifests, 0);
}

/** The objects of which all these definitions are the same. */
function agreed(resources: readonly Resource[]): Resource[] {
  return [...groupBy(resources, keyText).values()].flatMap(([first, ...others]) =>
    first && others.every((other) => isDeepStrictEqual(first, other)) ? first : [],
  );
}
