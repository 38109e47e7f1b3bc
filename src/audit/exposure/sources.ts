// Which objects expose listeners. `lbwarden exposure` and the HTML report share this.
import { exposureOf, type ExposedListener, type ExposedLoadBalancer } from '../../desired/exposure.ts';
import { desiredState } from '../../desired/sources.ts';
import type { DesiredContext, DesiredState } from '../../desired/state.ts';
import { isTemplate } from '../../model/kinds.ts';
import { keyText } from '../../model/object.ts';
import { hasPlaceholder } from '../../model/placeholders.ts';
import type { Resource } from '../../model/read.ts';
import { cloudViewOf, syncedKey, type CloudView, type Observations } from '../../rules/cloud/view.ts';
import { withObserved, type Listener, type LoadBalancer } from './observed.ts';

export interface ExposedSource {
  resource: Resource;
  file?: string;
  loadBalancers: LoadBalancer[];
  ignoresSelectors: boolean;
  /** Only with `--cloud`. */
  view?: CloudView;
}

export interface ExposureSettings extends Pick<DesiredContext, 'now' | 'settings'> {
  /** Only with `--cloud`. */
  observations?: Observations;
}

/** Undefined unless lbwarden, or a controller that it knows, builds load balancers for this very object. */
export function builtState(resource: Resource, context: DesiredContext): DesiredState | undefined {
  const state = isTemplate(resource.kind) ? undefined : desiredState(resource, context);
  return state?.built ? state : undefined;
}

export function exposedSource(
  { resource, file }: Pick<ExposedSource, 'resource' | 'file'>,
  state: DesiredState,
  observations: Observations | undefined,
): ExposedSource {
  const view = observations && cloudViewOf(resource, state, observations);
  const asked = loadBalancersOf(resource, state);
  const loadBalancers = view ? withObserved(asked, view) : asked;
  return { resource, file, loadBalancers, ignoresSelectors: ignoresSelectors(resource, state), view };
}

export const unobservedText = (names: string): string =>
  `the cloud was not checked for ${names}: the agent does not observe what only another controller manages`;

/** AWS may name a load balancer by a hash of the cluster's name, which means nothing while that is a `${VARIABLE}`. */
function loadBalancersOf(resource: Resource, state: DesiredState): ExposedLoadBalancer[] {
  const exposed = exposureOf(state);
  if (state.cloud !== 'aws' || !hasPlaceholder(resource.namespace + resource.name)) return exposed;
  return exposed.map((it) => (/^\w+-k8s$/.test(it.name) ? { ...it, name: '(generated)' } : it));
}

export const IGNORED_SELECTORS =
  'the VPC provider ignores selectors, which take effect only with lbwarden.dev/sync: manage';

/** Whether the source has a selector that nothing carries out, so that other machines than the selected ones may answer. */
function ignoresSelectors(resource: Resource, { mode, loadBalancers }: DesiredState): boolean {
  if (mode !== 'observe' || resource.type !== 'ibm-cluster' || resource.family !== 'vpc') return false;
  return loadBalancers.some(({ listeners }) => listeners.some(({ selector }) => selector));
}

/** The object's key, except that a HostedCluster has that of its HostedControlPlane: they share one load balancer. */
export const identityOf = (resource: Resource): string => keyText(syncedKey(resource));

/** Where `items` has both a HostedCluster and its HostedControlPlane, keeps only the one of kind `keep`. */
export function countedOnce<T extends { resource: Resource }>(
  items: T[],
  keep: 'HostedCluster' | 'HostedControlPlane',
): T[] {
  const kept = new Set(items.filter(({ resource }) => resource.kind === keep).map((it) => identityOf(it.resource)));
  return items.filter(
    ({ resource }) => resource.type !== 'hosted' || resource.kind === keep || !kept.has(identityOf(resource)),
  );
}

/** Who may connect according to the spec, in words. */
export function clientsText({ securityGroups }: ExposedLoadBalancer, { sourceRanges, observed }: Listener): string {
  if (observed?.stray) return 'not in the spec';
  if (sourceRanges.length > 0) return sourceRanges.join(', ');
  return securityGroups.length > 0 ? `security groups ${securityGroups.join(', ')}` : 'no known address range';
}

/** A port that is still a `${VARIABLE}` is read as NaN. */
export const portText = ({
  port,
  lastPort,
  protocol,
}: Pick<ExposedListener, 'port' | 'lastPort' | 'protocol'>): string =>
  `${Number.isNaN(port) ? '?' : port}${lastPort ? `-${lastPort}` : ''}/${protocol}`;
