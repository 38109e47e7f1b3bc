// Derives what Cluster API would create from the files: the objects of each topology, and stand-ins for machines.
import { fields, isFields, scalarText, text, type Fields } from '../../model/json.ts';
import { findKind } from '../../model/kinds.ts';
import {
  labelsIn,
  NAME_LABELS,
  nameLabelOf,
  readControlPlane,
  readWorkers,
  standInFor,
  TOPOLOGY_DEPLOYMENT_NAME,
  TOPOLOGY_OWNED,
  type MachineGroup,
} from '../../model/machine-groups.ts';
import { clusterNameOf, ownerOf } from '../../model/meta.ts';
import { CLUSTER_NAME } from '../../model/names.ts';
import { keyText, type KubeObject } from '../../model/object.ts';
import { isExported } from '../../model/provisioned.ts';
import { readManifest, type Resource } from '../../model/read.ts';
import { quote } from '../../rules/wording.ts';
import { isControlPlaneKind } from '../kinds.ts';
import { Locator } from '../manifest/locate.ts';
import type { Manifest } from '../manifest/manifest.ts';
import type { Notes } from '../notes.ts';
import { locationText } from '../report.ts';
import { itemsOf, part, replaceValue, update, withEntries, type Traced } from '../traced.ts';
import { referenceTo, type Definition, type Definitions, type Reference } from './definitions.ts';
import { applyClassPatches, type Patched } from './patches.ts';
import type { VariableScope } from './variables.ts';

export interface DeriveInput {
  manifests: readonly Manifest[];
  definitions: Definitions;
  notes: Notes;
  /** The old side of a change. It supplies what the new files refer to and lack. */
  old?: { definitions: Definitions; unchangedClusters: readonly Definition[] };
}

const objectOf = ({ value }: Traced): KubeObject => value as KubeObject;

/** The reference to a Template in a part of a ClusterClass: `templateRef` in v1beta2, and `ref` in v1beta1. */
const templateRefIn = (holder: unknown): Fields => fields(fields(holder).templateRef ?? fields(holder).ref);

/** Returns the derived objects. A stand-in machine is context only. */
export function deriveObjects(input: DeriveInput): Manifest[] {
  return new Deriver(input).run();
}

class Deriver {
  readonly #derived: Manifest[] = [];
  readonly #usedClasses = new Set<Definition>();
  /** The keys of the infrastructure clusters in the files, and the labels by which their machines name their groups. */
  readonly #present = new Set<string>();
  /** By namespace and Cluster name, the Template reference of one of its groups of workers. */
  readonly #workerRefs = new Map<string, Fields>();
  readonly #locator = new Locator();

  constructor(private readonly input: DeriveInput) {
    for (const { resource } of input.manifests) {
      if (resource.type === 'ibm-cluster' || resource.type === 'aws-cluster') this.#present.add(keyText(resource));
      if (resource.type !== 'infra-machine' || resource.template) continue;
      for (const key of NAME_LABELS) {
        if (key in resource.labels) this.#present.add(`${resource.namespace}/${key}=${resource.labels[key] ?? ''}`);
      }
    }
  }

  run(): Manifest[] {
    const { definitions, old } = this.input;
    const ofKind = (...kinds: string[]): Definition[] =>
      definitions.all.filter(({ value }) => kinds.includes(scalarText(value.kind)));
    for (const definition of ofKind('MachineDeployment', 'MachineSet')) {
      // The MachineSets of a MachineDeployment include its old revisions.
      if (ownerOf(objectOf(definition), 'MachineDeployment')) continue;
      const group = readWorkers(objectOf(definition));
      this.#workerRefs.set(`${group.namespace}/${group.clusterName}`, group.templateRef);
      this.#addGroup(group, definition);
    }
    const referenced = new Set(ofKind('Cluster').map((cluster) => this.#addControlPlaneOf(cluster)));
    for (const definition of definitions.all.filter((it) => isControlPlaneKind(it.value) && !referenced.has(it))) {
      const clusterName = clusterNameOf(objectOf(definition));
      if (clusterName) this.#addGroup(readControlPlane(objectOf(definition), clusterName), definition);
    }
    for (const cluster of ofKind('Cluster')) this.#addTopology(cluster);
    for (const cluster of old?.unchangedClusters ?? []) {
      if (definitions.find(classOf(cluster), cluster.unit)) this.#addTopology(cluster);
    }
    for (const clusterClass of ofKind('ClusterClass'))
      if (!this.#usedClasses.has(clusterClass)) this.#addClass(clusterClass);
    return this.#derived;
  }

  #find(reference: Reference, unit: string): Definition | undefined {
    return this.input.definitions.find(reference, unit) ?? this.input.old?.definitions.find(reference, unit);
  }

  #findIn(owner: Definition, { kind, name }: Fields): Definition | undefined {
    return this.#find({ kind, name, namespace: referenceTo(owner).namespace }, owner.unit);
  }

  #note(at: Traced, message: string): void {
    const where = locationText(this.#locator.location(at, ''));
    this.input.notes.add('parts of ClusterClasses that are not checked', `${where}: ${message}`);
  }

  #addGroup(
    group: MachineGroup,
    owner: Definition,
    template: Traced | undefined = this.#findIn(owner, group.templateRef),
  ): void {
    if (this.#present.has(`${group.namespace}/${nameLabelOf(group)}=${group.name}`)) return;
    const resource = standInFor(group, template && fields(template.value));
    if (resource) this.#derived.push({ ...originOf(owner), resource, role: 'context' });
  }

  /** A control plane that is not in the files still has the labels that Cluster API gives every one. */
  #addControlPlaneOf(cluster: Definition): Definition | undefined {
    const { name: clusterName, namespace } = referenceTo(cluster);
    const ref = fields(fields(cluster.value.spec).controlPlaneRef);
    const found = this.#findIn(cluster, ref);
    const templateRef = { kind: this.#workerRefs.get(`${namespace}/${clusterName}`)?.kind };
    if (found) {
      this.#addGroup(
        { ...readControlPlane(objectOf(found), clusterName), namespace },
        { ...found, unit: cluster.unit },
      );
    } else if (text(ref.name)) {
      const [kind, name] = [scalarText(ref.kind), scalarText(ref.name)];
      this.#addGroup({ kind, namespace, name, clusterName, labels: [], templateRef }, cluster);
    }
    return found;
  }

