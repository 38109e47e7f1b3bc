// The status of an IBM cluster, in any of the provider's schemas.
import type { Shape } from './ibm-shapes.ts';
import { each, fields, text, type Fields } from './json.ts';

export interface LoadBalancerStatus {
  /** The VPC provider records no name. */
  name: string | undefined;
  id: string | undefined;
  state: string | undefined;
  hostname: string | undefined;
}

export interface IbmClusterStatus {
  /** `status.ready`, or `status.initialization.provisioned`. */
  ready: boolean;
  loadBalancers: readonly LoadBalancerStatus[];
  vpcId: string | undefined;
  /** On VPC with `spec.network`, those of the control plane. */
  subnetIds: readonly string[];
  securityGroupIds: readonly string[];
  resourceGroupId: string | undefined;
  workspaceId: string | undefined;
  /** `status.vpcEndpoint`, which the VPC machine controller reads in both shapes. */
  vpcEndpoint: { id: string | undefined; address: string | undefined };
}

const idOf = (value: unknown): string | undefined => text(fields(value).id);

/** Of a list, or of a map by name. */
function idsOf(value: unknown): string[] {
  const ids: string[] = [];
  for (const item of Array.isArray(value) ? value : Object.values(fields(value))) {
    const id = idOf(item);
    if (id) ids.push(id);
  }
  return ids;
}

function readLoadBalancer(entry: Fields, name?: string): LoadBalancerStatus {
  return { name, id: text(entry.id), state: text(entry.state), hostname: text(entry.hostname) };
}

function readLoadBalancers(status: Fields, shape: Shape): readonly LoadBalancerStatus[] {
  if (shape === 'vpc-single') {
    const { loadBalancerIPID: id, address: hostname } = fields(status.vpcEndpoint);
    return id ? [readLoadBalancer({ id, hostname, state: status.controlPlaneLoadBalancerState })] : [];
  }
  if (shape === 'vpc-network') {
    return Object.values(fields(fields(status.network).loadBalancers)).map((entry) => readLoadBalancer(fields(entry)));
  }
  const listed = status.loadBalancers;
  if (Array.isArray(listed)) return each(listed, (entry) => readLoadBalancer(entry, text(entry.name)));
  return Object.entries(fields(listed)).map(([name, entry]) => readLoadBalancer(fields(entry), name));
}

export function readIbmStatus(status: Fields, shape: Shape): IbmClusterStatus {
  const network = fields(status.network);
  const endpoint = fields(status.vpcEndpoint);
  return {
    ready: status.ready === true || fields(status.initialization).provisioned === true,
    loadBalancers: readLoadBalancers(status, shape),
    vpcId: idOf(network.vpc) ?? idOf(status.vpc),
    subnetIds: idsOf(status.vpcSubnets ?? status.vpcSubnet ?? network.controlPlaneSubnets ?? [status.subnet]),
    securityGroupIds: idsOf(status.vpcSecurityGroups ?? network.securityGroups),
    resourceGroupId: idOf(status.resourceGroup ?? status.resourceGroupID),
    workspaceId: idOf(status.workspace ?? status.serviceInstance),
    vpcEndpoint: { id: text(endpoint.loadBalancerIPID), address: text(endpoint.address) },
  };
}
