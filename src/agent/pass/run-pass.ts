// One pass over one source: read, plan, make the next change, report.
import { CloudError, type CloudDriver } from '../../cloud/driver.ts';
import { sourcePrefix } from '../../model/mark.ts';
import { hasStatus } from '../../kube/client.ts';
import { messageOf } from '../../model/text.ts';
import { nextLedger } from '../ledger.ts';
import type { Reason } from '../sources/description.ts';
import type { LiveSource } from '../status/live-source.ts';
import { no } from '../status/verdicts.ts';
import { driverFor, survey } from '../survey/survey.ts';
import type { Surveyed } from '../survey/surveyed.ts';
import { syncCompanions } from './companions.ts';
import { conclude } from './conclude.ts';
import { confirmContext, confirmSource, Stale } from './confirm.ts';
import { doubt, type Memory, type Outcome, type Pass } from './context.ts';
import { canChange, takeStep, type Step } from './execute.ts';
import { finish, stepBack, sweep } from './letting-go.ts';
import { ledgerOf, record } from './record.ts';

/** A search may use a listing this old, unless the source has reason to doubt it. Names are unique, so no twin can come of it. */
const LISTING_AGE_MS = 60_000;

/** Sources that go together share one listing if each waits this long for it. A deletion takes minutes anyway. */
const SEARCH_DELAY_MS = 500;

/** Rejects only when the pass should simply run again: on stale input, or when not even its failure could be recorded. */
export async function runPass(pass: Pass): Promise<Outcome> {
  try {
    return await reconcile(pass);
  } catch (error) {
    if (error instanceof Stale || pass.leading.aborted || (hasStatus(error, 409) && pass.firstTry)) throw error;
    const inCloud = error instanceof CloudError;
    pass.log.warn({ error: messageOf(error), trace: inCloud ? error.trace : undefined }, 'pass failed');
    await record(pass, {
      synced: no({ reason: inCloud ? 'CloudError' : 'KubernetesError', message: messageOf(error) }),
    });
    return { failed: true };
  }
}

async function reconcile(pass: Pass): Promise<Outcome> {
  const { description, source, memory } = pass;
  const { pause, mode, ending, asked, readOnly } = description;
  if (pause) return idle(pass, { reason: 'Paused', message: pause.message }, pause.until);
  if (readOnly?.reason === 'Released' || asked === 'observe') await stepBack(pass, source);
  if (ending && mode === 'own' && description.retain) return finish(pass);
  if (ending !== memory.ending) {
    memory.ending = ending;
    memory.swept = false;
    if (ending) return searchAgain(memory);
  }

  const driver = driverFor(pass.clouds, description);
  if ('reason' in driver) return idle(pass, readOnly ?? driver);
  return syncWithCloud(pass, driver);
}

async function syncWithCloud(pass: Pass, driver: CloudDriver): Promise<Outcome> {
  const { description, source, memory } = pass;
  const { mode, ending } = description;
  const prefix = sourcePrefix(pass.settings.installation, source);
  const found = await look(pass, driver, prefix);
  if (mode === 'observe') return conclude(pass, driver, found, {});

  const live = await confirmSource(pass, source);
  if (ending && found.length === 0) {
    await confirmContext(pass, []);
    if (memory.swept) return finish(pass);
    await sweep(pass, driver, prefix, []);
    // A create call that hung may have arrived since the search. Now that its security group is gone, no other can.
    return searchAgain(memory);
  }
  const steps = await act(pass, driver, found, live);
  const outcome = await conclude(pass, driver, found, { live, steps });
  const nothingInDoubt = found.every(({ wanted }) => wanted) && description.obstacles.length === 0 && !outcome.failed;
  if (mode === 'own' && !memory.swept && nothingInDoubt) {
    // A create call may be the first to find that the name is taken, and its security group is then of no use.
    const slots = found.filter(({ problem }) => problem?.reason !== 'Conflict').map(({ slot }) => slot);
    await sweep(pass, driver, prefix, slots);
    if (slots.length === 0 && !ledgerOf(pass).loadBalancers) await live.setFinalizer(false);
  }
  return outcome;
}

/** Has the next pass search the region afresh. */
function searchAgain(memory: Memory): Outcome {
  memory.unsureSince = Date.now();
  return { resumeAt: memory.unsureSince + SEARCH_DELAY_MS };
}

async function look(pass: Pass, driver: CloudDriver, prefix: string): Promise<Surveyed[]> {
  const { description, source, memory } = pass;
  const ledger = ledgerOf(pass);
  // With a lost LoadBalancerSync goes the id of any load balancer that has left the spec.
  const syncUid = pass.syncs.get(source)?.metadata.uid;
  if (memory.syncUid !== undefined && memory.syncUid !== syncUid) doubt(memory);
  memory.syncUid = syncUid;
  const found = await survey({
    description,
    driver,
    prefix,
    ledger,
    notBefore: Math.max(memory.unsureSince, Date.now() - LISTING_AGE_MS),
    thorough: description.ending || !memory.swept,
    claimedElsewhere: (id) => pass.claims.heldByAnother(id, source),
  });
  // One that is neither wanted nor there any more has left its security group, whoever deleted it.
  const vanished = ledger.loadBalancers?.some(({ slot }) => !found.some((each) => each.slot === slot));
  if (vanished && !description.ending) doubt(memory);
  return found;
}

async function idle(pass: Pass, why: Reason, resumeAt?: number): Promise<Outcome> {
  await record(pass, { synced: no(why) });
  return { resumeAt };
}

async function act(pass: Pass, driver: CloudDriver, found: Surveyed[], live: LiveSource): Promise<Map<Surveyed, Step>> {
  const { description, source, client } = pass;
  const { mode, ending, companions, obstacles } = description;
  const due = found.filter(canChange);
  const owns = mode === 'own' && (due.length > 0 || found.some(({ actual }) => actual));
  if (due.length > 0)
    await confirmContext(
      pass,
      due.flatMap(({ changes }) => changes),
    );
  if (!ending && (owns || mode !== 'own')) await live.setFinalizer(owns);
  if (companions && !ending && obstacles.length === 0) await syncCompanions(client, source, companions);
  // What we add to the provider's load balancer is remembered first, or a crash would leave it a stray for good.
  if (mode === 'manage' && due.length > 0)
    await pass.syncs.saveLedger(source, nextLedger(ledgerOf(pass), description, found));

  const settled = await Promise.allSettled(
    due.map(async (each) => [each, await takeStep(pass, driver, each)] as const),
  );
  return new Map(
    settled.map((result) => {
      if (result.status === 'rejected') throw result.reason;
      return result.value;
    }),
  );
}
