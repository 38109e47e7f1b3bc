import { aws, cluster, EXTERNAL, OWN, range, template, withStatus } from '../objects.js';
import { allow, deny, warn } from './row.js';

const endpoint = (host, port) => ({ controlPlaneEndpoint: { host, port } });
const UP = endpoint('demo.elb.eu-west-1.amazonaws.com', 6443);
const secondary = (rest) => ({
  secondaryControlPlaneLoadBalancer: { name: 'int', loadBalancerType: 'nlb', scheme: 'internal', ...rest },
});
const edit = (before, after, metadata) => ({ old: aws(before, metadata, UP), object: aws(after, metadata, UP) });
const listening = (...additionalListeners) => ({ additionalListeners });
const zoned = (...subnets) => ({
  network: { subnets: subnets.map((it, i) => ({ id: `subnet-${i}`, availabilityZone: 'a', ...it })) },
});
const CLASSIC = { loadBalancerType: 'classic' };
const OWN_NAME = endpoint('api.example.com', 6443);
const NO_GROUP = { additionalSecurityGroups: undefined };
const TWO = ['subnet-0', 'subnet-1'];
const HEALTH = 'aws-health-check-invalid';

export default [
  allow('a primary and a secondary', aws({ name: 'api' }, {}, secondary())),
  allow('another manager', aws({ loadBalancerType: 'alb', name: 'internal-a' }, EXTERNAL, endpoint('a.example.com'))),
  deny('aws-type-unsupported', 'Type', 'a gateway load balancer', aws({ loadBalancerType: 'elb' })),
  deny('aws-name-invalid', '.name', '33 characters', aws({ name: 'a'.repeat(33) })),
  warn('aws-name-invalid', '.name', 'a default name in the namespace "internal"', {
    given: [{ ...cluster('AWSCluster'), metadata: { name: 'demo', namespace: 'internal' } }],
    object: aws({}, { namespace: 'internal' }),
  }),
  deny('aws-secondary-invalid', '.name', 'one name twice', aws({ name: 'int' }, {}, secondary())),
  deny('aws-secondary-invalid', '.name', "the primary's default name", {
    given: [cluster('AWSCluster')],
    object: aws({}, {}, secondary({ name: 'shop-demo-apiserver' })),
  }),
  deny(
    'aws-secondary-invalid',
    'Type',
    "the CRD's default type",
    aws({}, {}, secondary({ loadBalancerType: undefined })),
  ),
  deny('aws-secondary-invalid', '.scheme', 'one scheme twice', aws({}, {}, secondary({ scheme: undefined }))),
  allow('a Template that a patch names', template(aws({}, {}, secondary({ name: undefined })))),
  deny(
    'aws-subnet-invalid',
    '.subnets[1]',
    'two in one zone',
    aws({ subnets: ['subnet-0', 'subnet-1'] }, {}, zoned({}, {})),
  ),
  deny(
    'aws-subnet-invalid',
    '.subnets[0]',
    'a Local Zone',
    aws({ subnets: ['subnet-0'] }, {}, zoned({ zoneType: 'local-zone' })),
  ),
  warn('aws-subnet-invalid', '.subnets[1]', 'the provider discovers the zones', {
    old: aws({ subnets: ['subnet-0', 'subnet-1'] }, {}, zoned()),
    object: aws({ subnets: ['subnet-0', 'subnet-1'] }, {}, zoned({}, {})),
  }),
  warn('aws-setting-ignored', '.name', 'a name on a disabled one', aws({ loadBalancerType: 'disabled', name: 'api' })),
  warn(
    'aws-setting-ignored',
    'ingressRules',
    'ingress rules on an owned one',
    aws({ ingressRules: [{ fromPort: 1 }], targetGroupIPType: 'ipv6' }, OWN),
  ),
  allow(
    'owned',
    aws({}, OWN, {
      identityRef: { kind: 'AWSClusterControllerIdentity', name: 'default' },
      additionalTags: { équipe: 'a b' },
    }),
  ),
  deny('aws-owned-unsupported', 'Type', 'owned and classic', aws({ loadBalancerType: undefined }, OWN)),
  deny(
    'aws-owned-unsupported',
    'identityRef',
    'owned under a role',
    aws({}, OWN, { identityRef: { kind: 'AWSClusterRoleIdentity', name: 'a' } }),
  ),
  deny('aws-owned-incomplete', '.region', 'a host for a region', aws({}, OWN, { region: 'example.com/' })),
  deny('aws-owned-incomplete', '.vpc.id', 'no network', aws({}, OWN, { network: {} })),
  deny('aws-tag-invalid', '[aws:team]', 'a reserved prefix', aws({}, OWN, { additionalTags: { 'aws:team': 'a' } })),
  deny('aws-listener-port-invalid', '[1].port', 'a repeated port', aws(listening({ port: 22 }, { port: 22 }))),
  allow('49 additional listeners', aws(listening(...range(49, (i) => ({ port: 100 + i }))))),
  warn(
    'aws-listener-quota',
    'Listeners',
    '50 additional listeners',
    aws(listening(...range(50, (i) => ({ port: 100 + i })))),
  ),
  warn(
    'aws-client-ip-preserved',
    'ClientIP',
    'on an internal one',
    aws({ scheme: 'internal', preserveClientIP: true }),
  ),
  deny(HEALTH, 'Protocol', 'SSL on an NLB', aws({ healthCheckProtocol: 'SSL' })),
  allow('SSL on a classic one', aws({ ...CLASSIC, healthCheckProtocol: 'SSL' })),
  allow('a timeout equal to the interval', aws({ healthCheck: { timeoutSeconds: 5 } })),
  deny(HEALTH, 'Seconds', 'a timeout above the default interval', aws({ healthCheck: { timeoutSeconds: 6 } })),
  deny(HEALTH, '.port', 'a word for a port', aws(listening({ port: 22, healthCheck: { port: 'ssh' } }))),
  deny(
    HEALTH,
    '.path',
    'a relative path',
    aws(listening({ port: 80, healthCheck: { protocol: 'HTTP', port: 'traffic-port', path: 'up' } })),
  ),
  deny('aws-endpoint-invalid', '.host', 'a URL', aws({}, {}, endpoint('https://a.example.com', 6443))),
  deny('aws-endpoint-invalid', '.port', 'half an endpoint', aws({}, {}, endpoint('a.example.com', 0))),
  deny('aws-endpoint-invalid', '.port', 'port 70000', aws(CLASSIC, {}, endpoint('2001:db8::1', 70000))),
  warn('aws-endpoint-port', 'apiServerPort', "the Cluster's port", {
    given: [cluster('AWSCluster', { clusterNetwork: { apiServerPort: 443 } })],
    object: aws({}),
  }),
  allow('a classic one follows the port', aws(CLASSIC, {}, endpoint('a.elb.amazonaws.com', 443))),
  warn('aws-endpoint-port', 'Endpoint.port', "a classic one listens on the Cluster's port", {
    given: [cluster('AWSCluster')],
    object: aws(CLASSIC, {}, endpoint('a.elb.amazonaws.com', 443)),
  }),
  deny('aws-subnet-invalid', '[1]', 'two in one zone, classic', aws({ ...CLASSIC, subnets: TWO }, {}, zoned({}, {}))),
  warn(HEALTH, 'Protocol', 'TLS on a classic one', aws({ ...CLASSIC, healthCheckProtocol: 'TLS' })),
  deny('aws-tag-invalid', '[a*]', "a tag of the provider's", aws({}, {}, { additionalTags: { 'a*': 'a' } })),
  allow("the user's DNS name on an owned cluster", aws({}, OWN, OWN_NAME)),
  allow("the user's DNS name and no load balancer", aws({ loadBalancerType: 'disabled' }, {}, OWN_NAME)),
  warn('aws-setting-immutable', '.name', "the user's DNS name proves no load balancer", {
    old: aws({ name: 'a' }, OWN, OWN_NAME),
    object: aws({ name: 'b' }, OWN, OWN_NAME),
  }),
  allow('a moved cluster that never had a group', aws(NO_GROUP, OWN, UP)),
  warn('aws-security-group-missing', 'Groups', 'a secondary added without one', {
    old: aws({}, OWN, UP),
    object: aws({}, OWN, { ...UP, ...secondary({ subnets: ['subnet-1'] }) }),
  }),
  allow('a group that the load balancer still has', {
    old: withStatus(aws(NO_GROUP, OWN, UP), {
      networkStatus: { apiServerElb: { arn: 'a', securityGroupIds: ['sg-1'] } },
    }),
    object: aws({}, OWN, UP),
  }),
  deny('aws-security-group-limit', 'Groups', 'six groups', aws({ additionalSecurityGroups: [...'abcdef'] }, OWN)),
  warn('aws-name-taken', '.name', 'default classic names in two namespaces', {
    audit: true,
    given: [cluster('AWSCluster'), aws(CLASSIC, { namespace: 'secret' })],
    object: aws(CLASSIC),
  }),
  allow("a first group on the provider's", edit({}, { additionalSecurityGroups: ['sg-1'] })),
  deny('aws-setting-immutable', 'Type', 'classic to nlb', edit(CLASSIC, {})),
  deny('aws-setting-immutable', 'LoadBalancer', 'removing the secondary', {
    old: aws({}, {}, { ...UP, ...secondary() }),
    object: aws({}, {}, UP),
  }),
  warn('aws-edit-not-applied', 'Listeners', 'a removed listener', edit(listening({ port: 22 }), {})),
  warn('aws-edit-not-applied', 'Listeners[0]', 'an added listener', edit({}, listening({ port: 22 }))),
  warn('aws-edit-not-applied', 'healthCheck', 'a new interval', edit({}, { healthCheck: { intervalSeconds: 10 } })),
  warn('aws-edit-not-applied', '.subnets', 'a swapped subnet', edit({ subnets: ['a'] }, { subnets: ['b'] })),
  allow('an added subnet', edit({ subnets: ['a'] }, { subnets: ['a', 'b'] })),
  allow('our agent applies it', edit(listening({ port: 22 }), { healthCheck: { intervalSeconds: 10 } }, OWN)),
  deny('aws-ready-without-endpoint', 'status.ready', 'ready with no endpoint', {
    audit: true,
    object: withStatus(aws({}), { ready: true }),
  }),
  deny('aws-ready-without-endpoint', 'networkStatus', 'ready without the secondary', {
    audit: true,
    object: withStatus(aws({}, {}, { ...UP, ...secondary() }), {
      ready: true,
      networkStatus: { apiServerElb: { dnsName: 'a' } },
    }),
  }),
];
