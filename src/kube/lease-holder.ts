import { fields, integer, text } from '../model/json.ts';
import { sleep, type Clock } from '../runtime/clock.ts';
import type { KubeClient } from './client.ts';

/** A leader renews every 2 seconds, so three renewals fit into these polls. */
const POLLS = 6;
const POLL_MS = 1000;

/**
 * Whether a running process holds the Lease. Its timestamps are another machine's, so one that looks expired proves
 * nothing: the Lease is then polled for a few seconds to see whether it is renewed.
 */
export async function isLeaseHeld(
  client: KubeClient,
  { namespace, name }: { namespace: string; name: string },
  clock: Clock,
): Promise<boolean> {
  let before: string | undefined;
  for (let poll = 0; poll <= POLLS; poll++) {
    if (poll > 0) await sleep(clock, POLL_MS);
    const lease = await client.get({ apiVersion: 'coordination.k8s.io/v1', plural: 'leases', namespace, name });
    const spec = fields(lease?.spec);
    if (!text(spec.holderIdentity)) return false;
    const renewed = text(spec.renewTime) ?? '';
    const isRecent = Math.abs(clock.now() - Date.parse(renewed)) < (integer(spec.leaseDurationSeconds) ?? 0) * 1000;
    if (isRecent || renewed !== (before ?? renewed)) return true;
    before = renewed;
  }
  return false;
}
