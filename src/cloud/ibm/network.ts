// Looks up the user's network: subnets, their VPC, security groups and the resource group.
import { CloudError } from '../driver.ts';
import type { Placement, Reference, Site } from '../load-balancer.ts';
import { SharedListing } from '../shared-listing.ts';
import { path, type IbmApi } from './api.ts';
import type { Named, WireGroup, WireSubnet } from './wire.ts';

/** Names seldom move, so a hit may be this old. */
const HIT_AGE_MS = 600_000;
/** A miss looks again, as the user may just have made the thing; but a fleet of misses shares one listing. */
const MISS_AGE_MS = 2_000;
const RESOURCE_GROUP_ID = /^[0-9a-f]{32}$/;

export interface ListedGroup extends Named {
  vpcId: string;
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
  readonly #resourceGroups = new Map<string, string>();

  constructor(private readonly api: IbmApi) {
    this.groups = new SharedListing(() =>
      api.pages('/security_groups', ({ id, name, vpc }: WireGroup & { vpc: Named }) => ({ id, name, vpcId: vpc.id })),
    );
    this.#subnets = new SharedListing(() =>
      api.pages('/subnets', ({ id, name, vpc, zone, ipv4_cidr_block }: WireSubnet) => {
        return { id, name, vpc: { id: vpc.id, name: vpc.name }, zone: { name: zone.name }, ipv4_cidr_block };
      }),
    );
  }

  /** A load balancer does not name its VPC, but its subnets do, and they never move. */
  async vpcOf(subnetId: string): Promise<Named> {
    const known = this.#vpcOfSubnet.get(subnetId);
    if (known) return known;
    const { id, name } = (await this.api.get<WireSubnet>(path`/subnets/${subnetId}`)).vpc;
    this.#vpcOfSubnet.set(subnetId, { id, name });
    return { id, name };
  }

  async locate(placement: Placement): Promise<Site> {
    const subnets = await lookUp(this.#subnets, (all) => pickSubnets(all, placement));
    const vpcId = subnets[0].vpc.id;
    const pickGroups = (all: ListedGroup[]): string[] => {
      const here = all.filter((group) => group.vpcId === vpcId);
      return placement.securityGroups.map((reference) => theOne('security group', here, reference).id);
    };
    return {
      vpcId,
      subnetIds: [...new Set(subnets.map((subnet) => subnet.id))],
      securityGroupIds: placement.securityGroups.length > 0 ? [...new Set(await lookUp(this.groups, pickGroups))] : [],
      resourceGroupId: await this.#resourceGroupId(placement.resourceGroup),
    };
  }

  /** The provider's `spec.resourceGroup` is a name in one mode and an id in the other, so the value decides. */
  async #resourceGroupId(reference: Reference | undefined): Promise<string | undefined> {
    const text = reference?.id ?? reference?.name;
    if (!text) return undefined;
    if (RESOURCE_GROUP_ID.test(text)) return text;
    const id = this.#resourceGroups.get(text) ?? (await this.api.resourceGroupId(text)) ?? reference?.id;
    if (!id) throw new NotFound(`There is no resource group ${JSON.stringify(text)}`);
    this.#resourceGroups.set(text, id);
    return id;
  }
}

async function lookUp<Item, T>(listing: SharedListing<Item>, pick: (items: Item[]) => T): Promise<T> {
  try {
    return pick(await listing.since(Date.now() - HIT_AGE_MS));
  } catch (error) {
    if (!(error instanceof NotFound)) throw error;
    return pick(await listing.since(Date.now() - MISS_AGE_MS));
  }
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
): [WireSubnet, ...WireSubnet[]] {
  const here = vpc ? all.filter((subnet) => isMeant(subnet.vpc, vpc)) : all;
  const inZone = (subnet: WireSubnet): boolean => zone === undefined || subnet.zone.name === zone;
  const named = subnets.map((reference) => theOne('subnet', here, reference));
  // The listing's order decides nothing, or a new subnet could move a load balancer.
  const guessed = vpc && zone ? here.filter(inZone) : [];
  if (named.length === 0 && guessed.length > 1)
    throw new NotFound(`The VPC has several subnets in ${zone ?? ''}; name one`);
  const [first, ...rest] = named.length > 0 ? named.filter(inZone) : guessed;
  if (!first)
    throw new NotFound(zone ? `None of the subnets is in zone ${JSON.stringify(zone)}` : 'No subnet is named');
  if (rest.some((subnet) => subnet.vpc.id !== first.vpc.id)) throw new NotFound('The subnets are in different VPCs');
  return firstSubnetOnly ? [first] : [first, ...rest];
}
