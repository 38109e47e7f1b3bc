// What `lbwarden exposure` reports: the rows, and what they cannot show.
import { isSource } from '../../desired/sources.ts';
import type { Resource } from '../../model/read.ts';
import type { Inputs, InputSet, ReportProgress } from '../inputs.ts';
import { noteOn, objectText, type AuditResult, type Problem } from '../report.ts';
import { allRows, changedRows, type Row } from './rows.ts';
import {
  builtState,
  exposedSource,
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
  { scope, cluster, problems, notes, current, old }: Inputs,
  settings: ExposureSettings,
  progress: ReportProgress,
): ExposureReport {
  const { sources, unresolved } = exposedSources(
    current,
    old ? { ...settings, observations: undefined } : settings,
    progress,
  );
  const rows = old ? changedRows(sources, exposedSources(old, settings, progress).sources) : allRows(sources);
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
  for (const object of objects()) {
    const state = builtState(object.resource, context);
    if (state) sources.push(exposedSource(object, state, observations));
    if (hasUnknownValues(object.resource)) unresolved.push(object.resource);
    progress('evaluated', ++count);
  }
  return { sources, unresolved };
}

/** A value that is filled in later may make a load balancer public or add a listener. The object's own name cannot. */
function hasUnknownValues(resource: Resource): boolean {
  const unknown = resource.placeholders?.some((field) => field !== 'metadata.name' && field !== 'metadata.namespace');
  return unknown === true && (resource.kind === 'HostedCluster' || isSource(resource));
}
