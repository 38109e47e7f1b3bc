// Reads once what the agent keeps in its caches: for the whole fleet, or only what a few objects need.
import { affectedSources, isSource, SOURCE_KINDS, type Source } from '../../desired/sources.ts';
import { hasStatus, type KubeClient, type Selectors } from '../../kube/client.ts';
import { storedVersion, type ApiKind } from '../../kube/discovery.ts';
import { controlPlaneNamespace } from '../../model/hosted.ts';
import { Inventory } from '../../model/inventory.ts';
import { ENDPOINT_SLICE, KINDS, type Kind } from '../../model/kinds.ts';
import { CLUSTER_NAME, HOSTED_CLUSTER } from '../../model/names.ts';
import type { KubeObject } from '../../model/object.ts';
import { read, type Resource } from '../../model/read.ts';
import { isLabelValue } from '../../model/selector.ts';
import { SYNC_KIND } from '../../model/sync.ts';
import { Claims } from '../observe/claims.ts';
import { requestFor, type RequestSettings, type SyncRequest } from '../request.ts';
import { SyncStore } from '../status/sync-store.ts';

export interface Fleet extends RequestSettings {
  inventory: Inventory;
  /** The objects of a source's kind whose machines or nodes were read, also those that the agent leaves alone. */
  sources: Source[];
  /** One for each of `sources` that the agent acts on. */
  requests: SyncRequest[];
  /** Of all namespaces, as is `claims`. */
  syncs: SyncStore;
  claims: Claims;
  readAt: number;
}

export interface WholeFleet extends Fleet {
  /** Every object of a source's kind in any namespace. A mark that belongs to none of them has no source. */
  objects: Source[];
}

export interface Scope {
  /** Sources, or objects that sources depend on. Each replaces the stored object of its name, and the last one wins. */
  objects: Resource[];
  /** Lists from the API server's watch cache. Leave it unset before a write. */
  cached?: boolean;
  /** If set, a kind that may not be listed in all namespaces is listed in those of `objects`, and this is told. */
  onForbidden?: (kind: string) => void;
}

/** With more clusters than this in one namespace, all its machines are listed, which keeps the URL short. */
const MOST_SELECTED_CLUSTERS = 50;
const ALL_KINDS: Kind[] = [...Object.values(KINDS), ENDPOINT_SLICE];
const kindsNamed = (names: readonly string[]): Kind[] => ALL_KINDS.filter(({ kind }) => names.includes(kind));
const distinct = <T>(values: T[]): T[] => [...new Set(values)];

/** Reads the sources and claims of all namespaces. With `namespace`, only the sources there get requests. */
export async function readFleet(
  client: KubeClient,
  settings: RequestSettings,
  readAt: number,
  namespace?: string,
): Promise<WholeFleet> {
  const reader = new FleetReader(client);
  const isShared = (kind: Kind): boolean =>
    SOURCE_KINDS.has(kind.kind) || !kind.namespaced || kind === KINDS.HostedCluster;
  await Promise.all([
    reader.list(SYNC_KIND),
    ...kindsNamed([...SOURCE_KINDS].flat(2)).map((kind) => reader.list(kind, isShared(kind) ? undefined : namespace)),
  ]);
  const objects = [...SOURCE_KINDS.keys()].flatMap((kind) => reader.inventory.ofKind(kind).filter(isSource));
  const sources = objects.filter((it) => namespace === undefined || it.namespace === namespace);
  return { ...reader.fleet(sources, settings, readAt), objects };
}

/**
 * Reads the sources that are among the scope's objects or depend on one, with only their own machines or nodes. Their
 * requests and claims are those that `readFleet` gives.
 */
export async function readFleetFor(
  client: KubeClient,
  settings: RequestSettings,
  readAt: number,
  scope: Scope,
): Promise<Fleet> {
  const reader = new FleetReader(client, scope);
  const { inventory } = reader;
  const readContext = async (): Promise<Source[]> => {
    await Promise.all(scope.objects.flatMap((it) => listsToFindSources(reader, it)));
    const keys = scope.objects.flatMap((it) => [it, ...affectedSources(it, inventory)]);
    const sources = distinct(keys.map((key) => inventory.get(key))).filter(isSource);
    await Promise.all([...sources.flatMap((it) => listsForSource(reader, it)), ...listsOfMachines(reader, sources)]);
    return sources;
  };
  const [sources] = await Promise.all([readContext(), ...listsOfClaims(reader)]);
  return reader.fleet(sources, settings, readAt);
}

