// Runs the policy's custom rules over one object.
import type { ObjectKey } from '../../model/object.ts';
import type { Resource } from '../../model/read.ts';
import { clusterKeys } from '../context-keys.ts';
import type { Context } from '../finding.ts';
import { modeOf, type Policy } from '../policy.ts';
import { MAX_FAULTS_OF_A_RULE, type Fault, type RuleFault } from '../rule.ts';
import { inScope, type ScopeTarget } from '../scope.ts';
import { inputsOf, NO_CLUSTER, withUnknownApiPort, type RuleInputs } from './inputs.ts';
import { celErrorText, type CustomRule } from './rule.ts';
import { BudgetExceeded, UnknownValue, type Variables } from './variables.ts';

/** For one rule on one object: about 20 ms. A rule that reads 20 labels of 500 machines on 5 listeners fits. */
export const RULE_BUDGET = 500_000;
/** For all rules on one object, so that a review with two objects stays far below the API server's timeout. */
export const OBJECT_BUDGET = 5_000_000;
/** What a violation or an error costs, in the same units. */
const FINDING_COST = 500;
/** A denial that depends on machines reads this many of them again, so its cost does not grow with the cluster. */
const MAX_REREAD_MACHINES = 10;
/** An error's text may quote a value from the object. */
const MAX_ERROR_TEXT = 120;

/** A load balancer or listener for which a rule's expression is false, or has no result. */
export interface Violation {
  rule: CustomRule;
  /** The load balancer's. */
  slot: string;
  /** Set for a listener rule. */
  port?: number;
  /** Why the expression has no result. */
  error?: unknown;
  fault: Fault;
}

/** A HostedControlPlane is written by HyperShift, so its scope and labels are also those of its HostedCluster. */
export function customTarget(resource: Resource, context: Context): ScopeTarget {
  const copied = resource.type === 'hosted' && resource.controlPlane;
  return { resource, context, origin: copied ? context.inventory.hostedClusterOf(resource) : undefined };
}

/** Leaves out rules that are off or out of scope. Exceptions are for the caller to apply. */
export function violationsOf(target: ScopeTarget, policy: Policy): Violation[] {
  const found: Violation[] = [];
  const rules = policy.customRules;
  if (!rules[0]?.kinds.some((kind) => kind === target.resource.kind)) return found;
  let inputs: RuleInputs | undefined;
  let left = OBJECT_BUDGET;
  for (const rule of rules) {
    if (!inScope(rule.scope, rule.id, target) || modeOf(rule, policy, target) === 'off') continue;
    inputs ??= inputsOf(target);
    if (!inputs) break;
    const granted = Math.min(RULE_BUDGET, left);
    const run: Run = { rule, inputs, target, found, left: granted, exhausted: false };
    runRule(run);
    left -= granted - Math.max(run.left, 0);
  }
  return found;
}

interface Run {
  rule: CustomRule;
  inputs: RuleInputs;
  target: ScopeTarget;
  found: Violation[];
  /** What is left of the rule's budget. */
  left: number;
  exhausted: boolean;
}

function runRule(run: Run): void {
  const { source, loadBalancers } = run.inputs;
  for (const loadBalancer of loadBalancers) {
    if (run.rule.for === 'loadBalancer') check(run, { source, loadBalancer, listener: undefined });
    else for (const listener of loadBalancer.knownListeners) check(run, { source, loadBalancer, listener });
  }
}

function check(run: Run, variables: Variables): void {
  const { rule, inputs, found } = run;
  if (run.exhausted) return;
  if (inputs.backendsRead.length > 0) inputs.backendsRead.length = 0;
  try {
    if (rule.require.holds(variables, run)) return;
    // The violation is certain only if the expression is false whatever the API port. Otherwise this throws.
    if (inputs.assumesApiPort) withUnknownApiPort(variables.loadBalancer, () => rule.require.holds(variables, run));
    found.push(violation(run, variables, undefined));
  } catch (error) {
    found.push(violation(run, variables, error));
    run.exhausted = error instanceof BudgetExceeded;
  }
  run.left -= FINDING_COST;
}

function violation({ rule, inputs, target }: Run, { loadBalancer, listener }: Variables, error: unknown): Violation {
  const { slot } = loadBalancer.exposed;
  const { field } = (listener ?? loadBalancer).exposed;
  const port = listener?.exposed.port;
  if (error) {
    const restsOn = error === NO_CLUSTER ? contextKeys(target, inputs, true) : [];
    return { rule, slot, port, error, fault: { field, ...unevaluated(error), onlyWarn: true, restsOn } };
  }
  // A listener that the spec only implies has no field of its own to tell it from the others.
  const implied = listener && field === loadBalancer.exposed.field;
  const message = implied ? `${rule.summary} (the API listener, port ${port ?? ''})` : rule.summary;
  const { resource } = target;
  const fault: Fault = {
    field,
    message,
    id: listener ? `${slot} ${listener.exposed.protocol} ${port ?? ''}` : slot,
    // A ClusterClass patch may yet change a Template, and the cluster that is made from it is checked.
    onlyWarn: 'template' in resource && resource.template,
    restsOn: contextKeys(target, inputs, implied === true),
  };
  return { rule, slot, port, fault };
}

/** The other objects that a violation may depend on: the Cluster gives the API port, and machines are backends. */
function contextKeys({ resource, context }: ScopeTarget, inputs: RuleInputs, implied: boolean): ObjectKey[] {
  if (resource.type !== 'ibm-cluster' && resource.type !== 'aws-cluster') return [];
  const kind = resource.kind.replace('Cluster', 'Machine');
  const machines = (inputs.backendsRead[0] ?? []).slice(0, MAX_REREAD_MACHINES);
  return [
    ...(implied ? clusterKeys(resource, context.inventory) : []),
    ...machines.map(({ name }) => ({ kind, namespace: resource.namespace, name })),
  ];
}

function unevaluated(error: unknown): Pick<Fault, 'message' | 'fix' | 'unevaluated'> {
  const because = (cause: string, fix: string): ReturnType<typeof unevaluated> => ({
    message: `The rule was not evaluated: ${cause}`,
    fix,
    unevaluated: true,
  });
  if (error instanceof UnknownValue) return because(error.message, error.fix);
  if (error instanceof BudgetExceeded) {
    return because('it exceeds its cost limit on this object', 'make the object smaller, or the expression simpler');
  }
  const cause = `its expression failed (${celErrorText(error).slice(0, MAX_ERROR_TEXT)})`;
  return because(cause, "guard the expression in the policy, as in: 'key' in source.labels && ...");
}

/**
 * With `old`, only the violations that are new: of a load balancer or listener that met the rule before, or was not
 * there. A rule that has no result is reported once for each cause.
 */
export function customFaults(target: ScopeTarget, old: Resource | undefined, policy: Policy): RuleFault[] {
  const violations = violationsOf(target, policy);
  if (violations.length === 0) return [];
  const identity = ({ rule, fault }: Violation): string => `${rule.id}\n${fault.id ?? fault.message}`;
  const seen = new Set(old && violationsOf(customTarget(old, target.context), policy).map(identity));
  const counts = new Map<string, number>();
  return violations.filter((it) => {
    // Counted apart, so that errors cannot crowd out a violation.
    const group = `${it.rule.id} ${it.error ? 'error' : 'violation'}`;
    const count = counts.get(group) ?? 0;
    if (seen.has(identity(it)) || count === MAX_FAULTS_OF_A_RULE) return false;
    seen.add(identity(it));
    counts.set(group, count + 1);
    return true;
  });
}
