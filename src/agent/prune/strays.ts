// `lbwarden prune KIND/NAME`: removes from a managed source's load balancers what the agent cannot account for.
import { CloudError, type CloudDriver } from '../../cloud/driver.ts';
import type { ActualLoadBalancer } from '../../cloud/load-balancer.ts';
import type { Ref } from '../../kube/client.ts';
import type { ObjectKey } from '../../model/object.ts';
import { observeSource, poll, readSource, untilUnlocked, type CommandContext } from '../command-context.ts';
import { changeText } from '../plan/change-text.ts';
import { planStrays, type Removal, type StrayPlan } from '../plan/strays.ts';
import { isBusy, trafficOf } from '../plan/traffic.ts';
import { changePreview, type ChangePreview } from '../preview/changes.ts';
import { planInput } from '../preview/preview.ts';
import type { SyncRequest } from '../request.ts';

export interface StrayRemoval extends ChangePreview {
  /** Clients reach a healthy member through it now. */
  serving: boolean;
  /** `skipped`: it was no longer a stray, or no longer safe to remove, when its turn came. */
  result: 'planned' | 'removed' | 'skipped';
}

export interface Strays {
  source: ObjectKey;
  loadBalancers: { name: string; id?: string; changes: StrayRemoval[]; kept: string[] }[];
}

interface Reading {
  request: SyncRequest;
  driver: CloudDriver;
  plans: StrayPlan[];
}

async function readStrays(context: CommandContext, ref: Ref): Promise<Reading> {
  const { fleet, request } = await readSource(context, ref);
  if (!request) throw new Error(`lbwarden does not sync ${ref.name ?? ''}, so there is nothing to prune`);
  const { source, desired, readOnly } = request;
  const label = `${source.kind} ${source.name}`;
  if (desired.mode === 'own') {
    throw new Error(
      `${label} has no strays: lbwarden owns its load balancers, and removes all that is not in the spec`,
    );
  }
  if (desired.mode !== 'manage')
    throw new Error(`${label} is only observed; annotate it with lbwarden.dev/sync=manage first`);
  if (readOnly) throw new Error(readOnly.message);
  const { driver, observed } = await observeSource(context, fleet, request);
  return { request, driver, plans: planStrays(planInput(fleet, request, observed)) };
}

/** Writes nothing. Throws for a source that is not managed. */
export async function findStrays(context: CommandContext, ref: Ref): Promise<Strays> {
  const { request, plans } = await readStrays(context, ref);
  const problems = plans.flatMap(({ usual }) => usual.problem?.message ?? []);
  if (problems.length > 0 && problems.length === plans.length) throw new Error(problems.join('; '));
  const { kind, namespace, name } = request.source;
  const loadBalancers = plans.map(({ usual: { name, actual, problem }, removals, kept }) => ({
    name,
    id: actual?.id,
    changes: removals.map((removal): StrayRemoval => {
      return { ...changePreview(removal, actual), serving: !!actual && serves(actual, removal), result: 'planned' };
    }),
    kept: problem ? [problem.message] : kept,
  }));
  return { source: { kind, namespace, name }, loadBalancers };
}

function serves(actual: ActualLoadBalancer, removal: Removal): boolean {
  const serving = trafficOf(actual).filter(({ broken }) => !broken);
  if (removal.action === 'delete-listener') return serving.some(({ port }) => port === removal.port);
  if (removal.action === 'delete-pool' || !serving.some(({ pool }) => pool === removal.pool)) return false;
  const { target, port } = removal.member;
  const members = actual.pools.find(({ name }) => name === removal.pool)?.members ?? [];
  return members.some((it) => it.target === target && it.port === port && it.health === 'ok');
}

/** Makes the removals that `strays` lists and no others, and sets the result of each. */
export async function removeStrays(context: CommandContext, ref: Ref, strays: Strays): Promise<void> {
  for (const { name, id, changes } of strays.loadBalancers) {
    if (!id) continue;
    for (const change of changes) {
      change.result = await removeStray(context, ref, { id, name }, change.description);
      context.progress(`${name}: ${change.description}: ${change.result}`);
    }
  }
}

/** The source, its machines and the load balancer are read again after every lock, and the planner is asked again. */
function removeStray(
  context: CommandContext,
  ref: Ref,
  target: { id: string; name: string },
  description: string,
): Promise<StrayRemoval['result']> {
  let sent = false;
  return poll(context, `"${description}" on load balancer ${target.name}`, async () => {
    const { driver, plans } = await readStrays(context, ref);
    const plan = plans.find(({ usual }) => usual.actual?.id === target.id);
    const actual = plan?.usual.actual;
    if (actual && isBusy(actual.state)) {
      await untilUnlocked(context, driver, target);
      return undefined;
    }
    if (actual?.state === 'failed') throw new Error(`load balancer ${target.name} has failed and accepts no changes`);
    const removal = plan?.removals.find((it) => changeText(it) === description);
    // A write whose reply was lost may have taken effect.
    if (!actual || !removal) return sent ? 'removed' : 'skipped';
    await driver.edit(actual, removal).catch((error: unknown) => {
      sent ||= error instanceof CloudError && error.kind === 'unavailable';
      throw error;
    });
    sent = true;
    await untilUnlocked(context, driver, target);
    return 'removed';
  });
}
