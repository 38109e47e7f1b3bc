import type { KubeObject } from '../model/object.ts';

const INFRASTRUCTURE = 'infrastructure.cluster.x-k8s.io';

/** Group, kinds, and served versions with the stored one last, as in each project's newest source. */
const UPSTREAM: [group: string, kinds: string[], versions: string[]][] = [
  ['cluster.x-k8s.io', ['Cluster', 'Machine'], ['v1beta1', 'v1beta2']],
  ['hypershift.openshift.io', ['HostedCluster', 'HostedControlPlane'], ['v1beta1']],
  [INFRASTRUCTURE, ['AWSCluster', 'AWSClusterTemplate', 'AWSMachine', 'AWSMachineTemplate'], ['v1beta2']],
  [INFRASTRUCTURE, ['IBMVPCCluster', 'IBMVPCMachine', 'IBMVPCMachineTemplate'], ['v1beta1', 'v1beta2']],
  [INFRASTRUCTURE, ['IBMVPCClusterTemplate'], ['v1beta2']],
  [
    INFRASTRUCTURE,
    ['IBMPowerVSCluster', 'IBMPowerVSClusterTemplate', 'IBMPowerVSMachine', 'IBMPowerVSMachineTemplate'],
    ['v1beta2', 'v1beta3'],
  ],
];

const SHORT_NAMES: Record<string, string[]> = { HostedCluster: ['hc'], HostedControlPlane: ['hcp'] };

/** CRDs with upstream's names and versions that accept any content: they neither validate, default nor prune. */
export const STAND_IN_CRDS: KubeObject[] = UPSTREAM.flatMap(([group, kinds, versions]) =>
  kinds.map((kind) => standIn(group, kind, versions)),
);

export function standIn(group: string, kind: string, versions: string[]): KubeObject {
  const plural = `${kind.toLowerCase()}s`;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural, shortNames: SHORT_NAMES[kind] },
      versions: versions.map((name) => ({
        name,
        served: true,
        storage: name === versions.at(-1),
        subresources: kind.endsWith('ClusterTemplate') ? {} : { status: {} },
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      })),
    },
  };
}
