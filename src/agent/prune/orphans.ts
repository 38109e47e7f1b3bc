// `lbwarden prune --orphans`: deletes what bears this installation's mark and has no source.
import { CloudError, type CloudDriver } from '../../cloud/driver.ts';
import type { LoadBalancerInfo } from '../../cloud/load-balancer.ts';
import { isSource, SOURCE_KINDS } from '../../desired/sources.ts';
import { hasStatus } from '../../kube/client.ts';
import type { ApiKind } from '../../kube/discovery.ts';
import { storedObjects } from '../../kube/stored-objects.ts';
import { KINDS } from '../../model/kinds.ts';
import { installationPrefix, sourcePrefix } from '../../model/mark.ts';
import type { KubeObject } from '../../model/object.ts';
import { read } from '../../model/read.ts';
import { SYNC_KIND } from '../../model/sync.ts';
import { poll, untilUnlocked, type CommandContext } from '../command-context.ts';
import { planOrphan } from '../plan/strays.ts';
import { isRoutineLock } from '../plan/traffic.ts';
import { readFleet } from '../preview/fleet.ts';
import { findOrphans, placesOf, type Orphan, type Place } from '../preview/orphans.ts';

export interface OrphanRemoval extends Orphan {
  hostname?: string;
  result: 'planned' | 'removed' | 'kept';
  /** Why it is kept. */
  reason?: string;
}

export interface Orphans {
  searched: Place[];
  orphans: OrphanRemoval[];
}

const LOAD_BALANCER = 'load balancer';
const OUR_KINDS: ApiKind[] = [
  ...Object.values(KINDS).filter(({ kind }) => SOURCE_KINDS.has(kind)),
  KINDS.Cluster,
  KINDS.HostedCluster,
  SYNC_KIND,
];
/** They repeat a host name that a Service once had. The agent's own account may not list them. */
const OTHER_KINDS: ApiKind[] = [
  { group: 'networking.k8s.io', version: 'v1', kind: 'Ingress', plural: 'ingresses' },
  { group: 'externaldns.k8s.io', kind: 'DNSEndpoint', plural: 'dnsendpoints' },
];

/** Who in the cluster has a mark, and who shows an id, a host name or an address. */
interface References {
  sourceOf: Map<string, string>;
  publisherOf: Map<string, string>;
}

/** Writes nothing. With `ids`, only those count, and each must be an orphan. */
export async function findRemovableOrphans(context: CommandContext, more: Place[], ids: string[]): Promise<Orphans> {
  const { client, clouds, settings, clock } = context;
  if (!settings.settings.installation)
    throw new Error("pass the agent's --installation: without it, no mark can be recognised");
  const fleet = await readFleet(client, settings, clock.now());
  const places = placesOf(fleet, more).map((place) => ({ place, driver: clouds(place.cloud, place.region ?? '') }));
  const searched = places.flatMap(({ place, driver }) => ('reason' in driver ? [] : [place]));
  const unread = places.flatMap(({ place, driver }) =>
    'reason' in driver ? [`${place.region ?? ''} was not searched: ${driver.message}`] : [],
  );
  if (searched.length === 0) throw new Error(unread.join('; ') || 'no region is known; pass --ibm-region');
  unread.forEach(context.progress);

  const all = await findOrphans(fleet, clouds, more);
  const unknown = ids.find((id) => !all.some((it) => it.id === id));
  if (unknown) throw new Error(`${unknown} is not an orphan of this installation in ${regionsText(searched)}`);
  const found = all.filter(({ id }) => ids.length === 0 || ids.includes(id));
  const infos = await Promise.all(found.map(async (it) => isLoadBalancer(it) && driverOf(context, it).get(it.id)));
  const references = await readReferences(
    context,
    infos.filter((it) => !!it),
  );
  const orphans: OrphanRemoval[] = [];
  for (const [index, orphan] of found.entries()) {
    const info = infos[index];
    const reason = info
      ? (whyReferenced(context, info, references) ??
        planOrphan(await driverOf(context, orphan).read(info), ids.length > 0).kept)
      : undefined;
    orphans.push({
      ...orphan,
      hostname: info ? info.hostname : undefined,
      result: reason ? 'kept' : 'planned',
      reason,
    });
  }
  return { searched, orphans };
}

export function regionsText(places: Place[]): string {
  return places.map(({ region }) => region).join(', ');
}

/** Deletes those that are planned and no others, with the groups that they leave behind, and sets each result. */
export async function removeOrphans(context: CommandContext, { orphans }: Orphans, named: boolean): Promise<void> {
  const planned = orphans.filter(({ result }) => result === 'planned');
  const finish = (orphan: OrphanRemoval, reason: string | undefined): void => {
    Object.assign(orphan, { result: reason ? 'kept' : 'removed', reason });
    context.progress(`${orphan.type} ${orphan.name}: ${reason ? `kept, as ${reason}` : 'removed'}`);
  };
  // A deletion takes minutes, so all are begun before any is waited for.
  const deleting: OrphanRemoval[] = [];
  for (const orphan of planned) {
    const reason = await (isLoadBalancer(orphan)
      ? beginDeletion(context, orphan, named)
      : deleteLeftover(context, orphan));
    if (reason || !isLoadBalancer(orphan)) finish(orphan, reason);
    else deleting.push(orphan);
  }
  for (const orphan of deleting) {
    const driver = driverOf(context, orphan);
    await poll(
      context,
      `load balancer ${orphan.name} to be deleted`,
      async () => !(await driver.get(orphan.id)) || undefined,
    );
    finish(orphan, undefined);
    const left = await poll(context, 'a listing', () => driver.findLeftovers(orphan.mark, context.clock.now() - 1));
    for (const leftover of left) {
      const removal: OrphanRemoval = { cloud: orphan.cloud, region: orphan.region, ...leftover, result: 'planned' };
      orphans.push(removal);
      finish(removal, await deleteLeftover(context, removal));
    }
  }
}

