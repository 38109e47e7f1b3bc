// What a LoadBalancerSync says about the cloud. The object may come from a file, so nothing in it is trusted to be well-formed.
import { each, fields, findByType, integer, text, texts, type Fields } from './json.ts';
import { withMeta, type Meta } from './meta.ts';
import type { KubeObject } from './object.ts';
import type { ConditionState, ListenerStatus, LoadBalancerStatus, Reason } from './sync.ts';

export interface Observation extends Meta {
  type: 'observation';
  sourceUid: string | undefined;
  sourceGeneration: number | undefined;
  agentMode: string | undefined;
  synced: ConditionState | undefined;
  serving: ConditionState | undefined;
  pendingChanges: number;
  changes: readonly string[];
  notes: readonly Reason[];
  loadBalancers: readonly ObservedLoadBalancer[];
}

export interface ObservedLoadBalancer extends Pick<LoadBalancerStatus, 'slot' | 'name' | 'state' | 'public'> {
  listeners: readonly ObservedListener[];
}

export type ObservedListener = Omit<ListenerStatus, 'machines' | 'selects'>;

const flag = (value: unknown): boolean | undefined => (typeof value === 'boolean' ? value : undefined);

function readReason({ reason, message }: Fields): Reason {
  return { reason: text(reason) ?? '', message: text(message) ?? '' };
}

function readCondition(conditions: unknown, type: string): ConditionState | undefined {
  const condition = findByType(conditions, type);
  const { status } = condition;
  return status === 'True' || status === 'False' || status === 'Unknown'
    ? { status, ...readReason(condition) }
    : undefined;
}

function readListener(listener: Fields): ObservedListener {
  return {
    port: integer(listener.port) ?? NaN,
    protocol: text(listener.protocol) ?? 'tcp',
    hostname: text(listener.hostname),
    pool: text(listener.pool),
    stray: flag(listener.stray),
    sourceRanges: Array.isArray(listener.sourceRanges) ? [...texts(listener.sourceRanges)] : undefined,
    serving: flag(listener.serving),
    healthyMembers: integer(listener.healthyMembers),
  };
}

export function readObservation(object: KubeObject): Observation {
  const status = fields(object.status);
  const [owner] = each(fields(object.metadata).ownerReferences, ({ uid }) => text(uid));
  return withMeta(object, {
    type: 'observation',
    sourceUid: owner,
    sourceGeneration: integer(status.sourceGeneration),
    agentMode: text(status.mode),
    synced: readCondition(status.conditions, 'Synced'),
    serving: readCondition(status.conditions, 'Serving'),
    pendingChanges: integer(status.pendingChanges) ?? 0,
    changes: texts(status.changes),
    notes: each(status.notes, readReason),
    loadBalancers: each(status.loadBalancers, (it) => ({
      slot: text(it.slot),
      name: text(it.name) ?? '',
      state: text(it.state) ?? '',
      public: flag(it.public),
      listeners: each(it.listeners, readListener),
    })),
  } as const);
}
