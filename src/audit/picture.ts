// What the HTML report draws for a source, and lists in its table of listeners.
import type { ExposedLoadBalancer } from '../desired/exposure.ts';
import { poolNamed } from '../desired/load-balancer.ts';
import type { Backend, DesiredContext, DesiredLoadBalancer, DesiredState } from '../desired/state.ts';
import type { Inventory } from '../model/inventory.ts';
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
  /** A Layout as JSON. Most sources of a fleet differ only in their names, so they share one string. */
  layout: string;
  /** The name of each load balancer, then the name and address of each backend. */
  names: string[];
}

export type DrawPicture = (resource: Resource, inventory: Inventory) => Picture | undefined;

interface Layout {
  caption: string;
  backendKind: 'machines' | 'nodes';
  loadBalancers: PicturedLoadBalancer[];
  /** Of each backend. Empty for a node. */
  roles: string[];
}

interface PicturedLoadBalancer {
  public: boolean;
  /** The spec only points to it. */
  existing?: boolean;
  state?: string;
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

/** Returns the function that draws each object of one audit. It skips those for which no load balancer is built. */
export function pictures({ now, settings }: Omit<DesiredContext, 'inventory'>): DrawPicture {
  const layouts = new Map<string, string>();
  return (resource, inventory) => {
    const state = builtState(resource, { inventory, now, settings });
    if (!state) return undefined;
    const { layout, names } = draw(resource, state);
    const json = JSON.stringify(layout);
    const known = layouts.get(json);
    if (known === undefined) layouts.set(json, json);
    return { layout: known ?? json, names };
  };
}

function draw(resource: Resource, state: DesiredState): { layout: Layout; names: string[] } {
  const exposed = loadBalancersOf(resource, state);
  const names = exposed.map(({ name }) => name);
  const roles: string[] = [];
  const positions = new Map<string, number>();
  const indexOf = ({ name, controlPlane, target = '' }: Backend): number => {
    if (!positions.has(name)) {
      positions.set(name, roles.length);
      roles.push(state.machines ? (controlPlane ? 'control plane' : 'worker') : '');
      names.push(name, target);
    }
    return positions.get(name) ?? 0;
  };
  // A cluster's picture also has the machines that no listener reaches. With nodes, every Service would repeat them all.
  if (state.machines) for (const backend of state.backends.all) if (!backend.deleting) indexOf(backend);
  const loadBalancers = state.loadBalancers.map((desired, index) => ({
    public: desired.public,
    existing: desired.reference,
    state: desired.recordedState,
    field: desired.field,
    listeners: listenersOf(desired, exposed[index] as ExposedLoadBalancer, indexOf),
  }));
  const backendKind = state.machines ? 'machines' : 'nodes';
  return { layout: { caption: captionOf(resource, state), backendKind, loadBalancers, roles }, names };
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
