// lbwarden's own annotations.
import { routedHostname } from '../model/hosted.ts';
import { isTemplate } from '../model/kinds.ts';
import * as names from '../model/names.ts';
import type { Resource } from '../model/read.ts';
import { asksToManage, isDeletedForMove } from '../model/switches.ts';
import { isRouted } from './hypershift/entries.ts';
import type { RuleDefinition } from './rule.ts';
import { didYouMean, likelyMeant, quote } from './wording.ts';

const { MANAGED_BY, OUR_NAME, SYNC } = names;
const VALUES = new Map([
  [SYNC, ['manage', 'observe']],
  [names.DELETION_POLICY, ['retain', 'delete']],
  [names.RELEASED, ['true', 'false']],
  [names.AWAIT_ADOPTION, ['true', 'false']],
]);
const PREFIX = 'lbwarden.dev/';
const KEY_NAMES = [...VALUES.keys(), names.HOSTNAMES].map((key) => key.slice(PREFIX.length));

/** Compared without the prefix, which would make every key look near. */
function keyFix(key: string): string {
  const meant = likelyMeant(key.slice(key.indexOf('/') + 1), KEY_NAMES);
  return meant ? `did you mean "${PREFIX}${meant}"?` : 'remove it (exceptions to rules belong in the policy)';
}

function takesAnyValue({ type }: Resource, key: string): boolean {
  return key === names.ADOPTED_AT || (key === names.HOSTNAMES && type === 'hosted');
}

function fieldOf({ kind }: Resource, key: string): string {
  return names.annotationField(key, isTemplate(kind));
}

/** Why `lbwarden.dev/sync: manage` does nothing here, and what would. */
function whyIgnored(resource: Resource): [string, string] | undefined {
  if (resource.type === 'service') {
    return resource.ours
      ? undefined
      : [
          'This annotation has no effect on a Service',
          `create the Service with spec.loadBalancerClass: ${names.OUR_SERVICE_CLASS}`,
        ];
  }
  if (resource.type === 'hosted') {
    if (!resource.ibmCloud)
      return ['lbwarden manages hosted control planes only on the IBMCloud platform', 'remove it'];
    const decides = (field: string): boolean =>
      field.startsWith('spec.services') || field === names.annotationField(names.HOSTNAMES);
    const unknown = resource.placeholders?.some(decides) ?? false;
    return unknown || isRouted(resource, 'APIServer') || routedHostname(resource, 'APIServer')
      ? undefined
      : [
          'This annotation has no effect until APIServer is published by Route',
          `publish APIServer by Route, give its future host name in ${names.HOSTNAMES}, or remove it`,
        ];
  }
  if (!('mode' in resource) || resource.mode !== 'none') return undefined;
  if (MANAGED_BY in resource.annotations)
    return [`This annotation has no effect, as ${MANAGED_BY} names another manager`, 'remove it'];
  if (resource.type === 'aws-cluster')
    return [
      'This annotation has no effect on an AWSCluster',
      `remove it, or create the cluster with ${MANAGED_BY}: ${OUR_NAME}`,
    ];
  return resource.template
    ? undefined
    : ['This annotation has no effect, as the provider builds no load balancers for this cluster', 'remove it'];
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
          report(fieldOf(resource, key), `Unsupported value ${quote(value)}`, { fix, within: key });
        } else if (
          key === MANAGED_BY &&
          value !== OUR_NAME &&
          (likelyMeant(value, [OUR_NAME]) ?? value.includes(OUR_NAME))
        ) {
          report(
            fieldOf(resource, key),
            `Neither the provider nor lbwarden manages a cluster whose manager is ${quote(value)}`,
            { fix: `did you mean "${OUR_NAME}"?` },
          );
        } else if (!allowed && key.startsWith(OUR_NAME) && !takesAnyValue(resource, key)) {
          report(fieldOf(resource, key), 'Unknown annotation', { fix: keyFix(key), id: key });
        }
      }
      for (const key of [SYNC, names.DELETION_POLICY, MANAGED_BY]) {
        if (!(key in labels) || key in annotations || (key === MANAGED_BY && labels[key] !== OUR_NAME)) continue;
        report(`metadata.labels[${key}]`, 'This key has no effect as a label', {
          fix: 'move it to metadata.annotations',
          id: key,
        });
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
      const ignored = asksToManage(resource) ? whyIgnored(resource) : undefined;
      if (ignored) report(fieldOf(resource, SYNC), ignored[0], { fix: ignored[1] });
    },
  },
  {
    id: 'provider-takeover',
    severity: 'error',
    kinds: ['IBMPowerVSCluster', 'IBMVPCCluster', 'AWSCluster'],
    unsafe: true,
    summary: "`managed-by: lbwarden` is on a cluster that has its provider's finalizer.",
    reason: 'The provider has begun to build it. It would stop, never clean up and never remove its finalizer.',
    fix: 'set this annotation only when creating a cluster',
    check({ resource }, report, before) {
      if (resource.annotations[MANAGED_BY] !== OUR_NAME) return;
      const finalizer = names.providerFinalizer(resource.kind);
      const added = before && before.resource.annotations[MANAGED_BY] !== OUR_NAME;
      if (!resource.finalizers.includes(finalizer) && !(added && before.resource.finalizers.includes(finalizer)))
        return;
      report(fieldOf(resource, MANAGED_BY), 'The provider already manages this cluster');
    },
  },
  {
    id: 'ownership-released',
    severity: 'warning',
    when: 'update',
    kinds: ['IBMPowerVSCluster', 'IBMVPCCluster', 'AWSCluster'],
    summary: 'An update removes `managed-by: lbwarden` from a cluster whose load balancers lbwarden has built.',
    reason:
      'lbwarden stops syncing them and no longer deletes them. Once the provider has added its finalizer, the annotation cannot be put back.',
    fix: 'keep the annotation, unless this is intended',
    check({ resource }, report, before) {
      const old = before?.resource;
      if (!old || !('mode' in old) || old.mode !== 'own' || resource.annotations[MANAGED_BY] === OUR_NAME) return;
      // `clusterctl move` replaces all annotations just before it deletes the object.
      if (isDeletedForMove(resource) || !(old.finalizers.includes(names.OUR_FINALIZER) || old.endpoint.host)) return;
      const message =
        MANAGED_BY in resource.annotations
          ? "lbwarden stops syncing this cluster's load balancers, and will not delete them"
          : 'The provider takes this cluster over from lbwarden, which cannot be undone';
      report(fieldOf(resource, MANAGED_BY), message);
    },
  },
];
