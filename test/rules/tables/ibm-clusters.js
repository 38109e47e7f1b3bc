import {
  aws,
  cluster,
  EXTERNAL,
  flat,
  hosted,
  infraMachine,
  inVersion,
  lb,
  MANAGE,
  MARK,
  network,
  nodePort,
  OWN,
  pool,
  PUBLISHED,
  range,
  service,
  single,
  template,
  union,
  vpcLb,
  withStatus,
} from '../objects.js';
import { allow, deny, warn } from './row.js';

const PRIVATE = { public: false };
const api = [lb('api')];
const edit = (make, before, after, metadata) => ({
  old: make(before, metadata, PUBLISHED),
  object: make(after, metadata, PUBLISHED),
});
const annotated = (key, value) => ({ annotations: { [key]: value } });

const entries = [
  allow('the default load balancer', flat(undefined)),
  allow(
    'PowerVS v1beta1',
    inVersion(flat(undefined, annotated('powervs.cluster.x-k8s.io/create-infra', 'false')), 'v1beta1'),
  ),
  deny('load-balancer-missing', 'controlPlaneLoadBalancer', 'no block and no endpoint', single([])),
  allow('an existing load balancer, by its endpoint', single([], {}, PUBLISHED)),
  deny('list-too-long', '.loadBalancers', 'past the limit', union(range(200, (i) => lb(`a${i}`)))),
  allow('an empty Template', template(network(undefined))),
  deny('load-balancer-limit', '.loadBalancers', 'three on VPC', network([lb('a'), lb('b'), lb('c')])),
  allow('three on an owned cluster', network([lb('a'), lb('b'), lb('c')], OWN)),
  allow('one private on VPC', network([lb('a', undefined, PRIVATE)])),
  deny(
    'public-load-balancer-missing',
    '.loadBalancers',
    'two private on VPC',
    network([lb('a', undefined, PRIVATE), lb('b', undefined, PRIVATE)]),
  ),
  deny(
    ['public-load-balancer-missing', 'load-balancer-by-id'],
    '.loadBalancers',
    'only a Reference',
    union([{ id: 'r006-1' }]),
  ),
  warn(
    'control-plane-block-missing',
    'controlPlaneLoadBalancer',
    "what the provider's webhook wants",
    network(api, {}, { controlPlaneLoadBalancer: undefined }),
  ),
  warn('load-balancers-ignored', '.loadBalancers', 'a virtual IP', union(api, {}, { topology: 'VirtualIP' })),
  warn(
    'setting-ignored',
    '.subnets',
    'subnets on PowerVS',
    flat([lb('api', [], { subnets: [{ name: 'a' }] })], MANAGE),
  ),
  warn(
    'setting-ignored',
    '.defaultPoolName',
    'a pool name on PowerVS',
    flat([lb('api', [{ port: 22, defaultPoolName: 'ssh' }])]),
  ),
  warn(
    'setting-ignored',
    '.name',
    'a pool that no listener uses',
    flat([lb('api', [], { backendPools: [pool('spare')] })], MANAGE),
  ),
  warn(
    'setting-ignored',
    '.additionalListeners',
    'listeners in the single shape',
    single([lb('api', [{ port: 22 }])], OWN),
  ),
  warn(
    'setting-ignored',
    '.additionalListeners',
    'listeners in the ignored block',
    network(api, {}, { controlPlaneLoadBalancer: lb('api', [{ port: 22 }]) }),
  ),
  warn(
    'setting-ignored',
    '.additionalListeners',
    'listeners on an existing one',
    network([{ id: 'r006-1', additionalListeners: [{ port: 22 }] }]),
  ),
  warn(
    'setting-ignored',
    '.protocol',
    'an http pool on PowerVS',
    flat([lb('api', [], { backendPools: [pool('api-pool-6443', { protocol: 'http' })] })], MANAGE),
  ),
  allow('private and owned in the single shape', single([lb('api', undefined, PRIVATE)], OWN)),
];

