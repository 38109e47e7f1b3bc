// What the infrastructure clusters of Cluster API have in common, whatever their cloud.
import { isCloudHostname } from '../model/hostname.ts';
import type { Inventory } from '../model/inventory.ts';
import { PAUSED } from '../model/names.ts';
import type { ObjectKey } from '../model/object.ts';
import type { InfraCluster, InfraMachine, Resource } from '../model/read.ts';
import { hasPauseAnnotation, retainsLoadBalancers } from '../model/switches.ts';
import type { DesiredState } from './state.ts';

/** In a fixed order, so that the same machines always give the same desired state. A Template has none. */
export function machinesOf(infra: InfraCluster, inventory: Inventory): InfraMachine[] {
  return infra.template ? [] : inventory.machinesOf(infra).sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Cluster API drains a node between the deletion of its Machine and that of its infrastructure machine. */
export function isDraining(machine: InfraMachine, inventory: Inventory): boolean {
  return inventory.ownerOf(machine)?.deleting === true;
}

export function affectedCluster(type: InfraCluster['type'], other: Resource, inventory: Inventory): ObjectKey[] {
  if (other.type !== 'cluster' && other.type !== 'machine' && other.type !== 'infra-machine') return [];
  const infra = inventory.infraClusterOf(other);
  return infra?.type === type ? [infra] : [];
}

/** Completes a cluster's desired state. On Node 20, spreading both into a new object would double the time to make it. */
export function withClusterParts(
  infra: InfraCluster,
  machines: InfraMachine[],
  inventory: Inventory,
  state: Omit<DesiredState, 'paused' | 'machines' | 'dependsOn' | 'retain' | 'dnsNames'>,
): DesiredState {
  const clusterName = inventory.clusterNameOf(infra);
  const cluster = inventory.clusterOf(infra);
  const { host } = infra.endpoint;
  let paused: DesiredState['paused'];
  if (cluster?.paused) paused = { message: `Cluster ${cluster.name} is paused` };
  else if (hasPauseAnnotation(infra)) paused = { message: `${infra.kind} ${infra.name} has the annotation ${PAUSED}` };
  return Object.assign(state, {
    paused,
    machines: { kind: infra.kind.replace('Cluster', 'Machine'), clusterName, count: machines.length },
    dependsOn: clusterName ? [{ kind: 'Cluster', namespace: infra.namespace, name: clusterName }] : [],
    parentDeleting: cluster?.deleting,
    retain: retainsLoadBalancers(infra),
    dnsNames: infra.mode === 'own' && host && isOwnDnsName(host) ? [host] : undefined,
  });
}

/** An address is not a name that the user could point at a load balancer. */
function isOwnDnsName(host: string): boolean {
  return !isCloudHostname(host) && /[a-z]/i.test(host) && !host.includes(':');
}
