// What `adopt` and `prune` share: a fresh read of one source, and waiting for the cloud.
import { CloudError, type CloudDriver } from '../cloud/driver.ts';
import type { LoadBalancerInfo } from '../cloud/load-balancer.ts';
import type { KubeClient, Ref } from '../kube/client.ts';
import { read } from '../model/read.ts';
import { sleep, type Clock } from '../runtime/clock.ts';
import { driverFor, type Clouds } from './clouds.ts';
import { observe, type Observed } from './observe/observe.ts';
import { isBusy } from './plan/traffic.ts';
import { readFleetFor, type Fleet } from './preview/fleet.ts';
import type { RequestSettings, SyncRequest } from './request.ts';
import { pollInterval } from './requeue.ts';

export interface CommandContext {
  client: KubeClient;
  clouds: Clouds;
  settings: RequestSettings;
  clock: Clock;
  /** The longest wait for any one step. */
  timeoutMs: number;
  /** Told of each write once it is made. */
  progress: (text: string) => void;
}

/** The request is absent for an object that the agent leaves alone. Throws if there is no such object. */
export async function readSource(context: CommandContext, ref: Ref): Promise<{ fleet: Fleet; request?: SyncRequest }> {
  const { client, settings, clock } = context;
  const object = await client.get(ref);
  if (!object) throw new Error(`${ref.plural}/${ref.name ?? ''} no longer exists`);
  const resource = read(object);
  const fleet = await readFleetFor(client, settings, clock.now(), { objects: resource ? [resource] : [] });
  return { fleet, request: fleet.requests.find(({ source }) => source === resource) };
}

/** Throws where the agent would not call the cloud either. */
export async function observeSource(
  { clouds }: CommandContext,
  { claims, readAt }: Fleet,
  request: SyncRequest,
): Promise<{ driver: CloudDriver; observed: Observed }> {
  const { source, desired } = request;
  const label = `${source.kind} ${source.name}`;
  if (source.deleting) throw new Error(`${label} is being deleted`);
  if (desired.paused) throw new Error(`the cloud is left alone while ${label} is paused: ${desired.paused.message}`);
  if (desired.errors.length > 0) throw new Error(`${label} cannot be synced: ${desired.errors.join('; ')}`);
  const driver = driverFor(clouds, desired);
  if ('reason' in driver) throw new Error(driver.message);
  const search = { wholeRegion: true, listedAfter: readAt - 1, now: readAt };
  return { driver, observed: await observe(driver, request, claims, search) };
}

/**
 * Calls `attempt` until it gives a value. A lock or an unanswered call leads to another attempt, so each attempt must
 * read before it writes. `what` completes "timed out waiting for".
 */
export async function poll<T>(
  { clock, timeoutMs }: CommandContext,
  what: string,
  attempt: () => Promise<T | undefined>,
): Promise<T> {
  const began = clock.now();
  for (;;) {
    let cause = '';
    try {
      const result = await attempt();
      if (result !== undefined) return result;
    } catch (error) {
      if (!(error instanceof CloudError) || error.kind === 'refused' || isDenied(error)) throw error;
      cause = ` (${error.message})`;
    }
    const waited = clock.now() - began;
    if (waited >= timeoutMs) throw new Error(`timed out waiting for ${what}${cause}; run the command again to go on`);
    await sleep(clock, pollInterval(waited));
  }
}

/** The agent tries again after these, as its credentials may be replaced. A command's never are. */
function isDenied({ status, lasting }: CloudError): boolean {
  return lasting === true || status === 401 || status === 403;
}

/** Resolves once the load balancer takes writes, has failed or is gone. */
export async function untilUnlocked(
  context: CommandContext,
  driver: CloudDriver,
  { id, name }: Pick<LoadBalancerInfo, 'id' | 'name'>,
): Promise<void> {
  await poll(context, `load balancer ${name} to be unlocked`, async () => {
    const now = await driver.get(id);
    return now && isBusy(now.state) ? undefined : true;
  });
}
