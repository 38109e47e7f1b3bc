// Cluster API sets a Machine's nodeRef only when a Node has the very same provider ID. These rules find the Node of a
// Machine where that has failed.
import { CLUSTER_NAME } from '../../model/names.ts';
import { hasPlaceholder } from '../../model/placeholders.ts';
import { instanceOf, parseProviderId } from '../../model/provider-id.ts';
import type { ClusterNode, InfraMachine, Machine } from '../../model/read.ts';
import type { RuleDefinition, Subject } from '../rule.ts';
import { quote } from '../wording.ts';

interface Pairing {
  node: ClusterNode;
  /** False if only a DNS name links them. A private address, and so its name, may recur in another network. */
  certain: boolean;
}

const isKnown = (id: string | undefined): id is string => id !== undefined && !hasPlaceholder(id);

/** Pairs by nodeRef, else by instance id, name or internal DNS name. */
function nodeOf({ resource, context: { inventory } }: Subject<Machine>): Pairing | undefined {
  const infra = inventory.infraMachineOf(resource);
  const id = resource.providerId ?? infra?.providerId;
  // A Node lives in the workload cluster, so one that says it is another cluster's does not count.
  const isOfCluster = ({ annotations }: ClusterNode): boolean =>
    (annotations[CLUSTER_NAME] ?? resource.clusterName) === resource.clusterName;
  const isFree = (node: ClusterNode): boolean =>
    isOfCluster(node) && (node.providerId === id || !inventory.machineWithId(node.providerId ?? ''));
  const knownAs = (...names: (string | undefined)[]): ClusterNode[] =>
    names.flatMap((name) => (name === undefined ? [] : inventory.nodesKnownAs(name)));

  if (resource.nodeName) {
    const node = knownAs(resource.nodeName).find((it) => it.name === resource.nodeName && isOfCluster(it));
    return node && { node, certain: true };
  }
  const instance = instanceOf(id) ?? infra?.instanceId;
  const names = [resource.infrastructureRef.name, resource.name];
  const nodes = knownAs(instance, ...names, ...resource.dnsNames, ...(infra?.dnsNames ?? [])).filter(isFree);
  const certain =
    nodes.find(({ providerId }) => id !== undefined && providerId === id) ??
    nodes.find(({ providerId }) => instance !== undefined && instanceOf(providerId) === instance) ??
    nodes.find(({ name }) => names.includes(name));
  const node = certain ?? nodes[0];
  return node && { node, certain: certain !== undefined };
}

function differenceFrom(id: string, other: ClusterNode | InfraMachine): string {
  const [own, theirs] = [parseProviderId(id), parseProviderId(other.providerId ?? '')];
  const differs = `The provider ID differs from that of ${other.kind} ${quote(other.name)}`;
  const isSameInstance = own.form === theirs.form && instanceOf(id) === instanceOf(other.providerId);
  if (!isSameInstance || !('zone' in own && 'zone' in theirs) || own.zone === theirs.zone) return differs;
  if ('workspace' in own && 'workspace' in theirs && own.workspace !== theirs.workspace) return differs;
  return `${differs} only by its zone: ${quote(own.zone)} here, ${quote(theirs.zone)} there`;
}

export const NODE_RULES: RuleDefinition<Subject<Machine>>[] = [
  {
    id: 'provider-id-mismatch',
    severity: 'error',
    when: 'audit',
    summary: "A Machine's provider ID differs from its infrastructure machine's or its Node's.",
    reason:
      'Cluster API pairs them by the exact string, and cannot drain or health-check a Node that it does not find. Without a nodeRef, the Node is found by instance id, name or internal DNS name. A Node that has only the DNS name in common gives a warning.',
    fix: 'replace the machine',
    check(subject, report) {
      const { providerId } = subject.resource;
      if (!providerId) return;
      const differs = (other: ClusterNode | InfraMachine | undefined): other is ClusterNode | InfraMachine =>
        isKnown(other?.providerId) && other.providerId !== providerId;
      const infra = subject.context.inventory.infraMachineOf(subject.resource);
      if (differs(infra)) report('spec.providerID', differenceFrom(providerId, infra));
      const { node, certain } = nodeOf(subject) ?? {};
      if (differs(node)) report('spec.providerID', differenceFrom(providerId, node), { onlyWarn: !certain });
    },
  },
  {
    id: 'node-provider-id-missing',
    severity: 'warning',
    when: 'audit',
    summary: "A Machine's Node has no provider ID.",
    reason:
      'Cluster API never pairs the two, so the Machine does not become ready and its Node is not drained. A new Node lacks the ID only until the cloud controller manager has seen it.',
    fix: 'check that the cloud controller manager runs, and that the kubelet has --cloud-provider=external',
    check(subject, report) {
      const node = nodeOf(subject)?.node;
      if (!node || node.providerId) return;
      report('spec.providerID', `Node ${quote(node.name)} has no provider ID, so it never pairs with this Machine`);
    },
  },
];
