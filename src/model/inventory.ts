import type { EndpointSlice } from './endpoint-slice.ts';
import { controlPlaneNamespace } from './hosted.ts';
import { BY, indexKeys } from './indexes.ts';
import { KeyMap } from './key-map.ts';
import { MultiMap } from './multi-map.ts';
import { CONTROL_PLANE, HOSTED_CLUSTER } from './names.ts';
import { keyText, type ObjectKey } from './object.ts';
import type { Cluster, ClusterNode, Hosted, InfraCluster, InfraMachine, Machine, Resource, Service } from './read.ts';

const MACHINE_KIND: Partial<Record<string, string>> = {
  IBMPowerVSCluster: 'IBMPowerVSMachine',
  IBMVPCCluster: 'IBMVPCMachine',
  AWSCluster: 'AWSMachine',
};
const CLUSTER_KIND = { powervs: 'IBMPowerVSCluster', vpc: 'IBMVPCCluster', aws: 'AWSCluster' };

/** The objects that rules and the agent read as context. No look-up's cost grows with the size of the whole. */
export class Inventory {
  readonly #objects = new KeyMap<Resource>();
  readonly #index = new MultiMap<ObjectKey, Resource>(new KeyMap());

  /** Told the keyText of each key that is looked up: that of an object, or one of indexes.ts. */
  onLookup: ((key: string) => void) | undefined;

  /** Returns the resource that it replaces. */
  put(resource: Resource): Resource | undefined {
    const replaced = this.remove(resource);
    this.#objects.set(resource, resource);
    for (const key of indexKeys(resource)) this.#index.add(key, resource);
    return replaced;
  }

  /** Returns the resource that it removes. */
  remove(key: ObjectKey): Resource | undefined {
    const resource = this.get(key);
    if (!resource) return undefined;
    this.#objects.delete(key);
    for (const indexKey of indexKeys(resource)) this.#index.delete(indexKey, resource);
    return resource;
  }

  get(key: ObjectKey): Resource | undefined {
    this.onLookup?.(keyText(key));
    return this.#objects.get(key);
  }

  ofKind(kind: string): Resource[] {
    return this.#objects.ofKind(kind);
  }

