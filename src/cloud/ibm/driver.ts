import type { Clock } from '../../runtime/clock.ts';
import { CloudError, type Caller, type CloudDriver, type Creation } from '../driver.ts';
import { gateFor, SHARED, type Limiter } from '../limiter.ts';
import type { Leftover, LoadBalancerInfo } from '../load-balancer.ts';
import { withId } from '../shared-listing.ts';
import { digest, isMark } from '../../model/mark.ts';
import { adoptionDriver } from './adoption.ts';
import { ifFound, path, type IbmApi } from './api.ts';
import { groupBody, loadBalancerBody } from './bodies.ts';
import { Directory } from './directory.ts';
import { editLoadBalancer, setRules } from './edit.ts';
import { IbmNetwork, loadBalancersOf } from './network.ts';
import { readLoadBalancer, readHealth, toInfo } from './read.ts';
import type { Named, WireGroup, WireLoadBalancer } from './wire.ts';

/** The agent lists the region more often than this, so finding a pool by name costs no read. */
const POOL_ID_AGE_MS = 600_000;

/** One caller's connection to a region, and what all its sources share. */
interface Region {
  api: IbmApi;
  clock: Clock;
  network: IbmNetwork;
  directory: Directory;
}

export function createIbmDriver(api: IbmApi, clock: Clock, limiter?: Limiter): CloudDriver {
  const forListings = api.through(gateFor(limiter, SHARED));
  const shared = { clock, network: new IbmNetwork(forListings, clock), directory: new Directory(forListings, clock) };
  const as = (caller: Caller, listedAfter = Infinity): CloudDriver => ({
    ...driverOn({ ...shared, api: api.through(gateFor(limiter, caller)) }, listedAfter),
    as,
  });
  return as({ namespace: '', priority: 'change' });
}

/** What a listing begun after `listedAfter` holds is not read again. What it lacks is read, and never taken to be gone. */
function driverOn({ api, clock, network, directory }: Region, listedAfter: number): Omit<CloudDriver, 'as'> {
  const usesListings = listedAfter !== Infinity;
  const vpcOf = (subnetId = ''): Promise<Named> => network.vpcOf(api, subnetId, usesListings);

  async function withVpc(wire: WireLoadBalancer): Promise<LoadBalancerInfo> {
    return toInfo(wire, await vpcOf(wire.subnets[0]?.id));
  }

  async function get(id: string): Promise<LoadBalancerInfo | undefined> {
    const listed = withId(await directory.listing.ifListed(listedAfter), id);
    if (listed) {
      const vpc = await vpcOf(listed.subnetIds[0]);
      return { ...listed, vpcId: vpc.id, vpcName: vpc.name };
    }
    const wire = await ifFound(() => api.get<WireLoadBalancer>(path`/load_balancers/${id}`));
    return wire && withVpc(wire);
  }

  async function search(test: (item: LoadBalancerInfo) => boolean, notBefore: number): Promise<LoadBalancerInfo[]> {
    const items = await (usesListings ? directory.listing.since(notBefore) : directory.since(notBefore));
    const ids = new Set(items.filter(test).map(({ id }) => id));
    return (await Promise.all([...ids].map(get))).filter((hit) => hit !== undefined).filter(test);
  }

  /** Group names are unique in a VPC, so a refusal may mean that an earlier try got this far. */
  async function ensureGroup(creation: Creation): Promise<string> {
    const tried = clock.now();
    try {
      return (await api.write<Named>('POST', '/security_groups', groupBody(creation))).id;
    } catch (error) {
      if (!(error instanceof CloudError && error.kind === 'refused')) throw error;
      const groups = await network.groups.since(tried - 1);
      const made = groups.find((group) => group.name === creation.mark && group.vpcId === creation.site.vpcId);
      if (!made) throw error;
      if (made.loadBalancerIds.length === 0) await setRules(api, made.group, creation.spec.firewall);
      return made.id;
    }
  }

  return {
    get,
    listStates: (notBefore) => directory.listing.after(notBefore),
    read: async (info) => readLoadBalancer(api, info, await network.groups.ifListed(listedAfter)),
    locate: (placement, current) => network.locate(api, placement, current?.subnetIds ?? []),
    adoption: adoptionDriver(api),
    edit: (target, edit) => editLoadBalancer(api, target, edit),
    findMarked: (prefix, notBefore) => search((item) => item.marks.some((mark) => mark.startsWith(prefix)), notBefore),

    async listRules(notBefore) {
      const texts = new Map<string, string>();
      for (const { group, loadBalancerIds } of await network.groups.since(notBefore)) {
        for (const id of loadBalancerIds) texts.set(id, digest([texts.get(id) ?? '', JSON.stringify(group)], 16));
      }
      return texts;
    },

    async health(id, pool) {
      const listed = pool.id ? undefined : withId(await directory.listing.since(clock.now() - POOL_ID_AGE_MS), id);
      const poolId = pool.id ?? listed?.poolIds.find(({ name }) => name === pool.name)?.id;
      return poolId ? readHealth(api, id, poolId) : undefined;
    },

    async findRival({ name, vpcId, hostname }, notBefore) {
      const hits = await search((item) => item.name === name || item.hostname === hostname, notBefore);
      return hits.find((hit) => hit.hostname === hostname || hit.vpcId === vpcId);
    },

    async findLeftovers(prefix, notBefore) {
      const marked = (await network.groups.since(notBefore)).filter(
        ({ name }) => name.startsWith(prefix) && isMark(name),
      );
      const leftovers: Leftover[] = [];
      for (const { id, name, loadBalancerIds } of marked) {
        if (usesListings && loadBalancerIds.length > 0) continue;
        const group = await ifFound(() => api.get<WireGroup>(path`/security_groups/${id}`));
        if (!group || loadBalancersOf(group).length > 0) continue;
        leftovers.push({ id, name, type: 'security group', mark: name });
      }
      return leftovers;
    },

    async create(creation) {
      const body = loadBalancerBody(creation, await ensureGroup(creation));
      const made = await api.write<WireLoadBalancer>('POST', '/load_balancers', body);
      directory.add(made);
      return withVpc(made);
    },

    async removeLeftover({ id }) {
      await ifFound(() => api.write('DELETE', path`/security_groups/${id}`));
    },
  };
}
