import { X509Certificate } from 'node:crypto';
import { BACKDATE_MS, certificateOf, certificatesIn, expiryOf, type KeyPair } from './key-pair.ts';

/** A certificate is replaced when this share of its lifetime is left. */
const RENEW_WITH_LEFT = 1 / 3;

/** What the replicas share through the Secret. Later releases must be able to read it. */
export interface Material {
  /** Every CA to trust. The first is the one that signs. */
  'ca.crt': string;
  'ca.key': string;
  'tls.crt': string;
  'tls.key': string;
}

export interface Requirements {
  /** What the serving certificate must name. */
  names: string[];
  leafLifetimeMs: number;
  caLifetimeMs: number;
}

export interface TrustState {
  now: number;
  /** The bundles that the API server trusts at present. Pods that still rely on them must keep working. */
  trusted: string[];
  /** The signing CA has been trusted for so long that no replica still presents another's certificate. */
  mayDropOldCas: boolean;
}

/** What the Secret should hold next. Whatever is missing, damaged or due is replaced, and the rest kept. */
export async function renew(stored: Material, requirements: Requirements, trust: TrustState): Promise<Material> {
  const { now, trusted, mayDropOldCas } = trust;
  let authority = { cert: stored['ca.crt'], key: stored['ca.key'] };
  let others = mayDropOldCas ? [] : [stored['ca.crt']];
  // Loaded on demand: a replica seldom issues anything.
  const issuer = (): Promise<typeof import('./issue.ts')> => import('./issue.ts');

  let ca = unlessDue(authority, requirements.caLifetimeMs, now);
  if (!ca) {
    authority = await (await issuer()).issueAuthority(now, now + requirements.caLifetimeMs);
    ca = new X509Certificate(authority.cert);
    others = [stored['ca.crt'], ...trusted];
  }

  let leaf = { cert: stored['tls.crt'], key: stored['tls.key'] };
  const current = unlessDue(leaf, requirements.leafLifetimeMs, now);
  if (!current?.verify(ca.publicKey) || !requirements.names.every((name) => current.checkHost(name))) {
    const expiry = Math.min(now + requirements.leafLifetimeMs, expiryOf(ca));
    leaf = await (await issuer()).issueLeaf({ ...authority, cert: ca.toString() }, requirements.names, now, expiry);
  }

  const bundle = [ca, ...others.flatMap(certificatesIn)].filter((each) => expiryOf(each) > now).map(String);
  return {
    'ca.crt': [...new Set(bundle)].join(''),
    'ca.key': authority.key,
    'tls.crt': leaf.cert,
    'tls.key': leaf.key,
  };
}

/**
 * The pair's certificate, if it is valid, was issued by us and is not due for renewal. A shorter lifetime applies at once and a longer
 * one at the next renewal, so that replicas with different settings settle.
 */
function unlessDue(pair: KeyPair, longestLifetimeMs: number, now: number): X509Certificate | undefined {
  let certificate: X509Certificate;
  try {
    certificate = certificateOf(pair);
  } catch {
    return undefined;
  }
  const lifetimeMs = expiryOf(certificate) - Date.parse(certificate.validFrom) - BACKDATE_MS;
  const ours = certificate.publicKey.asymmetricKeyDetails?.namedCurve === 'prime256v1';
  const due = lifetimeMs > longestLifetimeMs || expiryOf(certificate) - now <= lifetimeMs * RENEW_WITH_LEFT;
  return ours && !due ? certificate : undefined;
}
