// The keys of the objects that a finding depends on. A name of '' stands for all of that kind in the namespace.
import type { Inventory } from '../model/inventory.ts';
import type { ObjectKey } from '../model/object.ts';
import type { InfraCluster, InfraMachine, Machine } from '../model/read.ts';

export function keyOf({ kind, namespace, name }: ObjectKey): ObjectKey {
  return { kind, namespace, name };
}

/**
 * The Cluster of an object, even one that the inventory has yet to see. An infrastructure cluster that names no Cluster
 * usually shares its name, and otherwise only some Cluster's infrastructureRef leads to it.
 */
export function clusterKeys(resource: InfraCluster | InfraMachine | Machine, inventory: Inventory): ObjectKey[] {
  const keyFor = (name: string): ObjectKey => ({ kind: 'Cluster', namespace: resource.namespace, name });
  const name = inventory.clusterOf(resource)?.name ?? resource.clusterName;
  if (name !== undefined) return [keyFor(name)];
  const isCluster = resource.type === 'ibm-cluster' || resource.type === 'aws-cluster';
  return isCluster && !resource.template ? [keyFor(resource.name), keyFor('')] : [];
}

export function controlPlaneKeys({ namespace }: ObjectKey): ObjectKey[] {
  return [{ kind: 'HostedControlPlane', namespace, name: '' }];
}
