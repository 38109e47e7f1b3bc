// What every kind of source is turned into. Past this point, nothing knows what kind it was.
import type { Reference } from '../../cloud/load-balancer.ts';
import type { Inventory } from '../../model/inventory.ts';
import type { KubeObject, ObjectKey } from '../../model/object.ts';
import type { Roster, WantedLoadBalancer } from '../planner/wanted.ts';

export type Mode = 'observe' | 'manage' | 'own';
export type CloudName = 'ibm' | 'aws';

export interface Reason {
  reason: string;
  message: string;
}

export interface SourceSettings {
  /** Empty until the administrator names one, which writing requires. */
  installation: string;
  /** `*` stands for all. */
  writeNamespaces: readonly string[];
  /** Where Services and control planes get their load balancers. */
  home: { region?: string; subnets: readonly string[]; resourceGroup?: string };
}

export interface SourceContext {
  inventory: Inventory;
  settings: SourceSettings;
  now: number;
}

/** What one kind of source has to say. */
export interface Wish {
  asked: Mode;
  cloud: CloudName;
  region: string | undefined;
  loadBalancers: WantedLoadBalancer[];
  /** Slots that its load balancers may have had before, and that their names do not tell. */
  otherSlots?: string[];
  roster: Roster;
  /** Why the spec cannot be carried out, beyond what the rules find. */
  obstacles: string[];
  /** Why it is too early to create anything. */
  notYet?: string;
  /** Until when, in epoch milliseconds. */
  pause?: { message: string; until?: number };
  /** How clients reach a cluster's API. `slot` is the load balancer that gives the endpoint its host name. */
  endpoint?: { slot: string; port: number; publish: boolean; published?: string };
  /** A host name that the source shows already, though unlike an endpoint it may be replaced. */
  hostname?: string;
  /** What proves that a load balancer of the provider's is this cluster's. */
  provider?: { ids: string[]; vpc: Reference | undefined };
  /** Its infrastructure machines, which must be gone before a load balancer goes. */
  machines?: { kind: string; clusterName: string | undefined; count: number };
  /** Other objects that say whether we may act. They are read afresh before a cloud write. */
  restsOn: ObjectKey[];
  /** Objects that we keep beside the source. */
  companions?: KubeObject[];
  /** Host names that the user must point at the load balancer. */
  dnsNames?: string[];
  /** It no longer asks for its load balancers, though it is not being deleted. */
  withdrawn?: boolean;
}

export interface Description extends Wish {
  /** What the agent does: `observe` wherever `readOnly` is set. */
  mode: Mode;
  /** Why the switch that the source has is not followed. */
  readOnly?: Reason;
  /** Our finalizer is on it, and its load balancers are to go. */
  ending: boolean;
  retain: boolean;
}
