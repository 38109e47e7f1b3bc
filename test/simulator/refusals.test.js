import t from 'tap';
import { instance, loadBalancer, member, MONITOR, NETWORK, outcome, pool, QUERY, session } from './session.js';

const many = (count, item) => Array.from({ length: count }, (_, n) => item(n));
const monitored = (change) => pool('new', { health_monitor: { ...MONITOR, ...change } });
const tcp = (port, more) => ({ protocol: 'tcp', port, ...more });
const sni = (more) => ({ type: 'sni_hostname', condition: 'equals', value: 'a.example.com', ...more });
const rule = (more) => ({ direction: 'inbound', protocol: 'tcp', ...more });
const subnets = (...ids) => ({ subnets: ids.map((id) => ({ id })) });

const { sim, call, make, authorization } = session();
sim.addVpc({ name: 'other' });
sim.addSubnet({ name: 'elsewhere', vpc: 'other' });
sim.addSubnet({ name: 'tight', availableAddresses: 15 });
sim.addInstance({ name: 'far', id: '0717_far', subnet: 'elsewhere' });
sim.deleteInstance('0717_gone');
const group = make('/security_groups', { vpc: { id: 'sandbox-vpc' }, name: 'group', rules: [rule({ name: 'rule' })] });
const named = make('/security_groups', { vpc: { id: 'sandbox-vpc' } });
const farGroup = make('/security_groups', { vpc: { id: 'other' } });
make(`${group.path}/rules`, rule({ remote: { id: named.id } }));
const alb = make('/load_balancers', loadBalancer('alb', { security_groups: [{ id: group.id }] }));
const api = make(`${alb.path}/pools`, pool('api', { members: [member('10.0.0.1')] }));
const web = make(`${alb.path}/pools`, pool('web', { protocol: 'http', health_monitor: { ...MONITOR, type: 'http' } }));
const full = make(
  `${alb.path}/pools`,
  pool('full', {
    members: many(50, (n) => member(`10.0.1.${n}`)),
    failsafe_policy: { action: 'forward', target: { id: web.id } },
  }),
);
const sealed = make(`${alb.path}/pools`, pool('sealed'));
sim.sealPool(alb.id, sealed.id);
const listener = make(`${alb.path}/listeners`, tcp(6443, { default_pool: { id: api.id } }));
const policy = (more) => ({ action: 'forward_to_pool', priority: 2, target: { id: full.id }, rules: [sni()], ...more });
const forwarding = policy({ action: 'forward_to_listener', priority: 3, target: { id: listener.id } });
const router = make(
  `${alb.path}/listeners`,
  tcp(443, { policies: [policy({ name: 'first', priority: 1 }), forwarding] }),
);
const nlb = make(
  '/load_balancers',
  loadBalancer('nlb', { ...NETWORK, pools: [pool('a', { members: [instance('0717_a')] })], listeners: [tcp(53)] }),
);

const create = (more) => ['POST', '/load_balancers', loadBalancer('new', more)];
const post = (parent, collection, body) => ['POST', `${parent.path}/${collection}`, body];
const twice = [instance('0717_b')];

