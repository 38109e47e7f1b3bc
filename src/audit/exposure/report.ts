import { isSource } from '../../desired/sources.ts';
import type { DesiredContext } from '../../desired/state.ts';
import type { Resource } from '../../model/read.ts';
import type { Inputs, InputSet, ReportProgress } from '../inputs.ts';
import { noteOn, type AuditResult } from '../report.ts';
import { allRows, changedRows, type Row } from './rows.ts';
import { builtState, IGNORED_SELECTORS, ignoresSelectors, loadBalancersOf, type ExposedSource } from './sources.ts';

export interface ExposureReport extends Omit<AuditResult, 'objects'> {
  rows: Row[];
  /** The rows are only those in which the input differs from `--old`. */
  isChange: boolean;
}

export function exposureReport(
  { scope, cluster, problems, notes, current, old }: Inputs,
  settings: Omit<DesiredContext, 'inventory'>,
  progress: ReportProgress,
): ExposureReport {
  const { sources, unresolved } = exposedSources(current, settings, progress);
  const rows = old ? changedRows(sources, exposedSources(old, settings, progress).sources) : allRows(sources);
  const ignoring = sources.filter((it) => it.ignoresSelectors).map(({ resource }) => resource);
  const caveats = [
    ...noteOn(
      unresolved,
      (names) => `the listeners of ${names} may differ: some values, such as a \${VARIABLE}, are not known yet`,
    ),
    ...noteOn(ignoring, (names) => `other machines may answer for ${names}: ${IGNORED_SELECTORS}`),
  ];
  return { scope, cluster, problems, notes: [...notes, ...caveats], rows, isChange: old !== undefined };
}

function exposedSources(
  { inventory, objects }: InputSet,
  settings: Omit<DesiredContext, 'inventory'>,
  progress: ReportProgress,
): { sources: ExposedSource[]; unresolved: Resource[] } {
  const context = { ...settings, inventory };
  const sources: ExposedSource[] = [];
  const unresolved: Resource[] = [];
  let count = 0;
  for (const { resource, file } of objects()) {
    const state = builtState(resource, context);
    if (state)
      sources.push({
        resource,
        file,
        loadBalancers: loadBalancersOf(resource, state),
        ignoresSelectors: ignoresSelectors(resource, state),
      });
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
