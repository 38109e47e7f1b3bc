// Finds and plans the load balancers that are ours to create and delete.
import { CloudError } from '../../cloud/driver.ts';
import type { ActualLoadBalancer, Site, Summary } from '../../cloud/load-balancer.ts';
import { markOf } from '../../model/mark.ts';
import { counted } from '../../model/text.ts';
import { planCreation, planEdits } from '../planner/plan.ts';
import type { Note, WantedLoadBalancer } from '../planner/wanted.ts';
import type { Reason } from '../sources/description.ts';
import { findOurs, type Ours } from './find-ours.ts';
import { endpointPortOn, leftAlone, withoutParts, type Surveyed, type SurveyInput } from './surveyed.ts';

export async function surveyOwned(input: SurveyInput): Promise<Surveyed[]> {
  const { description } = input;
  const ours = await findOurs(input);
  const asked = description.ending ? [] : description.loadBalancers;
  const surplus = [...ours].filter(([slot]) => !asked.some((wanted) => wanted.slot === slot));
  return [
    ...(await Promise.all(asked.map((wanted) => surveyWanted(input, wanted, ours)))),
    ...surplus.map(([slot, summary]) => surveySurplus(input, slot, summary)),
  ];
}

async function surveyWanted(input: SurveyInput, wanted: WantedLoadBalancer, ours: Ours): Promise<Surveyed> {
  const { description, driver, prefix } = input;
  const summary = ours.get(wanted.slot);
  const actual = summary && (await driver.read(summary));
  const loss = actual ? undefined : lossOf(input, ours);
  if (loss || description.obstacles.length > 0) return leftAlone(wanted, loss, actual);

  const site = await locate(input, wanted);
  if ('reason' in site) return leftAlone(wanted, site, actual);
  const problem = actual ? mismatch(wanted, site, actual) : await whyNotCreate(input, wanted, site);
  if (problem) return leftAlone(wanted, problem, actual);

  const { roster } = description;
  const mark = markOf(prefix, wanted.slot);
  const plan = actual
    ? planEdits({
        wanted,
        actual,
        roster,
        owned: { mark, subnetIds: site.subnetIds, securityGroupIds: site.securityGroupIds },
        accounted: { listeners: [], pools: [], targets: [] },
        endpointPort: endpointPortOn(actual, [...ours.values()], description),
      })
    : planCreation(wanted, roster, site, mark);
  const { changes, notes } = plan;
  return {
    ...leftAlone(wanted, undefined, actual),
    changes,
    notes,
    planned: plan.wanted,
    resourceGroupId: site.resourceGroupId,
  };
}

async function locate({ driver }: SurveyInput, wanted: WantedLoadBalancer): Promise<Site | Reason> {
  try {
    return await driver.locate(wanted.placement);
  } catch (error) {
    if (!(error instanceof CloudError && error.kind === 'refused')) throw error;
    return { reason: 'InvalidNetwork', message: `Load balancer ${wanted.name}: ${error.message}` };
  }
}

/** Clients and certificates know the published host, and a new load balancer would have another. */
function lossOf({ description: { endpoint }, ledger }: SurveyInput, ours: Ours): Reason | undefined {
  const host = endpoint?.published;
  if (!endpoint || !host || [...ours.values()].some(({ hostname }) => hostname === host)) return undefined;
  const front = ledger.loadBalancers?.find(({ hostname }) => hostname === host)?.slot ?? endpoint.slot;
  if (ours.has(front)) return undefined;
  const fix =
    "Check that the installation's name is unchanged; for a cluster that never ran, clear spec.controlPlaneEndpoint";
  return {
    reason: 'Lost',
    message: `The endpoint ${host} is published, but no load balancer ${front} bears our mark, so none is created. ${fix}`,
  };
}

async function whyNotCreate(
  input: SurveyInput,
  { slot, name }: WantedLoadBalancer,
  site: Site,
): Promise<Reason | undefined> {
  const { description, driver, ledger, notBefore } = input;
  const hostname = description.hostname ?? ledger.loadBalancers?.find((entry) => entry.slot === slot)?.hostname;
  const rival = await driver.findRival({ name, site, hostname }, notBefore);
  if (rival) {
    const which = rival.name === name ? `A load balancer named ${name}` : `The load balancer at ${rival.hostname}`;
    return { reason: 'Conflict', message: `${which} exists and does not bear this source's mark, so none is created` };
  }
  return description.notYet ? { reason: 'Waiting', message: description.notYet } : undefined;
}

/** These are fixed for life, and replacing a load balancer is never our decision. */
function mismatch(wanted: WantedLoadBalancer, site: Site, actual: ActualLoadBalancer): Reason | undefined {
  const differences = [
    wanted.public !== actual.public && `is ${actual.public ? 'public' : 'private'}`,
    wanted.family !== actual.family && `is of the ${actual.family} family`,
    site.vpcId !== actual.vpcId && `is in VPC ${actual.vpcId}`,
  ].filter((difference) => difference !== false);
  if (differences.length === 0) return undefined;
  const message = `Load balancer ${wanted.name} ${differences.join(' and ')}, which cannot change; undo that edit of the spec, or create the source anew to match`;
  return { reason: 'InvalidSpec', message };
}

function surveySurplus({ description }: SurveyInput, slot: string, summary: Summary): Surveyed {
  const { ending, retain, machines, endpoint, obstacles } = description;
  const reasons = [
    retain && 'its deletion policy is retain',
    !ending && obstacles.length > 0 && 'the spec has faults',
    !ending && summary.hostname === endpoint?.published && 'it is the endpoint',
    !!machines?.count && `the cluster still has ${counted(machines.count, 'machine')}`,
  ].filter((reason) => reason !== false);
  const notes = reasons.slice(0, 1).map((reason): Note => {
    return { reason: 'LoadBalancerKept', message: `Load balancer ${summary.name} stays: ${reason}`, holds: !retain };
  });
  const goes = notes.length === 0 && summary.state !== 'delete_pending';
  const changes: Surveyed['changes'] = goes ? [{ action: 'delete-load-balancer' }] : [];
  return { slot, name: summary.name, wanted: false, actual: withoutParts(summary), changes, notes };
}
