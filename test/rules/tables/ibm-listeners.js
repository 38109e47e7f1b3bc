import {
  cluster,
  EXTERNAL,
  flat,
  infraMachine,
  inVersion,
  lb,
  MANAGE,
  network,
  OWN,
  pool,
  PUBLISHED,
  range,
  single,
  template,
  union,
  vpcLb,
} from '../objects.js';
import { allow, deny, warn } from './row.js';

const ssh = (selector, rest) => ({ port: 22, selector, ...rest });
const ROLE = { matchLabels: { role: 'edge' } };
const OTHER_ROLE = { matchLabels: { role: 'bootstrap' } };
const expression = (operator, values, key = 'role') => ({ key, operator, values });
const expressions = (...matchExpressions) => ({ matchExpressions });
const POWERVS_CLUSTER = cluster('IBMPowerVSCluster');
const v1beta3Flat = (...args) => inVersion(flat(...args), 'v1beta3');

const SHAPES = {
  flat: (listener) => flat([lb('api', [listener])]),
  'flat v1beta3': (listener) => v1beta3Flat([lb('api', [listener])]),
  union: (listener) => union([lb('api', [listener])]),
  network: (listener) => network([vpcLb('api', [listener])], MANAGE),
};

const everyShape = Object.entries(SHAPES).flatMap(([shape, make]) =>
  [make, (listener) => template(make(listener))].flatMap((build) => {
    const name = `${shape} ${build(ssh()).kind}`;
    return [
      allow(`${name}: a valid selector`, build(ssh(expressions(expression('NotIn', ['a', '']), expression('Exists'))))),
      deny('selector-invalid', '.matchLabels[a b]', `${name}: a bad key`, build(ssh({ matchLabels: { 'a b': 'c' } }))),
      deny(
        'selector-unsatisfiable',
        '.selector',
        `${name}: disjoint values`,
        build(ssh({ ...ROLE, ...expressions(expression('In', ['a'])) })),
      ),
      deny('listener-protocol-unsupported', '.protocol', `${name}: udp`, build({ port: 53, protocol: 'udp' })),
      deny('listener-port-invalid', '.port', `${name}: port 70000`, build({ port: 70000 })),
      warn('listener-port-reserved', '.port', `${name}: a reserved port`, build({ port: 56500 })),
    ];
  }),
);

