import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Inventory } from '../model/inventory.ts';
import { keyText } from '../model/object.ts';
import { groupBy } from './group-by.ts';
import type { Manifest } from './manifests.ts';

/** From the widest neighbourhood to the narrowest. */
const SCOPES: ((manifest: Manifest) => unknown)[] = [
  ({ source }) => dirname(source.name),
  ({ source }) => source,
  (manifest) => manifest,
];

/**
 * Yields each manifest while the inventory holds its context. Where the inputs define one object in different ways, as
 * two overlays do, a definition is context only within its own folder, and the nearest one wins.
 */
export function* inContext(manifests: readonly Manifest[], inventory: Inventory): Generator<Manifest> {
  const contested = new Set<string>();
  for (const { resource } of manifests) {
    const known = inventory.get(resource);
    if (known && !isDeepStrictEqual(known, resource)) contested.add(keyText(resource));
    inventory.put(resource);
  }
  if (contested.size === 0) return yield* manifests;

  const isContested = ({ resource }: Manifest): boolean => contested.has(keyText(resource));
  for (const { resource } of manifests.filter(isContested)) inventory.remove(resource);

  function* within(scope: readonly Manifest[], level: number): Generator<Manifest> {
    const scopeOf = SCOPES[level];
    if (!scopeOf) return yield* scope;
    for (const group of groupBy(scope, scopeOf).values()) {
      const own = group.filter(isContested).map(({ resource }) => ({ resource, outer: inventory.get(resource) }));
      for (const { resource } of own) inventory.put(resource);
      yield* within(group, level + 1);
      for (const { resource, outer } of own) {
        if (outer) inventory.put(outer);
        else inventory.remove(resource);
      }
    }
  }
  yield* within(manifests, 0);
}
