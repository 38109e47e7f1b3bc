import { ApiError, hasStatus, type KubeClient } from '../kube/client.ts';
import { storedObjects } from '../kube/stored-objects.ts';
import { Inventory } from '../model/inventory.ts';
import { KINDS, type Kind } from '../model/kinds.ts';
import { read, type Resource } from '../model/read.ts';
import type { InputObject, Inputs, ReportProgress } from './inputs.ts';
import type { Problem } from './report.ts';

export const routesServed = async (client: KubeClient, signal?: AbortSignal): Promise<boolean> =>
  (await client.discover('route.openshift.io', { signal })) !== undefined;

export interface ClusterInputs extends Inputs {
  from: 'cluster';
  client: KubeClient;
  /** Undefined for all namespaces. */
  namespace: string | undefined;
  /** Undefined where discovery failed. */
  routesServed: boolean | undefined;
}

/** Lists the kinds that rules read, and writes nothing. Without a namespace it covers all of them, and Nodes. */
export async function readLiveCluster(
  client: KubeClient,
  namespace: string | undefined,
  progress: ReportProgress,
): Promise<ClusterInputs> {
  const inventory = new Inventory();
  const routes = await routesServed(client).catch((error: unknown) => {
    // Routes come from an aggregated API server, whose outage need not stop the audit.
    if (!isAboutOneKind(error)) throw error;
    return undefined;
  });

  const objects: InputObject[] = [];
  const problems: Problem[] = [];
  for (const kind of Object.values(KINDS).filter((it) => it.namespaced || namespace === undefined)) {
    try {
      for await (const resource of resourcesOf(client, kind, namespace)) {
        inventory.put(resource);
        progress('read', objects.push({ resource }));
      }
    } catch (error) {
      if (!isAboutOneKind(error)) throw error;
      problems.push({ message: `cannot list ${kind.kind}: ${error.message}` });
    }
  }

  const isEmpty = namespace !== undefined && objects.length === 0;
  return {
    from: 'cluster',
    client,
    namespace,
    scope: `the live cluster, ${namespace === undefined ? 'all namespaces' : `namespace ${namespace}`}`,
    routesServed: routes,
    current: { inventory, objects: () => objects },
    problems,
    notes: isEmpty ? [`looked in namespace ${namespace} only: pass -n or -A for others`] : [],
  };
}

/** Any other error means that the server is unreachable or rejects the credentials, so every kind would fail. */
export const isAboutOneKind = (error: unknown): error is ApiError =>
  error instanceof ApiError && !hasStatus(error, 401);

async function* resourcesOf(client: KubeClient, kind: Kind, namespace: string | undefined): AsyncGenerator<Resource> {
  for await (const object of storedObjects(client, kind, namespace)) {
    const resource = read(object);
    if (resource) yield resource;
  }
}
