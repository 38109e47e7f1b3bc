// What the installation and its sources need of each IBM Cloud region. Pure.
import type { Fleet } from '../agent/preview/fleet.ts';
import { defaultPlacement } from '../desired/default-network.ts';
import type { Placement } from '../desired/load-balancer.ts';
import { isOffered } from '../desired/nodes.ts';
import { desiredState } from '../desired/sources.ts';
import type { DesiredLoadBalancer, DesiredState, Installation } from '../desired/state.ts';
import type { ObjectKey } from '../model/object.ts';
import type { ClusterNode } from '../model/read.ts';
import { isReleased } from '../model/switches.ts';
import type { LoadBalancerSync } from '../model/sync.ts';

export interface WantedLoadBalancer {
  /** Its source, in words. */
  source: string;
  desired: DesiredLoadBalancer;
  /** The agent creates it, so its placement is lbwarden's to look up. */
  owned: boolean;
  /** Undefined until it has been created. */
  id: string | undefined;
  /** The agent's status shows it as active. */
  seenActive: boolean;
}

export interface RegionNeeds {
  region: string;
  wanted: WantedLoadBalancer[];
  /** Where Services and control planes go by default. Only the chart's region has it, and only with subnets. */
  defaults?: Placement;
}

export interface Needs {
  regions: RegionNeeds[];
  /** The nodes that may become members. */
  nodes: ClusterNode[];
  /** Sources that need the chart's region and subnets, while one of those is not set. */
  withoutNetwork: string[];
  onAws: string[];
}

export function sourceName({ kind, namespace, name }: ObjectKey): string {
  return `${kind} ${namespace}/${name}`;
}

function wantedBy(source: string, state: DesiredState, sync: LoadBalancerSync | undefined): RegionNeeds['wanted'] {
  const shown = sync?.status?.loadBalancers ?? [];
  return state.loadBalancers.map((desired) => {
    const id = sync?.spec.loadBalancers?.find(({ slot }) => slot === desired.slot)?.id ?? desired.id;
    const seenActive = shown.some((it) => it.id === id && it.state === 'active');
    return { source, desired, owned: state.mode === 'own', id, seenActive };
  });
}

export function needsOf(
  { inventory, sources, syncs }: Pick<Fleet, 'inventory' | 'sources' | 'syncs'>,
  settings: Installation,
  now: number,
): Needs {
  const regions = new Map<string, RegionNeeds>();
  const { region: defaultRegion, subnets } = settings.defaultNetwork;
  const hasNetwork = Boolean(defaultRegion) && subnets.length > 0;
  if (defaultRegion) {
    const defaults = defaultPlacement(settings, { subnets: [], securityGroups: [], zone: undefined });
    regions.set(defaultRegion, { region: defaultRegion, wanted: [], defaults: hasNetwork ? defaults : undefined });
  }
  const withoutNetwork: string[] = [];
  const onAws: string[] = [];

  for (const source of sources.filter((it) => !it.deleting && !isReleased(it))) {
    const state = desiredState(source, { inventory, settings, now });
    if (!state || state.mode === 'none' || state.withdrawn) continue;
    const name = sourceName(source);
    const region = syncs.managedBy(source).region ?? state.region;
    if (state.cloud === 'aws') onAws.push(name);
    else if (!hasNetwork && state.loadBalancers.some((it) => it.placement.defaultSubnets)) withoutNetwork.push(name);
    else if (region) {
      const needs = regions.get(region) ?? { region, wanted: [] };
      regions.set(region, needs);
      needs.wanted.push(...wantedBy(name, state, syncs.get(source)));
    }
  }
  const nodes = (inventory.ofKind('Node') as ClusterNode[]).filter(isOffered);
  return { regions: [...regions.values()], nodes, withoutNetwork, onAws };
}
