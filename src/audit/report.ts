import type { Inventory } from '../model/inventory.ts';
import type { Resource } from '../model/read.ts';
import type { Finding, ProviderIdFormat } from '../rules/finding.ts';
import type { Policy } from '../rules/policy.ts';
import type { Picture } from './picture.ts';

/** All are absent for what came from a live cluster. */
export interface Location {
  file?: string;
  line?: number;
  column?: number;
}

export type LocatedFinding = Finding & Location;

export interface Judged {
  resource: Resource;
  file?: string;
  findings: LocatedFinding[];
  /** Only for the HTML report. */
  picture?: Picture;
}

/** Something that could not be judged. One is enough for the exit status 2. */
export interface Problem extends Location {
  message: string;
}

export interface Report {
  /** What was audited, in words. */
  scope: string;
  version: string;
  policy: Policy;
  time: number;
  failOn: Finding['severity'];
  objects: Judged[];
  problems: Problem[];
}

/** What files and a live cluster each give. */
export type Outcome = Pick<Report, 'scope' | 'objects' | 'problems'> & {
  /** What a user should know of the input, although it is no fault. */
  notes: string[];
};

export interface AuditSettings {
  policy: Policy;
  providerIdFormat: ProviderIdFormat;
  now: number;
  /** Draws an object while its context is at hand. */
  picture?: (resource: Resource, inventory: Inventory) => Picture | undefined;
  progress: (verb: string, count: number) => void;
}

export interface Summary {
  objects: number;
  errors: number;
  warnings: number;
  skipped: number;
  problems: number;
}

export const outcomeOf = (finding: Finding): 'error' | 'warning' | 'skipped' =>
  finding.skipped ? 'skipped' : finding.severity;

export function summarize({ objects, problems }: Report): Summary {
  const counts = { error: 0, warning: 0, skipped: 0 };
  for (const { findings } of objects) for (const finding of findings) counts[outcomeOf(finding)]++;
  const { error: errors, warning: warnings, skipped } = counts;
  return { objects: objects.length, errors, warnings, skipped, problems: problems.length };
}

export const fails = (finding: Finding, { failOn }: Report): boolean =>
  !finding.skipped && (finding.severity === 'error' || failOn === 'warning');

export function exitStatus(report: Report): 0 | 1 | 2 {
  if (report.problems.length > 0) return 2;
  return report.objects.some(({ findings }) => findings.some((finding) => fails(finding, report))) ? 1 : 0;
}

export const objectText = ({ kind, namespace, name }: Resource): string =>
  `${kind} ${namespace === '' ? name : `${namespace}/${name}`}`;

/** `file:line:column`, as far as it is known. */
export const locationText = ({ file, line, column }: Location): string =>
  [file, line, column].filter((part) => part !== undefined).join(':');

export const problemText = (problem: Problem): string =>
  problem.file === undefined ? problem.message : `${locationText(problem)}: ${problem.message}`;
