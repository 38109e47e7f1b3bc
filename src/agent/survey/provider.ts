// Finds and plans the load balancers that a provider made.
import type { Summary } from '../../cloud/load-balancer.ts';
import { accountedOn } from '../ledger.ts';
import { planEdits } from '../planner/plan.ts';
import { refersTo, type WantedLoadBalancer } from '../planner/wanted.ts';
import type { Reason } from '../sources/description.ts';
import { endpointPortOn, getAll, leftAlone, withoutParts, type Surveyed, type SurveyInput } from './surveyed.ts';

/** Status entries outlive their spec entries, but not by this many. */
const MOST_RECORDED = 100;

export async function surveyProviders(input: SurveyInput): Promise<Surveyed[]> {
  const { description, driver, ledger } = input;
  const { loadBalancers, provider } = description;
  const allNamed = loadBalancers.every(({ id }) => id);
  const found = await getAll(
    driver,
    allNamed ? loadBalancers.map(({ id }) => id) : (provider?.ids ?? []).slice(0, MOST_RECORDED),
  );

  const taken = new Set<Summary>();
  const match = ({ id, slot, name }: WantedLoadBalancer): Summary | undefined => {
    const free = found.filter((summary) => !taken.has(summary));
    const byId = (wanted: string | undefined): Summary | undefined => free.find((summary) => summary.id === wanted);
    // The ledger still finds one that was renamed in the cloud.
    const remembered = ledger.loadBalancers?.find((entry) => entry.slot === slot)?.id;
    const summary = id ? byId(id) : (free.find((candidate) => candidate.name === name) ?? byId(remembered));
    if (summary) taken.add(summary);
    return summary;
  };
  return Promise.all(loadBalancers.map((wanted) => surveyOne(input, wanted, match(wanted), found)));
}

async function surveyOne(
  input: SurveyInput,
  wanted: WantedLoadBalancer,
  summary: Summary | undefined,
  all: Summary[],
): Promise<Surveyed> {
  const { description, driver, ledger } = input;
  if (!summary) {
    const why = wanted.id ? 'is gone from the cloud' : "is not in the provider's status yet";
    return leftAlone(wanted, { reason: 'Missing', message: `Load balancer ${wanted.name} ${why}` });
  }
  const problem = whyNotOurs(input, wanted, summary);
  if (problem) return leftAlone(wanted, problem, withoutParts(summary));
  const actual = await driver.read(summary);
  if (description.obstacles.length > 0) return leftAlone(wanted, undefined, actual);
  const plan = planEdits({
    wanted,
    actual,
    roster: description.roster,
    accounted: accountedOn(ledger, summary.id),
    endpointPort: endpointPortOn(summary, all, description),
  });
  return { ...leftAlone(wanted, undefined, actual), changes: plan.changes, notes: plan.notes, planned: plan.wanted };
}

/** No message names the other source, which may be another tenant's. */
function whyNotOurs(input: SurveyInput, { name }: WantedLoadBalancer, summary: Summary): Reason | undefined {
  if (summary.marks.some((mark) => !mark.startsWith(input.prefix))) {
    return { reason: 'Conflict', message: `Load balancer ${name} bears the mark of another source` };
  }
  const vpc = input.description.provider?.vpc;
  if (!vpc || !refersTo(vpc, { id: summary.vpcId, name: summary.vpcName ?? '' })) {
    return { reason: 'NotProven', message: `Load balancer ${name} is not in a VPC that the cluster names` };
  }
  if (input.claimedElsewhere(summary.id)) {
    return { reason: 'Conflict', message: `Another cluster claimed load balancer ${name} first` };
  }
  return undefined;
}
