// The keys under which the inventory files each resource.
import { awsLoadBalancersOf } from './aws-cluster.ts';
import { awsLoadBalancerName } from './aws-name.ts';
import { controlPlaneNamespace, effectiveEntries, entryOf } from './hosted.ts';
import { createdNames } from './implied.ts';
import { KINDS } from './kinds.ts';
import type { ObjectKey } from './object.ts';
import { instanceOf } from './provider-id.ts';
import type { AwsCluster, ClusterNode, Hosted, IbmCluster, Resource } from './read.ts';

/** An index key has the form of an object's, with the index in place of the kind. Index names are in lower case. */
const key = (kind: string, namespace: string, name: string): ObjectKey => ({ kind, namespace, name });

/** Names an index for each kind. Those of our kinds are joined once, as hashing a new string doubles a look-up's cost. */
function indexPerKind(prefix: string): (kind: string) => string {
  const known = new Map(Object.keys(KINDS).map((kind) => [kind, `${prefix}/${kind}`]));
  return (kind) => known.get(kind) ?? `${prefix}/${kind}`;
}
const [referenceIndex, clusterIndex] = [indexPerKind('ref'), indexPerKind('cluster')];

const shortName = (name: string): string => name.replace(/\..*/s, '').toLowerCase();

/** Each builds the key of one index. */
export const BY = {
  /** Clusters and Machines, by their infrastructureRef. */
  reference: (kind: string, namespace: string, name: string) => key(referenceIndex(kind), namespace, name),
  /** Infrastructure clusters and machines, by the Cluster that they name. */
  cluster: (kind: string, namespace: string, name: string) => key(clusterIndex(kind), namespace, name),
  /** HostedClusters and HostedControlPlanes, by the control plane's namespace. */
  hostedNamespace: (kind: string, namespace: string) => key('hosted', kind, namespace),
  /** EndpointSlices, by their Service. */
  service: (namespace: string, name: string) => key('service', namespace, name),
  tunnelHost: (hostname: string) => key('tunnel', '', hostname.toLowerCase()),
  /** HostedClusters and HostedControlPlanes, by each host name that they publish and each node port that they pin. */
  published: (hostnameOrPort: string | number) => key('published', '', String(hostnameOrPort).toLowerCase()),
  providerId: (type: string, id: string) => key('id', type, id),
  /** Nodes, by their instance id and by each of their names without its domain. */
  node: (name: string) => key('node', '', shortName(name)),
  /** Clusters and Services, by the names of their load balancers. A Service's region is not known, and is ''. */
  loadBalancerName: (region: string, name: string) => key('lb', region, name),
};

function loadBalancerKeys(cluster: IbmCluster): ObjectKey[] {
  const { region } = cluster.network;
  if (!region || cluster.mode === 'none') return [];
  return createdNames(cluster).map((name) => BY.loadBalancerName(region, name));
}

function awsLoadBalancerKeys(cluster: AwsCluster): ObjectKey[] {
  const { region, namespace, clusterName = cluster.name } = cluster;
  if (!region) return [];
  const built = awsLoadBalancersOf(cluster).filter(({ loadBalancerType }) => loadBalancerType !== 'disabled');
  return built.map((it) => BY.loadBalancerName(region, awsLoadBalancerName(it, namespace, clusterName)));
}

function hostedKeys(hosted: Hosted): ObjectKey[] {
  const keys = [BY.hostedNamespace(hosted.kind, controlPlaneNamespace(hosted))];
  for (const { hostname, nodePort } of effectiveEntries(hosted)) {
    if (hostname) keys.push(BY.published(hostname));
    if (nodePort) keys.push(BY.published(nodePort));
  }
  const tunnel = entryOf(hosted, 'Konnectivity');
  if (hosted.ibmCloud && tunnel?.strategy === 'Route' && tunnel.hostname) keys.push(BY.tunnelHost(tunnel.hostname));
  return keys;
}

function nodeKeys({ name, dnsNames, providerId }: ClusterNode): ObjectKey[] {
  return [...new Set([name, ...dnsNames, instanceOf(providerId) ?? name].map(shortName))].map(BY.node);
}

export function indexKeys(resource: Resource): ObjectKey[] {
  if (resource.type === 'hosted') return hostedKeys(resource);
  if (resource.type === 'node') return nodeKeys(resource);
  if (resource.type === 'endpoint-slice') return [BY.service(resource.namespace, resource.serviceName)];
  if ('template' in resource && resource.template) return [];
  const { type, kind, namespace } = resource;
  const keys = type === 'ibm-cluster' ? loadBalancerKeys(resource) : [];
  if (type === 'aws-cluster') keys.push(...awsLoadBalancerKeys(resource));
  if (type === 'service' && resource.options.name) keys.push(BY.loadBalancerName('', resource.options.name));
  if ('infrastructureRef' in resource && resource.infrastructureRef) {
    keys.push(BY.reference(resource.infrastructureRef.kind, namespace, resource.infrastructureRef.name));
  }
  if ('template' in resource && resource.clusterName) keys.push(BY.cluster(kind, namespace, resource.clusterName));
  if (type === 'infra-machine' && resource.providerId) keys.push(BY.providerId(type, resource.providerId));
  if (type === 'machine' && resource.providerId) keys.push(BY.providerId(type, resource.providerId));
  return keys;
}
