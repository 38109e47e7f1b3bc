import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
// The package's index would load its whole generated API: 0.6 s and 75 MB.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { load } from 'js-yaml';
import { messageOf } from '../model/text.ts';

export interface KubeOptions {
  kubeconfig?: string;
  context?: string;
}

/** Chooses the source as kubectl does. Undefined when there is none: the library would try localhost:8080. */
export function loadKubeconfig(options: KubeOptions): KubeConfig | undefined {
  const config = new KubeConfig();
  const files = options.kubeconfig ? [options.kubeconfig] : defaultFiles().filter((file) => existsSync(file));
  // The library refuses a name that two files share. For kubectl the first wins, as it does in these lists.
  for (const part of files.map(loadFile)) {
    config.clusters.push(...part.clusters);
    config.users.push(...part.users);
    config.contexts.push(...part.contexts);
    config.currentContext ||= part.currentContext;
  }
  const wanted = options.context ?? config.currentContext;
  if (wanted) {
    config.setCurrentContext(wanted);
    if (!config.getContextObject(wanted)) throw new Error(`the kubeconfig has no context "${wanted}"`);
    if (!config.getCurrentCluster()) throw new Error(`the kubeconfig lacks the cluster of context "${wanted}"`);
    return config;
  }
  if (options.kubeconfig || config.contexts.length > 0) {
    throw new Error('the kubeconfig has no current context; choose one with --context');
  }
  if (!process.env.KUBERNETES_SERVICE_HOST) return undefined;
  config.loadFromCluster();
  // A pod whose service account is not mounted has the variable all the same.
  return existsSync(config.getCurrentCluster()?.caFile ?? '') ? config : undefined;
}

function defaultFiles(): string[] {
  return process.env.KUBECONFIG ? process.env.KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
}

function loadFile(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    const text = readFileSync(file, 'utf8');
    if (text.trim() === '') return config;
    config.loadFromFile(file);
    // The library does not know kubectl's `tokenFile`, but can follow a rotating file under another name.
    const { users } = load(text) as { users?: { name: string; user?: { tokenFile?: string } }[] | null };
    config.users = config.users.map((user) => {
      const tokenFile = users?.find(({ name }) => name === user.name)?.user?.tokenFile;
      if (!tokenFile) return user;
      return { ...user, authProvider: { name: 'tokenFile', config: { tokenFile: resolve(dirname(file), tokenFile) } } };
    });
    return config;
  } catch (error) {
    // The later lines of a YAML error quote the file, credentials included.
    throw new Error(`cannot read kubeconfig ${file}: ${messageOf(error).split('\n')[0] ?? ''}`, { cause: error });
  }
}
