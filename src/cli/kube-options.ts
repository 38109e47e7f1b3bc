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
