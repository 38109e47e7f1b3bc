import { createPrivateKey, X509Certificate } from 'node:crypto';

/** PEM text. `cert` may be a chain, the key's own certificate first. */
export interface KeyPair {
  cert: string;
  key: string;
}

export interface CertificateSource {
  /** Calls `present` with the first pair and with each later one, until the signal aborts. */
  follow(present: (pair: KeyPair) => void, signal: AbortSignal): Promise<void>;
}

/** An API server whose clock is behind ours must not find a new certificate "not yet valid". */
export const BACKDATE_MS = 3_600_000;

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The certificate of a pair. Throws when either half is unreadable, or when they do not belong together. */
export function certificateOf({ cert, key }: KeyPair): X509Certificate {
  const certificate = new X509Certificate(cert);
  if (!certificate.checkPrivateKey(createPrivateKey(key))) throw new Error('the key does not match the certificate');
  return certificate;
}

/** The certificates of a bundle, without those that cannot be read. */
export function certificatesIn(bundle: string): X509Certificate[] {
  return (bundle.match(PEM_CERTIFICATE) ?? []).flatMap((pem) => {
    try {
      return [new X509Certificate(pem)];
    } catch {
      return [];
    }
  });
}

/** In epoch milliseconds. */
export function expiryOf(certificate: X509Certificate): number {
  return Date.parse(certificate.validTo);
}