const names = [
  allow('53 characters', union([lb('a'.repeat(53))])),
  deny('load-balancer-name-invalid', '.name', '54 characters leave no room for the pool', union([lb('a'.repeat(54))])),
  allow('63 characters on VPC', network([lb('a'.repeat(63))])),
  deny('load-balancer-name-invalid', '.name', 'capitals', single([lb('Api')])),
  deny(
    'load-balancer-name-invalid',
    'metadata.name',
    'a default name with a dot',
    flat(undefined, { name: 'demo.eu' }),
  ),
  deny(
    'load-balancer-name-invalid',
    'metadata.name',
    'a default pool with a digit first',
    network(api, { name: '1demo' }),
  ),
  deny(
    'load-balancer-name-invalid',
    '[1].name',
    'a bad pool name',
    network([vpcLb('api', [], { backendPools: [pool('p6443'), pool('P')] })]),
  ),
  deny('load-balancer-name-missing', '.name', 'the single shape has no default', single([{}])),
  allow('a nameless private one', flat([lb('api'), PRIVATE])),
  deny('load-balancer-name-duplicate', '[1].name', 'two default names', network([{}, {}])),
  allow('a name used in another region', {
    given: [flat(api, { name: 'other' }, { vpc: { region: 'eu-de' } })],
    object: flat(api),
  }),
  warn('load-balancer-name-taken', '.name', 'across kinds and namespaces', {
    given: [network(api, { namespace: 'secret', name: 'rival' })],
    object: flat(api),
  }),
  deny('region-invalid', '.region', 'a host for a region', network(api, {}, { region: 'example.com/' })),
  warn('region-invalid', '.region', 'a zone for a region', network(api, {}, { region: 'us-south-1' })),
];

const PRESET = { controlPlaneEndpoint: { host: 'api.example.com', port: 6443 } };

const edits = [
  allow('a rename before creation', { old: union(api), object: union([lb('front')]) }),
  allow('spelling out the default name', edit(flat, undefined, [lb('demo-loadbalancer')])),
  deny('endpoint-load-balancer-replaced', '.name', 'a rename in the single shape', edit(single, api, [lb('front')])),
  deny(
    'endpoint-load-balancer-replaced',
    '.loadBalancers',
    'a removal on an owned cluster',
    edit(network, [lb('api'), lb('b')], [lb('b')], OWN),
  ),
  warn('endpoint-load-balancer-replaced', '.name', 'a preset endpoint proves no load balancer', {
    old: network(api, {}, PRESET),
    object: network([lb('front')], {}, PRESET),
  }),
  deny('endpoint-load-balancer-replaced', '.region', 'another region', {
    old: network(api, {}, PUBLISHED),
    object: network(api, {}, { ...PUBLISHED, region: 'eu-de' }),
  }),
  warn(
    'load-balancer-abandoned',
    '.loadBalancers',
    'removing the private one',
    edit(flat, [lb('api'), lb('int', [], PRIVATE)], api),
  ),
  warn(
    'listener-removed',
    '.additionalListeners',
    'the port stays open',
    edit(union, [lb('api', [{ port: 22 }])], api),
  ),
  allow('our agent removes it', edit(union, [lb('api', [{ port: 22 }])], api, MANAGE)),
  warn(
    'edit-not-applied',
    '.backendPools[0]',
    'a monitor edit',
    edit(network, [vpcLb('api')], [vpcLb('api', [], { backendPools: [pool('p6443', {}, { delay: 9 })] })]),
  ),
  warn(
    'edit-not-applied',
    '.subnets',
    'other subnets',
    edit(network, api, [lb('api', undefined, { subnets: [{ name: 'b' }] })], MANAGE),
  ),
  warn('edit-not-applied', '.vpc', 'an owned cluster names another VPC', {
    old: single(api, OWN, PUBLISHED),
    object: single(api, OWN, { ...PUBLISHED, vpc: 'other' }),
  }),
  allow('its VPC by id instead', {
    old: flat(api, OWN, PUBLISHED),
    object: flat(api, OWN, { ...PUBLISHED, vpc: { id: 'r006-1', region: 'us-south' } }),
  }),
  warn('edit-not-applied', '.public', 'turning private', edit(network, api, [lb('api', undefined, PRIVATE)], OWN)),
];

const endpoint = (host, port) => ({ controlPlaneEndpoint: { host, port } });
const groups = (...names) => [lb('api', undefined, { securityGroups: names.map((name) => ({ name })) })];

