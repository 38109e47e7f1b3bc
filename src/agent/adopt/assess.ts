// Reads a source and the load balancer that it is to adopt, and says what would happen. Nothing here writes.
import type { Marking } from '../../cloud/adoption.ts';
import type { CloudDriver, Edit } from '../../cloud/driver.ts';
import type { ActualLoadBalancer, LoadBalancerInfo } from '../../cloud/load-balancer.ts';
import type { DesiredLoadBalancer } from '../../desired/state.ts';
import type { Ref } from '../../kube/client.ts';
import { markOf } from '../../model/mark.ts';
import { MANAGED_BY, OUR_NAME, OUR_SERVICE_CLASS } from '../../model/names.ts';
import type { ManagedResources } from '../../model/sync.ts';
import { observeSource, readSource, type CommandContext } from '../command-context.ts';
import { afterMarking, planMarking } from '../plan/adoption.ts';
import { planSource } from '../plan/plan.ts';
import { planInput, previewObserved, type SourcePreview } from '../preview/preview.ts';
import type { SyncRequest } from '../request.ts';
import { firewallRisks, memberRisks, portRisks, refusalsOf, sharedGroupRisks, type Candidate } from './refusals.ts';

export interface AdoptOptions {
  id: string;
  /** Which of a cluster's load balancers it is, by its name in the spec. */
  as?: string;
  /** Delete the load balancer that the agent has already built for the source. */
  replace?: boolean;
  allowTrafficChanges?: boolean;
}

export interface Adoption extends Candidate {
  driver: CloudDriver;
  /** Absent once it bears the mark. */
  marking?: Marking;
  /** The one that the agent built in its place. `change` is absent if that must stay, or is being deleted. */
  replaced?: { actual: ActualLoadBalancer; change?: Edit };
  /** What the agent does afterwards. Absent for a load balancer that can never be this source's. */
  preview?: SourcePreview;
  /** How clients would be affected. They are refusals too, unless traffic changes are allowed. */
  risks: string[];
  refusals: string[];
}

/** Throws for a source that can adopt nothing, and for an id that names nothing. */
export async function assess(context: CommandContext, ref: Ref, options: AdoptOptions): Promise<Adoption> {
  const { fleet, request: asked } = await readSource(context, ref);
  const request = adopter(asked, ref);
  if (!fleet.settings.installation) throw new Error("pass the agent's --installation, which is a part of the mark");
  const { driver, observed } = await observeSource(context, fleet, request);
  const info = await driver.get(options.id);
  if (!info) throw new Error(`there is no load balancer ${options.id} in ${request.desired.region ?? ''}`);
  const desired = entryFor(request, info, options.as);
  const [actual, site] = await Promise.all([driver.read(info), driver.locate(desired.placement, info)]);
  const mark = markOf(request.markPrefix, desired.slot);
  const candidate = { fleet, request, observed, desired, site, mark, actual };

  const { replaced, refusal } = await findReplaced(driver, candidate, options);
  const marking = actual.marks.includes(mark) ? undefined : planMarking(actual, site, mark);
  const refusals = refusalsOf(candidate);
  const adoption = { ...candidate, driver, marking, replaced, risks: [] };
  if (refusals.length > 0) return { ...adoption, refusals: [...refusals, ...refusal] };

  const marked = { slot: desired.slot, site, actual: marking ? afterMarking(actual, marking) : actual };
  const loadBalancers = observed.loadBalancers.map((it) => (it.slot === desired.slot ? marked : it));
  const adopted = { ...request, managed: withRecord(request.managed, candidate) };
  const preview = await previewObserved(fleet, driver, adopted, { ...observed, loadBalancers });
  const risks = marking ? await risksOf(driver, candidate, preview, replaced?.actual) : [];
  return { ...adoption, preview, risks, refusals: [...refusal, ...(options.allowTrafficChanges ? [] : risks)] };
}

