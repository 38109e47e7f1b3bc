// Builds the variables of custom rules for one object, and marks the values that cannot be known.
import { exposureOf, type ExposedLoadBalancer } from '../../desired/exposure.ts';
import { desiredState } from '../../desired/sources.ts';
import type { Backend, DesiredState } from '../../desired/state.ts';
import { unresolvedFields } from '../../desired/unresolved.ts';
import { hasPlaceholder } from '../../model/placeholders.ts';
import type { ScopeTarget } from '../scope.ts';
import {
  BackendValue,
  BudgetExceeded,
  ListenerValue,
  LoadBalancerValue,
  markUnknown,
  SourceValue,
  UnknownValue,
} from './variables.ts';

/** Matching every machine against every listener is quadratic, so it is refused past twenty times the quota. */
const MAX_LISTENERS_WITH_BACKENDS = 200;

const PLACEHOLDER = new UnknownValue('it reads a ${VARIABLE} that is not filled in', 'audit the rendered manifests');
const NO_BACKENDS = new UnknownValue(
  'it reads backends, and no machine or node of this object is known',
  'audit the live cluster once they exist',
);
const NO_SETTINGS = new UnknownValue(
  "it reads the agent's default subnets, which are not known here",
  'name the subnets in the object, or audit the live cluster',
);

const ONLY_REFERENCED = new UnknownValue(
  'it reads a setting of an existing load balancer, to which the spec only refers',
  'check that load balancer with `lbwarden exposure --cloud`',
);

export const NO_CLUSTER = new UnknownValue(
  'it fails on the default API port, and the Cluster, which may name another, is not known',
  'create the Cluster first, or include it in the audit',
);

export interface RuleInputs {
  source: SourceValue;
  loadBalancers: LoadBalancerValue[];
  assumesApiPort: boolean;
  /** The backends that expressions have read since the caller last emptied this list. */
  backendsRead: BackendValue[][];
}

/** Undefined when the object asks for no load balancer that any known controller would build. */
export function inputsOf(target: ScopeTarget): RuleInputs | undefined {
  const { resource, origin, context } = target;
  const { inventory, now, settings } = context;
  const state = desiredState(resource, { inventory, now, settings, withoutBackends: true });
  if (!state?.built) return undefined;
  const exposed = exposureOf(state);
  const backendsRead: BackendValue[][] = [];
  let backends: BackendValue[][][] | Error | undefined;
  const loadBalancers = exposed.map((loadBalancer, i) => {
    const listeners = loadBalancer.listeners.map(
      (listener, j) =>
        new ListenerValue(listener, () => {
          backends ??= backendsOf(target, exposed);
          if (backends instanceof Error) throw backends;
          const found = backends[i]?.[j] ?? [];
          backendsRead.push(found);
          return found;
        }),
    );
    return new LoadBalancerValue(loadBalancer, listeners.some(isRange) ? portByPort(listeners) : listeners);
  });
  const inputs = {
    source: new SourceValue(resource, origin),
    loadBalancers,
    assumesApiPort: !!state.assumesApiPort,
    backendsRead,
  };
  markReferenced(state, loadBalancers);
  if (!settings) markDefaultSubnets(state, loadBalancers);
  if (context.offline) markPlaceholders(inputs, target);
  return inputs;
}

const isRange = ({ exposed }: ListenerValue): boolean => exposed.lastPort !== undefined;

/** A rule reads one port, so each port of a range is a listener. Where ranges overlap, a port is added only once. */
function portByPort(listeners: ListenerValue[]): ListenerValue[] {
  const all = [...listeners];
  const addedUpTo = new Map<string, number>();
  for (const listener of listeners.filter(isRange).sort((a, b) => a.exposed.port - b.exposed.port)) {
    const { exposed } = listener;
    const backends = (): BackendValue[] => listener.backends;
    let port = Math.max(exposed.port, addedUpTo.get(exposed.protocol) ?? 0);
    while (port < (exposed.lastPort ?? 0)) all.push(new ListenerValue({ ...exposed, port: ++port }, backends));
    addedUpTo.set(exposed.protocol, port);
  }
  return all;
}

