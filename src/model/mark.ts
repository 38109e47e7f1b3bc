// The mark proves that a load balancer is ours. Users' clouds hold marks for good: never change this format.
import { createHash } from 'node:crypto';
import type { ObjectKey } from './object.ts';

const MARK = /^lbwarden-[0-9a-f]{8}-[0-9a-f]{24}-[0-9a-f]{8}$/;

export function digest(parts: string[], length: number): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, length);
}

/** Every mark of an installation starts with this. */
export function installationPrefix(installation: string): string {
  return `lbwarden-${digest([installation], 8)}-`;
}

/** Every mark of one source starts with this. 96 bits, so that nobody can pick a name that hashes to another's. */
export function sourcePrefix(installation: string, { kind, namespace, name }: ObjectKey): string {
  return `${installationPrefix(installation)}${digest([installation, kind, namespace, name], 24)}-`;
}

/** The mark of one of a source's load balancers. It still tells which one after a rename in the cloud. */
export function markOf(prefix: string, slot: string): string {
  return prefix + digest([slot], 8);
}

export function isMark(text: string): boolean {
  return MARK.test(text);
}

/** The part of a mark, or of a source's prefix, that tells the installation. */
export function installationPartOf(mark: string): string | undefined {
  return mark.split('-')[1];
}
