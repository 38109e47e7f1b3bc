// Finds load balancers.
import type { DescribeLoadBalancersInput, LoadBalancer } from '@aws-sdk/client-elastic-load-balancing-v2';
import type { Attributes, LoadBalancerInfo } from '../load-balancer.ts';
import { allPages, PAGE_SIZE, type Api } from './api.ts';
import { unless } from './errors.ts';
import type { Indexed } from './mark-index.ts';
import { markIn, readTags } from './tags.ts';

const STATES: Record<string, string> = { provisioning: 'create_pending', active_impaired: 'active' };

function stateOf({ State }: LoadBalancer): string {
  const state = State?.Code ?? 'provisioning';
  return STATES[state] ?? state;
}

export function summaryOf(lb: LoadBalancer, tags: Attributes): LoadBalancerInfo {
  const zones = lb.AvailabilityZones ?? [];
  const mark = markIn(tags);
  return {
    id: lb.LoadBalancerArn ?? '',
    name: lb.LoadBalancerName ?? '',
    state: stateOf(lb),
    hostname: lb.DNSName ?? '',
    public: lb.Scheme !== 'internal',
    family: lb.Type === 'network' ? 'network' : 'application',
    vpcId: lb.VpcId ?? '',
    subnetIds: zones.flatMap(({ SubnetId }) => SubnetId ?? []),
    securityGroupIds: lb.SecurityGroups ?? [],
    addresses: zones
      .flatMap(({ LoadBalancerAddresses }) => LoadBalancerAddresses ?? [])
      .flatMap(({ IpAddress, PrivateIPv4Address }) => IpAddress ?? PrivateIPv4Address ?? []),
    marks: mark ? [mark] : [],
  };
}

export async function findLoadBalancer(
  api: Api,
  which: DescribeLoadBalancersInput,
): Promise<LoadBalancerInfo | undefined> {
  const lb = (await unless(api('describeLoadBalancers', which), 'LoadBalancerNotFound'))?.LoadBalancers?.[0];
  if (!lb?.LoadBalancerArn) return undefined;
  const tags = (await readTags(api, [lb.LoadBalancerArn])).get(lb.LoadBalancerArn);
  return tags && summaryOf(lb, tags);
}

function describeAll(api: Api): Promise<LoadBalancer[]> {
  return allPages(
    (Marker) => api('describeLoadBalancers', { Marker, PageSize: PAGE_SIZE }),
    (page) => page.LoadBalancers,
  );
}

export async function listStates(api: Api): Promise<{ id: string; state: string }[]> {
  return (await describeAll(api)).map((lb) => ({ id: lb.LoadBalancerArn ?? '', state: stateOf(lb) }));
}

export async function listLoadBalancers(api: Api): Promise<Indexed[]> {
  const all = await describeAll(api);
  const network = all.filter(({ Type }) => Type === 'network');
  const tags = await readTags(
    api,
    network.flatMap(({ LoadBalancerArn }) => LoadBalancerArn ?? []),
  );
  return all.map(({ LoadBalancerArn: arn = '', DNSName }) => ({ arn, mark: markIn(tags.get(arn)), hostname: DNSName }));
}
