import { dns, idOf, type Identity, type loadBalancerPatch, type newLoadBalancer } from './bodies.ts';
import { API, REGION, type Cloud } from './cloud.ts';
import { addListener } from './listeners.ts';
import { ADDRESSES_PER_SUBNET, busy, claimOf, lock } from './lock.ts';
import { checkEditable, duplicateMember, keepMember } from './members.ts';
import { buildPool } from './pools.ts';
import { stateOf, type LoadBalancer, type Subnet, type Vpc } from './records.ts';
import { checkName, checkQuota, checkRange, conflict, invalid, referred, Refusal } from './refusal.ts';
import { attach, checkGroupCount, groupIn, resourceGroupOf } from './security-groups.ts';
import { parse, type Value } from './shape.ts';

type NewLoadBalancer = Value<typeof newLoadBalancer>;
type Family = LoadBalancer['family'];

export function etagOf(lb: LoadBalancer): string {
  return `W/"${lb.serial}-${lb.revision}"`;
}

function checkEtag(lb: LoadBalancer, ifMatch: string | undefined): void {
  if (ifMatch !== undefined && ifMatch !== etagOf(lb))
    throw new Refusal(412, 'precondition_failed', 'The ETag is stale.');
}

function familyOf({ profile, route_mode, is_private_path }: NewLoadBalancer): Family {
  if (route_mode === true || is_private_path === true) throw invalid('Route mode and private paths are not simulated.');
  if (!profile) return 'application';
  if ((profile.name ?? idOf(profile)) === 'network-fixed') return 'network';
  throw invalid('Name the profile network-fixed, or leave it out.', 'load_balancer_profile_not_found');
}

function subnetsOf(cloud: Cloud, family: Family, identities: Identity[], old: Subnet[] = []): LoadBalancer['subnets'] {
  checkRange('The number of subnets', identities.length, [1, family === 'network' ? 1 : 15]);
  const subnets = identities.map((identity) => referred(cloud.subnets.get(idOf(identity)), 'load_balancer_subnet'));
  if (new Set(subnets).size < subnets.length) throw invalid('A subnet is listed twice.');
  if (new Set([...old, ...subnets].map(({ vpc }) => vpc)).size > 1) throw invalid('The subnets must be in one VPC.');
  const needed = family === 'network' ? ADDRESSES_PER_SUBNET : subnets.length === 1 ? 16 : 8;
  if (subnets.some((subnet) => !old.includes(subnet) && subnet.availableAddresses < needed)) {
    throw invalid(`Each subnet needs ${needed} spare addresses.`, 'load_balancer_insufficient_ips');
  }
  return subnets as LoadBalancer['subnets'];
}

function checkNewName(vpc: Vpc, name: string): void {
  checkName(name, 'load_balancer_invalid_name');
  if (vpc.loadBalancerNames.has(name)) {
    throw conflict('The VPC has a load balancer of that name.', 'load_balancer_duplicate_name');
  }
}

/** Members claim their targets in the VPC, so they come last, when nothing can be refused any more. */
function addInlineChildren(cloud: Cloud, lb: LoadBalancer, { pools = [], listeners = [] }: NewLoadBalancer): void {
  const filling = pools.flatMap((body) => {
    const [pool, members] = buildPool(cloud, lb, body);
    lb.pools.set(pool.id, pool);
    return members.map((member) => ({ pool, member }));
  });
  if (lb.family === 'network' && new Set(filling.map(({ member }) => claimOf(member))).size < filling.length) {
    throw duplicateMember();
  }
  for (const { default_pool, ...listener } of listeners) {
    const pool =
      default_pool &&
      referred(
        [...lb.pools.values()].find(({ name }) => name === default_pool.name),
        'pool',
      );
    addListener(cloud, lb, { ...listener, default_pool: pool && { id: pool.id } });
  }
  for (const { pool, member } of filling) keepMember(lb, pool, member);
}

