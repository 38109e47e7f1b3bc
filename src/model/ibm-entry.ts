// One load balancer entry of an IBM cluster, in any of the provider's schemas.
import {
  capped,
  each,
  fields,
  integer,
  nonZero,
  reference,
  references,
  text,
  type Fields,
  type Reference,
} from './json.ts';
import { parseSelector, type Selector } from './selector.ts';

export interface Listener {
  field: string;
  port: number;
  /** As written. Absent means tcp. */
  protocol: string | undefined;
  defaultPoolName: string | undefined;
  selector: Selector | undefined;
}

export interface HealthMonitor {
  type: string;
  delay: number;
  timeout: number;
  retries: number;
  port: number | undefined;
  urlPath: string | undefined;
}

export interface BackendPool {
  field: string;
  name: string | undefined;
  algorithm: string;
  protocol: string;
  monitor: HealthMonitor;
}

export interface LoadBalancerEntry {
  /** The object that holds `name`: in the union shape, the entry's `provision` or `reference`. */
  field: string;
  name: string | undefined;
  id: string | undefined;
  /** It points to a load balancer that exists already. */
  reference: boolean;
  /** As the spec asks. Without `spec.network` the VPC provider builds a public one regardless. */
  public: boolean;
  listeners: readonly Listener[];
  /** `additionalListeners` is there, even if empty. */
  listsListeners: boolean;
  pools: readonly BackendPool[];
  subnets: readonly Reference[];
  securityGroups: readonly Reference[];
}

/** Of one entry, and as many pools: a hundred times IBM's quota. The schemas set no bound, so this one bounds memory. */
export const MAX_LISTENERS = 1000;
/** Twice what the provider's newest schema allows. */
export const MAX_ENTRIES = 100;

/** What the provider gives a pool that the spec does not describe. */
export const DEFAULT_MONITOR = { type: 'tcp', delay: 5, timeout: 2, retries: 2 } as const;

function readListener(listener: Fields, field: string): Listener {
  return {
    field,
    port: integer(listener.port) ?? NaN,
    protocol: text(listener.protocol),
    defaultPoolName: text(listener.defaultPoolName),
    selector: parseSelector(listener.selector),
  };
}

function readPool(pool: Fields, field: string): BackendPool {
  const monitor = fields(pool.healthMonitor);
  return {
    field,
    name: text(pool.name),
    algorithm: text(pool.algorithm) ?? 'round_robin',
    protocol: text(pool.protocol) ?? 'tcp',
    monitor: {
      type: text(monitor.type) ?? DEFAULT_MONITOR.type,
      delay: integer(monitor.delay) ?? DEFAULT_MONITOR.delay,
      timeout: integer(monitor.timeout) ?? DEFAULT_MONITOR.timeout,
      retries: integer(monitor.retries) ?? DEFAULT_MONITOR.retries,
      port: nonZero(monitor.port),
      urlPath: text(monitor.urlPath),
    },
  };
}

export function readFlatEntry(entry: Fields, field: string): LoadBalancerEntry {
  const id = text(entry.id);
  return {
    field,
    name: text(entry.name),
    id,
    reference: id !== undefined,
    public: entry.public !== false,
    listeners: each(capped(entry.additionalListeners, MAX_LISTENERS), (item, i) =>
      readListener(item, `${field}.additionalListeners[${i}]`),
    ),
    listsListeners: Array.isArray(entry.additionalListeners),
    pools: each(capped(entry.backendPools, MAX_LISTENERS), (item, i) => readPool(item, `${field}.backendPools[${i}]`)),
    subnets: references(entry.subnets),
    securityGroups: references(entry.securityGroups),
  };
}

export function readUnionEntry(union: Fields, field: string): LoadBalancerEntry {
  if (union.type === 'Reference' || (union.type !== 'Provision' && union.reference)) {
    const entry = readFlatEntry({ ...reference(union.reference) }, `${field}.reference`);
    entry.reference = true;
    return entry;
  }
  const provision = fields(union.provision);
  const entry = readFlatEntry(provision, `${field}.provision`);
  entry.public = provision.type !== 'Private';
  return entry;
}
