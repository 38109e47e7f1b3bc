import type { KindName } from '../model/kinds.ts';
import type { ObjectKey } from '../model/object.ts';
import type { Resource } from '../model/read.ts';
import type { Context, Severity } from './finding.ts';

/** What a rule looks at. */
export interface Subject<R extends Resource = Resource> {
  resource: R;
  context: Context;
}

export interface FaultDetails {
  /** In place of the rule's own. */
  fix?: string;
  /**
   * An update is judged by the faults that it adds, and a fault is known by its message. So a message holds no list
   * index; `within` names the entry that it belongs to, and `id` stands in for a message that varies.
   */
  within?: string | undefined;
  id?: string;
  /** It is not certainly broken, so no policy can make it deny. */
  onlyWarn?: boolean;
  /** Overrides the rule's `unsafe`, which otherwise leaves out faults that only warn. */
  unsafe?: boolean;
  /** Other fields that decide it. A placeholder in or under one of them leaves it unjudged. */
  reads?: readonly string[];
  restsOn?: readonly ObjectKey[];
}

export interface Fault extends FaultDetails {
  field: string;
  message: string;
}

export type Report = (field: string, message: string, details?: FaultDetails) => void;

/** `state` rules judge any object. `update`, `delete` and `mutation` need a request, and `audit` never sees one. */
export type Occasion = 'state' | 'update' | 'delete' | 'audit' | 'mutation';

export interface RuleDefinition<S extends Subject = Subject> {
  /** Public for good: policies name it. */
  id: string;
  severity: Severity;
  /** Default: `state`. */
  when?: Occasion;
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
  when: Occasion;
  kinds: readonly KindName[];
}
