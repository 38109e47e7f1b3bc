// The one writer of status: the source, its LoadBalancerSync, Events and gauges, each only where it has changed.
import type { Source } from '../../desired/sources.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { KubeObject } from '../../model/object.ts';
import { messageOf } from '../../model/text.ts';
import type { Dependencies } from '../dependencies.ts';
import { patchLive } from '../live-source.ts';
import type { SyncRequest } from '../request.ts';
import { unsyncedStatus, type NotRead, type StatusUpdate } from './build.ts';
import { writeDnsEndpoint } from './dns-endpoint.ts';
import type { SourceEvent } from './events.ts';
import { withoutOurConditions } from './source-patch.ts';

type Writer = Pick<Dependencies, 'client' | 'syncs' | 'metrics' | 'clock' | 'log' | 'settings'>;

/** The limit of the events API. */
const LONGEST_EVENT = 1024;

export interface Written {
  /** The source as it is stored now, if it was changed. */
  source?: KubeObject;
  /** The LoadBalancerSync is stored. */
  sync: boolean;
  error?: unknown;
}

/** Never rejects. A deletion does not depend on the LoadBalancerSync, as a namespace that is being deleted takes no new one. */
export async function writeStatus(
  deps: Writer,
  request: SyncRequest,
  update: StatusUpdate,
  live?: KubeObject,
): Promise<Written> {
  const { client, syncs, metrics, log } = deps;
  const { source } = request;
  const written: Written = { sync: false };
  await emit(deps, source, update.writeEvents);
  metrics.showSource(source, update.sync);
  try {
    if (live && update.source) {
      const { spec, status } = update.source;
      const patched = await patchLive(client, await patchLive(client, live, { spec }), { status });
      if (patched !== live) written.source = patched;
    }
    await syncs.save(source, update.managed, update.sync);
  } catch (error) {
    if (!request.deleting && !source.deleting) return { ...written, error };
    log.debug({ error: messageOf(error) }, 'cannot record a deletion');
    return written;
  }
  await emit(deps, source, update.transitionEvents);
  const keepsDns = deps.settings.dnsEndpoints && live && !request.deleting;
  const error = keepsDns
    ? await writeDnsEndpoint(client, source, update.sync).catch((thrown: unknown) => thrown)
    : undefined;
  return { ...written, sync: true, error };
}

/** Records why the cloud was not read. Rejects if that cannot be written. */
export async function reportUnsynced(deps: Writer, request: SyncRequest, why: NotRead): Promise<void> {
  const update = unsyncedStatus(request, why, deps.syncs.get(request.source)?.status, deps.clock.now());
  const { error } = await writeStatus(deps, request, update);
  if (error) throw error as Error;
}

/** Resolves to the stored object. */
export function removeConditions(client: KubeClient, source: Source, live: KubeObject): Promise<KubeObject> {
  return patchLive(client, live, { status: withoutOurConditions(source, live) });
}

/** Never rejects, as nothing waits for an Event. */
async function emit({ client, clock, log }: Writer, source: Source, events: SourceEvent[]): Promise<void> {
  const { apiVersion, kind, namespace, name, uid } = source;
  for (const event of events) {
    const time = new Date(clock.now()).toISOString();
    const object = {
      metadata: { generateName: 'lbwarden-' },
      involvedObject: { apiVersion, kind, namespace, name, uid },
      source: { component: 'lbwarden' },
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
      ...event,
      message: event.message.slice(0, LONGEST_EVENT),
    };
    await client.create({ apiVersion: 'v1', plural: 'events', namespace }, object).catch((error: unknown) => {
      log.debug({ error: messageOf(error) }, 'cannot write an Event');
    });
  }
}
