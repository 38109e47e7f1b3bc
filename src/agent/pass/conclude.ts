// Ends a pass: tells the source and the LoadBalancerSync what was found, and the loop when to come back.
import type { CloudDriver } from '../../cloud/driver.ts';
import { nextLedger } from '../ledger.ts';
import { conditionOf } from '../status/conditions.ts';
import { detailsOf } from '../status/details.ts';
import type { LiveSource } from '../status/live-source.ts';
import { publish } from '../status/publish.ts';
import { isBusy, no, readyVerdict, stateOf, syncedVerdict } from '../status/verdicts.ts';
import type { Surveyed } from '../survey/surveyed.ts';
import type { Outcome, Pass } from './context.ts';
import type { Step } from './execute.ts';
import { ledgerOf, record } from './record.ts';

/** `live` and `steps` are absent for a source that is only observed. */
export async function conclude(
  pass: Pass,
  driver: CloudDriver,
  found: Surveyed[],
  { live, steps = new Map() }: { live?: LiveSource; steps?: Map<Surveyed, Step> },
): Promise<Outcome> {
  const { description, source, memory } = pass;
  const ready = readyVerdict(description, found, wasReady(pass, live));
  const failure = [...steps.values()].find((step) => step.failure)?.failure;
  const wasSynced = conditionOf(pass.syncs.get(source)?.status?.conditions, 'Synced')?.status === 'True';
  const synced = failure
    ? no({ reason: 'CloudError', message: failure })
    : syncedVerdict(description, found, wasSynced);
  // Holds the id of a new load balancer even if the writes below fail.
  memory.unsaved = nextLedger(ledgerOf(pass), description, found);

  if (live && !description.ending) await publish(live, { source, description, survey: found, ready });
  await record(pass, { synced, ready, details: detailsOf(description, found) });

  const states = new Map<string, string>();
  for (const surveyed of found) {
    const state = steps.get(surveyed)?.state ?? stateOf(surveyed);
    if (surveyed.actual && isBusy(state)) states.set(surveyed.actual.id, state);
  }
  const awaitsHealth = found.some(({ notes }) => notes.some(({ reason }) => reason === 'LastHealthyMember'));
  return {
    awaited: states.size > 0 ? { driver, states } : undefined,
    watchful: live !== undefined && awaitsHealth,
    failed: failure !== undefined,
  };
}

/** The source's own word counts where the LoadBalancerSync has none, as that may have been lost. */
function wasReady({ source, syncs }: Pass, live: LiveSource | undefined): boolean {
  const recorded = conditionOf(syncs.get(source)?.status?.conditions, 'Ready')?.status ?? 'Unknown';
  if (recorded !== 'Unknown') return recorded === 'True';
  return live?.wasActive ?? ('status' in source && 'ready' in source.status && source.status.ready);
}
