// For `--cloud` on a live cluster: lists the LoadBalancerSyncs, and checks that an agent is keeping them up to date.
import type { KubeClient } from '../kube/client.ts';
import { isLeaseHeld } from '../kube/lease-holder.ts';
import { findReleases, type ReleaseLocation } from '../kube/release.ts';
import { storedObjects } from '../kube/stored-objects.ts';
import { readObservation } from '../model/observation.ts';
import { SYNC_KIND } from '../model/sync.ts';
import type { Observations } from '../rules/cloud/view.ts';
import type { Clock } from '../runtime/clock.ts';
import { isAboutOneKind, type ClusterInputs } from './audit-cluster.ts';

/**
 * Adds the LoadBalancerSyncs to the inputs' inventory, and what cannot be read to their problems. Call it after the
 * sources are listed, so that no observation is behind its source only because it was read earlier.
 */
export async function readLiveObservations(
  { client, namespace, current: { inventory }, problems }: ClusterInputs,
  release: ReleaseLocation | undefined,
  clock: Clock,
): Promise<Observations> {
  const asProblem =
    (what: string) =>
    (error: unknown): undefined => {
      if (!isAboutOneKind(error)) throw error;
      problems.push({ message: `${what}: ${error.message}` });
    };
  const list = async (): Promise<void> => {
    for await (const object of storedObjects(client, SYNC_KIND, namespace)) inventory.put(readObservation(object));
  };
  const [agentDown] = await Promise.all([
    whyNoAgent(client, release, clock).catch(
      asProblem('cannot tell whether the agent runs, so its observations may be stale'),
    ),
    list().catch(asProblem(`cannot list ${SYNC_KIND.kind}`)),
  ]);
  return { inventory, agentDown };
}

async function whyNoAgent(
  client: KubeClient,
  release: ReleaseLocation | undefined,
  clock: Clock,
): Promise<string | undefined> {
  const releases = release ? [release] : await findReleases(client);
  if (releases.length === 0) return 'lbwarden is not installed in this cluster';
  for (const { namespace, fullname } of releases) {
    const name = `${fullname}-agent`;
    if (!(await isLeaseHeld(client, { namespace, name }, clock)))
      return `no agent holds the Lease ${namespace}/${name}`;
  }
  return undefined;
}
