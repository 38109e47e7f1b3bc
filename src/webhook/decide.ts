// Runs the rules for one review.
import type { Operation } from 'fast-json-patch';
import { Inventory } from '../model/inventory.ts';
import type { ObjectKey } from '../model/object.ts';
import { evaluate, type Context, type Finding } from '../rules/evaluate.ts';
import { mutate } from '../rules/mutate.ts';
import type { Policy } from '../rules/policy.ts';
import type { Clock } from '../runtime/clock.ts';
import { decideAgain, type ClusterAccess, type ReadStatus } from './reread.ts';
import type { Review } from './review.ts';

export type Webhook = 'mutate' | 'validate';

export interface Decision {
  findings: Finding[];
  patch?: Operation[];
  /** The other objects that decide whether there is a patch. */
  restsOn?: ObjectKey[];
}

export interface DeciderOptions extends Pick<Context, 'providerIdFormat' | 'settings'> {
  policy: () => Policy;
  clock: Clock;
  /** Absent: each object is evaluated without context. */
  cluster?: ClusterAccess;
}

/** Returns a promise only when another object has to be read. */
export type Decide = (webhook: Webhook, review: Review) => Decision | Promise<Decision>;

export function createDecider({ policy, providerIdFormat, settings, clock, cluster }: DeciderOptions): Decide {
  const inventory = cluster?.cache.inventory ?? new Inventory();
  const backendsSynced = cluster?.backendsSynced;
  return (webhook, { object, oldObject, user, groups }) => {
    const now = clock.now();
    const context: Context = {
      inventory,
      purpose: 'admission',
      providerIdFormat,
      now,
      user,
      groups,
      settings,
      backendsSynced,
    };
    const decide = (): Decision => {
      if (webhook === 'mutate') return object ? mutate(object, oldObject, context, policy()) : { findings: [] };
      return { findings: object || oldObject ? evaluate(object, oldObject, context, policy()) : [] };
    };
    const first = decide();
    if (!cluster || keysToReread(first).length === 0) return first;
    return decideAgain(cluster, first, decide, keysToReread).then(({ result, statusOf }) => ({
      ...result,
      findings: result.findings.map((finding) => afterReread(finding, statusOf)),
    }));
  };
}

/**
 * A failed read leaves the decision to the cache. Otherwise load on the API server would admit broken objects for good,
 * whereas a denial from a stale cache passes on the next try. Only context that is missing altogether never denies.
 */
function afterReread(finding: Finding, statusOf: (key: ObjectKey) => ReadStatus): Finding {
  if (!blocks(finding)) return finding;
  const { message, fix, restsOn = [], unlessPaused = [] } = finding;
  const missing = restsOn.find((key) => statusOf(key) === 'missing');
  if (missing) {
    const explained = `${message} (not denied, as its ${missing.kind} could not be read)`;
    return { ...finding, severity: 'warning', wouldDeny: false, message: explained };
  }
  const unread = [...restsOn, ...unlessPaused].find((key) => statusOf(key) !== 'current');
  if (!unread) return finding;
  return { ...finding, fix: `${fix} (its ${unread.kind} could not be read; if that has just changed, try again)` };
}

export function denies(finding: Finding): boolean {
  return finding.severity === 'error' && !finding.skipped;
}

export function warns(finding: Finding): boolean {
  return finding.severity === 'warning' && !finding.skipped;
}

/** It only warns because of `warnOnly`, mode `warn` or an override. */
export function wouldDeny(finding: Finding): boolean {
  return finding.wouldDeny === true && !finding.skipped;
}

/** A would-be denial is confirmed as a real one is, so that a rollout shows exactly what enforcing will do. */
function blocks(finding: Finding): boolean {
  return denies(finding) || wouldDeny(finding);
}

function keysToReread({ findings, restsOn = [] }: Decision): readonly ObjectKey[] {
  if (findings.length === 0) return restsOn;
  // A custom rule may lack a result only because the cache has yet to see a Cluster.
  const open = findings.filter((it) => blocks(it) || it.unevaluated === true);
  return [...restsOn, ...open.flatMap((it) => [...(it.restsOn ?? []), ...(it.unlessPaused ?? [])])];
}
