// Carries out an adoption. Every step can be repeated, so a command that was interrupted is simply run again.
//
//   1. An annotation keeps the agent from creating a load balancer meanwhile.
//   2. The mark is attached, on a fresh assessment.
//   3. The id is recorded in the LoadBalancerSync, and the agent is woken.
//   4. With --replace, the load balancer that the agent had built is deleted.
import { hasStatus, type Ref } from '../../kube/client.ts';
import { ADOPTED_AT, AWAIT_ADOPTION } from '../../model/names.ts';
import { awaitsAdoption, isReleased } from '../../model/switches.ts';
import { SYNC_API_VERSION, SYNC_KIND, syncName } from '../../model/sync.ts';
import { poll, untilUnlocked, type CommandContext } from '../command-context.ts';
import { isBusy } from '../plan/traffic.ts';
import { assess, withRecord, type Adoption, type AdoptOptions } from './assess.ts';

/** A running agent needs one reconcile. Past this, it is taken not to run. */
const AGENT_WAIT_MS = 30_000;
/** A wake-up makes a reconcile in progress start again, so the time between two of them doubles. */
const FIRST_WAKE_MS = 2000;

export function refusalError({ actual, refusals, risks }: Adoption): Error {
  const flag = refusals.every((it) => risks.includes(it)) ? ['To accept that, pass --allow-traffic-changes'] : [];
  return new Error(
    [`cannot adopt load balancer ${actual.name}:`, ...[...refusals, ...flag].map((it) => `  ${it}`)].join('\n'),
  );
}

/** Resolves to whether the agent has taken the load balancer up. If it has not, it does so when it next runs. */
export async function adopt(
  context: CommandContext,
  ref: Ref,
  options: AdoptOptions,
  first: Adoption,
): Promise<boolean> {
  const annotate = (annotations: object): Promise<unknown> => context.client.patch(ref, { metadata: { annotations } });
  const fresh = async (): Promise<Adoption> => {
    const adoption = await assess(context, ref, options);
    if (adoption.refusals.length > 0) throw refusalError(adoption);
    return adoption;
  };
  const addsHold = first.marking !== undefined && !awaitsAdoption(first.request.source);
  if (addsHold) {
    await annotate({ [AWAIT_ADOPTION]: 'true' });
    context.progress(`set the annotation ${AWAIT_ADOPTION}, so that the agent creates no load balancer meanwhile`);
  }

  const adoption = await attachMark(context, fresh);
  const isTakenUp = await handOver(context, adoption, (time) => annotate({ [ADOPTED_AT]: time }));
  if (adoption.replaced?.change) {
    if (!isTakenUp) {
      const { name } = adoption.replaced.actual;
      throw new Error(
        `the mark is attached, but no agent has answered, so ${name} stays; run the command again once one runs`,
      );
    }
    await deleteReplaced(context, fresh);
  }
  if (addsHold && isTakenUp) {
    await annotate({ [AWAIT_ADOPTION]: null });
    context.progress(`removed the annotation ${AWAIT_ADOPTION}`);
  }
  return isTakenUp;
}

function attachMark(context: CommandContext, fresh: () => Promise<Adoption>): Promise<Adoption> {
  return poll(context, 'the mark to be attached', async () => {
    const adoption = await fresh();
    const { driver, actual, marking, replaced } = adoption;
    if (!marking) return adoption;
    if (!isBusy(actual.state)) {
      if (!driver.adoption) throw new Error('a load balancer in this cloud cannot be adopted');
      await driver.adoption.attachMark(actual, marking, replaced?.actual.id);
      context.progress(`${actual.name}: attached security group ${marking.mark}`);
    }
    // Once the mark shows, the agent may take one lock after another, so the end of a lock is not waited for.
    await poll(context, `load balancer ${actual.name} to be unlocked`, async () => {
      const now = await driver.get(actual.id);
      return now && isBusy(now.state) && !now.marks.includes(marking.mark) ? undefined : true;
    });
    return undefined;
  });
}

/** A reconcile that began earlier may overwrite the record, so it is written until the agent shows the id in its status. */
function handOver(
  context: CommandContext,
  adoption: Adoption,
  wake: (time: string) => Promise<unknown>,
): Promise<boolean> {
  const { client, clock, timeoutMs } = context;
  const { fleet, request, actual } = adoption;
  const { source } = request;
  const ref = {
    apiVersion: SYNC_API_VERSION,
    plural: SYNC_KIND.plural,
    namespace: source.namespace,
    name: syncName(source),
  };
  const began = clock.now();
  let wakeAt = began;
  return poll(context, 'the agent', async () => {
    const stored = await client.get(ref);
    if (stored) fleet.syncs.put(stored);
    const sync = fleet.syncs.get(source);
    if ([sync?.spec, sync?.status].every((part) => part?.loadBalancers?.some(({ id }) => id === actual.id)))
      return true;
    const now = clock.now();
    if (now >= wakeAt) {
      try {
        await fleet.syncs.saveManaged(source, withRecord(fleet.syncs.managedBy(source), adoption));
      } catch (error) {
        if (hasStatus(error, 409)) return undefined;
        throw error;
      }
      await wake(new Date(now).toISOString());
      wakeAt = now + Math.max(FIRST_WAKE_MS, now - began);
    }
    return isReleased(source) || now - began >= Math.min(AGENT_WAIT_MS, timeoutMs) ? false : undefined;
  });
}

/** It waits until the source no longer shows the old host name, as external-dns publishes what the source shows. */
async function deleteReplaced(context: CommandContext, fresh: () => Promise<Adoption>): Promise<void> {
  await poll(context, 'the source to show the adopted host name', async () => {
    const { driver, request, replaced } = await fresh();
    if (!replaced?.change) return true;
    const { actual, change } = replaced;
    if (request.desired.hostname === actual.hostname) return undefined;
    if (isBusy(actual.state)) {
      await untilUnlocked(context, driver, actual);
      return undefined;
    }
    await driver.edit(actual, change);
    context.progress(`${actual.name}: deletion begun`);
    return true;
  });
}
