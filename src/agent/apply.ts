// Checks that the inputs of a plan still hold, makes the changes that are due, and returns what happened.
import { CloudError, type Change, type CloudDriver } from '../cloud/driver.ts';
import type { ActualLoadBalancer, LoadBalancerInfo } from '../cloud/load-balancer.ts';
import { Inventory } from '../model/inventory.ts';
import { CLUSTER_NAME, OUR_FINALIZER } from '../model/names.ts';
import type { KubeObject } from '../model/object.ts';
import { read } from '../model/read.ts';
import { isLabelValue } from '../model/selector.ts';
import type { Dependencies } from './dependencies.ts';
import { expectSame, getLive, refOf, setFinalizer, Stale } from './live-source.ts';
import { nextManaged } from './managed-resources.ts';
import { syncOwnedObjects } from './owned-objects.ts';
import { changeText, locks } from './plan/change-text.ts';
import type { ChangeResult } from './plan/failures.ts';
import type { LoadBalancerPlan, Plan } from './plan/types.ts';
import { requestFor, type SyncRequest } from './request.ts';

type Reader = Pick<Dependencies, 'client' | 'cache' | 'clock' | 'settings'>;
type Writer = Pick<Dependencies, 'client' | 'syncs' | 'clock' | 'metrics' | 'log' | 'leading'>;

export interface ConfirmedPlan {
  request: SyncRequest;
  plan: Plan;
  /** The source as it is stored. Absent for one that the agent only observes. */
  live?: KubeObject;
}

export interface Applied {
  results: ChangeResult[];
  live?: KubeObject;
  /** When the changes that had to wait may be made, in epoch milliseconds. */
  waitsUntil?: number;
}

/**
 * Plans on inputs that the API server has confirmed, as a cache may lag. Machines come and go while the cloud is read,
 * so the plan is made again for those that there are now. A change of anything else throws Stale.
 */
export async function confirmPlan(
  deps: Reader,
  asked: SyncRequest,
  planFor: (request: SyncRequest) => Plan,
): Promise<ConfirmedPlan> {
  const draft = planFor(asked);
  if (asked.mode === 'observe') return { request: asked, plan: draft };
  const live = await getLive(deps.client, asked.source);
  const writes = asked.deleting || draft.leftovers.length > 0 || draft.loadBalancers.some(({ due }) => due.length > 0);
  if (!writes) return { request: asked, plan: draft, live };

  await confirmDependencies(deps, asked);
  const inventory = await withCurrentMachines(deps, asked);
  const request = requestFor(asked.source, { ...deps, inventory, managed: asked.managed, now: deps.clock.now() });
  if (!request || identityOf(request) !== identityOf(asked)) throw new Stale('The desired state has changed');
  return { request, live, plan: request.fingerprint === asked.fingerprint ? draft : planFor(request) };
}

/** All that decides whether the agent may write, and which load balancers it had to read. */
function identityOf({ desired, mode, deleting, retain }: SyncRequest): string {
  const loadBalancers = desired.loadBalancers.map(({ slot, name, id, placement }) => [slot, name, id, placement]);
  return JSON.stringify([
    mode,
    deleting,
    retain,
    desired.paused,
    desired.errors.length > 0,
    desired.dependsOn,
    loadBalancers,
  ]);
}

/** Throws Stale unless the objects that can pause or retain the source are stored as the cache has them. */
export async function confirmDependencies(
  { client, cache }: Pick<Reader, 'client' | 'cache'>,
  { desired }: SyncRequest,
): Promise<void> {
  for (const key of desired.dependsOn) {
    const apiVersion = cache.apiVersion(key.kind);
    expectSame(key, apiVersion ? await client.get(refOf(key, apiVersion)) : undefined, cache.inventory.get(key));
  }
}

