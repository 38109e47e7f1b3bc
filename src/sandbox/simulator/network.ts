// The network and backends of load balancers, which controls make.
import { createHash } from 'node:crypto';
import { newGroupRule } from './bodies.ts';
import { REGION, type Cloud } from './cloud.ts';
import type { Instance, Named, Subnet, Vpc } from './records.ts';
import { checkName, conflict, found, referred } from './refusal.ts';
import { addRule, createGroup } from './security-groups.ts';
import { flag, integer, list, object, text, type Value } from './shape.ts';

const SANDBOX_VPC = 'sandbox-vpc';
const FIRST_SUBNET = 'sandbox-subnet-1';
/** Each subnet is a /18, with room for thousands of load balancers. */
export const SUBNET_SIZE = 2 ** 14;
const RESERVED_ADDRESSES = 5;

export const newNamed = object({ name: text }, { id: text });
export const newSubnet = object({ name: text }, { id: text, vpc: text, zone: text, availableAddresses: integer });
export const newInstance = object(
  { name: text },
  { id: text, subnet: text, address: text, securityGroups: list(text) },
);
export const newSecurityGroup = object({ name: text }, { id: text, vpc: text, rules: list(newGroupRule) });
export const backendState = object({ target: text }, { port: integer, alive: flag, securityGroups: list(text) });

function insert<T extends Named>(items: Map<string, T>, item: T): T {
  if (items.has(item.id)) throw conflict('That id is taken.', 'duplicate_id');
  items.set(item.id, item);
  return item;
}

export function addResourceGroup(cloud: Cloud, { name, id = name }: Value<typeof newNamed>): Named {
  return insert(cloud.resourceGroups, { id, name });
}

export function addVpc(cloud: Cloud, { name, id = name }: Value<typeof newNamed>): Vpc {
  checkName(name);
  const empty = { loadBalancerNames: new Set<string>(), groupNames: new Set<string>(), claims: new Map() };
  const vpc = insert(cloud.vpcs, { id, name, defaultGroupId: '', ...empty });
  const group = createGroup(cloud, { vpc: { id }, name: 'default-security-group' });
  addRule(cloud, group, { direction: 'inbound', protocol: 'any', remote: { id: group.id } });
  addRule(cloud, group, { direction: 'outbound', protocol: 'any' });
  vpc.defaultGroupId = group.id;
  return vpc;
}

export function addSubnet(cloud: Cloud, wanted: Value<typeof newSubnet>): Subnet {
  const { name, id = name, zone = `${REGION}-1`, availableAddresses = SUBNET_SIZE - RESERVED_ADDRESSES } = wanted;
  const vpc = referred(cloud.vpcs.get(wanted.vpc ?? SANDBOX_VPC), 'vpc');
  const index = cloud.subnets.size;
  const block: Subnet['block'] = [10, (240 + (index >> 2)) % 256, (index % 4) * 64];
  return insert(cloud.subnets, { id, name, serial: cloud.newSerial(), vpc, zone, block, availableAddresses });
}

export function addSecurityGroup(cloud: Cloud, wanted: Value<typeof newSecurityGroup>): Named {
  const { name, id = name, vpc = SANDBOX_VPC, rules } = wanted;
  if (cloud.groups.has(id)) throw conflict('That id is taken.', 'duplicate_id');
  return createGroup(cloud, { name, vpc: { id: vpc }, rules }, id);
}

export function setBackend(cloud: Cloud, { target, port, alive, securityGroups }: Value<typeof backendState>): void {
  const key = port === undefined ? target : `${target}:${port}`;
  if (alive === true) cloud.deadBackends.delete(key);
  if (alive === false) cloud.deadBackends.add(key);
  if (securityGroups) cloud.backendGroups.set(target, securityGroups);
}

/** The subnet's nth usable address. */
export function addressIn({ block: [a, b, c] }: Subnet, n: number): string {
  const offset = 4 + (n % (SUBNET_SIZE - RESERVED_ADDRESSES));
  return `${a}.${b}.${c + (offset >> 8)}.${offset % 256}`;
}

export function addInstance(cloud: Cloud, wanted: Value<typeof newInstance>): Instance {
  const { name, id = `0717_${cloud.random.uuid()}` } = wanted;
  const subnet = referred(cloud.subnets.get(wanted.subnet ?? FIRST_SUBNET), 'subnet');
  const serial = cloud.newSerial();
  const groups = (wanted.securityGroups ?? []).map((group) => referred(cloud.groups.get(group), 'security_group'));
  const address = wanted.address ?? addressIn(subnet, serial);
  const instance = insert(cloud.instances, { id, name, serial, subnet, address });
  for (const group of groups) group.instances.add(instance);
  return instance;
}

/** As in IBM Cloud, its members stay. */
export function deleteInstance(cloud: Cloud, id: string): void {
  const instance = found(findInstance(cloud, id), 'instance');
  for (const group of cloud.groups.values()) group.instances.delete(instance);
  cloud.instances.delete(id);
  cloud.deletedInstances.add(id);
}

/** An instance that was added or, to keep the sandbox easy, one assumed in `subnet` for an id of the usual form. */
export function findInstance(cloud: Cloud, id: string, subnet = cloud.subnets.get(FIRST_SUBNET)): Instance | undefined {
  const added = cloud.instances.get(id);
  if (added) return added;
  if (!subnet || !cloud.settings.anyInstanceExists || !id.startsWith('0717_') || cloud.deletedInstances.has(id))
    return undefined;
  const hash = createHash('sha256').update(id).digest().readUInt32BE();
  return { id, name: `instance-${hash}`, serial: 0, subnet, address: addressIn(subnet, hash) };
}

export function addSandboxNetwork(cloud: Cloud): void {
  addResourceGroup(cloud, { name: 'default' });
  addVpc(cloud, { name: SANDBOX_VPC });
  for (const n of [1, 2, 3]) addSubnet(cloud, { name: `sandbox-subnet-${n}`, zone: `${REGION}-${n}` });
}
