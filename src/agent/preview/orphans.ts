// Finds cloud resources that bear this installation's mark and have no source.
import { installationPrefix, sourcePrefix } from '../../model/mark.ts';
import type { CloudName } from '../sources/description.ts';
import type { Clouds } from '../survey/survey.ts';
import type { Fleet } from './preview.ts';

export interface Place {
  cloud: CloudName;
  region: string | undefined;
}

export interface Orphan extends Place {
  type: string;
  name: string;
  id: string;
}

/** Searches the regions of all sources, and `more`. */
export async function findOrphans(fleet: Fleet, clouds: Clouds, more: Place[]): Promise<Orphan[]> {
  const { installation } = fleet.settings;
  const owners = fleet.sources.filter(({ description }) => description.asked === 'own');
  const prefixes = new Set(owners.map(({ source }) => sourcePrefix(installation, source)));
  const ours = installationPrefix(installation);
  const isOrphan = (mark: string): boolean => mark.startsWith(ours) && !prefixes.has(mark.replace(/[^-]*$/, ''));

  const places = [...fleet.sources.map(({ description }) => description), ...more];
  const orphans: Orphan[] = [];
  for (const { cloud, region } of new Map(places.map((it) => [`${it.cloud}/${it.region ?? ''}`, it])).values()) {
    const driver = region ? clouds(cloud, region) : undefined;
    if (!driver || 'reason' in driver) continue;
    const loadBalancers = (await driver.findMarked(ours, fleet.readAt - 1)).filter(({ marks }) => marks.some(isOrphan));
    const leftovers = (await driver.findLeftovers(ours, fleet.readAt - 1)).filter(({ mark }) => isOrphan(mark));
    orphans.push(
      ...loadBalancers.map(({ name, id }) => ({ cloud, region, type: 'load balancer', name, id })),
      ...leftovers.map(({ type, name, id }) => ({ cloud, region, type, name, id })),
    );
  }
  return orphans;
}
