// What an object's annotations ask of lbwarden.
import type { Meta } from './meta.ts';
import {
  AWAIT_ADOPTION,
  DELETE_FOR_MOVE,
  DELETION_POLICY,
  MANAGED_BY,
  OUR_NAME,
  PAUSED,
  RELEASED,
  SYNC,
} from './names.ts';

/** `none`: another manager has it, or it has no load balancers. */
export type SyncMode = 'observe' | 'manage' | 'own' | 'none';

export function asksToManage({ annotations }: Meta): boolean {
  return annotations[SYNC] === 'manage';
}

/** The mode of an infrastructure cluster. `observable`: without managed-by, its provider keeps IBM load balancers. */
export function clusterMode(cluster: Meta, observable: boolean): SyncMode {
  const manager = cluster.annotations[MANAGED_BY];
  if (manager !== undefined) return manager === OUR_NAME ? 'own' : 'none';
  if (!observable) return 'none';
  return asksToManage(cluster) ? 'manage' : 'observe';
}

/** Another manager brings its own endpoint, and gives the spec its own meaning. */
export function hasOtherManager({ annotations }: Meta): boolean {
  return (annotations[MANAGED_BY] ?? OUR_NAME) !== OUR_NAME;
}

/** An object is also paused while its Cluster is. */
export function hasPauseAnnotation({ annotations }: Meta): boolean {
  return annotations[PAUSED] !== undefined;
}

export function isDeletedForMove({ annotations }: Meta): boolean {
  return annotations[DELETE_FOR_MOVE] !== undefined;
}

export function isReleased({ annotations }: Meta): boolean {
  return annotations[RELEASED] === 'true';
}

/** A misspelt value also waits, as a load balancer that was created by mistake has another host name. */
export function awaitsAdoption({ annotations }: Meta): boolean {
  return (annotations[AWAIT_ADOPTION] ?? 'false') !== 'false';
}

/** A misspelt policy also retains: a load balancer that was kept by mistake can still be deleted. */
export function retainsLoadBalancers({ annotations }: Meta): boolean {
  return (annotations[DELETION_POLICY] ?? 'delete') !== 'delete';
}
