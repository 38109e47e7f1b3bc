// Looks up the user's network: subnets, their VPC, security groups and the resource group.
import { isMark } from '../../model/mark.ts';
import type { Clock } from '../../runtime/clock.ts';
import { CloudError } from '../driver.ts';
import type { Placement, Reference, SecurityGroup, Site } from '../load-balancer.ts';
import { SharedListing } from '../shared-listing.ts';
import { path, type IbmApi } from './api.ts';
import { toGroup } from './read.ts';
import type { Named, WireGroup, WireSubnet } from './wire.ts';

/** Names seldom move, so a hit may be this old. */
const HIT_AGE_MS = 600_000;
/** A miss looks again, as the user may just have made the thing; but a fleet of misses shares one listing. */
const MISS_AGE_MS = 2_000;
const RESOURCE_GROUP_ID = /^[0-9a-f]{32}$/;

export interface ListedGroup extends Named {
  vpcId: string;
  group: SecurityGroup;
  loadBalancerIds: string[];
}

export function loadBalancersOf({ targets }: WireGroup): string[] {
  return targets.filter((target) => target.resource_type === 'load_balancer').map(({ id }) => id);
}

function listedGroup(wire: WireGroup & { vpc: Named }): ListedGroup {
  const { id, name, vpc } = wire;
  return { id, name, vpcId: vpc.id, group: toGroup(wire), loadBalancerIds: loadBalancersOf(wire) };
}

class NotFound extends CloudError {
  constructor(message: string) {
    super('refused', message);
  }
}

export class IbmNetwork {
  readonly groups: SharedListing<ListedGroup>;
  readonly #subnets: SharedListing<WireSubnet>;
  readonly #vpcOfSubnet = new Map<string, Named>();
  /** By the default subnets. Once found it is kept, so that a namesake made later in another VPC changes nothing. */
  readonly #defaultVpcs = new Map<string, string>();
  readonly #resourceGroups = new Map<string, string>();

  constructor(
    api: IbmApi,
    private readonly clock: Clock,
  ) {
    this.groups = new SharedListing(clock, () => api.pages('/security_groups', listedGroup));
    this.#subnets = new SharedListing(clock, () =>
      api.pages('/subnets', ({ id, name, vpc, zone, ipv4_cidr_block }: WireSubnet) => {
        const named = { id: vpc.id, name: vpc.name };
        this.#vpcOfSubnet.set(id, named);
        return { id, name, vpc: named, zone: { name: zone.name }, ipv4_cidr_block };
      }),
    );
  }

  /**
   * A load balancer does not name its VPC, but its subnets do, and they never move. `forMany` is for a caller that goes
   * through the whole region, where one listing is cheaper than a read for each subnet.
   */
  async vpcOf(api: IbmApi, subnetId: string, forMany: boolean): Promise<Named> {
    if (forMany && !this.#vpcOfSubnet.has(subnetId))
      await this.#subnets.since(this.clock.now() - HIT_AGE_MS).catch(() => undefined);
    const known = this.#vpcOfSubnet.get(subnetId);
    if (known) return known;
    const { id, name } = (await api.get<WireSubnet>(path`/subnets/${subnetId}`)).vpc;
    this.#vpcOfSubnet.set(subnetId, { id, name });
    return { id, name };
  }

  /** `current` are the subnets of a load balancer that exists already. */
  async locate(api: IbmApi, placement: Placement, current: string[]): Promise<Site> {
    const vpc = placement.defaultSubnets ? { id: await this.#defaultVpc(placement.defaultSubnets) } : placement.vpc;
    const subnets = await this.#lookUp(this.#subnets, (all) => pickSubnets(all, { ...placement, vpc }, current));
    const vpcId = subnets[0].vpc.id;
    const pickGroups = (all: ListedGroup[]): string[] => {
      const here = all.filter((group) => group.vpcId === vpcId);
      return placement.securityGroups.map((reference) => unmarked(theOne('security group', here, reference)).id);
    };
    return {
      vpcId,
      subnetIds: [...new Set(subnets.map((subnet) => subnet.id))],
      securityGroupIds:
        placement.securityGroups.length > 0 ? [...new Set(await this.#lookUp(this.groups, pickGroups))] : [],
      resourceGroupId: await this.#resourceGroupId(api, placement.resourceGroup),
    };
  }

  /** The provider's `spec.resourceGroup` is a name in one mode and an id in the other, so the value decides. */
  async #resourceGroupId(api: IbmApi, reference: Reference | undefined): Promise<string | undefined> {
    const text = reference?.id ?? reference?.name;
    if (!text) return undefined;
    if (RESOURCE_GROUP_ID.test(text)) return text;
    const id = this.#resourceGroups.get(text) ?? (await api.resourceGroupId(text)) ?? reference?.id;
    if (!id) throw new NotFound(`There is no resource group ${JSON.stringify(text)}`);
    this.#resourceGroups.set(text, id);
    return id;
  }

  /** The one VPC that has every default subnet. */
  async #defaultVpc(subnets: Reference[]): Promise<string> {
    const key = JSON.stringify(subnets);
    const id = this.#defaultVpcs.get(key) ?? (await this.#lookUp(this.#subnets, (all) => vpcWith(all, subnets)));
    this.#defaultVpcs.set(key, id);
    return id;
  }

  async #lookUp<Item, T>(listing: SharedListing<Item>, pick: (items: Item[]) => T): Promise<T> {
    try {
      return pick(await listing.since(this.clock.now() - HIT_AGE_MS));
    } catch (error) {
      if (!(error instanceof NotFound)) throw error;
      return pick(await listing.since(this.clock.now() - MISS_AGE_MS));
    }
  }
}

