// What the infrastructure clusters of Cluster API have in common, whatever their cloud.
import type { Inventory } from '../../model/inventory.ts';
import { PAUSED } from '../../model/names.ts';
import type { InfraCluster, InfraMachine } from '../../model/read.ts';
import { hasPauseAnnotation } from '../../model/switches.ts';
import type { Wish } from './description.ts';

/** In a fixed order, so that the same machines always give the same description. */
export function machinesOf(infra: InfraCluster, inventory: Inventory): InfraMachine[] {
  return inventory.machinesOf(infra).sort((a, b) => (a.name < b.name ? -1 : 1));
}

export function clusterParts(
  infra: InfraCluster,
  machines: InfraMachine[],
  inventory: Inventory,
): Pick<Wish, 'pause' | 'machines' | 'restsOn'> {
  const clusterName = inventory.clusterNameOf(infra);
  const cluster = inventory.clusterOf(infra);
  let pause: Wish['pause'];
  if (cluster?.paused) pause = { message: `Cluster ${cluster.name} is paused` };
  else if (hasPauseAnnotation(infra)) pause = { message: `It has the annotation ${PAUSED}` };
  return {
    pause,
    machines: { kind: infra.kind.replace('Cluster', 'Machine'), clusterName, count: machines.length },
    restsOn: clusterName ? [{ kind: 'Cluster', namespace: infra.namespace, name: clusterName }] : [],
  };
}
