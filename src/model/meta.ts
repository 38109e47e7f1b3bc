import { fields, integer, nonZero, scalarText, text, textMap, texts, type Fields } from './json.ts';
import { isTemplate } from './kinds.ts';
import * as names from './names.ts';
import type { KubeObject, Labels, ObjectKey } from './object.ts';

/** What every Resource has. No resourceVersion: two reads are equal when nothing that we care about changed. */
export interface Meta extends ObjectKey {
  apiVersion: string;
  /** '' in a file. */
  uid: string;
  generation: number;
  /** The creationTimestamp; '' in a file. */
  created: string;
  deleting: boolean;
  finalizers: readonly string[];
  labels: Labels;
  /** Only those that matter to us. Of a Template, those that it gives its copies. */
  annotations: Labels;
  /** On the kinds that ask for load balancers: every annotation but kubectl's copy of the object, for custom rules. */
  allAnnotations?: Labels;
  /** The fields that still hold a `${VARIABLE}`. Only readManifest sets it. */
  placeholders?: readonly string[];
}

const KEPT_ANNOTATIONS = new Set([
  names.CLUSTER_NAME,
  names.MANAGED_BY,
  names.PAUSED,
  names.DELETE_FOR_MOVE,
  names.CREATE_INFRA,
  names.HOSTED_CLUSTER,
  names.DISABLE_IGNITION,
  names.OPERATOR_IMAGE,
  names.SOURCE_RANGES,
]);
/** It matches more than the real keys, so that the rules also see misspelt ones. */
const OURS_OR_IBMS = /lbwarden|ibm-load|ip-?type$|vpc-s[eu]|source-?range/i;
const NO_ANNOTATIONS: Labels = Object.freeze({});

const HAS_LOAD_BALANCERS = /^(IBM\w+Cluster|AWSCluster|Hosted|Service$)/;
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

function withoutLastApplied(all: Fields): Labels {
  if (!(LAST_APPLIED in all)) return textMap(all);
  return textMap(Object.fromEntries(Object.entries(all).filter(([key]) => key !== LAST_APPLIED)));
}

function readAnnotations(all: Fields): Labels {
  let kept: Record<string, string> | undefined;
  for (const key in all) {
    if (KEPT_ANNOTATIONS.has(key) || OURS_OR_IBMS.test(key)) (kept ??= {})[key] = scalarText(all[key]);
  }
  return kept ?? NO_ANNOTATIONS;
}

/** Adds the metadata to what a reader found. Spreading the two into a new object is many times slower. */
export function withMeta<T extends object>(object: KubeObject, body: T): T & Meta {
  const metadata = fields(object.metadata);
  const resource = body as T & Meta;
  resource.apiVersion = object.apiVersion;
  resource.kind = object.kind;
  resource.namespace = object.kind === 'Node' ? '' : scalarText(metadata.namespace);
  resource.name = scalarText(metadata.name) || scalarText(metadata.generateName);
  resource.uid = text(metadata.uid) ?? '';
  resource.generation = integer(metadata.generation) ?? 0;
  resource.created = text(metadata.creationTimestamp) ?? '';
  resource.deleting = Boolean(metadata.deletionTimestamp);
  resource.finalizers = texts(metadata.finalizers);
  resource.labels = textMap(metadata.labels);
  const annotated = isTemplate(object.kind) ? fields(fields(fields(object.spec).template).metadata) : metadata;
  resource.annotations = readAnnotations(fields(annotated.annotations));
  if (HAS_LOAD_BALANCERS.test(object.kind)) resource.allAnnotations = withoutLastApplied(fields(annotated.annotations));
  return resource;
}

export function ownerOf(object: KubeObject, kind: string): Fields | undefined {
  const owners = fields(object.metadata).ownerReferences;
  return Array.isArray(owners) ? owners.map(fields).find((owner) => owner.kind === kind) : undefined;
}

/** The Cluster that the label or an owner reference names. Cluster API adds both only after creation. */
export function clusterNameOf(object: KubeObject): string | undefined {
  return text(fields(fields(object.metadata).labels)[names.CLUSTER_NAME]) ?? text(ownerOf(object, 'Cluster')?.name);
}

/** A Template holds the same spec one level down. `at` is the spec's field path. */
export function specOf(object: KubeObject): { spec: Fields; at: string; template: boolean } {
  const spec = fields(object.spec);
  if (!isTemplate(object.kind)) return { spec, at: 'spec', template: false };
  return { spec: fields(fields(spec.template).spec), at: 'spec.template.spec', template: true };
}

/** A `controlPlaneEndpoint`. Either half may be unset. */
export interface ApiEndpoint {
  host: string | undefined;
  port: number | undefined;
}

export function readEndpoint(value: unknown): ApiEndpoint {
  const { host, port } = fields(value);
  return { host: text(host), port: nonZero(port) };
}
