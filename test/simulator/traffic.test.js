import t from 'tap';
import { instance, loadBalancer, member, MONITOR, NETWORK, outcome, pool, session } from './session.js';

const LOCK_MS = 30_000;
/** Two checks, 5 s apart, both to fail and to recover. */
const CHECKS_MS = 10_000;
const rule = (direction, port, more) => ({ direction, protocol: 'tcp', port_min: port, port_max: port, ...more });
const OPEN = [rule('inbound', 443), rule('outbound', 6443)];

/** A load balancer whose listener on 443 has had time to serve. */
function serving({ rules = OPEN, members = [member('10.0.0.1'), member('10.0.0.2')], protocol = 'tcp', ...more } = {}) {
  const client = session({ lockMs: LOCK_MS, tokenLifeSeconds: 86_400 });
  const { sim, call, get, wait } = client;
  sim.addSecurityGroup({ name: 'workers' });
  sim.addSecurityGroup({ name: 'front', rules });
  const { body: lb } = call(
    'POST',
    '/load_balancers',
    loadBalancer('a', {
      security_groups: [{ id: 'front' }],
      pools: [pool('api', { protocol, members, health_monitor: { ...MONITOR, ...more.monitor } })],
      listeners: [{ port: 443, protocol, default_pool: { name: 'api' } }],
      ...more.family,
    }),
  );
  wait(LOCK_MS + CHECKS_MS);
  const [path, poolPath] = [`/load_balancers/${lb.id}`, `/load_balancers/${lb.id}/pools/${lb.pools[0].id}`];
  return {
    ...client,
    lb,
    path,
    poolPath,
    health: () => get(`${poolPath}/members`).members.map(({ health }) => health),
    route: () => client.control('GET', '/traffic').body[0],
    dropRule: (index) =>
      call('DELETE', `/security_groups/front/rules/${get('/security_groups/front').rules[index].id}`),
  };
}

t.test('a dead backend is faulted after its retries, and recovers after two passes', async (t) => {
  const { control, wait, health, route } = serving({ monitor: { max_retries: 3 } });
  t.match(route(), { port: 443, pool: 'api', source_ranges: ['0.0.0.0/0'], serving: true, seconds_not_serving: 0 });
  control('PUT', '/backends', { target: '10.0.0.1', alive: false });
  wait(14_999);
  t.same(
    [health(), route().members.map(({ answers }) => answers)],
    [
      ['ok', 'ok'],
      [false, true],
    ],
  );
  wait(1);
  t.same(health(), ['faulted', 'ok']);
  control('PUT', '/backends', { target: '10.0.0.1', alive: true });
  wait(CHECKS_MS - 1);
  t.same(health(), ['faulted', 'ok']);
  wait(1);
  t.same(health(), ['ok', 'ok']);
});

t.test('a backend that is back before its retries are used up is never faulted', async (t) => {
  const { sim, wait, health } = serving();
  sim.setBackend({ target: '10.0.0.1', alive: false });
  wait(CHECKS_MS - 1);
  sim.setBackend({ target: '10.0.0.1', alive: true });
  wait(1);
  t.same(health(), ['ok', 'ok']);
});

t.test("the check goes to the monitor's port, as under the Local policy", async (t) => {
  const { sim, wait, health, route } = serving({ monitor: { port: 32000 }, rules: [...OPEN, rule('outbound', 32000)] });
  sim.setBackend({ target: '10.0.0.1', port: 32000, alive: false });
  sim.setBackend({ target: '10.0.0.2', port: 6443, alive: false });
  wait(CHECKS_MS);
  t.same([health(), route().serving], [['faulted', 'ok'], false], 'a healthy member need not answer');
});

t.test('without an outbound rule the members are faulted, and the downtime is counted exactly', async (t) => {
  const { call, control, wait, health, route, dropRule } = serving();
  dropRule(1);
  wait(60_000);
  t.same(health(), ['faulted', 'faulted']);
  call('POST', '/security_groups/front/rules', rule('outbound', 6443, { remote: { cidr_block: '10.0.0.0/31' } }));
  wait(600_000);
  t.same(health(), ['ok', 'faulted'], 'a rule covers only its own addresses');
  t.match(route(), { serving: true, seconds_without_healthy_member: 70, seconds_not_serving: 70 });
  control('DELETE', '/traffic');
  dropRule(0);
  wait(5000);
  t.match(route(), { serving: false, seconds_without_healthy_member: 0, seconds_not_serving: 5 });
});

t.test('a rule with a group as its remote covers the backends and clients in that group', async (t) => {
  const workers = { remote: { id: 'workers' } };
  const { sim, wait, health, route } = serving({
    rules: [rule('inbound', 443, workers), rule('outbound', 6443, workers)],
  });
  sim.setBackend({ target: '10.0.0.2', securityGroups: ['workers'] });
  wait(CHECKS_MS);
  t.same(health(), ['faulted', 'ok']);
  t.hasStrict(route(), { source_groups: ['workers'], serving: true });
});

