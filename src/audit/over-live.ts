// Lays files over the objects of a live cluster, as applying them would. It only reads.
import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import type { KubeClient } from '../kube/client.ts';
import { storedObjects } from '../kube/stored-objects.ts';
import { each, fields, isFields, text, type Fields } from '../model/json.ts';
import { findKind, isTemplate, KINDS } from '../model/kinds.ts';
import { keyText, type KubeObject } from '../model/object.ts';
import { storedByApply } from './apply.ts';
import { isGeneratingKind } from './kinds.ts';
import { entriesIn } from './manifest/documents.ts';
import { ManifestError } from './manifest/limits.ts';
import type { Manifest } from './manifest/manifest.ts';
import { SourceText } from './manifest/source-text.ts';
import { ManifestReader } from './manifests.ts';
import { problemText } from './report.ts';
import { Definitions, referenceTo } from './topology/definitions.ts';

export interface AppliedFiles {
  /** `object` is what the API server would be asked to store, and `live` what it has now. */
  objects: { object: KubeObject; live: KubeObject | undefined }[];
  notes: string[];
}

const PARALLEL_READS = 16;
const CLUSTER_CLASS = { group: KINDS.Cluster.group, kind: 'ClusterClass', plural: 'clusterclasses' };
const CLUSTER_TEMPLATES = [KINDS.IBMPowerVSClusterTemplate, KINDS.IBMVPCClusterTemplate, KINDS.AWSClusterTemplate];

/** Throws if a file cannot be read or could not be applied. `namespace` is for objects that name none. */
export async function applyFiles(client: KubeClient, paths: string[], namespace: string): Promise<AppliedFiles> {
  const unread: KubeObject[] = [];
  const reader = await new ManifestReader({
    namespace,
    keepObjects: true,
    isExcluded: () => false,
    progress: () => undefined,
    onUnread: (object) => findKind(object.apiVersion, object.kind) === KINDS.Service && unread.push(object),
  }).read(paths);
  if (reader.problems.length > 0) throw new Error(reader.problems.map(problemText).join('\n'));
  if (reader.seen === 0) throw new Error('the input holds no Kubernetes object');

  const manifests = [...reader.manifests, ...(await clustersOfClasses(client, reader))];
  manifests.forEach(expectFilledIn);
  const written = manifests.flatMap(({ object, resource }) => (object && resource.type !== 'workload' ? object : []));
  const files = lastOfEach([...unread, ...written], reader);
  if (reader.definitions.all.some(({ value }) => isGeneratingKind(value) && value.kind !== CLUSTER_CLASS.kind))
    reader.notes.add('machines', 'the plan is for the machines that exist, not those that Cluster API will create');

  await expectServed(client, files);
  const lives = await pMap(files, (file) => getLive(client, file), { concurrency: PARALLEL_READS });
  const objects = files.map((file, index) => ({ object: storedByApply(file, lives[index]), live: lives[index] }));
  return { objects, notes: reader.notes.list() };
}

function expectFilledIn({ resource, file }: Manifest): void {
  const [field] = resource.placeholders ?? [];
  if (field === undefined || resource.type === 'workload' || isTemplate(resource.kind)) return;
  throw new Error(
    `${file}: ${field} of ${resource.kind} ${resource.name} has a value that is not known yet, such as a \${VARIABLE}; pass the files as they are applied`,
  );
}

/** Kubectl applies the objects in turn, so of two with one name the last is what stays. */
function lastOfEach(objects: KubeObject[], { notes }: ManifestReader): KubeObject[] {
  const last = new Map<string, KubeObject>();
  for (const object of objects) {
    const { namespace = '', name, generateName } = object.metadata;
    const key = keyText({ kind: object.kind, namespace, name: name ?? `${generateName ?? ''}${last.size}` });
    if (last.has(key) && !isDeepStrictEqual(last.get(key), object)) {
      const note = `${object.kind} ${namespace}/${name ?? ''} is defined in several ways, and the last is used; name one overlay or file`;
      notes.add('objects that are defined in several ways', note);
    }
    last.set(key, object);
  }
  return [...last.values()];
}

/** A version that is not served has no objects, so a stored object would look like a new one. */
async function expectServed(client: KubeClient, objects: KubeObject[]): Promise<void> {
  const types = new Map(objects.map((it) => [`${it.apiVersion} ${it.kind}`, it]));
  for (const { apiVersion, kind } of types.values()) {
    const { plural, version } = findKind(apiVersion, kind) ?? {};
    const served = version
      ? apiVersion.split('/').at(-1) === version
      : each(fields(await client.discover(apiVersion)).resources, ({ name }) => name).includes(plural);
    if (!served) throw new Error(`the cluster does not serve ${kind} in version ${apiVersion}`);
  }
}

/** In the file's own version, so that the two can be merged. */
async function getLive(
  client: KubeClient,
  { apiVersion, kind, metadata }: KubeObject,
): Promise<KubeObject | undefined> {
  const { plural = '', namespaced } = findKind(apiVersion, kind) ?? {};
  const name = text(metadata.name);
  if (!name) return undefined;
  return client.get({ apiVersion, plural, namespace: namespaced ? metadata.namespace : undefined, name });
}

/** The infrastructure clusters that Cluster API would make of the files' topologies and ClusterClasses. */
async function clustersOfClasses(client: KubeClient, reader: ManifestReader): Promise<Manifest[]> {
  const { manifests, definitions, notes } = reader;
  const topologyOf = ({ spec }: Fields): unknown => fields(spec).topology;
  const classes = definitions.all.filter(({ value }) => value.kind === CLUSTER_CLASS.kind);
  const clusters = definitions.all.filter(({ value }) => value.kind === 'Cluster' && isFields(topologyOf(value)));
  if (classes.length + clusters.length === 0) return [];

  const classNamespaces = clusters.flatMap(({ value }) => {
    const { classRef, classNamespace } = fields(topologyOf(value));
    return text(fields(classRef).namespace) ?? text(classNamespace) ?? [];
  });
  const namespaces = new Set([...[...classes, ...clusters].map((it) => referenceTo(it).namespace), ...classNamespaces]);
  const live = new Definitions('');
  for (const kind of [CLUSTER_CLASS, KINDS.Cluster, ...CLUSTER_TEMPLATES]) {
    // A ClusterClass may be used from any namespace.
    for (const namespace of kind === KINDS.Cluster && classes.length > 0 ? [undefined] : namespaces)
      for await (const object of storedObjects(client, kind, namespace)) addDefinition(live, object);
  }
  const unchangedClusters = live.all.filter(
    (it) => it.value.kind === 'Cluster' && !definitions.find(referenceTo(it), it.unit),
  );
  const { deriveObjects } = await import('./topology/derive.ts');
  return deriveObjects({ manifests, definitions, notes, old: { definitions: live, unchangedClusters } }).filter(
    ({ resource, role }) => !role && !isTemplate(resource.kind),
  );
}

function addDefinition(definitions: Definitions, object: KubeObject): void {
  const unit = `the live ${object.kind} ${object.metadata.namespace ?? ''}/${object.metadata.name ?? ''}`;
  const source = new SourceText(unit, Buffer.from(JSON.stringify(object)));
  for (const entry of entriesIn(source.text)) {
    if (entry instanceof ManifestError) throw new Error(`cannot read ${unit}: ${entry.message}`);
    definitions.add({ ...entry, source, unit });
  }
}
