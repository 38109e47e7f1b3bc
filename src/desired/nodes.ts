// Which of the management cluster's Nodes stand behind a node port.
import { MEMBER_QUOTA } from '../model/limits.ts';
import { parseProviderId } from '../model/provider-id.ts';
import type { ClusterNode, Service } from '../model/read.ts';
import type { ServiceOptions } from '../model/service-options.ts';
import type { Family } from './load-balancer.ts';
import {
  membersOf,
  type Backend,
  type Backends,
  type DesiredContext,
  type DesiredPool,
  type NodeCandidate,
  type NodeCandidates,
} from './state.ts';

export const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';
/** What Go's ParseBool takes as false. Kubernetes excludes a node for any other value of the label. */
const FALSE = new Set(['false', 'False', 'FALSE', 'f', 'F', '0']);

/** A member that is not ready for this long is replaced. Kubernetes evicts its pods after the same time. */
export const NOT_READY_GRACE_MS = 300_000;

export interface NodeFilter extends Pick<ServiceOptions, 'nodeSelector' | 'zone' | 'memberQuota'> {
  family: Family;
  /** A Service with the Local traffic policy. Any node may get its pods, so the quota for each zone does not apply. */
  local?: Service;
}

export interface NodeBackends {
  backends: Backends;
  /** The part of a pool that says who its members are. */
  onPort(
    port: number,
  ): Pick<DesiredPool, 'selected' | 'members' | 'memberPort' | 'selects' | 'candidates' | 'keepsMembers'>;
}

export function zoneOf({ labels }: ClusterNode): string {
  return labels['topology.kubernetes.io/zone'] ?? labels['ibm-cloud.kubernetes.io/zone'] ?? '';
}

export function targetOf({ labels, address, providerId }: ClusterNode, family: Family): string | undefined {
  if (family === 'application') return labels['ibm-cloud.kubernetes.io/internal-ip'] ?? address;
  const id = parseProviderId(providerId ?? '');
  const labelled = labels['ibm-cloud.kubernetes.io/instance-id'] ?? labels['ibm-cloud.kubernetes.io/vpc-instance-id'];
  return labelled ?? (id.form === 'vpc-v2' ? id.instance : undefined);
}

export function isOffered({ deleting, leaving, labels }: ClusterNode): boolean {
  return !deleting && !leaving && FALSE.has(labels[EXCLUDED] ?? 'false');
}

/** As IBM's own controllers choose: by the selector; else by zone, narrowed to the edge nodes if one of them can serve. */
function eligibleNodes(all: ClusterNode[], filter: NodeFilter): { nodes: ClusterNode[]; selects: string } {
  const { nodeSelector, zone, family } = filter;
  const offered = all.filter(isOffered);
  if (nodeSelector) {
    const { key, value } = nodeSelector;
    return { nodes: offered.filter(({ labels }) => labels[key] === value), selects: `nodes with ${key}=${value}` };
  }
  const inZone = zone ? offered.filter((node) => zoneOf(node) === zone) : offered;
  const edge = inZone.filter(({ labels }) => labels.dedicated === 'edge');
  const where = zone ? ` in ${zone}` : '';
  const narrows = edge.some((node) => node.ready && targetOf(node, family));
  return narrows ? { nodes: edge, selects: `edge nodes${where}` } : { nodes: inZone, selects: `nodes${where}` };
}

/** What a pool holds now. Without it, `chooseNodes` chooses for a new pool. */
export interface CurrentMembers {
  targets: ReadonlySet<string>;
  /** A member that turned NotReady before this time, in epoch milliseconds, gives way to a ready node. */
  notReadyBefore: number;
}

/** Takes nodes up to the quotas, zones in turn. Members stay if they can, as each change costs a write. */
export function chooseNodes({ nodes, perZone }: NodeCandidates, current?: CurrentMembers): NodeCandidate[] {
  const rankOf = ({ target, ready, hasEndpoints, notReadySince = Infinity }: NodeCandidate): number => {
    const isMember = current?.targets.has(target) === true;
    if (hasEndpoints) return isMember ? 0 : 1;
    if (isMember && (ready || notReadySince > current.notReadyBefore)) return 2;
    return ready ? 3 : isMember ? 4 : 5;
  };
  const taken = new Map<string, number>();
  return nodes
    .map((node) => ({ node, rank: rankOf(node) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ node, rank }) => {
      const turn = (taken.get(node.zone) ?? 0) + 1;
      taken.set(node.zone, turn);
      return { node, rank, turn };
    })
    .filter(({ turn }) => perZone === 0 || turn <= perZone)
    .sort((a, b) => a.rank - b.rank || a.turn - b.turn)
    .slice(0, MEMBER_QUOTA)
    .map(({ node }) => node)
    .sort(byName);
}

function byName(a: Backend, b: Backend): number {
  return a.name < b.name ? -1 : 1;
}

export function nodeBackends({ inventory, withoutBackends }: DesiredContext, filter: NodeFilter): NodeBackends {
  const all = withoutBackends ? [] : (inventory.ofKind('Node') as ClusterNode[]);
  const { nodes: eligible, selects } = eligibleNodes(all, filter);
  const isEligible = new Set(eligible);
  const backendOf = (node: ClusterNode): Backend => {
    const { name, labels } = node;
    return {
      name,
      labels,
      target: targetOf(node, filter.family),
      deleting: !isEligible.has(node),
      controlPlane: false,
    };
  };
  const withPods = filter.local && eligible.length > MEMBER_QUOTA ? inventory.endpointNodesOf(filter.local) : undefined;
  const nodes = eligible
    .toSorted((a, b) => (a.created + a.name < b.created + b.name ? -1 : 1))
    .flatMap((node): NodeCandidate[] => {
      const { target, ...backend } = backendOf(node);
      const { ready, notReadySince, name } = node;
      return target
        ? [{ ...backend, target, zone: zoneOf(node), ready, notReadySince, hasEndpoints: withPods?.has(name) }]
        : [];
    });
  const candidates = { nodes, perZone: filter.local ? 0 : filter.memberQuota };
  const selected = chooseNodes(candidates);
  return {
    backends: { all: all.map(backendOf).sort(byName), listed: [], tolerated: [] },
    onPort: (port) => ({
      memberPort: port,
      selected,
      members: membersOf(selected, port),
      candidates,
      selects: selected.length < nodes.length ? `${selects}, up to the member quota` : selects,
      keepsMembers: nodes.length === 0 ? `there are no ${selects} to take its place` : undefined,
    }),
  };
}
