import type { Listener } from '@aws-sdk/client-elastic-load-balancing-v2';
import type { ActualListener, ActualLoadBalancer, ActualPool, Protocol, LoadBalancerInfo } from '../load-balancer.ts';
import { allPages, type Api } from './api.ts';
import { readMembers } from './members.ts';
import { monitorOf } from './monitor.ts';
import type { Region } from './region.ts';
import { fromPairs } from './tags.ts';
import { findTargetGroups, POOL_NAME, type TaggedGroup } from './target-groups.ts';

/**
 * Only a listing reveals a target group that an earlier process made and never attached. Such a group serves no
 * traffic, and asking for its pool finds it by name, so the listing may be old.
 */
const LISTING_MAX_AGE_MS = 10 * 60_000;
/** Any other is at least not `tcp`. */
const PROTOCOLS: Record<string, Protocol> = { TCP: 'tcp', HTTP: 'http', HTTPS: 'https', TLS: 'https' };

export function readListeners(api: Api, LoadBalancerArn: string): Promise<Listener[]> {
  return allPages(
    (Marker) => api('describeListeners', { LoadBalancerArn, Marker }),
    (page) => page.Listeners,
  );
}

/** Undefined unless all its traffic goes to one target group. */
function targetGroupOf({ DefaultActions = [] }: Listener): string | undefined {
  const forward = DefaultActions.find(({ Type }) => Type === 'forward');
  const weighted = forward?.ForwardConfig?.TargetGroups ?? [];
  return weighted.length > 1 ? undefined : (forward?.TargetGroupArn ?? weighted[0]?.TargetGroupArn);
}

async function readPool(api: Api, { arn, group }: TaggedGroup, name: string): Promise<ActualPool> {
  const [{ Attributes }, members] = await Promise.all([
    api('describeTargetGroupAttributes', { TargetGroupArn: arn }),
    readMembers(api, arn, group.Port),
  ]);
  const settings = { algorithm: 'round_robin', protocol: 'tcp', proxyProtocol: false } as const;
  return {
    id: arn,
    name,
    members,
    settings: { ...settings, monitor: monitorOf(group), attributes: fromPairs(Attributes) },
  };
}

/** Ours, attached or not, and the foreign ones that are some listener's pool. */
async function readPools(
  { api, clock, targetGroups }: Region,
  info: LoadBalancerInfo,
  listeners: Listener[],
): Promise<ActualPool[]> {
  const [mark] = info.marks;
  const inUse = new Set(listeners.flatMap((listener) => targetGroupOf(listener) ?? []));
  const attached = await findTargetGroups(api, { LoadBalancerArn: info.id });
  // That list can lag behind the listeners.
  for (const arn of inUse) {
    if (attached.every((each) => each.arn !== arn))
      attached.push(...(await findTargetGroups(api, { TargetGroupArns: [arn] })));
  }
  const arns = attached.map(({ arn }) => arn);
  const unattached = mark ? await targetGroups.find(api, mark, clock.now() - LISTING_MAX_AGE_MS, arns) : [];
  const pools: ActualPool[] = [];
  // AWS lists them in no order, and a plan should not change between two reads.
  const byPort = [...attached, ...unattached].sort((a, b) => (a.group.Port ?? 0) - (b.group.Port ?? 0));
  // In turn, as 50 at once would be throttled.
  for (const tagged of byPort) {
    const { arn, group, pool } = tagged;
    if (mark && pool && tagged.mark === mark && group.VpcId === info.vpcId) {
      targetGroups.remember(arn, mark);
      pools.push(await readPool(api, tagged, pool));
    } else if (inUse.has(arn)) {
      const name = group.TargetGroupName ?? arn;
      // A foreign group must not pass for one of ours.
      pools.push(await readPool(api, tagged, POOL_NAME.test(name) ? arn : name));
    }
  }
  return pools;
}

export async function readLoadBalancer(region: Region, info: LoadBalancerInfo): Promise<ActualLoadBalancer> {
  const { api } = region;
  const [listeners, { Attributes }, { TagDescriptions }] = await Promise.all([
    readListeners(api, info.id),
    api('describeLoadBalancerAttributes', { LoadBalancerArn: info.id }),
    api('describeTags', { ResourceArns: [info.id] }),
  ]);
  const pools = await readPools(region, info, listeners);
  const listenerOf = (listener: Listener): ActualListener => ({
    id: listener.ListenerArn ?? '',
    port: listener.Port ?? 0,
    protocol: PROTOCOLS[listener.Protocol ?? ''] ?? 'udp',
    pool: pools.find(({ id }) => id === targetGroupOf(listener))?.name,
    routes: [],
  });
  return {
    ...info,
    pools,
    listeners: listeners.map(listenerOf),
    securityGroups: [],
    attributes: fromPairs(Attributes),
    tags: fromPairs(TagDescriptions?.[0]?.Tags),
  };
}
