// Builds kustomizations as `kustomize build` does, but only for the kinds that lbwarden reads. It fetches nothing, runs
// no plugin, and keeps the file and line of each value, which the real program cannot tell.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { each, fields, scalarText, text, type Fields } from '../../model/json.ts';
import { isKindWeRead } from '../kinds.ts';
import { KUSTOMIZATION_NAMES } from '../files.ts';
import { ManifestError } from '../manifest/limits.ts';
import { Locator } from '../manifest/locate.ts';
import type { Notes } from '../notes.ts';
import { locationText } from '../report.ts';
import { itemsOf, part, type Traced } from '../traced.ts';
import { applyPatch, inlineDocuments } from './patches.ts';
import { idOf, itemOf, type Item } from './select.ts';
import { addMetadata, applyReplacement, rename, varsAsPlaceholders } from './transformers.ts';

/** Overlays that list each other's output twice double it at each level. Ten times the objects of a large fleet. */
const MAX_OBJECTS = 500_000;
/** Components are applied anew wherever they are listed, so they can double the work at each level too. */
const MAX_COMPONENT_USES = 100_000;

export interface Files {
  /** The objects in a file that a build needs. An excluded file has none. */
  resources: (path: string) => Traced[];
  /** Every mapping in a file of patches or settings. */
  documents: (path: string) => Traced[];
  notes: Notes;
}

export interface Overlay {
  /** The path of its kustomization file. */
  path: string;
  objects: Traced[];
}

interface Build {
  items: Item[];
  configurations: Fields[];
  vars: string[];
}

const EMPTY: Build = { items: [], configurations: [], vars: [] };

/** Builds the kustomizations that no other one includes. A base counts only as its overlays complete it. */
export function buildOverlays(paths: readonly string[], files: Files): Overlay[] {
  const builder = new Builder(files);
  // A component that an overlay has used need not be built on its own.
  const [components, others] = [true, false].map((is) => paths.filter((path) => builder.isComponent(path) === is));
  const builds = [...(others ?? []), ...(components ?? [])].map((path) => ({
    path,
    build: builder.isIncluded(path) ? EMPTY : builder.build(path),
  }));
  builder.noteUnmatchedPatches();
  return builds
    .filter(({ path }) => !builder.isIncluded(path))
    .map(({ path, build: { items, vars } }) => ({
      path,
      objects: items.map(({ traced }) => (vars.length > 0 ? varsAsPlaceholders(traced, new Set(vars)) : traced)),
    }));
}

class Builder {
  /** These three are by the real path of the kustomization file. */
  readonly #built = new Map<string, Build>();
  readonly #included = new Set<string>();
  readonly #inProgress = new Set<string>();
  readonly #unmatchedFiles = new Set<string>();
  readonly #locator = new Locator();
  #componentUses = 0;

  constructor(private readonly files: Files) {}

  isIncluded(path: string): boolean {
    return this.#included.has(realpathSync(path));
  }

  isComponent(path: string): boolean {
    return fields(this.files.documents(path)[0]?.value).kind === 'Component';
  }

  build(path: string): Build {
    const real = realpathSync(path);
    const build = this.#built.get(real) ?? this.#apply(path, EMPTY);
    this.#built.set(real, build);
    return build;
  }

  noteUnmatchedPatches(): void {
    const count = this.#unmatchedFiles.size;
    if (count === 0) return;
    const note = `left out kustomize patches (${count}) whose objects are not in the files`;
    this.files.notes.add('patches', `${note}: audit the overlay with \`kustomize build | lbwarden audit -\``);
  }

