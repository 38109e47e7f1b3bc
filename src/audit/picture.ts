// What the HTML report draws for a source, and lists in its table of listeners.
import { poolNamed } from '../desired/load-balancer.ts';
import type { Backend, DesiredLoadBalancer, DesiredState } from '../desired/state.ts';
import type { Inventory } from '../model/inventory.ts';
import type { Resource } from '../model/read.ts';
import { admittedText, observedText, type LoadBalancer } from './exposure/observed.ts';
import {
  builtState,
  clientsText,
  exposedSource,
  IGNORED_SELECTORS,
  portText,
  type ExposedSource,
  type ExposureSettings,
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
  field?: string;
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
  /** Only with `--cloud`. */
  cloud?: { admits: string; state: string; stray?: boolean };
}

const CAPTIONS = {
  observe: 'The provider builds these load balancers, and lbwarden only observes them.',
  manage: 'The provider builds these load balancers, and lbwarden syncs their listeners and members.',
  own: 'lbwarden owns these load balancers.',
  none: 'Another controller builds these load balancers, and lbwarden does not sync them.',
};

/** Returns the function that draws each object of one audit. It skips those for which no load balancer is built. */
export function pictures({ now, settings, observations }: ExposureSettings): DrawPicture {
  const layouts = new Map<string, string>();
  return (resource, inventory) => {
    const state = builtState(resource, { inventory, now, settings });
    if (!state) return undefined;
    const { layout, names } = draw(exposedSource({ resource }, state, observations), state);
    const json = JSON.stringify(layout);
    const known = layouts.get(json);
    if (known === undefined) layouts.set(json, json);
    return { layout: known ?? json, names };
  };
}

function draw(source: ExposedSource, state: DesiredState): { layout: Layout; names: string[] } {
  const exposed = source.loadBalancers;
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
  const loadBalancers = exposed.map((loadBalancer, index) => {
    const desired = state.loadBalancers[index];
    const observed = loadBalancer.listeners[0]?.observed;
    return {
      public: loadBalancer.public || observed?.public === true,
      existing: desired?.reference,
      state: observed?.state ?? desired?.recordedState,
      field: desired?.field,
      listeners: listenersOf(desired, loadBalancer, indexOf),
    };
  });
  const backendKind = state.machines ? 'machines' : 'nodes';
  const caption = CAPTIONS[state.mode] + (source.ignoresSelectors ? ` Note that ${IGNORED_SELECTORS}.` : '');
  return { layout: { caption, backendKind, loadBalancers, roles }, names };
}

function listenersOf(
  desired: DesiredLoadBalancer | undefined,
  exposed: LoadBalancer,
  indexOf: (backend: Backend) => number,
): PicturedListener[] {
  const pictured: PicturedListener[] = [];
  for (const [index, listener] of exposed.listeners.entries()) {
    const { field, routes = [] } = desired?.listeners[index] ?? {};
    const { api, selects, backends, observed } = listener;
    const port = portText(listener);
    const cloud = observed && { admits: admittedText(observed), state: observedText(observed), stray: observed.stray };
    pictured.push({
      port,
      api,
      clients: clientsText(exposed, listener),
      selects,
      field,
      members: backends.map(indexOf),
      cloud,
    });
    for (const { hostname, pool } of routes) {
      const members = (desired && poolNamed(desired, pool))?.selected.map(indexOf) ?? [];
      pictured.push({ port, hostname, selects: pool, members });
    }
  }
  return pictured;
}
