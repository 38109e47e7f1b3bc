import type { KubeClient } from './client.ts';
import { Credentials } from './credentials.ts';
import { loadKubeconfig, type KubeOptions } from './kubeconfig.ts';
import { createRestClient } from './rest-client.ts';
import { createTransport } from './transport.ts';

/** Which cluster a connection reaches. Under a pod's service account, the names are the client library's. */
export interface ClusterIdentity {
  /** The cluster's name in the kubeconfig. */
  name: string;
  context: string;
  /** The API server's URL, without any credentials in it. */
  server: string;
}

export interface Connection {
  client: KubeClient;
  cluster: ClusterIdentity;
  /** The context's namespace, or the pod's own. */
  namespace: string;
}

/** Undefined when there is neither a kubeconfig nor a service account. Sends nothing yet. */
export function connectIfConfigured(options: KubeOptions): Connection | undefined {
  const config = loadKubeconfig(options);
  const cluster = config?.getCurrentCluster();
  if (!config || !cluster) return undefined;
  return {
    client: createRestClient(createTransport(cluster.server, new Credentials(config))),
    cluster: { name: cluster.name, context: config.currentContext, server: cluster.server.replace(/\/\/[^/]*@/, '//') },
    namespace: config.getContextObject(config.currentContext)?.namespace?.trim() || 'default',
  };
}

export function connect(options: KubeOptions): Connection {
  const connection = connectIfConfigured(options);
  if (!connection) throw new Error('no Kubernetes access is configured; pass --kubeconfig or set KUBECONFIG');
  return connection;
}
