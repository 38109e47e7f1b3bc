// Finds cloud resources that bear this installation's mark and have no source.
import type { CloudName } from '../../desired/load-balancer.ts';
import { desiredState } from '../../desired/sources.ts';
import { installationPrefix, sourcePrefix } from '../../model/mark.ts';
import type { Clouds } from '../clouds.ts';
import type { WholeFleet } from './fleet.ts';

export interface Place {
  cloud: CloudName;
  region: string | undefined;
}

export interface Orphan extends Place {
  type: string;
  name: string;
  id: string;
}

/** Searches the regions of all sources, and `more`. A source that was released or lost its switch still has its own. */
export async function findOrphans(fleet: WholeFleet, clouds: Clouds, more: Place[]): Promise<Orphan[]> {
  const { installation } = fleet.settings;
  const prefixes = new Set(fleet.objects.map((source) => sourcePrefix(installation, source)));
  const ours = installationPrefix(installation);
  const hasSource = (mark: string): boolean => prefixes.has(mark.replace(/[^-]*$/, ''));

  const context = { ...fleet, now: fleet.readAt, withoutBackends: true };
  const used = fleet.objects.flatMap((source): Place[] => {
    const desired = desiredState(source, context);
    if (!desired || desired.mode === 'none') return [];
    return [{ cloud: desired.cloud, region: fleet.syncs.managedBy(source).region ?? desired.region }];
  });
  const places = [...used, ...more];
  const orphans: Orphan[] = [];
  for (const { cloud, region } of new Map(places.map((it) => [`${it.cloud}/${it.region ?? ''}`, it])).values()) {
    const driver = region ? clouds(cloud, region) : undefined;
    if (!driver || 'reason' in driver) continue;
    const loadBalancers = (await driver.findMarked(ours, fleet.readAt - 1)).filter(
      ({ marks }) => !marks.some(hasSource),
    );
    const leftovers = (await driver.findLeftovers(ours, fleet.readAt - 1)).filter(({ mark }) => !hasSource(mark));
    orphans.push(
      ...loadBalancers.map(({ name, id }) => ({ cloud, region, type: 'load balancer', name, id })),
      ...leftovers.map(({ type, name, id }) => ({ cloud, region, type, name, id })),
    );
  }
  return orphans;
}
