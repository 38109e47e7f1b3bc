// The arguments and flags by which `audit` and `exposure` choose between files, a change and a live cluster.
import type { Command } from 'commander';
import type { ClusterInputs } from '../audit/audit-cluster.ts';
import { STANDARD_INPUT } from '../audit/files.ts';
import type { ReportProgress } from '../audit/inputs.ts';
import type { FileInputs } from '../audit/read-files.ts';
import { tuneForShortRun } from '../runtime/v8.ts';
import type { Installed } from './installed.ts';
import { addKubeOptions, addReleaseOption, type KubeOptions } from './kube-options.ts';

export interface InputOptions extends KubeOptions {
  old?: string[];
  exclude?: string[];
  namespace?: string;
  allNamespaces?: boolean;
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function addInputOptions(command: Command): Command {
  command
    .argument('[paths...]', 'files and folders, or - for standard input (default: the live cluster)')
    .option('--old <path>', 'treat the files as a change from this file or folder (repeatable)', collect)
    .option('--exclude <glob>', 'leave out the files and folders that match (repeatable)', collect)
    .option('-n, --namespace <name>', 'the live namespace to read, or that of objects in files that name none')
    .option('-A, --all-namespaces', 'read the whole live cluster');
  return addReleaseOption(addKubeOptions(command));
}

/** Reads the files, or with no path the live cluster. It loads only the code for the one that it needs. */
export function readInputs(
  paths: string[],
  options: InputOptions,
  progress: ReportProgress,
): Promise<FileInputs | ClusterInputs> {
  tuneForShortRun();
  return paths.length > 0 ? fromFiles(paths, options, progress) : fromCluster(options, progress);
}

/** The installed release's policy and settings. Undefined when the input is files, which never need a cluster. */
export async function installedFor(paths: string[], command: Command): Promise<Installed<object> | undefined> {
  if (paths.length > 0) return undefined;
  const [{ connectIfConfigured }, { withInstalled }] = await Promise.all([
    import('../kube/connect.ts'),
    import('./installed.ts'),
  ]);
  const connection = connectIfConfigured(command.opts());
  return connection && withInstalled(command, connection.client);
}

async function fromFiles(paths: string[], options: InputOptions, progress: ReportProgress): Promise<FileInputs> {
  const { old: oldPaths = [], exclude = [], namespace = '' } = options;
  if (paths.includes(STANDARD_INPUT) && oldPaths.includes(STANDARD_INPUT)) {
    throw new Error('standard input can be only one side of a change');
  }
  if (exclude.includes('')) throw new Error('--exclude needs a glob, such as "test/**"');
  const { readFiles } = await import('../audit/read-files.ts');
  return readFiles({ paths, oldPaths, exclude, namespace: namespace || 'default' }, progress);
}

async function fromCluster(options: InputOptions, progress: ReportProgress): Promise<ClusterInputs> {
  if (options.old) throw new Error('--old needs the changed files too, as in: NEW --old OLD');
  if (options.exclude) throw new Error('--exclude applies to files; name the folder to read');
  const [{ connectIfConfigured }, { readLiveCluster }] = await Promise.all([
    import('../kube/connect.ts'),
    import('../audit/audit-cluster.ts'),
  ]);
  const connection = connectIfConfigured(options);
  if (!connection) throw new Error('name files or folders to audit, or pass --kubeconfig to audit a live cluster');
  const { namespace = '', allNamespaces } = options;
  const only = allNamespaces ? undefined : namespace || connection.namespace;
  return { ...(await readLiveCluster(connection.client, only, progress)), cluster: connection.cluster };
}
