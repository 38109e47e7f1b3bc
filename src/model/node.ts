import { fields, findByType, NO_ITEMS, text, type Fields } from './json.ts';
import { withMeta, type Meta } from './meta.ts';
import type { KubeObject } from './object.ts';

export interface ClusterNode extends Meta {
  type: 'node';
  providerId: string | undefined;
  /** The first InternalIP. */
  address: string | undefined;
  dnsNames: readonly string[];
  ready: boolean;
  /** While it is not ready: since when, in epoch milliseconds, if its condition tells. */
  notReadySince: number | undefined;
  /** The cluster autoscaler has tainted it for removal. */
  leaving: boolean;
}

export function internalAddress(status: Fields): string | undefined {
  return text(findByType(status.addresses, 'InternalIP').address);
}

/** The InternalDNS and Hostname addresses of a Node or a machine. */
export function internalDnsNames({ addresses }: Fields): readonly string[] {
  if (!Array.isArray(addresses)) return NO_ITEMS;
  const names = addresses.map(fields).filter(({ type }) => type === 'InternalDNS' || type === 'Hostname');
  return names.length === 0 ? NO_ITEMS : [...new Set(names.flatMap(({ address }) => text(address) ?? []))];
}

export function readNode(object: KubeObject): ClusterNode {
  const { providerID, taints } = fields(object.spec);
  const status = fields(object.status);
  const condition = findByType(status.conditions, 'Ready');
  const ready = condition.status === 'True';
  return withMeta(object, {
    type: 'node',
    providerId: text(providerID),
    address: internalAddress(status),
    dnsNames: internalDnsNames(status),
    ready,
    notReadySince: ready ? undefined : Date.parse(text(condition.lastTransitionTime) ?? '') || undefined,
    leaving: Array.isArray(taints) && taints.some((taint) => fields(taint).key === 'ToBeDeletedByClusterAutoscaler'),
  } as const);
}
