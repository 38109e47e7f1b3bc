// Services and control planes have no network of their own: theirs comes from the chart's values.
import { isIPv4 } from 'node:net';
import type { Placement } from '../../cloud/load-balancer.ts';
import { digest } from '../../model/mark.ts';
import { MAX_IBM_NAME } from '../../model/implied.ts';
import type { ObjectKey } from '../../model/object.ts';
import { ANYWHERE } from '../planner/firewall.ts';
import type { SourceSettings } from './description.ts';

/** These sources have one load balancer, whatever it is named. */
export const ONLY_SLOT = 'main';

/** Never `kube-...`: IBM deletes load balancers of that form along with a managed cluster. */
export function generatedName({ kind, namespace, name }: ObjectKey, { installation }: SourceSettings): string {
  const suffix = `-${digest([installation, kind, namespace, name], 10)}`;
  return `lbwarden-${namespace}-${name}`.replaceAll('.', '-').slice(0, MAX_IBM_NAME - suffix.length) + suffix;
}

export function homePlacement({ home }: SourceSettings, subnets = home.subnets): Placement {
  return {
    subnets: subnets.map((name) => ({ name })),
    securityGroups: [],
    resourceGroup: home.resourceGroup ? { name: home.resourceGroup } : undefined,
  };
}

export function homeObstacles({ home }: SourceSettings, { subnets }: Placement): string[] {
  return [
    ...(home.region ? [] : ["The agent has no region; set it in the chart's values (--ibm-region)"]),
    ...(subnets.length > 0 ? [] : ["The agent has no subnets; set them in the chart's values (--ibm-subnets)"]),
  ];
}

/** No ranges admit everyone. IBM's rules know IPv4 alone, so any other range admits nobody. */
export function allowedBlocks(ranges: readonly string[]): string[] {
  return ranges.length === 0 ? [ANYWHERE] : ranges.flatMap(networkOf);
}

/** Without host bits, as the cloud stores it. */
function networkOf(range: string): string[] {
  const [address = '', length = ''] = range.trim().split('/');
  const bits = /^\d\d?$/.test(length) ? Number(length) : Infinity;
  if (!isIPv4(address) || bits > 32) return [];
  const masked = address
    .split('.')
    .map((octet, i) => Number(octet) & (0xff00 >> Math.max(0, Math.min(8, bits - 8 * i))));
  return [`${masked.join('.')}/${bits}`];
}
