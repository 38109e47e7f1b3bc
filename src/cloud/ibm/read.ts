// Reads a load balancer and turns IBM's replies into the cloud-neutral description.
import { CloudError } from '../driver.ts';
import type * as Lb from '../load-balancer.ts';
import { isMark } from '../../model/mark.ts';
import { withId } from '../shared-listing.ts';
import { ifFound, isNotFound, path, type IbmApi } from './api.ts';
import type * as Wire from './wire.ts';

/** What a private address reads until IBM has chosen one. */
const UNASSIGNED = '0.0.0.0';

const RULE_PROTOCOLS: Record<string, Lb.FirewallRule['protocol']> = {
  tcp: 'tcp',
  udp: 'udp',
  any: 'any',
  icmp_tcp_udp: 'any',
};

function marksOf(wire: Wire.WireLoadBalancer): string[] {
  return (wire.security_groups ?? []).map((group) => group.name).filter(isMark);
}

export function toInfo(wire: Wire.WireLoadBalancer, vpc: Wire.Named): Lb.LoadBalancerInfo {
  const family = wire.profile.family.toLowerCase() === 'network' ? 'network' : 'application';
  const ips = family === 'network' ? ((wire.is_public ? wire.public_ips : wire.private_ips) ?? []) : [];
  const groups = wire.security_groups ?? [];
  return {
    id: wire.id,
    name: wire.name,
    state: wire.provisioning_status,
    hostname: wire.hostname,
    public: wire.is_public,
    family,
    vpcId: vpc.id,
    vpcName: vpc.name,
    subnetIds: wire.subnets.map((subnet) => subnet.id),
    securityGroupIds: groups.filter((group) => !isMark(group.name)).map((group) => group.id),
    markedGroupIds: groups.filter((group) => isMark(group.name)).map((group) => group.id),
    addresses: ips.map((ip) => ip.address).filter((address) => address !== UNASSIGNED),
    marks: marksOf(wire),
  };
}

/** A security group that is among `listed` is not read again. Throws a CloudError with status 404 if a part vanishes. */
export async function readLoadBalancer(
  api: IbmApi,
  info: Lb.LoadBalancerInfo,
  listed?: { id: string; group: Lb.SecurityGroup }[],
): Promise<Lb.ActualLoadBalancer> {
  const base = path`/load_balancers/${info.id}`;
  const groupIds = [...(info.markedGroupIds ?? []), ...info.securityGroupIds];
  try {
    const [pools, listeners, securityGroups] = await Promise.all([
      readEach(api, `${base}/pools`, (pool: Wire.WirePool, at) => readPool(api, at, pool, info.family)),
      readEach(api, `${base}/listeners`, (listener: Wire.WireListener, at) => readListener(api, at, listener)),
      Promise.all(
        groupIds.map(async (id) => withId(listed, id)?.group ?? toGroup(await api.get(path`/security_groups/${id}`))),
      ),
    ]);
    return { ...info, pools, listeners, securityGroups };
  } catch (error) {
    if (isNotFound(error)) throw new CloudError('unavailable', `Part of ${info.name} vanished while it was read`, 404);
    throw error;
  }
}

/** Undefined once the pool is gone. */
export async function readHealth(api: IbmApi, id: string, poolId: string): Promise<Lb.MemberHealth[] | undefined> {
  const members = await ifFound(() => api.items<Wire.WireMember>(path`/load_balancers/${id}/pools/${poolId}/members`));
  return members?.map(toHealth);
}

/** `read` declares the shape of the items. */
async function readEach<T>(
  api: IbmApi,
  collection: string,
  read: (item: never, at: string) => Promise<T>,
): Promise<T[]> {
  const items = await api.items<{ id: string }>(collection);
  return Promise.all(items.map((item) => read(item as never, collection + path`/${item.id}`)));
}

async function readPool(api: IbmApi, at: string, pool: Wire.WirePool, family: Lb.Family): Promise<Lb.ActualPool> {
  const members = pool.members?.length === 0 ? [] : await api.items<Wire.WireMember>(`${at}/members`);
  const { type, delay, timeout, max_retries: retries, port, url_path: urlPath } = pool.health_monitor;
  const monitor: Lb.Monitor = { type, delay, timeout, retries };
  if (port) monitor.port = port;
  if (type !== 'tcp') monitor.path = urlPath ?? '/';
  const proxyProtocol = (pool.proxy_protocol ?? 'disabled') !== 'disabled';
  return {
    id: pool.id,
    name: pool.name,
    settings: { algorithm: pool.algorithm, protocol: pool.protocol, proxyProtocol, monitor },
    members: members.map((member) => toMember(member, family)),
    sealed: pool.instance_group !== undefined,
  };
}

function toHealth({ id, health }: Wire.WireMember): Lb.MemberHealth {
  return { id, health: health === 'ok' || health === 'faulted' ? health : 'unknown' };
}

function toMember(member: Wire.WireMember, family: Lb.Family): Lb.ActualMember {
  const { port, target, weight } = member;
  return {
    ...toHealth(member),
    port,
    weight,
    target: (family === 'network' ? (target.id ?? target.address) : (target.address ?? target.id)) ?? '',
  };
}

async function readListener(api: IbmApi, at: string, listener: Wire.WireListener): Promise<Lb.ActualListener> {
  const readRoute = async (policy: Wire.WirePolicy, policyPath: string): Promise<Lb.ActualRoute> => {
    const [rule, ...more] = await api.items<Wire.WirePolicyRule>(`${policyPath}/rules`);
    const pool = policy.action === 'forward_to_pool' ? policy.target?.name : undefined;
    const plain = pool && more.length === 0 && rule?.type === 'sni_hostname' && rule.condition === 'equals';
    return { id: policy.id, priority: policy.priority, pool, hostname: plain ? rule.value : undefined };
  };
  return {
    id: listener.id,
    port: listener.port,
    protocol: listener.protocol,
    pool: listener.default_pool?.name,
    idleTimeout: listener.idle_connection_timeout,
    routes: listener.policies?.length ? await readEach(api, `${at}/policies`, readRoute) : [],
  };
}

export function toGroup({ id, name, rules }: Wire.WireGroup): Lb.SecurityGroup {
  return {
    id,
    name,
    mark: isMark(name) ? name : undefined,
    rules: rules.map((rule) => ({
      id: rule.id,
      direction: rule.direction,
      protocol: RULE_PROTOCOLS[rule.protocol] ?? 'other',
      portMin: rule.port_min ?? 1,
      portMax: rule.port_max ?? 65535,
      remote: rule.remote.cidr_block ?? rule.remote.id ?? `${rule.remote.address ?? ''}/32`,
    })),
  };
}
