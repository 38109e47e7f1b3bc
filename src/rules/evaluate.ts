import { desiredState } from '../desired/sources.ts';
import { HOSTED_CLUSTER } from '../model/names.ts';
import type { KubeObject } from '../model/object.ts';
import { read, readManifest, type Resource } from '../model/read.ts';
import { printable } from '../model/text.ts';
import { NO_CLUSTER } from './custom/inputs.ts';
import { isCustom } from './custom/rule.ts';
import { BudgetExceeded } from './custom/variables.ts';
import { customFaults, customTarget, violationsOf } from './custom/violations.ts';
import { findFaults, rulesFor, type Request } from './faults.ts';
import { findingText, type Context, type Finding, type Severity } from './finding.ts';
import { isUnderPause, mayBeMove, pauseKeys } from './moves.ts';
import { configuredMode, exceptionFor, isMeantToDeny, modeOf, type Policy } from './policy.ts';
import type { RuleFault } from './rule.ts';

export { findingText, type Context, type Finding } from './finding.ts';

/** Room for the longest valid annotation key in the deepest path. A longer one is cut, as it is a user's text. */
const MAX_FIELD = 450;

export function readFor(object: KubeObject | undefined, { offline }: Context): Resource | undefined {
  return object && (offline ? readManifest(object) : read(object));
}

function toFinding({ rule, fault }: RuleFault, severity: Severity): Finding {
  return {
    rule: rule.id,
    severity,
    field: printable(fault.field.slice(0, MAX_FIELD)),
    message: printable(fault.message),
    fix: printable(fault.fix ?? rule.fix),
  };
}

/** A Node must always be able to register, and the fix for a copied HostedControlPlane belongs on its HostedCluster. */
function onlyWarns({ rule, fault }: RuleFault, resource: Resource): boolean {
  const copied = resource.kind === 'HostedControlPlane' && HOSTED_CLUSTER in resource.annotations;
  return (
    fault.onlyWarn === true || resource.type === 'node' || (copied && rule.when !== 'audit' && rule.when !== 'cloud')
  );
}

function requestOf(resource: Resource | undefined, old: Resource | undefined, { purpose }: Context): Request {
  if (!resource) return 'delete';
  if (purpose === 'audit') return 'audit';
  return old ? 'update' : 'create';
}

/** Turns faults into findings under the policy's modes, overrides and exceptions. It drops those of rules that are off. */
export function applyPolicy(
  faults: readonly RuleFault[],
  resource: Resource,
  context: Context,
  policy: Policy,
): Finding[] {
  return faults.flatMap((found) => {
    const { rule, fault } = found;
    const target = isCustom(rule) ? customTarget(resource, context) : { resource, context };
    const mode = configuredMode(rule, policy, target);
    if (mode === 'off') return [];
    const mayDeny = !onlyWarns(found, resource);
    const denies = mayDeny && mode === 'enforce' && !policy.warnOnly;
    const finding = toFinding(found, denies ? 'error' : 'warning');
    if (mayDeny && !denies && (mode === 'enforce' || isMeantToDeny(rule, policy))) finding.wouldDeny = true;
    if (fault.unevaluated) finding.unevaluated = true;
    if (fault.restsOn?.length) finding.restsOn = fault.restsOn;
    const exception = exceptionFor(rule, policy, target);
    if (exception) {
      finding.skipped = { reason: printable(exception.reason), index: policy.exceptions.indexOf(exception) };
    }
    return finding;
  });
}

/** As `evaluate`, for objects that are already read. With no `resource`, `old` is being deleted. */
export function evaluateResource(
  resource: Resource | undefined,
  old: Resource | undefined,
  context: Context,
  policy: Policy,
): Finding[] {
  const subject = resource ?? old;
  if (!subject) return [];
  const request = requestOf(resource, old?.kind === subject.kind ? old : undefined, context);
  const stored = request === 'update' ? old : undefined;
  const faults = findFaults(rulesFor(subject.kind, request), subject, stored, context);
  if (resource && policy.customRules.length > 0) {
    faults.push(...customFaults(customTarget(resource, context), stored, policy));
  }
  if (faults.length === 0) return [];

  const moving = (request === 'create' || request === 'update') && mayBeMove(subject, old);
  if (moving && isUnderPause(subject, context)) return [];
  const findings = applyPolicy(faults, subject, context, policy);
  const unlessPaused = moving ? pauseKeys(subject, context) : [];
  if (unlessPaused.length > 0)
    for (const finding of findings) if (!finding.unevaluated) finding.unlessPaused = unlessPaused;
  return findings;
}

/** Evaluates a create (no `oldObject`), an update, or a delete (no `object`). An audit takes no `oldObject`. */
export function evaluate(
  object: KubeObject | undefined,
  oldObject: KubeObject | undefined,
  context: Context,
  policy: Policy,
): Finding[] {
  const resource = readFor(object, context);
  // An update to something that no rule reads, such as another platform, must not be taken for a delete.
  if (object && !resource) return [];
  return evaluateResource(resource, readFor(oldObject, context), context, policy);
}

/** The faults under which the agent must not write, whatever the policy says. */
export function unsafeToSync(resource: Resource, context: Context): Finding[] {
  const rules = rulesFor(resource.kind, 'create').filter(({ unsafe }) => unsafe);
  return findFaults(rules, resource, undefined, context)
    .filter(({ fault }) => fault.unsafe ?? !fault.onlyWarn)
    .map((found) => toFinding(found, 'error'));
}

/** A load balancer, or with `port` one of its listeners, that the agent must neither create nor widen. */
export interface PolicyViolation {
  slot: string;
  port?: number;
  /** The finding as one line. */
  text: string;
}

/**
 * The violations of enforced custom rules that no exception covers. A rule that fails or lacks a value blocks nothing.
 * One that exceeds its cost limit blocks every load balancer of the source, or padding an object would bypass it.
 */
export function enforcedViolations(source: Resource, context: Context, policy: Policy): PolicyViolation[] {
  const target = customTarget(source, context);
  return violationsOf(target, policy).flatMap((violation): PolicyViolation[] => {
    const { rule, slot, port, error } = violation;
    if (modeOf(rule, policy, target) !== 'enforce' || exceptionFor(rule, policy, target)) return [];
    const text = findingText(toFinding(violation, 'error'));
    // Without a Cluster, the default port is the one that the agent would open.
    if (!error || error === NO_CLUSTER) return [{ slot, port, text }];
    if (!(error instanceof BudgetExceeded)) return [];
    return desiredState(source, context)?.loadBalancers.map((it) => ({ slot: it.slot, text })) ?? [];
  });
}
