import type { Change, CloudDriver } from '../../cloud/driver.ts';
import type { ActualLoadBalancer, Summary } from '../../cloud/load-balancer.ts';
import type { Ledger } from '../ledger.ts';
import type { Note, WantedLoadBalancer } from '../planner/wanted.ts';
import type { Description, Reason } from '../sources/description.ts';

/** One load balancer of a source: what is there, and what to do about it. */
export interface Surveyed {
  slot: string;
  name: string;
  /** False for one of ours that the spec no longer asks for. */
  wanted: boolean;
  /** Absent when there is none that we may call this source's. */
  actual?: ActualLoadBalancer;
  /** What the plan aims at. Absent when none was made. */
  planned?: WantedLoadBalancer;
  resourceGroupId?: string;
  changes: Change[];
  notes: Note[];
  /** Why it is left as it is. */
  problem?: Reason;
}

export interface SurveyInput {
  description: Description;
  driver: CloudDriver;
  ledger: Ledger;
  /** Every mark of this source starts with it. */
  prefix: string;
  /** A search of the region may use a listing begun after this time. */
  notBefore: number;
  /** Search the region for our mark even when every wanted load balancer is found by its id. */
  thorough: boolean;
  /** Whether another source has the better claim to one of the provider's load balancers. */
  claimedElsewhere: (id: string) => boolean;
}

export function leftAlone({ slot, name }: WantedLoadBalancer, problem?: Reason, actual?: ActualLoadBalancer): Surveyed {
  return { slot, name, wanted: true, actual, changes: [], notes: [], problem };
}

/** Where its parts do not matter, or are not this source's to see. */
export function withoutParts(summary: Summary): ActualLoadBalancer {
  return { ...summary, pools: [], listeners: [], securityGroups: [] };
}

export async function getAll(driver: CloudDriver, ids: (string | undefined)[]): Promise<Summary[]> {
  const distinct = [...new Set(ids)].filter((id) => id !== undefined);
  return (await Promise.all(distinct.map((id) => driver.get(id)))).filter((summary) => summary !== undefined);
}

/** With a custom DNS name as the endpoint, any of the load balancers may be the one behind it. */
export function endpointPortOn(summary: Summary, all: Summary[], { endpoint }: Description): number | undefined {
  const front = all.find(({ hostname }) => hostname === endpoint?.published);
  return front && front.id !== summary.id ? undefined : endpoint?.port;
}
