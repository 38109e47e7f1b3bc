import type { CloudDriver } from '../../cloud/driver.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { InventoryCache } from '../../kube/inventory-cache.ts';
import type { Source } from '../../desired/sources.ts';
import type { Log } from '../../telemetry/log.ts';
import type { Claims } from '../claims.ts';
import type { Ledger } from '../ledger.ts';
import type { AgentMetrics } from '../metrics.ts';
import type { Description, SourceSettings } from '../sources/description.ts';
import type { SyncStore } from '../status/sync-store.ts';
import type { Clouds } from '../survey/survey.ts';
import type { Setbacks } from './setbacks.ts';

/** What all passes of one term as leader share. */
export interface AgentContext {
  client: KubeClient;
  cache: InventoryCache;
  syncs: SyncStore;
  claims: Claims;
  clouds: Clouds;
  settings: SourceSettings;
  metrics: AgentMetrics;
  log: Log;
  /** Aborts when this process must stop writing. */
  leading: AbortSignal;
}

/** What a source's passes hand on to each other. Losing it costs reads, never correctness. */
export interface Memory {
  /** A listing of the region begun before this time may lack something of ours. */
  unsureSince: number;
  /** The region has been searched for all that bears the mark, and nothing was left over. */
  swept: boolean;
  /** The uid of the LoadBalancerSync that the last pass had. */
  syncUid?: string;
  /** Whether the last pass saw that the load balancers are to go. */
  ending: boolean;
  /** A ledger that the API server has not taken. */
  unsaved?: Ledger;
  setbacks: Setbacks;
}

/** Something of ours may be in the cloud unseen, so the next search and sweep start afresh. */
export function doubt(memory: Memory): void {
  memory.unsureSince = Date.now();
  memory.swept = false;
}

export interface Pass extends AgentContext {
  source: Source;
  description: Description;
  fingerprint: string;
  /** Whether the caches still give this description. */
  isCurrent(): boolean;
  memory: Memory;
  /** The last pass did not fail. */
  firstTry: boolean;
}

/** When to look again, besides the resync. */
export interface Outcome {
  /** Load balancers that are locked, with their state. A change of any is the time for the next pass. */
  awaited?: { driver: CloudDriver; states: Map<string, string> };
  /** The cloud will move on by itself, unseen: a member will turn healthy. */
  watchful?: boolean;
  /** In epoch milliseconds. */
  resumeAt?: number;
  failed?: boolean;
}
