// Removes the in-cluster reports, which nothing would keep true after an uninstall.
import type { KubeClient } from '../kube/client.ts';
import { storedVersion } from '../kube/discovery.ts';
import { MAKER_LABEL, OUR_NAME } from '../model/names.ts';
import type { Metadata, ObjectKey } from '../model/object.ts';
import { OPEN_REPORTS, POLICY_REPORTS } from './policy-report.ts';

/** Resolves to the reports of ours that there were. */
export async function deleteReports(client: KubeClient, dryRun: boolean): Promise<ObjectKey[]> {
  const reports: ObjectKey[] = [];
  for (const kind of [OPEN_REPORTS, POLICY_REPORTS].flatMap((api) => [api.namespaced, api.clusterScoped])) {
    const apiVersion = await storedVersion(client, kind);
    if (!apiVersion) continue;
    const ref = { apiVersion, plural: kind.plural };
    const found: Metadata[] = [];
    for await (const { items } of client.list(ref, { labelSelector: `${MAKER_LABEL}=${OUR_NAME}` }))
      found.push(...items.map(({ metadata }) => metadata));
    for (const { namespace, name = '' } of found) {
      if (!dryRun) await client.delete({ ...ref, namespace, name });
      reports.push({ kind: kind.kind, namespace: namespace ?? '', name });
    }
  }
  return reports;
}
