// `clusterctl move` and restores bring old faults as creates. A paused Cluster or HostedCluster is the only sign.
import { pauseEnd } from '../model/hosted.ts';
import type { ObjectKey } from '../model/object.ts';
import type { Hosted, Resource } from '../model/read.ts';
import { isDeletedForMove } from '../model/switches.ts';
import { clusterKeys } from './context-keys.ts';
import type { Context } from './finding.ts';

/** A create, or the update in which a move swaps all annotations for delete-for-move. */
export function mayBeMove(resource: Resource, old: Resource | undefined): boolean {
  return !old || (isDeletedForMove(resource) && !isDeletedForMove(old));
}

function isHostedPaused(hosted: Hosted | undefined, { inventory, now }: Context): boolean {
  const hostedCluster = hosted?.controlPlane ? inventory.hostedClusterOf(hosted) : undefined;
  return [hosted, hostedCluster].some((it) => it !== undefined && pauseEnd(it) > now);
}

export function isUnderPause(resource: Resource, context: Context): boolean {
  if (resource.type === 'hosted') return isHostedPaused(resource, context);
  if ('operatorOwned' in resource) return isHostedPaused(context.inventory.controlPlaneIn(resource.namespace), context);
  return 'clusterName' in resource && context.inventory.clusterOf(resource)?.paused === true;
}

/** The objects whose pause would cancel a denial. */
export function pauseKeys(resource: Resource, context: Context): ObjectKey[] {
  return 'clusterName' in resource ? clusterKeys(resource, context.inventory) : [];
}
