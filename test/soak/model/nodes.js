// Which Nodes may stand behind a node port, worked out from the manual alone.
import { addressOf, EXCLUDED } from './objects.js';

export const MEMBER_QUOTA = 50;

export const isReadyNode = ({ status }) =>
  status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
export const instanceOf = ({ spec }) => spec.providerID?.split('/').at(-1);
export const isExcluded = ({ metadata }) => (metadata.labels[EXCLUDED] ?? 'false') !== 'false';

/** The names of the Nodes that run a pod of the Service. */
export function podNodesOf({ metadata: { namespace, name } }, all) {
  return all
    .filter(({ kind, metadata }) => kind === 'EndpointSlice' && metadata.namespace === namespace)
    .filter(({ metadata }) => metadata.labels['kubernetes.io/service-name'] === name)
    .flatMap(({ endpoints }) => (endpoints ?? []).map(({ nodeName }) => nodeName));
}

/**
 * A pool holds `size` of `members`, which must include `required`. All Nodes of a run are in one zone.
 * `podNodes` is given for a Service with the Local traffic policy.
 */
export function nodePool(port, all, { byInstance = false, quota = 8, podNodes } = {}) {
  const targetOf = byInstance ? instanceOf : addressOf;
  const offered = all.filter((it) => it.kind === 'Node' && !isExcluded(it) && targetOf(it));
  const edge = offered.filter(({ metadata }) => metadata.labels.dedicated === 'edge');
  const nodes = edge.some(isReadyNode) ? edge : offered;
  const keysOf = (list) => list.map((node) => `${targetOf(node)}:${port}`);
  const size = Math.min(nodes.length, podNodes ? MEMBER_QUOTA : quota);
  const required = size === nodes.length ? nodes : nodes.filter(({ metadata }) => podNodes?.includes(metadata.name));
  return {
    nodePort: port,
    members: keysOf(nodes),
    ready: keysOf(nodes.filter(isReadyNode)),
    required: keysOf(required),
    size,
  };
}
