// The planner, and the only producer of changes: from what is desired and what was observed to an ordered list.
import type { ActualLoadBalancer, Leftover, Site } from '../../cloud/load-balancer.ts';
import type { DesiredLoadBalancer } from '../../desired/state.ts';
import { isCloudHostname } from '../../model/hostname.ts';
import { markOf } from '../../model/mark.ts';
import type { FailedChange, Reason } from '../../model/sync.ts';
import { counted } from '../../model/text.ts';
import type { Observed, ObservedLoadBalancer } from '../observe/observe.ts';
import type { SyncRequest } from '../request.ts';
import { changeText } from './change-text.ts';
import { planCreation, planEdits } from './edits.ts';
import type { LoadBalancerPlan, Note, Plan } from './types.ts';

export interface PlanInput {
  request: SyncRequest;
  observed: Observed;
  failures: FailedChange[];
  now: number;
}

export function planSource(input: PlanInput): Plan {
  const { request, observed } = input;
  const loadBalancers = observed.loadBalancers.map((each) => {
    const desired = request.deleting ? undefined : request.desired.loadBalancers.find(({ slot }) => slot === each.slot);
    return desired ? planLoadBalancer(input, desired, each) : planDeletion(request, each);
  });
  const leftovers = planLeftovers(input, loadBalancers);
  const other = observed.otherInstallation;
  const blocked = other && {
    reason: 'NotProven',
    message: `Load balancer ${other.name} bears the mark of another installation, so it is not deleted; set the chart's installation back to its earlier name, or run \`lbwarden release\` to keep the load balancer`,
  };
  return {
    loadBalancers,
    leftovers,
    finalizer: finalizerFor(input, loadBalancers, leftovers),
    blocked: request.deleting ? blocked : undefined,
  };
}

function planLoadBalancer(
  input: PlanInput,
  desired: DesiredLoadBalancer,
  observed: ObservedLoadBalancer,
): LoadBalancerPlan {
  const { slot, name } = desired;
  const { actual, site, problem } = observed;
  const endpointPort = endpointPortOn(input, observed);
  const unchanged = { slot, name, desired, actual, endpointPort, compared: false, changes: [], due: [], notes: [] };
  if (problem) return { ...unchanged, problem };
  const planned = actual
    ? planExisting(input, desired, { ...observed, actual })
    : planMissing(input, desired, observed);
  return { ...unchanged, ...planned, resourceGroupId: site?.resourceGroupId };
}

function planMissing(
  input: PlanInput,
  desired: DesiredLoadBalancer,
  observed: ObservedLoadBalancer,
): Partial<LoadBalancerPlan> {
  const { request } = input;
  const { site, siteError } = observed;
  const loss = whyLost(input);
  if (loss ?? request.desired.errors.length > 0) return { problem: loss };
  const problem = siteError ?? whyNotCreate(request, desired, observed);
  if (problem ?? !site) return { problem };
  return {
    compared: true,
    ...planCreation(desired, request.desired.backends, site, markOf(request.markPrefix, desired.slot)),
  };
}

function planExisting(
  input: PlanInput,
  desired: DesiredLoadBalancer,
  observed: ObservedLoadBalancer & { actual: ActualLoadBalancer },
): Partial<LoadBalancerPlan> {
  const { request, now } = input;
  const { backends, mode, errors } = request.desired;
  const { slot, actual, site, siteError } = observed;
  if (errors.length > 0) return {};
  const remembered = request.managed.loadBalancers?.find(({ id }) => id === actual.id);
  // Admission lets a Service be corrected until it shows a host name. No client can know this one, so it is replaced.
  if (remembered?.unpublished && !request.desired.hostname && !request.retain && isOutdated(desired, actual, site)) {
    const message = `Load balancer ${actual.name} was created for an earlier spec and was never published, so it is replaced`;
    return { ...deletionOf(actual), problem: { reason: 'InvalidSpec', message } };
  }
  const unfit = mode === 'own' ? whyUnfit(desired, actual) : undefined;
  if (unfit) return { problem: unfit };

  const misplaced = whyMisplaced(desired, actual, site);
  const { listeners = [], pools = [] } = remembered ?? {};
  const edits = planEdits({
    desired,
    actual,
    backends,
    owned: mode === 'own' ? { mark: markOf(request.markPrefix, slot), site: misplaced ? undefined : site } : undefined,
    removable: { listeners, pools, targets: request.managed.targets ?? [] },
    endpointPort: endpointPortOn(input, observed),
    failures: input.failures.filter((it) => it.slot === slot),
    violations: request.violations.filter((it) => it.slot === slot),
    now,
  });
  return { compared: true, ...edits, problem: siteError ?? misplaced ?? whyNotMoved(desired, actual, site) };
}

