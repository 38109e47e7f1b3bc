// Builds all that a reconcile writes to Kubernetes: the LoadBalancerSync, the patch of the source, and Events. Pure.
import type { KubeObject } from '../../model/object.ts';
import {
  conditionOf,
  type Condition,
  type ConditionState,
  type ManagedResources,
  type Reason,
  type SyncStatus,
} from '../../model/sync.ts';
import type { History } from '../history.ts';
import { nextManaged } from '../managed-resources.ts';
import { withoutParts } from '../observe/observe.ts';
import { locks } from '../plan/change-text.ts';
import { failureText, type ChangeResult } from '../plan/failures.ts';
import { afterChange, isRoutineLock, stateOf } from '../plan/traffic.ts';
import type { LoadBalancerPlan, Plan } from '../plan/types.ts';
import type { SyncRequest } from '../request.ts';
import { cloudStatusOf, wantedPaths } from './cloud-status.ts';
import { isFalse, readyState, servingState, syncedState, toCondition } from './conditions.ts';
import { transitions, writeEvents, type SourceEvent } from './events.ts';
import { sourcePatch, storedCondition, type SourcePatch } from './source-patch.ts';

/** IBM's longest lock and two of its slowest health checks. Until then, a write of ours explains an unknown health. */
const HEALTH_UNKNOWN_MS = 240_000;

export interface StatusInput {
  request: SyncRequest;
  plan: Plan;
  results: ChangeResult[];
  history: Pick<History, 'failures' | 'lockedAt'>;
  stored: SyncStatus | undefined;
  /** Absent for a source that is only observed. */
  live?: KubeObject;
  now: number;
}

export interface StatusUpdate {
  managed: ManagedResources;
  sync: SyncStatus;
  source?: SourcePatch;
  /** Sent whatever else can be written. */
  writeEvents: SourceEvent[];
  /** Sent once the LoadBalancerSync is written, as the next reconcile would repeat them otherwise. */
  transitionEvents: SourceEvent[];
}

export interface Status extends StatusUpdate {
  /** As the results have left them. */
  loadBalancers: LoadBalancerPlan[];
  failed: boolean;
  awaitsHealth: boolean;
}

export function buildStatus(input: StatusInput): Status {
  const { request, results, history, stored, live, now } = input;
  const loadBalancers = input.plan.loadBalancers.map((it) => afterResults(it, results));
  const isGone = (id: string): boolean =>
    results.some(
      ({ change, error }) =>
        change.action === 'delete-leftover' && change.leftover.id === id && !isFailure({ change, error }),
    );
  const plan = { ...input.plan, loadBalancers, leftovers: input.plan.leftovers.filter(({ id }) => !isGone(id)) };
  const was = (type: string): boolean => conditionOf(stored?.conditions, type)?.status === 'True';

  const failure = results.find(isFailure);
  const isChanging =
    now - history.lockedAt < HEALTH_UNKNOWN_MS || loadBalancers.some((it) => isRoutineLock(stateOf(it)));
  // Readiness is that of the read: the lock that our own write has just taken does not make a source unready.
  const created = input.plan.loadBalancers.map((it, index) => (it.actual ? it : (loadBalancers[index] ?? it)));
  const ready = readyState(request, created, wasReady(input));
  const serving = servingState(request, loadBalancers, was('Serving') && isChanging);
  const synced = failure
    ? isFalse({ reason: 'CloudError', message: failureText(failure) })
    : syncedState(request, plan, was('Synced'));
  const cloud = {
    ...cloudStatusOf(request, plan),
    failedChanges: history.failures.length > 0 ? history.failures : undefined,
  };
  const sync = syncStatus(
    request,
    { ...cloud, conditions: stored?.conditions ?? [] },
    { Ready: ready, Synced: synced, Serving: serving },
    now,
  );

  const patches = live && !request.deleting && !wouldWakeProvider(input, loadBalancers, ready);
  return {
    managed: nextManaged(request, loadBalancers),
    sync,
    source: patches ? sourcePatch(request, live, { plans: created, ready, now }) : undefined,
    writeEvents: writeEvents(results),
    transitionEvents: request.mode === 'observe' ? [] : transitions(stored, sync),
    loadBalancers,
    failed: failure !== undefined,
    awaitsHealth: loadBalancers.some((it) => awaitsHealth(it, live !== undefined)),
  };
}

/** Why the cloud was not read. `brief` says that it is likely to be read again within a minute or two. */
export type NotRead = Reason & { brief?: boolean };

