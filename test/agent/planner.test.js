// Properties of the planner. Plans are carried out by the real driver on the strict simulator, which refuses a bad order.
import fc from 'fast-check';
import t from 'tap';
import { planCreation, planEdits } from '../../src/agent/planner/plan.ts';
import { markOf, sourcePrefix } from '../../src/model/mark.ts';
import { allowTime } from '../support/control-plane.js';
import { inProcessCloud } from './support/in-process.js';

const RUNS = { seed: 20270102, numRuns: 250 };
const ENDPOINT = 6443;
const PORTS = [ENDPOINT, 22, 80, 443];
const POOLS = ['a', 'b', 'c', 'd', 'e'];
const ADDRESSES = [1, 2, 3, 4, 5].map((n) => `10.0.0.${n}`);
const MARK = markOf(sourcePrefix('test', { kind: 'Kind', namespace: 'ns', name: 'x' }), 'main');

const monitor = fc.constantFrom(
  { type: 'tcp', delay: 5, timeout: 2, retries: 2 },
  { type: 'tcp', delay: 9, timeout: 2, retries: 3, port: 10256 },
  { type: 'https', delay: 5, timeout: 2, retries: 2, path: '/readyz' },
);
const pool = fc.record({
  protocol: fc.constantFrom('tcp', 'tcp', 'http'),
  algorithm: fc.constantFrom('round_robin', 'weighted_round_robin'),
  proxyProtocol: fc.boolean(),
  monitor,
  targets: fc.subarray(ADDRESSES),
  memberPort: fc.constantFrom(30001, 30002),
  bulk: fc.constantFrom(undefined, true),
});

/** Any valid load balancer: listeners take distinct pools and their protocols, and port 443 may route to the rest. */
const loadBalancer = fc
  .record({
    ports: fc.subarray(PORTS),
    names: fc.shuffledSubarray(POOLS),
    pools: fc.array(pool, { minLength: POOLS.length, maxLength: POOLS.length }),
    hosts: fc.shuffledSubarray(['x.example.com', 'y.example.com']),
    idleTimeout: fc.constantFrom(undefined, 600),
    allowed: fc.subarray(['0.0.0.0/0', '192.0.2.0/24']),
    subnets: fc.subarray(['sandbox-subnet-1', 'sandbox-subnet-2'], { minLength: 1 }),
  })
  .map(({ ports, names, pools: drawn, hosts, idleTimeout, allowed, subnets }) => {
    const pools = names.map((name, i) => {
      const { targets, memberPort, bulk, ...settings } = drawn[i];
      const members = targets.map((target) => ({ machine: target, target, port: memberPort }));
      return { name, settings, members, memberPort, bulk, selects: '' };
    });
    const routable = pools.filter(({ settings }) => settings.protocol === 'tcp');
    const listeners = ports.map((port, i) => {
      const protocol = pools[i]?.settings.protocol ?? 'tcp';
      const routed = port === 443 && protocol === 'tcp' ? hosts.slice(0, routable.length) : [];
      const routes = routed.map((hostname, n) => ({ hostname, pool: routable[n].name }));
      return { port, protocol, pool: pools[i]?.name, idleTimeout, routes };
    });
    const placement = { subnets: subnets.map((id) => ({ id })), securityGroups: [] };
    return { slot: 'main', name: 'lb', family: 'application', public: true, placement, listeners, pools, allowed };
  });

const scenario = fc.record({
  before: loadBalancer,
  wanted: loadBalancer,
  faulted: fc.subarray(ADDRESSES),
  present: fc.subarray(ADDRESSES),
  unknownMachine: fc.boolean(),
  endpoint: fc.boolean(),
  accounted: fc.record({ listeners: fc.subarray(PORTS), pools: fc.subarray(POOLS), targets: fc.subarray(ADDRESSES) }),
});

/** Builds `before`, then carries out the whole plan for `wanted`. Gives every state on the way, and the plan that is left. */
async function carryOut({ before, wanted, faulted, present, unknownMachine, endpoint, accounted }, owned) {
  const { driver, simulator } = inProcessCloud();
  for (const target of faulted) simulator.setHealth(target, 'faulted');
  const machines = [...new Set([...present, ...wanted.pools.flatMap((it) => it.members.map(({ target }) => target))])];
  const roster = {
    machines: machines.map((target) => ({ name: target, target, deleting: false })),
    listed: [],
    tolerated: [],
  };
  if (unknownMachine) roster.machines.push({ name: 'unknown', deleting: false });

  const [creation, ...routes] = planCreation(before, roster, await driver.locate(before.placement), MARK).changes;
  const { id } = await driver.create(creation);
  const read = async () => driver.read(await driver.get(id));
  for (const route of routes) await driver.edit(await read(), route);

  const site = await driver.locate(wanted.placement);
  const planFor = (actual) =>
    planEdits({
      wanted,
      actual,
      roster,
      accounted,
      owned: owned ? { mark: MARK, ...site } : undefined,
      endpointPort: endpoint ? ENDPOINT : undefined,
    });
  const states = [await read()];
  const plan = planFor(states[0]);
  for (const change of plan.changes) {
    // Protecting the endpoint may leave another listener holding a pool. The loop goes on past such a refusal too.
    await driver.edit(states.at(-1), change).catch((error) => {
      if (!endpoint) throw error;
    });
    states.push(await read());
  }
  return { states, plan, left: planFor(states.at(-1)), machines };
}

