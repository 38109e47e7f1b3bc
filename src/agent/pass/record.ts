// Writes what a pass found into the LoadBalancerSync, the Events and the metrics.
import { messageOf } from '../../model/text.ts';
import type { Ledger } from '../ledger.ts';
import { conditionOf, toCondition, type Verdict } from '../status/conditions.ts';
import type { Details } from '../status/details.ts';
import { emit, transitions } from '../status/events.ts';
import type { SyncStatus } from '../status/sync-store.ts';
import type { Pass } from './context.ts';

/** What is left out stays as it was: a pass that could not read the cloud knows nothing new of it. */
export interface Findings {
  synced: Verdict;
  ready?: Verdict;
  details?: Details;
}

export function ledgerOf({ memory, syncs, source }: Pass): Ledger {
  return memory.unsaved ?? syncs.ledgerOf(source);
}

/** A namespace that is being deleted takes no new LoadBalancerSync, and the deletion must go on without one. */
export async function record(pass: Pass, findings: Findings): Promise<void> {
  await write(pass, findings).catch((error: unknown) => {
    if (!pass.description.ending && !pass.source.deleting) throw error;
    pass.log.debug({ error: messageOf(error) }, 'cannot record a deletion');
  });
}

async function write(pass: Pass, findings: Findings): Promise<void> {
  const { source, description, syncs, memory } = pass;
  const before = syncs.get(source)?.status;
  const [oldReady, oldSynced] = ['Ready', 'Synced'].map((type) => conditionOf(before?.conditions, type));
  const ready = findings.ready ?? oldReady ?? { ...findings.synced, status: 'Unknown' };
  const now = Date.now();
  const status: SyncStatus = {
    ...(findings.details ?? before),
    mode: description.mode,
    fingerprint: pass.fingerprint,
    conditions: [toCondition('Ready', ready, oldReady, now), toCondition('Synced', findings.synced, oldSynced, now)],
  };
  pass.metrics.showSource(source, status);
  await syncs.save(source, ledgerOf(pass), status);
  memory.unsaved = undefined;
  if (description.mode === 'observe') return;
  for (const event of transitions(before, status)) await emit(pass.client, pass.log, source, event);
}
