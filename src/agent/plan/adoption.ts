// Plans the one write that makes an existing load balancer a source's own. The agent's usual plans do the rest.
import type { Marking } from '../../cloud/adoption.ts';
import type { ActualLoadBalancer, Site } from '../../cloud/load-balancer.ts';
import { ANYWHERE } from '../../model/cidr.ts';
import { distinct, poolFlows, portsOf, ruleFor } from './security-groups.ts';
import { flow, type Flow } from './traffic.ts';

/** The health checks and traffic that leave the load balancer now. */
export function presentFlows({ pools }: ActualLoadBalancer): Flow[] {
  return pools.flatMap(({ settings, members }) => poolFlows(settings, portsOf(members)));
}

/**
 * Our group lets out all that leaves now, so the present members stay reachable when the agent detaches the other
 * groups. It admits no client, except on a load balancer without groups: that admits everyone until it gets its first.
 */
export function planMarking(actual: ActualLoadBalancer, site: Site, mark: string): Marking {
  const isUnfiltered = actual.securityGroups.length === 0;
  const inbound = isUnfiltered ? actual.listeners.map(({ protocol, port }) => flow('inbound', protocol, port)) : [];
  const firewall = distinct([...presentFlows(actual), ...inbound].map((each) => ruleFor(each, ANYWHERE)));
  return { mark, site, firewall };
}

/** The load balancer as the agent will find it. */
export function afterMarking(actual: ActualLoadBalancer, { mark, firewall }: Marking): ActualLoadBalancer {
  const rules = firewall.map((rule, index) => ({ ...rule, id: `${mark}-${index}` }));
  return {
    ...actual,
    marks: [...actual.marks, mark],
    markedGroupIds: [...(actual.markedGroupIds ?? []), mark],
    securityGroups: [...actual.securityGroups, { id: mark, name: mark, mark, rules }],
  };
}
