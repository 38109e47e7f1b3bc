import { isFields } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { hasPlaceholder } from '../model/placeholders.ts';
import { read, readManifest, type Resource } from '../model/read.ts';
import { listFiles, readSource, type InputFile } from './files.ts';
import { entriesIn } from './manifest/documents.ts';
import { ManifestError } from './manifest/limits.ts';
import { Locator, type Origin } from './manifest/locate.ts';
import { SourceText } from './manifest/source-text.ts';
import type { Mapping } from './manifest/yaml-values.ts';
import { refusalOf, TEMPLATE, unparsable } from './refusals.ts';
import type { Problem } from './report.ts';

/** An object of ours from a file. */
export interface Manifest extends Origin {
  resource: Resource;
  file: string;
  /** Its version on the old side of a change. */
  old?: Manifest;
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

const JSON_COMMENT = /(?:^|\s)\/[/*]/;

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
    if (refusal) all.problems.push({ ...locator.location({ source, place }, refusal.field), message: refusal.message });
    if (!isFields(value.metadata)) continue;
    (value.metadata as Mapping).namespace ||= options.namespace;
    const object = value as unknown as KubeObject;
    const resource = readObject(object);
    if (resource)
      all.manifests.push({ source, place, file, resource, object: options.keepObjects ? object : undefined });
  }
}
