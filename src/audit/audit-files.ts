import { Inventory } from '../model/inventory.ts';
import { evaluateResource, type Context, type Finding } from '../rules/evaluate.ts';
import { Locator } from './manifest/locate.ts';
import { readManifests, type Manifest } from './manifests.ts';
import { inContext } from './overlays.ts';
import type { AuditSettings, AuditedObject, LocatedFinding, AuditResult } from './report.ts';

export interface FileInputs {
  paths: readonly string[];
  /** With any, the audit judges the change from these. */
  oldPaths: readonly string[];
  namespace: string;
}

export async function auditFiles(
  { paths, oldPaths, namespace }: FileInputs,
  settings: AuditSettings,
): Promise<AuditResult> {
  const { policy, providerIdFormat, now, progress } = settings;
  const isChange = oldPaths.length > 0;
  const options = { namespace, keepObjects: isChange, progress: (count: number) => progress('read', count) };
  const { manifests, seen, problems, notes } = await readManifests(paths, options);
  // An empty pipe is what a failed `helm template` leaves behind.
  if (seen === 0 && problems.length === 0) problems.push({ message: 'the input holds no Kubernetes object' });

  const inventory = new Inventory();
  const context: Context = {
    inventory,
    purpose: isChange ? 'admission' : 'audit',
    providerIdFormat,
    now,
    offline: true,
  };
  let judge = ({ resource }: Manifest): Finding[] => evaluateResource(resource, undefined, context, policy);
  if (isChange) {
    const old = await readManifests(oldPaths, options);
    for (const problem of old.problems) problems.push(problem);
    const { changeJudge } = await import('./change.ts');
    judge = changeJudge(manifests, old.manifests, context, policy);
  }

  const locator = new Locator();
  const objects: AuditedObject[] = [];
  for (const manifest of inContext(manifests, inventory)) {
    const { resource, source } = manifest;
    const findings = locate(judge(manifest), manifest, locator);
    objects.push({ resource, file: source.name, findings, picture: settings.picture?.(resource, inventory) });
    progress('judged', objects.length);
  }
  const scope = `${paths.join(', ')}${isChange ? `, as a change from ${oldPaths.join(', ')}` : ''}`;
  return { scope, objects, problems, notes };
}

function locate(findings: Finding[], manifest: Manifest, locator: Locator): LocatedFinding[] {
  if (findings.length === 0) return findings;
  return findings
    .map((finding) => ({ ...finding, file: manifest.source.name, ...locator.position(manifest, finding.field) }))
    .sort((a, b) => a.line - b.line);
}
