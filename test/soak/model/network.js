// What the account holds besides the simulator's own network: users' security groups, and another team's VPC.
const inbound = (cidr_block, protocol, port_min, port_max = port_min) => ({
  direction: 'inbound',
  protocol,
  port_min,
  port_max,
  remote: { cidr_block },
});

/** Their ids equal their names. */
export const USER_GROUPS = {
  'users-1': [inbound('203.0.113.0/24', 'tcp', 443)],
  'users-2': [inbound('198.51.100.0/24', 'tcp', 1, 65535)],
  'users-3': [inbound('192.0.2.0/24', 'any')],
  'users-4': [],
  'users-5': [inbound('0.0.0.0/0', 'tcp', 80, 443)],
  'users-6': [inbound('203.0.113.0/24', 'tcp', 443), inbound('203.0.113.0/25', 'udp', 53)],
};
/** The group of the provider's load balancers. It leaves port 8080 shut. */
export const PROVIDER_GROUP = 'provider';
export const FAR_SUBNET = 'far-subnet';

export function addNetwork(simulator) {
  for (const [name, rules] of Object.entries(USER_GROUPS)) simulator.addSecurityGroup({ name, rules });
  const opened = [6443, 8443, 22623].map((port) => inbound('0.0.0.0/0', 'tcp', port));
  simulator.addSecurityGroup({ name: PROVIDER_GROUP, rules: [...opened, { direction: 'outbound', protocol: 'any' }] });
  simulator.addVpc({ name: 'far-vpc' });
  simulator.addSubnet({ name: FAR_SUBNET, vpc: 'far-vpc' });
}

/** The ranges that a wanted load balancer admits on a port. Undefined if it names a group that it cannot have. */
export function wantedClients({ allowed, groups }, { port, protocol }) {
  if (!groups.every((name) => name in USER_GROUPS)) return undefined;
  const covers = (rule) =>
    rule.protocol === 'any' || (rule.protocol === protocol && rule.port_min <= port && port <= rule.port_max);
  return [...allowed, ...groups.flatMap((name) => USER_GROUPS[name].filter(covers).map((it) => it.remote.cidr_block))];
}
