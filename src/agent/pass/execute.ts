// Carries out the next step of each load balancer's plan.
import { CloudError, type Change, type CloudDriver } from '../../cloud/driver.ts';
import { changeText, locks } from '../planner/change-text.ts';
import { emit } from '../status/events.ts';
import { MISSING, stateOf } from '../status/verdicts.ts';
import { withoutParts, type Surveyed } from '../survey/surveyed.ts';
import { doubt, type Pass } from './context.ts';

export interface Step {
  /** The state that the load balancer was left in, if this step changed it or found it locked. */
  state?: string;
  failure?: string;
}

export function canChange(surveyed: Surveyed): boolean {
  const state = stateOf(surveyed);
  const deletes = surveyed.changes[0]?.action === 'delete-load-balancer';
  return surveyed.changes.length > 0 && (state === 'active' || state === MISSING || (deletes && state === 'failed'));
}

/**
 * Stops after the one write that locks the load balancer. A change that the cloud refuses does not hold up the rest:
 * what depends on it is refused in turn, and at a quota it is a later removal that makes room.
 */
export async function takeStep(pass: Pass, driver: CloudDriver, surveyed: Surveyed): Promise<Step> {
  const { setbacks } = pass.memory;
  const arranged = setbacks.arrange(surveyed);
  let { failure } = arranged;
  for (const change of arranged.changes) {
    try {
      const state = await apply(pass, driver, surveyed, change);
      setbacks.succeeded(surveyed, change);
      if (locks(change)) return { state, failure };
      surveyed.changes = surveyed.changes.filter((other) => other !== change);
    } catch (error) {
      if (!(error instanceof CloudError)) throw error;
      if (error.kind === 'busy') return { state: 'update_pending', failure };
      const message = setbacks.failed(surveyed, change, error);
      pass.log.warn({ action: change.action, error: message, trace: error.trace }, 'cloud write failed');
      failure ??= message;
      if (error.kind === 'unavailable' || endsPlan(change)) break;
    }
  }
  return { failure };
}

/** Without the first there is nothing to edit; without the second, closing our own rules would shut everybody out. */
function endsPlan({ action }: Change): boolean {
  return action === 'create-load-balancer' || action === 'attach-security-group';
}

async function apply(pass: Pass, driver: CloudDriver, surveyed: Surveyed, change: Change): Promise<string> {
  const { description, memory, log, metrics } = pass;
  pass.leading.throwIfAborted();
  let state = 'update_pending';
  if (change.action === 'create-load-balancer') {
    const created = await driver.create(change).catch((error: unknown) => {
      // It may exist all the same, or its security group may.
      doubt(memory);
      throw error;
    });
    surveyed.actual = withoutParts(created);
    state = 'create_pending';
  } else if (surveyed.actual) {
    if (change.action === 'delete-load-balancer') {
      state = 'delete_pending';
      doubt(memory);
    }
    await driver.edit(surveyed.actual, change);
  }
  const text = changeText(change);
  log.info(
    { loadBalancer: surveyed.name, id: surveyed.actual?.id, action: change.action, change: text },
    'cloud write',
  );
  metrics.cloudWrites.inc({ cloud: description.cloud, action: change.action });
  await emit(pass.client, log, pass.source, {
    type: 'Normal',
    reason: 'CloudWrite',
    message: `${surveyed.name}: ${text}`,
  });
  return state;
}
