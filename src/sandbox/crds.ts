import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import type { KubeObject } from '../model/object.ts';
import { messageOf } from '../model/text.ts';
import type { ControlPlane } from './control-plane.ts';
import { waitUntil } from './wait.ts';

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
  const conditions = '{{range .items}}crd:{{range .status.conditions}} {{.type}}={{.status}}{{end}}{{end}}';
  await waitUntil('every CRD is established', async () => {
    const listed = await kubectl(['get', 'customresourcedefinitions', `--output=go-template=${conditions}`]);
    const [, ...states] = listed.split('crd:');
    return states.every((state) => state.includes('Established=True'));
  });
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
