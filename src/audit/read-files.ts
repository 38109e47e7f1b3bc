import { Inventory } from '../model/inventory.ts';
import { keyText } from '../model/object.ts';
import type { Inputs, ReportProgress } from './inputs.ts';
import { readManifests, type Manifest } from './manifests.ts';
import { inContext } from './overlays.ts';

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
}

export async function readFiles(selection: FileSelection, progress: ReportProgress): Promise<FileInputs> {
  const { paths, oldPaths, namespace } = selection;
  const isChange = oldPaths.length > 0;
  const options = { namespace, keepObjects: isChange, progress: (count: number) => progress('read', count) };
  const { manifests, seen, problems, notes } = await readManifests(paths, options);
  // An empty pipe is what a failed `helm template` leaves behind.
  if (seen === 0 && problems.length === 0) problems.push({ message: 'the input holds no Kubernetes object' });
  const setOf = (list: Manifest[]): FileInputs['current'] => {
    const inventory = new Inventory();
    return { inventory, objects: () => inContext(list, inventory) };
  };
  const inputs: FileInputs = { from: 'files', scope: paths.join(', '), problems, notes, current: setOf(manifests) };
  if (!isChange) return inputs;
  const old = await readManifests(oldPaths, options);
  for (const problem of old.problems) problems.push(problem);
  const changed = new Set(manifests.map(({ resource }) => keyText(resource)));
  for (const { resource } of old.manifests) if (!changed.has(keyText(resource))) inputs.current.inventory.put(resource);
  (await import('./change.ts')).pairWithOld(manifests, old.manifests);
  return { ...inputs, scope: `${inputs.scope}, as a change from ${oldPaths.join(', ')}`, old: setOf(old.manifests) };
}
