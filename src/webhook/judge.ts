import type { Operation } from 'fast-json-patch';
import { Inventory } from '../model/inventory.ts';
import type { ObjectKey } from '../model/object.ts';
import { evaluate, type Context, type Finding } from '../rules/evaluate.ts';
import { mutate } from '../rules/mutate.ts';
import type { Policy } from '../rules/policy.ts';
import { confirm, type ClusterAccess } from './fresh-context.ts';
import type { Review } from './review.ts';

export type Webhook = 'mutate' | 'validate';

export interface Decision {
  findings: Finding[];
  patch?: Operation[];
  /** What the patch, or its absence, rests on. */
  restsOn?: ObjectKey[];
}

export interface JudgeOptions {
  policy: () => Policy;
  providerIdFormat: Context['providerIdFormat'];
  /** Absent: each object is judged by itself. */
  cluster?: ClusterAccess;
}

/** Answers without waiting unless another object has to be read. */
export type Judge = (webhook: Webhook, review: Review) => Decision | Promise<Decision>;

export function createJudge({ policy, providerIdFormat, cluster }: JudgeOptions): Judge {
  const inventory = cluster?.cache.inventory ?? new Inventory();
  return (webhook, { object, oldObject, user }) => {
    const context: Context = { inventory, purpose: 'admission', providerIdFormat, now: Date.now(), user };
    const decide = (): Decision => {
      if (webhook === 'mutate') return object ? mutate(object, oldObject, context, policy()) : { findings: [] };
      return { findings: object || oldObject ? evaluate(object, oldObject, context, policy()) : [] };
    };
    const decision = decide();
    if (!cluster || groundsOf(decision).length === 0) return decision;
    return confirm(cluster, decision, decide, groundsOf).then(({ outcome, wasRead }) => ({
      ...outcome,
      findings: outcome.findings.map((finding) => unlessUnconfirmed(finding, wasRead)),
    }));
  };
}

/** What could not be confirmed never denies. */
function unlessUnconfirmed(finding: Finding, wasRead: (key: ObjectKey) => boolean): Finding {
  const unread = denies(finding) ? finding.restsOn?.find((key) => !wasRead(key)) : undefined;
  if (!unread) return finding;
  const message = `${finding.message} (not denied, as its ${unread.kind} could not be read)`;
  return { ...finding, severity: 'warning', message };
}

export function denies(finding: Finding): boolean {
  return finding.severity === 'error' && !finding.skipped;
}

export function warns(finding: Finding): boolean {
  return finding.severity === 'warning' && !finding.skipped;
}

function groundsOf({ findings, restsOn = [] }: Decision): ObjectKey[] {
  return [...restsOn, ...findings.filter(denies).flatMap((finding) => finding.restsOn ?? [])];
}
