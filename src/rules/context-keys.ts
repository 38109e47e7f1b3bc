// The keys of the objects that a verdict rests on. A name of '' stands for all of that kind in the namespace.
import type { Inventory } from '../model/inventory.ts';
import type { ObjectKey } from '../model/object.ts';
import type { InfraCluster, InfraMachine, Machine } from '../model/read.ts';

export function keyOf({ kind, namespace, name }: ObjectKey): ObjectKey {
  return { kind, namespace, name };
}

/** Also of a Cluster that the inventory has yet to see. Only its infrastructureRef may lead to it. */
export function clusterKeys(resource: InfraCluster | InfraMachine | Machine, inventory: Inventory): ObjectKey[] {
  const isCluster = resource.type === 'ibm-cluster' || resource.type === 'aws-cluster';
  const name = inventory.clusterOf(resource)?.name ?? (isCluster && !resource.template ? '' : resource.clusterName);
  return name === undefined ? [] : [{ kind: 'Cluster', namespace: resource.namespace, name }];
}

export function controlPlaneKeys({ namespace }: ObjectKey): ObjectKey[] {
  return [{ kind: 'HostedControlPlane', namespace, name: '' }];
}
