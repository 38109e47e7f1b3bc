// Which objects and requests an exception, an override or a custom rule applies to.
import type { Inventory } from '../model/inventory.ts';
import { CLUSTER_NAME } from '../model/names.ts';
import type { Resource } from '../model/read.ts';
import type { Context } from './finding.ts';

export const SCOPE_KEYS = ['rule', 'kind', 'namespace', 'name', 'cluster', 'user', 'group'] as const;
export type ScopeKey = (typeof SCOPE_KEYS)[number];

/** Every key that is present must match, by any of its patterns. A pattern may end in `*`. */
export type Scope = Partial<Record<ScopeKey, readonly string[]>>;

export interface ScopeTarget {
  resource: Resource;
  context: Context;
  /** The object that `resource` was made from. A scope that matches it matches `resource` too. */
  origin?: Resource;
}

export function matchesPattern(pattern: string, value: string): boolean {
  return pattern.endsWith('*') ? value.startsWith(pattern.slice(0, -1)) : pattern === value;
}

/** True also where the scope does not have the key. */
export function matchesAny(patterns: readonly string[] | undefined, value: string | undefined): boolean {
  return !patterns || (value !== undefined && patterns.some((pattern) => matchesPattern(pattern, value)));
}

/** A Service is tied to a cluster by its namespace alone. Its author could otherwise opt out with a label. */
function clusterNameOf(resource: Resource, inventory: Inventory): string | undefined {
  if (resource.type === 'cluster' || resource.type === 'hosted') return resource.name;
  if (resource.type === 'node') return resource.annotations[CLUSTER_NAME];
  if ('operatorOwned' in resource) return inventory.controlPlaneIn(resource.namespace)?.name;
  if ('template' in resource && resource.template) return resource.clusterName;
  if (resource.type === 'machine' || resource.type === 'infra-machine') return inventory.clusterNameOf(resource);
  if (resource.type === 'ibm-cluster' || resource.type === 'aws-cluster') return inventory.clusterNameOf(resource);
  return undefined;
}

function matchesObject(scope: Scope, resource: Resource, { inventory }: Context): boolean {
  return (
    matchesAny(scope.kind, resource.kind) &&
    matchesAny(scope.namespace, resource.namespace) &&
    matchesAny(scope.name, resource.name) &&
    (!scope.cluster || matchesAny(scope.cluster, clusterNameOf(resource, inventory)))
  );
}

/** `user` and `group` never match where there is no request, as in an audit. */
export function inScope(scope: Scope, ruleId: string, { resource, context, origin }: ScopeTarget): boolean {
  return (
    matchesAny(scope.rule, ruleId) &&
    matchesAny(scope.user, context.user) &&
    (!scope.group || (context.groups ?? []).some((group) => matchesAny(scope.group, group))) &&
    (matchesObject(scope, resource, context) || (origin !== undefined && matchesObject(scope, origin, context)))
  );
}

/** As in `kind=Service namespace=dev-*,staging`. Empty for a scope that matches everything. */
export function scopeText(scope: Scope): string {
  return SCOPE_KEYS.flatMap((key) => (scope[key] ? `${key}=${scope[key].join(',')}` : [])).join(' ');
}
