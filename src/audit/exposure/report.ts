// What `lbwarden exposure` reports: the rows, and what they cannot show.
import { isSource } from '../../desired/sources.ts';
import type { Resource } from '../../model/read.ts';
import type { InputObject, Inputs, InputSet, ReportProgress } from '../inputs.ts';
import { noteOn, objectText, type AuditResult, type Problem } from '../report.ts';
import { allRows, changedRows, type Row } from './rows.ts';
import {
  builtState,
  exposedSource,
  identityOf,
  IGNORED_SELECTORS,
  unobservedText,
  type ExposedSource,
  type ExposureSettings,
} from './sources.ts';

export interface ExposureReport extends Omit<AuditResult, 'objects'> {
  rows: Row[];
  /** The rows are only those in which the input differs from `--old`. */
  isChange: boolean;
  withCloud: boolean;
}

export function exposureReport(
  { scope, cluster, problems, notes, current, old, removed = [] }: Inputs & { removed?: InputObject[] },
  settings: ExposureSettings,
  progress: ReportProgress,
): ExposureReport {
  const { sources, unresolved } = exposedSources(
    current,
    old ? { ...settings, observations: undefined } : settings,
    progress,
  );
  const rows = old
    ? changedRows(sources, touched(exposedSources(old, settings, progress).sources, current, removed))
    : allRows(sources);
  const withCloud = settings.observations !== undefined;
  const shown = withCloud ? [...new Set(rows.map((row) => (row.before ?? row).source))] : [];
  const resourcesOf = (some: ExposedSource[]): Resource[] => some.map(({ resource }) => resource);
  return {
    scope,
    cluster,
    problems: [...problems, ...shown.flatMap(observationProblem)],
    notes: [
      ...notes,
      ...noteOn(
        unresolved,
        (names) => `the listeners of ${names} may differ: some values, such as a \${VARIABLE}, are not known yet`,
      ),
      ...noteOn(
        resourcesOf(sources.filter((it) => it.ignoresSelectors)),
        (names) => `other machines may answer for ${names}: ${IGNORED_SELECTORS}`,
      ),
      ...noteOn(resourcesOf(shown.filter(({ view }) => view?.status === 'unobserved')), unobservedText),
    ],
    rows,
    isChange: old !== undefined,
    withCloud,
  };
}

/** The old side may be larger by design, as an export beside a few files is. What the change does not touch stays open. */
function touched(oldSources: ExposedSource[], current: InputSet, removed: InputObject[]): ExposedSource[] {
  const identities = new Set([...current.objects(), ...removed].map(({ resource }) => identityOf(resource)));
  return oldSources.filter(({ resource }) => identities.has(identityOf(resource)));
}

/** Without a current observation, the cloud may have listeners that the list lacks. */
function observationProblem({ resource, view }: ExposedSource): Problem[] {
  if (view?.status !== 'stale' && view?.status !== 'missing') return [];
  return [{ message: `${objectText(resource)}: the observation of the cloud is ${view.status}: ${view.reason}` }];
}

function exposedSources(
  { inventory, objects }: InputSet,
  { now, settings, observations }: ExposureSettings,
  progress: ReportProgress,
): { sources: ExposedSource[]; unresolved: Resource[] } {
  const context = { inventory, now, settings };
  const sources: ExposedSource[] = [];
  const unresolved: Resource[] = [];
  let count = 0;
  for (const { resource, unit } of objects()) {
    const state = builtState(resource, context);
    // Overlays share their base's file, so only the kustomization tells their objects apart.
    if (state) sources.push(exposedSource({ resource, file: unit }, state, observations));
    if (hasUnknownValues(resource)) unresolved.push(resource);
    progress('evaluated', ++count);
  }
  return { sources, unresolved };
}

/** A value that is filled in later may make a load balancer public or add a listener. The object's own name cannot. */
function hasUnknownValues(resource: Resource): boolean {
  const unknown = resource.placeholders?.some((field) => field !== 'metadata.name' && field !== 'metadata.namespace');
  return unknown === true && (resource.kind === 'HostedCluster' || isSource(resource));
}