/** Whether it differs from the spec in anything that is set only at creation. */
function isOutdated(desired: DesiredLoadBalancer, actual: ActualLoadBalancer, site: Site | undefined): boolean {
  return (
    actual.name !== desired.name || (whyNotMoved(desired, actual, site) ?? whyUnfit(desired, actual)) !== undefined
  );
}

function whyNotMoved(
  { name, placement }: DesiredLoadBalancer,
  { subnetIds: [subnet = ''] }: ActualLoadBalancer,
  site: Site | undefined,
): Reason | undefined {
  if (!placement.firstSubnetOnly || !site || site.subnetIds[0] === subnet) return undefined;
  const fix =
    "list that subnet in the Service's vpc-subnets annotation or the chart's agent.ibm.subnets, or delete the Service and create it again";
  return {
    reason: 'InvalidNetwork',
    message: `Load balancer ${name} stays in subnet ${subnet}, as a network load balancer cannot move; ${fix}`,
  };
}

/** With a DNS name of the user's own as the endpoint, any of the load balancers may be the one behind it. */
function endpointPortOn({ request, observed }: PlanInput, { slot }: ObservedLoadBalancer): number | undefined {
  const { endpoint } = request.desired;
  const behind = observed.loadBalancers.find(({ actual }) => actual && actual.hostname === endpoint?.published);
  const isLost = !behind && isCloudHostname(endpoint?.published ?? '');
  return slot === (behind?.slot ?? (isLost ? endpoint?.slot : slot)) ? endpoint?.port : undefined;
}

/** Clients and certificates know the published host name, and a new load balancer would have another. */
function whyLost({ request, observed }: PlanInput): Reason | undefined {
  const { endpoint, dnsNames } = request.desired;
  const host = endpoint?.published;
  const found = observed.loadBalancers.filter(({ actual }) => actual);
  if (!endpoint || !host || dnsNames?.includes(host) || found.some(({ actual }) => actual?.hostname === host))
    return undefined;
  const slot = request.managed.loadBalancers?.find(({ hostname }) => hostname === host)?.slot ?? endpoint.slot;
  if (found.some((it) => it.slot === slot)) return undefined;
  const fix =
    "Check that the chart's installation is unchanged, or run `lbwarden adopt` if the load balancer still exists. Otherwise, delete the cluster and create it again without spec.controlPlaneEndpoint";
  const message = `The endpoint ${host} is published, but no load balancer ${slot} bears this cluster's mark. None is created, as it would have another host name. ${fix}`;
  return { reason: 'Lost', message };
}

function whyNotCreate(
  { desired, violations }: SyncRequest,
  { name, slot }: DesiredLoadBalancer,
  { rival }: ObservedLoadBalancer,
): Reason | undefined {
  if (rival) {
    const which = rival.name === name ? `A load balancer named ${name}` : `The load balancer at ${rival.hostname}`;
    const fix = "if it is this source's, check that the chart's installation is unchanged, or run `lbwarden adopt`";
    const otherwise = rival.name === name ? '; otherwise choose another name' : '';
    const message = `${which} exists and does not bear this source's mark, so none is created; ${fix}${otherwise}`;
    return { reason: 'Conflict', message };
  }
  const broken = violations.filter((it) => it.slot === slot).map(({ text }) => text);
  if (broken.length > 0) {
    return {
      reason: 'PolicyViolation',
      message: `Load balancer ${name} is not created, as it breaks ${broken.join('; ')}`,
    };
  }
  return desired.waitingFor ? { reason: 'Waiting', message: desired.waitingFor } : undefined;
}

