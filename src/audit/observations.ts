// Where `--cloud` gets its LoadBalancerSyncs: from the input files, or from the live cluster.
import type { KubeClient } from '../kube/client.ts';
import { isLeaseHeld } from '../kube/lease-holder.ts';
import { findReleases, type ReleaseLocation } from '../kube/release.ts';
import { storedObjects } from '../kube/stored-objects.ts';
import { readObservation } from '../model/observation.ts';
import { SYNC_KIND, syncName } from '../model/sync.ts';
import { syncedKey, type Observations } from '../rules/cloud/view.ts';
import type { Clock } from '../runtime/clock.ts';
import { isAboutOneKind, type ClusterInputs } from './audit-cluster.ts';
import type { Inputs } from './inputs.ts';
import { noteOn } from './report.ts';

/** Files bring their LoadBalancerSyncs with them. One is evaluated only with its source, so this reports those without. */
export function fileObservations({ current, problems, notes }: Inputs): Observations {
  const resources = Array.from(current.objects(), ({ resource }) => resource);
  const syncs = resources.filter(({ type }) => type === 'observation');
  const named = new Set(resources.map(syncedKey).map((key) => `${key.namespace}/${syncName(key)}`));
  const alone = syncs.filter(({ namespace, name }) => !named.has(`${namespace}/${name}`));
  for (const message of noteOn(alone, (names) => `left out ${names}: the input lacks the source; export that too`)) {
    if (alone.length === syncs.length) problems.push({ message });
    else notes.push(message);
  }
  return { inventory: current.inventory };
}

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
