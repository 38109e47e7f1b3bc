// Our finalizer. The planner decides whether a source needs it and what is deleted; this decides when it may go:
//
//   DeletingLoadBalancers  a new listing of the region is searched, and all that bears the mark is deleted
//   DeletingLeftovers      their security groups or target groups are deleted
//   Confirming             a create call that hung may have arrived meanwhile, so a new listing is searched once more;
//                          after a create that timed out, that listing begins once the call can no longer arrive
//
// With the deletion policy `retain`, or for a source that is released, the finalizer goes at once.
import type { Source } from '../desired/sources.ts';
import { OUR_FINALIZER } from '../model/names.ts';
import { read } from '../model/read.ts';
import { confirmDependencies } from './confirm.ts';
import type { Dependencies } from './dependencies.ts';
import {
  afterApply,
  FINALIZER_SETTLE_MS,
  invalidateListing,
  type DeletionPhase,
  type History,
  type Planned,
} from './history.ts';
import { getLive, setFinalizer } from './live-source.ts';
import { nextManaged } from './managed-resources.ts';
import { syncOwnedObjects } from './owned-objects.ts';
import type { Plan } from './plan/types.ts';
import { mayWriteIn, type SyncRequest } from './request.ts';
import type { Result } from './requeue.ts';
import { removeConditions } from './status/write.ts';

type Finalizer = Pick<Dependencies, 'client' | 'cache' | 'syncs' | 'clock' | 'log' | 'settings'>;

/** Sources that are deleted together share one listing if each waits this long for it. A deletion takes minutes anyway. */
const SEARCH_DELAY_MS = 500;

const FINALIZER_DROPPED = `The API server did not store the finalizer ${OUR_FINALIZER}, so nothing is created; check for a mutating webhook that removes it`;

export function lacksFinalizer({ source }: SyncRequest, plan: Plan): boolean {
  return plan.finalizer === true && !source.finalizers.includes(OUR_FINALIZER);
}

/** Writes neither status nor to the cloud. The reconcile that follows, once the finalizer has settled, does both. */
export async function addFinalizer(deps: Finalizer, planned: Planned, before: History): Promise<Result> {
  const { client, syncs, clock } = deps;
  const { request, plan } = planned;
  const live = await getLive(client, request.source);
  await confirmDependencies(deps, request);
  const source = read(await setFinalizer(client, live, true)) as Source;
  if (!source.finalizers.includes(OUR_FINALIZER)) throw new Error(FINALIZER_DROPPED);
  // It must exist at once for `kubectl wait` to find it.
  await syncs.saveManaged(source, nextManaged(request, plan.loadBalancers));
  const now = clock.now();
  const history = { ...afterApply(before, planned, [], now), source, sourceWrittenAt: now, finalizerSeenAt: now };
  return { history, written: source, requeueAt: now + FINALIZER_SETTLE_MS };
}

/** The phase that follows a reconcile with this plan, or `Done` once the finalizer may go. */
export function nextPhase(phase: DeletionPhase, plan: Plan, failed: boolean): DeletionPhase | 'Done' {
  if (plan.loadBalancers.length > 0 || plan.blocked) return 'DeletingLoadBalancers';
  if (failed) return 'DeletingLeftovers';
  return phase === 'Confirming' && plan.leftovers.length === 0 ? 'Done' : 'Confirming';
}

/** Whether a deletion needs `beginDeletion` before the cloud is read. */
export function isDeletionBeginning({ deleting, retain, mode }: SyncRequest, { deletion }: History): boolean {
  return deleting && ((retain && mode === 'own') || deletion === undefined);
}

export async function beginDeletion(deps: Finalizer, request: SyncRequest, history: History): Promise<Result> {
  if (request.retain && request.mode === 'own') return finish(deps, request, history);
  return searchAgain({ ...history, deletion: 'DeletingLoadBalancers' }, deps.clock.now());
}

/** Moves a deletion on after a reconcile that gave `result`. */
export async function continueDeletion(
  deps: Finalizer,
  request: SyncRequest,
  plan: Plan,
  result: Result,
): Promise<Result> {
  const { history } = result;
  const deletion = nextPhase(history.deletion ?? 'DeletingLoadBalancers', plan, result.failed === true);
  const { createMayArriveUntil = 0, listedAfter } = history;
  if (deletion === 'Done' && listedAfter >= createMayArriveUntil) return finish(deps, request, history);
  if (deletion === 'Done') {
    const now = deps.clock.now();
    return now < createMayArriveUntil ? { history, requeueAt: createMayArriveUntil } : searchAgain(history, now);
  }
  if (deletion === 'Confirming') return searchAgain({ ...history, deletion }, deps.clock.now());
  return { ...result, history: { ...history, deletion } };
}

function searchAgain(history: History, now: number): Result {
  return { history: invalidateListing(history, now), requeueAt: now + SEARCH_DELAY_MS };
}

async function finish(deps: Finalizer, request: SyncRequest, history: History): Promise<Result> {
  const { source, desired, retain } = request;
  await confirmDependencies(deps, request);
  if (desired.ownedObjects && !retain) await syncOwnedObjects(deps.client, source, []);
  await releaseSource(deps, source);
  deps.log.info({ retained: retain }, 'removed the finalizer');
  return { history };
}

/** Takes our finalizer and conditions off a source that we no longer write to. It deletes nothing in the cloud. */
export async function releaseSource({ client, syncs, settings }: Finalizer, source: Source): Promise<void> {
  const mode = syncs.get(source)?.status?.mode ?? 'observe';
  const hasFinalizer = source.finalizers.includes(OUR_FINALIZER);
  // The chart gives the agent no right to write elsewhere. There, `lbwarden release` removes the finalizer.
  if ((mode === 'observe' && !hasFinalizer) || !mayWriteIn(settings, source.namespace)) return;
  const live = await getLive(client, source);
  await setFinalizer(client, source.deleting ? live : await removeConditions(client, source, live), false);
}
