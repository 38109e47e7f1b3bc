// The rules of `audit --cloud`. They read what the agent has recorded, and never the cloud itself.
import type { DesiredLoadBalancer, DesiredState } from '../../desired/state.ts';
import { ANYWHERE, cidrContains } from '../../model/cidr.ts';
import type { Observation, ObservedListener, ObservedLoadBalancer } from '../../model/observation.ts';
import { counted } from '../../model/text.ts';
import type { Report, RuleDefinition, Subject } from '../rule.ts';
import { MANAGE_FIX } from '../wording.ts';
import { isSamePort, observedLoadBalancer, type CloudView } from './view.ts';

export interface CloudSubject extends Subject {
  state: DesiredState;
  view: CloudView;
}

/** A finding about the source as a whole is reported here. */
const WHOLE = 'spec';
const MAX_NAMED_CHANGES = 3;
const DOWN_STATES = new Set(['failed', 'missing', 'delete_pending', 'create_pending']);
/** Reasons for `Synced=False` that are routine, or that another of these rules reports. */
const REPORTED_ELSEWHERE = new Set([
  'Drifted',
  'Syncing',
  'Deleting',
  'Failed',
  'AllMembersFaulted',
  'MissingSecurityGroupRule',
]);

interface Compared {
  desired: DesiredLoadBalancer;
  observed: ObservedLoadBalancer;
}

interface Current {
  observation: Observation;
  /** The load balancers that both the spec and the observation have. */
  loadBalancers: Compared[];
  deleting: boolean;
}

/** Runs a check only on a current observation. The first two rules report every other case. */
function whenCurrent(check: (current: Current, report: Report) => void): RuleDefinition<CloudSubject>['check'] {
  return ({ resource, state, view }, report) => {
    if (view.status !== 'current') return;
    const { observation } = view;
    const loadBalancers = state.loadBalancers.flatMap((desired) => {
      const observed = observedLoadBalancer(observation, desired);
      return observed ? { desired, observed } : [];
    });
    check({ observation, loadBalancers, deleting: resource.deleting }, report);
  };
}

interface Path extends Compared {
  listener: ObservedListener;
  field: string;
  /** As in `Port 443 of load balancer web`. */
  label: string;
}

/** The listeners and SNI routes of the spec, on the load balancers that are up. */
function pathsOf({ loadBalancers }: Current): Path[] {
  return loadBalancers.flatMap(({ desired, observed }) =>
    observed.listeners
      .filter(({ stray }) => !stray && !DOWN_STATES.has(observed.state))
      .map((listener) => ({
        desired,
        observed,
        listener,
        field: desired.listeners.find((it) => isSamePort(it, listener))?.field ?? desired.field,
        label: `Port ${listener.port}${listener.hostname ? ` (${listener.hostname})` : ''} of load balancer ${observed.name}`,
      })),
  );
}

/** The messages of the notes with this reason. The agent starts each with the load balancer's name. */
function notesOf({ observation, loadBalancers }: Current, wanted: string): { field: string; message: string }[] {
  return observation.notes
    .filter(({ reason }) => reason === wanted)
    .map(({ message }) => {
      const on = loadBalancers.find(({ observed }) => message.startsWith(`${observed.name}: `));
      return { field: on?.desired.field ?? WHOLE, message: on ? `Load balancer ${message}` : message };
    });
}