/** For a reconcile that did not read the cloud. The rest of the status stays, but `Serving` stays only briefly. */
export function unsyncedStatus(
  request: SyncRequest,
  { brief, ...why }: NotRead,
  stored: SyncStatus | undefined,
  now: number,
): StatusUpdate {
  const unknown: ConditionState = { ...why, status: 'Unknown' };
  const kept = (type: string): ConditionState => conditionOf(stored?.conditions, type) ?? unknown;
  const states = { Ready: kept('Ready'), Synced: isFalse(why), Serving: brief ? kept('Serving') : unknown };
  const sync = syncStatus(request, stored ?? { conditions: [] }, states, now);
  const transitionEvents = request.mode === 'observe' ? [] : transitions(stored, sync);
  const retain = (request.desired.mode === 'own' && request.retain) || undefined;
  return { managed: { ...request.managed, retain }, sync, writeEvents: [], transitionEvents };
}

/** The agent may be uninstalled at any moment after a release, so this says nothing that could become untrue. */
export function releasedStatus(why: Reason, before: Condition[] | undefined, now: number): SyncStatus {
  const conditions = ['Ready', 'Synced', 'Serving'].map((type) =>
    toCondition(type, { ...why, status: type === 'Synced' ? 'False' : 'Unknown' }, conditionOf(before, type), now),
  );
  return { mode: 'observe', conditions };
}

function syncStatus(
  request: SyncRequest,
  base: Omit<SyncStatus, 'mode'>,
  states: Record<string, ConditionState>,
  now: number,
): SyncStatus {
  if (request.readOnly?.reason === 'Released') return releasedStatus(request.readOnly, base.conditions, now);
  const conditions = Object.entries(states).map(([type, state]) =>
    toCondition(type, state, conditionOf(base.conditions, type), now),
  );
  const { mode, fingerprint, source } = request;
  return { ...base, mode, fingerprint, sourceGeneration: source.generation || undefined, conditions };
}

/** A lock is no failure, and a leftover that somebody else uses is reported and left. */
function isFailure({ change, error }: Pick<ChangeResult, 'change' | 'error'>): boolean {
  return (
    error !== undefined && error.kind !== 'busy' && !(change.action === 'delete-leftover' && error.kind === 'refused')
  );
}

/** A rule write is done at once. A locking change stays in the list until its lock has ended. */
function afterResults(plan: LoadBalancerPlan, all: ChangeResult[]): LoadBalancerPlan {
  const results = all.filter(({ slot }) => slot === plan.slot);
  const last = results.at(-1);
  if (!last) return plan;
  if (last.created) return { ...plan, actual: { ...withoutParts(last.created), state: 'create_pending' } };
  const done = results.filter(({ change, error }) => !error && !locks(change)).map(({ change }) => change);
  let actual = plan.actual && done.reduce(afterChange, plan.actual);
  if (actual && locks(last.change) && (!last.error || last.error.kind === 'busy')) {
    const isDeleted = last.change.action === 'delete-load-balancer' && !last.error;
    actual = { ...actual, state: isDeleted ? 'delete_pending' : 'update_pending' };
  }
  return { ...plan, actual, changes: plan.changes.filter((change) => !done.includes(change)) };
}

/** The source's own status counts where the LoadBalancerSync has none, as that may have been lost. */
function wasReady({ request: { source }, stored, live }: StatusInput): boolean {
  const recorded = conditionOf(stored?.conditions, 'Ready')?.status ?? 'Unknown';
  if (recorded !== 'Unknown') return recorded === 'True';
  const own = live && storedCondition(source, live);
  return own ? own.status === 'True' : 'status' in source && 'ready' in source.status && source.status.ready;
}

/** While we hold a lock or are about to take one, the source is written only if its readiness has changed. */
function wouldWakeProvider(
  { request, live, results }: StatusInput,
  plans: LoadBalancerPlan[],
  ready: ConditionState,
): boolean {
  if (!request.desired.wakesMachines || !live) return false;
  const stored = storedCondition(request.source, live);
  const isNews = stored ? stored.status !== ready.status || stored.reason !== ready.reason : ready.status !== 'True';
  const willLock = !results.some(isFailure) && plans.some(({ due }) => due.some(locks));
  return !isNews && (willLock || plans.some((it) => isRoutineLock(stateOf(it))));
}

function awaitsHealth(plan: LoadBalancerPlan, writes: boolean): boolean {
  if (writes && plan.notes.some(({ reason }) => reason === 'LastHealthyMember' || reason === 'PoolKept')) return true;
  const paths = wantedPaths(plan).filter(({ counts }) => counts);
  const isInUse = (name: string): boolean => paths.some(({ pool }) => pool === name);
  return (
    plan.actual?.pools.some(
      ({ name, members }) => members.some(({ health }) => health === 'unknown') && isInUse(name),
    ) === true
  );
}
