import type { Random } from './random.ts';
import type { Child, Group, Health, Instance, LoadBalancer, Named, Subnet, Vpc } from './records.ts';
import type { Settings } from './settings.ts';

export const REGION = 'us-south';
export const ACCOUNT = '5a4db0c5a4db0c5a4db0c5a4db0c5a4d';
/** Links in replies lead nowhere: a client has to call its own base URL. */
export const API = `https://${REGION}.simulator.invalid/v1`;

/** One account in one region. */
export class Cloud {
  readonly resourceGroups = new Map<string, Named>();
  readonly vpcs = new Map<string, Vpc>();
  readonly subnets = new Map<string, Subnet>();
  readonly instances = new Map<string, Instance>();
  readonly deletedInstances = new Set<string>();
  readonly groups = new Map<string, Group>();
  readonly loadBalancers = new Map<string, LoadBalancer>();
  readonly familyCounts = { application: 0, network: 0 };
  /** Each is a member's target, or `target:port`. */
  readonly deadBackends = new Set<string>();
  /** The ids of the security groups that a member's target is in. */
  readonly backendGroups = new Map<string, string[]>();
  /** Health that a control has pinned, by member id, address or instance id. */
  readonly health = new Map<string, Health>();
  /** When a write ends or a member's health changes, soonest first. */
  readonly agenda: { until: number; lb: LoadBalancer }[] = [];
  #serial = 0;

  constructor(
    public settings: Settings,
    readonly now: () => number,
    readonly random: Random,
  ) {}

  schedule(lb: LoadBalancer, until: number): void {
    this.agenda.splice(this.agenda.findLastIndex((entry) => entry.until <= until) + 1, 0, { until, lb });
  }

  newId(): string {
    return `r006-${this.random.uuid()}`;
  }

  newName(): string {
    return `unnamed-${this.random.hex()}`;
  }

  newSerial(): number {
    return ++this.#serial;
  }

  timestamp(): string {
    return new Date(this.now()).toISOString();
  }

  newChild(parent: { href: string }, collection: string): Child {
    const id = this.newId();
    return { id, href: `${parent.href}/${collection}/${id}`, createdAt: this.timestamp(), state: 'create_pending' };
  }
}
