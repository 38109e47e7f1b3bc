import type { Reason } from '../sources/description.ts';

export interface Verdict extends Reason {
  status: 'True' | 'False' | 'Unknown';
}

export interface Condition extends Verdict {
  type: string;
  lastTransitionTime: string;
  observedGeneration?: number;
}

/** Enough for a dozen faults, and far below what any schema allows. */
const LONGEST_MESSAGE = 4000;

export function conditionOf(conditions: Condition[] | undefined, type: string): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}

/** The time moves only with the status, so that an unchanged verdict gives an equal condition. */
export function toCondition(type: string, verdict: Verdict, before: Condition | undefined, now: number): Condition {
  const { status, reason, message } = verdict;
  const since = before?.status === status ? before.lastTransitionTime : `${new Date(now).toISOString().slice(0, 19)}Z`;
  return { type, status, reason, message: message.slice(0, LONGEST_MESSAGE), lastTransitionTime: since };
}
