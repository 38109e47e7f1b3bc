// What the HTML report draws for a source, and lists in its table of listeners.
import type { ExposedLoadBalancer } from '../desired/exposure.ts';
import { poolNamed } from '../desired/load-balancer.ts';
import type { Backend, DesiredContext, DesiredLoadBalancer, DesiredState } from '../desired/state.ts';
import type { Resource } from '../model/read.ts';
import {
  builtState,
  clientsText,
  IGNORED_SELECTORS,
  ignoresSelectors,
  loadBalancersOf,
  portText,
} from './exposure/sources.ts';

export interface Picture {
  caption: string;
  /** What its backends are. */
  backendKind: 'machines' | 'nodes';
  loadBalancers: PicturedLoadBalancer[];
  backends: { name: string; detail: string }[];
}

interface PicturedLoadBalancer {
  name: string;
  public: boolean;
  detail: string;
  /** A finding at or under this field is drawn here. */
  field: string;
  listeners: PicturedListener[];
}

interface PicturedListener {
  port: string;
  api?: boolean;
  /** Set on an SNI route, which is drawn below its listener and is not a row of the table. */
  hostname?: string;
  clients?: string;
  selects: string;
  field?: string;
  /** Indexes into the picture's backends. */
  members: number[];
}

const CAPTIONS = {
  observe: 'The provider builds these load balancers, and lbwarden only observes them.',
  manage: 'The provider builds these load balancers, and lbwarden syncs their listeners and members.',
  own: 'lbwarden owns these load balancers.',
  none: 'Another controller builds these load balancers, and lbwarden does not sync them.',
};

/** Undefined for an object for which no load balancer is built. */
export function pictureOf(resource: Resource, context: DesiredContext): Picture | undefined {
  const state = builtState(resource, context);
  if (!state) return undefined;
  const exposed = loadBalancersOf(resource, state);
  // A cluster's picture shows the machines that no listener reaches. Every Service would repeat all the nodes.
  const backends = state.machines
    ? state.backends.all.filter(({ deleting }) => !deleting)
    : exposed.flatMap(({ listeners }) => listeners.flatMap((listener) => listener.backends));
  const drawn: Picture['backends'] = [];
  const positions = new Map<string, number>();
  const indexOf = ({ name, controlPlane, target }: Backend): number => {
    let position = positions.get(name);
    if (position === undefined) {
      const role = state.machines && (controlPlane ? 'control plane' : 'worker');
      positions.set(name, (position = drawn.push({ name, detail: phrase(role, target) }) - 1));
    }
    return position;
  };
  backends.forEach(indexOf);
  const loadBalancers = exposed.map((loadBalancer, index) => {
    const desired = state.loadBalancers[index] as DesiredLoadBalancer;
    return {
      name: loadBalancer.name,
      public: loadBalancer.public,
      detail: phrase(desired.reference && 'existing', desired.recordedState),
      field: loadBalancer.field,
      listeners: listenersOf(desired, loadBalancer, indexOf),
    };
  });
  const backendKind = state.machines ? 'machines' : 'nodes';
  return { caption: captionOf(resource, state), backendKind, loadBalancers, backends: drawn };
}

function listenersOf(
  desired: DesiredLoadBalancer,
  exposed: ExposedLoadBalancer,
  indexOf: (backend: Backend) => number,
): PicturedListener[] {
  const pictured: PicturedListener[] = [];
  for (const [index, listener] of exposed.listeners.entries()) {
    const { field, routes = [] } = desired.listeners[index] ?? {};
    const { api, selects, backends } = listener;
    const port = portText(listener);
    pictured.push({
      port,
      api,
      clients: clientsText(exposed, listener),
      selects,
      field,
      members: backends.map(indexOf),
    });
    for (const { hostname, pool } of routes) {
      const members = poolNamed(desired, pool)?.selected.map(indexOf) ?? [];
      pictured.push({ port, hostname, selects: `Service ${pool}`, members });
    }
  }
  return pictured;
}

function captionOf(resource: Resource, state: DesiredState): string {
  const caption = CAPTIONS[state.mode];
  return ignoresSelectors(resource, state) ? `${caption} Note that ${IGNORED_SELECTORS}.` : caption;
}

const phrase = (first: string | false | undefined, second: string | undefined): string =>
  first && second ? `${first} · ${second}` : first || (second ?? '');
