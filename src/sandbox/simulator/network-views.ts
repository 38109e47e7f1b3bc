// Subnets, instances and security groups as the API shows them.
import { ACCOUNT, API, REGION } from './cloud.ts';
import { SUBNET_SIZE } from './network.ts';
import type { Group, GroupRule, Instance, LoadBalancer, Named, Subnet } from './records.ts';

export function reference(type: string, { id, name }: Named): Named & { crn: string; href: string } {
  const crn = `crn:v1:bluemix:public:is:${REGION}:a/${ACCOUNT}::${type.replace('_', '-')}:${id}`;
  return { id, name, crn, href: `${API}/${type}s/${id}` };
}

export function typedReference(type: string, item: Named): object {
  return { ...reference(type, item), resource_type: type };
}

export function resourceGroupReference({ id, name }: Named): object {
  return { id, name, href: `https://resource-controller.simulator.invalid/v2/resource_groups/${id}` };
}

export function reservedIp(subnet: Subnet, address: string): object {
  const id = `0717-${address.replaceAll('.', '-')}`;
  const href = `${API}/subnets/${subnet.id}/reserved_ips/${id}`;
  return { address, id, href, name: `ip-${id}`, resource_type: 'subnet_reserved_ip' };
}

function whereabouts({ vpc, zone }: Subnet): object {
  return { vpc: typedReference('vpc', vpc), zone: { name: zone, href: `${API}/regions/${REGION}/zones/${zone}` } };
}

export function subnetView(subnet: Subnet): object {
  return {
    ...typedReference('subnet', subnet),
    ...whereabouts(subnet),
    status: 'available',
    ip_version: 'ipv4',
    ipv4_cidr_block: `${subnet.block.join('.')}.0/18`,
    total_ipv4_address_count: SUBNET_SIZE,
    available_ipv4_address_count: subnet.availableAddresses,
    resource_group: resourceGroupReference({ id: 'default', name: 'default' }),
  };
}

function interfaceReference({ id }: Instance): object {
  const href = `${API}/instances/${id}/network_interfaces/${id}-eth0`;
  return { id: `${id}-eth0`, href, name: 'eth0', resource_type: 'network_interface' };
}

export function instanceView(instance: Instance): object {
  const { subnet, address } = instance;
  return {
    ...typedReference('instance', instance),
    ...whereabouts(subnet),
    status: 'running',
    lifecycle_state: 'stable',
    primary_network_interface: {
      ...interfaceReference(instance),
      primary_ip: reservedIp(subnet, address),
      subnet: typedReference('subnet', subnet),
    },
  };
}

export function groupRuleView(group: Group, { id, name, spec, remote }: GroupRule): object {
  return {
    ...spec,
    id,
    name,
    href: `${API}/security_groups/${group.id}/rules/${id}`,
    resource_type: 'security_group_rule',
    remote: 'group' in remote ? reference('security_group', remote.group) : remote,
  };
}

export function targetView(lb: LoadBalancer): object {
  return typedReference('load_balancer', lb);
}

export function groupView(group: Group): object {
  return {
    ...reference('security_group', group),
    created_at: group.createdAt,
    vpc: typedReference('vpc', group.vpc),
    resource_group: resourceGroupReference(group.resourceGroup),
    rules: Array.from(group.rules.values(), (rule) => groupRuleView(group, rule)),
    targets: [...Array.from(group.targets, targetView), ...Array.from(group.instances, interfaceReference)],
  };
}
