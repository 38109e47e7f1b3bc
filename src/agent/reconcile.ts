// One reconcile of one source: desired state, observe, plan, apply, status.
import { CloudError, type Caller, type CloudDriver } from '../cloud/driver.ts';
import { conditionOf } from '../model/sync.ts';
import { OUR_FINALIZER } from '../model/names.ts';
import { afterApply, lockNotBefore, searchFor, type History } from './history.ts';
import { apply, confirmPlan } from './apply.ts';
import { driverFor } from './clouds.ts';
import type { Dependencies } from './dependencies.ts';
import { beginDeletion, continueDeletion, isDeletionBeginning, releaseSource } from './finalize.ts';
import { observe, type Observed } from './observe/observe.ts';
import { nextFailures } from './plan/failures.ts';
import { planSource } from './plan/plan.ts';
import type { Plan } from './plan/types.ts';
import type { SyncRequest } from './request.ts';
import { resultOf, type Result } from './requeue.ts';
import { buildStatus } from './status/build.ts';
import { reportUnsynced, writeStatus } from './status/write.ts';

export interface Reads {
  caller: Caller;
  /** Set for a resync, which may take what it can from listings begun after this time (epoch milliseconds). */
  listedAfter?: number;
}

/** Rejects only before it has changed anything in the cloud. Every later failure is in the result. */
export async function reconcile(
  deps: Dependencies,
  asked: SyncRequest,
  before: History,
  reads: Reads = { caller: { namespace: asked.source.namespace, priority: 'change' } },
): Promise<Result> {
  const { clock, claims, clouds, syncs } = deps;
  const { paused } = asked.desired;
  if (paused) {
    await reportUnsynced(deps, asked, { reason: 'Paused', message: paused.message });
    return { history: before, requeueAt: paused.until };
  }
  const released = asked.readOnly?.reason === 'Released' ? asked.readOnly : undefined;
  if (released ?? asked.desired.mode === 'observe') await releaseSource(deps, asked.source);
  if (released) {
    await reportUnsynced(deps, asked, released);
    return { history: before };
  }
  if (isDeletionBeginning(asked, before)) return beginDeletion(deps, asked, before);
  const region = driverFor(clouds, asked.desired);
  if ('reason' in region) {
    await reportUnsynced(deps, asked, asked.readOnly ?? region);
    return { history: before };
  }

  const driver = region.as(reads.caller);
  const isResync = reads.listedAfter !== undefined && !asked.deleting;
  const atRest = isResync
    ? await planAtRest(deps, region.as(reads.caller, reads.listedAfter), asked, before)
    : undefined;
  if (isResync && !atRest) reads.caller.priority = 'change';
  const observed = atRest?.observed ?? (await observe(driver, asked, claims, searchFor(before, asked, clock.now())));
  const confirmed = await confirmPlan(
    deps,
    asked,
    (request) => atRest?.plan ?? planSource({ request, observed, failures: before.failures, now: clock.now() }),
  );
  const { request, plan } = confirmed;
  const applied = await apply(deps, driver, confirmed, lockNotBefore(before, request, plan));

  const now = clock.now();
  const failures = nextFailures(before.failures, plan.loadBalancers, applied.results, now);
  const history = { ...afterApply(before, { observed, plan }, applied.results, now), failures };
  const status = buildStatus({ request, plan, ...applied, history, stored: syncs.get(request.source)?.status, now });
  const written = await writeStatus(deps, request, status, applied.live);

  const result = resultOf({ request, status, applied, written, history, now });
  return request.deleting && request.mode === 'own' ? continueDeletion(deps, request, plan, result) : result;
}

/**
 * Plans on what may partly come from listings. Undefined if that plan would write or turn a condition, as neither may
 * rest on a listing: the source is then read afresh.
 */
async function planAtRest(
  { claims, clock, syncs }: Dependencies,
  listed: CloudDriver,
  request: SyncRequest,
  history: History,
): Promise<{ observed: Observed; plan: Plan } | undefined> {
  const observed = await observe(listed, request, claims, searchFor(history, request, clock.now())).catch(
    (error: unknown) => {
      // A load balancer was deleted after it was listed.
      if (error instanceof CloudError && error.status === 404) return undefined;
      throw error;
    },
  );
  if (!observed) return undefined;
  const now = clock.now();
  const plan = planSource({ request, observed, failures: history.failures, now });
  const hasFinalizer = request.source.finalizers.includes(OUR_FINALIZER);
  const writes =
    plan.leftovers.length > 0 ||
    plan.loadBalancers.some(({ due }) => due.length > 0) ||
    (plan.finalizer ?? hasFinalizer) !== hasFinalizer;
  if (writes && request.mode !== 'observe') return undefined;
  const stored = syncs.get(request.source)?.status;
  const { conditions } = buildStatus({ request, plan, results: [], history, stored, now }).sync;
  const turns = conditions.some(
    ({ type, status }) => (conditionOf(stored?.conditions, type)?.status ?? status) !== status,
  );
  return turns ? undefined : { observed, plan };
}