/** Resolves to the reason if it is kept. The cloud and then the cluster are read again just before the write. */
async function beginDeletion(context: CommandContext, orphan: Orphan, named: boolean): Promise<string | undefined> {
  const driver = driverOf(context, orphan);
  const { kept } = await poll(context, `the deletion of load balancer ${orphan.name}`, async () => {
    const info = await driver.get(orphan.id);
    if (!info || info.state === 'delete_pending') return {};
    if (isRoutineLock(info.state)) {
      await untilUnlocked(context, driver, info);
      return undefined;
    }
    const actual = await driver.read(info);
    const referenced = whyReferenced(context, info, await readReferences(context, [info]));
    const plan = referenced ? { kept: referenced } : planOrphan(actual, named);
    if (plan.change) await driver.edit(actual, plan.change);
    return plan;
  }).catch(keptIfRefused);
  return kept;
}

async function deleteLeftover(context: CommandContext, orphan: Orphan): Promise<string | undefined> {
  const driver = driverOf(context, orphan);
  const { kept } = await poll(context, `the deletion of ${orphan.type} ${orphan.name}`, async () => {
    const leftover = (await driver.findLeftovers(orphan.mark, context.clock.now() - 1)).find(
      ({ id }) => id === orphan.id,
    );
    const source = (await readReferences(context, [])).sourceOf.get(prefixOf(orphan.mark));
    if (source) return { kept: `it bears the mark of ${source}` };
    if (leftover) await driver.removeLeftover(leftover);
    else if ((await driver.findMarked(orphan.mark, context.clock.now() - 1)).length > 0)
      return { kept: 'a load balancer uses it now' };
    return {};
  }).catch(keptIfRefused);
  return kept;
}

/** One refusal does not hold up the other orphans. */
function keptIfRefused(error: unknown): { kept?: string } {
  if (error instanceof CloudError && error.kind === 'refused') return { kept: `the cloud refused: ${error.message}` };
  throw error;
}

const isLoadBalancer = ({ type }: Orphan): boolean => type === LOAD_BALANCER;
const prefixOf = (mark: string): string => mark.replace(/[^-]*$/, '');
const canonical = (text: string): string => text.toLowerCase().replace(/\.$/, '');
const namesOf = ({ id, hostname, addresses }: LoadBalancerInfo): string[] =>
  [id, hostname, ...addresses].filter(Boolean);

function driverOf({ clouds }: CommandContext, { cloud, region = '' }: Place): CloudDriver {
  const driver = clouds(cloud, region);
  if ('reason' in driver) throw new Error(driver.message);
  return driver;
}

function whyReferenced(context: CommandContext, info: LoadBalancerInfo, references: References): string | undefined {
  const ours = installationPrefix(context.settings.settings.installation);
  if (!info.marks.some((mark) => mark.startsWith(ours))) return "it no longer bears this installation's mark";
  if (info.marks.some((mark) => !mark.startsWith(ours))) return 'it also bears the mark of another installation';
  const [source] = info.marks.flatMap((mark) => references.sourceOf.get(prefixOf(mark)) ?? []);
  if (source) return `it bears the mark of ${source}`;
  const shown = namesOf(info).find((it) => references.publisherOf.has(canonical(it)));
  return shown && `${references.publisherOf.get(canonical(shown)) ?? ''} still publishes ${shown}`;
}

/** Any value in an object's spec, status or annotations counts, so no schema's field can be missed. */
async function readReferences(context: CommandContext, loadBalancers: LoadBalancerInfo[]): Promise<References> {
  const { client, settings, progress } = context;
  const wanted = new Set(loadBalancers.flatMap(namesOf).map(canonical));
  const references: References = { sourceOf: new Map(), publisherOf: new Map() };
  const note = (object: KubeObject): void => {
    const label = `${object.kind} ${object.metadata.namespace ?? ''}/${object.metadata.name ?? ''}`;
    const resource = read(object);
    if (isSource(resource)) references.sourceOf.set(sourcePrefix(settings.settings.installation, resource), label);
    for (const text of textsIn([object.spec, object.status, object.metadata.annotations]))
      if (wanted.has(canonical(text)) && !references.publisherOf.has(canonical(text)))
        references.publisherOf.set(canonical(text), label);
  };
  for (const kind of [...OUR_KINDS, ...(wanted.size > 0 ? OTHER_KINDS : [])]) {
    try {
      for await (const object of storedObjects(client, kind)) note(object);
    } catch (error) {
      if (!hasStatus(error, 403) || !OTHER_KINDS.includes(kind)) throw error;
      progress(`you may not list ${kind.plural}, so a host name that only they publish is not seen`);
    }
  }
  return references;
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return value.split(',').map((it) => it.trim());
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}
