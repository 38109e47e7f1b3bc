// Makes the changes of a confirmed plan that are due, and returns what happened.
import { CloudError, type Change, type CloudDriver } from '../cloud/driver.ts';
import type { ActualLoadBalancer, LoadBalancerInfo } from '../cloud/load-balancer.ts';
import { OUR_FINALIZER } from '../model/names.ts';
import type { KubeObject } from '../model/object.ts';
import type { ConfirmedPlan } from './confirm.ts';
import type { Dependencies } from './dependencies.ts';
import { setFinalizer } from './live-source.ts';
import { nextManaged } from './managed-resources.ts';
import { syncOwnedObjects } from './owned-objects.ts';
import { changeText, locks } from './plan/change-text.ts';
import type { ChangeResult } from './plan/failures.ts';
import type { LoadBalancerPlan } from './plan/types.ts';
import type { SyncRequest } from './request.ts';

type Writer = Pick<Dependencies, 'client' | 'syncs' | 'clock' | 'metrics' | 'log' | 'leading'>;

export interface Applied {
  results: ChangeResult[];
  live?: KubeObject;
  /** When the changes that had to wait may be made, in epoch milliseconds. */
  waitsUntil?: number;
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
  const live = plan.finalizer === false ? await setFinalizer(client, confirmed.live, false) : confirmed.live;
  if (desired.ownedObjects && !deleting && desired.errors.length === 0)
    await syncOwnedObjects(client, source, desired.ownedObjects);

  const due = plan.loadBalancers.filter((it) => it.due.length > 0);
  // What we add to the provider's load balancer is recorded first, or a crash would leave it a stray for good.
  if (mode === 'manage' && due.length > 0) await syncs.saveManaged(source, nextManaged(request, plan.loadBalancers));
  // A plan that was made again for other machines may be the first to need the finalizer.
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
