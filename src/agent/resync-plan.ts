// A resync reads what it can from the region's listings, which is enough as long as it finds nothing to do.
import { CloudError, type Caller, type CloudDriver } from '../cloud/driver.ts';
import { OUR_FINALIZER } from '../model/names.ts';
import { conditionOf } from '../model/sync.ts';
import type { Dependencies } from './dependencies.ts';
import { searchFor, type History } from './history.ts';
import { observe, type Observed } from './observe/observe.ts';
import { planSource } from './plan/plan.ts';
import type { Plan } from './plan/types.ts';
import type { SyncRequest } from './request.ts';
import { buildStatus } from './status/build.ts';

export interface Reads {
  caller: Caller;
  /** Set for a resync, which may take what it can from listings begun after this time (epoch milliseconds). */
  listedAfter?: number;
}

export interface ResyncPlan {
  observed: Observed;
  plan: Plan;
}

type Planner = Pick<Dependencies, 'claims' | 'clock' | 'syncs'>;

/**
 * Undefined unless this is a resync that neither writes to the cloud nor changes a condition's status, as neither may
 * rest on a listing. The source is then read afresh, with the priority of a change.
 */
export async function planResync(
  deps: Planner,
  region: CloudDriver,
  request: SyncRequest,
  { history, caller, listedAfter }: Reads & { history: History },
): Promise<ResyncPlan | undefined> {
  if (listedAfter === undefined || request.deleting) return undefined;
  const planned = await planOnListings(deps, region.as(caller, listedAfter), request, history);
  if (!planned) caller.priority = 'change';
  return planned;
}

async function planOnListings(
  { claims, clock, syncs }: Planner,
  listed: CloudDriver,
  request: SyncRequest,
  history: History,
): Promise<ResyncPlan | undefined> {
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
  const changesStatus = conditions.some(
    ({ type, status }) => (conditionOf(stored?.conditions, type)?.status ?? status) !== status,
  );
  return changesStatus ? undefined : { observed, plan };
}
