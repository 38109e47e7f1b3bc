// Reads the objects of one side of an audit: those of plain files, and those that kustomizations build.
import { realpathSync } from 'node:fs';
import { fields, isFields, type Fields } from '../model/json.ts';
import { isTemplate } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { hasPlaceholder } from '../model/placeholders.ts';
import { isExported } from '../model/provisioned.ts';
import { read, readManifest, type Resource } from '../model/read.ts';
import { isKustomization, listFiles, readRegularFile, readSource, type InputFile } from './files.ts';
import { isGeneratingKind, isKindWeRead, namesKindWeRead } from './kinds.ts';
import { entriesIn, type Document } from './manifest/documents.ts';
import { ManifestError } from './manifest/limits.ts';
import { Locator } from './manifest/locate.ts';
import type { Manifest } from './manifest/manifest.ts';
import { SourceText } from './manifest/source-text.ts';
import type { Mapping } from './manifest/yaml-values.ts';
import { Notes } from './notes.ts';
import { refusalOf, unparsable } from './refusals.ts';
import { problemText, type Problem } from './report.ts';
import { Definitions } from './topology/definitions.ts';
import { replaceValue, update, type Traced } from './traced.ts';

export interface ManifestOptions {
  /** For objects that name none. */
  namespace: string;
  keepObjects: boolean;
  isExcluded: (path: string) => boolean;
  progress: (count: number) => void;
  /** Told of each object that is of no concern as it is written. It may still replace a stored one that is. */
  onUnread?: (object: KubeObject) => void;
}

export class ManifestReader {
  readonly manifests: Manifest[] = [];
  readonly definitions: Definitions;
  readonly problems: Problem[] = [];
  /** The parse errors of other tools' files, which are reported only as notes. */
  readonly tolerated: Problem[] = [];
  readonly notes = new Notes();
  /** Kubernetes objects of any kind. */
  seen = 0;
  /** By real path, what was read for a kustomization. Such a file counts only as a part of its builds. */
  readonly #resourceFiles = new Map<string, Traced[]>();
  readonly #otherFiles = new Map<string, Traced[]>();
  readonly #locator = new Locator();

  constructor(private readonly options: ManifestOptions) {
    this.definitions = new Definitions(options.namespace);
  }

  async read(paths: readonly string[]): Promise<this> {
    const { files, problems } = listFiles(paths, this.options.isExcluded, this.notes);
    for (const problem of problems) this.problems.push(problem);
    const hasOverlays = files.some(({ path }) => isKustomization(path));
    if (hasOverlays) await this.#readOverlays(files);
    for (const { path, named } of files) {
      if (hasOverlays && this.#isInBuild(path)) continue;
      const source = await readSource(path);
      if (source instanceof SourceText) this.#readPlainFile(source, named);
      else this.problems.push(source);
    }
    return this;
  }

  #readPlainFile(source: SourceText, named: boolean): void {
    const file = source.name;
    // Looking for placeholders costs as much as the rest of reading.
    const readObject = hasPlaceholder(source.text) ? readManifest : read;
    for (const { value, place } of this.#documents(source, named)) {
      if (!this.#accept({ value, place }, source)) continue;
      (value.metadata as Mapping).namespace ||= this.options.namespace;
      const object = value as unknown as KubeObject;
      const resource = readObject(object);
      if (resource) this.#add({ source, place, file, unit: file, resource }, object);
      else this.options.onUnread?.(object);
      if (isDefinition(value, resource)) this.definitions.add({ source, place, value, unit: file });
    }
  }

  async #readOverlays(files: readonly InputFile[]): Promise<void> {
    const { buildOverlays } = await import('./kustomize/build.ts');
    const named = new Set(files.filter((file) => file.named).map(({ path }) => path));
    const load = (path: string, cache: Map<string, Traced[]>, keep: (it: Traced & Document) => boolean): Traced[] => {
      const known = cache.get(realpathSync(path));
      if (known) return known;
      const source = readRegularFile(path);
      const documents: Traced[] = [];
      if (!(source instanceof SourceText)) this.problems.push(source);
      else
        for (const it of this.#documents(source, named.has(path)))
          if (keep({ ...it, source })) documents.push({ ...it, source });
      cache.set(realpathSync(path), documents);
      return documents;
    };
    // A ConfigMap may be the source of a replacement.
    const isNeeded = (it: Traced & Document): boolean =>
      this.#accept(it, it.source) && (isKindWeRead(it.value) || it.value.kind === 'ConfigMap');
    const overlays = buildOverlays(files.map(({ path }) => path).filter(isKustomization), {
      resources: (path) => (this.options.isExcluded(path) ? [] : load(path, this.#resourceFiles, isNeeded)),
      documents: (path) => load(path, this.#otherFiles, () => true),
      notes: this.notes,
    });
    this.seen += overlays.length;
    for (const { path, objects } of overlays) for (const object of objects) this.#addBuilt(object, path);
  }

  #addBuilt(built: Traced, unit: string): void {
    const traced = update(built, ['metadata', 'namespace'], (it) =>
      it.value ? it : replaceValue(it, this.options.namespace),
    );
    const { source, place } = traced;
    const object = traced.value as KubeObject;
    const resource = readManifest(object);
    if (resource) this.#add({ source, place, file: source.name, unit, resource, traced }, object);
    else this.options.onUnread?.(object);
    if (isDefinition(fields(object), resource)) this.definitions.add({ ...traced, value: fields(object), unit });
  }

  #add(manifest: Manifest, object: KubeObject): void {
    if (this.options.keepObjects) Object.assign(manifest, { object, exported: isExported(object) });
    this.manifests.push(manifest);
  }

  #isInBuild(path: string): boolean {
    try {
      const real = realpathSync(path);
      return this.#resourceFiles.has(real) || this.#otherFiles.has(real);
    } catch {
      // Standard input and pipes have no real path.
      return false;
    }
  }

  /** A file that was only found in a folder, and names no kind that we read, belongs to another tool. */
  *#documents(source: SourceText, named: boolean): Generator<Document> {
    let isOurs: boolean | undefined = named || undefined;
    for (const entry of entriesIn(source.text)) {
      if (!(entry instanceof ManifestError)) yield entry;
      else if (isOurs) this.problems.push(unparsable(source, entry));
      else if (isOurs === undefined) {
        const problem = unparsable(source, entry);
        const note = { ...problem, message: 'left out, as it cannot be parsed and names no kind that lbwarden reads' };
        isOurs = namesKindWeRead(source.text);
        (isOurs ? this.problems : this.tolerated).push(problem);
        if (!isOurs)
          this.notes.add('files that cannot be parsed and name no kind that lbwarden reads', problemText(note));
      }
    }
  }

  /** Counts a document, reports what kubectl would refuse in it, and tells whether it may be an object. */
  #accept({ value, place }: Document, source: SourceText): boolean {
    if (value.apiVersion && value.kind) this.options.progress(++this.seen);
    const refusal = refusalOf(value);
    if (refusal) {
      this.problems.push({ ...this.#locator.location({ source, place }, refusal.field), message: refusal.message });
    }
    return isFields(value.metadata);
  }
}

/** Whether other objects may be derived from this one, so that all of it has to be kept. */
function isDefinition(value: Fields, resource: Resource | undefined): boolean {
  if (!resource) return isGeneratingKind(value);
  if (resource.type !== 'cluster') return isTemplate(resource.kind);
  const { topology, controlPlaneRef } = fields(value.spec);
  return isFields(topology ?? controlPlaneRef);
}
