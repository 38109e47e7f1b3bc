import type { KindName } from '../model/kinds.ts';
import type { ObjectKey } from '../model/object.ts';
import type { Resource } from '../model/read.ts';
import type { Context, Severity } from './finding.ts';

/** On one object. Nobody reads more, and a generated object could otherwise yield a million. */
export const MAX_FAULTS_OF_A_RULE = 100;

/** What a rule looks at. */
export interface Subject<R extends Resource = Resource> {
  resource: R;
  context: Context;
}

export interface FaultDetails {
  /** Replaces the rule's own fix. */
  fix?: string;
  /**
   * Only the faults that an update adds count, and faults are compared by message. A message must therefore hold no
   * list index. `within` names the entry that the fault belongs to, and `id` replaces a message that varies.
   */
  within?: string | undefined;
  id?: string;
  /** It is not certainly broken, so no policy can make it deny. */
  onlyWarn?: boolean;
  /** It reports that a custom rule has no result for the object, and not that the object breaks the rule. */
  unevaluated?: boolean;
  /** Overrides the rule's `unsafe`, which otherwise leaves out faults that only warn. */
  unsafe?: boolean;
  /** Other fields that decide the fault. It is not reported while one of them holds a placeholder. */
  reads?: readonly string[];
  /** Other objects that decide the fault. The webhook reads them again before it denies. */
  restsOn?: readonly ObjectKey[];
}

export interface Fault extends FaultDetails {
  field: string;
  message: string;
}

export type Report = (field: string, message: string, details?: FaultDetails) => void;

/**
 * When a rule runs: `state` on creates, updates and in audits; `audit` only in audits; `cloud` only in audits with
 * `--cloud`; the others only at admission.
 */
export type Trigger = 'state' | 'update' | 'delete' | 'audit' | 'cloud' | 'mutation';

export interface RuleDefinition<S extends Subject = Subject> {
  /** Policy files name it, so it never changes. */
  id: string;
  severity: Severity;
  /** Default: `state`. */
  when?: Trigger;
  /** Default: its family's. */
  kinds?: readonly KindName[];
  /** The agent writes nothing for an object with this fault, whatever the policy. */
  unsafe?: boolean;
  summary: string;
  reason: string;
  /** A clause that can follow the message. */
  fix: string;
  /** `before` is the stored object, on an update. A rule that only mutates has no check. */
  check?(subject: S, report: Report, before: S | undefined): void;
}

export interface Rule extends RuleDefinition {
  family: string;
  when: Trigger;
  kinds: readonly KindName[];
}

export interface RuleFault {
  rule: Rule;
  fault: Fault;
}
