import type { Clock } from '../../runtime/clock.ts';
import { CloudError, type CloudDriver, type Creation } from '../driver.ts';
import type { Leftover, LoadBalancerInfo } from '../load-balancer.ts';
import { isMark } from '../../model/mark.ts';
import { ifFound, path, type IbmApi } from './api.ts';
import { groupBody, loadBalancerBody } from './bodies.ts';
import { Directory, type Listed } from './directory.ts';
import { editLoadBalancer } from './edit.ts';
import { IbmNetwork } from './network.ts';
import { readLoadBalancer, toInfo } from './read.ts';
import type { Named, WireGroup, WireLoadBalancer } from './wire.ts';

export function createIbmDriver(api: IbmApi, clock: Clock): CloudDriver {
  const network = new IbmNetwork(api, clock);
  const directory = new Directory(api, clock);

  async function withVpc(wire: WireLoadBalancer): Promise<LoadBalancerInfo> {
    return toInfo(wire, await network.vpcOf(wire.subnets[0]?.id ?? ''));
  }

  async function get(id: string): Promise<LoadBalancerInfo | undefined> {
    const wire = await ifFound(() => api.get<WireLoadBalancer>(path`/load_balancers/${id}`));
    return wire && withVpc(wire);
  }

  async function search(test: (item: Listed) => boolean, notBefore: number): Promise<LoadBalancerInfo[]> {
    const ids = new Set((await directory.since(notBefore)).filter(test).map(({ id }) => id));
    return (await Promise.all([...ids].map(get))).filter((hit) => hit !== undefined).filter(test);
  }

  /** Group names are unique in a VPC, so a refusal may mean that an earlier try got this far. */
  async function ensureGroup(creation: Creation): Promise<string> {
    const tried = clock.now();
    try {
      return (await api.write<Named>('POST', '/security_groups', groupBody(creation))).id;
    } catch (error) {
      if (!(error instanceof CloudError && error.kind === 'refused')) throw error;
      const groups = await network.groups.since(tried - 1);
      const made = groups.find((group) => group.name === creation.mark && group.vpcId === creation.site.vpcId);
      if (!made) throw error;
      return made.id;
    }
  }

  return {
    get,
    read: (info) => readLoadBalancer(api, info),
    locate: (placement, current) => network.locate(placement, current?.subnetIds ?? []),
    edit: (target, edit) => editLoadBalancer(api, target, edit),
    findMarked: (prefix, notBefore) => search((item) => item.marks.some((mark) => mark.startsWith(prefix)), notBefore),

    async findRival({ name, vpcId, hostname }, notBefore) {
      const hits = await search((item) => item.name === name || item.hostname === hostname, notBefore);
      return hits.find((hit) => hit.hostname === hostname || hit.vpcId === vpcId);
    },

    async findLeftovers(prefix, notBefore) {
      const marked = (await network.groups.since(notBefore)).filter(
        ({ name }) => name.startsWith(prefix) && isMark(name),
      );
      const leftovers: Leftover[] = [];
      for (const { id, name } of marked) {
        const group = await ifFound(() => api.get<WireGroup>(path`/security_groups/${id}`));
        if (!group || group.targets.some((target) => target.resource_type === 'load_balancer')) continue;
        leftovers.push({ id, name, type: 'security group', mark: name });
      }
      return leftovers;
    },

    async create(creation) {
      const body = loadBalancerBody(creation, await ensureGroup(creation));
      const made = await api.write<WireLoadBalancer>('POST', '/load_balancers', body);
      directory.add(made);
      return withVpc(made);
    },

    async removeLeftover({ id }) {
      await ifFound(() => api.write('DELETE', path`/security_groups/${id}`));
    },
  };
}
