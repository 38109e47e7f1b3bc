import { idOf, type listenerPatch, type newListener } from './bodies.ts';
import type { Cloud } from './cloud.ts';
import { addPolicy, httpsRedirectTo } from './policies.ts';
import { checkProtocol, checkProtocolsAgree } from './pools.ts';
import type { Listener, LoadBalancer } from './records.ts';
import { checkQuota, checkRange, conflict, invalid, PORTS, referred } from './refusal.ts';
import type { Value } from './shape.ts';

type Patch = Value<typeof listenerPatch>;
const RESERVED_PORTS = { portMin: 56500, portMax: 56520 };
const APPLICATION_DEFAULTS = { idle_connection_timeout: 50, connection_limit: 15000 };

function overlaps(a: Pick<Listener, 'portMin' | 'portMax'>, b: Listener): boolean {
  return a.portMin <= b.portMax && b.portMin <= a.portMax;
}

function checkPorts(lb: LoadBalancer, listener: Listener, others: Listener[]): void {
  const { portMin, portMax } = listener;
  checkRange('port', portMin, PORTS, 'listener_invalid_port');
  checkRange('port_max', portMax, [portMin, PORTS[1]], 'listener_invalid_port');
  if (portMin !== portMax && !(lb.family === 'network' && lb.isPublic)) {
    throw invalid('Only a public network load balancer takes port ranges.', 'listener_invalid_port');
  }
  if (overlaps(RESERVED_PORTS, listener)) {
    throw invalid('Ports 56500 to 56520 are reserved.', 'listener_reserved_port_conflict');
  }
  if (others.some((other) => overlaps(other, listener))) {
    throw conflict('Another listener has that port.', 'listener_duplicate_port');
  }
}

function checkOptions(lb: LoadBalancer, { spec, redirect }: Listener): void {
  checkProtocol(lb, spec.protocol, 'listener_invalid_protocol');
  checkRange('idle_connection_timeout', spec.idle_connection_timeout, [50, 7200]);
  checkRange('connection_limit', spec.connection_limit, [1, 15000]);
  const limited = (spec.idle_connection_timeout ?? spec.connection_limit) !== undefined;
  if (lb.family === 'network' && (limited || spec.accept_proxy_protocol)) {
    throw invalid('The network family has no idle timeout, connection limit or PROXY protocol.');
  }
  if ((spec.protocol === 'https') !== (spec.certificate_instance !== undefined)) {
    throw invalid('certificate_instance goes with the protocol https.');
  }
  if (redirect && spec.protocol !== 'http') throw invalid('Only an http listener can redirect.');
}

/** The listener as it would be after the patch, checked. */
function patched(lb: LoadBalancer, old: Listener, patch: Patch): Listener {
  const { port, port_min, port_max, default_pool, https_redirect, ...spec } = patch;
  if (port !== undefined && (port_min ?? port) !== port)
    throw invalid('port must equal port_min.', 'listener_invalid_port');
  const listener = {
    ...old,
    spec: { ...old.spec, ...spec },
    portMin: port_min ?? port ?? old.portMin,
    portMax: port_max ?? port ?? old.portMax,
  };
  if (default_pool !== undefined) {
    listener.pool = default_pool ? referred(lb.pools.get(idOf(default_pool)), 'pool') : undefined;
  }
  if (https_redirect !== undefined) {
    listener.redirect = https_redirect ? httpsRedirectTo(lb, https_redirect, old.redirect) : undefined;
  }
  const others = [...lb.listeners.values()].filter(({ id }) => id !== old.id);
  checkPorts(lb, listener, others);
  checkOptions(lb, listener);
  if (listener.pool) {
    checkProtocolsAgree(listener.spec.protocol, listener.pool.spec.protocol);
    if (others.some(({ pool }) => pool === listener.pool)) {
      throw conflict('The pool is the default of another listener.', 'listener_pool_conflict');
    }
  }
  return listener;
}

export function addListener(cloud: Cloud, lb: LoadBalancer, body: Value<typeof newListener>): Listener {
  const { policies = [], ...fields } = body;
  checkQuota(lb.listeners.size + 1, cloud.settings.quotas.listeners, 'listener_over_quota');
  const defaults = lb.family === 'application' ? APPLICATION_DEFAULTS : {};
  const spec = { protocol: body.protocol, accept_proxy_protocol: false, ...defaults };
  const blank = { ...cloud.newChild(lb, 'listeners'), spec, portMin: 0, portMax: 0, policies: new Map() };
  const listener = patched(lb, blank, fields);
  for (const policy of policies) addPolicy({ cloud, lb, listener }, policy);
  lb.listeners.set(listener.id, listener);
  return listener;
}

export function updateListener(lb: LoadBalancer, listener: Listener, patch: Patch): Listener {
  const changesProtocol = (patch.protocol ?? listener.spec.protocol) !== listener.spec.protocol;
  if (changesProtocol && (listener.pool ?? listener.policies.size > 0)) {
    throw invalid('The protocol is fixed while there is a default pool or a policy.', 'listener_invalid_protocol');
  }
  return Object.assign(listener, patched(lb, listener, patch), { state: 'update_pending' });
}

export function checkListenerUnused(lb: LoadBalancer, listener: Listener): void {
  const destinations = [...lb.listeners.values()].flatMap(({ redirect, policies }) => [
    redirect,
    ...[...policies.values()].map(({ target }) => target),
  ]);
  if (destinations.some((destination) => destination?.listener === listener)) {
    throw conflict('A policy or a redirect leads to this listener.', 'listener_delete_conflict');
  }
}
