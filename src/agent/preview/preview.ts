// What the agent would do, found by the agent's own observer and planner. Nothing here writes.
import { CloudError } from '../../cloud/driver.ts';
import type { ObjectKey } from '../../model/object.ts';
import type { AgentMode, LoadBalancerStatus } from '../../model/sync.ts';
import { driverFor, type Clouds } from '../clouds.ts';
import { observe } from '../observe/observe.ts';
import { changeText, locks } from '../plan/change-text.ts';
import { planSource } from '../plan/plan.ts';
import type { LoadBalancerPlan } from '../plan/types.ts';
import type { SyncRequest } from '../request.ts';
import { loadBalancerStatus } from '../status/cloud-status.ts';
import type { Fleet } from './fleet.ts';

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

export { readFleet } from './fleet.ts';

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
