// Finds cloud resources that bear this installation's mark and have no source.
import type { CloudName } from '../../desired/load-balancer.ts';
import { desiredState } from '../../desired/sources.ts';
import type { Installation } from '../../desired/state.ts';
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
  mark: string;
}

/** The regions of all sources, and those of `more`. */
export function placesOf(fleet: WholeFleet, more: Place[]): Place[] {
  const context = { ...fleet, now: fleet.readAt, withoutBackends: true };
  const used = fleet.objects.flatMap((source): Place[] => {
    const desired = desiredState(source, context);
    if (!desired || desired.mode === 'none') return [];
    return [{ cloud: desired.cloud, region: fleet.syncs.managedBy(source).region ?? desired.region }];
  });
  const places = [...used, ...more].filter(({ region }) => region);
  return [...new Map(places.map((it) => [`${it.cloud}/${it.region ?? ''}`, it])).values()];
}

/** The regions that the settings name. They may hold orphans when no source is left in them. */
export function defaultPlaces({ defaultNetwork }: Installation, awsRegion: string | undefined): Place[] {
  return [
    { cloud: 'ibm', region: defaultNetwork.region },
    { cloud: 'aws', region: awsRegion },
  ];
}

/** Searches `placesOf`. A source that was released or lost its switch still has its own. */
export async function findOrphans(fleet: WholeFleet, clouds: Clouds, more: Place[]): Promise<Orphan[]> {
  const { installation } = fleet.settings;
  const prefixes = new Set(fleet.objects.map((source) => sourcePrefix(installation, source)));
  const ours = installationPrefix(installation);
  const hasSource = (mark: string): boolean => prefixes.has(mark.replace(/[^-]*$/, ''));

  const orphans: Orphan[] = [];
  for (const { cloud, region } of placesOf(fleet, more)) {
    const driver = region ? clouds(cloud, region) : undefined;
    if (!driver || 'reason' in driver) continue;
    const loadBalancers = (await driver.findMarked(ours, fleet.readAt - 1)).filter(
      ({ marks }) => !marks.some(hasSource),
    );
    const leftovers = (await driver.findLeftovers(ours, fleet.readAt - 1)).filter(({ mark }) => !hasSource(mark));
    orphans.push(
      ...loadBalancers.map(({ name, id, marks }) => {
        const mark = marks.find((it) => it.startsWith(ours)) ?? '';
        return { cloud, region, type: 'load balancer', name, id, mark };
      }),
      ...leftovers.map(({ type, name, id, mark }) => ({ cloud, region, type, name, id, mark })),
    );
  }
  return orphans;
}
