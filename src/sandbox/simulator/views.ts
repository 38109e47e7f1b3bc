// Load balancers and their parts as the API shows them. What IBM does not promise to show is left out.
import { API } from './cloud.ts';
import { healthOf, type InPool } from './health.ts';
import { reference, reservedIp, resourceGroupReference, typedReference } from './network-views.ts';
import { addressIn } from './network.ts';
import {
  isOnline,
  stateOf,
  type Child,
  type Destination,
  type Listener,
  type LoadBalancer,
  type Member,
  type Policy,
  type Pool,
  type Rule,
} from './records.ts';

function link({ id, href }: Child): object {
  return { id, href };
}

function namedLink({ id, href, name }: Pool | Policy): object {
  return { id, href, name };
}

function childView({ id, href, createdAt, state }: Child): object {
  return { id, href, created_at: createdAt, provisioning_status: state };
}

export function addressesOf(lb: LoadBalancer): { private: string[]; public: string[] } {
  if (stateOf(lb) === 'create_pending') return { private: ['0.0.0.0'], public: [] };
  // An application load balancer's addresses change over time, here with every write.
  const n = lb.serial + (lb.family === 'application' ? lb.revision : 0);
  // 198.18.0.0/15 is set aside for tests.
  return { private: [addressIn(lb.subnets[0], n)], public: lb.isPublic ? [`198.18.${(n >> 8) % 256}.${n % 256}`] : [] };
}

export function loadBalancerView(lb: LoadBalancer): object {
  const network = lb.family === 'network';
  const profile = network ? 'network-fixed' : 'dynamic';
  const addresses = addressesOf(lb);
  return {
    ...typedReference('load_balancer', lb),
    created_at: lb.createdAt,
    hostname: lb.hostname,
    provisioning_status: stateOf(lb),
    operating_status: isOnline(lb) ? 'online' : 'offline',
    profile: { name: profile, family: lb.family, href: `${API}/load_balancer/profiles/${profile}` },
    is_public: lb.isPublic,
    access_mode: lb.isPublic ? 'public' : 'private',
    availability: network ? 'subnet' : 'region',
    subnets: lb.subnets.map((subnet) => typedReference('subnet', subnet)),
    security_groups: Array.from(lb.groups, (group) => reference('security_group', group)),
    resource_group: resourceGroupReference(lb.resourceGroup),
    private_ips: addresses.private.map((address) => reservedIp(lb.subnets[0], address)),
    public_ips: addresses.public.map((address) => ({ address })),
    listeners: Array.from(lb.listeners.values(), link),
    pools: Array.from(lb.pools.values(), namedLink),
    dns: lb.dns,
    logging: { datapath: { active: lb.logging } },
    attached_load_balancer_pool_members: [],
    failsafe_policy_actions: ['fail', 'forward'],
    instance_groups_supported: true,
    security_groups_supported: true,
    source_ip_session_persistence_supported: true,
    udp_supported: network,
    is_private_path: false,
    route_mode: false,
  };
}

function destinationView({ pool, listener, ...redirect }: Destination): object {
  if (pool) return namedLink(pool);
  if (listener && redirect.http_status_code === undefined) return link(listener);
  return { ...redirect, listener: listener && link(listener) };
}

export function listenerView(listener: Listener): object {
  const { portMin, portMax, pool, redirect, policies } = listener;
  return {
    ...childView(listener),
    ...listener.spec,
    port: portMin,
    port_min: portMin,
    port_max: portMax,
    default_pool: pool && namedLink(pool),
    https_redirect: redirect && destinationView(redirect),
    policies: policies.size > 0 ? Array.from(policies.values(), namedLink) : undefined,
  };
}

export function policyView(policy: Policy): object {
  const { name, action, priority, target } = policy;
  const rules = Array.from(policy.rules.values(), link);
  return { ...childView(policy), name, action, priority, target: target && destinationView(target), rules };
}

export function ruleView(rule: Rule): object {
  return { ...childView(rule), ...rule.spec };
}

export function poolView(pool: Pool): object {
  const { name, failsafe, members, instanceGroup } = pool;
  const target = failsafe.pool && namedLink(failsafe.pool);
  return {
    ...childView(pool),
    ...pool.spec,
    name,
    failsafe_policy: { action: failsafe.action, healthy_member_threshold_count: 0, target },
    members: members.size > 0 ? Array.from(members.values(), link) : undefined,
    instance_group: instanceGroup && reference('instance_group', instanceGroup),
  };
}

export function memberView({ cloud, lb, pool }: InPool, member: Member): object {
  const { target: id, port } = member;
  const name = cloud.instances.get(id)?.name ?? 'instance';
  return {
    ...childView(member),
    port,
    target: lb.family === 'network' ? reference('instance', { id, name }) : { address: id },
    health: healthOf(cloud, member),
    weight: pool.spec.algorithm === 'weighted_round_robin' ? member.weight : undefined,
  };
}
