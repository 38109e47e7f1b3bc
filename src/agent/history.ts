// What one reconcile of a source hands on to the next, in memory only. Losing it costs reads and time. Pure.
import type { Source } from '../desired/sources.ts';
import { OUR_FINALIZER } from '../model/names.ts';
import type { FailedChange, LoadBalancerSync, ManagedResources } from '../model/sync.ts';
import type { Observed, Search } from './observe/observe.ts';
import { locks } from './plan/change-text.ts';
import type { ChangeResult } from './plan/failures.ts';
import type { Plan } from './plan/types.ts';
import type { SyncRequest } from './request.ts';

/**
 * The API server deletes an object at once if it had no finalizer when the DELETE began, even if one has been added
 * since. That race lasts tens of milliseconds, so nothing is created until the finalizer has stood this long.
 */
export const FINALIZER_SETTLE_MS = 1000;
/** After a write to a PowerVS cluster, the provider reconciles its machines for a few seconds, and a lock fails them. */
const PROVIDER_WAKE_MS = 5000;
/** A create that fails only after this long has timed out, and may still be on its way for a while. */
const HUNG_AFTER_MS = 60_000;
const HUNG_CALL_ARRIVES_WITHIN_MS = 120_000;

/** The phases of a deletion, in order. See finalize.ts. */
export type DeletionPhase = 'DeletingLoadBalancers' | 'DeletingLeftovers' | 'Confirming';

export interface History {
  /** As the last reconcile saw it. */
  source?: Source;
  slots?: string[];
  /** Times in epoch milliseconds. */
  sourceWrittenAt: number;
  finalizerSeenAt: number;
  lockedAt: number;
  reconcileBeganAt?: number;
  /** Until then, a create call that timed out may still take effect. */
  createMayArriveUntil?: number;
  /** A listing of the region that began before this time may lack something of ours. */
  listedAfter: number;
  /** The region has been searched for all that bears the source's mark, and nothing was left over. */
  searched: boolean;
  syncUid?: string;
  /** The id of a load balancer that the source used under another installation name. */
  otherInstallationId?: string;
  deletion?: DeletionPhase;
  failures: FailedChange[];
  /** Managed resources that the API server has not stored yet. */
  unsaved?: ManagedResources;
}

export function newHistory(termBegan: number, sync: LoadBalancerSync | undefined): History {
  const failures = sync?.status?.failedChanges ?? [];
  return { sourceWrittenAt: 0, finalizerSeenAt: 0, lockedAt: 0, listedAfter: termBegan - 1, searched: false, failures };
}

/** Something of ours may be in the cloud unseen, so the next reconcile searches a new listing. */
export function invalidateListing(history: History, now: number): History {
  return { ...history, listedAfter: now, searched: false };
}

/** Notes what has happened in Kubernetes since the last reconcile. */
export function beforeReconcile(
  history: History,
  { source, desired, deleting }: SyncRequest,
  syncUid: string | undefined,
  now: number,
): History {
  const hadFinalizer = history.source?.uid === source.uid && history.source.finalizers.includes(OUR_FINALIZER);
  const slots = desired.loadBalancers.map(({ slot }) => slot);
  const next = {
    ...history,
    source,
    slots,
    reconcileBeganAt: now,
    syncUid,
    sourceWrittenAt: history.source === source ? history.sourceWrittenAt : now,
    finalizerSeenAt: hadFinalizer ? history.finalizerSeenAt : now,
    deletion: deleting ? history.deletion : undefined,
  };
  // With a lost LoadBalancerSync goes the id of any load balancer that has left the spec.
  const lostSync = history.syncUid !== undefined && history.syncUid !== syncUid;
  // A load balancer that leaves the spec may have a security group though it does not exist and was never recorded.
  const lostSlot = history.slots?.some((slot) => !slots.includes(slot)) === true;
  return lostSync || lostSlot ? invalidateListing(next, now) : next;
}

export function searchFor(history: History, { deleting }: SyncRequest, now: number): Search {
  const { searched, listedAfter, otherInstallationId } = history;
  return { wholeRegion: deleting || !searched, listedAfter, otherInstallationId, now };
}

/** The earliest time for a write that locks a load balancer. */
export function lockNotBefore(history: History, { desired }: SyncRequest, plan: Plan): number {
  const creates = plan.loadBalancers.some(({ due }) => due[0]?.action === 'create-load-balancer');
  return Math.max(
    creates ? history.finalizerSeenAt + FINALIZER_SETTLE_MS : 0,
    desired.wakesMachines ? history.sourceWrittenAt + PROVIDER_WAKE_MS : 0,
  );
}

export interface Planned {
  request: SyncRequest;
  observed: Observed;
  plan: Plan;
}

/** Notes what a reconcile found and did in the cloud. */
export function afterApply(
  history: History,
  { request, observed, plan }: Planned,
  results: ChangeResult[],
  now: number,
): History {
  const deleted = results.filter(
    ({ change, error }) => change.action === 'delete-leftover' && (!error || error.kind === 'refused'),
  );
  // No leftover is deleted while the spec is invalid, so one that was found then must be searched for again.
  const postponed = !request.deleting && request.desired.errors.length > 0 && (observed.leftovers?.length ?? 0) > 0;
  const searched = observed.leftovers ? !postponed && deleted.length === plan.leftovers.length : history.searched;
  const locked = results.some(({ change, error }) => locks(change) && !error);
  const createHung =
    now - (history.reconcileBeganAt ?? now) > HUNG_AFTER_MS &&
    results.some(({ change, error }) => change.action === 'create-load-balancer' && error?.kind === 'unavailable');
  const createMayArriveUntil = createHung ? now + HUNG_CALL_ARRIVES_WITHIN_MS : history.createMayArriveUntil;
  const next = {
    ...history,
    searched,
    createMayArriveUntil,
    lockedAt: locked ? now : history.lockedAt,
    otherInstallationId: observed.otherInstallation?.id,
  };
  // A create that failed may have taken effect all the same, and a delete leaves a security group behind.
  const mayHaveLeftSome = results.some(
    ({ change: { action }, error }) =>
      action === 'delete-load-balancer' || (action === 'create-load-balancer' && error),
  );
  return mayHaveLeftSome ? invalidateListing(next, now) : next;
}
