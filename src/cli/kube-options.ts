import type { Command } from 'commander';

export type { KubeOptions } from '../kube/kubeconfig.ts';

export function addKubeOptions(command: Command): Command {
  return command
    .option(
      '--kubeconfig <file>',
      "kubeconfig to use (default: $KUBECONFIG, ~/.kube/config, the pod's service account)",
    )
    .option('--context <name>', 'kubeconfig context to use');
}

/** For a command that calls `withInstalled`. */
export function addReleaseOption(command: Command): Command {
  return command
    .option('--release <name>', 'where several are installed, the release whose policy and settings to use')
    .option('--no-release', 'ignore the policy and settings of the installed release');
}
