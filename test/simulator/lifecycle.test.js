import t from 'tap';
import { instance, loadBalancer, member, NETWORK, outcome, pool, session } from './session.js';

function withLoadBalancer(settings) {
  const client = session({ monitorSecondMs: 0, ...settings });
  const lb = client.make(
    '/load_balancers',
    loadBalancer('a', { pools: [pool('api', { members: [member('10.0.0.1')] })] }),
  );
  const members = `${lb.path}/pools/${lb.pools[0].id}/members`;
  const health = () => client.get(members).members.map(({ health }) => health);
  return { ...client, lb, members, health, state: () => client.get(lb.path).provisioning_status };
}

t.test('a new load balancer is pending for its own time, in the default group', async (t) => {
  const { lb, get, wait, state, health } = withLoadBalancer({ createMs: 1000 });
  t.match(lb, {
    provisioning_status: 'create_pending',
    operating_status: 'offline',
    hostname: /\.lb\./,
    private_ips: [{ address: '0.0.0.0' }],
  });
  t.same(
    lb.security_groups.map(({ name }) => name),
    ['default-security-group'],
  );
  wait(799);
  t.same([state(), health()], ['create_pending', ['unknown']]);
  wait(1);
  t.same([state(), health()], ['active', ['ok']]);
  t.match(get(lb.path), { operating_status: 'online', public_ips: { length: 1 } });
});

t.test('one write locks the whole load balancer, but not its rules or its neighbours', async (t) => {
  const { lb, call, make, wait, state, members, health } = withLoadBalancer();
  const [other, group] = [
    make('/load_balancers', loadBalancer('b')),
    make('/security_groups', { vpc: { id: 'sandbox-vpc' } }),
  ];
  call('POST', members, member('10.0.0.2'));
  t.same([state(), health()], ['update_pending', ['ok', 'unknown']]);
  t.match(call('POST', `${lb.path}/pools`, pool('b')).body.errors, [
    { code: 'load_balancer_update_conflict', message: /UPDATE_PENDING/ },
  ]);
  t.equal(outcome(call('PUT', `${group.path}/targets/${lb.id}`)), '409 load_balancer_update_conflict');
  t.equal(outcome(call('DELETE', lb.path)), '409 load_balancer_delete_conflict');
  t.equal(
    call('POST', `/security_groups/${lb.security_groups[0].id}/rules`, { direction: 'inbound', protocol: 'tcp' })
      .status,
    201,
  );
  t.equal(call('POST', `${other.path}/pools`, pool('b')).status, 201);
  wait();
  t.equal(call('PUT', `${group.path}/targets/${lb.id}`).status, 201);
  t.equal(state(), 'update_pending');
});

t.test('what is deleted stays listed for a while, and keeps its name, groups and targets', async (t) => {
  const { call, make, get, wait } = session();
  const group = make('/security_groups', { vpc: { id: 'sandbox-vpc' } });
  const body = loadBalancer('a', {
    ...NETWORK,
    security_groups: [{ id: group.id }],
    pools: [pool('a', { members: [instance('0717_a')] })],
  });
  const lb = make('/load_balancers', body);
  call('DELETE', `${lb.path}/pools/${lb.pools[0].id}`);
  t.match(get(`${lb.path}/pools`).pools, [{ provisioning_status: 'delete_pending' }]);
  wait();
  make(`${lb.path}/pools`, body.pools[0]);
  t.equal(call('DELETE', lb.path).status, 202);
  t.match(get('/load_balancers').load_balancers, [{ provisioning_status: 'delete_pending' }]);
  t.same(
    [call('DELETE', lb.path), call('DELETE', group.path), call('POST', '/load_balancers', body)].map(
      ({ status }) => status,
    ),
    [409, 409, 409],
  );
  wait();
  t.equal(call('GET', lb.path).status, 404);
  t.same(get(group.path).targets, []);
  t.equal(call('POST', '/load_balancers', body).status, 201);
});

t.test('replacing members, or changing a target, gives new ids and unknown health', async (t) => {
  const { call, get, wait, members } = withLoadBalancer();
  const [before] = get(members).members;
  const [after] = call('PUT', members, { members: [member('10.0.0.1')] }).body.members;
  t.same([after.health, call('GET', `${members}/${before.id}`).status], ['unknown', 404]);
  wait();
  t.equal(call('PATCH', `${members}/${after.id}`, { target: { address: '10.0.0.2' } }).body.health, 'unknown');
  t.equal(call('GET', `${members}/${after.id}`).status, 404);
});

t.test('equal rules pile up', async (t) => {
  const { make, get } = session();
  const rule = { direction: 'inbound', protocol: 'tcp' };
  const group = make('/security_groups', { vpc: { id: 'sandbox-vpc' }, rules: [rule] });
  make(`${group.path}/rules`, rule);
  t.match(get(group.path).rules, {
    length: 2,
    1: { port_min: 1, port_max: 65535, remote: { cidr_block: '0.0.0.0/0' } },
  });
});

