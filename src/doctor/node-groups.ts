// Finds the security groups that filter the traffic to each Node.
import type { AttachedGroup, IbmAccount, Instance } from '../cloud/ibm/account.ts';
import { targetOf } from '../desired/nodes.ts';
import { parseProviderId } from '../model/provider-id.ts';
import type { ClusterNode } from '../model/read.ts';
import { grouped } from './result.ts';

/** With more nodes than one page of a list holds, listing the region's instances takes fewer calls. */
const MOST_SINGLE_READS = 100;

export interface NodeGroups {
  node: ClusterNode;
  /** Empty when they were not found. */
  groups: AttachedGroup[];
}

/** On IKS and ROKS a worker is an instance in IBM's account, and has the group that is named after its cluster. */
function workerGroupName({ providerId }: ClusterNode): string | undefined {
  const id = parseProviderId(providerId ?? '');
  return id.form === 'managed' ? `kube-${id.cluster}` : undefined;
}

/** Private addresses repeat from one VPC to the next, so an address is looked up only in `vpcIds`. */
async function findInstances(
  account: IbmAccount,
  nodes: ClusterNode[],
  vpcIds: ReadonlySet<string>,
): Promise<Map<ClusterNode, Instance | undefined>> {
  const ids = nodes.flatMap((node) => targetOf(node, 'network') ?? []);
  const readsEach = ids.length === nodes.length && ids.length <= MOST_SINGLE_READS;
  const read = readsEach ? await Promise.all(ids.map((id) => account.instance(id))) : [undefined];
  const instances = read.every((it) => it !== undefined) ? read : await account.instances();
  const byId = new Map<unknown, Instance>(instances.map((it) => [it.id, it]));
  const nearby = instances.filter(({ vpcId, address }) => address && vpcIds.has(vpcId));
  const byAddress = new Map(nearby.map((it) => [it.address, it]));
  return new Map(
    nodes.map((node) => [node, byId.get(targetOf(node, 'network')) ?? byAddress.get(targetOf(node, 'application'))]),
  );
}

export async function findNodeGroups(
  account: IbmAccount,
  nodes: ClusterNode[],
  groups: AttachedGroup[],
  vpcIds: ReadonlySet<string>,
): Promise<NodeGroups[]> {
  const ownNodes = nodes.filter((node) => !workerGroupName(node));
  const instances = await findInstances(account, ownNodes, vpcIds);
  const attachments = groups.flatMap((group) => Array.from(group.targetIds, (id) => ({ id, group })));
  const byTarget = new Map(grouped(attachments, ({ id }) => id).map((all) => [all[0].id, all.map((it) => it.group)]));

  const groupsOfWorkers = (name: string): AttachedGroup[] => {
    const named = groups.filter((it) => it.name === name);
    const main = named.find(({ vpc }) => vpcIds.has(vpc.id)) ?? named[0];
    if (!main) return [];
    // No worker can be matched to its interface, so another group counts only if it is attached to all of them.
    const interfaces = [...main.targetIds];
    const others = byTarget.get(interfaces[0] ?? '') ?? [];
    return [main, ...others.filter((it) => it !== main && interfaces.every((id) => it.targetIds.has(id)))];
  };
  return grouped(nodes, (node) => workerGroupName(node) ?? null).flatMap((alike) => {
    const name = workerGroupName(alike[0]);
    const shared = name === undefined ? undefined : groupsOfWorkers(name);
    return alike.map((node) => {
      const own = instances.get(node)?.interfaceIds.flatMap((id) => byTarget.get(id) ?? []);
      return { node, groups: shared ?? [...new Set(own)] };
    });
  });
}
