// lbwarden's own annotations.
import { isTemplate } from '../model/kinds.ts';
import * as names from '../model/names.ts';
import type { Resource } from '../model/read.ts';
import { asksToManage } from '../model/switches.ts';
import { isRouted } from './hypershift/entries.ts';
import type { RuleDefinition } from './rule.ts';
import { didYouMean, likelyMeant, quote } from './wording.ts';

const { MANAGED_BY, OUR_NAME, SYNC } = names;
const VALUES = new Map([
  [SYNC, ['manage', 'observe']],
  [names.DELETION_POLICY, ['retain', 'delete']],
  [names.RELEASED, ['true', 'false']],
]);
const PREFIX = 'lbwarden.dev/';
const KEY_NAMES = [...VALUES.keys()].map((key) => key.slice(PREFIX.length));

/** Compared without the prefix, which would make every key look near. */
function keyFix(key: string): string {
  const meant = likelyMeant(key.slice(key.indexOf('/') + 1), KEY_NAMES);
  return meant ? `did you mean "${PREFIX}${meant}"?` : 'remove it, as only the policy makes exceptions';
}

function fieldOf({ kind }: Resource, key: string): string {
  return names.annotationField(key, isTemplate(kind));
}

/** Why `lbwarden.dev/sync: manage` does nothing here, and what would. */
function whyIdle(resource: Resource): [string, string] | undefined {
  if (resource.type === 'service') {
    return resource.ours ? undefined : ['a Service ignores it', `use loadBalancerClass ${names.OUR_SERVICE_CLASS}`];
  }
  if (resource.type === 'hosted') {
    const unknown = resource.placeholders?.some((field) => field.startsWith('spec.services')) ?? false;
    return unknown || isRouted(resource, 'APIServer')
      ? undefined
      : ['has no effect until APIServer uses Route', 'change its strategy'];
  }
  if (!('mode' in resource) || resource.mode !== 'none') return undefined;
  if (MANAGED_BY in resource.annotations) return ['the cluster has another manager', 'remove it'];
  if (resource.type === 'aws-cluster') return ['an AWSCluster ignores it', `use ${MANAGED_BY}: ${OUR_NAME}`];
  return resource.template ? undefined : ['the cluster has no load balancers', 'remove it'];
}

export const SWITCH_RULES: RuleDefinition[] = [
  {
    id: 'switch-invalid',
    severity: 'warning',
    summary: "One of lbwarden's annotations has a misspelt key or value, or is set as a label.",
    reason: 'The agent then does nothing. The one exception is the deletion policy, where any unknown value retains.',
    fix: 'check the spelling',
    check({ resource }, report) {
      const { annotations, labels } = resource;
      for (const key in annotations) {
        const [value = '', allowed] = [annotations[key], VALUES.get(key)];
        if (allowed?.includes(value) === false) {
          const fix = didYouMean(value, allowed, `use ${allowed.join(' or ')}`);
          report(fieldOf(resource, key), `${quote(value)} is unknown`, { fix, within: key });
        } else if (
          key === MANAGED_BY &&
          value !== OUR_NAME &&
          (likelyMeant(value, [OUR_NAME]) ?? value.includes(OUR_NAME))
        ) {
          report(fieldOf(resource, key), `nobody answers to ${quote(value)}`, { fix: `did you mean "${OUR_NAME}"?` });
        } else if (!allowed && key.startsWith(OUR_NAME)) {
          report(fieldOf(resource, key), 'is unknown', { fix: keyFix(key), id: key });
        }
      }
      for (const key of [SYNC, names.DELETION_POLICY, MANAGED_BY]) {
        if (!(key in labels) || key in annotations || (key === MANAGED_BY && labels[key] !== OUR_NAME)) continue;
        report(`metadata.labels[${key}]`, 'does nothing as a label', { fix: 'make it an annotation', id: key });
      }
    },
  },
  {
    id: 'switch-without-effect',
    severity: 'warning',
    summary: '`lbwarden.dev/sync: manage` is on an object that the agent cannot manage.',
    reason:
      'It applies to an IBM cluster whose provider builds its load balancers, and to a hosted control plane that publishes its API by Route.',
    fix: 'remove it',
    check({ resource }, report) {
      const idle = asksToManage(resource) ? whyIdle(resource) : undefined;
      if (idle) report(fieldOf(resource, SYNC), idle[0], { fix: idle[1] });
    },
  },
  {
    id: 'provider-takeover',
    severity: 'error',
    kinds: ['IBMPowerVSCluster', 'IBMVPCCluster', 'AWSCluster'],
    unsafe: true,
    summary: "`managed-by: lbwarden` is on a cluster that has its provider's finalizer.",
    reason:
      'The provider has begun to build it. It would stop, never clean up and never drop its finalizer, and lbwarden adopts nothing that it made.',
    fix: 'set it only on a new cluster',
    check({ resource }, report, before) {
      if (resource.annotations[MANAGED_BY] !== OUR_NAME) return;
      const finalizer = names.providerFinalizer(resource.kind);
      const added = before && before.resource.annotations[MANAGED_BY] !== OUR_NAME;
      if (!resource.finalizers.includes(finalizer) && !(added && before.resource.finalizers.includes(finalizer)))
        return;
      report(fieldOf(resource, MANAGED_BY), 'the provider already manages this cluster');
    },
  },
];
