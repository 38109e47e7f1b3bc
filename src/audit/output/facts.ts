import { exceptionText, exceptionUses } from '../exceptions.ts';
import type { Report } from '../report.ts';

/** The cluster, the notes and the exceptions as pairs of name and text, for formats that have no place for each. */
export function factsOf(report: Report): [string, string][] {
  const { cluster, notes } = report;
  const live = cluster && { cluster: cluster.name, context: cluster.context, server: cluster.server };
  return [
    ...Object.entries(live ?? {}),
    ...notes.map((note): [string, string] => ['note', note]),
    ...exceptionUses(report).map((use): [string, string] => ['exception', exceptionText(use)]),
  ];
}
