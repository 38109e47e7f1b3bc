// The faults of a run on real processes.
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/eventually.js';
import { samples } from '../../support/metrics.js';

/** Longer than the Lease, so that the other agent takes over meanwhile. */
const STOPPED_MS = 20_000;
/** Each of these faults costs about 20 s, and the agent should be at work for most of the run. */
const LEAST_GAP_MS = 35_000;

async function leaderOf(agents) {
  const metrics = await Promise.all(agents.map((agent) => agent.metrics()));
  return agents.find((_, index) => samples(metrics[index], 'lbwarden_leader')[0]?.value === 1);
}

/** Of the two agents, `survivor` is never killed, so that its size can be followed. `stalls` gets each time that one stood still. */
export function processFaults({ sandbox, survivor, stalls }) {
  const agents = sandbox.runner.replicas('agent');
  let under = Promise.resolve();
  let notBefore = Date.now() + LEAST_GAP_MS / 2;
  let turn = 0;

  async function stall(during) {
    const period = { from: Date.now(), to: Infinity };
    stalls.push(period);
    await during();
    period.to = Date.now();
  }

  const faults = [
    function stopLeader(leader) {
      const { pid } = leader.daemon;
      process.kill(pid, 'SIGSTOP');
      under = stall(() => sleep(STOPPED_MS).then(() => leader.daemon.pid === pid && process.kill(pid, 'SIGCONT')));
      return 'SIGSTOP of the leader past its Lease';
    },
    async function restartApiServer() {
      await stall(sandbox.plane.restartApiServer);
      await eventually(() => sandbox.settled().then(() => true));
      return 'restart of the API server';
    },
  ];

  return {
    /** Resolves once no fault is under way. */
    over: () => under,
    /** Says which fault it began, if one was due. */
    async next() {
      const leader = Date.now() >= notBefore && (await leaderOf(agents));
      if (!leader) return undefined;
      let what = 'SIGKILL of the leader';
      if (leader === survivor) what = await faults[turn++ % faults.length](leader);
      else under = leader.daemon.restart('SIGKILL');
      notBefore = Date.now() + LEAST_GAP_MS;
      return what;
    },
  };
}
