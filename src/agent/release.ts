// `lbwarden release`: lets sources go, keeps their load balancers, and leaves no status that says that all is well.
// It needs no agent, and a running agent writes the same.
import { isDeepStrictEqual } from 'node:util';
import { desiredState, isSource, SOURCE_KINDS } from '../desired/sources.ts';
import { hasStatus, type KubeClient, type Ref } from '../kube/client.ts';
import { findReleases, readRelease } from '../kube/release.ts';
import { storedObjects } from '../kube/stored-objects.ts';
import { watchKind, type WatchKindOptions } from '../kube/watch-kind.ts';
import { Inventory } from '../model/inventory.ts';
import { KINDS } from '../model/kinds.ts';
import { OUR_FINALIZER, RELEASED } from '../model/names.ts';
import { keyText, type KubeObject, type ObjectKey } from '../model/object.ts';
import { read } from '../model/read.ts';
import { SYNC_API_VERSION, SYNC_KIND, sourceOf, syncName, type LoadBalancerSync } from '../model/sync.ts';
import { patchLive, refOf, wouldChange, Stale } from './live-source.ts';
import { releasedReason } from './request.ts';
import { releasedStatus } from './status/build.ts';
import { withoutOurConditions } from './status/source-patch.ts';

/** Controllers write to a source now and then, not this many times in a row. */
const MOST_CONFLICTS = 10;

export interface Releaser {
  client: KubeClient;
  /** Only say what would be done. */
  dryRun: boolean;
  /** Epoch milliseconds. */
  now: number;
}

export type ReleaseStep = 'annotate' | 'remove-finalizer' | 'remove-conditions' | 'reset-status';

export interface Target extends ObjectKey {
  /** Absent for a source that is gone and has left its LoadBalancerSync. */
  apiVersion?: string;
}

const keyOf = ({ kind, metadata: { namespace = '', name = '' } }: KubeObject): ObjectKey => ({ kind, namespace, name });
const hasReleased = ({ metadata }: KubeObject): boolean => metadata.annotations?.[RELEASED] === 'true';

/** Every object that the agent writes to or reports on, or has done so. */
export async function findTargets({ client, now }: Releaser, namespace: string | undefined): Promise<Target[]> {
  const targets = new Map<string, Target>();
  for await (const sync of storedObjects(client, SYNC_KIND, namespace)) {
    const key = sourceOf(sync as LoadBalancerSync);
    targets.set(keyText(key), key);
  }
  const context = { inventory: new Inventory(), now, withoutBackends: true };
  for (const kind of Object.values(KINDS).filter((it) => SOURCE_KINDS.has(it.kind))) {
    for await (const object of storedObjects(client, kind, namespace)) {
      const source = read(object);
      if (!isSource(source)) continue;
      const mode = desiredState(source, context)?.mode;
      const isTouched = source.finalizers.includes(OUR_FINALIZER) || conditionsPatch(object) !== undefined;
      if (isTouched || mode === 'own' || mode === 'manage' || targets.has(keyText(source)))
        targets.set(keyText(source), { ...keyOf(object), apiVersion: object.apiVersion });
    }
  }
  return [...targets].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, target]) => target);
}

/** A Service that has changed its type stops being a source with our finalizer, so it is read as it was `before`. */
function conditionsPatch(object: KubeObject, before = object): { status: object } | undefined {
  const source = read(before);
  const patch = isSource(source) ? { status: withoutOurConditions(source, object) } : undefined;
  return wouldChange(object, patch) ? patch : undefined;
}

/** Resolves to the steps that were needed. */
export async function release(releaser: Releaser, target: Target): Promise<ReleaseStep[]> {
  const steps = new Set<ReleaseStep>();
  for (let conflicts = 0; ; conflicts++) {
    try {
      if (target.apiVersion) await releaseObject(releaser, refOf(target, target.apiVersion), steps);
      await resetStatus(releaser, target, steps);
      return [...steps];
    } catch (error) {
      if (!(error instanceof Stale || hasStatus(error, 404, 409)) || conflicts === MOST_CONFLICTS) throw error;
    }
  }
}

/** The annotation goes on with the first write, or a running agent would put back what is removed. */
async function releaseObject({ client, dryRun }: Releaser, ref: Ref, steps: Set<ReleaseStep>): Promise<void> {
  const object = await client.get(ref);
  if (!object) return;
  const { finalizers = [] } = object.metadata;
  const hasFinalizer = finalizers.includes(OUR_FINALIZER);
  if (!hasReleased(object)) steps.add('annotate');
  if (hasFinalizer) steps.add('remove-finalizer');
  if (conditionsPatch(object)) steps.add('remove-conditions');
  if (dryRun) return;
  const others = hasFinalizer ? finalizers.filter((it) => it !== OUR_FINALIZER) : undefined;
  const live = await patchLive(client, object, {
    metadata: { finalizers: others, annotations: { [RELEASED]: 'true' } },
  });
  await patchLive(client, live, conditionsPatch(live, object) ?? {});
}

/** The LoadBalancerSync stays, as its `spec` holds the source's claims and what the agent may remove if it resumes. */
async function resetStatus({ client, dryRun, now }: Releaser, target: Target, steps: Set<ReleaseStep>): Promise<void> {
  const ref = {
    apiVersion: SYNC_API_VERSION,
    plural: SYNC_KIND.plural,
    namespace: target.namespace,
    name: syncName(target),
  };
  const sync = (await client.get(ref)) as LoadBalancerSync | undefined;
  if (!sync) return;
  const { mode, conditions } = releasedStatus(releasedReason(target), sync.status?.conditions, now);
  const observedGeneration = sync.metadata.generation;
  const status = { mode, conditions: conditions.map((it) => ({ ...it, observedGeneration })) };
  if (isDeepStrictEqual(sync.status, status)) return;
  steps.add('reset-status');
  if (!dryRun) await client.patch(ref, [{ op: 'add', path: '/status', value: status }], { subresource: 'status' });
}

/**
 * Stops the agent from keeping reports, by an annotation on its Deployment. That goes with the release, so a later
 * installation reports again. Resolves to the Deployments, as `namespace/name`.
 */
export async function stopReports({ client, dryRun }: Releaser): Promise<string[]> {
  const agents: string[] = [];
  for (const location of await findReleases(client)) {
    const { agent } = await readRelease(client, location);
    if (!agent) continue;
    const key = keyOf(agent);
    agents.push(`${key.namespace}/${key.name}`);
    if (!dryRun && !hasReleased(agent))
      await client.patch(refOf(key, agent.apiVersion), { metadata: { annotations: { [RELEASED]: 'true' } } });
  }
  return agents;
}

/** The agent's side of `stopReports`. The getter is true while its Deployment has the annotation, or has gone with it. */
export function watchReleased(
  options: Pick<WatchKindOptions, 'client' | 'log' | 'signal'>,
  { namespace, name }: Pick<ObjectKey, 'namespace' | 'name'>,
): () => boolean {
  let released = false;
  watchKind({
    ...options,
    kind: KINDS.Deployment,
    namespace,
    fieldSelector: `metadata.name=${name}`,
    onPut: (deployment) => (released = hasReleased(deployment)),
    onRemove: () => undefined,
  });
  return () => released;
}
