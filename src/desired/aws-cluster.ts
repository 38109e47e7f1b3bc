// AWSCluster. The agent syncs it only as its manager; otherwise this is what the AWS provider builds.
import { awsSubnetIds, type AwsHealthCheck, type AwsLoadBalancer } from '../model/aws-cluster.ts';
import { awsLoadBalancerName } from '../model/aws-name.ts';
import { ANYWHERE } from '../model/cidr.ts';
import { DEFAULT_API_PORT } from '../model/implied.ts';
import type { Inventory } from '../model/inventory.ts';
import { MANAGED_BY } from '../model/names.ts';
import { parseProviderId } from '../model/provider-id.ts';
import { awsClusterStatus } from '../model/publish.ts';
import type { AwsCluster, InfraMachine } from '../model/read.ts';
import { affectedCluster, isDraining, machinesOf, withClusterParts } from './cluster-api.ts';
import type { Monitor } from './load-balancer.ts';
import {
  membersOf,
  type Backend,
  type DesiredContext,
  type DesiredLoadBalancer,
  type DesiredPool,
  type DesiredState,
  type SourceType,
} from './state.ts';

const PROVIDER_TAG = 'sigs.k8s.io/cluster-api-provider-aws';
/** AWS's quota of listeners. Past it the listeners share one list, so that the work does not grow as ports times rules. */
const MAX_PORTS_WITH_OWN_RANGES = 50;

export const awsCluster: SourceType<AwsCluster> = {
  kinds: { AWSCluster: ['AWSMachine', 'Cluster', 'Machine'] },
  desiredState,
  affectedBy: (other, inventory) => affectedCluster('aws-cluster', other, inventory),
  conditionLists: () => ({ legacy: ['conditions'] }),
  ownedStatus: (_, loadBalancers, ready) => awsClusterStatus(loadBalancers, ready),
};

function desiredState(cluster: AwsCluster, { inventory, withoutBackends }: DesiredContext): DesiredState {
  const machines = withoutBackends ? [] : machinesOf(cluster, inventory);
  const backends = machines.filter((it) => inventory.isControlPlane(it)).map((it) => backendOf(it, inventory));
  const parent = inventory.clusterOf(cluster);
  const clusterName = parent?.name ?? cluster.clusterName;
  const owned = cluster.mode === 'own';
  const loadBalancers = (['primary', 'secondary'] as const).flatMap((slot) => {
    const block = cluster[slot];
    if (!block || (block.loadBalancerType === 'disabled' && !owned)) return [];
    // Only the provider's classic load balancer listens on the Cluster's port.
    const clusterPort = block.loadBalancerType === 'classic' && !owned ? parent?.apiServerPort : undefined;
    const from = { clusterName: clusterName ?? cluster.name, apiPort: clusterPort ?? DEFAULT_API_PORT, backends };
    return { ...loadBalancerOf(cluster, block, from), slot, id: cluster.status[slot].arn };
  });
  return withClusterParts(cluster, machines, inventory, {
    mode: cluster.mode,
    built: owned || !(MANAGED_BY in cluster.annotations),
    cloud: 'aws',
    region: cluster.region,
    loadBalancers,
    otherSlots: ['secondary'],
    backends: { all: backends, listed: [], tolerated: [] },
    errors: [],
    assumesApiPort: !parent && !owned && cluster.primary.loadBalancerType === 'classic',
    // The machine controller finds the load balancer by a name made from the Cluster's, so a guess will not do.
    waitingFor:
      (clusterName ?? cluster.primary.name) ? undefined : `No Cluster refers to AWSCluster ${cluster.name} yet`,
    endpoint: { slot: 'primary', port: DEFAULT_API_PORT, publish: true, published: cluster.endpoint.host },
  });
}

/**
 * As in the provider, an instance leaves when its Machine is deleted or when it is neither pending nor running. One of
 * unknown state has no target yet.
 */
