// IBMPowerVSCluster and IBMVPCCluster.
import { ANYWHERE } from '../model/cidr.ts';
import { DEFAULT_MONITOR, type BackendPool, type Listener } from '../model/ibm-entry.ts';
import {
  apiPortOf,
  endpointLoadBalancer,
  impliedLoadBalancers,
  recordedStatus,
  type ImpliedListener,
  type ImpliedLoadBalancer,
} from '../model/implied.ts';
import type { Inventory } from '../model/inventory.ts';
import { CONTROL_PLANE_NAME } from '../model/names.ts';
import { ibmClusterConditions, ibmClusterStatus } from '../model/publish.ts';
import type { IbmCluster, InfraMachine } from '../model/read.ts';
import { matches, selectorText } from '../model/selector.ts';
import { affectedCluster, isDraining, machinesOf, withClusterParts } from './cluster-api.ts';
import type { Monitor, Placement, PoolSettings, Protocol } from './load-balancer.ts';
import {
  membersOf,
  type Backend,
  type Backends,
  type DesiredContext,
  type DesiredListener,
  type DesiredLoadBalancer,
  type DesiredPool,
  type DesiredState,
  type ListedMembership,
  type SourceType,
} from './state.ts';

export const ibmCluster: SourceType<IbmCluster> = {
  kinds: {
    IBMPowerVSCluster: ['IBMPowerVSMachine', 'Cluster', 'Machine'],
    IBMVPCCluster: ['IBMVPCMachine', 'Cluster', 'Machine'],
  },
  desiredState,
  affectedBy: (other, inventory) => affectedCluster('ibm-cluster', other, inventory),
  conditionLists: ibmClusterConditions,
  ownedStatus: ibmClusterStatus,
};

interface MachineBackend {
  machine: InfraMachine;
  backend: Backend;
}

