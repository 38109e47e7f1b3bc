// What the agent is to do for one source: its desired state, and what the switches, settings and rules allow. Pure.
import { chooseNodes } from '../desired/nodes.ts';
import { desiredState, type Source } from '../desired/sources.ts';
import type { DesiredState, Installation } from '../desired/state.ts';
import type { Inventory } from '../model/inventory.ts';
import { digest, sourcePrefix } from '../model/mark.ts';
import { AWAIT_ADOPTION, OUR_FINALIZER, RELEASED } from '../model/names.ts';
import type { ObjectKey } from '../model/object.ts';
import { awaitsAdoption, isDeletedForMove, isReleased } from '../model/switches.ts';
import type { AgentMode, ManagedResources, Reason } from '../model/sync.ts';
import { enforcedViolations, findingText, unsafeToSync, type PolicyViolation } from '../rules/evaluate.ts';
import type { Policy } from '../rules/policy.ts';

export interface AgentSettings extends Installation {
  /** `*` stands for all. */
  writeNamespaces: readonly string[];
  /** Keep the DNS records of hosted control planes in DNSEndpoints. */
  dnsEndpoints?: boolean;
}

export type { PolicyViolation };

export interface SyncRequest {
  source: Source;
  /** With the errors that the rules find. An owned source keeps the region that its load balancers are in. */
  desired: DesiredState;
  managed: ManagedResources;
  /** What the agent does: `observe` wherever `readOnly` is set. */
  mode: AgentMode;
  /** Why the source's switch is not followed. */
  readOnly?: Reason;
  /** Our finalizer is on it, and its load balancers are to go unless `retain` is set. */
  deleting: boolean;
  retain: boolean;
  violations: PolicyViolation[];
  /** Every mark of this source starts with it. */
  markPrefix: string;
  /** Equal for two requests that would be reconciled in the same way. */
  fingerprint: string;
}

export interface RequestSettings {
  settings: AgentSettings;
  /** Returns a new object after each reload. Absent: there are no custom rules. */
  policy?: () => Policy;
}

export interface RequestContext extends RequestSettings {
  inventory: Inventory;
  managed: ManagedResources;
  now: number;
}

const AWAITS_ADOPTION = `No load balancer is created while the annotation ${AWAIT_ADOPTION} is set; run \`lbwarden adopt\`, or remove it`;

/** Undefined for an object that the agent leaves alone. */
export function requestFor(source: Source, context: RequestContext): SyncRequest | undefined {
  const { inventory, settings, managed, now } = context;
  const asked = desiredState(source, context);
  if (!asked || asked.mode === 'none' || (asked.withdrawn && isReleased(source))) return undefined;
  const owned = asked.mode === 'own';
  const deleting = owned && source.finalizers.includes(OUR_FINALIZER) && (source.deleting || !!asked.withdrawn);
  const readOnly =
    asked.mode === 'observe' && !isReleased(source) ? undefined : whyReadOnly(source, settings, deleting);
  // A HostedControlPlane also takes settings from its HostedCluster.
  const parents = asked.dependsOn.flatMap((key) => inventory.get(key) ?? []).filter(({ type }) => type === source.type);
  const ruleContext = { inventory, now, settings, purpose: 'audit', providerIdFormat: 'any' } as const;
  const unsafe = [source, ...parents].flatMap((it) => unsafeToSync(it, ruleContext).map(findingText));
  const desired = {
    ...asked,
    errors:
      unsafe.length > 0
        ? [...new Set(unsafe)]
        : [...asked.errors, ...duplicates(asked), ...missingParent(asked, managed)],
    paused: isDeletedForMove(source) ? { message: 'clusterctl is moving it to another cluster' } : asked.paused,
    waitingFor: awaitsAdoption(source) ? AWAITS_ADOPTION : asked.waitingFor,
  };
  const policy = context.policy?.();
  const violations = policy && asked.mode !== 'observe' ? enforcedViolations(source, ruleContext, policy) : [];
  const [withoutNodes, nodes] = splitNodes(desired, managed);
  const inputs = [withoutNodes, readOnly, deleting, violations, source.generation];
  return {
    source,
    desired: owned ? inRegionOf(desired, managed) : desired,
    managed,
    mode: readOnly ? 'observe' : asked.mode,
    readOnly,
    deleting,
    retain: desired.retain ?? rememberedRetain(source, managed),
    violations,
    markPrefix: sourcePrefix(settings.installation, source),
    fingerprint: digest([settings.installation, source.uid, JSON.stringify(inputs, withoutLabels), nodes], 16),
  };
}