const endpoints = [flat, union, network, single].flatMap((make) => [
  deny('endpoint-invalid', '.host', `${make.name}: a URL`, make(api, {}, endpoint('https://a.example.com', 6443))),
  deny('endpoint-invalid', '.port', `${make.name}: port 70000`, make(api, OWN, endpoint('a.example.com', 70000))),
  warn('endpoint-invalid', '.port', `${make.name}: no port`, make(api, OWN, endpoint('a.example.com', 0))),
  allow(`${make.name}: another manager's endpoint`, make(api, EXTERNAL, endpoint('https://a', 0))),
  allow(`${make.name}: the user's DNS name on an owned cluster`, make(api, OWN, PRESET)),
  allow(`${make.name}: the first endpoint`, { old: make(api, OWN), object: make(api, OWN, PUBLISHED) }),
  warn('endpoint-changed', 'Endpoint', `${make.name}: another endpoint`, {
    old: make(api, {}, PUBLISHED),
    object: make(api, {}, PRESET),
  }),
  deny('security-group-reserved', 'Groups', `${make.name}: a mark`, make(groups(MARK), OWN)),
  deny('security-group-limit', 'Groups', `${make.name}: five groups`, make(groups(...'abcde'), OWN)),
]);
endpoints.push(
  warn('endpoint-port-not-served', '.port', 'no listener on 443', network(api, OWN, endpoint('a.example.com', 443))),
  allow("the provider replaces an installer's endpoint", {
    old: network(api, {}, PRESET),
    object: network(api, {}, PUBLISHED),
  }),
  allow("five groups on the provider's", network(groups(...'abcde'))),
  deny('security-group-limit', 'Groups', "six on the provider's", network(groups(...'abcdef'))),
  deny('security-group-reserved', 'Groups', "a mark on the provider's", network(groups(MARK))),
  deny(
    'security-group-reserved',
    'vpcSecurityGroups',
    'a mark in the network',
    flat(api, {}, { vpcSecurityGroups: [{ name: MARK }] }),
  ),
);

const ready = (object, status) => ({ audit: true, object: withStatus(object, status) });
const state = (value) => ({ id: `r006-${value}`, state: value });

const ownership = [
  ...[flat, union, network, single].map((make) => allow(`owned ${make.name}`, make(api, OWN))),
  deny('owned-cluster-incomplete', '.loadBalancers', 'none listed', union(undefined, OWN)),
  deny('owned-cluster-incomplete', '.name', 'nameless', network([{}], OWN)),
  deny('owned-cluster-incomplete', '[0]', 'a reference', network([{ id: 'r006-1' }], OWN)),
  deny('owned-cluster-incomplete', '.vpcSubnets', 'no subnets', flat(api, OWN, { vpcSubnets: [] })),
  deny('owned-cluster-incomplete', '.region', 'no region', single(api, OWN, { region: '' })),
  warn('owned-cluster-machines', '.serviceInstance', 'no workspace', flat(api, OWN, { serviceInstance: undefined })),
  warn('owned-cluster-machines', '.workspace', 'no workspace in the union', union(api, OWN, { workspace: undefined })),
  warn('owned-cluster-machines', '.serviceInstance', 'a workspace id on the cluster alone', {
    given: [infraMachine('IBMPowerVSMachine')],
    object: flat(api, OWN, { serviceInstance: { id: 'ws-1' } }),
  }),
  warn('owned-cluster-machines', '.ignition', 'Ignition', union(api, OWN, { ignition: { version: '3.4' } })),
  allow(
    'routine maintenance',
    ready(flat(api), { ready: true, loadBalancers: { api: state('update_pending'), old: state('failed') } }),
  ),
  deny(
    'ready-without-load-balancer',
    '.loadBalancers',
    'a missing one',
    ready(flat([lb('api'), lb('b')]), { ready: true, loadBalancers: { api: state('active') } }),
  ),
  deny(
    'ready-without-load-balancer',
    '.loadBalancers',
    'still being made',
    ready(union(api), {
      initialization: { provisioned: true },
      loadBalancers: [{ name: 'api', ...state('create_pending') }],
    }),
  ),
  deny(
    'ready-without-load-balancer',
    '.loadBalancers',
    'one of two on VPC',
    ready(network([lb('a'), lb('b')]), {
      ready: true,
      network: { loadBalancers: { a: state('active'), b: state('failed') } },
    }),
  ),
  allow(
    'ready in the single shape',
    ready(single(api), {
      ready: true,
      controlPlaneLoadBalancerState: 'active',
      vpcEndpoint: { loadBalancerIPID: 'r006-1' },
    }),
  ),
  deny(
    'ready-without-load-balancer',
    'Endpoint',
    'owned, and no endpoint',
    ready(flat(api, OWN), { ready: true, loadBalancers: { api: state('active') } }),
  ),
  allow('admission never evaluates status', withStatus(flat(api), { ready: true })),
];

