import type { KubeClient } from '../kube/client.ts';
import type { InventoryCache } from '../kube/inventory-cache.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Log } from '../telemetry/log.ts';
import type { Clouds } from './clouds.ts';
import type { AgentMetrics } from './metrics.ts';
import type { Claims } from './observe/claims.ts';
import type { RequestSettings } from './request.ts';
import type { SyncStore } from './status/sync-store.ts';

/** The clients and caches of one term as leader. Each step of a reconcile picks those that it needs. */
export interface Dependencies extends RequestSettings {
  client: KubeClient;
  cache: InventoryCache;
  syncs: SyncStore;
  claims: Claims;
  clouds: Clouds;
  clock: Clock;
  metrics: AgentMetrics;
  log: Log;
  /** Aborts when this process must stop writing. */
  leading: AbortSignal;
}
