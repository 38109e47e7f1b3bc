// The conditions Ready, Serving and Synced. Pure.
import { isCloudHostname } from '../../model/hostname.ts';
import type { Condition, ConditionState, Reason } from '../../model/sync.ts';
import { counted } from '../../model/text.ts';
import { isBusy, isRoutineLock, MISSING, pathText, stateOf } from '../plan/traffic.ts';
import type { LoadBalancerPlan, Plan } from '../plan/types.ts';
import type { SyncRequest } from '../request.ts';
import { notesOf, wantedPaths } from './cloud-status.ts';

/** Enough for a dozen faults, and far below what any schema allows. */
const LONGEST_MESSAGE = 4000;
const MOST_NAMED_PORTS = 5;
/** The reason for `Ready=False` by the state of a load balancer, the worst first. */
const NOT_READY = new Map([
  ['failed', 'Failed'],
  ['delete_pending', 'Deleting'],
  [MISSING, 'Missing'],
  ['create_pending', 'Creating'],
]);
const DELETING: Reason = { reason: 'Deleting', message: 'The load balancers are being deleted' };

export function isFalse({ reason, message }: Reason): ConditionState {
  return { status: 'False', reason, message };
}

/** The time moves only with the status, so that an unchanged state gives an equal condition. */
export function toCondition(
  type: string,
  state: ConditionState,
  before: Condition | undefined,
  now: number,
): Condition {
  const { status, reason, message } = state;
  const since = before?.status === status ? before.lastTransitionTime : `${new Date(now).toISOString().slice(0, 19)}Z`;
  return { type, status, reason, message: message.slice(0, LONGEST_MESSAGE), lastTransitionTime: since };
}

export function readyState(
  { deleting }: Pick<SyncRequest, 'deleting'>,
  plans: LoadBalancerPlan[],
  wasReady: boolean,
): ConditionState {
  if (deleting) return isFalse(DELETING);
  const wanted = plans.filter(({ desired }) => desired);
  if (wanted.length === 0) return isFalse({ reason: 'Missing', message: 'The spec lists no load balancer' });
  // A retained public load balancer must not be published for a new source that asks for a private one.
  const unfit = wanted.find(({ problem }) => problem?.reason === 'InvalidSpec')?.problem;
  if (unfit && !wasReady) return isFalse(unfit);
  const inactive = wanted.filter((it) => stateOf(it) !== 'active');
  const down = inactive.filter((it) => !isRoutineLock(stateOf(it)));
  if (inactive.length === 0 || (wasReady && down.length === 0)) {
    return { status: 'True', reason: 'Active', message: 'Every load balancer is active' };
  }
  const worst = [...NOT_READY].find(([state]) => down.some((it) => stateOf(it) === state));
  const named = (down.length > 0 ? down : inactive).map((it) => `Load balancer ${it.name} is ${stateOf(it)}`);
  return isFalse({ reason: worst?.[1] ?? 'Pending', message: named.join('; ') });
}

/** `staysServing`: it was serving, and a recent write explains why some members' health is not known. */
export function servingState(
  { deleting, desired, source }: SyncRequest,
  plans: LoadBalancerPlan[],
  staysServing: boolean,
): ConditionState {
  if (deleting) return isFalse(DELETING);
  // The parts of another source's load balancer are not read.
  const unread = plans.find(
    ({ actual, compared, problem }) => actual?.listeners.length === 0 && !compared && problem,
  )?.problem;
  if (unread) return { status: 'Unknown', ...unread };
  const broken = plans.flatMap((plan) =>
    wantedPaths(plan)
      .filter(({ counts }) => counts)
      .flatMap((path, index) => {
        // A load balancer that is not active is named once, and not for each of its ports.
        if (!path.broken || (path.broken.reason === 'NotActive' && index > 0)) return [];
        return {
          reason: path.broken.reason,
          message: `${pathText(path)} of load balancer ${plan.name} does not serve: ${path.broken.message}`,
        };
      }),
  );
  const down = broken.filter(({ reason }) => reason !== 'Pending');
  if (down[0]) {
    const messages = down.slice(0, MOST_NAMED_PORTS).map(({ message }) => message);
    if (down.length > MOST_NAMED_PORTS) messages.push(`The status shows ${down.length - MOST_NAMED_PORTS} more`);
    // A cluster's machines are deleted before its load balancers, which is no outage.
    const isTeardown = source.deleting || desired.parentDeleting === true;
    return isFalse({ reason: isTeardown ? DELETING.reason : down[0].reason, message: messages.join('. ') });
  }
  // The other load balancers may serve, and the lost one may have left the spec, but clients still dial its host name.
  const host = desired.mode === 'own' ? desired.endpoint?.published : undefined;
  if (host && isCloudHostname(host) && !plans.some(({ actual }) => actual?.hostname === host))
    return isFalse({ reason: 'NotActive', message: `The load balancer of the endpoint ${host} no longer exists` });
  if (broken[0] && !staysServing) return isFalse(broken[0]);
  if (!plans.some((it) => it.desired))
    return isFalse({ reason: 'NotActive', message: 'The spec lists no load balancer' });
  return {
    status: 'True',
    reason: 'Serving',
    message: 'Clients can reach a healthy member through every listener that has backends',
  };
}

export function syncedState(request: SyncRequest, plan: Plan, wasSynced: boolean): ConditionState {
  const { readOnly, desired, deleting, mode } = request;
  const plans = plan.loadBalancers;
  if (readOnly) return isFalse(readOnly);
  if (desired.errors.length > 0 && !deleting)
    return isFalse({ reason: 'InvalidSpec', message: desired.errors.join('; ') });
  const problem = plan.blocked ?? plans.find((it) => it.problem)?.problem;
  if (problem) return isFalse(problem);

  const changes = plans.flatMap((it) => it.changes).length + plan.leftovers.length;
  if (changes > 0 && mode === 'observe') {
    return isFalse({ reason: 'Drifted', message: `The cloud differs from the spec by ${counted(changes, 'change')}` });
  }
  const reason = deleting ? 'Deleting' : 'Syncing';
  const failed = plans.find((it) => stateOf(it) === 'failed' && it.desired);
  if (failed)
    return isFalse({ reason: 'Failed', message: `Load balancer ${failed.name} has failed and accepts no changes` });
  if (changes > 0) return isFalse({ reason, message: `${counted(changes, 'change')} still to be made` });

  const notes = notesOf(plans);
  const held = notes.find(({ holds }) => holds);
  if (held) return isFalse(held);
  // Our last write is done only when its lock ends; a lock that IBM takes for itself changes nothing.
  const busy = plans.find((it) => isBusy(stateOf(it)));
  if (busy && (!wasSynced || deleting))
    return isFalse({ reason, message: `Load balancer ${busy.name} is ${stateOf(busy)}` });
  if (deleting) return isFalse(DELETING);
  const aside = notes[0] ? `, with ${counted(notes.length, 'note')}. ${notes[0].message}` : '';
  return { status: 'True', reason: 'Synced', message: `The cloud matches the spec${aside}` };
}
