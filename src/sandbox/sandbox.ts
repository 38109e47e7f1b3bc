import { connect } from '../kube/connect.ts';
import { startBalancer } from './balancer.ts';
import { startControlPlane, type ControlPlane, type ControlPlaneOptions } from './control-plane.ts';
import { installCrds, readCrds } from './crds.ts';
import { PodRunner } from './pods/runner.ts';
import type { Site } from './pods/inputs.ts';
import { NAMESPACE, prepareNamespace, RELEASE, releaseArguments, type ReleaseOptions } from './release.ts';
import { run } from './run.ts';
import { startSimulator } from './simulator/server.ts';
import { STAND_IN_CRDS } from './stand-in-crds.ts';
import { waitUntil } from './wait.ts';

export interface SandboxOptions extends ControlPlaneOptions, Pick<ReleaseOptions, 'values' | 'set'> {
  /** Folders of CRDs, which replace the stand-ins of the same name. */
  crds?: string[];
  standIns?: boolean;
  simulator?: Parameters<typeof startSimulator>[0];
  /** False leaves the install to the caller. */
  install?: boolean;
  /** Hears of a pod that crashed or cannot start. The sandbox goes on, as a cluster would. */
  onPodFault?: (error: Error) => void;
}

export interface Sandbox {
  plane: ControlPlane;
  simulatorUrl: string;
  runner: PodRunner;
  /** What follows `helm install` or `helm upgrade`. */
  releaseArguments: string[];
  /** Resolves once the release's pods are ready and the webhooks are switched on. Rejects if a pod fails meanwhile. */
  settled: () => Promise<void>;
  stop: () => Promise<void>;
}

/** Starts the control plane and the simulator, and installs and runs the chart. After a failure nothing is left running. */
export async function startSandbox(options: SandboxOptions): Promise<Sandbox> {
  const { signal, standIns = true, install = true, values, set } = options;
  const crds = [...(standIns ? STAND_IN_CRDS : []), ...readCrds(options.crds ?? [])];
  const stops: (() => unknown)[] = [];
  const stop = async (): Promise<void> => {
    for (const step of stops.splice(0).reverse()) await step();
  };

  try {
    const simulator = await startSimulator(options.simulator);
    stops.push(() => simulator.close());
    const plane = await startControlPlane(options);
    stops.push(plane.stop);
    await Promise.all([prepareNamespace(plane), installCrds(plane, crds)]);

    const site = { plane, namespace: NAMESPACE, client: connect({ kubeconfig: plane.kubeconfig }).client };
    let podFault: Error | undefined;
    const runner = new PodRunner(site, (error) => {
      podFault = error;
      options.onPodFault?.(error);
    });
    stops.push(() => runner.stop());
    const service = await startBalancer(() =>
      runner.replicas().flatMap(({ ready, ports }) => (ready && ports.https ? [ports.https] : [])),
    );
    stops.push(service.close);

    const settled = (): Promise<void> => {
      podFault = undefined;
      const holds = async (): Promise<boolean> => {
        if (podFault) throw podFault;
        return (await runner.sync()) && isAdmitting(site, runner);
      };
      return waitUntil(`lbwarden is ready; see ${plane.logDir}`, holds, signal);
    };
    const release = releaseArguments(plane.stateDir, {
      simulatorUrl: simulator.url,
      servicePort: service.port,
      values,
      set,
    });
    if (install) await run(plane.bin.helm, ['install', ...release], { env: plane.env, signal });
    // It starts after the install, so that the garbage collector knows the chart's CRDs from the first moment.
    await plane.startControllerManager();
    if (install) await settled();
    return { plane, simulatorUrl: simulator.url, runner, releaseArguments: release, settled, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

interface WebhookConfiguration {
  webhooks: { matchConditions: { name: string }[] }[];
}

/** True once the webhook has switched itself on and has read the objects that its rules look up. */
async function isAdmitting({ client }: Site, runner: PodRunner): Promise<boolean> {
  const webhooks = runner.replicas('webhook');
  if (webhooks.length === 0) return true;
  for (const plural of ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations']) {
    const ref = { apiVersion: 'admissionregistration.k8s.io/v1', plural, name: RELEASE };
    const configuration = (await client.get(ref)) as WebhookConfiguration | undefined;
    const conditions = configuration?.webhooks.flatMap(({ matchConditions }) => matchConditions);
    if (!conditions || conditions.some(({ name }) => name === 'lbwarden-starting')) return false;
  }
  const metrics = await Promise.all(webhooks.map((replica) => replica.metrics()));
  return !/^lbwarden_cache_synced\{.*\} 0$/m.test(metrics.join('\n'));
}
