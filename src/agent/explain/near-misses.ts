// Why a pool leaves a machine or node out. Whether it does is decided in src/desired alone. Pure.
import { distance } from 'fastest-levenshtein';
import { isDraining } from '../../desired/cluster-api.ts';
import { EXCLUDED, isOffered, zoneOf } from '../../desired/nodes.ts';
import type { Source } from '../../desired/sources.ts';
import type { Backend, DesiredListener, DesiredPool } from '../../desired/state.ts';
import type { Inventory } from '../../model/inventory.ts';
import { MEMBER_QUOTA } from '../../model/limits.ts';
import { CLUSTER_NAME, CONTROL_PLANE, IBM_SERVICE_PREFIX } from '../../model/names.ts';
import type { Labels } from '../../model/object.ts';
import type { ClusterNode, InfraMachine } from '../../model/read.ts';
import { matches, selectorText, type Requirement, type Selector } from '../../model/selector.ts';
import { kubectlName, type Advice } from './types.ts';

export interface Miss extends Advice {
  /** It seems meant for the pool. */
  near: boolean;
}

export interface PoolChoice {
  source: Source;
  inventory: Inventory;
  listener: DesiredListener;
  pool: DesiredPool;
  backends: Backend[];
}

const near = (message: string, fix?: string): Miss => ({ near: true, message, fix });
const far = (message: string, fix?: string): Miss => ({ near: false, message, fix });

/** Undefined for a backend that is to be a member. */
export function whyLeftOut(object: InfraMachine | ClusterNode, choice: PoolChoice): Miss | undefined {
  if (choice.pool.members.some(({ backend }) => backend === object.name)) return undefined;
  const miss = object.type === 'node' ? whyNotNode(object, choice) : whyNotMachine(object, choice);
  return { ...miss, message: `${object.kind} ${object.name} ${miss.message}` };
}

function whyNotMachine(machine: InfraMachine, choice: PoolChoice): Miss {
  const { source, inventory, listener, backends } = choice;
  const clusterName = inventory.clusterNameOf(machine);
  if (machine.clusterName === undefined) {
    const fix = `kubectl label ${kubectlName(machine)} ${CLUSTER_NAME}=${clusterName ?? source.name}`;
    return near(`has no label ${CLUSTER_NAME} yet, so it is no machine of this cluster`, fix);
  }
  const declared = source.type === 'ibm-cluster' ? source.entries.flatMap(({ listeners }) => listeners) : [];
  const selector = declared.find(({ field }) => field === listener.field)?.selector;
  const unselected = selector ? selectorMiss(selector, machine, inventory) : controlPlaneMiss(machine, inventory);
  // A machine that lists its own pools may be in this one whatever its labels are.
  if (unselected && !listsPool(machine, choice)) return unselected;

  const owner = inventory.ownerOf(machine);
  const replaced = 'wait for the machine that replaces it';
  if (machine.deleting) return near('is being deleted', replaced);
  const backend = backends.find(({ name }) => name === machine.name);
  if (owner && backend?.deleting && isDraining(machine, inventory))
    return near(`leaves its pools, as Machine ${owner.name} is being deleted`, replaced);
  const wait = `wait for the provider, and see kubectl describe ${kubectlName(machine)}`;
  if (machine.cloud === 'aws' && machine.instanceState !== 'running')
    return near(`is not running: its instance is ${machine.instanceState ?? 'not created yet'}`, wait);
  if (backend?.target === undefined) return near('is selected, but has no address yet', wait);
  return near(`has the address ${backend.target}, which another machine has too`, 'delete the machine that is gone');
}

function listsPool({ memberships }: InfraMachine, { pool }: PoolChoice): boolean {
  return memberships.some((it) => it.pool?.name === pool.name);
}

function controlPlaneMiss(machine: InfraMachine, inventory: Inventory): Miss | undefined {
  const owner = inventory.ownerOf(machine);
  if (!inventory.isControlPlane(machine)) {
    if (owner && CONTROL_PLANE in machine.labels) {
      const fix = `if it is one, kubectl label ${kubectlName(owner)} ${CONTROL_PLANE}=`;
      return near(`has the label ${CONTROL_PLANE}, but Machine ${owner.name} decides and does not have it`, fix);
    }
    const fix = machine.cloud === 'aws' ? undefined : 'to reach other machines, give the listener a selector';
    return far('is not a control plane machine', fix);
  }
  if (machine.memberships.length === 0) return undefined;
  const fix = 'add this pool to that list, or give the listener a selector';
  return near('joins only the pools in its spec.loadBalancerPoolMembers', fix);
}

function selectorMiss(selector: Selector, machine: InfraMachine, inventory: Inventory): Miss | undefined {
  if (selector.problems.length > 0) return far('is not selected, as the selector is invalid', 'correct the selector');
  if (matches(selector, machine.labels)) return undefined;
  const owner = inventory.ownerOf(machine);
  const failed = failedRequirements(selector.requirements, machine.labels);
  if (owner && failed.every(({ key }) => Object.hasOwn(owner.labels, key)) && isMet(failed, owner.labels)) {
    const labels = failed.map(({ key }) => `${key}=${owner.labels[key] ?? ''}`).join(' ');
    return near(
      `lacks ${labels}: that label is on Machine ${owner.name}, and selectors read the infrastructure machine`,
      `kubectl label --overwrite ${kubectlName(machine)} ${labels}; for new machines, put it in the template's labels`,
    );
  }
  return labelMiss(failed, machine);
}