const selectors = [
  deny(
    ['selector-invalid', 'setting-ignored'],
    '.operator',
    'single: a bad operator',
    single([lb('api', [ssh(expressions(expression('in', ['a'])))])]),
  ),
  deny(
    'selector-invalid',
    '.values',
    'In without values',
    union([lb('api', [ssh(expressions(expression('In', [])))])]),
  ),
  deny(
    'selector-invalid',
    '.values',
    'Exists with values',
    union([lb('api', [ssh(expressions(expression('Exists', ['a'])))])]),
  ),
  deny(
    'selector-invalid',
    '.values[1]',
    'a bad value',
    union([lb('api', [ssh(expressions(expression('In', ['a', '-b'])))])]),
  ),
  deny('selector-invalid', '[edge]', 'an unquoted boolean', union([lb('api', [ssh({ matchLabels: { edge: true } })])])),
  deny('selector-invalid', '.selector', 'a string for a selector', union([lb('api', [ssh('role=edge')])])),
  deny(
    'selector-invalid',
    '[role]',
    'PowerVS machines read it under any manager',
    flat([lb('api', [ssh({ matchLabels: { role: '!' } })])], EXTERNAL),
  ),
  deny('selector-invalid', '.selector', "a Service's way of selecting", union([lb('api', [ssh({ role: 'edge' })])])),
  allow('another manager of a VPC cluster', network([lb('api', [ssh({ matchLabels: { role: '!' } })])], EXTERNAL)),
  allow('a selector that matches a machine', {
    given: [infraMachine('IBMPowerVSMachine', {}, { labels: ROLE.matchLabels })],
    object: union([lb('api', [ssh(ROLE)])]),
  }),
  allow("another cluster's machines do not count", {
    given: [infraMachine('IBMPowerVSMachine', {}, { labels: { 'cluster.x-k8s.io/cluster-name': 'other' } })],
    object: union([lb('api', [ssh(ROLE)])]),
  }),
  warn('selector-matches-nothing', '.selector', 'a selector that no longer matches', {
    audit: true,
    given: [infraMachine('IBMVPCMachine')],
    object: network([vpcLb('api', [ssh(ROLE)])], MANAGE),
  }),
  warn('member-quota', '.selector', '51 matches', {
    given: range(51, (i) => infraMachine('IBMPowerVSMachine', {}, { name: `m${i}`, labels: ROLE.matchLabels })),
    object: union([lb('api', [ssh(ROLE)])]),
  }),
  warn(
    'selector-collision',
    '[1].additionalListeners[0].selector',
    'one key, two selectors',
    flat([lb('a', [ssh(ROLE)]), lb('b', [ssh()])]),
  ),
  allow('one key, one selector', flat([lb('a', [ssh(ROLE)]), lb('b', [ssh(ROLE)])])),
  deny('selector-changed', '.selector', 'from empty to set', {
    old: flat([lb('api', [ssh({})])]),
    object: flat([lb('api', [ssh(ROLE)])]),
  }),
  deny('selector-changed', '.selector', 'slipping past by protocol', {
    old: flat([lb('api', [ssh(ROLE)])]),
    object: flat([lb('api', [ssh(OTHER_ROLE, { protocol: 'tcp' })])]),
  }),
  allow('the same selector in other words', {
    old: union([lb('api', [ssh(ROLE)])]),
    object: union([lb('api', [ssh(expressions(expression('In', ['edge'])))])]),
  }),
  allow('mending a broken selector', {
    old: union([lb('api', [ssh({ matchLabels: { role: '!' } })])]),
    object: union([lb('api', [ssh(ROLE)])]),
  }),
  allow('a new selector on managed VPC', {
    old: network([vpcLb('api', [ssh(ROLE)])], MANAGE, PUBLISHED),
    object: network([vpcLb('api', [ssh(OTHER_ROLE)])], MANAGE, PUBLISHED),
  }),
];

const clash = (spec) => union([lb('api', [{ port: 6443 }])], {}, spec);

const listeners = [
  deny('listener-port-invalid', '[1].port', 'a repeated port', union([lb('api', [{ port: 22 }, { port: 22 }])])),
  warn('listener-on-api-port', '.port', 'no Cluster and no endpoint', clash()),
  deny('listener-on-api-port', '.port', "the endpoint's port", clash(PUBLISHED)),
  allow('an endpoint on another port', clash({ controlPlaneEndpoint: { host: 'a.example.com', port: 443 } })),
  allow('writing the endpoint makes an old clash no newer', { old: clash(), object: clash(PUBLISHED) }),
  deny('listener-on-api-port', '.port', 'a Cluster of another name, in v1beta1', {
    given: [{ ...inVersion(POWERVS_CLUSTER, 'v1beta1'), metadata: { name: 'other' } }],
    object: clash(),
  }),
  deny(
    ['listener-protocol-unsupported', 'default-pool-protocol'],
    '.protocol',
    'http in front of the API',
    network([lb('api', [{ port: 6443, protocol: 'http', defaultPoolName: 'demo-lbpool' }])]),
  ),
  deny(
    'listener-protocol-unsupported',
    '.protocol',
    'https',
    network([
      vpcLb('api', [{ port: 443, protocol: 'https' }], {
        backendPools: [pool('p6443'), pool('p443', { protocol: 'http' })],
      }),
    ]),
  ),
  allow(
    'http before an https pool',
    network([
      vpcLb('api', [{ port: 80, protocol: 'http' }], {
        backendPools: [pool('p6443'), pool('p80', { protocol: 'https' })],
      }),
    ]),
  ),
  allow(
    'ten listeners',
    union([
      lb(
        'api',
        range(9, (i) => ({ port: 100 + i })),
      ),
    ]),
  ),
  warn(
    ['pool-quota', 'listener-quota'],
    '.backendPools',
    'eleven pools',
    network([
      vpcLb(
        'api',
        range(10, (i) => ({ port: 100 + i })),
      ),
    ]),
  ),
  allow(
    'a private load balancer without the API',
    network([lb('int', [{ port: 22, defaultPoolName: 'demo-lbpool' }], { public: false }), lb('api')]),
  ),
  warn(
    'api-listener-missing',
    '.additionalListeners',
    'a Template may get it by patch',
    template(network([lb('api', [{ port: 22 }])])),
  ),
  warn('api-port-unsupported', 'apiServerPort', 'VPC always listens on 6443', {
    given: [cluster('IBMVPCCluster', { clusterNetwork: { apiServerPort: 443 } })],
    object: network([lb('api')]),
  }),
  allow('the single shape follows the Cluster', {
    given: [cluster('IBMVPCCluster', { clusterNetwork: { apiServerPort: 443 } })],
    object: single([lb('api')]),
  }),
];

