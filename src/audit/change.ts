import { sep } from 'node:path';
import jsonPatch from 'fast-json-patch';
import { keyText, type KubeObject } from '../model/object.ts';
import { evaluate, type Context, type Finding } from '../rules/evaluate.ts';
import { mutate } from '../rules/mutate.ts';
import type { Policy } from '../rules/policy.ts';
import { appliedOver } from './apply.ts';
import type { Manifest } from './manifests.ts';

/** Gives the context those old objects that the new side lacks, and returns what admission would say of each new one. */
export function changeJudge(
  manifests: readonly Manifest[],
  oldManifests: readonly Manifest[],
  context: Context,
  policy: Policy,
): (manifest: Manifest) => Finding[] {
  const changed = new Set(manifests.map(({ resource }) => keyText(resource)));
  const stored = new Map<string, KubeObject | undefined>();
  for (const old of oldManifests) {
    if (!changed.has(keyText(old.resource))) context.inventory.put(old.resource);
    else for (const key of pairingKeys(old)) stored.set(key, old.object);
  }

  return (manifest) => {
    if (!manifest.object) throw new Error('a change needs whole objects');
    // With generateName alone, every apply is a create.
    const key = manifest.object.metadata.name ? pairingKeys(manifest).findLast((it) => stored.has(it)) : undefined;
    const old = stored.get(key ?? '');
    const object = appliedOver(manifest.object, old);
    const { patch, findings } = mutate(object, old, context, policy);
    // On a copy, as aliases share parts between objects.
    const mutated = patch.length > 0 ? jsonPatch.applyPatch(object, patch, false, false).newDocument : object;
    return [...findings, ...evaluate(mutated, old, context, policy)];
  };
}

/**
 * The object's key, then that key with ever more of the end of its file's path. Where overlays define one object
 * several times, the longest match pairs `prod/lb.yaml` with `base-branch/prod/lb.yaml`.
 */
function pairingKeys({ resource, source }: Manifest): string[] {
  let key = keyText(resource);
  return [
    key,
    ...source.name
      .split(sep)
      .toReversed()
      .map((step) => (key += `\n${step}`)),
  ];
}