function cannotChange({ name }: DesiredLoadBalancer, difference: string): Reason {
  const message = `Load balancer ${name} ${difference}, which cannot change; undo that edit of the spec, or delete the object and create it again`;
  return { reason: 'InvalidSpec', message };
}

/** These are fixed for life, and replacing a load balancer is never our decision. */
function whyUnfit(desired: DesiredLoadBalancer, actual: ActualLoadBalancer): Reason | undefined {
  const differences = [
    desired.public !== actual.public && `is ${actual.public ? 'public' : 'private'}`,
    desired.family !== actual.family && `is of the ${actual.family} family`,
  ].filter((difference) => difference !== false);
  return differences.length > 0 ? cannotChange(desired, differences.join(' and ')) : undefined;
}

function whyMisplaced(
  desired: DesiredLoadBalancer,
  actual: ActualLoadBalancer,
  site: Site | undefined,
): Reason | undefined {
  return site && site.vpcId !== actual.vpcId ? cannotChange(desired, `is in VPC ${actual.vpcId}`) : undefined;
}

function planDeletion(
  { desired, deleting, retain }: SyncRequest,
  { slot, actual, problem }: ObservedLoadBalancer,
): LoadBalancerPlan {
  const { machines, endpoint, errors } = desired;
  const name = actual?.name ?? slot;
  const why = [
    retain && 'its deletion policy is retain',
    !deleting && errors.length > 0 && 'the spec has errors',
    !deleting && actual?.hostname === endpoint?.published && "it is the cluster's endpoint",
    !!machines?.count && `the cluster still has ${counted(machines.count, 'machine')}`,
  ].find((reason) => reason !== false);
  const notes: Note[] = why
    ? [{ reason: 'LoadBalancerKept', message: `Load balancer ${name} stays: ${why}`, holds: !retain }]
    : [];
  return { slot, name, actual, problem, compared: false, notes, ...deletionOf(why ? undefined : actual) };
}

function deletionOf(actual: ActualLoadBalancer | undefined): Pick<LoadBalancerPlan, 'changes' | 'due'> {
  if (!actual || actual.state === 'delete_pending') return { changes: [], due: [] };
  const changes: LoadBalancerPlan['changes'] = [{ action: 'delete-load-balancer' }];
  return { changes, due: actual.state === 'active' || actual.state === 'failed' ? changes : [] };
}

/** A leftover stays if a load balancer is yet to use it, or if the cloud has refused to delete it. */
function planLeftovers({ request, observed, failures }: PlanInput, plans: LoadBalancerPlan[]): Leftover[] {
  if (request.deleting ? request.retain : request.desired.errors.length > 0) return [];
  // A create call may be the first to find that the name is taken, and its security group is then of no use.
  const needed = plans
    .filter(({ problem }) => problem?.reason !== 'Conflict')
    .map(({ slot }) => markOf(request.markPrefix, slot));
  const isRefused = (leftover: Leftover): boolean =>
    failures.some(({ change, code }) => code !== 500 && change === changeText({ action: 'delete-leftover', leftover }));
  return (observed.leftovers ?? []).filter((leftover) => !needed.includes(leftover.mark) && !isRefused(leftover));
}

/** It is added before anything is created, and removed from a source of which nothing can be in the cloud. */
function finalizerFor(
  { request, observed }: PlanInput,
  plans: LoadBalancerPlan[],
  leftovers: Leftover[],
): boolean | undefined {
  if (request.deleting || request.mode === 'observe') return undefined;
  if (request.mode === 'manage') return false;
  if (plans.some(({ actual, due }) => actual !== undefined || due.length > 0)) return true;
  const searched = observed.leftovers !== undefined && leftovers.length === 0 && request.desired.errors.length === 0;
  const neverHadOne = !request.managed.loadBalancers && !observed.otherInstallation;
  return searched && neverHadOne && plans.every(({ problem }) => problem?.reason === 'Conflict') ? false : undefined;
}
