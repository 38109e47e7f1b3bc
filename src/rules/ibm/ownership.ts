// Clusters with `managed-by: lbwarden`, and the readiness of every IBM cluster.
import type { LoadBalancerStatus } from '../../model/ibm-status.ts';
import { endpointLoadBalancer } from '../../model/implied.ts';
import type { IbmCluster } from '../../model/read.ts';
import { keyOf } from '../context-keys.ts';
import { joinsFirstPool } from '../machines/memberships.ts';
import { lacksWorkspace } from '../machines/owned-cluster.ts';
import type { Report } from '../rule.ts';
import { quote } from '../wording.ts';
import { CLUSTER_KINDS, type IbmRule, type IbmSubject } from './subject.ts';

/** A load balancer keeps serving in these states. */
const SERVING = new Set(['active', 'update_pending', 'maintenance_pending', 'migrate_pending']);

const serves = (status: LoadBalancerStatus | undefined): boolean => SERVING.has(status?.state ?? '');

function checkNetwork(cluster: IbmCluster, report: Report): void {
  const { network, status, traits, paths, entries } = cluster;
  if (!network.region) {
    report(paths.region, 'Required value: lbwarden needs the VPC region', {
      fix: 'set it to a region such as us-south',
    });
  }
  const hasSubnets = network.subnets.length + status.subnetIds.length > 0;
  if (hasSubnets || (traits.placesByZone && network.zone && network.vpc)) return;
  const unplaced = entries.find((entry) => entry.subnets.length === 0 && !entry.reference);
  if (!unplaced) return;
  const fix = traits.placesByZone ? `set ${paths.vpc} and ${paths.subnets}` : 'list existing subnets';
  const reads = [`${unplaced.field}.subnets`, paths.subnets, ...(traits.placesByZone ? [paths.network] : [])];
  report(paths.subnets, 'Required value: lbwarden does not create subnets', { fix, reads });
}

function checkWorkspace({ resource, context }: IbmSubject, report: Report): void {
  const { network, status, traits, paths } = resource;
  const details = { reads: [paths.workspace] };
  if (!network.workspace && !status.workspaceId) {
    const message =
      traits.inheritsWorkspaceBy === 'name'
        ? "The provider's machine controller crashes on a cluster without a workspace"
        : 'The cluster names no workspace, so a machine without its own is never created';
    report(paths.workspace, message, details);
    return;
  }
  // An audit reports this on each machine. Their warnings at admission go to a controller, which does not read them.
  if (context.purpose === 'audit') return;
  const machine = context.inventory.machinesOf(resource).find((it) => lacksWorkspace(it, resource));
  if (!machine) return;
  const message = `Machine ${quote(machine.name)} names no workspace and cannot use the cluster's, so it is never created`;
  report(paths.workspace, message, { ...details, id: 'machine', restsOn: [keyOf(machine)] });
}

export const OWNERSHIP_RULES: IbmRule[] = [
  {
    id: 'owned-cluster-incomplete',
    severity: 'error',
    kinds: CLUSTER_KINDS,
    unsafe: true,
    summary: 'A cluster managed by lbwarden lacks named load balancers, a region or subnets.',
    reason:
      "The network is the user's, and the provider's default names differ between its releases. An existing load balancer is handed over with `lbwarden adopt`, not by a reference in the spec.",
    fix: 'list at least one load balancer with a name',
    check({ resource }, report) {
      if (resource.mode !== 'own') return;
      if (resource.entries.length === 0)
        report(resource.paths.entries, 'Required value: lbwarden has no default load balancer');
      for (const { field, name, id, reference } of resource.entries) {
        const fix = reference ? 'describe the load balancer under its name' : 'give the load balancer a name';
        if (reference)
          report(field, 'A cluster managed by lbwarden cannot refer to an existing load balancer', {
            fix,
            within: name ?? id,
          });
        else if (!name) report(`${field}.name`, 'Required value: lbwarden has no default name', { fix });
      }
      checkNetwork(resource, report);
    },
  },
  {
    id: 'owned-cluster-machines',
    severity: 'warning',
    kinds: ['IBMPowerVSCluster'],
    summary: 'A PowerVS cluster managed by lbwarden lacks what its machines need.',
    reason:
      "The workspace belongs on both the cluster and its machines. Up to v0.14 the machine controller crashes without the cluster's, and creates no instance from the cluster's id alone. In later releases Ignition needs an object store that only the provider's cluster controller sets up.",
    fix: "set the workspace's id on the cluster and in each machine template",
    check(subject, report) {
      const { mode, traits, paths, ignition } = subject.resource;
      if (mode !== 'own') return;
      checkWorkspace(subject, report);
      if (!ignition || !traits.ignitionNeedsProvider) return;
      const fix = 'use cloud-init, or let the provider manage the cluster';
      report(paths.ignition, 'Ignition needs an object store, which lbwarden does not create', { fix });
    },
  },
  {
    id: 'api-pool-ambiguous',
    severity: 'warning',
    kinds: ['IBMVPCCluster'],
    summary:
      "The endpoint's load balancer of a VPC cluster managed by lbwarden has several pools, and a control plane machine lists none.",
    reason:
      'The provider adds such a machine to whichever pool the cloud lists first, which may be the ingress pool. An audit reports the machine itself, under `pool-member-missing`.',
    fix: "list the API pool in the control plane's loadBalancerPoolMembers",
    check({ resource, context, loadBalancers }, report) {
      const target = resource.mode === 'own' && context.purpose !== 'audit' && endpointLoadBalancer(loadBalancers);
      if (!target || !target.entry || target.pools.length < 2) return;
      const machine = context.inventory.machinesOf(resource).find((it) => !it.deleting && joinsFirstPool(it));
      if (!machine) return;
      const message = `Control plane machine ${quote(machine.name)} lists no pool, so it may join any of these`;
      report(`${target.entry.field}.backendPools`, message, { id: '', restsOn: [keyOf(machine)] });
    },
  },
  {
    id: 'ready-without-load-balancer',
    severity: 'error',
    when: 'audit',
    kinds: CLUSTER_KINDS,
    summary:
      'A cluster is marked ready while one of its load balancers is missing or not active, or, if lbwarden manages it, without an endpoint.',
    reason: 'The provider never clears the ready flag. Routine updates and maintenance do not count.',
    fix: 'check the load balancer in IBM Cloud',
    check({ resource, loadBalancers }, report) {
      const { status, traits, paths } = resource;
      if (!status.ready || resource.deleting) return;
      if (resource.mode === 'own' && !resource.endpoint.host) {
        const details = { fix: "check the agent's status with kubectl get lbsync" };
        report(paths.endpoint, 'The cluster is ready, but has no control plane endpoint', details);
      }
      if (!traits.statusHasNames) {
        // This status has no names and keeps removed entries, so only the count can be checked.
        const serving = status.loadBalancers.filter(serves).length;
        if (serving >= loadBalancers.length) return;
        report(
          paths.recorded,
          `The cluster is ready, but only ${serving} of ${loadBalancers.length} load balancers are active`,
        );
        return;
      }
      const byNameOrId = new Map(status.loadBalancers.flatMap((it) => [[it.name, it] as const, [it.id, it] as const]));
      for (const { name, id } of loadBalancers) {
        const found = (id ? byNameOrId.get(id) : undefined) ?? (name ? byNameOrId.get(name) : undefined);
        const state = found ? quote(found.state ?? '') : 'missing';
        if (!serves(found))
          report(paths.recorded, `The cluster is ready, but load balancer ${quote(name ?? id ?? '')} is ${state}`);
      }
    },
  },
];
