import type { KubeObject } from '../model/object.ts';
import type { CallOptions, KubeClient, Ref } from './client.ts';

interface LeaseSpec {
  holderIdentity?: string;
  leaseDurationSeconds?: number;
  acquireTime?: string;
  renewTime?: string;
  leaseTransitions?: number;
}

export interface LeaseClaim {
  client: KubeClient;
  namespace: string;
  name: string;
  /** Unique to this process. */
  identity: string;
}

/** The reads and writes of one Lease. Each write carries the resourceVersion read, so that only one rival can win. */
export class LeaseLock {
  readonly #ref: Ref;
  /** When, by our own clock, the record last changed. Its timestamps are another machine's, and are never compared. */
  #observed = { record: '', at: 0 };

  constructor(
    private readonly claim: LeaseClaim,
    private readonly leaseMs: number,
  ) {
    this.#ref = {
      apiVersion: 'coordination.k8s.io/v1',
      plural: 'leases',
      namespace: claim.namespace,
      name: claim.name,
    };
  }

  /** Takes or renews the Lease. False: another holds it. Throws when the outcome is unknown. */
  async hold(options: CallOptions): Promise<boolean> {
    const { client, name, identity } = this.claim;
    const lease = await client.get(this.#ref, options);
    const spec = specOf(lease);
    const ours = spec.holderIdentity === identity;
    if (!this.#expired(spec) && !ours) return false;
    const now = microTime();
    const held = { ...spec, leaseDurationSeconds: Math.ceil(this.leaseMs / 1000), renewTime: now };
    const leaseTransitions = lease ? (spec.leaseTransitions ?? 0) + 1 : 0;
    const next = ours ? held : { ...held, holderIdentity: identity, acquireTime: now, leaseTransitions };
    if (lease) await client.update(this.#ref, { ...lease, spec: next }, options);
    else await client.create(this.#ref, { metadata: { name }, spec: next }, options);
    return true;
  }

  /** Lets a standby take over at once. */
  async release(options: CallOptions): Promise<void> {
    const { client, identity } = this.claim;
    const lease = await client.get(this.#ref, options);
    if (specOf(lease).holderIdentity !== identity) return;
    const spec = { ...specOf(lease), holderIdentity: '', leaseDurationSeconds: 1, renewTime: microTime() };
    await client.update(this.#ref, { ...lease, spec }, options);
  }

  #expired(spec: LeaseSpec): boolean {
    const record = JSON.stringify(spec);
    if (record !== this.#observed.record) this.#observed = { record, at: performance.now() };
    return !spec.holderIdentity || performance.now() - this.#observed.at > (spec.leaseDurationSeconds ?? 0) * 1000;
  }
}

function specOf(lease: KubeObject | undefined): LeaseSpec {
  return lease?.spec ?? {};
}

/** The server demands six fraction digits. */
function microTime(): string {
  return new Date().toISOString().replace('Z', '000Z');
}
