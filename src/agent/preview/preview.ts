// What the agent would do, found by the agent's own observer and planner. Nothing here writes.
import pMap from 'p-map';
import { CloudError, type CloudDriver } from '../../cloud/driver.ts';
import type { SecurityGroup } from '../../cloud/load-balancer.ts';
import type { ObjectKey } from '../../model/object.ts';
import type { AgentMode, LoadBalancerStatus } from '../../model/sync.ts';
import { driverFor, type Clouds } from '../clouds.ts';
import { observe, type Observed } from '../observe/observe.ts';
import { changeText } from '../plan/change-text.ts';
import type { PlanInput } from '../plan/plan.ts';
import type { SyncRequest } from '../request.ts';
import { loadBalancerStatus } from '../status/cloud-status.ts';
import { changePreview, type ChangePreview } from './changes.ts';
import { requestIn, type Fleet } from './fleet.ts';
import { planForward, type Forecast } from './forward.ts';
import { assumeServices, NewNodePorts } from './node-ports.ts';
import { portChanges, type PortChange } from './ports.ts';

/** Each source makes several calls at once, so more than this would only be throttled. */
export const PARALLEL_SOURCES = 4;

export interface LoadBalancerPreview extends LoadBalancerStatus {
  changes: ChangePreview[];
  ports: PortChange[];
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
  /** Writes that lock a load balancer, in all stages. */
  writes: number;
}

/** Why the agent leaves the cloud as it is, whatever it finds there. Each says how to change that. */
function whyHeld({ desired, readOnly, deleting }: SyncRequest): string[] {
  return [
    desired.mode === 'observe' &&
      'It is only observed; annotate it with lbwarden.dev/sync=manage to have these changes made',
    readOnly?.message,
    desired.paused && `${desired.paused.message}, so these changes wait`,
    ...(deleting ? [] : desired.errors),
  ].filter((reason) => typeof reason === 'string');
}

/** A cloud that cannot be read gives a preview with `error`. */
export async function previewSource(fleet: Fleet, clouds: Clouds, request: SyncRequest): Promise<SourcePreview> {
  const { claims, readAt } = fleet;
  const driver = driverFor(clouds, request.desired);
  if ('reason' in driver) return { ...emptyPreview(request), error: driver.message };
  try {
    const search = { wholeRegion: needsSearch(fleet, request), listedAfter: readAt - 1, now: readAt };
    return await previewObserved(fleet, driver, request, await observe(driver, request, claims, search));
  } catch (error) {
    if (!(error instanceof CloudError)) throw error;
    return { ...emptyPreview(request), error: error.message };
  }
}

/**
 * Listing a region takes a call for each 100 load balancers. All sources of a whole fleet share one listing. A single
 * source can do without it once the agent, which has searched and recorded what it found, has nothing left to do.
 */
function needsSearch(fleet: Fleet, { source, deleting }: SyncRequest): boolean {
  return 'objects' in fleet || deleting || fleet.syncs.get(source)?.status?.pendingChanges !== 0;
}

/** In the order of the fleet's requests. A control plane is planned with the node port Services that the agent creates first. */
export async function previewSources(fleet: Fleet, clouds: Clouds): Promise<SourcePreview[]> {
  const nodePorts = new NewNodePorts();
  const requests = fleet.requests.map((request) => {
    const assumed = assumeServices(fleet, request.desired.ownedObjects ?? [], nodePorts);
    return (assumed ? requestIn(fleet, request.source) : undefined) ?? request;
  });
  const previews = await pMap(requests, (it) => previewSource(fleet, clouds, it), { concurrency: PARALLEL_SOURCES });
  return previews.map((it, index) => (requests[index] === fleet.requests[index] ? it : nodePorts.hideIn(it)));
}

export function planInput({ syncs, readAt }: Fleet, request: SyncRequest, observed: Observed): PlanInput {
  return { request, observed, failures: syncs.get(request.source)?.status?.failedChanges ?? [], now: readAt };
}

/** The preview of load balancers that have been found already. It may throw a CloudError. */
export async function previewObserved(
  fleet: Fleet,
  driver: CloudDriver,
  request: SyncRequest,
  observed: Observed,
): Promise<SourcePreview> {
  const { plan, forecasts } = planForward(planInput(fleet, request, observed), await groupsToAttach(driver, observed));
  const loadBalancers = await Promise.all(forecasts.map((it) => loadBalancerPreview(driver, request, it)));
  const preview = emptyPreview(request);
  return {
    ...preview,
    held: plan.blocked ? [...preview.held, plan.blocked.message] : preview.held,
    loadBalancers,
    leftovers: plan.leftovers.map((leftover) => changeText({ action: 'delete-leftover', leftover })),
    writes: loadBalancers.flatMap(({ changes }) => changes).filter(({ locks }) => locks).length,
  };
}

function emptyPreview(request: SyncRequest): SourcePreview {
  const { kind, namespace, name } = request.source;
  const { mode } = request;
  return { kind, namespace, name, mode, held: whyHeld(request), loadBalancers: [], leftovers: [], writes: 0 };
}

/** Their rules say who can connect afterwards. A driver reads them with a load balancer, so it is told that they are attached. */
async function groupsToAttach(driver: CloudDriver, { loadBalancers }: Observed): Promise<SecurityGroup[]> {
  const reads = loadBalancers.map(async ({ actual, site }) => {
    const securityGroupIds = site?.securityGroupIds.filter((id) => !actual?.securityGroupIds.includes(id)) ?? [];
    if (!actual || securityGroupIds.length === 0) return [];
    return (await driver.read({ ...actual, securityGroupIds })).securityGroups;
  });
  return [...new Map((await Promise.all(reads)).flat().map((group) => [group.id, group])).values()];
}

async function loadBalancerPreview(
  driver: CloudDriver,
  { desired }: SyncRequest,
  forecast: Forecast,
): Promise<LoadBalancerPreview> {
  const { first, last, steps } = forecast;
  const deleted = first.actual && !last.actual ? await driver.read(first.actual) : undefined;
  const notes = [first, last].flatMap(({ problem, notes }) => [...(problem ? [problem] : []), ...notes]);
  return {
    ...loadBalancerStatus(first),
    changes: steps.map(({ change, before, stage }) => changePreview(change, before, desired.backends.all, stage)),
    ports: portChanges(forecast, deleted),
    notes: [...new Set(notes.map(({ message }) => message))],
  };
}