/**
 * Reads the sources of all namespaces from the watch cache, with their nodes and without their machines. That tells
 * where each load balancer belongs, in a fraction of the time that `readFleet` takes.
 */
export async function readSources(client: KubeClient): Promise<Pick<Fleet, 'inventory' | 'sources' | 'syncs'>> {
  const reader = new FleetReader(client, { objects: [], cached: true });
  const { inventory } = reader;
  const listControlPlanes = async (): Promise<void> => {
    await reader.list(KINDS.HostedControlPlane);
    if (inventory.ofKind(KINDS.HostedControlPlane.kind).length === 0) return;
    await Promise.all([reader.list(KINDS.HostedCluster), reader.list(KINDS.Service)]);
  };
  const others = [KINDS.AWSCluster, KINDS.Node].map((kind) => reader.list(kind));
  await Promise.all([...listsOfClaims(reader), ...others, listControlPlanes()]);
  const sources = [...SOURCE_KINDS.keys()].flatMap((kind) => inventory.ofKind(kind).filter(isSource));
  return { inventory, sources, syncs: reader.syncs };
}

/** The stored object, or undefined if there is none or its kind is not served. */
export async function getStored(
  client: KubeClient,
  kind: Kind,
  namespace: string,
  name: string,
): Promise<KubeObject | undefined> {
  const apiVersion = await storedVersion(client, kind);
  if (!apiVersion) return undefined;
  return client.get({ apiVersion, plural: kind.plural, namespace: kind.namespaced ? namespace : undefined, name });
}

/** A source in any namespace may claim a load balancer, in its status or in its LoadBalancerSync. */
function listsOfClaims(reader: FleetReader): Promise<void>[] {
  const kinds = [SYNC_KIND, KINDS.IBMPowerVSCluster, KINDS.IBMVPCCluster];
  return [...kinds.map((kind) => reader.list(kind)), listLoadBalancerServices(reader)];
}

async function listLoadBalancerServices(reader: FleetReader): Promise<void> {
  try {
    await reader.list(KINDS.Service, undefined, { fieldSelector: 'spec.type=LoadBalancer' });
  } catch (error) {
    // Kubernetes has this field selector since 1.31.
    if (!hasStatus(error, 400)) throw error;
    await reader.list(KINDS.Service);
  }
}

function listsToFindSources(reader: FleetReader, object: Resource): Promise<void>[] {
  const { type, namespace } = object;
  if (type === 'node') return [reader.list(KINDS.HostedControlPlane), listLoadBalancerServices(reader)];
  if (type === 'hosted') return [reader.list(KINDS.HostedControlPlane, controlPlaneNamespace(object))];
  if (type === 'service') return [reader.list(KINDS.HostedControlPlane, namespace)];
  if (type === 'endpoint-slice') return [listLoadBalancerServices(reader)];
  const ibm = [KINDS.IBMPowerVSCluster, KINDS.IBMVPCCluster].map((kind) => reader.list(kind));
  return [...ibm, reader.list(KINDS.AWSCluster, namespace), reader.list(KINDS.Cluster, namespace)];
}

function listsForSource(reader: FleetReader, source: Source): Promise<void>[] {
  const { type, namespace, name } = source;
  if (type === 'service') {
    const selectors = { labelSelector: `kubernetes.io/service-name=${name}` };
    const needsPods = source.local && isLabelValue(name);
    return [reader.list(KINDS.Node), ...(needsPods ? [reader.list(ENDPOINT_SLICE, namespace, selectors)] : [])];
  }
  if (type !== 'hosted') return [];
  const [parentNamespace, parentName] = source.annotations[HOSTED_CLUSTER]?.split('/') ?? [];
  const parent = parentNamespace && parentName ? [reader.get(KINDS.HostedCluster, parentNamespace, parentName)] : [];
  return [reader.list(KINDS.Node), reader.list(KINDS.Service, namespace), ...parent];
}

