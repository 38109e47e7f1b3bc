// Runs the planner forward. It holds a removal back until its replacement is healthy, so one plan is not the whole job.
// Each stage assumes that the one before it succeeded, and that every new member passes its health check. Pure.
import type { Change, Creation } from '../../cloud/driver.ts';
import type { ActualLoadBalancer, SecurityGroup } from '../../cloud/load-balancer.ts';
import type { CloudName } from '../../desired/load-balancer.ts';
import { nextManaged } from '../managed-resources.ts';
import { planSource, type PlanInput } from '../plan/plan.ts';
import { afterChange, isBusy } from '../plan/traffic.ts';
import type { LoadBalancerPlan, Plan } from '../plan/types.ts';

/** The longest job, listeners that swap their pools, takes five stages. */
const MOST_STAGES = 12;

export interface Step {
  change: Change;
  /** 1 for what the planner gives now. */
  stage: number;
  /** Absent before the load balancer is created, and after it is deleted. */
  before?: ActualLoadBalancer;
  after?: ActualLoadBalancer;
}

export interface Forecast {
  /** The plan of now. */
  first: LoadBalancerPlan;
  /** The plan once every step is made. */
  last: LoadBalancerPlan;
  steps: Step[];
}

/** `groups` are the security groups that the plan may attach, with their rules. */
export function planForward(given: PlanInput, groups: SecurityGroup[]): { plan: Plan; forecasts: Forecast[] } {
  const plan = planSource(given);
  const forecasts = plan.loadBalancers.map((first): Forecast => ({ first, last: first, steps: [] }));
  const forecastOf = (slot: string): Forecast | undefined => forecasts.find(({ first }) => first.slot === slot);
  let [input, plans] = [given, plan.loadBalancers];
  for (let stage = 1; stage <= MOST_STAGES && plans.some(({ changes }) => changes.length > 0); stage++) {
    const { request, observed } = input;
    const loadBalancers = observed.loadBalancers.flatMap((each) => {
      let { actual } = each;
      const forecast = forecastOf(each.slot);
      for (const change of forecast?.last.changes ?? []) {
        const before = actual;
        actual = applied(before, change, request.desired.cloud, groups);
        forecast?.steps.push({ change, stage, before, after: actual });
      }
      return each.actual && !actual ? [] : [{ ...each, actual }];
    });
    input = {
      ...input,
      request: { ...request, managed: nextManaged(request, plans) },
      observed: { ...observed, loadBalancers },
    };
    plans = planSource(input).loadBalancers;
    for (const forecast of forecasts) {
      const next = plans.find(({ slot }) => slot === forecast.first.slot);
      forecast.last = next ?? { ...forecast.last, actual: undefined, changes: [], notes: [] };
    }
  }
  return { plan, forecasts };
}

function applied(
  before: ActualLoadBalancer | undefined,
  change: Change,
  cloud: CloudName,
  groups: SecurityGroup[],
): ActualLoadBalancer | undefined {
  if (change.action === 'create-load-balancer') return settled(created(change, cloud));
  if (!before || change.action === 'delete-load-balancer') return undefined;
  return settled({ ...afterChange(before, change), ...beyondTraffic(before, change, groups) });
}

function created({ spec, site, mark }: Creation, cloud: CloudName): ActualLoadBalancer {
  const { name, family, attributes, tags } = spec;
  // The rules of the user's own groups have not been read, so with any of them no group is shown.
  const showsGroup = cloud === 'ibm' && site.securityGroupIds.length === 0;
  const own = { id: mark, name: mark, mark, rules: spec.firewall.map((rule) => ({ ...rule, id: '' })) };
  const empty: ActualLoadBalancer = {
    ...site,
    id: mark,
    name,
    family,
    attributes,
    tags,
    state: 'active',
    hostname: '',
    public: spec.public,
    addresses: [],
    marks: [mark],
    pools: [],
    listeners: [],
    securityGroups: showsGroup ? [own] : [],
  };
  return [
    ...spec.pools.map((pool): Change => ({ action: 'create-pool', pool })),
    ...spec.listeners.map((listener): Change => ({ action: 'create-listener', listener })),
  ].reduce(afterChange, empty);
}

/** The effects of a change that the traffic model leaves out. */
function beyondTraffic(
  before: ActualLoadBalancer,
  change: Change,
  groups: SecurityGroup[],
): Partial<ActualLoadBalancer> {
  const withGroups = (added: string[], removed: string | undefined): Partial<ActualLoadBalancer> => ({
    securityGroupIds: [...before.securityGroupIds.filter((id) => id !== removed), ...added],
    securityGroups: [
      ...before.securityGroups.filter(({ id }) => id !== removed),
      ...groups.filter(({ id }) => added.includes(id)),
    ],
  });
  switch (change.action) {
    case 'update-listener': {
      const { port, pool, idleTimeout } = change.listener;
      return {
        listeners: before.listeners.map((it) =>
          it.port === port ? { ...it, pool, idleTimeout: idleTimeout ?? it.idleTimeout } : it,
        ),
      };
    }
    case 'set-subnets':
      return { subnetIds: change.subnetIds };
    case 'attach-security-group':
      return withGroups([change.groupId], change.replaces);
    case 'detach-security-group':
      return withGroups([], change.groupId);
    case 'set-attributes':
      return { attributes: { ...before.attributes, ...change.attributes } };
    case 'set-tags':
      return { tags: { ...before.tags, ...change.tags } };
    default:
      return {};
  }
}

/** The lock has ended and the health checks have run. New rules and routes get ids, by which a later stage removes them. */
function settled(actual: ActualLoadBalancer): ActualLoadBalancer {
  const withId = <T extends { id: string }>(part: T): T => (part.id ? part : { ...part, id: JSON.stringify(part) });
  return {
    ...actual,
    state: isBusy(actual.state) && actual.state !== 'delete_pending' ? 'active' : actual.state,
    pools: actual.pools.map((pool) => ({
      ...pool,
      members: pool.members.map((it) => (it.health === 'unknown' ? { ...it, health: 'ok' } : it)),
    })),
    listeners: actual.listeners.map((it) => ({ ...it, routes: it.routes.map(withId) })),
    securityGroups: actual.securityGroups.map((it) => ({ ...it, rules: it.rules.map(withId) })),
  };
}
