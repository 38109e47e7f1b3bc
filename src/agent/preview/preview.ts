// What the agent would do, found by the agent's own survey and planner. Nothing here writes.
import { CloudError } from '../../cloud/driver.ts';
import { sourcePrefix } from '../../model/mark.ts';
import type { KubeClient } from '../../kube/client.ts';
import { storedObjects } from '../../kube/stored-objects.ts';
import { Inventory } from '../../model/inventory.ts';
import { KINDS, type Kind } from '../../model/kinds.ts';
import type { ObjectKey } from '../../model/object.ts';
import type { Source } from '../../desired/sources.ts';
import { read } from '../../model/read.ts';
import { Claims } from '../claims.ts';
import { changeText, locks } from '../planner/change-text.ts';
import { describe, isSource, SOURCE_KINDS } from '../sources/describe.ts';
import type { Description, Mode, SourceSettings } from '../sources/description.ts';
import { loadBalancerDetails, type LoadBalancerDetails } from '../status/details.ts';
import { SYNC_KIND, SyncStore } from '../status/sync-store.ts';
import { anchored, driverFor, survey, type Clouds } from '../survey/survey.ts';
import type { Surveyed } from '../survey/surveyed.ts';

export interface LoadBalancerPreview extends LoadBalancerDetails {
  changes: { action: string; description: string; locks: boolean }[];
  notes: string[];
}

export interface SourcePreview extends ObjectKey {
  mode: Mode;
  /** Why the agent would not make these changes now. */
  held: string[];
  /** Why the cloud could not be read. */
  error?: string;
  loadBalancers: LoadBalancerPreview[];
  /** Writes that lock a load balancer. */
  writes: number;
}

export interface Fleet {
  sources: { source: Source; description: Description }[];
  syncs: SyncStore;
  claims: Claims;
  settings: SourceSettings;
  readAt: number;
}

/** All namespaces, whichever are shown: a claim or a mark may belong to a source anywhere. */
export async function readFleet(client: KubeClient, settings: SourceSettings): Promise<Fleet> {
  const readAt = Date.now();
  const inventory = new Inventory();
  const syncs = new SyncStore(client);
  const claims = new Claims((key) => syncs.ledgerOf(key));
  const needed = new Set(Object.entries(SOURCE_KINDS).flat(2));
  const load = async (kind: Kind): Promise<void> => {
    for await (const object of storedObjects(client, kind)) {
      const resource = read(object);
      if (resource) inventory.put(resource);
      claims.track(resource);
    }
  };
  await Promise.all(
    Object.values(KINDS)
      .filter(({ kind }) => needed.has(kind))
      .map(load),
  );
  for await (const object of storedObjects(client, SYNC_KIND)) syncs.put(object);

  const candidates = Object.keys(SOURCE_KINDS).flatMap((kind) => inventory.ofKind(kind).filter(isSource));
  const sources = candidates.flatMap((source) => {
    const description = describe(source, { inventory, settings, now: readAt });
    return description ? [{ source, description: anchored(description, syncs.ledgerOf(source)) }] : [];
  });
  return { sources, syncs, claims, settings, readAt };
}

export async function previewSource(
  fleet: Fleet,
  clouds: Clouds,
  { source, description }: Fleet['sources'][number],
): Promise<SourcePreview> {
  const { kind, namespace, name } = source;
  const { mode, asked, readOnly, pause, obstacles } = description;
  const held = [
    asked === 'observe' && 'It is only observed; annotate it with lbwarden.dev/sync=manage to have these changes made',
    readOnly?.message,
    pause?.message,
    ...obstacles,
  ].filter((reason) => typeof reason === 'string');
  const preview = { kind, namespace, name, mode, held, loadBalancers: [], writes: 0 };
  const driver = driverFor(clouds, description);
  if ('reason' in driver) return { ...preview, error: driver.message };
  try {
    const found = await survey({
      description,
      driver,
      ledger: fleet.syncs.ledgerOf(source),
      prefix: sourcePrefix(fleet.settings.installation, source),
      notBefore: fleet.readAt - 1,
      thorough: true,
      claimedElsewhere: (id) => fleet.claims.heldByAnother(id, source),
    });
    const writes = found.flatMap(({ changes }) => changes).filter(locks).length;
    return { ...preview, loadBalancers: found.map(loadBalancerPreview), writes };
  } catch (error) {
    if (!(error instanceof CloudError)) throw error;
    return { ...preview, error: error.message };
  }
}

function loadBalancerPreview(surveyed: Surveyed): LoadBalancerPreview {
  const { changes, notes, problem } = surveyed;
  return {
    ...loadBalancerDetails(surveyed),
    changes: changes.map((change) => ({
      action: change.action,
      description: changeText(change),
      locks: locks(change),
    })),
    notes: [...(problem ? [problem] : []), ...notes].map(({ message }) => message),
  };
}