/**
 * Takes the nodes out of a desired state, and gives those that matter as text: the members, and the nodes that would
 * join them. Any other node then comes and goes without a cloud call.
 */
function splitNodes(desired: DesiredState, { targets }: ManagedResources): [unknown, string] {
  const candidates = desired.loadBalancers.flatMap(({ pools }) => pools).find((pool) => pool.candidates)?.candidates;
  if (!candidates) return [desired, ''];
  const members = new Set(targets);
  const chosen = new Set(chooseNodes(candidates, { targets: members, notReadyBefore: Infinity }));
  const nodes = candidates.nodes.filter((node) => chosen.has(node) || members.has(node.target));
  const unknown = desired.backends.all.filter(({ target, deleting }) => !target && !deleting);
  const loadBalancers = desired.loadBalancers.map((it) => ({
    ...it,
    pools: it.pools.map((pool) => ({ ...pool, selected: 0, members: 0, candidates: candidates.perZone })),
  }));
  return [{ ...desired, loadBalancers, backends: 0 }, JSON.stringify([nodes, unknown], withoutLabels)];
}

/** The object that holds the deletion policy is gone. If our record of it is gone too, the load balancer stays. */
function rememberedRetain({ finalizers }: Source, managed: ManagedResources): boolean {
  return managed.retain ?? (Object.keys(managed).length === 0 && finalizers.includes(OUR_FINALIZER));
}

/** Labels matter only through the members that they select, and nodes' labels change often. */
function withoutLabels(key: string, value: unknown): unknown {
  return key === 'labels' ? undefined : value;
}

/** Without its HostedCluster, a control plane would fall back to the default subnets and admit everyone. */
function missingParent({ inherits, dependsOn: [parent] }: DesiredState, managed: ManagedResources): string[] {
  if (!parent || !managed.inherits || inherits !== undefined) return [];
  return [`${parent.kind} ${parent.name}, which chooses the subnets or security groups, does not exist`];
}

/** Owned load balancers stay in the region where they were created, whatever the spec says now. */
function inRegionOf(desired: DesiredState, { region }: ManagedResources): DesiredState {
  if (region === undefined || region === desired.region) return desired;
  const error = `The load balancers are in ${region} and cannot move to another region; set the region back to ${region}`;
  return { ...desired, region, errors: [error, ...desired.errors] };
}

export function mayWriteIn({ writeNamespaces }: AgentSettings, namespace: string): boolean {
  return writeNamespaces.includes('*') || writeNamespaces.includes(namespace);
}

export function releasedReason({ kind, name }: ObjectKey): Reason {
  return { reason: 'Released', message: `${kind} ${name} was released; remove the annotation ${RELEASED} to resume` };
}

function whyReadOnly(source: Source, settings: AgentSettings, deleting: boolean): Reason | undefined {
  if (isReleased(source)) return releasedReason(source);
  if (!mayWriteIn(settings, source.namespace)) {
    const fix = deleting ? ', or run `lbwarden release` to finish the deletion and keep the load balancers' : '';
    const message = `Writes are off in namespace ${source.namespace}; add it to the chart's agent.writeNamespaces${fix}`;
    return { reason: 'WritesDisabled', message };
  }
  if (!source.deleting || deleting) return undefined;
  return { reason: 'Deleting', message: `${source.kind} ${source.name} is being deleted` };
}

/** The planner relies on unique slots, ports and pool names. Where a rule finds the same, its message is better. */
function duplicates({ loadBalancers }: DesiredState): string[] {
  const repeated = <T>(values: T[]): T[] => values.filter((value, index) => values.indexOf(value) !== index);
  return [
    ...repeated(loadBalancers.map(({ slot }) => slot)).map((slot) => `Two load balancers are named ${slot}`),
    ...loadBalancers.flatMap(({ name, listeners, pools }) => [
      ...repeated(listeners.map(({ port }) => port)).map(
        (port) => `Load balancer ${name} would have two listeners on port ${port}`,
      ),
      ...repeated(pools.map((pool) => pool.name)).map(
        (pool) => `Load balancer ${name} would have two pools named ${pool}`,
      ),
    ]),
  ];
}