  #addTopology(cluster: Definition): void {
    const { topology, infrastructureRef } = fields(cluster.value.spec);
    const { namespace, name } = referenceTo(cluster);
    const ref = fields(infrastructureRef);
    if (!isFields(topology)) return;
    const clusterClass = this.#find(classOf(cluster), cluster.unit);
    if (clusterClass) this.#usedClasses.add(clusterClass);
    // An export holds the objects that Cluster API really created.
    if (this.#present.has(keyText({ kind: scalarText(ref.kind), namespace, name: scalarText(ref.name) }))) return;
    if (!clusterClass) {
      const missing = `ClusterClass ${quote(scalarText(classOf(cluster).name))} is not in the input`;
      this.input.notes.add('ClusterClasses that are not in the input', `${missing}, so its Clusters are not checked`);
      return;
    }
    const scope = { clusterClass, cluster };
    const patched = this.#patch(templateRefIn(fields(clusterClass.value.spec).infrastructure), scope);
    if (patched) {
      // Cluster API adds a random suffix to the name, which only a Cluster from an API server can tell.
      const stored = this.input.old?.definitions.find(referenceTo(cluster), cluster.unit);
      const storedName = text(ref.name) ?? text(fields(fields(stored?.value.spec).infrastructureRef).name);
      const infra = this.#addRendered(
        withName(copyOf(patched.template), storedName ?? name, cluster),
        patched,
        cluster,
      );
      if (infra?.type === 'ibm-cluster' && !storedName && !namesInfrastructure(clusterClass)) infra.getsSuffix = true;
    }
    this.#addControlPlaneTopology(scope);
    for (const workers of itemsOf(part(cluster, 'spec', 'topology', 'workers', 'machineDeployments'))) {
      this.#addWorkerTopology(workers, scope);
    }
  }

  #addControlPlaneTopology(scope: VariableScope & { cluster: Definition }): void {
    const topology = part(scope.cluster, 'spec', 'topology', 'controlPlane');
    const ofClass = fields(fields(scope.clusterClass.value.spec).controlPlane);
    const ref = templateRefIn(ofClass);
    const template = this.#findIn(scope.clusterClass, ref);
    const machineTemplate = template && part(template, 'spec', 'template', 'spec', 'machineTemplate').value;
    const group = {
      kind: scalarText(ref.kind).replace(/Template$/, ''),
      name: 'control-plane',
      labels: [machineTemplate, ofClass, topology.value].map(labelsIn),
      templateRef: templateRefIn(ofClass.machineInfrastructure),
    };
    this.#addTopologyGroup(group, { ...scope, group: { builtin: 'controlPlane', topology } });
  }

  #addWorkerTopology(topology: Traced, scope: VariableScope & { cluster: Definition }): void {
    const { class: className, name } = fields(topology.value);
    const classes = itemsOf(part(scope.clusterClass, 'spec', 'workers', 'machineDeployments'));
    const found = fields(classes.find(({ value }) => fields(value).class === className)?.value);
    // In v1beta1 the metadata and the references are under `template`.
    const ofClass = fields(found.template ?? found);
    const group = {
      kind: 'MachineDeployment',
      name: scalarText(name),
      labels: [labelsIn(ofClass), labelsIn(topology.value), { [TOPOLOGY_DEPLOYMENT_NAME]: name }],
      templateRef: templateRefIn(ofClass.infrastructure),
    };
    this.#addTopologyGroup(group, { ...scope, group: { builtin: 'machineDeployment', topology } });
  }

  #addTopologyGroup(
    partial: Pick<MachineGroup, 'kind' | 'name' | 'labels' | 'templateRef'>,
    scope: VariableScope & { cluster: Definition },
  ): void {
    const { cluster } = scope;
    const { namespace, name: clusterName } = referenceTo(cluster);
    const name = `${clusterName}-${partial.name}`;
    const labels = [...partial.labels, { [TOPOLOGY_OWNED]: '' }];
    const patched = this.#patch(partial.templateRef, scope);
    this.#addGroup(
      { ...partial, namespace, name, clusterName, labels, generatedName: true },
      cluster,
      patched?.template,
    );
    // Only as a part of a Cluster can a Template's pool memberships be checked against the load balancers.
    const members = patched && part(patched.template, 'spec', 'template', 'spec', 'loadBalancerPoolMembers').value;
    if (patched && (patched.changed || members))
      this.#addRendered(withName(patched.template, name, cluster), patched, cluster);
  }

  /** A class that no Cluster in the files uses is rendered with the defaults of its variables. */
  #addClass(clusterClass: Definition): void {
    const ref = templateRefIn(fields(clusterClass.value.spec).infrastructure);
    const patched = this.#patch(ref, { clusterClass, cluster: undefined });
    if (patched?.changed) this.#addRendered(patched.template, patched, clusterClass, 'class');
  }

  /** Undefined if the Template is another provider's, or is not in the files. */
  #patch(ref: Fields, scope: VariableScope): Patched | undefined {
    if (!findKind(scalarText(ref.apiVersion), scalarText(ref.kind))) return undefined;
    const template = this.#findIn(scope.clusterClass, ref);
    if (!template) {
      const missing = `${scalarText(ref.kind)} ${quote(scalarText(ref.name))} is not in the input`;
      this.#note(scope.clusterClass, `${missing}, so what this ClusterClass makes of it is not checked`);
      return undefined;
    }
    const patched = applyClassPatches(template, ref.apiVersion, scope);
    for (const { at, message } of patched.unknowns) this.#note(at, message);
    return patched;
  }

  #addRendered(
    traced: Traced,
    { external, failures }: Patched,
    owner: Definition,
    role?: 'class',
  ): Resource | undefined {
    const object = objectOf(traced);
    const resource = readManifest(object);
    if (resource)
      this.#derived.push({ ...originOf(owner), resource, object, traced, role, rendered: { external, failures } });
    return resource;
  }
}

