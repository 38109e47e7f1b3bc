// Gives an existing load balancer our mark, and reads the security groups that its members may be in.
import type { AdoptionDriver, Marking } from '../adoption.ts';
import { CloudError } from '../driver.ts';
import type { FirewallRule } from '../load-balancer.ts';
import { path, type IbmApi } from './api.ts';
import { groupBody, ruleBody } from './bodies.ts';
import { toGroup } from './read.ts';
import type { Named, WireGroup, WireSubnet } from './wire.ts';

type Listed = WireGroup & { vpc: Named };

const keyOf = ({ direction, protocol, portMin, portMax, remote }: FirewallRule): string =>
  [direction, protocol, portMin, portMax, remote].join();

export function adoptionDriver(api: IbmApi): AdoptionDriver {
  async function groupsIn(vpcId: string): Promise<Listed[]> {
    return (await api.pages('/security_groups', (group: Listed) => group)).filter(({ vpc }) => vpc.id === vpcId);
  }

  /** A group that an earlier load balancer or an earlier try left behind may admit more than this one does. */
  async function reuse(wire: WireGroup, { firewall }: Marking, users: (string | undefined)[]): Promise<string> {
    if (wire.targets.some(({ id }) => !users.includes(id)))
      throw new CloudError('refused', `Security group ${wire.name} is attached to something else; detach it first`);
    const base = path`/security_groups/${wire.id}/rules`;
    const missing = new Map(firewall.map((rule) => [keyOf(rule), rule]));
    for (const rule of toGroup(wire).rules) {
      const isSurplus = !missing.delete(keyOf(rule)) && rule.direction === 'inbound' && wire.targets.length === 0;
      if (isSurplus) await api.write('DELETE', base + path`/${rule.id}`);
    }
    for (const rule of missing.values()) await api.write('POST', base, ruleBody(rule));
    return wire.id;
  }

  return {
    async attachMark(target, marking, sharedWith) {
      const { mark, site, firewall } = marking;
      const present = (await groupsIn(site.vpcId)).find(({ name }) => name === mark);
      const id = present
        ? await reuse(present, marking, [target.id, sharedWith])
        : (await api.write<Named>('POST', '/security_groups', groupBody({ mark, site, spec: { firewall } }))).id;
      await api.write('PUT', path`/security_groups/${id}/targets/${target.id}`);
    },

    async memberFirewalls({ vpcId, subnetIds }, site) {
      const ids = [...new Set([...subnetIds, ...site.subnetIds])];
      const subnets = await Promise.all(ids.map((id) => api.get<WireSubnet>(path`/subnets/${id}`)));
      const guardsOnlyLoadBalancers = ({ targets }: WireGroup): boolean =>
        targets.length > 0 && targets.every((it) => it.resource_type === 'load_balancer');
      return {
        groups: (await groupsIn(vpcId)).filter((it) => !guardsOnlyLoadBalancers(it)).map(toGroup),
        subnetRanges: subnets.map((it) => it.ipv4_cidr_block),
      };
    },
  };
}
