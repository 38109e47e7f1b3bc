// The same steps and oracle on the sandbox: a real API server, the chart, the webhook and two agents.
import { setTimeout as sleep } from 'node:timers/promises';
import { systemClock as clock } from '../../../src/runtime/clock.ts';
import { startSandbox } from '../../../src/sandbox/sandbox.ts';
import { startSimulator } from '../../../src/sandbox/simulator/server.ts';
import { connectApi } from '../../support/api.js';
import { addNetwork } from '../model/network.js';
import { INSTALLATION } from '../model/objects.js';
import { reconcileBegan } from '../oracle/race-window.js';
import { Recorder } from '../oracle/recorder.js';
import { seeded } from '../random.js';
import { stopFaults, createWorld, expectOutageReported, settle, takeSteps, Violation } from '../scenario.js';
import { changeCloudFaults } from '../steps/cloud-faults.js';
import { processFaults } from './faults.js';
import { mirror } from './mirror.js';
import { trendOf, usageOf } from './usage.js';

/** How much faster than IBM's the simulator's locks and the steps run. */
const SPEED = 200;
/** A reconcile on a busy machine takes less than this. It stands for the window in which the oracle allows a race. */
const RECONCILE_MS = 5000;
/** A call that hangs holds its source for 90 real seconds, so it is far rarer here. */
const HANG_RATE = 0.0002;
const SAMPLE_MS = 2000;
/** Several resyncs. */
const QUIET_MS = 15_000;
/** The agent's longest retry, and a hung call. */
const MOST_MS = 420_000;

async function kubernetesWrites(api) {
  const { body } = await api.request('GET', '/metrics');
  const lines =
    body.match(
      /^apiserver_request_total\{.*resource="(ibm|loadbalancersyncs|events|services|hosted|networkpolicies).*verb="(POST|PUT|PATCH|DELETE)".*$/gm,
    ) ?? [];
  return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

/** Resolves to `{failure, lines, taken, writes, trends}`. Logs go to `dir`. */
export async function runProcesses({ seed, seconds, dir }) {
  const cloud = await startSimulator({
    seed,
    lockMs: 60_000 / SPEED,
    tokenLifeSeconds: 60,
    quotas: { loadBalancers: 500, securityGroups: 1000 },
  });
  addNetwork(cloud.simulator);
  const urls = { iam: cloud.url, vpc: `${cloud.url}/v1`, resourceManager: cloud.url };
  const crashes = [];
  const values = { installation: INSTALLATION, agent: { replicas: 2, ibm: { urls } } };
  try {
    const sandbox = await startSandbox({ dir, values, onPodFault: ({ message }) => crashes.push(message) });
    const api = connectApi(sandbox.plane);
    try {
      return await run({ seed, seconds, sandbox, api, crashes, simulator: cloud.simulator });
    } finally {
      api.close();
      await sandbox.stop();
    }
  } finally {
    await cloud.close();
  }
}

/** By its log, as a stopped process answers no call. */
function leads({ daemon }) {
  const log = daemon.log();
  return log.lastIndexOf('became leader') > log.lastIndexOf('lost the Lease');
}

async function run({ seed, seconds, sandbox, api, crashes, simulator }) {
  const lines = [];
  const note = (line) => lines.push(`${new Date().toISOString().slice(11, 23)} ${line}`);
  const random = seeded(seed);
  const recorder = new Recorder(simulator, clock, note);
  const stalls = [];
  simulator.handle = (request) => {
    const since = reconcileBegan(clock.now(), RECONCILE_MS, stalls);
    return recorder.agentCall(request, { since, late: since < clock.now() - 2 * RECONCILE_MS });
  };

  const [[survivor], [webhook]] = ['agent', 'webhook'].map((component) => sandbox.runner.replicas(component));
  const usage = { agent: [], webhook: [] };
  const pids = { agent: survivor.daemon.pid, webhook: webhook.daemon.pid };
  const faults = processFaults({ sandbox, survivor, stalls });
  const seen = mirror(api, recorder);
  let [sampledAt, resting] = [0, false];
  async function refresh() {
    const crash = crashes.find((message) => message.includes(' ended '));
    if (crash) throw new Violation(crash);
    await seen.refresh();
    if (resting) recorder.agentWrites.kubernetes = await kubernetesWrites(api);
    if (resting || Date.now() < sampledAt + SAMPLE_MS) return;
    sampledAt = Date.now();
    usage.webhook.push(usageOf(pids.webhook));
    // A standby has no watches and no caches, so its size says nothing about a leader's.
    if (leads(survivor)) usage.agent.push(usageOf(pids.agent));
    const fault = await faults.next();
    if (fault) world.took(fault, 'begun');
  }
  const world = createWorld({
    random,
    recorder,
    clock,
    note,
    refresh,
    hasControllerManager: true,
    api: seen.api,
    schema: 'ibm-main',
    mostSources: 8,
    emphases: [1],
    sleep: (ms) => sleep(ms / SPEED),
  });

  let failure;
  try {
    const end = Date.now() + seconds * 1000;
    await takeSteps(
      world,
      { "change the cloud's faults": [4, changeCloudFaults({ hang: HANG_RATE })] },
      () => Date.now() < end,
    );
    resting = true;
    await stopFaults(world);
    await settle(world, { quietMs: QUIET_MS, mostMs: MOST_MS });
    await expectOutageReported(world, QUIET_MS);
  } catch (error) {
    failure = error instanceof Violation ? error.message : error.stack;
  }
  await faults.over();
  const trends = Object.fromEntries(Object.entries(usage).map(([name, samples]) => [name, trendOf(samples)]));
  return { failure, lines, trends, taken: world.taken, writes: recorder.agentWrites.cloud };
}
