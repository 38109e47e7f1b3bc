import type { Listener } from '../../model/ibm-entry.ts';
import { hasPlaceholder } from '../../model/placeholders.ts';
import type { IbmCluster, InfraMachine } from '../../model/read.ts';
import {
  contradictedKey,
  matches,
  OPERATORS,
  SELECTOR_FIELDS,
  selectorText,
  type Selector,
  type SelectorProblem,
} from '../../model/selector.ts';
import { MEMBER_QUOTA } from '../../model/limits.ts';
import { compare } from '../lists.ts';
import { didYouMean, MANAGE_FIX, quote } from '../wording.ts';
import { POWERVS_KINDS, VPC_KINDS, type IbmRule, type IbmSubject } from './subject.ts';

function explain({ part, found }: SelectorProblem): [message: string, fix: string] {
  switch (part) {
    case 'shape':
      return ['Invalid type', 'quote label values, and give values as a list'];
    case 'field':
      return [`Unknown field ${quote(found)}`, didYouMean(found, SELECTOR_FIELDS, 'put labels under matchLabels')];
    case 'key':
      return [
        `Invalid label key ${quote(found)}`,
        'use [prefix/]name, with at most 63 letters, digits and inner "-_."',
      ];
    case 'value':
      return [`Invalid label value ${quote(found)}`, 'use at most 63 letters, digits and inner "-_."'];
    case 'operator':
      return [
        `Unsupported value ${quote(found)}`,
        didYouMean(found, OPERATORS, 'use In, NotIn, Exists or DoesNotExist'),
      ];
    case 'values-missing':
      return [`Operator ${found} requires values`, 'list at least one value'];
    case 'values-unwanted':
      return [`Operator ${found} does not take values`, 'remove them, or use In or NotIn'];
  }
}

function canMatch({ selector }: Listener): boolean {
  return !selector || (selector.problems.length === 0 && contradictedKey(selector) === undefined);
}

/** The machines that selectors choose from. None where selectors are not read, or a label is yet to be filled in. */
function candidates({ resource, context, selecting }: IbmSubject): InfraMachine[] {
  const isRead = resource.traits.readsSelectors || (resource.traits.buildsAsListed && resource.mode !== 'observe');
  if (!isRead || resource.template || selecting.length === 0) return [];
  const machines = context.inventory.machinesOf(resource);
  const unfilled = (field: string): boolean => field.startsWith('metadata.labels') && !field.includes('cluster-name');
  return machines.some((machine) => machine.placeholders?.some(unfilled)) ? [] : machines;
}

const TEMPLATE_LABEL_FIX =
  'correct the selector before it is applied, or add the label to a MachineDeployment or control plane';

/** A stand-in's label whose value is not known yet meets any requirement but DoesNotExist. */
function mayMatch(selector: Selector, { labels, standIn }: InfraMachine): boolean {
  if (!standIn) return matches(selector, labels);
  const isOpen = (key: string): boolean => Object.hasOwn(labels, key) && hasPlaceholder(labels[key] ?? '');
  const requirements = selector.requirements.filter(({ key, operator }) => operator !== 'In' || !isOpen(key));
  return matches({ ...selector, requirements }, labels);
}

/** The listeners at which the provider's releases would find two selectors under one key. */
export function collisions(cluster: IbmCluster, protocolOf: (listener: Listener) => string | undefined): Listener[] {
  if (!cluster.traits.keysListenersByPort || cluster.entries.length < 2) return [];
  const first = new Map<string, Listener>();
  const found: Listener[] = [];
  for (const { listeners } of cluster.entries) {
    for (const listener of listeners) {
      const key = `${listener.port}/${protocolOf(listener) ?? ''}`;
      const other = first.get(key);
      if (!other) first.set(key, listener);
      else if (selectorText(other.selector) !== selectorText(listener.selector)) found.push(listener);
    }
  }
  return found;
}