t.test('the default group admits no client', async (t) => {
  const { route } = serving({ family: { security_groups: [] } });
  t.match(route(), { has_healthy_member: true, serving: false });
});

t.test('UDP needs rules of its own, and a TCP rule for the check', async (t) => {
  const udp = (direction, port) => rule(direction, port, { protocol: 'udp' });
  const routeWith = (rules) =>
    serving({ rules, protocol: 'udp', family: NETWORK, members: [instance('0717_a')] }).route();
  t.match(routeWith(OPEN), { serving: false, members: [{ health: 'ok', answers: false }] });
  t.match(routeWith([udp('inbound', 443), udp('outbound', 6443)]), { members: [{ health: 'faulted' }] });
  t.match(routeWith([udp('inbound', 443), udp('outbound', 6443), rule('outbound', 6443)]), { serving: true });
});

t.test('members that a bulk replace keeps go on serving, and one whose target is patched does not', async (t) => {
  const { call, get, wait, health, route, poolPath } = serving();
  call('PUT', `${poolPath}/members`, { members: [member('10.0.0.2'), member('10.0.0.3')] });
  wait(LOCK_MS);
  t.same(
    [health(), route().members.map(({ answers }) => answers)],
    [
      ['unknown', 'unknown'],
      [true, false],
    ],
  );
  const [kept] = get(`${poolPath}/members`).members;
  call('PATCH', `${poolPath}/members/${kept.id}`, { target: { address: '10.0.0.4' } });
  wait(600_000);
  t.match(route(), { serving: true, seconds_without_healthy_member: CHECKS_MS / 1000 });
});

t.test("the old monitor's port has to stay open until the pool's change has ended", async (t) => {
  const { call, wait, health, poolPath, dropRule } = serving({
    monitor: { port: 32000 },
    rules: [...OPEN, rule('outbound', 32000)],
  });
  call('PATCH', poolPath, { health_monitor: { ...MONITOR, port: null } });
  dropRule(2);
  wait(LOCK_MS);
  t.same(health(), ['faulted', 'faulted']);
  wait(CHECKS_MS);
  t.same(health(), ['ok', 'ok']);
});

t.test('each SNI route has its own answer, and a missing listener or a failure counts as downtime', async (t) => {
  const { sim, lb, path, call, wait } = serving();
  const write = (...request) => [call(...request).body, wait(LOCK_MS)][0];
  const empty = write('POST', `${path}/pools`, pool('oauth'));
  const rules = [{ type: 'sni_hostname', condition: 'equals', value: 'oauth.example.com' }];
  const policies = [{ action: 'forward_to_pool', priority: 1, target: { id: empty.id }, rules }];
  write('DELETE', `${path}/listeners/${lb.listeners[0].id}`);
  write('POST', `${path}/listeners`, { port: 443, protocol: 'tcp', default_pool: { id: lb.pools[0].id }, policies });
  t.match(sim.traffic(), [
    { hostname: undefined, serving: true, seconds_not_serving: 60 },
    { hostname: 'oauth.example.com', pool: 'oauth', serving: false, seconds_not_serving: 0 },
  ]);
  sim.setState(lb.id, 'failed');
  wait(1000);
  t.match(sim.traffic()[0], { serving: false, seconds_not_serving: 61 });
});

t.test('a load balancer takes five security groups at most', async (t) => {
  const { sim, lb, call, wait } = serving();
  const groups = [1, 2, 3, 4, 5, 6].map((n) => ({ id: sim.addSecurityGroup({ name: `g${n}` }).id }));
  const refused = '400 load_balancer_security_groups_over_quota';
  t.equal(outcome(call('POST', '/load_balancers', loadBalancer('b', { security_groups: groups }))), refused);
  const attach = ({ id }) => wait(LOCK_MS) && outcome(call('PUT', `/security_groups/${id}/targets/${lb.id}`));
  t.same(groups.slice(0, 5).map(attach), ['201', '201', '201', '201', refused]);
});

t.test("the released provider's API date calls a rule for several protocols `all`", async (t) => {
  const { sim, authorization, get } = serving({ rules: [] });
  const reply = sim.handle({
    method: 'POST',
    path: '/v1/security_groups/front/rules?version=2025-11-17&generation=2',
    headers: { authorization, 'content-type': 'application/json' },
    body: { direction: 'inbound', protocol: 'all' },
  });
  t.match(reply, { status: 201, body: { protocol: 'all' } });
  t.equal(get('/security_groups/front').rules[0].protocol, 'icmp_tcp_udp');
});

t.test('Retry-After follows its setting', async (t) => {
  const header = (retryAfterSeconds) =>
    session({ retryAfterSeconds, rates: { throttle: 1 } }).call('GET', '/subnets').headers['retry-after'];
  t.same([header(7), header(0)], ['7', undefined]);
});
