import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadAll } from 'js-yaml';
import type { KubeObject } from '../model/object.ts';
import { messageOf } from '../model/text.ts';
import type { ControlPlane } from './control-plane.ts';

const ESTABLISH_POLL_MS = 100;
/** A CRD is served within a second, unless its names clash with another's. */
const ESTABLISH_TIMEOUT_MS = 60_000;

/** The CRDs in the YAML and JSON files of these folders. Other objects, as in a provider's release file, are left out. */
export function readCrds(folders: readonly string[]): KubeObject[] {
  return folders.flatMap((folder) => {
    const files = readdirSync(folder).filter((name) => /\.(ya?ml|json)$/i.test(name));
    const crds = files.flatMap((name) => objectsOf(join(folder, name))).filter(isCrd);
    if (crds.length === 0) throw new Error(`${folder} holds no CustomResourceDefinition`);
    return crds;
  });
}

function objectsOf(file: string): unknown[] {
  try {
    const documents = loadAll(readFileSync(file, 'utf8')) as ({ items?: unknown[] } | null)[];
    return documents.flatMap((document) => document?.items ?? [document]);
  } catch (cause) {
    throw new Error(`cannot read ${file}: ${messageOf(cause)}`, { cause });
  }
}

function isCrd(object: unknown): object is KubeObject {
  const { kind, metadata } = (object ?? {}) as Partial<KubeObject>;
  return kind === 'CustomResourceDefinition' && metadata?.name !== undefined;
}

/** Installs or updates CRDs and waits until they are served. Of two with one name, the later is taken. */
export async function installCrds({ kubectl }: ControlPlane, crds: readonly KubeObject[]): Promise<void> {
  if (crds.length === 0) return;
  const items = [...new Map(crds.map((crd) => [crd.metadata.name, standalone(crd)])).values()];
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  await kubectl(['apply', '--server-side', '--force-conflicts', '--validate=false', '--filename=-'], list);

  // `kubectl wait` takes a tenth of a second for each CRD, and fails on one that has no conditions yet.
  const states = '{range .items[*]}{.metadata.name}={.status.conditions[?(@.type=="Established")].status} {end}';
  const deadline = Date.now() + ESTABLISH_TIMEOUT_MS;
  for (;;) {
    const listed = await kubectl(['get', 'customresourcedefinitions', `--output=jsonpath=${states}`]);
    const waiting = listed.split(' ').filter((state) => state && !state.endsWith('=True'));
    if (waiting.length === 0) return;
    if (Date.now() > deadline) throw new Error(`these CRDs were not established: ${waiting.join(' ')}`);
    await sleep(ESTABLISH_POLL_MS);
  }
}

/** Drops what ties a CRD to another cluster, above all a conversion webhook that the API server would try to dial. */
function standalone({ apiVersion, kind, metadata: { name, labels, annotations }, spec }: KubeObject): KubeObject {
  return {
    apiVersion,
    kind,
    metadata: { name, labels, annotations },
    spec: { ...(spec as object), conversion: undefined },
  };
}