function desiredState(cluster: IbmCluster, { inventory, withoutBackends }: DesiredContext): DesiredState {
  const { status, network, endpoint, mode, traits } = cluster;
  const owned = mode === 'own';
  const machines = withoutBackends ? [] : machinesOf(cluster, inventory);
  const backends = machines.map((machine) => ({ machine, backend: backendOf(machine, cluster, inventory) }));
  const { port: apiPort, certain } = apiPortOf(cluster, inventory.clusterOf(cluster));
  const implied = impliedLoadBalancers(cluster, apiPort);
  const behindEndpoint = endpointLoadBalancer(implied);
  return withClusterParts(cluster, machines, inventory, {
    mode,
    built: mode !== 'none',
    cloud: 'ibm',
    region: network.region,
    loadBalancers: implied.map((each) => loadBalancerOf(each, cluster, withoutBackends ? undefined : backends)),
    backends: backendsOf(cluster, backends, apiPort),
    errors: [],
    assumesApiPort: !certain,
    wakesMachines: traits.wakesMachines && status.ready && machines.some(({ address }) => address),
    endpoint: behindEndpoint && {
      slot: slotOf(behindEndpoint),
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
  });
}

/** A machine leaves as soon as its Machine is deleted, unless the provider would put it back. */
function backendOf(machine: InfraMachine, { traits }: IbmCluster, inventory: Inventory): Backend {
  const { name, address, labels } = machine;
  const deleting = machine.deleting || (!traits.restoresMembers && isDraining(machine, inventory));
  return { name, target: address, deleting, labels, controlPlane: inventory.isControlPlane(machine) };
}

function backendsOf(cluster: IbmCluster, machines: MachineBackend[], apiPort: number): Backends {
  const listed = machines.flatMap(({ machine, backend }) => {
    // The provider keeps these members until the infrastructure machine itself is deleted.
    const lister = { ...backend, deleting: machine.deleting };
    const recorded = machine.recordedMemberships.map((it) => ({ ...it, port: undefined }));
    return [...machine.memberships, ...recorded].flatMap(({ loadBalancer, pool, port }): ListedMembership[] =>
      loadBalancer && pool ? [{ backend: lister, loadBalancer, pool, port }] : [],
    );
  });
  // The VPC provider puts such a machine into the first pool of the load balancer in `status.vpcEndpoint`.
  const hasVpcEndpoint = cluster.mode === 'own' || cluster.traits.fillsFirstPool || !!cluster.status.vpcEndpoint.id;
  const tolerated = machines.flatMap(({ machine: { cloud, deleting, memberships, labels, address } }) => {
    const joins = hasVpcEndpoint && cloud === 'vpc' && !deleting && memberships.length === 0;
    return joins && address && CONTROL_PLANE_NAME in labels ? [{ target: address, port: apiPort }] : [];
  });
  return { all: machines.map(({ backend }) => backend), listed, tolerated };
}

function slotOf({ name, id }: ImpliedLoadBalancer): string {
  return name ?? id ?? 'control-plane';
}

function loadBalancerOf(
  implied: ImpliedLoadBalancer,
  cluster: IbmCluster,
  machines: MachineBackend[] | undefined,
): DesiredLoadBalancer {
  const { reference, entry } = implied;
  const { traits, mode } = cluster;
  // On a load balancer that the spec only points to, only what the spec lists is ours to create or configure.
  const listeners = implied.listeners.map(({ port, protocol, pool, api, declared }): DesiredListener => {
    const foreign = reference && !declared;
    return {
      port,
      protocol: protocol as Protocol,
      pool: foreign ? `pool-of-listener-${port}` : pool,
      routes: [],
      foreign,
      api,
      selector: selectorText(declared?.selector) || undefined,
      field: declared?.field,
    };
  });
  const recorded = recordedStatus(cluster, implied);
  const groupsDecide = !!entry?.securityGroups.length && (mode === 'own' || traits.attachesSecurityGroups);
  return {
    slot: slotOf(implied),
    name: slotOf(implied),
    id: recorded?.id,
    recordedState: recorded?.state,
    field: entry?.field ?? cluster.entriesField,
    reference,
    family: 'application',
    public: implied.public,
    placement: placementOf(implied, cluster),
    listeners,
    pools: machines ? poolsOf(implied, listeners, cluster, machines) : [],
    sourceRanges: groupsDecide ? [] : [ANYWHERE],
    onePool: traits.fillsFirstPool && mode !== 'own',
    poolsNeedListeners: traits.poolsNeedListeners,
  };
}

function poolsOf(
  implied: ImpliedLoadBalancer,
  listeners: DesiredListener[],
  cluster: IbmCluster,
  machines: MachineBackend[],
): DesiredPool[] {
  const listenerOfPool = new Map<string | undefined, ImpliedListener | undefined>();
  listeners.forEach(({ pool }, index) =>
    listenerOfPool.set(pool, listenerOfPool.get(pool) ?? implied.listeners[index]),
  );
  const settings = new Map<string | undefined, PoolSettings>();
  for (const { name, declared } of implied.pools) {
    if (!implied.reference || declared || listenerOfPool.has(name)) settings.set(name, settingsOf(declared, cluster));
  }
  // A pool without a name is left out: it cannot be told from a stray, and no listener can use it.
  const names = [...new Set([...settings.keys(), ...listenerOfPool.keys()])].filter((name) => name !== undefined);
  return names.map((name) => poolOf(name, settings.get(name), listenerOfPool.get(name), { cluster, machines }));
}

function poolOf(
  name: string,
  settings: PoolSettings | undefined,
  listener: ImpliedListener | undefined,
  { cluster, machines }: { cluster: IbmCluster; machines: MachineBackend[] },
): DesiredPool {
  if (!listener) return { name, settings, selected: [], members: [], selects: 'machines that list it' };
  const { port, declared, api } = listener;
  const selected = machines.filter((it) => !it.backend.deleting && selects(declared, it)).map((it) => it.backend);
  return {
    name,
    settings,
    generatedName: cluster.traits.generatesPools || !declared?.defaultPoolName,
    memberPort: port,
    selected,
    members: membersOf(selected, port),
    selects: selectionText(declared),
    api,
  };
}

/** No selector means the control plane, but a VPC machine that lists its own pools joins only those. */
function selects(listener: Listener | undefined, { machine, backend }: MachineBackend): boolean {
  const selector = listener?.selector;
  return selector ? matches(selector, machine.labels) : machine.memberships.length === 0 && backend.controlPlane;
}

function selectionText(listener: Listener | undefined): string {
  if (listener?.selector?.problems.length) return 'no machines, as its selector is invalid';
  const selector = selectorText(listener?.selector);
  return selector ? `machines with ${selector}` : 'control plane machines';
}

function settingsOf(declared: BackendPool | undefined, { traits }: IbmCluster): PoolSettings {
  if (!declared) return { algorithm: 'round_robin', proxyProtocol: false, protocol: 'tcp', monitor: DEFAULT_MONITOR };
  const { type, delay, timeout, retries, port, urlPath } = declared.monitor;
  const path = type === 'tcp' ? undefined : (urlPath ?? '/');
  return {
    algorithm: declared.algorithm,
    proxyProtocol: false,
    protocol: traits.generatesPools ? 'tcp' : (declared.protocol as Protocol),
    monitor: { type: type as Monitor['type'], delay, timeout, retries, port, path },
  };
}

function placementOf({ entry }: ImpliedLoadBalancer, { network, traits, status }: IbmCluster): Placement {
  const listed = [entry?.subnets ?? [], network.subnets].find((subnets) => subnets.length > 0);
  const subnets = listed ? [...listed] : status.subnetIds.map((id) => ({ id }));
  return {
    vpc: network.vpc,
    subnets,
    zone: traits.placesByZone && subnets.length === 0 ? network.zone : undefined,
    securityGroups: [...(entry?.securityGroups ?? [])],
    resourceGroup: network.resourceGroup,
  };
}