function holds(t, arbitrary, check) {
  allowTime(t);
  return t.resolves(fc.assert(fc.asyncProperty(arbitrary, check), RUNS));
}
const endpointOf = ({ listeners }) => listeners.find(({ port }) => port === ENDPOINT);
const poolOf = ({ pools }, name) => pools.find((it) => it.name === name);
const noRoutes = (spec) => ({ ...spec, listeners: spec.listeners.map((it) => ({ ...it, routes: [] })) });
/** The provider's load balancers have no routes of ours. */
const unowned = scenario.map((it) => ({ ...it, before: noRoutes(it.before), wanted: noRoutes(it.wanted) }));

t.test('on an owned load balancer, a plan applies, gives what was wanted, and leaves an empty plan', (t) =>
  holds(t, scenario, async (drawn) => {
    const { states, left } = await carryOut({ ...drawn, endpoint: false, unknownMachine: false }, true);
    const view = ({ listeners, pools }) =>
      JSON.stringify([
        listeners
          .map((it) => `${it.port} ${it.protocol} ${it.pool} ${it.routes.map((r) => r.hostname + r.pool).sort()}`)
          .sort(),
        pools
          .map(
            (it) =>
              `${it.name} ${it.settings.protocol} ${it.settings.monitor.type} ${it.members.map((m) => `${m.target}:${m.port}`).sort()}`,
          )
          .sort(),
      ]);
    return left.changes.length === 0 && view(states.at(-1)) === view(drawn.wanted);
  }),
);

t.test("on the provider's, a plan applies, leaves an empty plan, and removes only what is accounted for", (t) =>
  holds(t, unowned, async (drawn) => {
    const { wanted, accounted, before } = drawn;
    // A stray listener that holds a wanted pool is the one thing that no plan may clear.
    const isStray = ({ port }) =>
      !accounted.listeners.includes(port) && !wanted.listeners.some((it) => it.port === port);
    fc.pre(!before.listeners.some((it) => isStray(it) && poolOf(wanted, it.pool)));
    const { states, left, machines } = await carryOut({ ...drawn, endpoint: false }, false);
    const [first, last] = [states[0], states.at(-1)];
    const mayGo = ({ target }) =>
      machines.includes(target) || (accounted.targets.includes(target) && !drawn.unknownMachine);
    return (
      left.changes.length === 0 &&
      first.listeners.filter(isStray).every(({ id }) => last.listeners.some((it) => it.id === id)) &&
      first.pools.every(({ name, members }) => {
        const after = poolOf(last, name);
        if (!after) return accounted.pools.includes(name);
        return members.every((member) => mayGo(member) || after.members.some(({ target }) => target === member.target));
      })
    );
  }),
);

t.test('at no step does the endpoint lose its listener, its protocol, its pool or its last healthy member', (t) =>
  holds(t, scenario, async (drawn) => {
    fc.pre(endpointOf(drawn.before)?.pool !== undefined);
    const { states } = await carryOut({ ...drawn, endpoint: true }, true);
    const serves = (state) => poolOf(state, endpointOf(state).pool).members.some(({ health }) => health === 'ok');
    const { id, protocol } = endpointOf(states[0]);
    return states.every(
      (state) =>
        endpointOf(state)?.id === id &&
        endpointOf(state).protocol === protocol &&
        endpointOf(state).pool &&
        (serves(state) || !serves(states[0])),
    );
  }),
);

t.test('a pool with a healthy member is never replaced in bulk unless it asks for that', (t) =>
  holds(t, scenario, async (drawn) => {
    const { states, plan } = await carryOut({ ...drawn, endpoint: false }, true);
    const replaced = plan.changes.filter(({ action }) => action === 'replace-members');
    return replaced.every(
      ({ pool }) =>
        poolOf(drawn.wanted, pool).bulk || poolOf(states[0], pool).members.every((it) => it.health !== 'ok'),
    );
  }),
);
