// One reconcile of one source: desired state, observe, plan, apply, status.
import { afterApply, lockNotBefore, searchFor, type History } from './history.ts';
import { apply, confirmPlan } from './apply.ts';
import { driverFor } from './clouds.ts';
import type { Dependencies } from './dependencies.ts';
import { beginDeletion, continueDeletion, isDeletionBeginning, releaseSource } from './finalize.ts';
import { observe } from './observe/observe.ts';
import { nextFailures } from './plan/failures.ts';
import { planSource } from './plan/plan.ts';
import type { SyncRequest } from './request.ts';
import { resultOf, type Result } from './requeue.ts';
import { buildStatus } from './status/build.ts';
import { reportUnsynced, writeStatus } from './status/write.ts';

/** Rejects only before it has changed anything in the cloud. Every later failure is in the result. */
export async function reconcile(deps: Dependencies, asked: SyncRequest, before: History): Promise<Result> {
  const { clock, claims, clouds, syncs } = deps;
  const { paused } = asked.desired;
  if (paused) {
    await reportUnsynced(deps, asked, { reason: 'Paused', message: paused.message });
    return { history: before, requeueAt: paused.until };
  }
  if (asked.readOnly?.reason === 'Released' || asked.desired.mode === 'observe')
    await releaseSource(deps, asked.source);
  if (isDeletionBeginning(asked, before)) return beginDeletion(deps, asked, before);
  const driver = driverFor(clouds, asked.desired);
  if ('reason' in driver) {
    await reportUnsynced(deps, asked, asked.readOnly ?? driver);
    return { history: before };
  }

  const observed = await observe(driver, asked, claims, searchFor(before, asked, clock.now()));
  const confirmed = await confirmPlan(deps, asked, (request) =>
    planSource({ request, observed, failures: before.failures, now: clock.now() }),
  );
  const { request, plan } = confirmed;
  const applied = await apply(deps, driver, confirmed, lockNotBefore(before, request, plan));

  const now = clock.now();
  const failures = nextFailures(before.failures, plan.loadBalancers, applied.results, now);
  const history = { ...afterApply(before, { observed, plan }, applied.results, now), failures };
  const status = buildStatus({ request, plan, ...applied, history, stored: syncs.get(request.source)?.status, now });
  const written = await writeStatus(deps, request, status, applied.live);

  const result = resultOf({ request, driver, status, applied, written, history, now });
  return request.deleting && request.mode === 'own' ? continueDeletion(deps, request, plan, result) : result;
}
