// Finds a source's load balancers and reads them. It writes nothing and plans nothing.
import { CloudError, type CloudDriver } from '../../cloud/driver.ts';
import type { ActualLoadBalancer, Leftover, LoadBalancerInfo, Site } from '../../cloud/load-balancer.ts';
import type { DesiredLoadBalancer } from '../../desired/state.ts';
import type { Reason } from '../../model/sync.ts';
import type { SyncRequest } from '../request.ts';
import type { Claims } from './claims.ts';
import { contestedSlots, isOfOtherInstallation, ownedBySlot, whyNotProven } from './ownership.ts';

/** Status entries outlive their spec entries, but not by this many. */
const MOST_RECORDED = 100;
/** A search may use a listing this old. Names are unique, so an old listing cannot lead to a duplicate. */
const LISTING_AGE_MS = 60_000;

export interface ObservedLoadBalancer {
  slot: string;
  /** Absent when there is none. It has no parts where they do not matter or are not this source's to see. */
  actual?: ActualLoadBalancer;
  /** Why the load balancer cannot be used. */
  problem?: Reason;
  /** Where an owned one belongs, or why that could not be looked up. */
  site?: Site;
  siteError?: Reason;
  /** The load balancer that has the name or host name which a new one would need. */
  rival?: LoadBalancerInfo;
}

export interface Observed {
  /** Those that the spec asks for, in its order, and then those of ours that it does not ask for. */
  loadBalancers: ObservedLoadBalancer[];
  /** Resources that bear the source's mark and belong to no load balancer. Absent unless they were searched for. */
  leftovers?: Leftover[];
  /** A load balancer that the source used, and that bears the mark of another installation. */
  otherInstallation?: LoadBalancerInfo;
}

export interface Search {
  /** Search the region for the source's marks, even when every wanted load balancer is found by its id. */
  wholeRegion: boolean;
  /** A listing of the region that began before this time may lack something of ours. */
  listedAfter: number;
  /** Deleting a namespace takes the LoadBalancerSync first, and with it the only other record of this id. */
  otherInstallationId?: string;
  now: number;
}

export function observe(driver: CloudDriver, request: SyncRequest, claims: Claims, search: Search): Promise<Observed> {
  return request.desired.mode === 'own'
    ? observeOwned(driver, request, claims, search)
    : observeProviders(driver, request, claims);
}

export function withoutParts(info: LoadBalancerInfo): ActualLoadBalancer {
  return { ...info, pools: [], listeners: [], securityGroups: [] };
}

async function getAll(driver: CloudDriver, ids: (string | undefined)[]): Promise<LoadBalancerInfo[]> {
  const distinct = [...new Set(ids)].filter((id) => id !== undefined);
  return (await Promise.all(distinct.map((id) => driver.get(id)))).filter((info) => info !== undefined);
}

async function observeProviders(driver: CloudDriver, request: SyncRequest, claims: Claims): Promise<Observed> {
  const { loadBalancers, provider } = request.desired;
  const allHaveIds = loadBalancers.every(({ id }) => id);
  const ids = allHaveIds ? loadBalancers.map(({ id }) => id) : (provider?.ids ?? []).slice(0, MOST_RECORDED);
  const unmatched = new Set(await getAll(driver, ids));

  const match = ({ id, slot, name }: DesiredLoadBalancer): LoadBalancerInfo | undefined => {
    const byId = (wanted: string | undefined): LoadBalancerInfo | undefined =>
      [...unmatched].find((it) => it.id === wanted);
    // The remembered id still finds one that was renamed in the cloud.
    const remembered = request.managed.loadBalancers?.find((entry) => entry.slot === slot)?.id;
    const found = id ? byId(id) : ([...unmatched].find((it) => it.name === name) ?? byId(remembered));
    if (found) unmatched.delete(found);
    return found;
  };
  const read = async (desired: DesiredLoadBalancer): Promise<ObservedLoadBalancer> => {
    const { slot, name, id } = desired;
    const found = match(desired);
    if (!found) {
      const why = id ? 'no longer exists in the cloud' : "is not in the provider's status yet";
      return { slot, problem: { reason: 'Missing', message: `Load balancer ${name} ${why}` } };
    }
    const problem = whyNotProven(request, name, found, claims);
    return { slot, problem, actual: problem ? withoutParts(found) : await driver.read(found) };
  };
  return { loadBalancers: await Promise.all(loadBalancers.map(read)) };
}

