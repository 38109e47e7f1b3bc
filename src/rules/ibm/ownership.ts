import type { LoadBalancerStatus } from '../../model/ibm-status.ts';
import type { IbmCluster } from '../../model/read.ts';
import type { Report } from '../rule.ts';
import { quote } from '../wording.ts';
import { regionField, type IbmRule } from './subject.ts';

const KINDS = ['IBMPowerVSCluster', 'IBMVPCCluster'] as const;
const SUBNETS_FIELD = {
  'powervs-flat': 'spec.vpcSubnets',
  'powervs-union': 'spec.subnets',
  'vpc-network': 'spec.network.controlPlaneSubnets',
  'vpc-single': 'spec.zone',
};
/** A load balancer keeps serving through these. */
const SERVING = new Set(['active', 'update_pending', 'maintenance_pending', 'migrate_pending']);

const serves = (status: LoadBalancerStatus | undefined): boolean => SERVING.has(status?.state ?? '');

function checkNetwork(cluster: IbmCluster, report: Report): void {
  const { network, status, shape, entries } = cluster;
  if (!network.region) report(regionField(cluster), 'lbwarden needs the VPC region', { fix: 'set it' });
  const hasSubnets = network.subnets.length + status.subnetIds.length > 0;
  if (hasSubnets || (shape === 'vpc-single' && network.zone && network.vpc)) return;
  const homeless = entries.find((entry) => entry.subnets.length === 0 && !entry.reference);
  if (!homeless) return;
  const fix = shape === 'vpc-single' ? 'set spec.vpc and spec.zone' : 'name existing subnets';
  const reads = [`${homeless.field}.subnets`, SUBNETS_FIELD[shape]];
  report(SUBNETS_FIELD[shape], 'lbwarden builds no network', { fix, reads });
}

export const OWNERSHIP_RULES: IbmRule[] = [
  {
    id: 'owned-cluster-incomplete',
    severity: 'error',
    kinds: KINDS,
    unsafe: true,
    summary: 'A cluster managed by lbwarden lacks named load balancers, a region or subnets.',
    reason:
      "The network is the user's, and the provider's default names differ between its releases. lbwarden never adopts a load balancer.",
    fix: 'list named load balancers',
    check({ resource }, report) {
      if (resource.mode !== 'own') return;
      if (resource.entries.length === 0) report(resource.entriesField, 'lbwarden has no default load balancer');
      for (const { field, name, id, reference } of resource.entries) {
        const fix = reference ? 'describe a new one' : 'name it';
        if (reference) report(field, 'lbwarden adopts no existing load balancer', { fix, within: name ?? id });
        else if (!name) report(`${field}.name`, 'lbwarden has no default name', { fix });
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
      "Up to v0.14 the machine controller panics without the cluster's workspace. After that, Ignition needs an object store that only the provider's idle cluster controller would set up.",
    fix: 'name the workspace',
    check({ resource }, report) {
      const { mode, shape, network, status, ignition } = resource;
      if (mode !== 'own') return;
      if (shape === 'powervs-flat' && !network.workspace && !status.workspaceId) {
        report('spec.serviceInstance', 'the machine controller panics without it');
      }
      if (shape === 'powervs-union' && ignition) {
        report('spec.ignition', 'nothing sets up its object store', {
          fix: 'use cloud-init, or let the provider manage it',
        });
      }
    },
  },
  {
    id: 'ready-without-load-balancer',
    severity: 'error',
    when: 'audit',
    kinds: KINDS,
    summary: 'A cluster is marked ready while one of its load balancers is missing or not active.',
    reason: 'The provider never takes the ready flag back. Routine updates and maintenance do not count.',
    fix: 'look at the load balancer in the cloud',
    check({ resource, loadBalancers }, report) {
      const { status, family, shape } = resource;
      if (!status.ready || resource.deleting) return;
      if (family === 'vpc') {
        // This status has no names and outlives its entries, so only the count can be judged.
        const serving = status.loadBalancers.filter(serves).length;
        const field = shape === 'vpc-single' ? 'status.controlPlaneLoadBalancerState' : 'status.network.loadBalancers';
        if (serving >= loadBalancers.length) return;
        report(field, `ready, but ${serving} of ${loadBalancers.length} load balancers are active`);
        return;
      }
      const byNameOrId = new Map(status.loadBalancers.flatMap((it) => [[it.name, it] as const, [it.id, it] as const]));
      for (const { name, id } of loadBalancers) {
        const found = (id ? byNameOrId.get(id) : undefined) ?? (name ? byNameOrId.get(name) : undefined);
        const state = found ? quote(found.state ?? '') : 'missing';
        if (!serves(found)) report('status.loadBalancers', `ready, but ${quote(name ?? id ?? '')} is ${state}`);
      }
    },
  },
];
