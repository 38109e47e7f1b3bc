import { HOSTED_CLUSTER } from '../model/names.ts';
import type { KubeObject, ObjectKey } from '../model/object.ts';
import { read, readManifest, type Resource } from '../model/read.ts';
import { printable } from '../model/text.ts';
import { findFaults, rulesFor, type Request, type RuleFault } from './faults.ts';
import type { Context, Finding, Severity } from './finding.ts';
import { isUnderPause, mayBeMove, pauseKeys } from './pause.ts';
import { exceptionFor, modeOf, severityOf, type Policy } from './policy.ts';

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
  return fault.onlyWarn === true || resource.type === 'node' || (copied && rule.when !== 'audit');
}

function requestOf(resource: Resource | undefined, old: Resource | undefined, { purpose }: Context): Request {
  if (!resource) return 'delete';
  if (purpose === 'audit') return 'audit';
  return old ? 'update' : 'create';
}

/** As `evaluate`, for objects that are already read. With no `resource`, `old` is being deleted. */
export function evaluateResource(
  resource: Resource | undefined,
  old: Resource | undefined,
  context: Context,
  policy: Policy,
): Finding[] {
  const judged = resource ?? old;
  if (!judged) return [];
  const request = requestOf(resource, old?.kind === judged.kind ? old : undefined, context);
  const faults = findFaults(rulesFor(judged.kind, request), judged, request === 'update' ? old : undefined, context);
  if (faults.length === 0) return [];

  const moving = (request === 'create' || request === 'update') && mayBeMove(judged, old);
  if (moving && isUnderPause(judged, context)) return [];
  const liftedBy: ObjectKey[] = moving ? pauseKeys(judged, context) : [];

  return faults
    .filter(({ rule }) => modeOf(rule, policy) !== 'off')
    .map((found) => {
      const finding = toFinding(found, onlyWarns(found, judged) ? 'warning' : severityOf(found.rule, policy));
      const exception = exceptionFor(finding.rule, judged, context, policy);
      if (exception)
        finding.skipped = { reason: printable(exception.reason), index: policy.exceptions.indexOf(exception) };
      const restsOn = [...(found.fault.restsOn ?? []), ...liftedBy];
      if (restsOn.length > 0) finding.restsOn = restsOn;
      return finding;
    });
}

/** Judges a create (no `oldObject`), an update, or a delete (no `object`). An audit takes no `oldObject`. */
export function evaluate(
  object: KubeObject | undefined,
  oldObject: KubeObject | undefined,
  context: Context,
  policy: Policy,
): Finding[] {
  const resource = readFor(object, context);
  // An object that stops being our business is not being deleted.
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
