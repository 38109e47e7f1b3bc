import { createHash } from 'node:crypto';
import type { CallOptions, KubeClient } from './client.ts';

/** What it takes to find a kind in the API. */
export interface ApiKind {
  group: string;
  kind: string;
  plural: string;
  /** Set on built-in kinds only. */
  version?: string;
}

interface Group {
  /** The preferred version first. */
  versions: { groupVersion: string }[];
}

interface ResourceList {
  resources: { name: string; storageVersionHash?: string }[];
}

/**
 * The apiVersion to read and write a kind through, or undefined when it is not served. That is the stored version,
 * which needs no conversion webhook; if that one is not served, the preferred one.
 *
 * Discovery tells this in a few kB and to any user. The CRD would take up to a megabyte, and rights of its own.
 */
export async function storedVersion(
  client: KubeClient,
  { group, kind, plural, version }: ApiKind,
  options?: CallOptions,
): Promise<string | undefined> {
  if (version) return group ? `${group}/${version}` : version;
  const served = (await client.discover(group, options)) as Group | undefined;
  let preferred: string | undefined;
  for (const { groupVersion } of served?.versions ?? []) {
    const list = (await client.discover(groupVersion, options)) as ResourceList | undefined;
    const resource = list?.resources.find(({ name }) => name === plural);
    if (resource?.storageVersionHash === storageVersionHash(groupVersion, kind)) return groupVersion;
    if (resource) preferred ??= groupVersion;
  }
  return preferred;
}

/** As the API server computes it. */
function storageVersionHash(apiVersion: string, kind: string): string {
  return createHash('sha256').update(`${apiVersion}/${kind}`).digest().subarray(0, 8).toString('base64');
}
