import { SYNC_KIND } from './sync.ts';

export interface Kind {
  group: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  /** Built-in kinds only. A custom kind is read through whichever version is stored. */
  version?: string;
  /** Set where only objects of these names matter, so that a watch can leave out the rest. */
  names?: readonly string[];
}

const INFRASTRUCTURE = 'infrastructure.cluster.x-k8s.io';

function kindOf(group: string, kind: string, rest?: Partial<Kind>): Kind {
  return { group, kind, plural: `${kind.toLowerCase()}s`, namespaced: true, ...rest };
}

export const ROUTER = 'router';
export const CONFIG_OPERATOR = 'hosted-cluster-config-operator';

/** Every kind of a management cluster that we evaluate or read as context. */
export const KINDS = {
  IBMPowerVSCluster: kindOf(INFRASTRUCTURE, 'IBMPowerVSCluster'),
  IBMPowerVSClusterTemplate: kindOf(INFRASTRUCTURE, 'IBMPowerVSClusterTemplate'),
  IBMPowerVSMachine: kindOf(INFRASTRUCTURE, 'IBMPowerVSMachine'),
  IBMPowerVSMachineTemplate: kindOf(INFRASTRUCTURE, 'IBMPowerVSMachineTemplate'),
  IBMVPCCluster: kindOf(INFRASTRUCTURE, 'IBMVPCCluster'),
  IBMVPCClusterTemplate: kindOf(INFRASTRUCTURE, 'IBMVPCClusterTemplate'),
  IBMVPCMachine: kindOf(INFRASTRUCTURE, 'IBMVPCMachine'),
  IBMVPCMachineTemplate: kindOf(INFRASTRUCTURE, 'IBMVPCMachineTemplate'),
  AWSCluster: kindOf(INFRASTRUCTURE, 'AWSCluster'),
  AWSClusterTemplate: kindOf(INFRASTRUCTURE, 'AWSClusterTemplate'),
  AWSMachine: kindOf(INFRASTRUCTURE, 'AWSMachine'),
  AWSMachineTemplate: kindOf(INFRASTRUCTURE, 'AWSMachineTemplate'),
  Cluster: kindOf('cluster.x-k8s.io', 'Cluster'),
  Machine: kindOf('cluster.x-k8s.io', 'Machine'),
  HostedCluster: kindOf('hypershift.openshift.io', 'HostedCluster'),
  HostedControlPlane: kindOf('hypershift.openshift.io', 'HostedControlPlane'),
  Service: kindOf('', 'Service', { version: 'v1' }),
  Node: kindOf('', 'Node', { version: 'v1', namespaced: false }),
  Deployment: kindOf('apps', 'Deployment', { version: 'v1', names: [ROUTER, CONFIG_OPERATOR] }),
} satisfies Record<string, Kind>;

/** It lives in a hosted cluster, so only an exported file can show it. */
export const KONNECTIVITY_AGENT = kindOf('apps', 'DaemonSet', { version: 'v1', names: ['konnectivity-agent'] });

/** Only the agent reads it, to learn which nodes run a Service's pods. */
export const ENDPOINT_SLICE = kindOf('discovery.k8s.io', 'EndpointSlice', { version: 'v1' });

/** Only `--cloud` reads it as an input. */
const LOAD_BALANCER_SYNC = kindOf(SYNC_KIND.group, SYNC_KIND.kind);

export type KindName = keyof typeof KINDS | 'DaemonSet' | 'EndpointSlice' | 'LoadBalancerSync';

export function isTemplate(kind: string): boolean {
  return kind.endsWith('Template');
}

const BY_NAME = new Map(
  [...Object.values(KINDS), KONNECTIVITY_AGENT, ENDPOINT_SLICE, LOAD_BALANCER_SYNC].map((kind) => [kind.kind, kind]),
);

/** Undefined for a kind that we do not know, or one that only shares its name, such as Knative's Service. */
export function findKind(apiVersion: string, name: string): Kind | undefined {
  const kind = BY_NAME.get(name);
  const groupLength = Math.max(apiVersion.indexOf('/'), 0);
  return kind?.group.length === groupLength && apiVersion.startsWith(kind.group) ? kind : undefined;
}
