// Properties of the planner. Plans are carried out by the real driver on the strict simulator, which refuses a bad order.
import fc from 'fast-check';
import t from 'tap';
import { locks } from '../../src/agent/plan/change-text.ts';
import { planCreation, planEdits } from '../../src/agent/plan/edits.ts';
import { markOf, sourcePrefix } from '../../src/model/mark.ts';
import { inProcessCloud } from './support/in-process.js';

const RUNS = { seed: 20270102, numRuns: 100 };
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
      const members = targets.map((target) => ({ backend: target, target, port: memberPort }));
      return { name, settings, members, memberPort, bulk, selected: [], selects: '' };
    });
    const routable = pools.filter(({ settings }) => settings.protocol === 'tcp');
    const listeners = ports.map((port, i) => {
      const protocol = pools[i]?.settings.protocol ?? 'tcp';
      const routed = port === 443 && protocol === 'tcp' ? hosts.slice(0, routable.length) : [];
      const routes = routed.map((hostname, n) => ({ hostname, pool: routable[n].name }));
      return { port, protocol, pool: pools[i]?.name, idleTimeout, routes };
    });
    const placement = { subnets: subnets.map((id) => ({ id })), securityGroups: [] };
    return {
      slot: 'main',
      name: 'lb',
      family: 'application',
      public: true,
      placement,
      listeners,
      pools,
      sourceRanges: allowed,
    };
  });

const scenario = fc.record({
  before: loadBalancer,
  wanted: loadBalancer,
  faulted: fc.subarray(ADDRESSES),
  present: fc.subarray(ADDRESSES),
  unknownMachine: fc.boolean(),
  endpoint: fc.boolean(),
  managed: fc.record({ listeners: fc.subarray(PORTS), pools: fc.subarray(POOLS), targets: fc.subarray(ADDRESSES) }),
});

/** Builds `before`, then plans and applies as the agent does until nothing is due. Gives each state and change on the way. */
async function carryOut({ before, wanted, faulted, present, unknownMachine, endpoint, managed }, owned) {
  const { driver, simulator } = inProcessCloud();
  for (const target of faulted) simulator.setHealth(target, 'faulted');
  const machines = [...new Set([...present, ...wanted.pools.flatMap((it) => it.members.map(({ target }) => target))])];
  const backends = {
    all: machines.map((target) => ({ name: target, target, deleting: false })),
    listed: [],
    tolerated: [],
  };
  if (unknownMachine) backends.all.push({ name: 'unknown', deleting: false });

  const [creation, ...routes] = planCreation(before, backends, await driver.locate(before.placement), MARK).changes;
  const { id } = await driver.create(creation);
  const read = async () => driver.read(await driver.get(id));
  for (const route of routes) await driver.edit(await read(), route);

  const site = await driver.locate(wanted.placement);
  const removable = structuredClone(managed);
  const states = [await read()];
  const made = [];
  for (let round = 0; round < 100; round++) {
    const actual = states.at(-1);
    const endpointPort = endpoint ? ENDPOINT : undefined;
    const common = { actual, backends, removable, endpointPort, failures: [], violations: [], now: 0 };
    const plan = planEdits({ ...common, desired: wanted, owned: owned ? { mark: MARK, site } : undefined });
    removable.pools.push(...plan.desired.pools.map(({ name }) => name).filter((name) => name.includes('-next-')));
    for (const change of plan.due) {
      // Protecting the endpoint may leave another listener holding a pool. The agent goes on past such a refusal too.
      const refused = await driver.edit(actual, change).catch((error) => endpoint || Promise.reject(error));
      if (refused) continue;
      made.push({ change, from: states.at(-1) });
      states.push(await read());
      if (locks(change)) break;
    }
    if (states.at(-1) === actual) return { states, made, left: plan, machines };
  }
  throw new Error('The plans do not come to an end');
}

