// Evaluates files as a change from an old side.
import { relative, resolve, sep } from 'node:path';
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

export interface Side {
  manifests: readonly Manifest[];
  /** The folders that were named. */
  folders: readonly string[];
}

/**
 * Gives each manifest its old version, and makes it what `kubectl apply` would store. Objects at the same path pair
 * first, so that a new environment is not taken for an edit of one that uses the same names. Returns the old
 * manifests that have no new version.
 */
export function pairWithOld(current: Side, old: Side): Manifest[] {
  const [pathKey, oldPathKey] = [pathKeyIn(current), pathKeyIn(old)];
  const atPath = new Map(old.manifests.map((it) => [oldPathKey(it), it]));
  const paired = new Set(current.manifests.map(pathKey));
  const others = old.manifests.filter((it) => !paired.has(oldPathKey(it)));
  const stored = new Map(others.flatMap((it) => pairingKeys(it).map((key) => [key, it] as const)));
  const nearest = (manifest: Manifest): Manifest | undefined =>
    stored.get(pairingKeys(manifest).findLast((key) => stored.has(key)) ?? '');
  for (const manifest of current.manifests) {
    const before = atPath.get(pathKey(manifest)) ?? nearest(manifest);
    if (before) paired.add(oldPathKey(before));
    // With generateName alone, every apply is a create.
    if (!manifest.object?.metadata.name) continue;
    manifest.old = before;
    const applied = appliedOver(manifest.object, before?.object);
    if (applied !== manifest.object) manifest.resource = readManifest(applied) ?? manifest.resource;
    manifest.object = applied;
  }
  return others.filter((it) => !paired.has(oldPathKey(it)));
}

const objectKey = ({ resource, role }: Manifest): string => `${role ?? ''} ${keyText(resource)}`;

/** Returns the function that joins an object's key to its unit's path inside the named folder. */
function pathKeyIn({ manifests, folders }: Side): (manifest: Manifest) => string {
  const inside = (unit: string): string =>
    folders.map((folder) => relative(folder, unit)).find((path) => path.split(sep)[0] !== '..') ?? resolve(unit);
  const paths = new Map([...new Set(manifests.map(({ unit }) => unit))].map((unit) => [unit, inside(unit)]));
  return (manifest) => `${objectKey(manifest)}\n${paths.get(manifest.unit) ?? ''}`;
}

/**
 * The object's key, then that key with ever more of the end of its unit's path. Where overlays define one object
 * several times, the longest match pairs `prod/lb.yaml` with `base-branch/prod/lb.yaml`.
 */
function pairingKeys(manifest: Manifest): string[] {
  let key = objectKey(manifest);
  const steps = manifest.unit.split(sep).toReversed();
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