function adopter(request: SyncRequest | undefined, { plural, name = '' }: Ref): SyncRequest {
  if (plural === 'awsclusters') {
    throw new Error(
      "a load balancer on AWS cannot be adopted: its target groups would not bear the mark, so they would outlive the cluster. To keep a host name there, use a DNS name of your own as the cluster's endpoint",
    );
  }
  if (plural === 'hostedcontrolplanes') {
    throw new Error(
      'a HostedControlPlane adopts nothing: its host names are your own, so point them at its load balancer',
    );
  }
  if (request?.desired.mode === 'own' && !request.desired.withdrawn) return request;
  const needs =
    plural === 'services'
      ? `type LoadBalancer and spec.loadBalancerClass: ${OUR_SERVICE_CLASS}`
      : `the annotation ${MANAGED_BY}: ${OUR_NAME}`;
  throw new Error(`lbwarden does not own the load balancers of ${name}; to adopt one, first give it ${needs}`);
}

function entryFor(
  { desired, markPrefix }: SyncRequest,
  info: LoadBalancerInfo,
  name: string | undefined,
): DesiredLoadBalancer {
  const { loadBalancers: all, endpoint } = desired;
  const entry = name
    ? all.find((it) => it.name === name)
    : (all.find(({ slot }) => info.marks.includes(markOf(markPrefix, slot))) ??
      all.find((it) => all.length === 1 || it.name === info.name) ??
      all.find(({ slot }) => slot === endpoint?.slot && endpoint.published === info.hostname));
  if (entry) return entry;
  throw new Error(`say with --as which load balancer of the spec it is: ${all.map((it) => it.name).join(' or ')}`);
}

/** The record by which the agent finds the load balancer at once, and tells it from another with the same mark. */
export function withRecord(
  managed: ManagedResources,
  { request, desired: { slot }, actual }: Candidate,
): ManagedResources {
  const others = managed.loadBalancers?.filter((it) => it.slot !== slot) ?? [];
  const loadBalancers = [...others, { slot, id: actual.id, hostname: actual.hostname }];
  return { ...managed, region: request.desired.region, loadBalancers };
}

async function findReplaced(
  driver: CloudDriver,
  { fleet, request, observed, desired, mark, actual }: Candidate,
  { replace }: AdoptOptions,
): Promise<{ replaced?: Adoption['replaced']; refusal: string[] }> {
  const others = (await driver.findMarked(mark, fleet.readAt - 1)).filter(({ id }) => id !== actual.id);
  const [other] = others;
  if (!other) return { refusal: [] };
  const has = `${request.source.kind} ${request.source.name} already has load balancer ${other.name} (${other.hostname})`;
  // Any other may have been adopted too, or have been given our group by hand.
  if (others.length > 1 || other.name !== desired.name || other.marks.length > 1)
    return { refusal: [`${has}, which the agent did not build; detach security group ${mark} from it first`] };

  const replaced = await driver.read(other);
  const unwanted = { ...observed, loadBalancers: [{ slot: '', actual: replaced }] };
  const [plan] = planSource(planInput(fleet, request, unwanted)).loadBalancers;
  const change = plan?.changes.find((it) => it.action === 'delete-load-balancer');
  const stays = plan?.notes.map(({ message }) => `${has}. ${message}`) ?? [];
  const unasked = change && !replace ? [`${has}; pass --replace to delete that one once this one is adopted`] : [];
  return { replaced: { actual: replaced, change }, refusal: [...stays, ...unasked] };
}

async function risksOf(
  driver: CloudDriver,
  candidate: Candidate,
  preview: SourcePreview,
  replaced: ActualLoadBalancer | undefined,
): Promise<string[]> {
  const { actual, site, mark } = candidate;
  const firewalls = await driver.adoption?.memberFirewalls(actual, site);
  return [
    ...portRisks(candidate, preview.loadBalancers.find(({ id }) => id === actual.id)?.ports ?? []),
    ...sharedGroupRisks(
      candidate,
      replaced?.securityGroups.find((it) => it.mark === mark),
    ),
    ...memberRisks(candidate),
    ...(firewalls ? firewallRisks(candidate, firewalls) : []),
  ];
}