const withPools = (...backendPools) => network([vpcLb('api', [], { backendPools })]);

const pools = [
  deny(
    'api-listener-without-pool',
    '.defaultPoolName',
    'a listed API listener',
    network([lb('api', [{ port: 6443 }])]),
  ),
  deny(
    'api-listener-without-pool',
    '.additionalListeners',
    'the default listener beside pools',
    network([lb('api', undefined, { backendPools: [pool('a')] })]),
  ),
  warn(
    'listener-without-pool',
    '[1].defaultPoolName',
    'another listener',
    network([vpcLb('api', [{ port: 22, defaultPoolName: undefined }])]),
  ),
  allow('the generated pool', network([lb('api', [{ port: 6443, defaultPoolName: 'demo-lbpool' }])])),
  deny('default-pool-unknown', '.defaultPoolName', 'a misspelt pool', withPools(pool('p6444'))),
  deny(
    'default-pool-shared',
    '[1].defaultPoolName',
    'one pool, two listeners',
    network([vpcLb('api', [{ port: 22, defaultPoolName: 'p6443' }])]),
  ),
  deny('default-pool-protocol', '.defaultPoolName', 'tcp before http', withPools(pool('p6443', { protocol: 'http' }))),
  deny('pool-name-duplicate', '[1].name', 'a repeated name', withPools(pool('p6443'), pool('p6443'))),
  deny('pool-setting-invalid', '.protocol', 'a udp pool', withPools(pool('p6443', { protocol: 'udp' }))),
  deny(
    'pool-setting-invalid',
    '.algorithm',
    'a misspelt algorithm',
    withPools(pool('p6443', { algorithm: 'round-robin' })),
  ),
  deny('pool-setting-invalid', '.retries', 'too many retries', withPools(pool('p6443', {}, { retries: 11 }))),
  deny(
    'pool-setting-invalid',
    '.urlPath',
    'a relative path',
    withPools(pool('p6443', {}, { type: 'https', urlPath: 'readyz' })),
  ),
  allow(
    'a pool that our agent applies on PowerVS',
    union(
      [lb('api', [{ port: 22, defaultPoolName: 'ssh' }], { backendPools: [pool('ssh'), pool('api-pool-6443')] })],
      MANAGE,
    ),
  ),
  deny(
    'monitor-timeout',
    '.timeout',
    'a monitor that our agent would send',
    flat([lb('api', [], { backendPools: [pool('api-pool-6443', {}, { timeout: 9 })] })], OWN),
  ),
];

export default [...everyShape, ...selectors, ...listeners, ...pools];