/** Calls `evaluate` while reading the port of an API listener throws NO_CLUSTER. */
export function withUnknownApiPort(loadBalancer: LoadBalancerValue, evaluate: () => void): void {
  const listener = loadBalancer.knownListeners.find(({ exposed }) => exposed.api);
  const port = listener && Object.getOwnPropertyDescriptor(listener, 'port');
  if (!port) return;
  markUnknown(listener, 'port', NO_CLUSTER);
  try {
    evaluate();
  } finally {
    Object.defineProperty(listener, 'port', port);
  }
}

/** The backends of each listener of each load balancer, or why they cannot be given. */
function backendsOf({ resource, context }: ScopeTarget, exposed: ExposedLoadBalancer[]): BackendValue[][][] | Error {
  if (exposed.flatMap(({ listeners }) => listeners).length > MAX_LISTENERS_WITH_BACKENDS) return new BudgetExceeded();
  const state = desiredState(resource, context);
  // A cluster is created before its machines, and a repository often holds none.
  if (!state?.backends.all.length || context.backendsSynced?.() === false) return NO_BACKENDS;
  // The pools of a control plane have no nodes until its Services have node ports.
  if (state.waitingFor && resource.type === 'hosted') return NO_BACKENDS;
  const values = new Map<string, BackendValue>();
  const valueOf = (backend: Backend): BackendValue => {
    const known = values.get(backend.name);
    if (known) return known;
    const value = new BackendValue(backend);
    if (context.offline) markPlaceholderEntries(value.labels);
    values.set(backend.name, value);
    return value;
  };
  return exposureOf(state).map(({ listeners }) => listeners.map(({ backends }) => backends.map(valueOf)));
}

/** A reference reads as public and open unless it says otherwise, but what it refers to may be neither. */
function markReferenced(state: DesiredState, loadBalancers: LoadBalancerValue[]): void {
  for (const [index, value] of loadBalancers.entries()) {
    const desired = state.loadBalancers[index];
    if (!desired?.reference || desired.onePool) continue;
    if (desired.public) markUnknown(value, 'public', ONLY_REFERENCED);
    for (const field of ['subnets', 'securityGroups'] as const) markUnknown(value, field, ONLY_REFERENCED);
    for (const listener of value.knownListeners) markUnknown(listener, 'sourceRanges', ONLY_REFERENCED);
  }
}

function markDefaultSubnets(state: DesiredState, loadBalancers: LoadBalancerValue[]): void {
  if (state.mode !== 'own') return;
  for (const [index, value] of loadBalancers.entries()) {
    const usesDefault = state.loadBalancers[index]?.placement.defaultSubnets && value.subnets.length === 0;
    if (usesDefault) markUnknown(value, 'subnets', NO_SETTINGS);
  }
}

function markPlaceholders({ source, loadBalancers }: RuleInputs, { resource }: ScopeTarget): void {
  const listeners = loadBalancers.flatMap(({ knownListeners }) => knownListeners);
  // The API port may come from a placeholder in the Cluster, and not in this object.
  for (const listener of listeners) if (Number.isNaN(listener.exposed.port)) markUnknown(listener, 'port', PLACEHOLDER);
  if (!resource.placeholders) return;
  for (const field of ['name', 'namespace'] as const) {
    if (hasPlaceholder(source[field])) markUnknown(source, field, PLACEHOLDER);
  }
  for (const field of ['labels', 'annotations'] as const) {
    if ([...source[field].keys()].some(hasPlaceholder)) markUnknown(source, field, PLACEHOLDER);
    else markPlaceholderEntries(source[field]);
  }
  const unresolved = unresolvedFields(resource.placeholders);
  for (const value of [...loadBalancers, ...listeners]) {
    for (const field of unresolved(value.exposed)) markUnknown(value, field, PLACEHOLDER);
  }
}

/** The other entries of the map stay readable. */
function markPlaceholderEntries(map: Map<string, string>): void {
  if (![...map.values()].some(hasPlaceholder)) return;
  map.get = (key) => {
    const value = Map.prototype.get.call(map, key) as string | undefined;
    if (value !== undefined && hasPlaceholder(value)) throw PLACEHOLDER;
    return value;
  };
}
