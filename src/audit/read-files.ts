// Reads files, or the two sides of a change, and adds the objects that Cluster API would derive from them.
import { statSync } from 'node:fs';
import { basename, relative, resolve } from 'node:path';
import { Inventory } from '../model/inventory.ts';
import { keyText, type KubeObject } from '../model/object.ts';
import { isExported } from '../model/provisioned.ts';
import { isKustomization, STANDARD_INPUT } from './files.ts';
import type { Inputs, InputSet, ReportProgress } from './inputs.ts';
import type { Manifest } from './manifest/manifest.ts';
import { ManifestReader } from './manifests.ts';
import { inContext } from './overlays.ts';
import type { Problem } from './report.ts';
import { referenceTo } from './topology/definitions.ts';
import type { DeriveInput } from './topology/derive.ts';

export interface FileSelection {
  paths: readonly string[];
  /** With any, the files are a change from these. */
  oldPaths: readonly string[];
  exclude: readonly string[];
  /** For objects that name none. */
  namespace: string;
}

export interface FileInputs extends Inputs<Manifest> {
  from: 'files';
  /** The objects that a change takes out of the files. */
  removed: Manifest[];
}

/** An empty pipe is what a failed `helm template` leaves behind. */
const NO_OBJECT = { message: 'the input holds no Kubernetes object' };

export async function readFiles(selection: FileSelection, progress: ReportProgress): Promise<FileInputs> {
  const { paths, oldPaths } = selection;
  const current = await readSide(paths, selection, progress);
  const { problems, notes } = current;
  const isEmpty = current.seen === 0 && problems.length === 0;
  if (oldPaths.length === 0) {
    const set = setOf(await withDerived(current));
    if (isEmpty) problems.push(NO_OBJECT);
    return { from: 'files', scope: paths.join(', '), problems, notes: notes.list(), current: set, removed: [] };
  }

  const old = await readSide(oldPaths, selection, progress);
  const isComplete = problems.length === 0;
  // A change may well remove the last file of a folder.
  if (isEmpty && !(old.seen > 0 && paths.every(isFolder))) problems.push(NO_OBJECT);
  const covers = coverage(selection, current.manifests);
  const unchangedClusters = old.definitions.all.filter(
    (it) =>
      it.value.kind === 'Cluster' &&
      !current.definitions.find(referenceTo(it), it.unit) &&
      !covers({ unit: it.unit, exported: isExported(it.value as unknown as KubeObject) }),
  );
  const manifests = await withDerived(current, { definitions: old.definitions, unchangedClusters });
  const oldManifests = await withDerived(old);
  const unpaired = (await import('./change.ts')).pairWithOld(
    { manifests, folders: paths.filter(isFolder) },
    { manifests: oldManifests, folders: oldPaths.filter(isFolder) },
  );

  const keys = new Set(manifests.map(({ resource }) => keyText(resource)));
  const oldOnly = oldManifests.filter(({ resource, role }) => role !== 'class' && !keys.has(keyText(resource)));
  // Between two folders, an environment is also removed if another one still uses its names.
  const missing = paths.every(isFolder) ? unpaired : oldOnly;
  // An object in a file that cannot be read is missing too, but it is not removed.
  const removed = new Set(isComplete ? missing.filter(covers) : []);
  const set = setOf(manifests);
  // The machines of a MachineDeployment that is removed go with it. Any other old object is still context.
  for (const it of oldOnly) if (it.role !== 'context' || !removed.has(it)) set.inventory.put(it.resource);
  return {
    from: 'files',
    scope: `${paths.join(', ')}, as a change from ${oldPaths.join(', ')}`,
    problems: [...problems, ...old.problems, ...brokenOldVersions(selection, current, old)],
    notes: notes.list(),
    current: set,
    old: setOf(oldManifests),
    removed: [...removed].filter(({ role }) => role === undefined),
  };
}

async function readSide(
  side: readonly string[],
  selection: FileSelection,
  progress: ReportProgress,
): Promise<ManifestReader> {
  const { paths, oldPaths, exclude, namespace } = selection;
  const mirrors = side === paths ? [] : paths.filter(isFolder);
  const isExcluded =
    exclude.length === 0
      ? (): boolean => false
      : (await import('./exclude.ts')).exclusionTest(exclude, side.filter(isFolder), mirrors);
  const options = { namespace, isExcluded, keepObjects: oldPaths.length > 0 };
  return new ManifestReader({ ...options, progress: (count) => progress('read', count) }).read(side);
}

async function withDerived(
  { manifests, definitions, notes }: ManifestReader,
  old?: DeriveInput['old'],
): Promise<Manifest[]> {
  if (definitions.all.length === 0) return manifests;
  const { deriveObjects } = await import('./topology/derive.ts');
  return [...manifests, ...deriveObjects({ manifests, definitions, notes, old })];
}

/** An old file that cannot be parsed matters after all if its new version holds objects of ours. */
function brokenOldVersions(
  { paths, oldPaths }: FileSelection,
  current: ManifestReader,
  old: ManifestReader,
): Problem[] {
  const files = new Set([...new Set(current.manifests.map(({ file }) => file))].map((file) => resolve(file)));
  return old.tolerated.filter(({ file = '' }) =>
    oldPaths.some((oldRoot) => paths.some((root) => files.has(resolve(root, relative(oldRoot, file))))),
  );
}

function setOf(manifests: readonly Manifest[]): InputSet<Manifest> {
  const inventory = new Inventory();
  return { inventory, objects: () => inContext(manifests, inventory) };
}

const statOf = (path: string): ReturnType<typeof statSync> =>
  path === STANDARD_INPUT ? undefined : statSync(path, { throwIfNoEntry: false });
const isFolder = (path: string): boolean => statOf(path)?.isDirectory() === true;

/**
 * Returns the test for whether the new side would hold an old object if it were still wanted. That is not so where the
 * old side is larger by design: an export of a cluster beside files, or a folder beside a few files of it.
 */
function coverage(
  { paths, oldPaths }: FileSelection,
  manifests: Manifest[],
): (old: Pick<Manifest, 'unit' | 'exported'>) => boolean {
  const isExport = manifests.some(({ exported }) => exported);
  const onlyFiles = paths.every((path) => statOf(path)?.isFile() && !isKustomization(path));
  const names = new Set(paths.map((path) => basename(path)));
  const isPartial = onlyFiles && oldPaths.some(isFolder);
  return ({ unit, exported }) => (isExport || !exported) && (!isPartial || names.has(basename(unit)));
}
