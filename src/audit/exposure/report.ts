import type { DesiredContext } from '../../desired/state.ts';
import type { Inputs, ReportProgress } from '../inputs.ts';
import { noteOn, type AuditResult } from '../report.ts';
import { allRows, changedRows, type Row } from './rows.ts';
import { exposedSources, IGNORED_SELECTORS } from './sources.ts';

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
