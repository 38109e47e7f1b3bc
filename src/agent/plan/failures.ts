// Earlier failures are an input to the plan, so that one change that the cloud will not take holds up no other.
import type { Change, CloudError, Edit } from '../../cloud/driver.ts';
import type { LoadBalancerInfo } from '../../cloud/load-balancer.ts';
import { poolNamed } from '../../desired/load-balancer.ts';
import type { FailedChange } from '../../model/sync.ts';
import { changeText } from './change-text.ts';
import type { EditInput, LoadBalancerPlan, Note } from './types.ts';

/** IBM has answered 500 to a member that it cannot attach. After this many in a row, the other changes go first. */
const MOST_SERVER_ERRORS = 3;
/** On PowerVS, another try costs two writes and fails every machine in between. An edit of the listener is a new try. */
const LISTENER_RETRY_MS = 3_600_000;
/** Keeps the LoadBalancerSync small. A reconcile stops at far fewer refusals unless the cloud refuses every member. */
const MOST_REMEMBERED = 100;

export interface ChangeResult {
  slot: string;
  /** The name of the load balancer or leftover. */
  name: string;
  change: Change;
  /** The load balancer that it created. */
  created?: LoadBalancerInfo;
  error?: CloudError;
}

export function failureText({ name, change, error }: ChangeResult): string {
  const where = change.action === 'delete-leftover' ? '' : ` on ${name}`;
  return `Cannot ${changeText(change)}${where}: ${error?.message ?? ''}`;
}

function isStuck({ code, attempts }: FailedChange): boolean {
  return code === 500 && attempts >= MOST_SERVER_ERRORS;
}

/** `quota` stands for any 400, which is how IBM answers a rule past the quota. */
export function isRuleRefused(failures: FailedChange[]): 'quota' | 'other' | undefined {
  const failure = failures.find((it) => it.action === 'add-rule' && (it.code !== 500 || isStuck(it)));
  return failure && (failure.code === 400 ? 'quota' : 'other');
}

/** Puts last what keeps failing. Where a pool must not exist without its listener, it goes when that is refused. */
export function afterFailures(input: EditInput, planned: Edit[], notes: Note[]): { edits: Edit[]; retryAt?: number } {
  const { failures, desired, actual, now } = input;
  if (failures.length === 0) return { edits: planned };
  const failureOf = (edit: Edit): FailedChange | undefined =>
    failures.find(({ change }) => change === changeText(edit));
  let edits = planned;
  let retryAt: number | undefined;
  for (const edit of planned) {
    const failure = edit.action === 'create-listener' ? failureOf(edit) : undefined;
    const retryAfter = Date.parse(failure?.retryAfter ?? '');
    if (edit.action !== 'create-listener' || !failure || !(retryAfter > now)) continue;
    const { pool = '' } = edit.listener;
    notes.push({ reason: 'CloudError', message: failure.message, holds: true });
    retryAt = Math.min(retryAt ?? Infinity, retryAfter);
    edits = edits.filter((other) => other !== edit && poolOf(other) !== pool);
    if (poolNamed(actual, pool) && !poolNamed(desired, pool)?.api) edits = [{ action: 'delete-pool', pool }, ...edits];
  }
  const rank = (edit: Edit): number => Number([failureOf(edit) ?? []].flat().some(isStuck));
  return { edits: edits.toSorted((a, b) => rank(a) - rank(b)), retryAt };
}

function poolOf(edit: Edit): string | undefined {
  if (edit.action === 'create-pool') return edit.pool.name;
  return 'pool' in edit ? edit.pool : undefined;
}

/** The failures that the next plan takes: the new ones, and earlier ones of changes that are still to be made. */
export function nextFailures(
  before: FailedChange[],
  plans: LoadBalancerPlan[],
  results: ChangeResult[],
  now: number,
): FailedChange[] {
  const planOf = (slot: string): LoadBalancerPlan | undefined => plans.find((plan) => plan.slot === slot);
  // Only one rule's refusal is remembered for a load balancer, and any later rule write replaces it.
  const isAbout = (failure: FailedChange, slot: string, change: Change): boolean =>
    failure.slot === slot &&
    failure.action === change.action &&
    (change.action === 'add-rule' || failure.change === changeText(change));
  const standing = before.filter((failure) => {
    if (results.some(({ slot, change, error }) => isAbout(failure, slot, change) && (!error || isLasting(error))))
      return false;
    const plan = planOf(failure.slot);
    // A load balancer whose creation arrived late may be what kept a leftover from being deleted.
    if (failure.action === 'delete-leftover')
      return results.every(({ change }) => change.action !== 'delete-load-balancer');
    if (Date.parse(failure.retryAfter ?? '') > now) return true;
    return plan?.changes.some((change) => isAbout(failure, plan.slot, change));
  });
  const added = results.flatMap((result): FailedChange[] => {
    const { slot, change, error } = result;
    if (!error || !isLasting(error)) return [];
    const code = error.status ?? 0;
    const earlier = before.find((failure) => isAbout(failure, slot, change) && failure.code === code);
    const costly =
      change.action === 'create-listener' &&
      (code === 400 || code === 409) &&
      planOf(slot)?.desired?.poolsNeedListeners;
    return [
      {
        slot,
        action: change.action,
        change: changeText(change),
        message: failureText(result),
        code,
        attempts: code === 500 ? Math.min((earlier?.attempts ?? 0) + 1, MOST_SERVER_ERRORS) : 1,
        retryAfter: costly ? new Date(now + LISTENER_RETRY_MS).toISOString() : undefined,
      },
    ];
  });
  return [...added, ...standing]
    .slice(0, MOST_REMEMBERED)
    .sort((a, b) => (a.slot + a.change < b.slot + b.change ? -1 : 1));
}

/** A lock, a throttle or a lost reply says nothing about the change itself. */
function isLasting({ kind, status }: CloudError): boolean {
  return kind === 'refused' || status === 500;
}