export const SELECTOR_RULES: IbmRule[] = [
  {
    id: 'selector-invalid',
    severity: 'error',
    unsafe: true,
    summary: "A listener's selector cannot be parsed.",
    reason:
      'No schema checks its operators, keys or values. The provider skips it without an error, and the pool stays empty.',
    fix: 'write a Kubernetes label selector',
    check({ selecting }, report) {
      for (const { listener, within } of selecting) {
        for (const problem of listener.selector?.problems ?? []) {
          const [message, fix] = explain(problem);
          report(`${listener.field}.selector${problem.at}`, message, {
            fix,
            within,
            id: `${listener.port} ${message}`,
          });
        }
      }
    },
  },
  {
    id: 'selector-unsatisfiable',
    severity: 'error',
    unsafe: true,
    summary: 'No set of labels can match a selector.',
    reason: 'All requirements of a selector must hold at once, and these contradict each other. The pool stays empty.',
    fix: 'remove one of them',
    check({ selecting }, report) {
      for (const { listener, within } of selecting) {
        const key = listener.selector?.problems.length === 0 ? contradictedKey(listener.selector) : undefined;
        if (key === undefined) continue;
        const field = `${listener.field}.selector`;
        report(field, `No machine can match, as the requirements on ${quote(key)} contradict each other`, {
          within,
          id: `${listener.port}`,
          reads: [field],
        });
      }
    },
  },
  {
    id: 'selector-matches-nothing',
    severity: 'warning',
    summary: 'The cluster has machines, or in files machine templates, and a selector matches none of them.',
    reason:
      'The listener has no member. Selectors match the labels of the infrastructure machine, not of the Machine. In files, those are the labels that MachineDeployments, MachineSets, control planes and topologies propagate.',
    fix: 'label a machine to match, or correct the selector (on PowerVS, only before it is applied)',
    check(subject, report) {
      const machines = candidates(subject);
      if (machines.length === 0) return;
      for (const { listener, within } of subject.selecting) {
        const { selector } = listener;
        if (!selector || machines.some((machine) => mayMatch(selector, machine)) || !canMatch(listener)) continue;
        const [field, text] = [`${listener.field}.selector`, selectorText(selector)];
        const details = { within, id: `${listener.port} ${text}`, reads: [field] };
        if (!machines.some(({ standIn }) => standIn)) report(field, `No machine matches ${quote(text)}`, details);
        else
          report(field, `No machine template's labels match ${quote(text)}`, { ...details, fix: TEMPLATE_LABEL_FIX });
      }
    },
  },
  {
    id: 'member-quota',
    severity: 'warning',
    summary: 'A selector matches more machines than a pool holds by default.',
    reason: `IBM's default quota is ${MEMBER_QUOTA} members per pool.`,
    fix: 'label fewer machines, or ask IBM to raise the quota',
    check(subject, report) {
      const machines = candidates(subject);
      if (machines.length <= MEMBER_QUOTA) return;
      for (const { listener, within } of subject.selecting) {
        const { selector, field, port } = listener;
        if (!selector || machines.filter(({ labels }) => matches(selector, labels)).length <= MEMBER_QUOTA) continue;
        const details = { within, id: `${port}`, reads: [`${field}.selector`] };
        report(
          `${field}.selector`,
          `More machines match than the default quota of ${MEMBER_QUOTA} pool members`,
          details,
        );
      }
    },
  },
  {
    id: 'selector-ignored',
    severity: 'warning',
    kinds: VPC_KINDS,
    summary: 'A VPC listener has a selector, and only the provider manages the cluster.',
    reason: "The VPC provider never reads selectors: only a machine's `loadBalancerPoolMembers` fills a pool.",
    fix: `remove it, or ${MANAGE_FIX}`,
    check({ resource, selecting }, report) {
      if (!resource.traits.buildsAsListed || resource.mode !== 'observe') return;
      for (const { listener, within } of selecting) {
        report(`${listener.field}.selector`, 'The VPC provider ignores selectors', { within, id: `${listener.port}` });
      }
    },
  },
  {
    id: 'selector-collision',
    severity: 'warning',
    kinds: POWERVS_KINDS,
    summary: 'Two load balancers use one port and protocol with different selectors.',
    reason:
      "Up to v0.14 the provider's webhook takes them for one listener whose selector changed, and refuses every update.",
    fix: 'use another port, or the same selector',
    check({ resource, selecting }, report) {
      if (selecting.length === 0) return;
      const found = collisions(resource, (listener) => listener.protocol);
      const reads = found.length > 0 ? resource.entries.map(({ field }) => `${field}.additionalListeners`) : [];
      for (const { field, port } of found) {
        const message = `Another load balancer has a different selector on port ${port}, so the provider will refuse all updates`;
        report(`${field}.selector`, message, { reads });
      }
    },
  },
  {
    id: 'selector-changed',
    severity: 'error',
    when: 'update',
    kinds: ['IBMPowerVSCluster'],
    summary: "An update changes a PowerVS listener's selector.",
    reason: "The provider forbids it, also under another manager, and would keep the old selector's members.",
    fix: 'restore it and relabel the machines, or add a listener on another port',
    check({ resource, selecting }, report, before) {
      if (!before || selecting.length + before.selecting.length === 0) return;
      for (const [entry, oldEntry] of compare(resource.entries, before.resource.entries, (it) => it.name ?? it.id)
        .pairs) {
        for (const [listener, old] of compare(entry.listeners, oldEntry?.listeners ?? [], (it) => it.port).pairs) {
          if (!old || selectorText(old.selector) === selectorText(listener.selector) || !canMatch(old)) continue;
          // The provider misses the change if the protocol changes too. That is harmless where the agent moves the members.
          if (old.protocol !== listener.protocol && resource.mode !== 'observe') continue;
          const field = `${listener.field}.selector`;
          report(field, "The PowerVS provider does not allow a listener's selector to change", { reads: [field] });
        }
      }
    },
  },
];
