import type { ClusterIdentity } from '../kube/connect.ts';
import type { Installation } from '../desired/state.ts';
import type { Resource } from '../model/read.ts';
import type { Context, Finding, ProviderIdFormat } from '../rules/finding.ts';
import type { Policy } from '../rules/policy.ts';
import type { DrawPicture, Picture } from './picture.ts';

/** A place in an input file. An object from a live cluster has none. */
export interface Location {
  file?: string;
  line?: number;
  column?: number;
  /** The template that Helm's `# Source:` line names. `line` still counts in the rendered text. */
  helmSource?: string;
}

export type LocatedFinding = Finding & Location;

export interface AuditedObject {
  resource: Resource;
  file?: string;
  findings: LocatedFinding[];
  /** Only for the HTML report. */
  picture?: Picture;
}

/** A part of the input that could not be evaluated. One is enough for exit status 2. */
export interface Problem extends Location {
  message: string;
}

/** What an audit of files or of a live cluster returns. */
export interface AuditResult {
  /** What was audited, in words. */
  scope: string;
  /** Absent for files. */
  cluster?: ClusterIdentity;
  objects: AuditedObject[];
  problems: Problem[];
  /** What a user should know about the input or the settings. A note does not change the exit status. */
  notes: string[];
}

export interface Report extends AuditResult {
  version: string;
  policy: Policy;
  /** Epoch milliseconds. */
  time: number;
  failOn: Finding['severity'];
  /** Whether `--old` and `--cloud` were given. */
  isChange: boolean;
  withCloud: boolean;
}

export interface AuditSettings {
  policy: Policy;
  providerIdFormat: ProviderIdFormat;
  /** The agent's settings, where the installed release gives them. */
  installation?: Installation;
  now: number;
  /** Called for each object while the inventory holds that object's context. */
  picture?: DrawPicture;
  /** With `--cloud`, the findings that come from the agent's observations of a source. */
  cloudFindings?: (resource: Resource, context: Context) => Finding[];
  progress: (verb: string, count: number) => void;
}

export interface Totals {
  objects: number;
  errors: number;
  warnings: number;
  skipped: number;
  problems: number;
}

export const resultOf = (finding: Finding): 'error' | 'warning' | 'skipped' =>
  finding.skipped ? 'skipped' : finding.severity;

export function totalsOf({ objects, problems }: Report): Totals {
  const counts = { error: 0, warning: 0, skipped: 0 };
  for (const { findings } of objects) for (const finding of findings) counts[resultOf(finding)]++;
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

/** One note about all of `resources`, or none if there are none. It names the first and counts the rest. */
export function noteOn([first, ...rest]: Resource[], sentence: (names: string) => string): string[] {
  return first ? [sentence(objectText(first) + (rest.length > 0 ? ` and ${rest.length} more` : ''))] : [];
}

/** `file:line:column`, as far as it is known. */
export const locationText = ({ file, line, column }: Location): string =>
  [file, line, column].filter((part) => part !== undefined).join(':');

export const clusterText = ({ name, context, server }: ClusterIdentity): string =>
  `cluster ${name} (${server}), context ${context}`;

export const problemText = (problem: Problem): string =>
  problem.file === undefined ? problem.message : `${locationText(problem)}: ${problem.message}`;
