// The types of source. A new one is a file beside this one and a line here.
import type { Inventory } from '../model/inventory.ts';
import type { ObjectKey } from '../model/object.ts';
import type { Resource } from '../model/read.ts';
import { awsCluster } from './aws-cluster.ts';
import { controlPlane } from './control-plane.ts';
import { ibmCluster } from './ibm-cluster.ts';
import { service } from './service.ts';
import type { DesiredContext, DesiredState, SourceType } from './state.ts';

const TYPES = { 'ibm-cluster': ibmCluster, 'aws-cluster': awsCluster, hosted: controlPlane, service };

export type Source = Extract<Resource, { type: keyof typeof TYPES }>;

/** Each kind that the agent syncs, with the kinds that must have been listed before it can. */
export const SOURCE_KINDS: ReadonlyMap<string, readonly string[]> = new Map(
  Object.values(TYPES).flatMap(({ kinds }) => Object.entries(kinds)),
);

export function isSource(resource: Resource | undefined): resource is Source {
  return resource !== undefined && SOURCE_KINDS.has(resource.kind);
}

export function typeOf(source: Source): SourceType {
  return TYPES[source.type];
}

/** What an object asks for. A Template or a HostedCluster gives what the source made from it would ask for. */
export function desiredState(resource: Resource, context: DesiredContext): DesiredState | undefined {
  return resource.type in TYPES ? typeOf(resource as Source).desiredState(resource, context) : undefined;
}

/** The sources whose desired state may depend on this object, other than itself. */
export function affectedSources(resource: Resource, inventory: Inventory): ObjectKey[] {
  return Object.values(TYPES).flatMap((type) => type.affectedBy(resource, inventory));
}
