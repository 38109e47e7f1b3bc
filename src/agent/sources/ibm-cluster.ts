// IBMPowerVSCluster and IBMVPCCluster.
import type { Monitor, Placement, PoolSettings, Protocol } from '../../cloud/load-balancer.ts';
import { DEFAULT_MONITOR, type BackendPool } from '../../model/ibm-entry.ts';
import {
  apiPortOf,
  endpointLoadBalancer,
  impliedLoadBalancers,
  type ImpliedLoadBalancer,
} from '../../model/implied.ts';
import type { Inventory } from '../../model/inventory.ts';
import { selectedMachines, selectionText } from '../../model/membership.ts';
import { CONTROL_PLANE_NAME } from '../../model/names.ts';
import type { IbmCluster, InfraMachine } from '../../model/read.ts';
import { ANYWHERE } from '../planner/firewall.ts';
import type { Backend, Roster, WantedLoadBalancer, WantedPool } from '../planner/wanted.ts';
import { clusterParts, machinesOf, ownershipObstacles } from './cluster-api.ts';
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
    obstacles: owned ? [...ownershipObstacles(cluster), ...unownable(implied)] : [],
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

function unownable(implied: ImpliedLoadBalancer[]): string[] {
  const own = implied.length > 0 && implied.every(({ entry, reference }) => entry?.name && !reference);
  return own ? [] : ['An owned cluster must list its load balancers, each with a name and none as a reference'];
}

function slotOf({ name, id }: ImpliedLoadBalancer): string {
  return name ?? id ?? 'control-plane';
}

function wantedLoadBalancer(implied: ImpliedLoadBalancer, scope: Scope): WantedLoadBalancer {
  const { cluster } = scope;
  // Of a load balancer that the spec only points to, just what the spec spells out is ours to make or tune.
  const isForeign = (declared: unknown): boolean => implied.reference && declared === undefined;
  const listeners = implied.listeners.map((listener) => {
    const foreign = isForeign(listener.declared);
    return { ...listener, foreign, pool: listener.pool ?? (foreign ? `pool-${listener.port}` : undefined) };
  });
  const poolOf = (name: string, declared: BackendPool | undefined): WantedPool => {
    const listener = listeners.find(({ pool }) => pool === name);
    const selected = listener ? selectedMachines(listener.declared, scope.machines, scope.inventory) : [];
    const port = listener?.port ?? 0;
    return {
      name,
      settings: listener?.foreign ? undefined : settingsOf(declared, cluster),
      generatedName: cluster.family === 'powervs' || !listener?.declared?.defaultPoolName,
      memberPort: listener?.port,
      members: selected.flatMap(({ name: machine, address }) => (address ? [{ machine, target: address, port }] : [])),
      selects: listener ? selectionText(listener.declared) : 'machines that list it',
      vital: listener?.api,
    };
  };
  // A pool without a name cannot be told from a stray, nor be any listener's.
  const pools = implied.pools.flatMap(({ name, declared }) =>
    name && !isForeign(declared ?? usedBy(name)) ? [poolOf(name, declared)] : [],
  );
  function usedBy(name: string): unknown {
    return listeners.find(({ pool }) => pool === name)?.declared;
  }
  const followed = listeners.flatMap(({ pool }) => (pool && !pools.some(({ name }) => name === pool) ? [pool] : []));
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
    pools: [...pools, ...followed.map((name) => ({ ...poolOf(name, undefined), settings: undefined }))],
    allowed: [ANYWHERE],
    onePool: cluster.shape === 'vpc-single' && cluster.mode !== 'own',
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

function placementOf({ entry }: ImpliedLoadBalancer, { network, shape }: IbmCluster): Placement {
  const subnets = entry?.subnets.length ? entry.subnets : network.subnets;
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
