import { sep } from 'node:path';
import jsonPatch from 'fast-json-patch';
import { keyText } from '../model/object.ts';
import { readManifest } from '../model/read.ts';
import { evaluate, type Context, type Finding } from '../rules/evaluate.ts';
import { mutate } from '../rules/mutate.ts';
import type { Policy } from '../rules/policy.ts';
import { appliedOver } from './apply.ts';
import type { Manifest } from './manifests.ts';

/** Gives each manifest its old version, and makes it what `kubectl apply` would store. */
export function pairWithOld(manifests: readonly Manifest[], oldManifests: readonly Manifest[]): void {
  const stored = new Map(oldManifests.flatMap((old) => pairingKeys(old).map((key) => [key, old] as const)));
  for (const manifest of manifests) {
    // With generateName alone, every apply is a create.
    if (!manifest.object?.metadata.name) continue;
    manifest.old = stored.get(pairingKeys(manifest).findLast((key) => stored.has(key)) ?? '');
    const applied = appliedOver(manifest.object, manifest.old?.object);
    if (applied !== manifest.object) manifest.resource = readManifest(applied) ?? manifest.resource;
    manifest.object = applied;
  }
}

/** What admission would say of a paired manifest. */
export function evaluateChange({ object, old }: Manifest, context: Context, policy: Policy): Finding[] {
  if (!object) throw new Error('a change needs whole objects');
  const { patch, findings } = mutate(object, old?.object, context, policy);
  // The patch is applied to a copy, because YAML aliases share parts between objects.
  const mutated = patch.length > 0 ? jsonPatch.applyPatch(object, patch, false, false).newDocument : object;
  return [...findings, ...evaluate(mutated, old?.object, context, policy)];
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
