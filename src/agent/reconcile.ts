// One reconcile of one source: desired state, observe, plan, apply, status.
import type { Reason } from '../model/sync.ts';
import { apply } from './apply.ts';
import { driverFor } from './clouds.ts';
import { confirmPlan } from './confirm.ts';
import type { Dependencies } from './dependencies.ts';
import {
  addFinalizer,
  beginDeletion,
  continueDeletion,
  isDeletionBeginning,
  lacksFinalizer,
  releaseSource,
} from './finalize.ts';
import { afterApply, lockNotBefore, searchFor, type History } from './history.ts';
import { observe } from './observe/observe.ts';
import { nextFailures } from './plan/failures.ts';
import { planSource } from './plan/plan.ts';
import type { Plan } from './plan/types.ts';
import type { SyncRequest } from './request.ts';
import { resultOf, type Result } from './requeue.ts';
import { planResync, type Reads } from './resync-plan.ts';
import { buildStatus } from './status/build.ts';
import { reportUnsynced, writeStatus } from './status/write.ts';

/** Rejects only before it has changed anything in the cloud. Every later failure is in the result. */
export async function reconcile(
  deps: Dependencies,
  asked: SyncRequest,
  before: History,
  reads: Reads,
): Promise<Result> {
  const { clock, claims, clouds, syncs } = deps;
  const { desired, readOnly, source } = asked;
  const { paused, released } = whyStopped(asked);
  const stopped = paused ?? released;
  if (!paused && (released ?? desired.mode === 'observe')) await releaseSource(deps, source);
  if (!stopped && isDeletionBeginning(asked, before)) return beginDeletion(deps, asked, before);
  const region = stopped ?? driverFor(clouds, desired);
  if ('reason' in region) {
    await reportUnsynced(deps, asked, paused ?? readOnly ?? region);
    return { history: before, requeueAt: desired.paused?.until };
  }

  const driver = region.as(reads.caller);
  const resync = await planResync(deps, region, asked, { ...reads, history: before });
  const observed = resync?.observed ?? (await observe(driver, asked, claims, searchFor(before, asked, clock.now())));

  const planFor = (request: SyncRequest): Plan =>
    resync?.plan ?? planSource({ request, observed, failures: before.failures, now: clock.now() });
  const draft = planFor(asked);
  if (lacksFinalizer(asked, draft)) return addFinalizer(deps, { request: asked, observed, plan: draft }, before);
  const confirmed = await confirmPlan(deps, asked, draft, planFor);
  const { request, plan } = confirmed;

  const applied = await apply(deps, driver, confirmed, lockNotBefore(before, request, plan));

  const now = clock.now();
  const failures = nextFailures(before.failures, plan.loadBalancers, applied.results, now);
  const history = { ...afterApply(before, { request, observed, plan }, applied.results, now), failures };
  const status = buildStatus({ request, plan, ...applied, history, stored: syncs.get(source)?.status, now });
  const written = await writeStatus(deps, request, status, applied.live);

  const result = resultOf({ request, status, applied, written, history, now });
  return request.deleting && request.mode === 'own' ? continueDeletion(deps, request, plan, result) : result;
}

function whyStopped({ desired, readOnly }: SyncRequest): { paused?: Reason; released?: Reason } {
  return {
    paused: desired.paused && { reason: 'Paused', message: desired.paused.message },
    released: readOnly?.reason === 'Released' ? readOnly : undefined,
  };
}
