import { OUR_FINALIZER, RELEASED } from '../../model/names.ts';
import type { Source } from '../../desired/sources.ts';
import type { Resource } from '../../model/read.ts';
import { isDeletedForMove, isReleased, retainsLoadBalancers } from '../../model/switches.ts';
import { findingText, unsafeToSync } from '../../rules/evaluate.ts';
import { awsClusterWish } from './aws-cluster.ts';
import { controlPlaneWish } from './control-plane.ts';
import type { Description, Reason, SourceContext, SourceSettings, Wish } from './description.ts';
import { ibmClusterWish } from './ibm-cluster.ts';
import { serviceWish } from './service.ts';

/** Each kind of source, with the kinds that must have been listed before it can be described. */
export const SOURCE_KINDS: Readonly<Record<string, readonly string[]>> = {
  IBMPowerVSCluster: ['IBMPowerVSMachine', 'Cluster', 'Machine'],
  IBMVPCCluster: ['IBMVPCMachine', 'Cluster', 'Machine'],
  AWSCluster: ['AWSMachine', 'Cluster', 'Machine'],
  HostedControlPlane: ['HostedCluster', 'Service', 'Node'],
  Service: ['Node'],
};

export function isSource(resource: Resource | undefined): resource is Source {
  return resource !== undefined && resource.kind in SOURCE_KINDS;
}

function wishOf(source: Source, context: SourceContext): Wish | undefined {
  switch (source.type) {
    case 'ibm-cluster':
      return ibmClusterWish(source, context);
    case 'aws-cluster':
      return awsClusterWish(source, context);
    case 'service':
      return serviceWish(source, context);
    case 'hosted':
      return controlPlaneWish(source, context);
  }
}

/** Undefined for an object that the agent leaves alone. */
export function describe(source: Source, context: SourceContext): Description | undefined {
  const wish = wishOf(source, context);
  if (!wish || (wish.withdrawn && isReleased(source))) return undefined;
  const { inventory, settings, now } = context;
  const ending =
    wish.asked === 'own' && source.finalizers.includes(OUR_FINALIZER) && (source.deleting || !!wish.withdrawn);
  const readOnly = wish.asked === 'observe' ? undefined : whyReadOnly(source, settings, ending);
  const unsafe = unsafeToSync(source, { inventory, now, purpose: 'audit', providerIdFormat: 'any' });
  return {
    ...wish,
    mode: readOnly ? 'observe' : wish.asked,
    readOnly,
    ending,
    retain: retainsLoadBalancers(source),
    obstacles: unsafe.length > 0 ? unsafe.map(findingText) : [...wish.obstacles, ...impossibilities(wish)],
    pause: isDeletedForMove(source) ? { message: 'clusterctl is moving it' } : wish.pause,
  };
}

function whyReadOnly(source: Source, { writeNamespaces }: SourceSettings, ending: boolean): Reason | undefined {
  if (isReleased(source)) {
    return { reason: 'Released', message: `It was released; remove the annotation ${RELEASED} to resume` };
  }
  if (!writeNamespaces.includes('*') && !writeNamespaces.includes(source.namespace)) {
    const fix = ending ? ', or run `lbwarden release` to let it go and keep its load balancers' : '';
    const message = `Writes are off in namespace ${source.namespace}; add it to the chart's agent.writeNamespaces${fix}`;
    return { reason: 'WritesDisabled', message };
  }
  return source.deleting && !ending ? { reason: 'Deleting', message: 'The source is being deleted' } : undefined;
}

/** What the planner takes for granted. The rules say it better, where they know of it. */
function impossibilities({ loadBalancers }: Wish): string[] {
  const repeated = <T>(values: T[]): T[] => values.filter((value, index) => values.indexOf(value) !== index);
  return [
    ...repeated(loadBalancers.map(({ slot }) => slot)).map((slot) => `Two load balancers are named ${slot}`),
    ...loadBalancers.flatMap(({ name, listeners, pools }) => [
      ...repeated(listeners.map(({ port }) => port)).map((port) => `${name} would have two listeners on port ${port}`),
      ...repeated(pools.map((pool) => pool.name)).map((pool) => `${name} would have two pools named ${pool}`),
    ]),
  ];
}
