// What `lbwarden plan` prints is what the agent then does.
import { stopFaults, takeSteps, Violation, wait, waitUntilNone } from '../scenario.js';

const STEPS = 12;
/** By then nothing changes by the passing of time alone, such as the grace period of a NotReady Node. */
const STILL_MS = 330_000;
/** Time for the other controllers to finish what the steps began. */
const CONTROLLERS_MS = 240_000;

/** `from` without one occurrence of each of `others`. */
function without(from, others) {
  return others.reduce((rest, text) => rest.toSpliced(rest.indexOf(text), Number(rest.includes(text))), from);
}

/**
 * Health is an input of the planner, and the agent plans again after each write, which may reorder what is left. A plan
 * assumes that health stays as it is and that new members turn healthy. Where the first comes false, because the plan
 * opens a path or changes a health check, only its first change counts. Where the second does, only its first stage.
 */
function loadBalancerDifferences({ id, name, changes }, made, clouds) {
  const allHealthyIn = ({ load_balancers: all }) =>
    all
      .filter((it) => (id ? it.id === id : it.name === name))
      .every(({ pools }) => pools.every(({ members }) => members.every(({ health }) => health === 'ok')));
  // The API server chooses the node ports that are new, and the agent goes on with other changes until it has.
  const hasNewPorts = changes.some(({ description }) => description.includes('<new>'));
  const plain = (text) => (hasNewPorts ? text.replaceAll(/<new>|\b3\d{4}\b/g, 'PORT') : text);
  const printed = changes.map(({ description }) => plain(description));
  const done = made.filter(({ loadBalancer }) => loadBalancer === name).map(({ change }) => plain(change));
  const allHealthy = allHealthyIn(clouds.after);
  const promised = printed.filter((_, index) => allHealthy || changes[index].stage === 1);
  const changesChecks = changes.some(
    ({ action, description }) => action === 'update-pool' || /^add .* outbound/.test(description),
  );
  const changesHealth = changesChecks && !(allHealthy && allHealthyIn(clouds.before));
  const agrees =
    (hasNewPorts || done[0] === printed[0]) &&
    (changesHealth || without(promised, done).length + without(done, printed).length === 0);
  return agrees ? [] : [`${name}:\n  plan printed: ${printed.join('; ')}\n  the agent made: ${done.join('; ')}`];
}

function differences({ held, loadBalancers, leftovers }, made, clouds) {
  if (held.length > 0 && made.length === 0) return [];
  const unplanned = made.filter(
    ({ action, loadBalancer }) =>
      action !== 'delete-leftover' && !loadBalancers.some(({ name }) => name === loadBalancer),
  );
  return [
    ...loadBalancers.flatMap((it) => loadBalancerDifferences(it, made, clouds)),
    ...unplanned.map(({ change, loadBalancer }) => `plan did not list ${loadBalancer}: ${change}`),
    ...without(
      leftovers,
      made.map(({ change }) => change),
    ).map((text) => `the agent did not ${text}`),
  ];
}

/** Takes steps while no agent runs, and plans. Then an agent starts, with no other controller at work. */
export async function expectPlanCarriedOut(world, agents, mostMs) {
  const { recorder, clock } = world;
  const locked = () => recorder.cloud().load_balancers.filter(({ provisioning_status: state }) => state !== 'active');
  agents.stop();
  await takeSteps(world, {}, (count) => count < STEPS);
  await stopFaults(world);
  await wait(world, CONTROLLERS_MS, true);
  await world.sleep(STILL_MS);

  const writesBefore = JSON.stringify(recorder.agentWrites);
  const { sources } = await agents.plan();
  if (JSON.stringify(recorder.agentWrites) !== writesBefore) throw new Violation('plan writes');
  world.planned = sources.flatMap(({ loadBalancers }) => loadBalancers.flatMap(({ changes }) => changes)).length;
  world.note(`plan prints ${world.planned} changes`);

  const before = recorder.cloud();
  agents.made.length = 0;
  agents.start();
  let [busyAt, writes] = [clock.now(), recorder.agentWrites.cloud];
  const unfinished = () => {
    if (locked().length > 0 || writes !== recorder.agentWrites.cloud)
      [busyAt, writes] = [clock.now(), recorder.agentWrites.cloud];
    // A new leader leaves drift that it has not seen to the resync.
    return clock.now() - busyAt < STILL_MS ? ['The agent keeps writing'] : [];
  };
  await waitUntilNone(world, unfinished, { mostMs, what: 'It does not come to rest' });

  const found = sources.flatMap((source) => {
    const key = `${source.kind}/${source.namespace}/${source.name}`;
    return differences(
      source,
      agents.made.filter((it) => it.key === key),
      { before, after: recorder.cloud() },
    ).map((text) => `${key} ${text}`);
  });
  if (found.length > 0) throw new Violation(`The agent does not do what plan printed:\n${found.join('\n')}`);
}
