// Under `managed-by` the provider's cluster controller is idle, so machines must name what it would have supplied.
import type { IbmCluster, InfraMachine } from '../../model/read.ts';
import { keyOf } from '../context-keys.ts';
import type { RuleDefinition, Subject } from '../rule.ts';

function ownedClusterOf({ resource, context }: Subject<InfraMachine>): IbmCluster | undefined {
  const infra = context.inventory.infraClusterOf(resource);
  return infra?.type === 'ibm-cluster' && infra.mode === 'own' ? infra : undefined;
}

/** Whether the PowerVS machine controller finds a workspace neither on the machine nor on its owned cluster. */
export function lacksWorkspace(machine: InfraMachine, { traits, network, status }: IbmCluster): boolean {
  if (machine.hasWorkspace || machine.deleting) return false;
  return !(traits.inheritsWorkspaceBy === 'name'
    ? network.workspace?.name
    : (network.workspace?.id ?? status.workspaceId));
}

export const OWNED_CLUSTER_MACHINE_RULES: RuleDefinition<Subject<InfraMachine>>[] = [
  {
    id: 'machine-subnet-missing',
    severity: 'warning',
    kinds: ['IBMVPCMachine', 'IBMVPCMachineTemplate'],
    summary: 'A machine of a VPC cluster managed by lbwarden names no subnet.',
    reason:
      "The provider's stock template relies on a subnet that its cluster controller creates, and that controller does not act on this cluster.",
    fix: "set it in the machine's template",
    check(subject, report) {
      const infra = subject.resource.subnet ? undefined : ownedClusterOf(subject);
      if (!infra) return;
      const message = 'Required value: a cluster managed by lbwarden has no default subnet';
      report(`${subject.resource.at}.primaryNetworkInterface.subnet`, message, { restsOn: [keyOf(infra)] });
    },
  },
  {
    id: 'machine-workspace-missing',
    severity: 'warning',
    kinds: ['IBMPowerVSMachine', 'IBMPowerVSMachineTemplate'],
    summary: 'A machine of a PowerVS cluster managed by lbwarden names no workspace or no network.',
    reason:
      "Its instance is never created. Up to v0.14 the machine controller can use the cluster's workspace only by name, and later releases only by id. It can use the cluster's network only by id.",
    fix: "set its id in the machine's template",
    check(subject, report) {
      const { resource } = subject;
      const infra = resource.hasWorkspace && resource.hasNetwork ? undefined : ownedClusterOf(subject);
      if (!infra) return;
      const missing = (clusterPath: string, what: string): void => {
        const message = `Required value: the machine cannot take its ${what} from a cluster managed by lbwarden`;
        report(clusterPath.replace(infra.at, resource.at), message, { restsOn: [keyOf(infra)] });
      };
      if (lacksWorkspace(resource, infra)) missing(infra.paths.workspace, 'workspace');
      if (!resource.hasNetwork && !infra.network.powerVsNetwork?.id) missing(infra.paths.network, 'network');
    },
  },
];
