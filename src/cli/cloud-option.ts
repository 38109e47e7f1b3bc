// `--cloud`, as `audit` and `exposure` take it.
import type { Command } from 'commander';
import type { ClusterInputs } from '../audit/audit-cluster.ts';
import type { FileInputs } from '../audit/read-files.ts';
import type { ReleaseLocation } from '../kube/release.ts';
import type { Observations } from '../rules/cloud/view.ts';
import { systemClock } from '../runtime/clock.ts';

export interface CloudOption {
  cloud?: boolean;
}

export function addCloudOption(command: Command): Command {
  return command.option(
    '--cloud',
    'add what the agent has observed, from the LoadBalancerSyncs in the cluster or the files',
  );
}

/** Files bring their LoadBalancerSyncs with them. A live cluster's are listed now. */
export async function readObservations(
  inputs: FileInputs | ClusterInputs,
  release: ReleaseLocation | undefined,
): Promise<Observations> {
  if (inputs.from === 'files') return { inventory: inputs.current.inventory };
  return (await import('../audit/live-observations.ts')).readLiveObservations(inputs, release, systemClock);
}
