// What the agent would do, found by the agent's own observer and planner. Nothing here writes.
import { CloudError } from '../../cloud/driver.ts';
import { isSource, SOURCE_KINDS, type Source } from '../../desired/sources.ts';
import type { KubeClient } from '../../kube/client.ts';
import { storedObjects } from '../../kube/stored-objects.ts';
import { Inventory } from '../../model/inventory.ts';
import { ENDPOINT_SLICE, KINDS, type Kind } from '../../model/kinds.ts';
import type { ObjectKey } from '../../model/object.ts';
import { read } from '../../model/read.ts';
import { SYNC_KIND, type AgentMode, type LoadBalancerStatus } from '../../model/sync.ts';
import { driverFor, type Clouds } from '../clouds.ts';
import { Claims } from '../observe/claims.ts';
import { observe } from '../observe/observe.ts';
import { changeText, locks } from '../plan/change-text.ts';
import { planSource } from '../plan/plan.ts';
import type { LoadBalancerPlan } from '../plan/types.ts';
import { requestFor, type RequestSettings, type SyncRequest } from '../request.ts';
import { loadBalancerStatus } from '../status/cloud-status.ts';
import { SyncStore } from '../status/sync-store.ts';

export interface LoadBalancerPreview extends LoadBalancerStatus {
  changes: { action: string; description: string; locks: boolean }[];
  notes: string[];
}

export interface SourcePreview extends ObjectKey {
  mode: AgentMode;
  /** Why the agent would not make these changes now. */
  held: string[];
  /** Why the cloud could not be read. */
  error?: string;
  loadBalancers: LoadBalancerPreview[];
  /** The deletions of marked resources that belong to no load balancer. */
  leftovers: string[];
  /** Writes that lock a load balancer. */
  writes: number;
}

export interface Fleet extends RequestSettings {
  /** Every object of a source's kind, also those that the agent leaves alone. */
  objects: Source[];
  requests: SyncRequest[];
  syncs: SyncStore;
  claims: Claims;
  readAt: number;
}

/** Reads all namespaces, whichever are shown: a claim or a mark may belong to a source anywhere. */
export async function readFleet(client: KubeClient, settings: RequestSettings, readAt: number): Promise<Fleet> {
  const inventory = new Inventory();
  const claims = new Claims();
  const syncs = new SyncStore(client, (now, before) => claims.trackSync(now, before));
  const needed = new Set([...SOURCE_KINDS].flat(2));
  const load = async (kind: Kind): Promise<void> => {
    for await (const object of storedObjects(client, kind)) {
      const resource = read(object);
      if (resource) inventory.put(resource);
      claims.trackResource(resource);
    }
  };
  await Promise.all([...Object.values(KINDS), ENDPOINT_SLICE].filter(({ kind }) => needed.has(kind)).map(load));
  for await (const object of storedObjects(client, SYNC_KIND)) syncs.put(object);

  const objects = [...SOURCE_KINDS.keys()].flatMap((kind) => inventory.ofKind(kind).filter(isSource));
  const requests = objects.flatMap(
    (source) => requestFor(source, { ...settings, inventory, managed: syncs.managedBy(source), now: readAt }) ?? [],
  );
  return { ...settings, objects, requests, syncs, claims, readAt };
}

export async function previewSource(
  { syncs, claims, readAt }: Fleet,
  clouds: Clouds,
  request: SyncRequest,
): Promise<SourcePreview> {
  const { source, desired, mode, readOnly } = request;
  const { kind, namespace, name } = source;
  const held = [
    desired.mode === 'observe' &&
      'It is only observed; annotate it with lbwarden.dev/sync=manage to have these changes made',
    readOnly?.message,
    desired.paused?.message,
    ...desired.errors,
  ].filter((reason) => typeof reason === 'string');
  const preview = { kind, namespace, name, mode, held, loadBalancers: [], leftovers: [], writes: 0 };
  const driver = driverFor(clouds, desired);
  if ('reason' in driver) return { ...preview, error: driver.message };
  try {
    const observed = await observe(driver, request, claims, {
      wholeRegion: true,
      listedAfter: readAt - 1,
      now: readAt,
    });
    const failures = syncs.get(source)?.status?.failedChanges ?? [];
    const { loadBalancers, leftovers, blocked } = planSource({ request, observed, failures, now: readAt });
    return {
      ...preview,
      held: blocked ? [...held, blocked.message] : held,
      loadBalancers: loadBalancers.map(loadBalancerPreview),
      leftovers: leftovers.map((leftover) => changeText({ action: 'delete-leftover', leftover })),
      writes: loadBalancers.flatMap(({ changes }) => changes).filter(locks).length,
    };
  } catch (error) {
    if (!(error instanceof CloudError)) throw error;
    return { ...preview, error: error.message };
  }
}

function loadBalancerPreview(plan: LoadBalancerPlan): LoadBalancerPreview {
  const { changes, notes, problem } = plan;
  return {
    ...loadBalancerStatus(plan),
    changes: changes.map((change) => ({
      action: change.action,
      description: changeText(change),
      locks: locks(change),
    })),
    notes: [...(problem ? [problem] : []), ...notes].map(({ message }) => message),
  };
}
