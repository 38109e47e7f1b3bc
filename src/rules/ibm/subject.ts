import { visibilityField } from '../../model/ibm-cluster.ts';
import type { Listener, LoadBalancerEntry } from '../../model/ibm-entry.ts';
import { apiPortOf, impliedLoadBalancers, type ImpliedLoadBalancer } from '../../model/implied.ts';
import type { Cluster, IbmCluster } from '../../model/read.ts';
import type { Context } from '../finding.ts';
import type { RuleDefinition, Subject } from '../rule.ts';

export interface Declared extends ImpliedLoadBalancer {
  entry: LoadBalancerEntry;
}

export interface IbmSubject extends Subject<IbmCluster> {
  cluster: Cluster | undefined;
  apiPort: { port: number; certain: boolean };
  /** Empty when neither the provider nor the agent builds any. */
  loadBalancers: ImpliedLoadBalancer[];
  /** Those of them whose entry's listeners are sent to the cloud. */
  built: Declared[];
  /** Those of them whose entry's pools are sent too. */
  withPools: Declared[];
  /** Every listener whose selector someone may read. */
  selecting: { listener: Listener; within: string | undefined }[];
}

export type IbmRule = RuleDefinition<IbmSubject>;

export const CLUSTER_KINDS = ['IBMPowerVSCluster', 'IBMVPCCluster'] as const;
export const POWERVS_KINDS = ['IBMPowerVSCluster', 'IBMPowerVSClusterTemplate'] as const;
export const VPC_KINDS = ['IBMVPCCluster', 'IBMVPCClusterTemplate'] as const;

export function ibmSubject(resource: IbmCluster, context: Context): IbmSubject {
  const { mode, traits } = resource;
  const cluster = resource.template ? undefined : context.inventory.clusterOf(resource);
  const apiPort = apiPortOf(resource, cluster);
  const loadBalancers = mode === 'none' ? [] : impliedLoadBalancers(resource, apiPort.port);
  const built = loadBalancers.filter(
    (it): it is Declared => it.entry !== undefined && !traits.readsNameOnly && (!it.reference || mode === 'manage'),
  );
  const selecting: IbmSubject['selecting'] = [];
  for (const entry of mode !== 'none' || traits.readsSelectors ? resource.entries : []) {
    for (const listener of entry.listeners) if (listener.selector) selecting.push({ listener, within: entry.name });
  }
  const withPools = !traits.generatesPools || mode !== 'observe' ? built : [];
  return { resource, context, cluster, apiPort, loadBalancers, built, withPools, selecting };
}

/** The provider creates the load balancers, whether or not the agent syncs them afterwards. */
export function providerCreates({ mode }: IbmCluster): boolean {
  return mode === 'observe' || mode === 'manage';
}

export function nameField(cluster: IbmCluster, { entry }: ImpliedLoadBalancer): string {
  return entry ? `${entry.field}.name` : cluster.paths.entries;
}

export function visibilityFields(cluster: IbmCluster): string[] {
  return cluster.entries.map((entry) => visibilityField(cluster, entry));
}
