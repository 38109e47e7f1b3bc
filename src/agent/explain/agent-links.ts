// Whether the agent acts on an object, and what stops it. Pure.
import type { Source } from '../../desired/sources.ts';
import type { Inventory } from '../../model/inventory.ts';
import { controlPlaneNamespace } from '../../model/hosted.ts';
import { CLUSTER_NAME, MANAGED_BY, OUR_SERVICE_CLASS, PAUSED, RELEASED, SYNC } from '../../model/names.ts';
import type { ObjectKey } from '../../model/object.ts';
import type { Resource } from '../../model/read.ts';
import { hasOtherManager, hasPauseAnnotation, isDeletedForMove, isReleased } from '../../model/switches.ts';
import { conditionOf, NOT_READ_REASONS, type SyncStatus } from '../../model/sync.ts';
import type { SyncRequest } from '../request.ts';
import { adviceIn, kubectlName, type Advice, type Link } from './types.ts';

/** Something that keeps the agent from changing the whole source, one load balancer, or one of its listeners. */
export interface Hold extends Advice {
  slot?: string;
  port?: number;
}

/** The reasons of the condition Synced that rest on the agent's settings or policy. */
const SETTINGS_REASONS = new Set(['WritesDisabled', 'Released', 'InvalidSpec', 'PolicyViolation']);

/** Where the agent's settings are not known, its own report stands in for what follows from them. */
export function holdsOf(request: SyncRequest, status: SyncStatus | undefined, knowsSettings: boolean): Hold[] {
  const { source, desired, readOnly, violations, deleting } = request;
  const synced = conditionOf(status?.conditions, 'Synced');
  const isReported = ({ reason }: { reason: string }): boolean =>
    (NOT_READ_REASONS.has(reason) && reason !== 'Paused') || (!knowsSettings && SETTINGS_REASONS.has(reason));
  const holds: (Hold | false | undefined)[] = [
    desired.paused && { message: `It is paused: ${desired.paused.message}`, fix: howToResume(request) },
    desired.mode === 'observe' && {
      message: 'It is only observed, so the agent changes nothing in the cloud',
      fix: `kubectl annotate ${kubectlName(source)} ${SYNC}=manage`,
    },
    knowsSettings && readOnly && adviceIn(readOnly.message),
    deleting && { message: 'Its load balancers are to be deleted, as it is being deleted or no longer asks for them' },
    ...(knowsSettings && !deleting ? desired.errors : []).map((error) =>
      adviceIn(`The spec cannot be synced: ${error}`),
    ),
    ...violations.map(({ slot, port, text }) => {
      const { message, fix } = adviceIn(`A custom rule keeps the agent from creating or widening this: ${text}`);
      return { slot, port, message, fix };
    }),
    synced && isReported(synced) && adviceIn(`The agent reports: ${synced.message}`),
    ...(status?.failedChanges ?? []).map(({ slot, message }) => ({
      slot,
      message,
      fix: 'remove the cause that the cloud names, and the agent tries again',
    })),
    !status && {
      message: `${source.kind} ${source.name} has no status from the agent yet`,
      fix: 'check with `lbwarden doctor` that the agent runs',
    },
  ];
  return holds.filter((hold) => !!hold);
}

function howToResume({ source, desired }: SyncRequest): string {
  if (isDeletedForMove(source)) return 'wait for clusterctl to finish';
  if (source.type === 'hosted') return 'remove spec.pausedUntil from the HostedCluster';
  if (hasPauseAnnotation(source)) return `kubectl annotate ${kubectlName(source)} ${PAUSED}-`;
  return `set spec.paused to false on Cluster ${desired.machines?.clusterName ?? source.name}`;
}

export function whyLeftAlone(source: Source): Advice {
  const { kind, name } = source;
  const alone = (why: string, fix?: string): Advice => ({
    message: `The agent leaves ${kind} ${name} alone: ${why}`,
    fix,
  });
  if (isReleased(source)) return alone('it was released', `kubectl annotate ${kubectlName(source)} ${RELEASED}-`);
  if (source.type === 'service') {
    const { serviceType, loadBalancerClass } = source;
    const fix = `create it with type LoadBalancer and spec.loadBalancerClass: ${OUR_SERVICE_CLASS}`;
    if (serviceType !== 'LoadBalancer') return alone(`its type is ${serviceType}`, fix);
    if (loadBalancerClass) return alone(`its class is ${loadBalancerClass}`, fix);
    // Creating it again would have that controller delete its load balancer.
    const move = `to give it spec.loadBalancerClass: ${OUR_SERVICE_CLASS} and keep its load balancer, follow docs/guides/migrate.md`;
    return alone("the cloud's own controller serves it", move);
  }
  if (source.type === 'hosted') {
    if (!source.ibmCloud) return alone('its platform is not IBMCloud');
    return alone('nothing asks for a load balancer', `annotate its HostedCluster with ${SYNC}=manage`);
  }
  if (hasOtherManager(source)) return alone(`its manager is ${source.annotations[MANAGED_BY] || 'another controller'}`);
  return alone(
    source.type === 'aws-cluster' ? 'the AWS provider keeps its load balancers' : 'it has no load balancers',
  );
}

/** Why no source bears on an object. `resource` is undefined for one that lbwarden does not read. */
export function whyNoSource({ kind, name }: ObjectKey, resource: Resource | undefined, inventory: Inventory): Link {
  const none = (why: string, fix?: string): Link => ({
    step: 'source',
    status: 'broken',
    message: `${kind} ${name} ${why}`,
    fix,
  });
  if (!resource)
    return none(kind === 'Service' ? 'is not of type LoadBalancer' : 'is of a platform that lbwarden does not sync');
  if (resource.type === 'node') return none('can be in no pool, as the agent syncs no Service or control plane');
  if (resource.type === 'hosted') {
    if (!resource.ibmCloud) return none('is not on the platform IBMCloud, so the agent builds it no load balancer');
    const fix = "wait for HyperShift, and see the HostedCluster's conditions";
    return none(`has no HostedControlPlane in namespace ${controlPlaneNamespace(resource)} yet`, fix);
  }
  if (resource.type === 'cluster') {
    const { infrastructureRef: ref } = resource;
    if (!ref) return none('has no spec.infrastructureRef yet');
    return none(`refers to ${ref.kind} ${ref.name}, which does not exist or is not a kind that lbwarden syncs`);
  }
  const isMachine = resource.type === 'machine' || resource.type === 'infra-machine';
  const clusterName = isMachine ? inventory.clusterNameOf(resource) : undefined;
  if (clusterName) return none(`belongs to Cluster ${clusterName}, which has no infrastructure cluster`);
  return none('belongs to no cluster', `give it the label ${CLUSTER_NAME}`);
}