const REFUSALS = {
  '400 load_balancer_invalid_name': ['', 'Upper', '1st', 'end-', 'a'.repeat(64)].map((name) => create({ name })),
  '409 load_balancer_duplicate_name': [create({ name: 'alb' }), ['PATCH', nlb.path, { name: 'alb' }]],
  '400 load_balancer_subnet_not_found': [create(subnets('absent'))],
  '400 load_balancer_insufficient_ips': [create(subnets('tight'))],
  '400 load_balancer_profile_not_found': [create({ profile: { name: 'application' } })],
  '400 load_balancer_unchanged_update': [
    ['PATCH', alb.path, {}],
    ['PATCH', api.path, {}],
  ],
  '400 missing_if_match': [['PATCH', alb.path, subnets('sandbox-subnet-2')]],
  '412 precondition_failed': [
    ['PATCH', alb.path, { name: 'b' }, { 'if-match': 'W/"0"' }],
    ['DELETE', nlb.path, undefined, { 'if-match': 'W/"0"' }],
  ],
  '415 unsupported_media_type': [
    ['PATCH', api.path, { name: 'b' }, { 'Content-Type': 'application/json' }],
    [...create(), { 'Content-Type': undefined }],
  ],
  '406 not_acceptable': [['GET', alb.path, undefined, { accept: 'text/html' }]],
  '401 token_missing': [['GET', alb.path, undefined, { authorization: undefined }]],
  '401 token_invalid': [['GET', alb.path, undefined, { authorization: 'Bearer made.up.token' }]],
  '404 not_found': [
    ['GET', '/vpcs'],
    ['PUT', alb.path, {}],
  ],
  '404 load_balancer_not_found': [['GET', '/load_balancers/absent/pools']],
  '404 pool_not_found': [['GET', `${nlb.path}/pools/${api.id}`]],
  '400 resource_group_not_found': [create({ resource_group: { id: 'absent' } })],
  '400 pool_not_found': [create({ listeners: [tcp(1, { default_pool: { name: 'absent' } })] })],
  '400 pool_invalid_name': [post(alb, 'pools', pool('a_b'))],
  '400 pool_invalid_protocol': [post(alb, 'pools', pool('a', { protocol: 'udp' }))],
  '409 pool_duplicate_name': [post(alb, 'pools', pool('api')), ['PATCH', web.path, { name: 'api' }]],
  '409 pool_delete_conflict': [api, web, full].map(({ path }) => ['DELETE', path]),
  '409 pool_managed_by_instance_group': [post(sealed, 'members', member('10.0.0.1')), ['DELETE', alb.path]],
  '400 pool_over_quota': [create({ pools: many(11, (n) => pool(`p${n}`)) })],
  '400 health_monitor_invalid_delay': [1, 61].map((delay) => post(alb, 'pools', monitored({ delay }))),
  '400 health_monitor_invalid_timeout': [post(alb, 'pools', monitored({ timeout: 0 }))],
  '400 health_monitor_invalid_max_retries': [post(alb, 'pools', monitored({ max_retries: 11 }))],
  '400 health_monitor_timeout_delay_conflict': [post(alb, 'pools', monitored({ timeout: 5 }))],
  '400 health_monitor_invalid_url_path': [
    ...['readyz', '/a b', `/${'a'.repeat(255)}`].map((url_path) =>
      post(alb, 'pools', monitored({ type: 'http', url_path })),
    ),
    ['PATCH', web.path, { health_monitor: MONITOR }],
  ],
  '400 member_invalid_address': [member('host'), member('::1'), instance('0717_a')].map((body) =>
    post(api, 'members', body),
  ),
  '400 member_invalid_port': [0, 65536].map((port) => post(api, 'members', member('10.0.0.2', port))),
  '400 member_invalid_weight': [post(api, 'members', { ...member('10.0.0.2'), weight: 50 })],
  '400 member_over_quota': [post(full, 'members', member('10.0.0.2'))],
  '400 member_invalid_nlb_target': [
    member('10.0.0.1'),
    ...['absent', '0717_far', '0717_gone'].map((id) => instance(id)),
  ].map((body) => post(nlb, 'pools', pool('b', { members: [body] }))),
  '409 member_duplicate_address_and_port': [
    post(api, 'members', member('10.0.0.1')),
    ['PUT', `${api.path}/members`, { members: many(2, () => member('10.0.0.2')) }],
    create({ ...NETWORK, pools: [pool('a', { members: [instance('0717_a')] })] }),
    create({ ...NETWORK, pools: [pool('a', { members: twice }), pool('b', { members: twice })] }),
  ],
  '400 listener_invalid_port': [tcp(0), tcp(65536), tcp(), tcp(undefined, { port_min: 1, port_max: 2 })].map((body) =>
    post(alb, 'listeners', body),
  ),
  '400 listener_reserved_port_conflict': [
    create({ ...NETWORK, pools: [pool('a', { members: twice })], listeners: [tcp(56520)] }),
  ],
  '409 listener_duplicate_port': [
    post(alb, 'listeners', tcp(443, { protocol: 'http' })),
    post(nlb, 'listeners', tcp(53, { protocol: 'udp' })),
  ],
  '400 listener_invalid_protocol': [
    post(nlb, 'listeners', tcp(80, { protocol: 'http' })),
    ['PATCH', listener.path, { protocol: 'http' }],
  ],
  '400 listener_pool_protocols_conflict': [
    post(alb, 'listeners', tcp(80, { default_pool: { id: web.id } })),
    ['PATCH', api.path, { protocol: 'http' }],
  ],
  '409 listener_pool_conflict': [['PATCH', router.path, { default_pool: { id: api.id } }]],
  '409 listener_delete_conflict': [['DELETE', listener.path]],
  '400 listener_over_quota': [create({ listeners: many(11, (n) => tcp(n + 1)) })],
  '409 policy_duplicate_name': [post(router, 'policies', policy({ name: 'first' }))],
  '409 policy_duplicate_priority': [post(router, 'policies', policy({ priority: 1 }))],
  '400 over_quota': [post(router, 'policies', policy({ rules: many(11, () => sni()) }))],
  '409 security_group_duplicate_name': [['POST', '/security_groups', { vpc: { id: 'sandbox-vpc' }, name: 'group' }]],
  '409 security_group_rule_duplicate_name': [post(group, 'rules', rule({ name: 'rule' }))],
  '400 security_group_rules_per_sg_exceeded': [
    ['POST', '/security_groups', { vpc: { id: 'other' }, rules: many(251, () => rule()) }],
  ],
  '409 security_group_in_use': [group.id, named.id, nlb.security_groups[0].id].map((id) => [
    'DELETE',
    `/security_groups/${id}`,
  ]),
  '409 security_group_last_target': [['DELETE', `${group.path}/targets/${alb.id}`]],
  '400 validation_failure': [
    ['POST', '/load_balancers', '{'],
    ['GET', '/load_balancers?name=alb'],
    ['GET', '/load_balancers?limit=101'],
    ['GET', '/load_balancers?start=1'],
    ['GET', `${alb.path}/pools?limit=1`],
    ['DELETE', router.path, undefined, { 'if-match': 'W/"0"' }],
    ['PUT', `${farGroup.path}/targets/${alb.id}`],
    ['PUT', `${named.path}/targets/${alb.id}`, {}],
    create(subnets()),
    create(subnets('sandbox-subnet-1', 'elsewhere')),
    create({ ...NETWORK, ...subnets('sandbox-subnet-1', 'sandbox-subnet-2') }),
    create({ security_groups: [{ id: farGroup.id }] }),
    post(alb, 'listeners', tcp(80, { idle_connection_timeout: 49 })),
    post(nlb, 'listeners', tcp(80, { idle_connection_timeout: 50 })),
    post(nlb, 'listeners', tcp(80, { policies: [policy({ target: { id: nlb.pools[0].id } })] })),
    post(nlb, 'pools', monitored({ type: 'https' })),
    post(nlb, 'pools', pool('b', { proxy_protocol: 'v1' })),
    ...[{ priority: 11 }, { action: 'reject', target: undefined }, { target: undefined }].map((more) =>
      post(router, 'policies', policy(more)),
    ),
    ...[{ type: 'path' }, { field: 'a' }, { value: '*.example.com' }, { value: 'a'.repeat(129) }].map((more) =>
      post(router, 'policies', policy({ rules: [sni(more)] })),
    ),
    ...[
      { port_min: 1 },
      { port_min: 2, port_max: 1 },
      { remote: { cidr_block: '10.0.0.0/33' } },
      { remote: { cidr_block: '10.0.0.0' } },
    ].map((more) => post(group, 'rules', rule(more))),
  ],
};