function originOf(owner: Definition): Pick<Manifest, 'source' | 'place' | 'file' | 'unit' | 'exported'> {
  const { source, place, unit } = owner;
  return { source, place, unit, file: source.name, exported: isExported(objectOf(owner)) };
}

function classOf(cluster: Definition): Reference {
  const { classRef, class: name, classNamespace } = fields(fields(cluster.value.spec).topology);
  const namespace = text(fields(classRef).namespace) ?? text(classNamespace) ?? referenceTo(cluster).namespace;
  return { kind: 'ClusterClass', namespace, name: fields(classRef).name ?? name };
}

/** Whether the class has its own template for the infrastructure cluster's name, in either API version. */
function namesInfrastructure({ value }: Definition): boolean {
  const { infrastructure, infrastructureNamingStrategy } = fields(value.spec);
  return text(fields(fields(infrastructure).naming ?? infrastructureNamingStrategy).template) !== undefined;
}

/** The object that Cluster API makes from a Template. */
function copyOf(template: Traced): Traced {
  const kind = part(template, 'kind');
  return withEntries(template, [
    ['apiVersion', part(template, 'apiVersion')],
    ['kind', replaceValue(kind, scalarText(kind.value).replace(/Template$/, ''))],
    ['metadata', part(template, 'spec', 'template', 'metadata')],
    ['spec', part(template, 'spec', 'template', 'spec')],
  ]);
}

/** Makes an object a part of a Cluster. */
function withName(object: Traced, name: string, cluster: Definition): Traced {
  const clusterName = part(cluster, 'metadata', 'name');
  const values: [string[], Traced][] = [
    [['metadata', 'name'], replaceValue(clusterName, name)],
    [['metadata', 'namespace'], part(cluster, 'metadata', 'namespace')],
    [['metadata', 'labels', CLUSTER_NAME], clusterName],
    [['metadata', 'labels', TOPOLOGY_OWNED], replaceValue(clusterName, '')],
  ];
  return values.reduce((result, [path, value]) => update(result, path, () => value), object);
}
