import { awsLoadBalancerName } from '../model/aws-name.ts';
import { apiPortOf, DEFAULT_API_PORT, impliedLoadBalancers, type ImpliedLoadBalancer } from '../model/implied.ts';
import type { Inventory } from '../model/inventory.ts';
import { selectedMachines, selectionText } from '../model/membership.ts';
import { hasPlaceholder } from '../model/placeholders.ts';
import type { AwsCluster, IbmCluster, InfraCluster, InfraMachine, Resource } from '../model/read.ts';

/** What a cluster's spec asks for. The audit does not look at the cloud. */
export interface Picture {
  caption: string;
  loadBalancers: PicturedLoadBalancer[];
  machines: { name: string; detail: string }[];
}

interface PicturedLoadBalancer {
  name: string;
  detail: string;
  /** A finding at or under this field is drawn here. */
  field: string | undefined;
  listeners: PicturedListener[];
}

interface PicturedListener {
  name: string;
  selects: string;
  field: string | undefined;
  /** Indexes into the picture's machines. */
  members: number[];
}

type Indexes = (members: readonly InfraMachine[]) => number[];

const MODES = {
  observe: 'The provider builds these, and lbwarden only observes.',
  manage: 'The provider builds these, and lbwarden keeps their listeners and members.',
  own: 'lbwarden owns these.',
};

/** Undefined for anything but an infrastructure cluster. */
export function pictureOf(resource: Resource, inventory: Inventory): Picture | undefined {
  if ((resource.type !== 'ibm-cluster' && resource.type !== 'aws-cluster') || resource.template) return undefined;
  const machines = inventory.machinesOf(resource).filter(({ deleting }) => !deleting);
  const positions = new Map(machines.map((machine, index) => [machine, index]));
  const indexes: Indexes = (members) => [...new Set(members)].flatMap((member) => positions.get(member) ?? []);
  return {
    caption: captionOf(resource),
    loadBalancers:
      resource.type === 'ibm-cluster'
        ? ibmLoadBalancers(resource, machines, inventory, indexes)
        : awsLoadBalancers(resource, inventory, indexes(selectedMachines(undefined, machines, inventory))),
    machines: machines.map((machine) => ({
      name: machine.name,
      detail: phrase(inventory.isControlPlane(machine) ? 'control plane' : 'worker', machine.address),
    })),
  };
}

function captionOf(cluster: InfraCluster): string {
  if (cluster.mode === 'none') return 'lbwarden does not sync this cluster.';
  const ignored =
    cluster.type === 'ibm-cluster' &&
    cluster.family === 'vpc' &&
    cluster.mode === 'observe' &&
    cluster.entries.some(({ listeners }) => listeners.some(({ selector }) => selector?.requirements.length));
  return (
    MODES[cluster.mode] + (ignored ? ' The VPC provider ignores selectors: they take effect only when managed.' : '')
  );
}

function ibmLoadBalancers(
  cluster: IbmCluster,
  machines: InfraMachine[],
  inventory: Inventory,
  indexes: Indexes,
): PicturedLoadBalancer[] {
  return impliedLoadBalancers(cluster, apiPortOf(cluster, inventory.clusterOf(cluster)).port).map((implied) => ({
    name: implied.name ?? implied.id ?? cluster.endpoint.host ?? 'unnamed',
    detail: phrase(implied.public ? 'public' : 'private', implied.reference && 'existing', stateOf(cluster, implied)),
    field: implied.entry?.field,
    listeners: implied.listeners.map(({ port, protocol, api, pool, declared }) => {
      const selected = selectedMachines(declared, machines, inventory);
      const listed = machines.filter((machine) => listsPool(machine, implied, pool));
      const selects = [
        ...(selected.length > 0 || listed.length === 0 ? [selectionText(declared)] : []),
        ...(listed.length > 0 ? ['machines that list its pool'] : []),
      ].join(', and ');
      const name = listenerName(protocol, port, api);
      const invalid = declared?.selector?.problems.length ? 'its selector is invalid' : undefined;
      return { name, selects: invalid ?? selects, field: declared?.field, members: indexes([...selected, ...listed]) };
    }),
  }));
}

function listsPool(
  { memberships }: InfraMachine,
  { name, id }: ImpliedLoadBalancer,
  pool: string | undefined,
): boolean {
  const same = (a: string | undefined, b: string | undefined): boolean => a !== undefined && a === b;
  return memberships.some(
    (it) => same(it.pool?.name, pool) && (same(it.loadBalancer?.name, name) || same(it.loadBalancer?.id, id)),
  );
}

function stateOf({ shape, status }: IbmCluster, { name, id }: ImpliedLoadBalancer): string | undefined {
  return status.loadBalancers.find((it) => shape === 'vpc-single' || (name && it.name === name) || (id && it.id === id))
    ?.state;
}

/** The AWS provider registers the control plane machines with every listener. */
function awsLoadBalancers(cluster: AwsCluster, inventory: Inventory, members: number[]): PicturedLoadBalancer[] {
  const apiPort = inventory.clusterOf(cluster)?.apiServerPort ?? DEFAULT_API_PORT;
  const selects = selectionText(undefined);
  const clusterName = inventory.clusterNameOf(cluster) ?? cluster.name;
  const unfilled = hasPlaceholder(cluster.namespace + clusterName);
  return [cluster.primary, cluster.secondary].flatMap((it) => {
    if (!it || it.loadBalancerType === 'disabled') return [];
    return {
      name: unfilled ? (it.name ?? 'named after the cluster') : awsLoadBalancerName(it, cluster.namespace, clusterName),
      detail: phrase(it.scheme, it.loadBalancerType),
      field: it.field,
      listeners: [
        { name: listenerName('tcp', apiPort, true), selects, field: undefined, members },
        ...it.listeners.map(({ port, field }) => ({ name: listenerName('tcp', port, false), selects, field, members })),
      ],
    };
  });
}

const listenerName = (protocol: string, port: number, api: boolean): string =>
  phrase(`${protocol} ${Number.isNaN(port) ? '?' : port}`, api && 'Kubernetes API');

const phrase = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' · ');
