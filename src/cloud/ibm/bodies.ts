// Request bodies. A network load balancer refuses the fields that only an application one has, even at their defaults.
import { isIPv4 } from 'node:net';
import { cidrFamily } from '../../model/cidr.ts';
import type { Creation } from '../driver.ts';
import type * as Lb from '../load-balancer.ts';

export function memberBody(member: Lb.Member, pool: Lb.PoolSettings, family: Lb.Family): object {
  const weighted = family === 'application' && pool.algorithm === 'weighted_round_robin';
  return {
    port: member.port,
    target: isIPv4(member.target) ? { address: member.target } : { id: member.target },
    weight: weighted ? member.weight : undefined,
  };
}

/** In a PATCH, a monitor field that should go must be null; elsewhere it is left out. */
export function settingsBody(settings: Lb.PoolSettings, family: Lb.Family, absent?: null): object {
  const { type, delay, timeout, retries, port, path } = settings.monitor;
  const proxyProtocol = settings.proxyProtocol ? 'v1' : 'disabled';
  return {
    algorithm: settings.algorithm,
    protocol: settings.protocol,
    proxy_protocol: family === 'application' ? proxyProtocol : undefined,
    health_monitor: { type, delay, timeout, max_retries: retries, port: port ?? absent, url_path: path ?? absent },
  };
}

export function poolBody({ name, settings, members }: Lb.PoolSpec, family: Lb.Family): object {
  return {
    name,
    ...settingsBody(settings, family),
    members: members.map((member) => memberBody(member, settings, family)),
  };
}

export function listenerBody({ port, protocol, idleTimeout }: Lb.ListenerSpec, pool?: Lb.Reference): object {
  return { port, protocol, default_pool: pool, idle_connection_timeout: idleTimeout };
}

export function policyBody(hostname: string, poolId: string, priority: number): object {
  return {
    action: 'forward_to_pool',
    priority,
    target: { id: poolId },
    rules: [{ type: 'sni_hostname', condition: 'equals', value: hostname }],
  };
}

export function ruleBody({ direction, protocol, portMin, portMax, remote }: Lb.FirewallRule): object {
  const peer = cidrFamily(remote) ? { cidr_block: remote } : { id: remote };
  return { direction, protocol, port_min: portMin, port_max: portMax, remote: peer };
}

function resourceGroup({ resourceGroupId }: Lb.Site): object | undefined {
  return resourceGroupId ? { id: resourceGroupId } : undefined;
}

export function groupBody({
  spec,
  site,
  mark,
}: Pick<Creation, 'site' | 'mark'> & { spec: Pick<Lb.LoadBalancerSpec, 'firewall'> }): object {
  return {
    name: mark,
    vpc: { id: site.vpcId },
    resource_group: resourceGroup(site),
    rules: spec.firewall.map(ruleBody),
  };
}

export function loadBalancerBody({ spec, site }: Creation, groupId: string): object {
  return {
    name: spec.name,
    is_public: spec.public,
    profile: spec.family === 'network' ? { name: 'network-fixed' } : undefined,
    subnets: site.subnetIds.map((id) => ({ id })),
    security_groups: [groupId, ...site.securityGroupIds].map((id) => ({ id })),
    resource_group: resourceGroup(site),
    pools: spec.pools.map((pool) => poolBody(pool, spec.family)),
    listeners: spec.listeners.map((listener) =>
      listenerBody(listener, listener.pool ? { name: listener.pool } : undefined),
    ),
  };
}
