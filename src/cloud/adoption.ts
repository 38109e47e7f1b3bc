// What `lbwarden adopt` needs of a cloud, beyond what the agent does.
import type { FirewallRule, LoadBalancerInfo, SecurityGroup, Site } from './load-balancer.ts';

/** Gives an existing load balancer a source's mark. Only an administrator's command does this, never the agent. */
export interface Marking {
  mark: string;
  site: Site;
  /** The rules that our security group must have from the moment that it is attached. */
  firewall: FirewallRule[];
}

export interface MemberFirewalls {
  /** The VPC's security groups that members may be in. */
  groups: SecurityGroup[];
  /** The CIDR blocks of the load balancer's present and future subnets. */
  subnetRanges: string[];
}

export interface AdoptionDriver {
  /** Safe to repeat. `sharedWith` is the id of the one other load balancer that may bear the mark. */
  attachMark(target: LoadBalancerInfo, marking: Marking, sharedWith?: string): Promise<void>;
  memberFirewalls(target: LoadBalancerInfo, site: Site): Promise<MemberFirewalls>;
}
