import { each, fields, text } from './json.ts';
import { withMeta, type Meta } from './meta.ts';
import type { KubeObject } from './object.ts';

export interface EndpointSlice extends Meta {
  type: 'endpoint-slice';
  serviceName: string;
  /** The nodes that run a ready endpoint, sorted. */
  nodeNames: readonly string[];
}

/** Undefined for a slice that belongs to no Service. Nothing else of its metadata is kept, as there are very many. */
export function readEndpointSlice({ apiVersion, kind, metadata, ...body }: KubeObject): EndpointSlice | undefined {
  const { namespace, name, labels } = fields(metadata);
  const serviceName = text(fields(labels)['kubernetes.io/service-name']);
  if (!serviceName) return undefined;
  // An absent `ready` means ready.
  const nodes = each(fields(body).endpoints, (it) =>
    fields(it.conditions).ready === false ? undefined : text(it.nodeName),
  );
  const nodeNames = [...new Set(nodes)].filter((node) => node !== undefined).sort();
  const slim = { apiVersion, kind, metadata: { namespace: text(namespace), name: text(name) } };
  return withMeta(slim, { type: 'endpoint-slice', serviceName, nodeNames } as const);
}