for (const [expected, requests] of Object.entries(REFUSALS)) {
  t.test(`${expected} changes nothing and takes no lock`, async (t) => {
    const before = sim.state();
    for (const request of requests) t.equal(outcome(call(...request)), expected, JSON.stringify(request).slice(0, 300));
    t.strictSame(sim.state(), before);
  });
}

t.test('the refused calls have claimed no name or target', async (t) => {
  t.equal(call(...create({ ...NETWORK, pools: [pool('a', { members: twice })] })).status, 201);
  t.equal(call(...create({ name: 'alb', ...subnets('elsewhere') })).status, 201, 'a name is unique in its VPC alone');
});

t.test('every call needs a version that is not in the future, and generation 2', async (t) => {
  const answer = (query) =>
    outcome(sim.handle({ method: 'GET', path: `/v1/subnets?${query}`, headers: { authorization } }));
  t.equal(answer(QUERY), '200');
  t.equal(answer('generation=2'), '400 missing_version');
  t.equal(answer('version=new&generation=2'), '400 invalid_version');
  t.equal(answer('version=2099-01-01&generation=2'), '400 invalid_version_range');
  t.equal(answer('version=2024-01-01&generation=2'), '400 invalid_version_range');
  t.equal(answer('version=2026-03-24'), '400 missing_generation_parameter');
});
