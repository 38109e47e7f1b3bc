// IBMPowerVSMachine, IBMVPCMachine, AWSMachine and their Templates.
import { MACHINE_CLOUDS } from './cluster-api.ts';
import { each, fields, integer, reference, text, type Fields, type Reference } from './json.ts';
import { clusterNameOf, ownerOf, specOf, withMeta, type Meta } from './meta.ts';
import { internalAddress, internalDnsNames } from './node.ts';
import type { KubeObject } from './object.ts';
import type { Cloud } from './provider-id.ts';

export interface PoolMembership {
  field: string;
  loadBalancer: Reference | undefined;
  pool: Reference | undefined;
  port: number;
  weight: number | undefined;
}

/** Its owner Machine decides whether it belongs to the control plane: see Inventory.isControlPlane. */
export interface InfraMachine extends Meta {
  type: 'infra-machine';
  cloud: Cloud;
  template: boolean;
  /** The field path of the spec. */
  at: string;
  clusterName: string | undefined;
  /** The name of the owning Machine. */
  owner: string | undefined;
  providerId: string | undefined;
  /** The first InternalIP. */
  address: string | undefined;
  dnsNames: readonly string[];
  instanceId: string | undefined;
  instanceState: string | undefined;
  /** VPC: `spec.loadBalancerPoolMembers`. */
  memberships: readonly PoolMembership[];
  /** VPC: `status.loadBalancerPoolMembers`, from which the provider cleans up. An entry outlives that of the spec. */
  recordedMemberships: readonly PoolMembership[];
  /** VPC: `spec.primaryNetworkInterface.subnet`. */
  subnet: string | undefined;
  /** PowerVS: the machine names a workspace of its own, in any of the provider's schemas. */
  hasWorkspace: boolean;
  /** PowerVS: the machine names a network of its own. */
  hasNetwork: boolean;
  /** It stands for the machines of a MachineDeployment or control plane in files. See machine-groups.ts. */
  standIn?: true;
}

function readMembership(member: Fields, field: string): PoolMembership {
  return {
    field,
    loadBalancer: reference(member.loadBalancer),
    pool: reference(member.pool),
    port: integer(member.port) ?? NaN,
    weight: integer(member.weight),
  };
}

function isNamed(value: unknown): boolean {
  const { id, name, regex } = fields(fields(value).reference ?? value);
  return (text(id) ?? text(name) ?? text(regex)) !== undefined;
}

export function readInfraMachine(object: KubeObject): InfraMachine | undefined {
  const { spec, at, template } = specOf(object);
  const cloud = MACHINE_CLOUDS.get(template ? object.kind.slice(0, -'Template'.length) : object.kind);
  if (!cloud) return undefined;
  const status = fields(object.status);
  return withMeta(object, {
    type: 'infra-machine',
    cloud,
    template,
    at,
    clusterName: clusterNameOf(object),
    owner: text(ownerOf(object, 'Machine')?.name),
    providerId: text(spec.providerID),
    address: internalAddress(status),
    dnsNames: internalDnsNames(status),
    instanceId: text(status.instanceID) ?? text(spec.instanceID),
    instanceState: text(status.instanceState),
    memberships: each(spec.loadBalancerPoolMembers, (it, i) =>
      readMembership(it, `${at}.loadBalancerPoolMembers[${i}]`),
    ),
    recordedMemberships: each(status.loadBalancerPoolMembers, (it, i) =>
      readMembership(it, `status.loadBalancerPoolMembers[${i}]`),
    ),
    subnet: text(fields(spec.primaryNetworkInterface).subnet),
    hasWorkspace: isNamed(spec.workspace ?? spec.serviceInstance) || text(spec.serviceInstanceID) !== undefined,
    hasNetwork: isNamed(spec.network),
  } as const);
}
