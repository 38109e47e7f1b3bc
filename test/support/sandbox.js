import { clientEnvironment } from '../../src/sandbox/env-file.ts';
import { CLI } from '../../src/sandbox/package-root.ts';
import { attempt, run } from '../../src/sandbox/run.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { allowTime, forTests } from './control-plane.js';
import { scratchFolder } from './scratch.js';
import { simulatorControls } from './simulator-controls.js';

/**
 * The whole sandbox, which stops with the test `t`. It takes the options of `startSandbox` (`values`, `set`, `crds`,
 * `standIns`, `simulator`, `install`) and gives all that control-plane.js does. The pods run the built dist/.
 *
 * The simulator and the webhook's Service live in the test's process, so never block it with `spawnSync`.
 */
export async function sandbox(t, options = {}) {
  allowTime(t);
  const started = await startSandbox({ dir: scratchFolder(), ...options });
  t.teardown(async () => {
    // The sandbox kills its pods, and a process writes its coverage only when it ends by itself.
    if (process.env.NODE_V8_COVERAGE) await Promise.all(started.runner.replicas().map(({ daemon }) => daemon.stop()));
    await started.stop();
  });
  const { plane, runner, simulatorUrl, releaseArguments, settled } = started;
  const env = () => ({ ...plane.env, ...clientEnvironment(started) });

  return {
    ...forTests(t, plane),
    simulatorUrl,
    releaseArguments,
    settled,
    /** One of the simulator's controls, as in `simulator('GET', '/sim/requests')`. */
    simulator: simulatorControls(simulatorUrl),
    /** Each has `name`, `metrics()`, and `daemon` with `log()`, `stop('SIGKILL')`, `start()` and `restart(signal)`. */
    agents: () => runner.replicas('agent'),
    webhooks: () => runner.replicas('webhook'),
    /** Runs the built command against the sandbox, and resolves to `{ok, stdout, stderr}`. */
    lbwarden: (args, input) => attempt(process.execPath, [CLI, ...args], { env: env(), input }),
    /** `helm upgrade` with more `--set` pairs, then a wait for the new pods. */
    async upgrade(...set) {
      const flags = set.map((pair) => `--set=${pair}`);
      await run(plane.bin.helm, ['upgrade', ...releaseArguments, ...flags], { env: plane.env });
      await settled();
    },
  };
}