function vpcWith(all: WireSubnet[], subnets: Reference[]): string {
  const vpcs = subnets.map((reference) => all.filter((it) => isMeant(it, reference)).map(({ vpc }) => vpc.id));
  const [id, ...others] = new Set(vpcs[0]?.filter((vpc) => vpcs.every((ids) => ids.includes(vpc))));
  if (id && others.length === 0) return id;
  const missing = subnets.find((_, index) => vpcs[index]?.length === 0);
  const cause = missing ? `, as there is no subnet ${JSON.stringify(missing.id ?? missing.name)}` : '';
  const problem =
    subnets.length === 0 ? 'is empty' : `matches ${id ? 'more than one VPC' : `no VPC of this region${cause}`}`;
  throw new NotFound(`The chart's agent.ibm.subnets ${problem}; list the ids of subnets in the installation's VPC`);
}

/** A group whose name is a mark proves whose a load balancer is, so no spec may attach one. */
function unmarked(group: ListedGroup): ListedGroup {
  if (!isMark(group.name)) return group;
  throw new CloudError(
    'refused',
    `Security group ${group.name} is lbwarden's mark of ownership; name a group of your own`,
  );
}

/** A Service annotation does not say whether it holds an id, a name or a CIDR block, so a name may be any of them. */
function isMeant(item: Named & { ipv4_cidr_block?: string }, { id, name }: Reference): boolean {
  return id ? item.id === id : name !== undefined && [item.name, item.id, item.ipv4_cidr_block].includes(name);
}

function theOne<Item extends Named>(what: string, items: Item[], reference: Reference): Item {
  const [item, ...others] = items.filter((candidate) => isMeant(candidate, reference));
  const label = `${what} ${JSON.stringify(reference.id ?? reference.name ?? '')}`;
  if (!item) throw new NotFound(`There is no ${label} in this region and VPC`);
  if (others.length > 0) throw new NotFound(`More than one VPC has a ${label}; give its id`);
  return item;
}

function pickSubnets(
  all: WireSubnet[],
  { vpc, subnets, zone, firstSubnetOnly }: Placement,
  current: string[],
): [WireSubnet, ...WireSubnet[]] {
  const here = vpc ? all.filter((subnet) => isMeant(subnet.vpc, vpc)) : all;
  const inZone = (subnet: WireSubnet): boolean => zone === undefined || subnet.zone.name === zone;
  const named = subnets.map((reference) => theOne('subnet', here, reference));
  // The listing's order decides nothing, or a new subnet could move a load balancer.
  const inVpcZone = vpc && zone ? here.filter(inZone) : [];
  const inUse = inVpcZone.filter(({ id }) => current.includes(id));
  const guessed = inUse.length === 1 ? inUse : inVpcZone;
  if (named.length === 0 && guessed.length > 1)
    throw new NotFound(`The VPC has several subnets in ${zone ?? ''}; name one`);
  const [first, ...rest] = named.length > 0 ? named.filter(inZone) : guessed;
  if (!first)
    throw new NotFound(zone ? `None of the subnets is in zone ${JSON.stringify(zone)}` : 'The spec names no subnet');
  if (rest.some((subnet) => subnet.vpc.id !== first.vpc.id)) throw new NotFound('The subnets are in different VPCs');
  if (!firstSubnetOnly) return [first, ...rest];
  // Its one subnet is fixed for life, so the order of the list counts only at creation.
  return [rest.find(({ id }) => current.includes(id)) ?? first];
}
