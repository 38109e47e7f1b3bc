// Read-only look-ups of what a region of the account holds, for `lbwarden doctor`.
import type { Clock } from '../../runtime/clock.ts';
import type { LoadBalancerInfo, Placement, SecurityGroup, Site } from '../load-balancer.ts';
import { ifFound, path, type IbmApi } from './api.ts';
import { IbmNetwork } from './network.ts';
import { toGroup, toInfo } from './read.ts';
import type { Named, WireGroup, WireLoadBalancer, WireSubnet } from './wire.ts';

export interface Subnet extends Named {
  vpc: Named;
  zone: string;
  cidr: string;
  status: string;
  freeAddresses: number;
}

export interface AttachedGroup extends SecurityGroup {
  vpc: Named;
  /** The ids of the network interfaces and load balancers that it is attached to. */
  targetIds: ReadonlySet<string>;
}

export interface Instance {
  id: string;
  vpcId: string;
  address: string | undefined;
  /** The ids by which a security group may name its primary network interface. */
  interfaceIds: string[];
}

interface WireSubnetState extends WireSubnet {
  status: string;
  available_ipv4_address_count: number;
}

interface WireInterface {
  id: string;
  primary_ip?: { address: string };
  virtual_network_interface?: { id: string };
}

interface WireInstance {
  id: string;
  vpc: Named;
  primary_network_interface?: WireInterface;
  primary_network_attachment?: WireInterface;
}

function toInstance(wire: WireInstance): Instance {
  const { primary_network_interface: legacy, primary_network_attachment: attachment } = wire;
  return {
    id: wire.id,
    vpcId: wire.vpc.id,
    address: (legacy ?? attachment)?.primary_ip?.address,
    interfaceIds: [legacy, attachment, attachment?.virtual_network_interface].flatMap((it) => it?.id ?? []),
  };
}

/** Every failure is a CloudError. */
export class IbmAccount {
  readonly #network: IbmNetwork;

  constructor(
    private readonly api: IbmApi,
    clock: Clock,
  ) {
    this.#network = new IbmNetwork(api, clock);
  }

  /** Looks a placement up as the agent does. */
  locate(placement: Placement, currentSubnetIds: string[]): Promise<Site> {
    return this.#network.locate(this.api, placement, currentSubnetIds);
  }

  /** Their VPC is left empty, as only a subnet tells that. */
  loadBalancers(): Promise<LoadBalancerInfo[]> {
    return this.api.pages('/load_balancers', (wire: WireLoadBalancer) => toInfo(wire, { id: '', name: '' }));
  }

  subnets(): Promise<Subnet[]> {
    return this.api.pages('/subnets', (wire: WireSubnetState) => {
      const { id, name, vpc, zone, status, ipv4_cidr_block: cidr, available_ipv4_address_count: freeAddresses } = wire;
      return { id, name, vpc, zone: zone.name, cidr, status, freeAddresses };
    });
  }

  securityGroups(): Promise<AttachedGroup[]> {
    return this.api.pages('/security_groups', (wire: WireGroup & { vpc: Named }) => {
      return { ...toGroup(wire), vpc: wire.vpc, targetIds: new Set(wire.targets.map(({ id }) => id)) };
    });
  }

  instances(): Promise<Instance[]> {
    return this.api.pages('/instances', toInstance);
  }

  /** Undefined if the account has no such instance, or the caller may not see it. */
  instance(id: string): Promise<Instance | undefined> {
    return ifFound(async () => toInstance(await this.api.get<WireInstance>(path`/instances/${id}`)));
  }
}
