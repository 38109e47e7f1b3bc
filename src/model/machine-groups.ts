// Git holds no Machines, only the objects from which Cluster API makes them, in v1beta1 and v1beta2. This file turns
// each into one stand-in machine, with the labels that Cluster API propagates to its infrastructure machines.
import { readInfraMachine, type InfraMachine } from './infra-machine.ts';
import { fields, scalarText, text, textMap, type Fields } from './json.ts';
import { clusterNameOf } from './meta.ts';
import { CLUSTER_NAME, CONTROL_PLANE, CONTROL_PLANE_NAME } from './names.ts';
import type { KubeObject, Labels } from './object.ts';
import { hasPlaceholder } from './placeholders.ts';
import { isLabelValue } from './selector.ts';

const DEPLOYMENT_NAME = 'cluster.x-k8s.io/deployment-name';
const SET_NAME = 'cluster.x-k8s.io/set-name';
export const NAME_LABELS = [DEPLOYMENT_NAME, SET_NAME, CONTROL_PLANE_NAME];
export const TOPOLOGY_OWNED = 'topology.cluster.x-k8s.io/owned';
export const TOPOLOGY_DEPLOYMENT_NAME = 'topology.cluster.x-k8s.io/deployment-name';

/** The value of a label that Cluster API makes up. It has the form of a placeholder, so it may match any value. */
export const GENERATED = '${generated}';

export interface MachineGroup {
  /** MachineDeployment, MachineSet, or the kind of a control plane. */
  kind: string;
  namespace: string;
  name: string;
  clusterName: string;
  /** A topology gives the group's object a name with a random suffix. */
  generatedName?: boolean;
  /** Maps of labels for its machines, as they were written. A later one takes precedence. */
  labels: unknown[];
  /** The infrastructure machine Template. */
  templateRef: Fields;
}

export const labelsIn = (holder: unknown): unknown => fields(fields(holder).metadata).labels;

/** Reads a MachineDeployment or a MachineSet. Their own top-level labels reach no machine. */
export function readWorkers(object: KubeObject): MachineGroup {
  const { clusterName, template } = fields(object.spec);
  const machine = fields(fields(template).spec);
  return {
    kind: object.kind,
    namespace: scalarText(object.metadata.namespace),
    name: scalarText(object.metadata.name),
    clusterName: text(clusterName) ?? text(machine.clusterName) ?? clusterNameOf(object) ?? '',
    labels: [labelsIn(template)],
    templateRef: fields(machine.infrastructureRef),
  };
}

/** Reads any provider's control plane. The last two references are those of RKE2 and Talos, which predate the contract. */
export function readControlPlane(object: KubeObject, clusterName: string): MachineGroup {
  const spec = fields(object.spec);
  const template = fields(spec.machineTemplate);
  const ref = fields(template.spec).infrastructureRef ?? template.infrastructureRef;
  return {
    kind: object.kind,
    namespace: scalarText(object.metadata.namespace),
    name: scalarText(object.metadata.name),
    clusterName,
    labels: [labelsIn(template)],
    templateRef: fields(ref ?? spec.infrastructureRef ?? spec.infrastructureTemplate),
  };
}

/** The label by which a real machine names its group. */
export function nameLabelOf({ kind }: MachineGroup): string {
  if (kind === 'MachineDeployment') return DEPLOYMENT_NAME;
  return kind === 'MachineSet' ? SET_NAME : CONTROL_PLANE_NAME;
}

function addedLabels(group: MachineGroup): Labels {
  const { kind, name, clusterName, generatedName } = group;
  const own = {
    [CLUSTER_NAME]: clusterName,
    [nameLabelOf(group)]: generatedName || !isLabelValue(name) ? GENERATED : name,
  };
  if (kind === 'MachineDeployment') return { ...own, [SET_NAME]: GENERATED, 'machine-template-hash': GENERATED };
  return kind === 'MachineSet' ? own : { ...own, [CONTROL_PLANE]: '' };
}

/** `template` is the infrastructure machine Template, if it is known. Undefined for another provider's machines. */
export function standInFor(group: MachineGroup, template: Fields | undefined): InfraMachine | undefined {
  const kind = scalarText(group.templateRef.kind).replace(/Template$/, '');
  const copied = fields(fields(template?.spec).template);
  // The schema of IBMVPCMachineTemplate has no `spec.template.metadata`, so the API server drops it.
  const written = [kind === 'IBMVPCMachine' ? undefined : labelsIn(copied), ...group.labels];
  const pairs = [...written.map(textMap), addedLabels(group)].flatMap((labels) => Object.entries(labels));
  const machine = readInfraMachine({
    apiVersion: scalarText(template?.apiVersion),
    kind,
    metadata: { namespace: group.namespace, name: `${group.kind}/${group.name}`, labels: Object.fromEntries(pairs) },
    spec: { loadBalancerPoolMembers: fields(copied.spec).loadBalancerPoolMembers },
  });
  if (!machine) return undefined;
  machine.standIn = true;
  const hasUnknownKeys = written.some((it) => typeof it === 'string') || pairs.some(([key]) => hasPlaceholder(key));
  if (hasUnknownKeys) machine.placeholders = ['metadata.labels'];
  return machine;
}
