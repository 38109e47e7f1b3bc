// Runs the rules over what was read.
import { evaluateResource, type Context, type Finding } from '../rules/evaluate.ts';
import { CLASS_PATCH_FAILED, OWNED_SOURCE_REMOVED } from '../rules/repository.ts';
import type { ClusterInputs } from './audit-cluster.ts';
import { FindingPlacer } from './file-findings.ts';
import type { InputObject, Inputs } from './inputs.ts';
import type { Manifest } from './manifest/manifest.ts';
import type { FileInputs } from './read-files.ts';
import type { AuditedObject, AuditResult, AuditSettings, LocatedFinding } from './report.ts';

export async function auditInputs(inputs: FileInputs | ClusterInputs, settings: AuditSettings): Promise<AuditResult> {
  const { policy, providerIdFormat, now } = settings;
  const context: Context = { inventory: inputs.current.inventory, purpose: 'audit', providerIdFormat, now };
  context.settings = settings.installation;
  if (inputs.from === 'files') return auditFiles(inputs, { ...context, offline: true }, settings);
  context.routesServed = inputs.routesServed;
  const findingsOf = ({ resource }: InputObject): Finding[] => [
    ...evaluateResource(resource, undefined, context, policy),
    ...(settings.cloudFindings?.(resource, context) ?? []),
  ];
  return auditEach(inputs, findingsOf, settings);
}

async function auditFiles(inputs: FileInputs, context: Context, settings: AuditSettings): Promise<AuditResult> {
  const { policy } = settings;
  const placer = new FindingPlacer();
  const evaluateManifest = inputs.old
    ? (await import('./change.ts')).changeEvaluator(inputs.old, { ...context, purpose: 'admission' }, policy)
    : ({ resource }: Manifest): Finding[] => evaluateResource(resource, undefined, context, policy);
  const evaluateOnly = (id: string, { resource }: Manifest, files: Context['files']): Finding[] =>
    evaluateResource(resource, undefined, { ...context, files }, policy).filter(({ rule }) => rule === id);

  function findingsOf(manifest: Manifest): LocatedFinding[] {
    const findings = evaluateManifest(manifest);
    // The cloud has not seen a change yet, so it is compared with the old version.
    const applied = inputs.old ? manifest.old : manifest;
    if (applied && settings.cloudFindings) findings.push(...settings.cloudFindings(applied.resource, context));
    const placed = findings.length === 0 ? findings : placer.place(findings, manifest);
    if (!manifest.rendered) return placed;
    const failedBefore = new Set(manifest.old?.rendered?.failures.map(({ message }) => message));
    const failures = manifest.rendered.failures
      .filter(({ message }) => !failedBefore.has(message))
      .flatMap((failure) =>
        evaluateOnly(CLASS_PATCH_FAILED, manifest, { failedPatches: [failure] }).flatMap((finding) =>
          placer.placeAt(finding, failure.at, manifest),
        ),
      );
    return [...failures, ...placed];
  }

  const result = auditEach(inputs, findingsOf, settings);
  for (const manifest of inputs.removed) {
    const findings = placer.place(evaluateOnly(OWNED_SOURCE_REMOVED, manifest, { removed: true }), manifest);
    if (findings.length > 0) result.objects.push({ resource: manifest.resource, file: manifest.file, findings });
  }
  return result;
}

function auditEach<T extends InputObject>(
  { scope, cluster, problems, notes, current }: Inputs<T>,
  findingsOf: (input: T) => LocatedFinding[],
  { picture, progress }: AuditSettings,
): AuditResult {
  const objects: AuditedObject[] = [];
  for (const input of current.objects()) {
    const { resource, file } = input;
    if (resource.type === 'observation') continue;
    objects.push({ resource, file, findings: findingsOf(input), picture: picture?.(resource, current.inventory) });
    progress('evaluated', objects.length);
  }
  return { scope, cluster, objects, problems, notes };
}
