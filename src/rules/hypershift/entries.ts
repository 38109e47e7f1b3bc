import { entryOf, type PublishingEntry } from '../../model/hosted.ts';
import type { Inventory } from '../../model/inventory.ts';
import type { Hosted } from '../../model/read.ts';
import { asksToManage } from '../../model/switches.ts';
import type { RuleDefinition, Subject } from '../rule.ts';

export type HostedRule = RuleDefinition<Subject<Hosted>>;

export function isRouted(hosted: Hosted | undefined, service: string): boolean {
  return hosted !== undefined && entryOf(hosted, service)?.strategy === 'Route';
}

export function strategyField({ field }: PublishingEntry, rest: string): string {
  return `${field}.servicePublishingStrategy.${rest}`;
}

export function hostnameField(entry: PublishingEntry): string {
  return strategyField(entry, entry.strategy === 'LoadBalancer' ? 'loadBalancer.hostname' : 'route.hostname');
}

/** Whether the agent builds its load balancer. The annotation may be on the HostedCluster or the HostedControlPlane. */
export function isManaged(hosted: Hosted, inventory: Inventory): boolean {
  if (!hosted.ibmCloud) return false;
  const other = hosted.controlPlane ? inventory.hostedClusterOf(hosted) : inventory.controlPlaneOf(hosted);
  return asksToManage(hosted) || (other !== undefined && asksToManage(other));
}