t.test("a child's write makes the ETag stale, and a move to another zone is a migration", async (t) => {
  const { lb, call, make, state, members } = withLoadBalancer();
  const etag = () => call('GET', lb.path).headers.etag;
  const move = (tag) => call('PATCH', lb.path, { subnets: [{ id: 'sandbox-subnet-2' }] }, { 'If-Match': tag }).status;
  const stale = etag();
  make(members, member('10.0.0.2'));
  t.same([move(stale), move(etag()), state()], [412, 200, 'migrate_pending']);
});

t.test('pages cover every item once, though items go meanwhile; the quota is for each family', async (t) => {
  const { call, make, done, get } = session({ quotas: { loadBalancers: 120 } });
  const made = Array.from({ length: 120 }, (_, n) => make('/load_balancers', loadBalancer(`lb-${n}`)));
  t.equal(outcome(call('POST', '/load_balancers', loadBalancer('more'))), '400 load_balancer_over_quota');
  made.push(make('/load_balancers', loadBalancer('more', NETWORK)));
  const pages = [get('/load_balancers')];
  done('DELETE', made[0].path);
  while (pages.at(-1).next)
    pages.push(get(`/load_balancers?start=${new URL(pages.at(-1).next.href).searchParams.get('start')}`));
  t.same(
    pages.map((page) => page.load_balancers.length),
    [50, 50, 21],
  );
  t.same(
    pages.flatMap((page) => page.load_balancers.map(({ id }) => id)),
    made.map(({ id }) => id),
  );
});

t.test('a held state outlasts the clock; a failed load balancer can only be deleted', async (t) => {
  const { lb, call, control, wait, state, members, health } = withLoadBalancer({ holdNewLoadBalancers: true });
  const hold = (provisioning_status) =>
    control('PUT', `/load_balancers/${lb.id}/state`, { provisioning_status }).status;
  wait(60_000);
  t.same([state(), health()], ['create_pending', ['unknown']]);
  t.same([hold('active'), state(), health()], [200, 'active', ['ok']]);
  t.equal(hold('sleeping'), 400);
  hold('failed');
  t.same([call('POST', members, member('10.0.0.2')).status, call('DELETE', lb.path).status], [409, 202]);
  hold('delete_pending');
  wait(60_000);
  t.equal(state(), 'delete_pending');
  hold('active');
  t.same([call('GET', lb.path).status, hold('active')], [404, 404]);
});

t.test('health is set by address or by id', async (t) => {
  const { control, make, members, health } = withLoadBalancer();
  control('PUT', '/health', { target: '10.0.0.2', health: 'faulted' });
  const { id } = make(members, member('10.0.0.2'));
  t.same(health(), ['ok', 'faulted']);
  control('PUT', '/health', { target: id, health: 'unknown' });
  t.same(health(), ['ok', 'unknown']);
});

t.test('the network can be added to, and is found by its filters', async (t) => {
  const { control, call, get, make } = session();
  const names = (collection, query) => get(`/${collection}?${query}`)[collection].map(({ name }) => name);
  control('POST', '/vpcs', { name: 'other' });
  control('POST', '/subnets', { name: 'far', vpc: 'other', zone: 'us-south-2' });
  const { id } = control('POST', '/instances', { name: 'node', subnet: 'far', address: '10.9.9.9' }).body;
  t.same(names('subnets', 'zone.name=us-south-2'), ['sandbox-subnet-2', 'far']);
  t.same(names('subnets', 'zone.name=us-south-2&vpc.name=other'), ['far']);
  t.same([names('instances', 'name=node'), names('instances', 'vpc.id=sandbox-vpc')], [['node'], []]);
  t.equal(get(`/instances/${id}`).primary_network_interface.primary_ip.address, '10.9.9.9');
  control('DELETE', `/instances/${id}`);
  t.same([call('GET', `/instances/${id}`).status, call('GET', '/instances/0717_any').status], [404, 200]);
  control('PATCH', '/settings', { anyInstanceExists: false, refuseSecurityGroupDeletion: true });
  t.equal(call('GET', '/instances/0717_any').status, 404);
  t.equal(call('DELETE', make('/security_groups', { vpc: { id: 'other' } }).path).status, 409);
  t.equal(control('PATCH', '/settings', { lockTime: 1 }).status, 400, 'a misspelt setting is refused');
});

t.test('replies and snapshots are copies', async (t) => {
  const { sim, lb, get } = withLoadBalancer();
  get(`${lb.path}/pools`).pools[0].health_monitor.delay = 1;
  sim.state().load_balancers[0].pools[0].health_monitor.delay = 1;
  t.match(sim.state().load_balancers[0].pools, [{ health_monitor: { delay: 5 }, members: [{ target: '10.0.0.1' }] }]);
});
