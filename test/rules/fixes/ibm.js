import * as make from '../objects.js';
import { audited, fix, same } from './fix.js';

const { flat, union, network, single, lb, vpcLb, pool, range, infraMachine, withStatus, MANAGE, OWN, PUBLISHED } = make;
const api = [lb('api')];
const PRIVATE = { public: false };
const role = (value) => ({ matchLabels: { role: value } });
const requiring = (...matchExpressions) => ({ matchExpressions });
const selecting = (selector) => union([lb('api', [{ port: 22, selector }])]);
const listening = (...listeners) => union([lb('api', listeners)]);
const ports = (count) => range(count, (i) => ({ port: 100 + i }));
const withPools = (backendPools) => network([vpcLb('api', [], { backendPools })]);
const labelled = (count) =>
  range(count, (i) => infraMachine('IBMPowerVSMachine', {}, { name: `m${i}`, labels: { role: 'edge' } }));
const endpoint = (host, port) => ({ controlPlaneEndpoint: { host, port } });
const edited = (before, after, metadata) => ({
  old: union(before, metadata, PUBLISHED),
  object: union(after, metadata, PUBLISHED),
});
const SSH = [lb('api', [{ port: 22 }])];
const annotated = (annotations) => flat(api, { annotations });
const inRole = (operator) => ({ key: 'role', operator });

const selectors = [
  fix('selector-invalid', (operator) => selecting(requiring(inRole(operator))), 'Exist', 'Exists'),
  fix(
    'selector-unsatisfiable',
    (operators) => selecting(requiring(...operators.map(inRole))),
    ['Exists', 'DoesNotExist'],
    ['Exists'],
  ),
  fix(
    'selector-matches-nothing',
    (value) => ({
      given: [infraMachine('IBMPowerVSMachine', {}, { labels: { role: value } })],
      object: selecting(role('edge')),
    }),
    'egde',
    'edge',
  ),
  fix('member-quota', (count) => ({ given: labelled(count), object: selecting(role('edge')) }), 51, 50),
  fix(
    'selector-ignored',
    (metadata) => network([vpcLb('api', [{ port: 22, selector: role('a') }])], metadata),
    {},
    MANAGE,
  ),
  fix(
    'selector-collision',
    (port) => flat([lb('a', [{ port: 22, selector: role('a') }]), lb('b', [{ port }])]),
    22,
    23,
  ),
  fix(
    'selector-changed',
    (listeners) => ({ old: selecting(role('a')), object: listening(...listeners) }),
    [{ port: 22, selector: role('b') }],
    [
      { port: 22, selector: role('a') },
      { port: 23, selector: role('b') },
    ],
  ),
];

const listeners = [
  fix('listener-port-invalid', (port) => listening({ port }), 65536, 65535),
  fix('listener-on-api-port', (listed) => listening(...listed), [{ port: 6443 }], []),
  fix('listener-port-reserved', (port) => listening({ port }), 56520, 56521),
  fix('listener-protocol-unsupported', (protocol) => listening({ port: 80, protocol }), 'http', 'tcp'),
  fix('listener-protocol-default', (protocol) => listening({ port: 80, protocol }), undefined, 'tcp'),
  fix('listener-quota', (count) => listening(...ports(count)), 10, 9),
  fix('api-listener-missing', (port) => network([lb('api', [{ port, defaultPoolName: 'demo-lbpool' }])]), 443, 6443),
  fix(
    'api-port-unsupported',
    (apiServerPort) => ({
      given: [make.cluster('IBMVPCCluster', { clusterNetwork: { apiServerPort } })],
      object: network(api),
    }),
    443,
    6443,
  ),
];

