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

export async function readObservations(
  inputs: FileInputs | ClusterInputs,
  release: ReleaseLocation | undefined,
): Promise<Observations> {
  const { fileObservations, readLiveObservations } = await import('../audit/observations.ts');
  return inputs.from === 'files' ? fileObservations(inputs) : readLiveObservations(inputs, release, systemClock);
}