const RULES: RuleDefinition<CloudSubject>[] = [
  {
    id: 'cloud-observation-missing',
    severity: 'error',
    summary: 'The agent has recorded nothing about a source that it should observe.',
    reason: 'Without a LoadBalancerSync nothing is known about the load balancers, so they cannot count as clean.',
    fix: 'run `lbwarden doctor`; with files, add the output of `kubectl get lbsync -A -o yaml`',
    check({ resource, view }, report) {
      if (view.status !== 'missing') return;
      const fix = resource.kind === 'HostedCluster' ? "audit its control plane's namespace too, as with -A" : undefined;
      report(WHOLE, `The cloud has not been observed: ${view.reason}`, { fix });
    },
  },
  {
    id: 'cloud-observation-stale',
    severity: 'error',
    summary: "A source's LoadBalancerSync may no longer describe the cloud.",
    reason:
      'It describes an earlier version of the source, the last sync did not read the cloud, or no agent is running. The other cloud rules are skipped for this source.',
    fix: 'see `kubectl describe lbsync` and `lbwarden doctor`, and audit again once the agent has synced the source',
    check({ view }, report) {
      if (view.status === 'stale') report(WHOLE, `The observation of the cloud is stale: ${view.reason}`);
    },
  },
  {
    id: 'cloud-load-balancer-down',
    severity: 'error',
    summary: 'A load balancer of the spec is missing, has failed or is being deleted.',
    reason: 'None of its listeners serves. While it is still being created, this is only a warning.',
    fix: 'run `lbwarden explain` on the source',
    check: whenCurrent(({ loadBalancers, deleting }, report) => {
      for (const { desired, observed } of deleting ? [] : loadBalancers) {
        if (!DOWN_STATES.has(observed.state)) continue;
        const onlyWarn = observed.state === 'create_pending';
        const state = observed.state === 'missing' ? 'does not exist' : `is in the state ${observed.state}`;
        report(desired.field, `Load balancer ${observed.name} ${state}`, { onlyWarn });
      }
    }),
  },
  {
    id: 'cloud-port-closed',
    severity: 'error',
    summary: 'The security groups do not let traffic through a listener.',
    reason:
      'The load balancer looks active, but clients time out. For a listener without backends, this is only a warning.',
    fix: "add a rule for that port to one of the load balancer's security groups",
    check: whenCurrent((current, report) => {
      const closed = pathsOf(current).filter(
        ({ listener }) => listener.sourceRanges?.length === 0 && !listener.hostname,
      );
      const notes = notesOf(current, 'MissingSecurityGroupRule');
      for (const { field, label, listener, observed } of closed) {
        // The agent's note names the group that needs the rule.
        const rule = new RegExp(`add an inbound rule for \\w+ port ${listener.port} to .*`);
        const own = notes.find(({ message }) => message.includes(` ${observed.name}: `) && rule.test(message));
        const details = { fix: own && rule.exec(own.message)?.[0], onlyWarn: listener.serving !== false };
        report(field, `${label} is closed: no security group admits a client`, details);
      }
      // The notes also cover the way out to the members, whose loss `cloud-pool-unhealthy` reports as an error.
      for (const { field, message } of notes) {
        if (closed.length === 0 || !message.includes('inbound')) report(field, message, { onlyWarn: true });
      }
    }),
  },
  {
    id: 'cloud-pool-unhealthy',
    severity: 'error',
    summary: 'A listener or SNI route that should have backends has no healthy member.',
    reason: "Clients that connect get no answer. While the members' health is not known yet, this is only a warning.",
    fix: "run `lbwarden explain` on the source, and check that the backends answer the pool's health check",
    check: whenCurrent((current, report) => {
      const { serving } = current.observation;
      if (current.deleting) return;
      for (const { field, label, listener } of pathsOf(current)) {
        if (listener.serving !== false || listener.healthyMembers !== 0) continue;
        report(field, `${label} has no healthy member${listener.pool ? ` in pool ${listener.pool}` : ''}`);
      }
      if (serving?.status === 'False' && serving.reason === 'Pending')
        report(WHOLE, serving.message, { onlyWarn: true });
    }),
  },
  {
    id: 'cloud-exposure-wider',
    severity: 'error',
    summary: 'The cloud admits clients that the spec does not.',
    reason:
      'A security group admits addresses outside the source ranges, or a load balancer that should be private is public.',
    fix: "remove that rule from the load balancer's security groups, or detach the group that has it",
    check: whenCurrent((current, report) => {
      for (const { desired, observed } of current.loadBalancers) {
        if (desired.public || !observed.public) continue;
        const fix = 'replace it with a private load balancer, or make the spec say that it is public';
        report(desired.field, `Load balancer ${observed.name} is public, but the spec asks for a private one`, { fix });
      }
      for (const { desired, listener, field, label } of pathsOf(current)) {
        const allowed = desired.sourceRanges;
        if (listener.hostname || allowed.length === 0 || allowed.includes(ANYWHERE)) continue;
        const extra = listener.sourceRanges?.filter((range) => !allowed.some((it) => cidrContains(it, range))) ?? [];
        if (extra.length > 0) report(field, `${label} admits ${extra.join(', ')}, which the source ranges do not`);
      }
    }),
  },
  {
    id: 'cloud-drift',
    severity: 'warning',
    summary: 'The load balancers differ from the spec.',
    reason:
      'The agent has changes that it has not made yet, or that it may not make because it only observes the source.',
    fix: 'run `lbwarden plan` on the source to see every change',
    check: whenCurrent(({ observation: { pendingChanges, changes, agentMode, synced } }, report) => {
      if (pendingChanges === 0) return;
      const named = changes.slice(0, MAX_NAMED_CHANGES);
      if (named.length < pendingChanges) named.push('...');
      const isUnmanaged = agentMode === 'observe' && synced?.reason === 'Drifted';
      const fix = isUnmanaged
        ? `see \`lbwarden plan\`, then change the cloud or the spec, or ${MANAGE_FIX}`
        : undefined;
      report(WHOLE, `The cloud differs from the spec by ${counted(pendingChanges, 'change')} (${named.join(', ')})`, {
        fix,
      });
    }),
  },
  {
    id: 'cloud-stray',
    severity: 'warning',
    summary: 'A load balancer has a listener, pool or member that is not in the spec.',
    reason: 'The agent does not remove what it did not create, so a port that was opened by hand stays open.',
    fix: 'add it to the spec, or remove it, as `lbwarden prune` does for a managed source',
    check: whenCurrent((current, report) => {
      for (const { field, message } of notesOf(current, 'Stray')) report(field, message);
    }),
  },
  {
    id: 'cloud-sync-blocked',
    severity: 'warning',
    summary: 'The agent cannot bring the load balancers in line with the spec.',
    reason:
      'The condition `Synced` is false for a reason that the other cloud rules do not cover, such as a conflict or writes being off.',
    fix: 'run `lbwarden explain` on the source',
    check: whenCurrent(({ observation: { synced } }, report) => {
      if (!synced || synced.status === 'True' || REPORTED_ELSEWHERE.has(synced.reason)) return;
      report(WHOLE, `The source is not synced (${synced.reason}): ${synced.message}`);
    }),
  },
];

export const CLOUD_RULES = RULES.map((rule): RuleDefinition<CloudSubject> => ({ ...rule, when: 'cloud' }));
