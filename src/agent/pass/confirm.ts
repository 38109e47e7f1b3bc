// A cache may lag. Before the agent acts on one, it checks what the action rests on against the API server.
import { isDeepStrictEqual } from 'node:util';
import type { Change } from '../../cloud/driver.ts';
import { CLUSTER_NAME } from '../../model/names.ts';
import type { ObjectKey } from '../../model/object.ts';
import { read, type Resource } from '../../model/read.ts';
import { isLabelValue } from '../../model/selector.ts';
import { LiveSource, refOf } from '../status/live-source.ts';
import type { AgentContext, Pass } from './context.ts';
import type { Source } from '../../desired/sources.ts';

/** The plan was made from something that has changed since. */
export class Stale extends Error {}

const REMOVALS = new Set<Change['action']>(['remove-member', 'replace-members', 'delete-pool', 'delete-load-balancer']);

function expectSame({ kind, name }: ObjectKey, stored: Resource | undefined, planned: Resource | undefined): void {
  if (!isDeepStrictEqual(stored, planned)) throw new Stale(`${kind} ${name} has changed`);
}

export async function confirmSource({ client }: AgentContext, source: Source): Promise<LiveSource> {
  const object = await client.get(refOf(source, source.apiVersion));
  if (!object) throw new Stale(`${source.kind} ${source.name} is gone`);
  expectSame(source, read(object), source);
  return new LiveSource(client, source, object);
}

/** Throws unless the pause, and before a removal the machines, are as the plan took them to be. */
export async function confirmContext(pass: Pass, changes: Change[]): Promise<void> {
  const { client, cache, description } = pass;
  for (const key of description.restsOn) {
    const apiVersion = cache.apiVersion(key.kind);
    const object = apiVersion ? await client.get(refOf(key, apiVersion)) : undefined;
    expectSame(key, object && read(object), cache.inventory.get(key));
  }
  if (changes.some(({ action }) => REMOVALS.has(action))) await confirmMachines(pass);
  // The cache now equals the API server, but it may have moved on while the cloud was being read.
  if (!pass.isCurrent()) throw new Stale('The description has changed');
}

async function confirmMachines({ client, cache, description: { machines }, source }: Pass): Promise<void> {
  const apiVersion = machines && cache.apiVersion(machines.kind);
  const name = machines?.clusterName;
  if (!apiVersion || !name || !isLabelValue(name)) return;
  const { kind } = machines;
  const ref = { ...refOf({ ...source, kind }, apiVersion), name: undefined };
  for await (const { items } of client.list(ref, { labelSelector: `${CLUSTER_NAME}=${name}` })) {
    for (const item of items) {
      const key = { kind, namespace: source.namespace, name: item.metadata.name ?? '' };
      expectSame(key, read(item), cache.inventory.get(key));
    }
  }
}