async function observeOwned(
  driver: CloudDriver,
  request: SyncRequest,
  claims: Claims,
  search: Search,
): Promise<Observed> {
  const { desired, managed, markPrefix, deleting } = request;
  const remembered = managed.loadBalancers ?? [];
  const notBefore = Math.max(search.listedAfter, search.now - LISTING_AGE_MS);

  // Remembered ids save a search, but only the mark proves.
  const byId = await getAll(driver, [
    ...[...remembered, ...desired.loadBalancers].map(({ id }) => id),
    search.otherInstallationId,
  ]);
  let owned = ownedBySlot(request, byId, claims);
  let contested = new Map<string, Reason>();
  if (search.wholeRegion || !desired.loadBalancers.every(({ slot }) => owned.has(slot))) {
    const all = [...byId, ...(await driver.findMarked(markPrefix, notBefore))];
    owned = ownedBySlot(request, [...new Map(all.map((it) => [it.id, it])).values()], claims);
    contested = new Map([...contestedSlots(request, all, claims)].filter(([slot]) => !owned.has(slot)));
  }

  const wanted = deleting ? [] : desired.loadBalancers.filter(({ slot }) => !contested.has(slot));
  const unwanted = [...owned].filter(([slot]) => !wanted.some((it) => it.slot === slot));
  const loadBalancers = [
    ...(await Promise.all(
      wanted.map((it) => readOwned(driver, request, { ...it, found: owned.get(it.slot) }, notBefore)),
    )),
    ...Array.from(contested, ([slot, problem]) => ({ slot, problem })),
    ...unwanted.map(([slot, found]) => ({ slot, actual: withoutParts(found) })),
  ];

  // One that is neither wanted nor there any more has left its security group behind, whoever deleted it.
  const vanished = !deleting && remembered.some(({ slot }) => !loadBalancers.some((it) => it.slot === slot));
  const searches = unwanted.length === 0 && (search.wholeRegion || vanished);
  const leftovers = searches
    ? await driver.findLeftovers(markPrefix, vanished ? search.now - 1 : search.listedAfter)
    : undefined;

  const hostname = desired.hostname ?? desired.endpoint?.published;
  const published = owned.size === 0 && hostname ? await driver.findRival({ hostname }, notBefore) : undefined;
  const otherInstallation = [...byId, ...(published ? [published] : [])].find((it) =>
    isOfOtherInstallation(it, markPrefix),
  );
  return { loadBalancers, leftovers, otherInstallation };
}

async function readOwned(
  driver: CloudDriver,
  { desired, managed }: SyncRequest,
  { slot, name, placement, found }: DesiredLoadBalancer & { found: LoadBalancerInfo | undefined },
  notBefore: number,
): Promise<ObservedLoadBalancer> {
  const actual = found && (await driver.read(found));
  if (desired.errors.length > 0) return { slot, actual };
  try {
    const site = await driver.locate(placement, actual);
    if (actual) return { slot, actual, site };
    const hostname = desired.hostname ?? managed.loadBalancers?.find((entry) => entry.slot === slot)?.hostname;
    return { slot, site, rival: await driver.findRival({ name, vpcId: site.vpcId, hostname }, notBefore) };
  } catch (error) {
    // The members of a load balancer that exists never wait for a look-up.
    if (!(error instanceof CloudError) || (error.kind !== 'refused' && !actual)) throw error;
    const reason = error.kind === 'refused' ? 'InvalidNetwork' : 'CloudError';
    return { slot, actual, siteError: { reason, message: `Load balancer ${name}: ${error.message}` } };
  }
}