const pools = [
  fix(
    'api-listener-without-pool',
    (defaultPoolName) => network([lb('api', [{ port: 6443, defaultPoolName }])]),
    undefined,
    'demo-lbpool',
  ),
  fix(
    'listener-without-pool',
    (defaultPoolName) => network([vpcLb('api', [{ port: 22, defaultPoolName }])]),
    undefined,
    'p22',
  ),
  fix('default-pool-unknown', (name) => withPools([pool(name)]), 'other', 'p6443'),
  fix(
    'default-pool-shared',
    (defaultPoolName) => network([vpcLb('api', [{ port: 22, defaultPoolName }])]),
    'p6443',
    'p22',
  ),
  fix('default-pool-protocol', (protocol) => withPools([pool('p6443', { protocol })]), 'http', 'tcp'),
  fix('pool-name-duplicate', (name) => withPools([pool('p6443'), pool(name)]), 'p6443', 'other'),
  fix('pool-setting-invalid', (retries) => withPools([pool('p6443', {}, { retries })]), 11, 10),
  fix('monitor-timeout', (timeout) => withPools([pool('p6443', {}, { timeout })]), 5, 4),
  fix('pool-quota', (count) => withPools(range(count, (i) => pool(`p${6443 + i}`))), 11, 10),
];

const loadBalancers = [
  fix('list-too-long', (count) => union(range(count, (i) => lb(`a${i}`))), 101, 100),
  fix('load-balancer-missing', network, [], api),
  fix('load-balancer-limit', network, [lb('a'), lb('b'), lb('c')], [lb('a'), lb('b', undefined, PRIVATE)]),
  fix('public-load-balancer-missing', (rest) => union([lb('api', [], rest)]), PRIVATE, {}),
  fix(
    'control-plane-block-missing',
    (controlPlaneLoadBalancer) => network(api, {}, { controlPlaneLoadBalancer }),
    undefined,
    { name: 'api' },
  ),
  fix('load-balancer-by-id', (entry) => flat([entry]), { id: 'r006-1' }, { name: 'api' }),
  fix('load-balancer-always-public', (build) => build([lb('api', undefined, PRIVATE)]), single, network),
  fix('load-balancers-ignored', (topology) => union(api, {}, { topology }), 'VirtualIP', 'LoadBalancer'),
  fix(
    'setting-ignored',
    (metadata) => flat([lb('api', [], { backendPools: [pool('api-pool-6443')] })], metadata),
    {},
    MANAGE,
  ),
  fix('load-balancer-name-invalid', (length) => union([lb('a'.repeat(length))]), 54, 53),
  fix('load-balancer-name-missing', (name) => union([lb(name)]), undefined, 'api'),
  fix('load-balancer-name-duplicate', (name) => union([lb('a'), lb(name)]), 'a', 'b'),
  fix(
    'load-balancer-name-taken',
    (name) => ({ given: [flat(api, { name: 'other' })], object: flat([lb(name)]) }),
    'api',
    'front',
  ),
  fix('region-invalid', (region) => network(api, {}, { region }), 'us-south.example.com', 'us-south'),
  fix('endpoint-load-balancer-replaced', (name) => edited(undefined, [lb(name)]), 'api', 'demo-loadbalancer-public'),
  fix('load-balancer-abandoned', (after) => edited([lb('api'), lb('b')], after), api, [lb('api'), lb('b'), lb('c')]),
  fix('listener-removed', (metadata) => edited(SSH, api, metadata), {}, MANAGE),
  fix('edit-not-applied', (metadata) => edited(api, SSH, metadata), {}, MANAGE),
  fix('endpoint-invalid', (host) => network(api, OWN, endpoint(host, 6443)), 'https://a.example.com', 'a.example.com'),
  fix('endpoint-port-not-served', (port) => network(api, OWN, endpoint('a.example.com', port)), 443, 6443),
  fix(
    'endpoint-changed',
    (host) => ({
      old: network(api, OWN, endpoint(host, 6443)),
      object: network(api, OWN, endpoint('a.example.com', 6443)),
    }),
    'b.example.com',
    'https://a.example.com',
  ),
  fix('owned-cluster-incomplete', (vpcSubnets) => flat(api, OWN, { vpcSubnets }), [], [{ name: 'a' }]),
  fix('owned-cluster-machines', (serviceInstance) => flat(api, OWN, { serviceInstance }), undefined, { id: 'ws-1' }),
  fix(
    'ready-without-load-balancer',
    (state) => audited(withStatus(flat(api), { ready: true, loadBalancers: { api: { state } } })),
    'failed',
    'active',
  ),
];

