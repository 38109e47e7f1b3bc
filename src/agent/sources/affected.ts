import type { Inventory } from '../../model/inventory.ts';
import type { ObjectKey } from '../../model/object.ts';
import type { Resource } from '../../model/read.ts';

/** The sources whose description may depend on this resource, other than itself. */
export function dependents(resource: Resource, inventory: Inventory): ObjectKey[] {
  const only = (source: ObjectKey | undefined): ObjectKey[] => (source ? [source] : []);
  switch (resource.type) {
    case 'cluster':
    case 'machine':
    case 'infra-machine':
      return only(inventory.infraClusterOf(resource));
    case 'hosted':
      return resource.controlPlane ? [] : only(inventory.controlPlaneOf(resource));
    case 'service':
      return only(inventory.controlPlaneIn(resource.namespace));
    case 'node':
      return [
        ...inventory.ofKind('Service').filter((service) => service.type === 'service' && service.ours),
        ...inventory.ofKind('HostedControlPlane'),
      ];
    default:
      return [];
  }
}