function holds(t, arbitrary, check) {
  t.setTimeout(300_000);
  return t.resolves(fc.assert(fc.asyncProperty(arbitrary, check), RUNS));
}
const endpointOf = ({ listeners }) => listeners.find(({ port }) => port === ENDPOINT);
const poolOf = ({ pools }, name) => pools.find((it) => it.name === name);
const noRoutes = (spec) => ({ ...spec, listeners: spec.listeners.map((it) => ({ ...it, routes: [] })) });
/** The provider's load balancers have no routes of ours. */
const unowned = scenario.map((it) => ({ ...it, before: noRoutes(it.before), wanted: noRoutes(it.wanted) }));

t.test('on an owned load balancer, the plans apply, give what was wanted, and come to an end', (t) =>
  holds(t, scenario, async (drawn) => {
    const { states, left } = await carryOut({ ...drawn, faulted: [], endpoint: false, unknownMachine: false }, true);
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

t.test("on the provider's, a plan applies, leaves an empty plan, and removes only managed resources", (t) =>
  holds(t, unowned, async (drawn) => {
    const { wanted, managed, before } = drawn;
    // A stray listener that holds a wanted pool is the one thing that no plan may clear.
    const isStray = ({ port }) => !managed.listeners.includes(port) && !wanted.listeners.some((it) => it.port === port);
    fc.pre(!before.listeners.some((it) => isStray(it) && poolOf(wanted, it.pool)));
    const { states, left, machines } = await carryOut({ ...drawn, endpoint: false }, false);
    const [first, last] = [states[0], states.at(-1)];
    const mayGo = ({ target }) =>
      machines.includes(target) || (managed.targets.includes(target) && !drawn.unknownMachine);
    return (
      left.changes.length === 0 &&
      first.listeners.filter(isStray).every(({ id }) => last.listeners.some((it) => it.id === id)) &&
      first.pools.every(({ name, members }) => {
        const after = poolOf(last, name);
        if (!after) return managed.pools.includes(name);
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
    const { made } = await carryOut({ ...drawn, endpoint: false }, true);
    const mayReplace = ({ change: { pool }, from }) =>
      drawn.wanted.pools.some(
        ({ name, bulk }) => bulk && (name === pool || drawn.before.listeners.some((it) => it.pool === pool)),
      ) || poolOf(from, pool).members.every((it) => it.health !== 'ok');
    return made.filter(({ change }) => change.action === 'replace-members').every(mayReplace);
  }),
);

t.test('a pool that is to get its listener back keeps an old member until a wanted one is healthy', async (t) => {
  const settings = { protocol: 'tcp', algorithm: 'round_robin', monitor: { type: 'tcp', delay: 5, timeout: 2 } };
  const [wanted, old] = ADDRESSES.map((target) => ({ backend: target, target, port: 30001 }));
  const listener = { port: 443, protocol: 'tcp', routes: [] };
  const desired = {
    family: 'application',
    placement: { subnets: [], securityGroups: [] },
    sourceRanges: [],
    listeners: [{ ...listener, pool: 'a' }],
    pools: [{ name: 'a', settings, members: [wanted], memberPort: 30001, selected: [], selects: '' }],
  };
  function actionsFor(health, oldHealth) {
    const members = [
      { ...wanted, health },
      { ...old, health: oldHealth },
    ];
    const parts = { listeners: [listener], pools: [{ name: 'a', settings, members }] };
    const actual = { state: 'active', family: 'application', securityGroups: [], securityGroupIds: [], ...parts };
    const removable = { listeners: [443], pools: ['a'], targets: ADDRESSES };
    const input = {
      desired,
      actual,
      removable,
      backends: { all: [], tolerated: [], listed: [] },
      failures: [],
      violations: [],
    };
    return planEdits({ ...input, now: 0 }).changes.map(({ action }) => action);
  }
  t.same(actionsFor('faulted', 'ok'), ['update-listener']);
  t.same(actionsFor('unknown', 'unknown'), ['update-listener']);
  t.same(actionsFor('ok', 'ok'), ['update-listener', 'remove-member']);
});
