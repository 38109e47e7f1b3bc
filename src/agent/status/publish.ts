// Writes a survey back into its source.
import { typeOf, type Source } from '../../desired/sources.ts';
import type { PublishedLoadBalancer } from '../../model/publish.ts';
import type { Description } from '../sources/description.ts';
import type { Surveyed } from '../survey/surveyed.ts';
import type { Verdict } from './conditions.ts';
import type { LiveSource } from './live-source.ts';
import { isRoutineLock } from './verdicts.ts';

export interface Publication {
  source: Source;
  description: Description;
  survey: Surveyed[];
  ready: Verdict;
}

export async function publish(live: LiveSource, { source, description, survey, ready }: Publication): Promise<void> {
  const { mode, endpoint } = description;
  if (mode !== 'own') return live.setStatus({}, ready);
  const wanted = survey.filter((surveyed) => surveyed.wanted);
  const isFront = ({ slot, actual }: Surveyed): boolean =>
    wanted.some((other) => other.actual && other.actual.hostname === endpoint?.published)
      ? actual?.hostname === endpoint?.published
      : slot === endpoint?.slot;
  const all = wanted.map((surveyed) => published(surveyed, isFront(surveyed)));
  const front = all.find((loadBalancer) => loadBalancer?.isEndpoint);
  const isReady = ready.status === 'True';
  // Cluster API reads the endpoint the moment that it sees the ready flag, and never again.
  if (isReady && front && endpoint?.publish && !endpoint.published)
    await live.setEndpoint(front.hostname, endpoint.port);
  await live.setStatus(typeOf(source).ownedStatus(source, all, isReady), ready);
}

function published({ name, actual, resourceGroupId }: Surveyed, front: boolean): PublishedLoadBalancer | undefined {
  // A lock comes with every write. Showing each would wake all of the cluster's machines twice for nothing.
  return (
    actual && {
      ...actual,
      name,
      isEndpoint: front,
      resourceGroupId,
      state: isRoutineLock(actual.state) ? 'active' : actual.state,
    }
  );
}
