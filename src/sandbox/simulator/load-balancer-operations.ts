import * as bodies from './bodies.ts';
import type { InPool } from './health.ts';
import { addListener, checkListenerUnused, updateListener } from './listeners.ts';
import { createLoadBalancer, deleteLoadBalancer, updateLoadBalancer } from './load-balancers.ts';
import { write } from './lock.ts';
import { addMember, checkEditable, replaceMembers, updateMember } from './members.ts';
import type { Call, Operation, Operations } from './operation.ts';
import { pagedList } from './paging.ts';
import { addPolicy, addPolicyRule, updatePolicy, updatePolicyRule, type InListener } from './policies.ts';
import { addPool, checkPoolUnused, updatePool } from './pools.ts';
import type { Child, LoadBalancer, Policy } from './records.ts';
import { found, invalid } from './refusal.ts';
import { parse, type Shape } from './shape.ts';
import { listenerView, loadBalancerView, memberView, policyView, poolView, ruleView } from './views.ts';

type InLoadBalancer = Pick<Call, 'cloud'> & { lb: LoadBalancer };

function inLoadBalancer({ cloud, ids: [id = ''] }: Pick<Call, 'cloud' | 'ids'>): InLoadBalancer {
  return { cloud, lb: found(cloud.loadBalancers.get(id), 'load_balancer') };
}

function inPool(call: Call): InPool {
  const place = inLoadBalancer(call);
  return { ...place, pool: found(place.lb.pools.get(call.ids[1] ?? ''), 'pool') };
}

function inListener(call: Call): InListener {
  const place = inLoadBalancer(call);
  return { ...place, listener: found(place.lb.listeners.get(call.ids[1] ?? ''), 'listener') };
}

function inPolicy(call: Call): InListener & { policy: Policy } {
  const place = inListener(call);
  return { ...place, policy: found(place.listener.policies.get(call.ids[2] ?? ''), 'policy') };
}

function parsePatch<T extends object>(shape: Shape<T>, body: unknown): T {
  const patch = parse(shape, body);
  if (Object.keys(patch).length === 0) throw invalid('The patch is empty.', 'load_balancer_unchanged_update');
  return patch;
}

interface Collection<Place, Item, New, Patch> {
  path: string;
  kind: string;
  place: (call: Call) => Place;
  items: (place: Place) => Map<string, Item>;
  view: (item: Item, place: Place) => object;
  create: [Shape<New>, (place: Place, body: New) => Item];
  update: [Shape<Patch>, (place: Place, item: Item, patch: Patch) => Item];
  /** Throws if the item has to stay. */
  checkDelete?: (place: Place, item: Item) => void;
}

/** The five operations that every part of a load balancer has. */
function collection<Place extends InLoadBalancer, Item extends Child, New, Patch extends object>({
  path,
  kind,
  items,
  view,
  create,
  update,
  checkDelete,
  place: placeOf,
}: Collection<Place, Item, New, Patch>): Operations {
  const on = (status: number, run: (place: Place, call: Call) => unknown): Operation => ({
    status,
    run: (call) => run(placeOf(call), call),
  });
  const itemOf = (place: Place, { ids }: Call): Item => found(items(place).get(ids.at(-1) ?? ''), kind);
  const name = path.slice(path.lastIndexOf('/') + 1);
  return {
    [`GET ${path}`]: on(200, (place) => ({ [name]: Array.from(items(place).values(), (item) => view(item, place)) })),
    [`GET ${path}/{}`]: on(200, (place, call) => view(itemOf(place, call), place)),
    [`POST ${path}`]: on(201, (place, call) => {
      const body = parse(create[0], call.body);
      return write(place.cloud, place.lb, () => view(create[1](place, body), place));
    }),
    [`PATCH ${path}/{}`]: on(200, (place, call) => {
      const [item, patch] = [itemOf(place, call), parsePatch(update[0], call.body)];
      return write(place.cloud, place.lb, () => view(update[1](place, item, patch), place));
    }),
    [`DELETE ${path}/{}`]: on(202, (place, call) => {
      const item = itemOf(place, call);
      write(place.cloud, place.lb, () => {
        checkDelete?.(place, item);
        item.state = 'delete_pending';
      });
    }),
  };
}

const LB = '/load_balancers/{}';

export const LOAD_BALANCER_OPERATIONS: Operations = {
  'GET /load_balancers': pagedList('load_balancers', (cloud) => cloud.loadBalancers, loadBalancerView),
  'POST /load_balancers': {
    status: 201,
    run: ({ cloud, body }) => loadBalancerView(createLoadBalancer(cloud, parse(bodies.newLoadBalancer, body))),
  },
  [`GET ${LB}`]: { status: 200, run: (call) => loadBalancerView(inLoadBalancer(call).lb) },
  [`PATCH ${LB}`]: {
    status: 200,
    run(call) {
      const { cloud, lb } = inLoadBalancer(call);
      const patch = parsePatch(bodies.loadBalancerPatch, call.body);
      return loadBalancerView(write(cloud, lb, () => updateLoadBalancer(cloud, lb, patch, call.ifMatch)));
    },
  },
  [`DELETE ${LB}`]: {
    status: 202,
    run: (call) => deleteLoadBalancer(call.cloud, inLoadBalancer(call).lb, call.ifMatch),
  },
  [`PUT ${LB}/pools/{}/members`]: {
    status: 200,
    run(call) {
      const place = inPool(call);
      const { members } = parse(bodies.memberSet, call.body);
      const made = write(place.cloud, place.lb, () => replaceMembers(place, members));
      return { members: made.map((member) => memberView(place, member)) };
    },
  },
  ...collection({
    path: `${LB}/pools`,
    kind: 'pool',
    place: inLoadBalancer,
    items: ({ lb }) => lb.pools,
    view: poolView,
    create: [bodies.newPool, ({ cloud, lb }, body) => addPool(cloud, lb, body)],
    update: [bodies.poolPatch, ({ lb }, pool, patch) => updatePool(lb, pool, patch)],
    checkDelete: ({ lb }, pool) => checkPoolUnused(lb, pool),
  }),
  ...collection({
    path: `${LB}/pools/{}/members`,
    kind: 'member',
    place: inPool,
    items: ({ pool }) => pool.members,
    view: (member, place) => memberView(place, member),
    create: [bodies.newMember, addMember],
    update: [bodies.memberPatch, updateMember],
    checkDelete: ({ pool }) => checkEditable(pool),
  }),
  ...collection({
    path: `${LB}/listeners`,
    kind: 'listener',
    place: inLoadBalancer,
    items: ({ lb }) => lb.listeners,
    view: listenerView,
    create: [bodies.newListener, ({ cloud, lb }, body) => addListener(cloud, lb, body)],
    update: [bodies.listenerPatch, ({ lb }, listener, patch) => updateListener(lb, listener, patch)],
    checkDelete: ({ lb }, listener) => checkListenerUnused(lb, listener),
  }),
  ...collection({
    path: `${LB}/listeners/{}/policies`,
    kind: 'policy',
    place: inListener,
    items: ({ listener }) => listener.policies,
    view: policyView,
    create: [bodies.newPolicy, addPolicy],
    update: [bodies.policyPatch, updatePolicy],
  }),
  ...collection({
    path: `${LB}/listeners/{}/policies/{}/rules`,
    kind: 'rule',
    place: inPolicy,
    items: ({ policy }) => policy.rules,
    view: ruleView,
    create: [bodies.newRule, (place, body) => addPolicyRule(place, place.policy, body)],
    update: [bodies.rulePatch, ({ listener }, rule, patch) => updatePolicyRule(listener, rule, patch)],
  }),
};