const finalizers = ['ibmvpccluster.infrastructure.cluster.x-k8s.io'];
const MOVED = annotated('clusterctl.cluster.x-k8s.io/delete-for-move', '');
const PAUSED = cluster('IBMVPCCluster', { paused: true });
const three = [lb('a'), lb('b'), lb('c')];

const switches = [
  warn('switch-invalid', 'sync]', 'a misspelt value', flat(api, annotated('lbwarden.dev/sync', 'managed'))),
  warn('switch-invalid', 'sync]', 'a misspelt domain', flat(api, annotated('lbwarden.io/sync', 'manage'))),
  warn('switch-invalid', 'ignore]', 'a hoped-for opt-out', flat(api, annotated('lbwarden.dev/ignore', 'true'))),
  warn('switch-invalid', 'policy]', 'a capital', flat(api, annotated('lbwarden.dev/deletion-policy', 'Retain'))),
  warn(
    'switch-invalid',
    'managed-by]',
    'a misspelt manager',
    flat(api, annotated('cluster.x-k8s.io/managed-by', 'lb-warden')),
  ),
  warn('switch-invalid', 'managed-by]', 'a label', flat(api, { labels: OWN.annotations })),
  warn(
    'switch-without-effect',
    'sync]',
    'another manager',
    flat(api, { annotations: { ...EXTERNAL.annotations, ...MANAGE.annotations } }),
  ),
  warn('switch-without-effect', 'sync]', 'on AWS', aws({}, MANAGE)),
  warn('switch-without-effect', 'sync]', 'on a Service', { ...service({}), metadata: { name: 'demo', ...MANAGE } }),
  warn('switch-without-effect', 'sync]', 'without Route', hosted({ APIServer: nodePort() }, MANAGE)),
  deny('provider-takeover', 'managed-by]', 'over the finalizer', {
    old: network(api, { finalizers }),
    object: network(api, { finalizers, ...OWN }),
  }),
  deny('provider-takeover', 'managed-by]', 'while dropping the finalizer', {
    old: network(api, { finalizers }),
    object: network(api, OWN),
  }),
  warn('ownership-released', 'managed-by]', 'handing a cluster back', {
    old: network(api, OWN, PUBLISHED),
    object: network(api, {}, PUBLISHED),
  }),
  allow('a move that removes managed-by', {
    old: network(api, OWN, PUBLISHED),
    object: network(api, MOVED, PUBLISHED),
  }),
  allow('a create under a paused Cluster', { given: [PAUSED], object: network(three) }),
  deny(
    'load-balancer-limit',
    '.loadBalancers',
    'the pause annotation is no opt-out',
    network(three, annotated('cluster.x-k8s.io/paused', '')),
  ),
  deny('load-balancer-limit', '.loadBalancers', 'an update under a pause', {
    given: [PAUSED],
    old: network(api),
    object: network(three),
  }),
  deny('load-balancer-limit', '.loadBalancers', 'an audit under a pause', {
    audit: true,
    given: [PAUSED],
    object: network(three),
  }),
  allow('a move swaps the annotations', { given: [PAUSED], old: network(three, OWN), object: network(three, MOVED) }),
  deny('load-balancer-limit', '.loadBalancers', 'delete-for-move is no opt-out', {
    old: network(api),
    object: network(three, MOVED),
  }),
  deny('load-balancer-limit', '.loadBalancers', 'a new fault while being deleted', {
    old: network(api),
    object: network(three, { deletionTimestamp: '2027-01-01T00:00:00Z' }),
  }),
  allow("a ClusterClass's dry run", {
    old: network(three),
    object: network(three, annotated('topology.cluster.x-k8s.io/dry-run', '')),
  }),
  deny('load-balancer-name-duplicate', '[2].name', 'a second copy of an old fault', {
    old: flat([lb('a'), lb('a')]),
    object: flat([lb('a'), lb('a'), lb('a')]),
  }),
];

export default [...entries, ...names, ...edits, ...endpoints, ...ownership, ...switches];
