import { findKind, KINDS } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { hasPlaceholder } from '../model/placeholders.ts';
import { read, readManifest, type Resource } from '../model/read.ts';
import { listFiles, readSource, type InputFile } from './files.ts';
import { entriesIn } from './manifest/documents.ts';
import { ManifestError } from './manifest/limits.ts';
import { Locator, type Origin } from './manifest/locate.ts';
import { SourceText } from './manifest/source-text.ts';
import { isMapping, type Mapping } from './manifest/yaml-values.ts';
import type { Problem } from './report.ts';

/** An object of ours from a file. */
export interface Manifest extends Origin {
  resource: Resource;
  /** Kept only on request: a fleet's raw objects take several times the memory of its resources. */
  object: KubeObject | undefined;
}

export interface Manifests {
  manifests: Manifest[];
  /** Kubernetes objects of any kind. */
  seen: number;
  problems: Problem[];
  notes: string[];
}

export interface ManifestOptions {
  /** For objects that name none. */
  namespace: string;
  keepObjects: boolean;
  progress: (count: number) => void;
}

const TEMPLATE = /(?<!\$)\{\{|\{%/;
const JSON_COMMENT = /(?:^|\s)\/[/*]/;
const OUR_GROUPS = /^(?:(?:infrastructure\.)?cluster\.x-k8s\.io|hypershift\.openshift\.io)\//;

export async function readManifests(paths: readonly string[], options: ManifestOptions): Promise<Manifests> {
  const { files, problems, notes } = listFiles(paths);
  const all: Manifests = { manifests: [], seen: 0, problems, notes };
  for (const file of files) {
    const source = await readSource(file.path);
    if (!(source instanceof SourceText)) problems.push(source);
    else if (!isForeign(file, source.text)) addObjects(source, all, options);
  }
  return all;
}

/** A repository is full of templates and commented JSON that were never meant to parse, nor to reach a cluster. */
function isForeign({ named, path }: InputFile, text: string): boolean {
  if (named || text.includes('apiVersion') || text.includes('kind')) return false;
  return TEMPLATE.test(text) || (path.endsWith('.json') && JSON_COMMENT.test(text));
}

function addObjects(source: SourceText, all: Manifests, options: ManifestOptions): void {
  const { name: file, text } = source;
  // Looking for placeholders costs as much as the rest of reading.
  const readObject = hasPlaceholder(text) ? readManifest : read;
  const locator = new Locator();
  for (const entry of entriesIn(text)) {
    if (entry instanceof ManifestError) {
      all.problems.push(unparsable(source, entry));
      continue;
    }
    const { value, place } = entry;
    if (value.apiVersion && value.kind) options.progress(++all.seen);
    const refusal = refusalOf(value);
    if (refusal)
      all.problems.push({ file, ...locator.position({ source, place }, refusal.field), message: refusal.message });
    if (!isMapping(value.metadata)) continue;
    value.metadata.namespace ||= options.namespace;
    const object = value as unknown as KubeObject;
    const resource = readObject(object);
    if (resource) all.manifests.push({ source, place, resource, object: options.keepObjects ? object : undefined });
  }
}

function unparsable(source: SourceText, { message, offset }: ManifestError): Problem {
  const position = source.position(offset);
  const before = source.text.slice(offset - position.column + 1, offset + 200);
  const hint = TEMPLATE.test(before) ? '; if this is a template, audit its rendered output' : '';
  return { file: source.name, ...position, message: `cannot be parsed: ${message}${hint}` };
}

/** Why kubectl would refuse what is plainly meant as an object of ours, which would otherwise pass for clean. */
function refusalOf({ apiVersion, kind, metadata }: Mapping): { field: string; message: string } | undefined {
  if (typeof apiVersion !== 'string' || apiVersion === '') {
    const ours = typeof kind === 'string' && Object.hasOwn(KINDS, kind) && metadata !== undefined;
    return ours ? { field: 'kind', message: `this ${kind} has no apiVersion` } : undefined;
  }
  if (typeof kind !== 'string' || kind === '') {
    const ours = OUR_GROUPS.test(apiVersion) || (apiVersion === 'v1' && metadata !== undefined);
    return ours ? { field: 'apiVersion', message: 'this object has no kind' } : undefined;
  }
  if (!findKind(apiVersion, kind)) return undefined;
  if (!isMapping(metadata) || !(metadata.name ?? metadata.generateName)) {
    return { field: 'metadata', message: `this ${kind} has no metadata.name` };
  }
  const field = notText(metadata);
  return field === undefined ? undefined : { field, message: `${field} is not a string; put the value in quotes` };
}

function notText(metadata: Mapping): string | undefined {
  const isText = (value: unknown): boolean => typeof (value ?? '') === 'string';
  if (!isText(metadata.name)) return 'metadata.name';
  if (!isText(metadata.namespace)) return 'metadata.namespace';
  for (const name of ['labels', 'annotations']) {
    const map = metadata[name];
    if (!isMapping(map)) continue;
    for (const key in map) if (!isText(map[key])) return `metadata.${name}[${key}]`;
  }
  return undefined;
}
