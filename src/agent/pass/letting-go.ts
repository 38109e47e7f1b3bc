// The ends of a source's life: its leftovers, its finalizer and its LoadBalancerSync.
import { CloudError, type CloudDriver } from '../../cloud/driver.ts';
import { markOf } from '../../model/mark.ts';
import { OUR_FINALIZER } from '../../model/names.ts';
import type { Source } from '../../desired/sources.ts';
import { emit } from '../status/events.ts';
import { syncCompanions } from './companions.ts';
import { confirmContext, confirmSource } from './confirm.ts';
import type { AgentContext, Outcome, Pass } from './context.ts';

/** Takes our finalizer and condition off a source that we no longer write for. It deletes nothing in the cloud. */
export async function stepBack(context: AgentContext, source: Source): Promise<void> {
  const wrote = (context.syncs.get(source)?.status?.mode ?? 'observe') !== 'observe';
  if (!wrote && !source.finalizers.includes(OUR_FINALIZER)) return;
  const live = await confirmSource(context, source);
  if (!source.deleting) await live.setStatus({}, undefined);
  await live.setFinalizer(false);
}

/** Deletes what bears the source's mark but belongs to no load balancer, unless one of `slots` is yet to use it. */
export async function sweep(pass: Pass, driver: CloudDriver, prefix: string, slots: string[]): Promise<void> {
  const { description, memory, log, metrics } = pass;
  const awaited = slots.map((slot) => markOf(prefix, slot));
  for (const leftover of await driver.findLeftovers(prefix, memory.unsureSince)) {
    if (awaited.includes(leftover.mark)) continue;
    const what = `${leftover.type} ${leftover.name}`;
    await confirmContext(pass, []);
    pass.leading.throwIfAborted();
    try {
      await driver.removeLeftover(leftover);
      log.info({ id: leftover.id, action: 'delete-leftover', change: `delete ${what}` }, 'cloud write');
      metrics.cloudWrites.inc({ cloud: description.cloud, action: 'delete-leftover' });
    } catch (error) {
      // A refusal means that somebody else uses it, which waiting will not change and must not block a deletion.
      if (!(error instanceof CloudError && error.kind === 'refused')) throw error;
      log.warn(
        { id: leftover.id, leftover: what, error: error.message, trace: error.trace },
        'cannot delete a leftover',
      );
      const message = `The ${what} (${leftover.id}) is left over; delete it by hand. ${error.message}`;
      await emit(pass.client, log, pass.source, { type: 'Warning', reason: 'Leftover', message });
    }
  }
  memory.swept = true;
}

/** Once nothing of ours is left in the cloud, or all of it is to be kept. */
export async function finish(pass: Pass): Promise<Outcome> {
  const { client, source, description } = pass;
  if (description.companions && !description.retain) await syncCompanions(client, source, []);
  await stepBack(pass, source);
  pass.log.info({ retained: description.retain }, 'let go of a source');
  return {};
}