function backendOf(machine: InfraMachine, inventory: Inventory): Backend {
  const { name, labels, instanceId, providerId, instanceState } = machine;
  const id = parseProviderId(providerId ?? '');
  const target = instanceId ?? (id.form === 'aws' ? id.instance : undefined);
  const deleting = machine.deleting || isDraining(machine, inventory);
  const common = { name, labels, controlPlane: true };
  if (deleting || instanceState === 'running') return { ...common, target, deleting };
  const starting = instanceState === undefined || instanceState === 'pending';
  return starting ? { ...common, deleting: false } : { ...common, target, deleting: true };
}

function monitorOf(check: AwsHealthCheck): Monitor {
  const type = check.protocol.toLowerCase() as Monitor['type'];
  return {
    type,
    delay: check.interval,
    timeout: check.timeout,
    retries: check.unhealthyThreshold,
    recoveries: check.healthyThreshold,
    port: Number(check.port) || undefined,
    path: type === 'tcp' ? undefined : (check.path ?? '/'),
  };
}

/**
 * Who may connect to `port`, or without one to any port. The provider adds one security group of its own to both load
 * balancers. It holds the `ingressRules` of both, and without any it admits everyone.
 */
function sourceRangesOf({ mode, primary, secondary }: AwsCluster, block: AwsLoadBalancer, port?: number): string[] {
  if (mode === 'own') return block.securityGroups.length > 0 ? [] : [ANYWHERE];
  if (!primary.hasIngressRules && !secondary?.hasIngressRules) return [ANYWHERE];
  const rules = [...primary.tcpIngress, ...(secondary?.tcpIngress ?? [])];
  const covering = rules.filter(({ fromPort, toPort }) => port === undefined || (fromPort <= port && port <= toPort));
  return [...new Set(covering.flatMap(({ cidrs }) => cidrs))];
}

function loadBalancerOf(
  cluster: AwsCluster,
  block: AwsLoadBalancer,
  { clusterName, apiPort, backends }: { clusterName: string; apiPort: number; backends: Backend[] },
): Omit<DesiredLoadBalancer, 'slot'> {
  const name = awsLoadBalancerName(block, cluster.namespace, clusterName);
  const byProvider = cluster.mode !== 'own';
  // The provider ignores the additional listeners of a classic load balancer.
  const additional = byProvider && block.loadBalancerType === 'classic' ? [] : block.listeners;
  const ports = [{ port: DEFAULT_API_PORT, healthCheck: block.healthCheck, field: undefined }, ...additional];
  const rangesByPort = byProvider && ports.length <= MAX_PORTS_WITH_OWN_RANGES;
  const attributes = {
    'preserve_client_ip.enabled': String(block.preserveClientIp),
    'target_health_state.unhealthy.connection_termination.enabled': 'false',
    'target_health_state.unhealthy.draining_interval_seconds': '300',
  };
  const selected = backends.filter(({ deleting }) => !deleting);
  const pools = ports.map(({ port, healthCheck }): DesiredPool => ({
    name: `tcp-${port}`,
    settings: {
      algorithm: 'round_robin',
      protocol: 'tcp',
      proxyProtocol: false,
      monitor: monitorOf(healthCheck),
      attributes,
    },
    memberPort: port,
    selected,
    members: membersOf(selected, port),
    selects: 'running control plane machines',
    api: port === DEFAULT_API_PORT,
  }));
  return {
    name,
    field: block.field,
    family: 'network',
    public: block.scheme !== 'internal',
    placement: {
      vpc: { id: cluster.vpcId },
      subnets: awsSubnetIds(cluster, block).map((id) => ({ id })),
      securityGroups: block.securityGroups.map((id) => ({ id })),
    },
    listeners: ports.map(({ port, field }) => {
      const api = field === undefined;
      const front = api ? apiPort : port;
      const sourceRanges = rangesByPort ? sourceRangesOf(cluster, block, front) : undefined;
      return { port: front, protocol: 'tcp', pool: `tcp-${port}`, routes: [], api, field, sourceRanges };
    }),
    pools,
    sourceRanges: sourceRangesOf(cluster, block),
    attributes: { 'load_balancing.cross_zone.enabled': String(block.crossZone) },
    tags: {
      ...cluster.additionalTags,
      [`${PROVIDER_TAG}/cluster/${clusterName}`]: 'owned',
      [`${PROVIDER_TAG}/role`]: 'apiserver',
      Name: name,
    },
  };
}