  inNamespace(kind: string, namespace: string): Resource[] {
    return [...this.#objects.inNamespace(kind, namespace).values()];
  }

  countIn(kind: string, namespace: string): number {
    return this.#objects.inNamespace(kind, namespace).size;
  }

  /** The Cluster of an infrastructure cluster or of either kind of machine. */
  clusterOf(resource: InfraCluster | InfraMachine | Machine): Cluster | undefined {
    const { kind, namespace, name } = resource;
    if (resource.type === 'infra-machine' || resource.type === 'machine') {
      return this.#cluster(namespace, this.clusterNameOf(resource));
    }
    const referring = this.#first(BY.reference(kind, namespace, name)) as Cluster | undefined;
    if (referring) return referring;
    // Under a ClusterClass the label comes before the reference.
    const labelled = this.#cluster(namespace, resource.clusterName);
    return labelled?.infrastructureRef ? undefined : labelled;
  }

  /** Also while the Cluster itself is missing. Undefined when that Cluster has another infrastructure cluster. */
  clusterNameOf(resource: InfraCluster | InfraMachine | Machine): string | undefined {
    if (resource.type === 'machine') return resource.clusterName;
    if (resource.type === 'infra-machine') return resource.clusterName ?? this.ownerOf(resource)?.clusterName;
    const cluster = this.clusterOf(resource);
    if (cluster) return cluster.name;
    const name = resource.clusterName ?? resource.name;
    return this.#cluster(resource.namespace, name)?.infrastructureRef ? undefined : name;
  }

  /** The infrastructure cluster of a Cluster or of either kind of machine. */
  infraClusterOf(resource: Cluster | InfraMachine | Machine): InfraCluster | undefined {
    const { namespace } = resource;
    const name = resource.type === 'cluster' ? resource.name : this.clusterNameOf(resource);
    const ref = (resource.type === 'cluster' ? resource : this.#cluster(namespace, name))?.infrastructureRef;
    if (ref) return asInfraCluster(this.get({ kind: ref.kind, namespace, name: ref.name }));
    if (name === undefined) return undefined;
    for (const kind of resource.type === 'cluster' ? Object.values(CLUSTER_KIND) : [CLUSTER_KIND[resource.cloud]]) {
      const found = asInfraCluster(
        this.#first(BY.cluster(kind, namespace, name)) ?? this.get({ kind, namespace, name }),
      );
      if (found && this.clusterNameOf(found) === name) return found;
    }
    return undefined;
  }

  /** Deleting ones too. */
  machinesOf(infra: InfraCluster): InfraMachine[] {
    const kind = MACHINE_KIND[infra.kind];
    const name = this.clusterNameOf(infra);
    return kind && name ? ([...this.#all(BY.cluster(kind, infra.namespace, name))] as InfraMachine[]) : [];
  }

  ownerOf({ kind, namespace, name, owner }: InfraMachine): Machine | undefined {
    const machine = owner && this.get({ kind: 'Machine', namespace, name: owner });
    return (machine ?? this.#first(BY.reference(kind, namespace, name))) as Machine | undefined;
  }

  infraMachineOf({ namespace, infrastructureRef: { kind, name } }: Machine): InfraMachine | undefined {
    return this.get({ kind, namespace, name }) as InfraMachine | undefined;
  }

  /** By the owner Machine's label, as in the providers. Where that is missing, by the copy on the machine itself. */
  isControlPlane(machine: InfraMachine): boolean {
    return this.ownerOf(machine)?.controlPlane ?? CONTROL_PLANE in machine.labels;
  }

  /** The IBMCloud HostedControlPlane of a namespace. */
  controlPlaneIn(namespace: string): Hosted | undefined {
    const controlPlane = this.anyControlPlaneIn(namespace);
    return controlPlane?.ibmCloud ? controlPlane : undefined;
  }

  /** The HostedControlPlane of a namespace, on IBMCloud or PowerVS. */
  anyControlPlaneIn(namespace: string): Hosted | undefined {
    return this.#first(BY.hostedNamespace('HostedControlPlane', namespace)) as Hosted | undefined;
  }

  controlPlaneOf(hostedCluster: Hosted): Hosted | undefined {
    const controlPlane = this.controlPlaneIn(controlPlaneNamespace(hostedCluster));
    return controlPlane?.name === hostedCluster.name ? controlPlane : undefined;
  }

  /** The HostedCluster that the annotation names, provided that its control plane's namespace is this one. */
  hostedClusterOf(controlPlane: Hosted): Hosted | undefined {
    const named = controlPlane.annotations[HOSTED_CLUSTER];
    const candidates = [...this.#all(BY.hostedNamespace('HostedCluster', controlPlane.namespace))] as Hosted[];
    return candidates.find(({ namespace, name }) => named === `${namespace}/${name}`);
  }

  /** A HostedCluster or HostedControlPlane that publishes Konnectivity by Route under this host name. */
  hostedByTunnel(hostname: string): Hosted | undefined {
    return this.#first(BY.tunnelHost(hostname)) as Hosted | undefined;
  }

  /** Another hosted cluster, not being deleted, that publishes this host name or pins this node port. */
  otherPublisher(hosted: Hosted, hostnameOrPort: string | number): Hosted | undefined {
    for (const other of this.#all(BY.published(hostnameOrPort)) as Iterable<Hosted>) {
      if (other.deleting || controlPlaneNamespace(other) === controlPlaneNamespace(hosted)) continue;
      // Files often leave namespaces out, and then only the shared name shows that two objects are one cluster.
      if (other.kind === hosted.kind || other.name !== hosted.name || other.namespace !== hosted.namespace)
        return other;
    }
    return undefined;
  }

  service(namespace: string, name: string): Service | undefined {
    return this.get({ kind: 'Service', namespace, name }) as Service | undefined;
  }

  /** The names of the nodes that run a ready pod of this Service. */
  endpointNodesOf({ namespace, name }: Service): Set<string> {
    const slices = [...this.#all(BY.service(namespace, name))] as EndpointSlice[];
    return new Set(slices.flatMap(({ nodeNames }) => nodeNames));
  }

  /** The Nodes that have this instance id, or this name in any domain. */
  nodesKnownAs(name: string): ClusterNode[] {
    return [...this.#all(BY.node(name))] as ClusterNode[];
  }

  machineWithId(providerId: string): Machine | undefined {
    return this.#first(BY.providerId('machine', providerId)) as Machine | undefined;
  }

  /** Another machine of the same sort with the same provider ID. */
  twinOf(machine: InfraMachine | Machine): Resource | undefined {
    return this.#first(BY.providerId(machine.type, machine.providerId ?? ''), machine);
  }

  /** Another object that asks for a load balancer of this name in the same region. */
  otherUserOfName(source: InfraCluster | Service, loadBalancerName: string): Resource | undefined {
    const region = source.type === 'service' ? '' : (source.type === 'ibm-cluster' ? source.network : source).region;
    return region === undefined ? undefined : this.#first(BY.loadBalancerName(region, loadBalancerName), source);
  }

  #cluster(namespace: string, name: string | undefined): Cluster | undefined {
    return name === undefined ? undefined : (this.get({ kind: 'Cluster', namespace, name }) as Cluster | undefined);
  }

  #all(key: ObjectKey): Iterable<Resource> {
    this.onLookup?.(keyText(key));
    return this.#index.get(key);
  }

  #first(key: ObjectKey, except?: ObjectKey): Resource | undefined {
    for (const found of this.#all(key)) {
      if (found.name !== except?.name || found.namespace !== except.namespace || found.kind !== except.kind)
        return found;
    }
    return undefined;
  }
}

function asInfraCluster(resource: Resource | undefined): InfraCluster | undefined {
  return resource?.type === 'ibm-cluster' || resource?.type === 'aws-cluster' ? resource : undefined;
}