  /** Adds a kustomization's resources to `start` and transforms all of them, in kustomize's order. */
  #apply(path: string, start: Build): Build {
    const [kustomization] = this.files.documents(path);
    if (!kustomization) return start;
    const listed = (key: string): Traced[] => itemsOf(part(kustomization, key));
    const real = realpathSync(path);
    this.#inProgress.add(real);
    const builds = [start, ...[...listed('resources'), ...listed('bases')].map((entry) => this.#resource(entry))];
    if (builds.reduce((sum, { items }) => sum + items.length, 0) > MAX_OBJECTS) {
      throw new Error(`${path} builds more than ${MAX_OBJECTS} objects; audit its parts one by one`);
    }
    const configurations = listed('configurations').flatMap((entry) => this.#documents(entry));
    const own: Build = {
      items: builds.flatMap(({ items }) => items),
      configurations: [
        ...new Set([...builds.flatMap((it) => it.configurations), ...configurations.map(({ value }) => fields(value))]),
      ],
      vars: [...new Set(builds.flatMap(({ vars }) => vars))],
    };
    own.vars.push(...each(part(kustomization, 'vars').value, ({ name }) => scalarText(name)));
    const build = listed('components').reduce((result, entry) => this.#component(entry, result), own);
    this.#inProgress.delete(real);
    for (const chart of listed('helmCharts')) this.#leaveOut(chart, 'a Helm chart is not rendered');
    return { ...build, items: this.#transform(build, kustomization) };
  }

  #transform(build: Build, kustomization: Traced): Item[] {
    const listed = (key: string): Traced[] => itemsOf(part(kustomization, key));
    const patch = (items: Item[], entry: Traced): Item[] => this.#patch(items, entry);
    let items = [...listed('patchesStrategicMerge'), ...listed('patches')].reduce(patch, build.items);
    items = addMetadata(rename(items, kustomization, build.configurations), kustomization, build.configurations);
    items = listed('patchesJson6902').reduce(patch, items);
    items = this.#replace(items, kustomization);
    for (const transformer of listed('transformers').flatMap((entry) => this.#documents(entry))) {
      const { kind } = idOf(transformer);
      if (kind === 'PatchTransformer' || kind === 'PatchJson6902Transformer') items = patch(items, transformer);
      else if (kind === 'ReplacementTransformer') items = this.#replace(items, transformer);
      else if (items.length > 0) this.#leaveOut(transformer, `the transformer ${kind} is not run`);
    }
    return items;
  }

  #resource(entry: Traced): Build {
    const path = this.#localPath(entry);
    if (path === undefined) return EMPTY;
    if (!statSync(path).isDirectory()) return { ...EMPTY, items: this.files.resources(path).map(itemOf) };
    const kustomization = this.#include(path, entry);
    return kustomization === undefined ? EMPTY : this.build(kustomization);
  }

  #component(entry: Traced, build: Build): Build {
    const folder = this.#localPath(entry);
    const path = folder && this.#include(folder, entry);
    if (!path) return build;
    if (++this.#componentUses > MAX_COMPONENT_USES) {
      throw new Error(
        `${path}: components are used more than ${MAX_COMPONENT_USES} times; audit fewer overlays at once`,
      );
    }
    return this.#apply(path, build);
  }

  /** Finds the kustomization of a folder that an entry lists, and records that it is included. */
  #include(folder: string, entry: Traced): string | undefined {
    const path = KUSTOMIZATION_NAMES.map((name) => join(folder, name)).find((it) => existsSync(it));
    if (path === undefined) this.#leaveOut(entry, `${folder} has no kustomization`);
    else if (this.#inProgress.has(realpathSync(path))) this.#leaveOut(entry, `${folder} includes itself`);
    else {
      this.#included.add(realpathSync(path));
      return path;
    }
    return undefined;
  }

  /** An entry is a path, the text of a patch, or a mapping with one of those and a `target`. */
  #patch(items: Item[], entry: Traced): Item[] {
    const { path, patch, jsonOp, target, options } = fields(entry.value);
    const key = Object.entries({ path, patch, jsonOp }).find(([, value]) => text(value))?.[0];
    const documents = this.#documents(
      key === undefined ? entry : part(entry, key),
      key !== undefined && key !== 'path',
    );
    const result = applyPatch(items, { documents, target, options: fields(options) });
    for (const operation of result.failed) this.#leaveOut(operation, 'the path of this operation does not exist');
    for (const { value, source } of result.unmatched) {
      if (isKindWeRead(fields(value))) this.#unmatchedFiles.add(source.name);
    }
    return result.items;
  }

  #replace(items: Item[], holder: Traced): Item[] {
    return itemsOf(part(holder, 'replacements'))
      .flatMap((entry) => (text(fields(entry.value).path) ? this.#documents(part(entry, 'path')) : entry))
      .reduce((result, replacement) => {
        const onUnknown = (): void => this.#leaveOut(replacement, 'the source of this replacement is not read');
        return applyReplacement(result, replacement, onUnknown);
      }, items);
  }

  /** The documents of the file that an entry names, or of the YAML that it holds. */
  #documents(entry: Traced, isInline = scalarText(entry.value).includes('\n')): Traced[] {
    if (isInline) {
      const documents = inlineDocuments(entry, this.#locator);
      if (!(documents instanceof ManifestError)) return documents;
      this.#leaveOut(entry, `this text cannot be parsed (${documents.message})`);
      return [];
    }
    const path = this.#localPath(entry);
    if (path === undefined) return [];
    if (!statSync(path).isDirectory()) return this.files.documents(path);
    this.#leaveOut(entry, 'a folder of transformers is not read');
    return [];
  }

  #localPath(entry: Traced): string | undefined {
    const written = scalarText(entry.value);
    const path = isAbsolute(written) ? written : join(dirname(entry.source.name), written);
    if (written !== '' && existsSync(path)) return path;
    this.#leaveOut(entry, `${JSON.stringify(written)} is not a local file or folder`);
    return undefined;
  }

  #leaveOut(entry: Traced, why: string): void {
    const where = locationText(this.#locator.location(entry, ''));
    const advice = 'for the exact result, run `kustomize build | lbwarden audit -`';
    this.files.notes.add('parts of kustomizations that were left out', `${where}: left out, as ${why}; ${advice}`);
  }
}
