// Evaluates files as a change from an old side.
import { sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import jsonPatch from 'fast-json-patch';
import { keyText, type KubeObject } from '../model/object.ts';
import { onceProvisioned } from '../model/provisioned.ts';
import { readManifest } from '../model/read.ts';
import { evaluate, evaluateResource, type Context, type Finding } from '../rules/evaluate.ts';
import { mutate } from '../rules/mutate.ts';
import type { Policy } from '../rules/policy.ts';
import { appliedOver } from './apply.ts';
import type { InputSet } from './inputs.ts';
import type { Manifest } from './manifest/manifest.ts';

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

/**
 * The object's key, then that key with ever more of the end of its unit's path. Where overlays define one object
 * several times, the longest match pairs `prod/lb.yaml` with `base-branch/prod/lb.yaml`.
 */
function pairingKeys({ resource, role, unit }: Manifest): string[] {
  let key = `${role ?? ''} ${keyText(resource)}`;
  const steps = unit.split(sep).toReversed();
  return [key, ...steps.map((step) => (key += `\n${step}`))];
}

const UNMATCHED_SELECTOR = 'selector-matches-nothing';

const placeOf = ({ rule, field }: Finding): string => `${rule} ${field}`;

/** Returns the function that says what admission would say of a manifest, now or once its load balancer exists. */
export function changeEvaluator(
  old: InputSet<Manifest>,
  context: Context,
  policy: Policy,
): (manifest: Manifest) => Finding[] {
  const unmatchedSelectors = ({ resource }: Manifest, { inventory }: Pick<Context, 'inventory'>): Finding[] =>
    resource.type === 'ibm-cluster' && inventory.machinesOf(resource).some(({ standIn }) => standIn)
      ? evaluateResource(resource, undefined, { ...context, inventory, purpose: 'audit' }, policy).filter(
          ({ rule }) => rule === UNMATCHED_SELECTOR,
        )
      : [];
  // No admission request shows that a change of a MachineDeployment leaves a listener without machines.
  const unmatchedBefore = new Map<Manifest | undefined, Set<string>>();
  for (const it of old.objects()) {
    if (it.resource.type !== 'ibm-cluster' || old.inventory.machinesOf(it.resource).length === 0) continue;
    unmatchedBefore.set(it, new Set(unmatchedSelectors(it, old).map(({ message }) => message)));
  }

  return (manifest) => {
    const { object } = manifest;
    if (!object) throw new Error('a change needs whole objects');
    const findings = withLaterDenials(object, manifest.old?.object, context, policy);
    const before = unmatchedBefore.get(manifest.old);
    const reported = new Set(findings.map(placeOf));
    const isNew = (it: Finding): boolean => !before?.has(it.message) && !reported.has(placeOf(it));
    return before ? [...findings, ...unmatchedSelectors(manifest, context).filter(isNew)] : findings;
  };
}

function withLaterDenials(
  object: KubeObject,
  old: KubeObject | undefined,
  context: Context,
  policy: Policy,
): Finding[] {
  const findings = admit(object, old, context, policy);
  const later = old && !isDeepStrictEqual(object, old) ? onceProvisioned(object, old) : undefined;
  if (!later) return findings;
  const denied = new Set(findings.filter(({ severity }) => severity === 'error').map(placeOf));
  const warnings = admit(...later, context, policy)
    .filter((it) => it.severity === 'error' && !denied.has(placeOf(it)))
    .map((it): Finding => {
      const message = `${it.message} (admission denies this once the load balancer exists)`;
      return { ...it, severity: 'warning', message };
    });
  const replaced = new Set(warnings.map(placeOf));
  return [...findings.filter((it) => !replaced.has(placeOf(it))), ...warnings];
}

function admit(object: KubeObject, old: KubeObject | undefined, context: Context, policy: Policy): Finding[] {
  const { patch, findings } = mutate(object, old, context, policy);
  // The patch is applied to a copy, because YAML aliases share parts between objects.
  const mutated = patch.length > 0 ? jsonPatch.applyPatch(object, patch, false, false).newDocument : object;
  return [...findings, ...evaluate(mutated, old, context, policy)];
}
