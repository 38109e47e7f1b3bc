import { X509Certificate } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { KubeClient, Ref } from '../../kube/client.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Log } from '../../telemetry/log.ts';
import { trustedBundles, type Configuration, type Registration } from '../registration.ts';
import { watchAndReconcile } from '../reconcile-loop.ts';
import { certificatesIn, expiryOf, type CertificateSource, type KeyPair } from './key-pair.ts';
import { renew, type Material, type Requirements } from './renewal.ts';

/** The time that every API server is given to notice a new CA bundle. It takes them milliseconds. */
const SETTLE_MS = 60_000;
/** The old CA stays for this many times SETTLE_MS, which is longer than a replica needs to notice a dead watch. */
const DROP_AFTER_SETTLES = 5;

const SECRETS = { group: '', version: 'v1', kind: 'Secret', plural: 'secrets' };
const KEYS = ['ca.crt', 'ca.key', 'tls.crt', 'tls.key'] as const;

export interface SelfManagedOptions extends Omit<Requirements, 'names'> {
  client: KubeClient;
  registration: Registration;
  namespace: string;
  serviceName: string;
  secretName: string;
  log: Log;
}

/**
 * Keeps a CA and a serving certificate in one Secret. Every replica runs the same reconcile, and a write wins only with
 * the resourceVersion that it read, so they agree without a leader. A CA changes in three steps: trust both, switch
 * certificates, drop the old one.
 */
export class SelfManagedCertificate implements CertificateSource {
  readonly #secret: Ref;
  readonly #requirements: Requirements;
  readonly #settleMs: number;
  /** The Secret as last seen. */
  #material: Material | undefined;
  #presented: X509Certificate | undefined;
  /** Since when, by our own clock, this signing CA has been in the configurations. */
  #published = { ca: '', since: 0 };

  constructor(private readonly options: SelfManagedOptions) {
    const { namespace, serviceName, secretName, leafLifetimeMs, caLifetimeMs } = options;
    this.#secret = { apiVersion: 'v1', plural: 'secrets', namespace, name: secretName };
    this.#requirements = { names: [`${serviceName}.${namespace}.svc`], leafLifetimeMs, caLifetimeMs };
    // Short-lived certificates have to finish a rotation within the last third of their lives.
    this.#settleMs = Math.min(SETTLE_MS, leafLifetimeMs / 10);
  }

  follow(present: (pair: KeyPair) => void, signal: AbortSignal): Promise<void> {
    const { client, log, registration, namespace, secretName } = this.options;
    const objects = [{ kind: SECRETS, namespace, name: secretName }, ...registration.objects];
    const loop = { client, log, signal, objects, subject: 'certificate', intervalMs: this.#settleMs / 2 };
    return watchAndReconcile(loop, async () => {
      // Read before the Secret, so that an older bundle can never overwrite a newer one.
      const configurations = await registration.read(signal);
      const material = (this.#material = await this.#renewSecret(configurations, signal));
      await registration.publish(configurations, material['ca.crt'], signal);
      const ca = signerOf(material);
      if (this.#published.ca !== ca) this.#published = { ca, since: performance.now() };
      if (!this.#maySwitchTo(material)) return;
      present({ cert: material['tls.crt'], key: material['tls.key'] });
      this.#presented = new X509Certificate(material['tls.crt']);
    });
  }

  async #renewSecret(configurations: Configuration[], signal: AbortSignal): Promise<Material> {
    const { client, log, namespace, secretName } = this.options;
    const secret = await client.get(this.#secret, { signal });
    if (!secret) {
      const fault = `Secret ${namespace}/${secretName} does not exist; create it empty`;
      if (!this.#material) throw new Error(fault);
      log.error({ error: fault }, 'cannot renew the certificate');
      return this.#material;
    }
    const stored = materialOf(secret);
    const next = await renew(stored, this.#requirements, {
      now: Date.now(),
      trusted: trustedBundles(configurations),
      mayDropOldCas: this.#trustedFor(stored) > this.#settleMs * DROP_AFTER_SETTLES,
    });
    if (isDeepStrictEqual(next, stored)) return stored;
    const { resourceVersion } = secret.metadata;
    await client.patch(this.#secret, { metadata: { resourceVersion }, stringData: next }, { signal });
    log.info({ changed: KEYS.filter((key) => next[key] !== stored[key]) }, 'updated the certificate Secret');
    return next;
  }

  /** A certificate that still works is kept until the API servers have had time to trust the new one's CA. */
  #maySwitchTo(material: Material): boolean {
    const presented = this.#presented;
    if (!presented) return true;
    if (presented.toString() === material['tls.crt']) return false;
    const issuer = certificatesIn(material['ca.crt']).findIndex((ca) => presented.verify(ca.publicKey));
    const worksUnderOldCa = issuer > 0 && expiryOf(presented) - Date.now() > this.#settleMs;
    return !worksUnderOldCa || this.#trustedFor(material) > this.#settleMs;
  }

  #trustedFor(material: Material): number {
    return this.#published.ca === signerOf(material) ? performance.now() - this.#published.since : 0;
  }
}

function signerOf(material: Material): string {
  return certificatesIn(material['ca.crt'])[0]?.fingerprint256 ?? 'none';
}

function materialOf({ data }: KubeObject & { data?: Partial<Material> }): Material {
  const entries = KEYS.map((key) => [key, Buffer.from(data?.[key] ?? '', 'base64').toString()]);
  return Object.fromEntries(entries) as Material;
}
