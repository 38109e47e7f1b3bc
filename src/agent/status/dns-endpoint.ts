// Keeps a control plane's DNS records in a DNSEndpoint, which external-dns publishes.
import { isDeepStrictEqual } from 'node:util';
import { hasStatus, type KubeClient } from '../../kube/client.ts';
import { each, fields, text } from '../../model/json.ts';
import type { Meta } from '../../model/meta.ts';
import { MAKER_LABEL, OUR_NAME } from '../../model/names.ts';
import { syncName, type SyncStatus } from '../../model/sync.ts';

const DNS_ENDPOINTS = { apiVersion: 'externaldns.k8s.io/v1alpha1', plural: 'dnsendpoints' };

/**
 * A name may point somewhere that works, so it gets its record only once its route serves. From then on the record
 * stays, whatever the members' health.
 */
function endpointsOf({ dnsRecords = [], loadBalancers = [] }: SyncStatus, published: (string | undefined)[]): object[] {
  const serving = loadBalancers.flatMap(({ listeners = [] }) =>
    listeners.filter((it) => it.serving).map((it) => it.hostname),
  );
  return dnsRecords
    .filter(({ name }) => serving.includes(name) || published.includes(name))
    .map(({ name, type, value }) => ({ dnsName: name, recordType: type, targets: [value] }));
}

/** Does nothing where the kind is not served, while the source has no load balancer, or to an object of somebody else's. */
export async function writeDnsEndpoint(client: KubeClient, source: Meta, status: SyncStatus): Promise<void> {
  if (!status.dnsRecords || !status.loadBalancers?.some(({ listeners }) => listeners?.some((it) => it.hostname)))
    return;
  const { apiVersion, kind, namespace, name, uid } = source;
  const ref = { ...DNS_ENDPOINTS, namespace, name: syncName(source) };
  const stored = await client.get(ref);
  if (stored && stored.metadata.labels?.[MAKER_LABEL] !== OUR_NAME) return;
  const present = fields(stored?.spec).endpoints;
  const endpoints = endpointsOf(status, [...each(present, (it) => text(it.dnsName))]);
  const ownerReferences = [{ apiVersion, kind, name, uid }];
  if (stored) {
    const isSame = isDeepStrictEqual([present, stored.metadata.ownerReferences], [endpoints, ownerReferences]);
    if (!isSame) await client.patch(ref, { metadata: { ownerReferences }, spec: { endpoints } });
  } else if (endpoints.length > 0) {
    const metadata = { namespace, name: ref.name, labels: { [MAKER_LABEL]: OUR_NAME }, ownerReferences };
    const object = { apiVersion: ref.apiVersion, kind: 'DNSEndpoint', metadata, spec: { endpoints } };
    await client.create({ ...DNS_ENDPOINTS, namespace }, object).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });
  }
}
