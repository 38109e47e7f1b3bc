// What the security groups of a load balancer let in and out. A packet passes if a rule of any group admits it.
import type { Cloud } from './cloud.ts';
import { findInstance } from './network.ts';
import type { Group, GroupRule, LoadBalancer, Protocol } from './records.ts';

export interface Flow {
  protocol: Protocol;
  port: number;
}

function rulesFor(group: Group, direction: 'inbound' | 'outbound', { protocol, port }: Flow): GroupRule[] {
  const carriers = ['any', 'icmp_tcp_udp', protocol === 'udp' ? 'udp' : 'tcp'];
  return [...group.rules.values()].filter(
    ({ spec }) =>
      spec.direction === direction &&
      carriers.includes(spec.protocol) &&
      (spec.port_min ?? port) <= port &&
      port <= (spec.port_max ?? port),
  );
}

function blockOf({ cidr_block, address }: { cidr_block?: string; address?: string }): string {
  return cidr_block ?? `${address ?? ''}/32`;
}

function contains(block: string, address: string): boolean {
  const [start = '', bits] = block.split('/');
  const size = 2 ** (32 - Number(bits));
  const blockNumber = (text: string): number =>
    Math.floor(text.split('.').reduce((sum, part) => sum * 256 + Number(part), 0) / size);
  return blockNumber(start) === blockNumber(address);
}

/** Who can connect to a listener. A group's rule for its own members, as a default group has, admits no client. */
export function admittedClients(lb: LoadBalancer, flow: Flow): { source_ranges: string[]; source_groups: string[] } {
  const [ranges, groups] = [new Set<string>(), new Set<string>()];
  for (const group of lb.groups) {
    for (const { remote } of rulesFor(group, 'inbound', flow)) {
      if (!('group' in remote)) ranges.add(blockOf(remote));
      else if (remote.group !== group) groups.add(remote.group.id);
    }
  }
  return { source_ranges: [...ranges].sort(), source_groups: [...groups].sort() };
}

/** Whether the load balancer may send to a member's target, which is an address or an instance id. */
export function letsOut(cloud: Cloud, lb: LoadBalancer, target: string, flow: Flow): boolean {
  const reaches = ({ remote }: GroupRule): boolean => {
    if ('group' in remote) return cloud.backendGroups.get(target)?.includes(remote.group.id) ?? false;
    if (remote.cidr_block === '0.0.0.0/0') return true;
    const address = lb.family === 'network' ? findInstance(cloud, target, lb.subnets[0])?.address : target;
    return address !== undefined && contains(blockOf(remote), address);
  };
  return [...lb.groups].some((group) => rulesFor(group, 'outbound', flow).some(reaches));
}