/** The cache, or for a cluster its own objects from the cache with the machines as the API server lists them. */
async function withCurrentMachines({ client, cache }: Reader, { source, desired }: SyncRequest): Promise<Inventory> {
  const { kind = '', clusterName } = desired.machines ?? {};
  const apiVersion = cache.apiVersion(kind);
  if (!('template' in source) || !apiVersion || !clusterName || !isLabelValue(clusterName)) return cache.inventory;
  const listed: KubeObject[] = [];
  const ref = { ...refOf({ ...source, kind }, apiVersion), name: undefined };
  for await (const { items } of client.list(ref, { labelSelector: `${CLUSTER_NAME}=${clusterName}` }))
    listed.push(...items);

  const machines = [
    ...cache.inventory.machinesOf(source),
    ...listed.map(read).filter((it) => it?.type === 'infra-machine'),
  ];
  const owners = machines.map((machine) => cache.inventory.ownerOf(machine));
  const inventory = new Inventory();
  for (const resource of [
    source,
    ...desired.dependsOn.map((key) => cache.inventory.get(key)),
    ...owners,
    ...machines,
  ]) {
    if (resource) inventory.put(resource);
  }
  return inventory;
}

/** Makes at most one write that locks each load balancer, and none before `notBefore` (epoch milliseconds). */
export async function apply(
  deps: Writer,
  driver: CloudDriver,
  confirmed: ConfirmedPlan,
  notBefore: number,
): Promise<Applied> {
  const { request, plan } = confirmed;
  if (!confirmed.live) return { results: [] };
  const { client, syncs, clock } = deps;
  const { source, desired, deleting, mode } = request;
  const live =
    plan.finalizer === undefined ? confirmed.live : await setFinalizer(client, confirmed.live, plan.finalizer);
  if (desired.ownedObjects && !deleting && desired.errors.length === 0)
    await syncOwnedObjects(client, source, desired.ownedObjects);

  const due = plan.loadBalancers.filter((it) => it.due.length > 0);
  // What we add to the provider's load balancer is recorded first, or a crash would leave it a stray for good.
  if (mode === 'manage' && due.length > 0) await syncs.saveManaged(source, nextManaged(request, plan.loadBalancers));
  // The watch brings the source back with its new finalizer, and only then is anything created.
  const mayLock = clock.now() >= notBefore && (mode !== 'own' || source.finalizers.includes(OUR_FINALIZER));
  const settled = await Promise.allSettled(
    due.map((it) => applyDue(deps, driver, request, mayLock ? it : { ...it, due: beforeLock(it.due) })),
  );
  const results = settled.flatMap((it) => {
    if (it.status === 'rejected') throw it.reason;
    return it.value;
  });
  for (const leftover of plan.leftovers) {
    const target = { slot: '', name: leftover.name };
    results.push(await write(deps, driver, request, { ...target, change: { action: 'delete-leftover', leftover } }));
  }
  const waits = !mayLock && due.some((it) => it.due.some(locks));
  return { results, live, waitsUntil: waits ? notBefore : undefined };
}

function beforeLock(changes: Change[]): Change[] {
  const index = changes.findIndex(locks);
  return index < 0 ? changes : changes.slice(0, index);
}

/** A locking change that the cloud refuses does not hold up the next: at a quota, a later removal makes the room. */
async function applyDue(
  deps: Writer,
  driver: CloudDriver,
  request: SyncRequest,
  plan: LoadBalancerPlan,
): Promise<ChangeResult[]> {
  const { slot, name, actual } = plan;
  const results: ChangeResult[] = [];
  for (const change of plan.due) {
    const result = await write(deps, driver, request, { slot, name, actual, change });
    results.push(result);
    const goesOn = result.error ? result.error.kind === 'refused' && change.action !== 'add-rule' : !locks(change);
    if (!goesOn) break;
  }
  return results;
}

async function write(
  { log, metrics, leading }: Writer,
  driver: CloudDriver,
  { desired }: SyncRequest,
  { actual, ...target }: Omit<ChangeResult, 'error'> & { actual?: ActualLoadBalancer },
): Promise<ChangeResult> {
  const { change, name } = target;
  const { action } = change;
  leading.throwIfAborted();
  try {
    let created: LoadBalancerInfo | undefined;
    if (change.action === 'create-load-balancer') created = await driver.create(change);
    else if (change.action === 'delete-leftover') await driver.removeLeftover(change.leftover);
    else if (actual) await driver.edit(actual, change);
    log.info({ loadBalancer: name, id: (created ?? actual)?.id, action, change: changeText(change) }, 'cloud write');
    metrics.cloudWrites.inc({ cloud: desired.cloud, action });
    return { ...target, created };
  } catch (error) {
    if (!(error instanceof CloudError)) throw error;
    if (error.kind !== 'busy') log.warn({ action, error: error.message, trace: error.trace }, 'cloud write failed');
    return { ...target, error };
  }
}
