import { entryOf, PUBLISHED_SERVICES, type PublishingEntry } from '../../model/hosted.ts';
import type { Inventory } from '../../model/inventory.ts';
import type { Hosted } from '../../model/read.ts';
import { asksToManage } from '../../model/switches.ts';
import type { RuleDefinition, Subject } from '../rule.ts';

export type HostedRule = RuleDefinition<Subject<Hosted>>;

/** The entries that the operator acts on: the first of each service that is not retired. */
export function effectiveEntries(hosted: Hosted): PublishingEntry[] {
  const entries: PublishingEntry[] = [];
  for (const service of PUBLISHED_SERVICES.keys()) {
    const entry = entryOf(hosted, service);
    if (entry) entries.push(entry);
  }
  return entries;
}

export function isRouted(hosted: Hosted | undefined, service: string): boolean {
  return hosted !== undefined && entryOf(hosted, service)?.strategy === 'Route';
}

export function strategyField({ field }: PublishingEntry, rest: string): string {
  return `${field}.servicePublishingStrategy.${rest}`;
}

export function hostnameField(entry: PublishingEntry): string {
  return strategyField(entry, entry.strategy === 'LoadBalancer' ? 'loadBalancer.hostname' : 'route.hostname');
}

/** The switch counts on either object of the pair. */
export function isManaged(hosted: Hosted, inventory: Inventory): boolean {
  const other = hosted.controlPlane ? inventory.hostedClusterOf(hosted) : inventory.controlPlaneOf(hosted);
  return asksToManage(hosted) || (other !== undefined && asksToManage(other));
}
