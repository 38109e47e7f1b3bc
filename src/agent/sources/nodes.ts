// Which of the management cluster's Nodes stand behind a node port.
import type { Family } from '../../cloud/load-balancer.ts';
import type { Inventory } from '../../model/inventory.ts';
import { parseProviderId } from '../../model/provider-id.ts';
import type { ClusterNode } from '../../model/read.ts';
import type { ServiceOptions } from '../../model/service-options.ts';
import { MEMBER_QUOTA } from '../../model/limits.ts';
import type { Roster, WantedPool } from '../planner/wanted.ts';

const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';

export interface NodeChoice extends Pick<ServiceOptions, 'nodeSelector' | 'zone' | 'memberQuota'> {
  family: Family;
  /** Under the Local traffic policy any node may be the one with the pod, so none can be left out. */
  all: boolean;
}

export interface NodeBackends {
  roster: Roster;
  /** The part of a pool that says who its members are. */
  onPort(port: number): Pick<WantedPool, 'members' | 'memberPort' | 'selects' | 'frozen'>;
}

function zoneOf({ labels }: ClusterNode): string {
  return labels['topology.kubernetes.io/zone'] ?? labels['ibm-cloud.kubernetes.io/zone'] ?? '';
}

function targetOf({ labels, address, providerId }: ClusterNode, family: Family): string | undefined {
  if (family === 'application') return labels['ibm-cloud.kubernetes.io/internal-ip'] ?? address;
  const id = parseProviderId(providerId ?? '');
  const labelled = labels['ibm-cloud.kubernetes.io/instance-id'] ?? labels['ibm-cloud.kubernetes.io/vpc-instance-id'];
  return labelled ?? (id.form === 'vpc-v2' ? id.instance : undefined);
}

/** As IBM's own controllers choose: by the selector; else by zone, narrowed to edge nodes if there are any. */
function candidates(
  nodes: ClusterNode[],
  { nodeSelector, zone }: NodeChoice,
): { nodes: ClusterNode[]; selects: string } {
  const offered = nodes.filter((node) => !node.deleting && !node.leaving && !(EXCLUDED in node.labels));
  if (nodeSelector) {
    const { key, value } = nodeSelector;
    return { nodes: offered.filter(({ labels }) => labels[key] === value), selects: `nodes with ${key}=${value}` };
  }
  const inZone = zone ? offered.filter((node) => zoneOf(node) === zone) : offered;
  const edge = inZone.filter(({ labels }) => labels.dedicated === 'edge');
  const where = zone ? ` in ${zone}` : '';
  return edge.length > 0 ? { nodes: edge, selects: `edge nodes${where}` } : { nodes: inZone, selects: `nodes${where}` };
}

/** Zones take turns. Within one, ready nodes come first and then the oldest, so a new node never costs a write. */
function withinQuota(nodes: ClusterNode[], perZone: number): ClusterNode[] {
  const order = (node: ClusterNode): string => `${node.ready ? 0 : 1}${node.created}${node.name}`;
  const taken = new Map<string, number>();
  return nodes
    .toSorted((a, b) => (order(a) < order(b) ? -1 : 1))
    .map((node) => {
      const turn = (taken.get(zoneOf(node)) ?? 0) + 1;
      taken.set(zoneOf(node), turn);
      return { node, turn };
    })
    .filter(({ turn }) => perZone === 0 || turn <= perZone)
    .sort((a, b) => a.turn - b.turn)
    .slice(0, MEMBER_QUOTA)
    .map(({ node }) => node);
}

export function nodeBackends(inventory: Inventory, choice: NodeChoice): NodeBackends {
  const { nodes, selects } = candidates(inventory.ofKind('Node') as ClusterNode[], choice);
  const reachable = nodes.filter((node) => targetOf(node, choice.family));
  const chosen = new Set(choice.all ? reachable : withinQuota(reachable, choice.memberQuota));
  const machines = nodes
    .filter((node) => chosen.has(node) || !targetOf(node, choice.family))
    .map((node) => ({ name: node.name, target: targetOf(node, choice.family), deleting: false }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  return {
    roster: { machines, listed: [], tolerated: [] },
    onPort: (port) => ({
      memberPort: port,
      members: machines.flatMap(({ name, target }) => (target ? [{ machine: name, target, port }] : [])),
      selects: chosen.size < reachable.length ? `${selects}, up to the member quota` : selects,
      frozen: chosen.size === 0 ? `there are no ${selects} to take its place` : undefined,
    }),
  };
}
