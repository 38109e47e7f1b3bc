// Adds what the agent has observed to the load balancers of a spec.
import type { ExposedListener, ExposedLoadBalancer } from '../../desired/exposure.ts';
import type { ObservedListener, ObservedLoadBalancer } from '../../model/observation.ts';
import { observedListener, observedLoadBalancer, type CloudView } from '../../rules/cloud/view.ts';

/** It has more than `status` and `reason` only while the observation is current. */
export interface Observed {
  status: CloudView['status'];
  reason?: string;
  /** The load balancer's state in the cloud. */
  state?: string;
  public?: boolean;
  /** The listener is in the cloud and not in the spec. */
  stray?: boolean;
  /** What the security groups admit. Absent if the listener does not exist or the groups cannot be read. */
  sourceRanges?: string[];
  /** False also if one of its SNI routes does not serve. */
  serving?: boolean;
  healthyMembers?: number;
}

export interface Listener extends ExposedListener {
  observed?: Observed;
}

export interface LoadBalancer extends ExposedLoadBalancer {
  listeners: Listener[];
}

/** Keeps the order of the spec. Load balancers and listeners that only the cloud has come after those of the spec. */
export function withObserved(loadBalancers: ExposedLoadBalancer[], view: CloudView): LoadBalancer[] {
  if (view.status !== 'current') {
    return loadBalancers.map((it) => ({
      ...it,
      listeners: it.listeners.map((listener) => ({ ...listener, observed: view })),
    }));
  }
  const found = loadBalancers.map((it) => observedLoadBalancer(view.observation, it));
  const extra = view.observation.loadBalancers.filter((it) => !found.includes(it));
  return [
    ...loadBalancers.map((it, index) => merge(it, found[index])),
    ...extra.map((it) => merge(onlyInCloud(it, loadBalancers[0]?.cloud ?? 'ibm'), it)),
  ];
}

function onlyInCloud(
  { slot, name, public: isPublic = true }: ObservedLoadBalancer,
  cloud: LoadBalancer['cloud'],
): LoadBalancer {
  return {
    slot: slot ?? name,
    name,
    cloud,
    public: isPublic,
    field: 'spec',
    subnets: [],
    securityGroups: [],
    listeners: [],
  };
}

function merge(spec: ExposedLoadBalancer, actual: ObservedLoadBalancer | undefined): LoadBalancer {
  const observedOf = (listener: ObservedListener | undefined, stray?: true): Observed => ({
    status: 'current',
    state: actual?.state ?? 'missing',
    public: actual?.public,
    stray,
    sourceRanges: listener?.sourceRanges,
    serving: actual?.listeners.some((it) => it.port === listener?.port && it.hostname && it.serving === false)
      ? false
      : listener?.serving,
    healthyMembers: listener?.healthyMembers,
  });
  const matches = spec.listeners.map((it) => observedListener(actual, it));
  const strays = (actual?.listeners ?? []).filter((it) => !it.hostname && !matches.includes(it));
  return {
    ...spec,
    name: actual?.name ?? spec.name,
    listeners: [
      ...spec.listeners.map((it, index) => ({ ...it, observed: observedOf(matches[index]) })),
      ...strays.map((it) => ({
        field: spec.field,
        port: it.port,
        protocol: it.protocol,
        api: false,
        selector: '',
        sourceRanges: [],
        backends: [],
        selects: it.pool ? `members of pool ${it.pool}` : 'no pool',
        observed: observedOf(it, true),
      })),
    ],
  };
}

/** Whom the security groups really admit, in words. */
export function admittedText({ status, sourceRanges }: Observed): string {
  if (status !== 'current' || !sourceRanges) return 'unknown';
  return sourceRanges.length > 0 ? sourceRanges.join(', ') : 'nobody';
}

export function observedText({ status, state = '', stray, serving, healthyMembers }: Observed): string {
  if (status !== 'current') return { stale: 'stale', missing: 'no observation', unobserved: 'not observed' }[status];
  const parts = [
    stray && 'stray',
    state !== 'active' && state,
    serving !== undefined && (serving ? 'serving' : 'not serving'),
    healthyMembers !== undefined && `${healthyMembers} healthy`,
  ];
  return parts.filter(Boolean).join(', ') || 'unknown';
}
