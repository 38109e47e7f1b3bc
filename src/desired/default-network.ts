// Services and hosted control planes have no network of their own, so theirs comes from the chart's values.
import { ANYWHERE, ipv4Network } from '../model/cidr.ts';
import { MAX_IBM_NAME } from '../model/implied.ts';
import { digest } from '../model/mark.ts';
import type { ObjectKey } from '../model/object.ts';
import type { ServiceOptions } from '../model/service-options.ts';
import type { Placement } from './load-balancer.ts';
import type { Installation } from './state.ts';

/** These sources have one load balancer, whatever it is named. */
export const ONLY_SLOT = 'main';

/**
 * It never starts with `kube-`, as IBM deletes such load balancers along with a managed cluster. Where the
 * installation is not known, the hash at its end is left out.
 */
export function generatedName({ kind, namespace, name }: ObjectKey, settings: Installation | undefined): string {
  const suffix = settings ? `-${digest([settings.installation, kind, namespace, name], 10)}` : '';
  return `lbwarden-${namespace}-${name}`.replaceAll('.', '-').slice(0, MAX_IBM_NAME - suffix.length) + suffix;
}

/** A source may choose its subnets and security groups, but only in the VPC of the default subnets. */
export function defaultPlacement(
  settings: Installation | undefined,
  { subnets, securityGroups, zone }: Pick<ServiceOptions, 'subnets' | 'securityGroups' | 'zone'>,
): Placement {
  const { subnets: defaults = [], resourceGroup } = settings?.defaultNetwork ?? {};
  const defaultSubnets = defaults.map((name) => ({ name }));
  return {
    defaultSubnets,
    subnets: subnets.length > 0 ? subnets.map((name) => ({ name })) : defaultSubnets,
    zone: subnets.length > 0 ? undefined : zone,
    securityGroups: securityGroups.map((name) => ({ name })),
    resourceGroup: resourceGroup ? { name: resourceGroup } : undefined,
  };
}

export function defaultNetworkErrors(settings: Installation | undefined, { subnets }: Placement): string[] {
  if (!settings) return [];
  return [
    ...(settings.defaultNetwork.region ? [] : ["The agent has no region; set agent.ibm.region in the chart's values"]),
    ...(subnets.length > 0 ? [] : ["The agent has no subnets; set agent.ibm.subnets in the chart's values"]),
  ];
}

/** No ranges admit everyone. IBM's rules know only IPv4, so any other range admits nobody. */
export function enforcedRanges(ranges: readonly string[], { securityGroups }: Placement): string[] {
  if (securityGroups.length > 0) return [];
  return ranges.length === 0 ? [ANYWHERE] : [...new Set(ranges.flatMap((range) => ipv4Network(range) ?? []))];
}
