// What the owner of a source's load balancers writes back into that source, as merge patches of `status`.
import type { IbmCluster } from './ibm-cluster.ts';

export interface PublishedLoadBalancer {
  /** As the spec has it. */
  name: string;
  id: string;
  state: string;
  hostname: string;
  public: boolean;
  addresses: string[];
  subnetIds: string[];
  securityGroupIds: string[];
  vpcId: string;
  resourceGroupId?: string;
  /** Its host name is the endpoint. */
  isEndpoint: boolean;
}

/** In the spec's order, with a gap for each load balancer that is missing. */
export type Published = (PublishedLoadBalancer | undefined)[];

/** Where under `status` a schema keeps its conditions. */
export interface ConditionLists {
  /** The list of standard conditions, if the schema has one. */
  standard?: string[];
  /** Cluster API's older list, with `severity`, where that is the one that it reads `Ready` from. */
  legacy?: string[];
}

export function ibmClusterConditions({ apiVersion }: IbmCluster): ConditionLists {
  if (apiVersion.endsWith('/v1beta1')) return { legacy: ['conditions'] };
  return isV1beta2(apiVersion)
    ? { standard: ['v1beta2', 'conditions'], legacy: ['conditions'] }
    : { standard: ['conditions'] };
}

export function ibmClusterStatus(cluster: IbmCluster, all: Published, ready: boolean): object {
  const present = all.filter((loadBalancer) => loadBalancer !== undefined);
  return cluster.family === 'vpc' ? vpcStatus(cluster, present, ready) : powerVsStatus(cluster, present, ready);
}

export function awsClusterStatus([primary, secondary]: Published, ready: boolean): object {
  return { ready, networkStatus: { apiServerElb: elb(primary), secondaryAPIServerELB: elb(secondary) } };
}

export function serviceStatus([loadBalancer]: Published, ready: boolean): object {
  return ready && loadBalancer ? { loadBalancer: { ingress: ingress(loadBalancer) } } : {};
}

function isV1beta2(apiVersion: string): boolean {
  return apiVersion.endsWith('/v1beta2');
}

/** A map in a merge patch: entries that are not to be there any more are null. */
function replacing(oldKeys: (string | undefined)[], entries: [string, object][]): object {
  const gone = oldKeys.filter((key) => key !== undefined).map((key): [string, object | null] => [key, null]);
  return Object.fromEntries([...gone, ...entries]);
}

/** `controllerCreated: false` keeps the provider from deleting it, should the cluster ever be handed back. */
function entry({ id, state, hostname }: PublishedLoadBalancer): object {
  return { id, state, hostname, controllerCreated: false };
}

function powerVsStatus(cluster: IbmCluster, present: PublishedLoadBalancer[], ready: boolean): object {
  const union = cluster.shape === 'powervs-union';
  // The machine controller reads these two from the status alone.
  const { workspace, powerVsNetwork } = cluster.network;
  const listed = present.map(({ name, id, state, hostname }) => ({ name, id, state, hostname }));
  const oldNames = cluster.status.loadBalancers.map(({ name }) => name);
  const byName = present.map((loadBalancer): [string, object] => [loadBalancer.name, entry(loadBalancer)]);
  return {
    ...(isV1beta2(cluster.apiVersion) ? { ready } : { initialization: { provisioned: ready } }),
    loadBalancers: present.length === 0 ? null : union ? listed : replacing(oldNames, byName),
    [union ? 'workspace' : 'serviceInstance']: workspace?.id ? { id: workspace.id } : undefined,
    network: powerVsNetwork?.id ? { id: powerVsNetwork.id } : undefined,
  };
}

function vpcStatus(cluster: IbmCluster, present: PublishedLoadBalancer[], ready: boolean): object {
  const endpoint = present.find((loadBalancer) => loadBalancer.isEndpoint);
  const oldIds = cluster.status.loadBalancers.map(({ id }) => id);
  const byId = present.map((loadBalancer): [string, object] => [loadBalancer.id, entry(loadBalancer)]);
  const network = {
    loadBalancers: present.length === 0 ? null : replacing(oldIds, byId),
    vpc: endpoint && { id: endpoint.vpcId, ready: true },
  };
  return {
    ready,
    // Deleting a machine reads it, so it stays even when the load balancer is lost.
    vpcEndpoint: endpoint && { address: endpoint.hostname, loadBalancerIPID: endpoint.id },
    controlPlaneLoadBalancerState: endpoint?.state ?? null,
    resourceGroup: endpoint?.resourceGroupId ? { id: endpoint.resourceGroupId, ready: true } : undefined,
    network: cluster.shape === 'vpc-network' ? network : undefined,
  };
}

function elb(loadBalancer: PublishedLoadBalancer | undefined): object | null {
  if (!loadBalancer) return null;
  const { id, name, hostname, subnetIds, securityGroupIds } = loadBalancer;
  return {
    arn: id,
    name,
    dnsName: hostname,
    scheme: loadBalancer.public ? 'internet-facing' : 'internal',
    loadBalancerType: 'nlb',
    subnetIds: subnetIds.toSorted(),
    securityGroupIds: securityGroupIds.length > 0 ? securityGroupIds.toSorted() : null,
  };
}

/** `ipMode` is spelt out, or the API server's default would make the stored list differ from ours on every reconcile. */
function ingress({ hostname, addresses }: PublishedLoadBalancer): object[] {
  return [{ hostname }, ...addresses.toSorted().map((ip) => ({ ip, ipMode: 'VIP' }))];
}