function isMet(requirements: readonly Requirement[], labels: Labels): boolean {
  return matches({ requirements, problems: [] }, labels);
}

function failedRequirements(requirements: readonly Requirement[], labels: Labels): Requirement[] {
  return requirements.filter((it) => !isMet([it], labels));
}

/** It differs in case, by one letter, or by two in a longer word. Short words such as `a` and `b` are just different. */
function isMisspelt(found: string, wanted: string): boolean {
  const edits = distance(found.toLowerCase(), wanted.toLowerCase());
  return found !== wanted && edits <= Math.min(2, Math.floor(Math.max(found.length, wanted.length) / 3));
}

function labelMiss(failed: Requirement[], object: InfraMachine | ClusterNode): Miss {
  const { labels } = object;
  const misses = failed.map((requirement) => {
    const { key, operator, values } = requirement;
    const wanted = selectorText({ requirements: [requirement], problems: [] });
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    if (operator === 'NotIn' || operator === 'DoesNotExist')
      return { near: false, text: `has ${key}=${value ?? ''}, and the selector asks for ${wanted}`, label: `${key}-` };
    const meant = values.find((it) => value !== undefined && isMisspelt(value, it));
    const label = `${key}=${meant ?? values[0] ?? ''}`;
    if (value !== undefined) {
      const how = meant ? ', which is spelt almost the same' : '';
      return { near: !!meant, text: `has ${key}=${value}, and the selector asks for ${wanted}${how}`, label };
    }
    const similar = Object.keys(labels).find(
      (it) => (isMisspelt(it, key) || it.endsWith(`/${key}`)) && isMet([{ ...requirement, key: it }], labels),
    );
    const has = similar ? `has ${similar}=${labels[similar] ?? ''} but no label ${key}` : `has no label ${key}`;
    return { near: !!similar, text: `${has}, and the selector asks for ${wanted}`, label };
  });
  return {
    near: misses.every((it) => it.near),
    message: misses.map(({ text }) => text).join(', and '),
    fix: `kubectl label --overwrite ${kubectlName(object)} ${misses.map(({ label }) => label).join(' ')}, or change the selector`,
  };
}

function whyNotNode(node: ClusterNode, choice: PoolChoice): Miss {
  const { pool, backends } = choice;
  if (!pool.candidates) return far(`cannot join yet: ${pool.keepsMembers ?? 'the pool has no node port'}`);
  const backend = backends.find(({ name }) => name === node.name);
  if (backend?.deleting) return whyIneligible(node, choice);
  if (!backend?.target) {
    const fix = `wait for its kubelet and cloud provider, and see kubectl describe ${kubectlName(node)}`;
    return near('has no address yet, or for a network load balancer no instance id', fix);
  }
  if (!node.ready)
    return near('is not ready, and ready nodes fill the member quota', `see kubectl describe ${kubectlName(node)}`);
  const { perZone } = pool.candidates;
  if (pool.members.length >= MEMBER_QUOTA) {
    const fix = 'narrow the choice of nodes; the others reach the pods through kube-proxy';
    return near(`is past the quota: a pool takes at most ${MEMBER_QUOTA} members`, fix);
  }
  const zone = zoneOf(node) ? `zone ${zoneOf(node)}` : 'the nodes without a zone';
  const fix =
    choice.source.type === 'service'
      ? `raise the annotation ${IBM_SERVICE_PREFIX}vpc-member-quota; its pods are reached through the other nodes meanwhile`
      : 'none is needed, as its pods are reached through the other nodes';
  return near(`is past the quota: the pool takes ${perZone} nodes of each zone, and has them from ${zone}`, fix);
}

function whyIneligible(node: ClusterNode, { source }: PoolChoice): Miss {
  const replaced = 'none is needed, as other nodes take its place';
  if (node.deleting) return near('is being deleted', replaced);
  if (node.leaving) return near('is about to be removed by the cluster autoscaler', replaced);
  if (!isOffered(node))
    return near(`is excluded by the label ${EXCLUDED}`, `kubectl label ${kubectlName(node)} ${EXCLUDED}-`);
  const { nodeSelector, zone } = source.type === 'service' ? source.options : {};
  if (nodeSelector) return labelMiss([{ key: nodeSelector.key, operator: 'In', values: [nodeSelector.value] }], node);
  if (zone && zoneOf(node) !== zone) {
    const fix = `remove the annotation ${IBM_SERVICE_PREFIX}zone to use every zone`;
    return far(`is in zone ${zoneOf(node) || '(none)'}, and the Service asks for ${zone}`, fix);
  }
  return near(
    'is not an edge node, and only edge nodes are used while there is one',
    `kubectl label --overwrite ${kubectlName(node)} dedicated=edge`,
  );
}
