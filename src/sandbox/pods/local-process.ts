import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { CLI } from '../package-root.ts';
import { assertConfined } from './confinement.ts';
import { PodInputs, type Site, type Strings } from './inputs.ts';
import type { PodSpec } from './spec.ts';
import { writeVolume } from './volume.ts';

/** A pod's container as a process of this machine's Node. */
export interface LocalProcess {
  args: string[];
  env: Strings;
  refreshVolumes: () => Promise<void>;
}

/** Puts the pod's volumes in a folder, and points its arguments and environment there and at its service account. */
export async function localProcess(site: Site, name: string, spec: PodSpec): Promise<LocalProcess> {
  const { plane, namespace } = site;
  const [container] = spec.containers;
  const { command, args = [], volumeMounts = [] } = container;
  const inputs = new PodInputs(site, name, spec);
  const env = await inputs.environment(container);
  assertConfined(args, env);
  if (command && command[0] !== 'node') throw new Error(`the sandbox cannot run ${command.join(' ')}`);

  const home = join(plane.stateDir, 'pods', name);
  const kubeconfig = join(home, 'kubeconfig');
  mkdirSync(home, { recursive: true });
  plane.writeKubeconfig(kubeconfig, await inputs.token(), namespace);
  const refreshVolumes = async (): Promise<void> => {
    for (const volume of spec.volumes ?? []) writeVolume(join(home, volume.name), await inputs.files(volume));
  };
  await refreshVolumes();

  const localPaths = (text: string): string => {
    const mount = volumeMounts.find(({ mountPath }) => `${text}/`.includes(`${mountPath}/`));
    return mount ? text.replace(mount.mountPath, () => join(home, mount.name)) : text;
  };
  const apiServer = new URL(plane.url);
  return {
    // The image's entry point is the lbwarden command.
    args: [...(command?.slice(1) ?? [CLI]), ...args.map(localPaths)],
    env: {
      ...Object.fromEntries(Object.entries(env).map(([key, value]) => [key, localPaths(value)])),
      HOME: home,
      HOSTNAME: name,
      KUBECONFIG: kubeconfig,
      KUBERNETES_SERVICE_HOST: apiServer.hostname,
      KUBERNETES_SERVICE_PORT: apiServer.port,
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    refreshVolumes,
  };
}
