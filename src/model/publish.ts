// What the owner of a source's load balancers writes back into that source, in each upstream schema.
import type { AwsCluster, Hosted, IbmCluster, Service } from './read.ts';

export type Source = IbmCluster | AwsCluster | Service | Hosted;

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
  front: boolean;
}

/** A merge patch for `status`. `all` is in the spec's order, with a gap for each load balancer that is missing. */
export function ownedStatus(source: Source, all: (PublishedLoadBalancer | undefined)[], ready: boolean): object {
  const present = all.filter((loadBalancer) => loadBalancer !== undefined);
  switch (source.type) {
    case 'ibm-cluster':
      return source.family === 'vpc' ? vpcStatus(source, present, ready) : powerVsStatus(source, present, ready);
    case 'aws-cluster':
      return { ready, networkStatus: { apiServerElb: elb(all[0]), secondaryAPIServerELB: elb(all[1]) } };
    case 'service':
      return ready && present[0] ? { loadBalancer: { ingress: ingress(present[0]) } } : {};
    case 'hosted':
      return {};
  }
}

/** Where under `status` the standard conditions are. Undefined for a schema that has only the old kind. */
export function conditionsPath({ type, apiVersion }: Source): string[] | undefined {
  if (type === 'aws-cluster' || (type === 'ibm-cluster' && apiVersion.endsWith('/v1beta1'))) return undefined;
  return type === 'ibm-cluster' && isV1beta2(apiVersion) ? ['v1beta2', 'conditions'] : ['conditions'];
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
  const front = present.find((loadBalancer) => loadBalancer.front);
  const oldIds = cluster.status.loadBalancers.map(({ id }) => id);
  const byId = present.map((loadBalancer): [string, object] => [loadBalancer.id, entry(loadBalancer)]);
  const network = {
    loadBalancers: present.length === 0 ? null : replacing(oldIds, byId),
    vpc: front && { id: front.vpcId, ready: true },
  };
  return {
    ready,
    // Deleting a machine reads it, so it stays even when the load balancer is lost.
    vpcEndpoint: front && { address: front.hostname, loadBalancerIPID: front.id },
    controlPlaneLoadBalancerState: front?.state ?? null,
    resourceGroup: front?.resourceGroupId ? { id: front.resourceGroupId, ready: true } : undefined,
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

/** `ipMode` is spelt out, or the API server's default would make the stored list differ from ours on every pass. */
function ingress({ hostname, addresses }: PublishedLoadBalancer): object[] {
  return [{ hostname }, ...addresses.toSorted().map((ip) => ({ ip, ipMode: 'VIP' }))];
}
