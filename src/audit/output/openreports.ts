import { dump } from 'js-yaml';
import { printable } from '../../model/text.ts';
import { kindFor, OPEN_REPORTS, reportContent, reportName, reportObject } from '../policy-report.ts';
import { problemText, type Report } from '../report.ts';

const API_VERSION = 'openreports.io/v1alpha1';

/** A List for `kubectl apply`: a report for each object with findings, and one for what could not be judged. */
export function renderOpenReports({ objects, problems, time }: Report): string {
  const items = objects
    .filter(({ findings }) => findings.length > 0)
    .map(({ resource, file = '', findings }) => {
      const { namespace } = resource;
      // The salt also keeps these names apart from the agent's, which would remove a report that it did not write.
      const metadata = { name: reportName(resource, `:${file}`), ...(namespace && { namespace }) };
      const head = { apiVersion: API_VERSION, kind: kindFor(OPEN_REPORTS, namespace).kind, metadata };
      return reportObject(head, reportContent(resource, findings), time);
    });
  if (problems.length > 0) {
    items.push({
      apiVersion: API_VERSION,
      kind: OPEN_REPORTS.clusterScoped.kind,
      metadata: { name: 'lbwarden-not-judged' },
      summary: { pass: 0, fail: 0, warn: 0, error: problems.length, skip: 0 },
      results: problems.map((problem) => ({
        source: 'lbwarden',
        policy: 'not-judged',
        result: 'error',
        message: problemText(problem),
      })),
    });
  }
  const yaml = dump({ apiVersion: 'v1', kind: 'List', items }, { noRefs: true, lineWidth: -1, seqNoIndent: true });
  // js-yaml escapes control characters, but not those that turn the direction of text.
  return yaml.replace(/\p{Bidi_Control}/gu, printable);
}
