// AWSCluster, when lbwarden is its manager.
import type { Monitor } from '../../cloud/load-balancer.ts';
import { awsSubnetIds, type AwsHealthCheck, type AwsLoadBalancer } from '../../model/aws-cluster.ts';
import { awsLoadBalancerName } from '../../model/aws-name.ts';
import { DEFAULT_API_PORT } from '../../model/implied.ts';
import { parseProviderId } from '../../model/provider-id.ts';
import type { AwsCluster, InfraMachine } from '../../model/read.ts';
import type { Backend, WantedLoadBalancer, WantedPool } from '../planner/wanted.ts';
import { clusterParts, machinesOf } from './cluster-api.ts';
import type { SourceContext, Wish } from './description.ts';

const PROVIDER_TAG = 'sigs.k8s.io/cluster-api-provider-aws';

export function awsClusterWish(cluster: AwsCluster, { inventory }: SourceContext): Wish | undefined {
  if (cluster.mode !== 'own') return undefined;
  const machines = machinesOf(cluster, inventory);
  const controlPlane = machines.filter((machine) => inventory.isControlPlane(machine));
  const clusterName = inventory.clusterOf(cluster)?.name ?? cluster.clusterName;
  const wanted = (block: AwsLoadBalancer, slot: 'primary' | 'secondary'): WantedLoadBalancer => ({
    ...wantedLoadBalancer(cluster, block, clusterName ?? cluster.name, controlPlane),
    slot,
    id: cluster.status[slot].arn,
  });
  const { primary, secondary } = cluster;
  return {
    ...clusterParts(cluster, machines, inventory),
    asked: 'own',
    cloud: 'aws',
    region: cluster.region,
    loadBalancers: [wanted(primary, 'primary'), ...(secondary ? [wanted(secondary, 'secondary')] : [])],
    otherSlots: ['secondary'],
    roster: { machines: controlPlane.map(backendOf), listed: [], tolerated: [] },
    obstacles: [],
    // The machine controller finds the load balancer by a name made from the Cluster's, so a guess will not do.
    notYet: (clusterName ?? primary.name) ? undefined : 'No Cluster refers to it yet',
    endpoint: { slot: 'primary', port: DEFAULT_API_PORT, publish: true, published: cluster.endpoint.host },
  };
}

/** As in the provider, an instance that is neither pending nor running leaves. One of unknown state is not judged. */
function backendOf({ name, deleting, instanceId, providerId, instanceState }: InfraMachine): Backend {
  const id = parseProviderId(providerId ?? '');
  const target = instanceId ?? (id.form === 'aws' ? id.instance : undefined);
  if (deleting || instanceState === 'running') return { name, target, deleting };
  const starting = instanceState === undefined || instanceState === 'pending';
  return starting ? { name, deleting: false } : { name, target, deleting: true };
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

function wantedLoadBalancer(
  cluster: AwsCluster,
  block: AwsLoadBalancer,
  clusterName: string,
  controlPlane: InfraMachine[],
): Omit<WantedLoadBalancer, 'slot'> {
  const name = awsLoadBalancerName(block, cluster.namespace, clusterName);
  const ports = [{ port: DEFAULT_API_PORT, healthCheck: block.healthCheck }, ...block.listeners];
  const attributes = {
    'preserve_client_ip.enabled': String(block.preserveClientIp),
    'target_health_state.unhealthy.connection_termination.enabled': 'false',
    'target_health_state.unhealthy.draining_interval_seconds': '300',
  };
  const pools = ports.map(({ port, healthCheck }): WantedPool => ({
    name: `tcp-${port}`,
    settings: {
      algorithm: 'round_robin',
      protocol: 'tcp',
      proxyProtocol: false,
      monitor: monitorOf(healthCheck),
      attributes,
    },
    memberPort: port,
    members: controlPlane
      .map(backendOf)
      .flatMap(({ name: machine, target, deleting }) => (target && !deleting ? [{ machine, target, port }] : [])),
    selects: 'running control plane machines',
    vital: port === DEFAULT_API_PORT,
  }));
  return {
    name,
    family: 'network',
    public: block.scheme !== 'internal',
    placement: {
      vpc: { id: cluster.vpcId },
      subnets: awsSubnetIds(cluster, block).map((id) => ({ id })),
      securityGroups: block.securityGroups.map((id) => ({ id })),
    },
    listeners: ports.map(({ port }) => ({ port, protocol: 'tcp', pool: `tcp-${port}`, routes: [] })),
    pools,
    allowed: [],
    attributes: { 'load_balancing.cross_zone.enabled': String(block.crossZone) },
    tags: {
      ...cluster.additionalTags,
      [`${PROVIDER_TAG}/cluster/${clusterName}`]: 'owned',
      [`${PROVIDER_TAG}/role`]: 'apiserver',
      Name: name,
    },
  };
}
