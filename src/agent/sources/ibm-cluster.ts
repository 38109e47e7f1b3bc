// IBMPowerVSCluster and IBMVPCCluster.
import type { Monitor, Placement, PoolSettings, Protocol } from '../../cloud/load-balancer.ts';
import { DEFAULT_MONITOR, type BackendPool } from '../../model/ibm-entry.ts';
import {
  apiPortOf,
  endpointLoadBalancer,
  impliedLoadBalancers,
  type ImpliedListener,
  type ImpliedLoadBalancer,
} from '../../model/implied.ts';
import type { Inventory } from '../../model/inventory.ts';
import { selectedMachines, selectionText } from '../../model/membership.ts';
import { CONTROL_PLANE_NAME } from '../../model/names.ts';
import type { IbmCluster, InfraMachine } from '../../model/read.ts';
import { ANYWHERE } from '../planner/firewall.ts';
import type { Backend, Roster, WantedLoadBalancer, WantedPool } from '../planner/wanted.ts';
import { clusterParts, machinesOf } from './cluster-api.ts';
import type { SourceContext, Wish } from './description.ts';

interface Scope {
  cluster: IbmCluster;
  machines: InfraMachine[];
  inventory: Inventory;
}

export function ibmClusterWish(cluster: IbmCluster, { inventory }: SourceContext): Wish | undefined {
  if (cluster.mode === 'none') return undefined;
  const owned = cluster.mode === 'own';
  const machines = machinesOf(cluster, inventory);
  const apiPort = apiPortOf(cluster, inventory.clusterOf(cluster)).port;
  const implied = impliedLoadBalancers(cluster, apiPort);
  const front = endpointLoadBalancer(implied);
  const { status, network, endpoint } = cluster;
  return {
    ...clusterParts(cluster, machines, inventory),
    asked: cluster.mode,
    cloud: 'ibm',
    region: network.region,
    loadBalancers: implied.map((each) => wantedLoadBalancer(each, { cluster, machines, inventory })),
    roster: rosterOf(machines, apiPort),
    obstacles: [],
    endpoint: front && {
      slot: slotOf(front),
      port: (endpoint.host ? endpoint.port : undefined) ?? apiPort,
      publish: owned,
      published: endpoint.host,
    },
    provider: owned
      ? undefined
      : {
          ids: status.loadBalancers.flatMap(({ id }) => id ?? []),
          vpc: status.vpcId ? { id: status.vpcId } : network.vpc,
        },
  };
}

function slotOf({ name, id }: ImpliedLoadBalancer): string {
  return name ?? id ?? 'control-plane';
}

function wantedLoadBalancer(implied: ImpliedLoadBalancer, scope: Scope): WantedLoadBalancer {
  const { cluster } = scope;
  const { reference } = implied;
  // On a load balancer that the spec only points to, just what the spec spells out is ours to make or tune.
  const listeners = implied.listeners.map((listener) => {
    const foreign = reference && !listener.declared;
    return { ...listener, foreign, pool: foreign ? `pool-of-listener-${listener.port}` : listener.pool };
  });
  const settings = new Map<string | undefined, PoolSettings | undefined>();
  for (const { name, declared } of implied.pools) {
    const used = listeners.some(({ pool }) => pool === name);
    if (!reference || declared || used) settings.set(name, settingsOf(declared, cluster));
  }
  // A pool without a name is left out: nothing tells it from a stray, and no listener can use it.
  const names = new Set(
    [...settings.keys(), ...listeners.map(({ pool }) => pool)].filter((name) => name !== undefined),
  );
  const poolOf = (name: string): WantedPool => ({
    name,
    settings: settings.get(name),
    ...membersBehind(
      listeners.find(({ pool }) => pool === name),
      scope,
    ),
  });
  return {
    slot: slotOf(implied),
    name: slotOf(implied),
    id: recordedId(implied, cluster),
    family: 'application',
    public: implied.public,
    placement: placementOf(implied, cluster),
    listeners: listeners.map(({ port, protocol, pool, foreign }) => {
      return { port, protocol: protocol as Protocol, pool, routes: [], foreign };
    }),
    pools: [...names].map(poolOf),
    allowed: [ANYWHERE],
    onePool: cluster.shape === 'vpc-single' && cluster.mode !== 'own',
    poolsNeedListeners: cluster.family === 'powervs',
  };
}

function membersBehind(listener: ImpliedListener | undefined, scope: Scope): Omit<WantedPool, 'name' | 'settings'> {
  if (!listener) return { members: [], selects: 'machines that list it' };
  const { port, declared } = listener;
  const selected = selectedMachines(declared, scope.machines, scope.inventory);
  return {
    generatedName: scope.cluster.family === 'powervs' || !declared?.defaultPoolName,
    memberPort: port,
    members: selected.flatMap(({ name, address }) => (address ? [{ machine: name, target: address, port }] : [])),
    selects: selectionText(declared),
    vital: listener.api,
  };
}

/** Undefined on VPC with `spec.network`, whose status has no names: there only the cloud can tell. */
function recordedId({ id, name }: ImpliedLoadBalancer, { shape, status }: IbmCluster): string | undefined {
  const isIt = (recorded: IbmCluster['status']['loadBalancers'][number]): boolean =>
    shape === 'vpc-single' || (id ? recorded.id === id : recorded.name === name);
  return status.loadBalancers.find(isIt)?.id;
}

function settingsOf(declared: BackendPool | undefined, { family }: IbmCluster): PoolSettings {
  const common = { algorithm: declared?.algorithm ?? 'round_robin', proxyProtocol: false };
  if (!declared) return { ...common, protocol: 'tcp', monitor: DEFAULT_MONITOR };
  const { type, delay, timeout, retries, port, urlPath } = declared.monitor;
  const path = type === 'tcp' ? undefined : (urlPath ?? '/');
  return {
    ...common,
    // The PowerVS provider recognises tcp listeners alone, and those take tcp pools.
    protocol: family === 'powervs' ? 'tcp' : (declared.protocol as Protocol),
    monitor: { type: type as Monitor['type'], delay, timeout, retries, port, path },
  };
}

function placementOf({ entry }: ImpliedLoadBalancer, { network, shape, status }: IbmCluster): Placement {
  const recorded = status.subnetIds.map((id) => ({ id }));
  const subnets = [entry?.subnets ?? [], network.subnets].find((listed) => listed.length > 0) ?? recorded;
  return {
    vpc: network.vpc,
    subnets: [...subnets],
    zone: shape === 'vpc-single' && subnets.length === 0 ? network.zone : undefined,
    securityGroups: [...(entry?.securityGroups ?? [])],
    resourceGroup: network.resourceGroup,
  };
}

function rosterOf(machines: InfraMachine[], apiPort: number): Roster {
  const backend = ({ name, address, deleting }: InfraMachine): Backend => ({ name, target: address, deleting });
  // The VPC provider puts such a machine into whichever pool the cloud lists first.
  const joinsFirstPool = ({ cloud, deleting, memberships, labels }: InfraMachine): boolean =>
    cloud === 'vpc' && !deleting && memberships.length === 0 && CONTROL_PLANE_NAME in labels;
  return {
    machines: machines.map(backend),
    listed: machines.flatMap((machine) =>
      machine.memberships.flatMap(({ loadBalancer, pool, port }) =>
        loadBalancer && pool ? [{ ...backend(machine), loadBalancer, pool, port }] : [],
      ),
    ),
    tolerated: machines
      .filter(joinsFirstPool)
      .flatMap(({ address }) => (address ? [{ target: address, port: apiPort }] : [])),
  };
}