/** A machine without the cluster's label may still name the cluster elsewhere, so those are listed too. */
function listsOfMachines(reader: FleetReader, sources: Source[]): Promise<void>[] {
  const clusters = sources.filter((it) => it.type === 'ibm-cluster' || it.type === 'aws-cluster');
  return distinct(clusters.map(({ namespace }) => namespace)).flatMap((namespace) => {
    const here = clusters.filter((it) => it.namespace === namespace);
    const names = distinct(here.flatMap((it) => reader.inventory.clusterNameOf(it) ?? []));
    const selectors =
      names.length <= MOST_SELECTED_CLUSTERS && names.every(isLabelValue)
        ? [`${CLUSTER_NAME} in (${names.join()})`, `!${CLUSTER_NAME}`]
        : [undefined];
    const kinds = kindsNamed(here.flatMap(({ kind }) => SOURCE_KINDS.get(kind) ?? []));
    return kinds
      .filter((kind) => kind !== KINDS.Cluster)
      .flatMap((kind) => selectors.map((labelSelector) => reader.list(kind, namespace, { labelSelector })));
  });
}

/** Fills an inventory, the claims and the LoadBalancerSyncs. Asking twice for the same objects makes one call. */
class FleetReader {
  readonly inventory = new Inventory();
  readonly #claims = new Claims();
  readonly syncs: SyncStore;
  readonly #lists = new Map<string, Promise<void>>();
  readonly #versions = new Map<ApiKind, Promise<string | undefined>>();

  constructor(
    private readonly client: KubeClient,
    private readonly scope: Scope = { objects: [] },
  ) {
    this.syncs = new SyncStore(client, (now, before) => this.#claims.trackSync(now, before));
    for (const resource of scope.objects) this.#put(resource);
  }

  list(kind: ApiKind, namespace?: string, selectors: Selectors = {}): Promise<void> {
    const key = JSON.stringify([kind.kind, namespace, selectors]);
    const list = this.#lists.get(key) ?? this.#list(kind, namespace, selectors);
    this.#lists.set(key, list);
    return list;
  }

  async get(kind: Kind, namespace: string, name: string): Promise<void> {
    const apiVersion = await this.#version(kind);
    const object = apiVersion && (await this.client.get({ apiVersion, plural: kind.plural, namespace, name }));
    if (object) this.#add(object);
  }

  fleet(sources: Source[], settings: RequestSettings, readAt: number): Fleet {
    const [inventory, syncs] = [this.inventory, this.syncs];
    const fleet = { ...settings, inventory, sources, requests: [], syncs, claims: this.#claims, readAt };
    return { ...fleet, requests: sources.flatMap((source) => requestIn(fleet, source) ?? []) };
  }

  #version(kind: ApiKind): Promise<string | undefined> {
    const version = this.#versions.get(kind) ?? storedVersion(this.client, kind);
    this.#versions.set(kind, version);
    return version;
  }

  async #list(kind: ApiKind & { namespaced?: boolean }, namespace: string | undefined, by: Selectors): Promise<void> {
    const { objects, cached, onForbidden } = this.scope;
    const apiVersion = await this.#version(kind);
    if (!apiVersion) return;
    try {
      for await (const { items } of this.client.list({ apiVersion, plural: kind.plural, namespace }, { ...by, cached }))
        for (const object of items) this.#add(object);
    } catch (error) {
      const namespaces = distinct(objects.flatMap((it) => it.namespace || []));
      const canNarrow = namespace === undefined && kind.namespaced !== false && namespaces.length > 0;
      if (!onForbidden || !canNarrow || !hasStatus(error, 403)) throw error;
      onForbidden(kind.kind);
      await Promise.all(namespaces.map((it) => this.list(kind, it, by)));
    }
  }

  #add(object: KubeObject): void {
    if (object.kind === SYNC_KIND.kind) return void this.syncs.put(object);
    const resource = read(object);
    // The scope's own objects stay, and so does one that an earlier list gave.
    if (resource && !this.inventory.get(resource)) this.#put(resource);
  }

  #put(resource: Resource): void {
    this.inventory.put(resource);
    this.#claims.trackResource(resource);
  }
}

/** What the agent would be asked for a source in this fleet. Undefined for one that it leaves alone. */
export function requestIn(fleet: Fleet, source: Source): SyncRequest | undefined {
  return requestFor(source, { ...fleet, managed: fleet.syncs.managedBy(source), now: fleet.readAt });
}