const switches = [
  fix('switch-invalid', (value) => annotated({ 'cluster.x-k8s.io/managed-by': value }), 'lb-warden', 'lbwarden'),
  fix('switch-without-effect', (metadata) => make.aws({}, metadata), MANAGE, OWN),
  fix(
    'provider-takeover',
    same,
    { old: network(api, { finalizers: ['ibmvpccluster.infrastructure.cluster.x-k8s.io'] }), object: network(api, OWN) },
    network(api, OWN),
  ),
  fix(
    'ownership-released',
    (spec) => ({ old: network(api, OWN, spec), object: network(api, {}, spec) }),
    PUBLISHED,
    {},
  ),
];

const member = (name, port = 6443) => ({ loadBalancer: { name: 'api' }, pool: { name }, port });
const members = (loadBalancerPoolMembers, labels) =>
  infraMachine(
    'IBMVPCMachine',
    { loadBalancerPoolMembers, providerID: make.VPC_ID, primaryNetworkInterface: { subnet: 'a' } },
    { labels },
  );
const apiServer = (listed) => members(listed, { 'cluster.x-k8s.io/control-plane-name': 'demo' });
const TWO_POOLS = network([vpcLb('api', [{ port: 443 }])], OWN);
const powerVs = (providerID, metadata) => infraMachine('IBMPowerVSMachine', { providerID }, metadata);
const ID = make.POWERVS_ID;
const OTHER_ID = ID.replace('bf0f', 'aaaa');

const machines = [
  fix('pool-member-invalid', (port) => members([member('a', port)]), 0, 1),
  fix('pool-member-duplicate', (name) => members([member('a'), member(name)]), 'a', 'b'),
  fix('pool-member-unknown-pool', (name) => ({ given: [TWO_POOLS], object: members([member(name)]) }), 'p644', 'p6443'),
  fix('pool-member-missing', (listed) => ({ given: [TWO_POOLS], object: apiServer(listed) }), [], [member('p6443')]),
  fix('api-pool-ambiguous', (listed) => ({ given: [apiServer(listed)], object: TWO_POOLS }), [], [member('p6443')]),
  fix(
    'pool-member-removed',
    (metadata) => ({ given: [network(api, metadata)], old: members([member('demo-lbpool')]), object: members([]) }),
    {},
    MANAGE,
  ),
  fix(
    'machine-subnet-missing',
    (subnet) => ({
      given: [single(api, OWN)],
      object: infraMachine('IBMVPCMachine', { primaryNetworkInterface: { subnet } }),
    }),
    undefined,
    'a',
  ),
  fix(
    'machine-workspace-missing',
    (serviceInstance) => ({
      given: [flat(api, OWN, { serviceInstance: { id: 'ws-1' } })],
      object: infraMachine('IBMPowerVSMachine', { serviceInstance, network: { name: 'net' } }),
    }),
    undefined,
    { id: 'ws-1' },
  ),
  fix('provider-id-malformed', powerVs, 'ibmpowervs://a/b/c', undefined),
  fix('provider-id-format', powerVs, 'ibmpowervs://demo/demo-0', ID),
  fix('provider-id-suspect', powerVs, ID.replace('dal10', 'osa21'), ID),
  fix('provider-id-in-template', (id) => make.template(powerVs(id)), ID, undefined),
  fix('provider-id-changed', (id) => ({ old: powerVs(id), object: powerVs(ID) }), OTHER_ID, undefined),
  fix('provider-id-mismatch', (id) => audited(make.machine('IBMPowerVSMachine', ID), powerVs(id)), OTHER_ID, ID),
  fix('provider-id-duplicate', (id) => audited(powerVs(ID), powerVs(id, { name: 'other' })), ID, OTHER_ID),
];

export default [...selectors, ...listeners, ...pools, ...loadBalancers, ...switches, ...machines];
