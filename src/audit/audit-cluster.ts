import { ApiError, hasStatus, type KubeClient } from '../kube/client.ts';
import { storedObjects } from '../kube/stored-objects.ts';
import { Inventory } from '../model/inventory.ts';
import { KINDS, type Kind } from '../model/kinds.ts';
import { read, type Resource } from '../model/read.ts';
import { evaluateResource, type Context } from '../rules/evaluate.ts';
import type { AuditSettings, AuditResult, Problem } from './report.ts';

export const routesServed = async (client: KubeClient, signal?: AbortSignal): Promise<boolean> =>
  (await client.discover('route.openshift.io', { signal })) !== undefined;

/** Lists, and never writes. Without a namespace it covers all of them, and Nodes. */
export async function auditCluster(
  client: KubeClient,
  namespace: string | undefined,
  settings: AuditSettings,
): Promise<AuditResult> {
  const { policy, providerIdFormat, now, progress } = settings;
  const inventory = new Inventory();
  const context: Context = { inventory, purpose: 'audit', providerIdFormat, now };
  context.routesServed = await routesServed(client).catch((error: unknown) => {
    // Routes come from an aggregated API server, whose outage need not stop the audit.
    if (!isAboutOneKind(error)) throw error;
    return undefined;
  });

  const resources: Resource[] = [];
  const problems: Problem[] = [];
  for (const kind of Object.values(KINDS).filter((it) => it.namespaced || namespace === undefined)) {
    try {
      for await (const resource of resourcesOf(client, kind, namespace)) {
        inventory.put(resource);
        progress('read', resources.push(resource));
      }
    } catch (error) {
      if (!isAboutOneKind(error)) throw error;
      problems.push({ message: `cannot list ${kind.kind}: ${error.message}` });
    }
  }

  const objects = resources.map((resource, index) => {
    progress('judged', index + 1);
    const findings = evaluateResource(resource, undefined, context, policy);
    return { resource, findings, picture: settings.picture?.(resource, inventory) };
  });
  if (namespace === undefined) return { scope: 'the live cluster, all namespaces', objects, problems, notes: [] };
  const notes = objects.length === 0 ? [`looked in namespace ${namespace} only: pass -n or -A for others`] : [];
  return { scope: `the live cluster, namespace ${namespace}`, objects, problems, notes };
}

/** Otherwise the server is out of reach or does not know us, and would fail every kind alike. */
const isAboutOneKind = (error: unknown): error is ApiError => error instanceof ApiError && !hasStatus(error, 401);

async function* resourcesOf(client: KubeClient, kind: Kind, namespace: string | undefined): AsyncGenerator<Resource> {
  for await (const object of storedObjects(client, kind, namespace)) {
    const resource = read(object);
    if (resource) yield resource;
  }
}
