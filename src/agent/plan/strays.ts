// Plans `prune`. A stray is what the agent would remove if it could account for everything on the load balancer.
import type { Change, Edit } from '../../cloud/driver.ts';
import type { ActualLoadBalancer } from '../../cloud/load-balancer.ts';
import { memberKey, poolNamed } from '../../desired/load-balancer.ts';
import type { ManagedResources } from '../../model/sync.ts';
import { changeText } from './change-text.ts';
import { planSource, type PlanInput } from './plan.ts';
import { afterChange, findPath, pathKeys, pathText, trafficOf } from './traffic.ts';
import type { LoadBalancerPlan } from './types.ts';

export type Removal = Extract<Edit, { action: 'delete-pool' | 'delete-listener' | 'remove-member' }>;

export interface StrayPlan {
  /** What the agent itself plans for this load balancer. */
  usual: LoadBalancerPlan;
  /** In order. None rests on a change that the agent has yet to make. */
  removals: Removal[];
  /** Why other parts that are not in the spec stay. */
  kept: string[];
}

/** A pool goes straight after its listener, as a pool without one fails every PowerVS machine. */
const ORDER: Removal['action'][] = ['delete-pool', 'delete-listener', 'remove-member'];
const HOLDING_REASONS = new Set(['EndpointProtected', 'LastHealthyMember', 'MemberKept', 'WouldCutTraffic']);

export function planStrays(given: PlanInput): StrayPlan[] {
  const input = { ...given, failures: [] };
  const { request } = input;
  const thorough = planSource({ ...input, request: { ...request, managed: accountingForAll(input) } }).loadBalancers;
  const machines = new Set(request.desired.backends.all.map(({ target }) => target));
  return planSource(input).loadBalancers.map((usual) => {
    const { actual, desired, compared } = usual;
    const whole = thorough.find(({ slot }) => slot === usual.slot);
    if (!actual || !desired || !compared || !whole) return { usual, removals: [], kept: [] };
    const agents = new Set(usual.changes.flatMap((change) => removalsIn(change, actual)).map(changeText));
    const strays = whole.changes
      .flatMap((change) => removalsIn(change, actual))
      .filter(
        (it) => !agents.has(changeText(it)) && !(it.action === 'remove-member' && machines.has(it.member.target)),
      );
    const held = whole.notes.filter(({ reason }) => HOLDING_REASONS.has(reason)).map(({ message }) => message);
    const { removals, kept } = inSafeOrder(strays, actual, pathKeys(desired));
    return { usual, removals, kept: [...held, ...kept] };
  });
}

function accountingForAll({ request, observed }: PlanInput): ManagedResources {
  const found = observed.loadBalancers.flatMap(({ slot, actual }) => (actual ? [{ slot, ...actual }] : []));
  return {
    ...request.managed,
    loadBalancers: found.map(({ slot, id, listeners, pools }) => {
      return { slot, id, listeners: listeners.map(({ port }) => port), pools: pools.map(({ name }) => name) };
    }),
    targets: found.flatMap(({ pools }) => pools.flatMap(({ members }) => members.map(({ target }) => target))),
  };
}

/** A change may add and remove in one write. Adding is the agent's job, so only the removals are taken. */
function removalsIn(change: Change, actual: ActualLoadBalancer): Removal[] {
  switch (change.action) {
    case 'delete-pool':
    case 'delete-listener':
    case 'remove-member':
      return [change];
    case 'swap-member':
      return [{ action: 'remove-member', pool: change.pool, member: change.old }];
    case 'replace-members': {
      const staying = new Set(change.members.map(memberKey));
      return (poolNamed(actual, change.pool)?.members ?? [])
        .filter((it) => !staying.has(memberKey(it)))
        .map(({ target, port }) => ({ action: 'remove-member', pool: change.pool, member: { target, port } }));
    }
    default:
      return [];
  }
}

type Paths = ReturnType<typeof pathKeys>;

function inSafeOrder(strays: Removal[], actual: ActualLoadBalancer, wanted: Paths): Omit<StrayPlan, 'usual'> {
  const waiting = new Set(strays.toSorted((a, b) => ORDER.indexOf(a.action) - ORDER.indexOf(b.action)));
  const removals: Removal[] = [];
  // A lock changes no traffic, and a failed load balancer takes no write at all.
  let state = { ...actual, state: 'active' };
  const obstacle = (removal: Removal): string | undefined => whyNotNow(removal, state, strays, wanted);
  for (;;) {
    const next = [...waiting].find((it) => !obstacle(it));
    if (!next) break;
    waiting.delete(next);
    removals.push(next);
    state = afterChange(state, next);
  }
  return { removals, kept: [...waiting].map((it) => `"${changeText(it)}" is held back: ${obstacle(it) ?? ''}`) };
}

function whyNotNow(removal: Removal, state: ActualLoadBalancer, strays: Removal[], wanted: Paths): string | undefined {
  if (removal.action === 'delete-pool') {
    const user = pathKeys(state).find(({ pool }) => pool === removal.pool);
    return user && `listener ${user.port} uses that pool`;
  }
  if (removal.action === 'delete-listener') {
    const pool = state.listeners.find(({ port }) => port === removal.port)?.pool;
    const poolGoes = strays.some((it) => it.action === 'delete-pool' && it.pool === pool);
    const isNeeded = pool !== undefined && !poolGoes && !wanted.some((it) => it.pool === pool);
    return isNeeded ? `its pool ${pool} is named by a machine or by the spec` : undefined;
  }
  const after = trafficOf(afterChange(state, removal));
  const cut = trafficOf(state).find((it) => it.healthyMembers > 0 && findPath(after, it)?.healthyMembers === 0);
  return cut && `${pathText(cut)} has no other healthy member`;
}

/**
 * Plans the deletion of a load balancer whose source is gone. No mark tells whether that source lives on in another
 * management cluster, so one that may be in use goes only if the administrator has `named` it.
 */
export function planOrphan(actual: ActualLoadBalancer, named: boolean): { change?: Edit; kept?: string } {
  if (actual.state === 'delete_pending') return {};
  const paths = trafficOf(actual).filter(({ broken }) => !broken || broken.reason === 'Pending');
  const ports = [...new Set(paths.map(({ port }) => port))].join(', ');
  const sign = actual.state === 'create_pending' ? 'it is being created' : ports && `it still serves on port ${ports}`;
  if (named || !sign) return { change: { action: 'delete-load-balancer' } };
  const fix = `if nothing uses it, delete it with --id ${actual.id}`;
  return { kept: `${sign}, so it may have been retained, or belong to another management cluster; ${fix}` };
}