export function createLoadBalancer(cloud: Cloud, body: NewLoadBalancer): LoadBalancer {
  const { name = cloud.newName(), security_groups = [] } = body;
  const family = familyOf(body);
  const subnets = subnetsOf(cloud, family, body.subnets);
  const { vpc } = subnets[0];
  checkNewName(vpc, name);
  checkQuota(cloud.familyCounts[family] + 1, cloud.settings.quotas.loadBalancers, 'load_balancer_over_quota');
  const identities = security_groups.length > 0 ? security_groups : [{ id: vpc.defaultGroupId }];
  const groups = identities.map((identity) => groupIn(cloud, vpc, identity));
  if (new Set(groups).size < groups.length) throw invalid('A security group is listed twice.');
  checkGroupCount(groups.length);
  const id = cloud.newId();
  const lb: LoadBalancer = {
    id,
    name,
    serial: cloud.newSerial(),
    href: `${API}/load_balancers/${id}`,
    createdAt: cloud.timestamp(),
    hostname: `${id.slice(5, 13)}-${REGION}.lb.appdomain.cloud`,
    family,
    isPublic: body.is_public,
    vpc,
    subnets,
    groups: new Set(),
    resourceGroup: resourceGroupOf(cloud, body.resource_group),
    dns: body.dns,
    logging: body.logging?.datapath?.active ?? false,
    listeners: new Map(),
    pools: new Map(),
    held: cloud.settings.holdNewLoadBalancers ? 'create_pending' : undefined,
    revision: 0,
    downtime: { withoutMember: new Map(), notServing: new Map() },
  };
  addInlineChildren(cloud, lb, body);
  for (const group of groups) attach(lb, group);
  for (const subnet of subnets) subnet.availableAddresses -= ADDRESSES_PER_SUBNET;
  vpc.loadBalancerNames.add(name);
  cloud.familyCounts[family]++;
  cloud.loadBalancers.set(id, lb);
  lock(cloud, lb, 'create_pending', cloud.settings.createMs);
  return lb;
}

function moveTo(cloud: Cloud, lb: LoadBalancer, subnets: LoadBalancer['subnets']): void {
  const zonesOf = (list: Subnet[]): string => [...new Set(list.map(({ zone }) => zone))].sort().join();
  if (zonesOf(subnets) !== zonesOf(lb.subnets)) lock(cloud, lb, 'migrate_pending');
  for (const subnet of lb.subnets) subnet.availableAddresses += ADDRESSES_PER_SUBNET;
  for (const subnet of subnets) subnet.availableAddresses -= ADDRESSES_PER_SUBNET;
  lb.subnets = subnets;
}

export function updateLoadBalancer(
  cloud: Cloud,
  lb: LoadBalancer,
  patch: Value<typeof loadBalancerPatch>,
  ifMatch?: string,
): LoadBalancer {
  const { name = lb.name } = patch;
  if (patch.subnets && ifMatch === undefined)
    throw invalid('A patch with an array needs If-Match.', 'missing_if_match');
  checkEtag(lb, ifMatch);
  if (patch.subnets && lb.family === 'network') throw invalid("A network load balancer's subnet is fixed.");
  const subnets = patch.subnets ? subnetsOf(cloud, lb.family, patch.subnets, lb.subnets) : lb.subnets;
  if (name !== lb.name) checkNewName(lb.vpc, name);
  if (patch.dns !== undefined) lb.dns = patch.dns ? parse(dns, { ...lb.dns, ...patch.dns }) : undefined;
  lb.logging = patch.logging?.datapath?.active ?? lb.logging;
  lb.vpc.loadBalancerNames.delete(lb.name);
  lb.vpc.loadBalancerNames.add(name);
  lb.name = name;
  moveTo(cloud, lb, subnets);
  return lb;
}

/** It stays listed, and keeps its name and its groups, until the time is up. */
export function deleteLoadBalancer(cloud: Cloud, lb: LoadBalancer, ifMatch?: string): void {
  const state = stateOf(lb);
  if (state !== 'active' && state !== 'failed') throw busy(state, 'delete');
  checkEtag(lb, ifMatch);
  for (const pool of lb.pools.values()) checkEditable(pool);
  lb.held = undefined;
  lock(cloud, lb, 'delete_pending', cloud.settings.deleteMs);
}
