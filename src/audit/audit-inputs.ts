// Runs the rules over what was read.
import { evaluateResource, type Context, type Finding } from '../rules/evaluate.ts';
import type { ClusterInputs } from './audit-cluster.ts';
import type { InputObject, Inputs } from './inputs.ts';
import { Locator } from './manifest/locate.ts';
import type { Manifest } from './manifests.ts';
import type { FileInputs } from './read-files.ts';
import type { AuditedObject, AuditResult, AuditSettings, LocatedFinding } from './report.ts';

export async function auditInputs(inputs: FileInputs | ClusterInputs, settings: AuditSettings): Promise<AuditResult> {
  const { policy, providerIdFormat, now } = settings;
  const context: Context = { inventory: inputs.current.inventory, purpose: 'audit', providerIdFormat, now };
  const evaluateStored = ({ resource }: InputObject): Finding[] =>
    evaluateResource(resource, undefined, context, policy);
  if (inputs.from === 'cluster') {
    context.routesServed = inputs.routesServed;
    return auditEach(inputs, evaluateStored, settings);
  }

  context.offline = true;
  const locator = new Locator();
  if (!inputs.old) return auditEach(inputs, (it) => locate(evaluateStored(it), it, locator), settings);
  const { evaluateChange } = await import('./change.ts');
  context.purpose = 'admission';
  return auditEach(inputs, (it) => locate(evaluateChange(it, context, policy), it, locator), settings);
}

function auditEach<T extends InputObject>(
  { scope, cluster, problems, notes, current }: Inputs<T>,
  findingsOf: (input: T) => LocatedFinding[],
  { picture, progress }: AuditSettings,
): AuditResult {
  const objects: AuditedObject[] = [];
  for (const input of current.objects()) {
    const { resource, file } = input;
    objects.push({ resource, file, findings: findingsOf(input), picture: picture?.(resource, current.inventory) });
    progress('evaluated', objects.length);
  }
  return { scope, cluster, objects, problems, notes };
}

function locate(findings: Finding[], manifest: Manifest, locator: Locator): LocatedFinding[] {
  if (findings.length === 0) return findings;
  return findings
    .map((finding) => ({ ...finding, ...locator.location(manifest, finding.field) }))
    .sort((a, b) => a.line - b.line);
}
