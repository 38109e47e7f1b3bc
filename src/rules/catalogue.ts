import { KINDS, type Kind, type KindName } from '../model/kinds.ts';
import { AWS_ENDPOINT_RULES } from './aws/endpoint.ts';
import { AWS_LISTENER_RULES } from './aws/listeners.ts';
import { AWS_LOAD_BALANCER_RULES } from './aws/load-balancers.ts';
import { AWS_SECURITY_GROUP_RULES } from './aws/security-groups.ts';
import { CLOUD_RULES } from './cloud/observed.ts';
import { NODE_PORT_RULES } from './hypershift/node-ports.ts';
import { PUBLISHING_RULES } from './hypershift/publishing.ts';
import { ROUTE_RULES, WORKLOAD_RULES } from './hypershift/route.ts';
import { ROUTER_RULES } from './hypershift/router.ts';
import { EDIT_RULES } from './ibm/edits.ts';
import { ENTRY_RULES } from './ibm/entries.ts';
import { LISTENER_RULES } from './ibm/listeners.ts';
import { NAME_RULES } from './ibm/names.ts';
import { OWNERSHIP_RULES } from './ibm/ownership.ts';
import { POOL_RULES } from './ibm/pools.ts';
import { IBM_ENDPOINT_RULES } from './ibm/endpoint.ts';
import { PROTOCOL_DEFAULT } from './ibm/protocol-default.ts';
import { SELECTOR_RULES } from './ibm/selectors.ts';
import { POWERVS_KINDS, VPC_KINDS } from './ibm/subject.ts';
import { MEMBERSHIP_RULES } from './machines/memberships.ts';
import { NODE_RULES } from './machines/nodes.ts';
import { OWNED_CLUSTER_MACHINE_RULES } from './machines/owned-cluster.ts';
import { MACHINE_KINDS, MACHINE_TEMPLATE_KINDS, PROVIDER_ID_RULES } from './machines/provider-ids.ts';
import { REPOSITORY_RULES } from './repository.ts';
import type { Rule, RuleDefinition } from './rule.ts';
import { SECURITY_GROUP_RULES } from './security-groups.ts';
import { ANNOTATION_RULES } from './services/annotations.ts';
import { CONFLICT_RULES } from './services/conflicts.ts';
import { SERVICE_EDIT_RULES } from './services/edits.ts';
import { MISSPELT_RULE } from './services/misspelt.ts';
import { PORT_RULES } from './services/ports.ts';
import { SWITCH_RULES } from './switches.ts';

export type { Rule };

const IBM = [...POWERVS_KINDS, ...VPC_KINDS];
const AWS = ['AWSCluster', 'AWSClusterTemplate'] as const;
const HOSTED = ['HostedCluster', 'HostedControlPlane'] as const;
const SOURCES = ['IBMPowerVSCluster', 'IBMVPCCluster', 'AWSCluster', ...HOSTED, 'Service'] as const;

/** `kinds` decides which objects the rules receive, so it must match the subject type that they take. */
function family(name: string, kinds: readonly KindName[], ...groups: RuleDefinition[][]): Rule[] {
  return groups.flat().map((rule) => ({ family: name, when: 'state', kinds, unsafe: false, ...rule }));
}

export const RULES: readonly Rule[] = [
  ...family('IBM selectors', IBM, SELECTOR_RULES),
  ...family('IBM listeners and pools', IBM, LISTENER_RULES, [PROTOCOL_DEFAULT], POOL_RULES),
  ...family('IBM load balancers', IBM, ENTRY_RULES, NAME_RULES, EDIT_RULES, IBM_ENDPOINT_RULES, OWNERSHIP_RULES),
  ...family('Pool memberships', ['IBMVPCMachine', 'IBMVPCMachineTemplate'], MEMBERSHIP_RULES),
  ...family('Machines of owned clusters', [], OWNED_CLUSTER_MACHINE_RULES),
  ...family('Provider IDs', [...MACHINE_KINDS, ...MACHINE_TEMPLATE_KINDS, 'Node'], PROVIDER_ID_RULES),
  ...family('Provider IDs', ['Machine'], NODE_RULES),
  ...family('HyperShift publishing', HOSTED, PUBLISHING_RULES, ROUTE_RULES, WORKLOAD_RULES),
  ...family('HyperShift Services', ['Service'], NODE_PORT_RULES),
  ...family('HyperShift Services', ['Service', 'Deployment'], ROUTER_RULES),
  ...family(
    'LoadBalancer Services',
    ['Service'],
    [MISSPELT_RULE],
    ANNOTATION_RULES,
    CONFLICT_RULES,
    PORT_RULES,
    SERVICE_EDIT_RULES,
  ),
  ...family('AWS clusters', AWS, AWS_LOAD_BALANCER_RULES, AWS_LISTENER_RULES, AWS_ENDPOINT_RULES),
  ...family('Security groups', [...IBM, ...HOSTED, 'Service'], SECURITY_GROUP_RULES, AWS_SECURITY_GROUP_RULES),
  ...family("lbwarden's switches", [...IBM, ...AWS, ...HOSTED, 'Service'], SWITCH_RULES),
  ...family('Repositories', [...IBM, ...AWS, ...MACHINE_TEMPLATE_KINDS], REPOSITORY_RULES),
  ...family('Cloud observations', SOURCES, CLOUD_RULES),
];

export const RULE_IDS: readonly string[] = RULES.map(({ id }) => id);

const BY_ID = new Map(RULES.map((rule) => [rule.id, rule]));

export function findRule(id: string): Rule | undefined {
  return BY_ID.get(id);
}

/** The kinds that admission reads as context, and so has to watch. */
export const CONTEXT_KINDS: Kind[] = [
  KINDS.Cluster,
  KINDS.IBMPowerVSCluster,
  KINDS.IBMVPCCluster,
  KINDS.IBMPowerVSMachine,
  KINDS.IBMVPCMachine,
  KINDS.HostedCluster,
  KINDS.HostedControlPlane,
];
