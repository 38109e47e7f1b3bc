import { cidrs, MARK, object, ourService, range, service, withIngress, withMetadata } from '../objects.js';
import { allow, deny, warn } from './row.js';

const NLB = { 'enable-features': 'nlb' };
const VPC = { 'vpc-subnets': 'a' };
const DNS = {
  ports: [
    { port: 53, protocol: 'TCP' },
    { port: 53, protocol: 'UDP' },
  ],
  externalTrafficPolicy: 'Local',
};
const edit = (make, before, after, spec) => ({ old: withIngress(make(before, spec)), object: make(after, spec) });
/** An edit of a Service that has no load balancer yet. */
const pending = (make, before, after) => ({ old: make(before), object: make(after) });
const annotated = (annotations, spec) => withMetadata(ourService({}, spec), { annotations });
const ranged = (ports, ranges, options = {}) =>
  ourService(options, { ports: range(ports, (i) => ({ port: 1000 + i })), loadBalancerSourceRanges: cidrs(ranges) });
const onSubnet = (subnet) => ({ ...NLB, 'vpc-subnets': subnet });
const SUBNET_ID = '0717-5d1c8e42-7b3a-4f60-9c15-2e8a6b4d0f73';
const MISSPELT = 'exposure-key-misspelt';
const IMMUTABLE = 'service-annotation-immutable';
const CONFLICT = 'service-annotation-conflict';

export default [
  allow('our class with no annotation', ourService({})),
  allow(
    'every honoured annotation',
    ourService({
      'ip-type': 'private',
      'enable-features': 'Proxy-Protocol, alb',
      'vpc-lb-name': 'shop',
      'vpc-subnets': 'a, 10.0.0.0/24',
      zone: 'us-south-1',
      'vpc-node-selector': 'team=web',
      'vpc-health-check-protocol': 'http',
      'vpc-health-check-port': '8080',
      'vpc-health-check-path': '/healthz',
      'vpc-health-check-delay': '10',
      'vpc-health-check-timeout': '9',
      'vpc-health-check-retries': '3',
      'vpc-idle-connection-timeout': '600',
      'vpc-member-quota': 'max',
      'vpc-security-group': 'edge',
    }),
  ),
  allow('a padded source range', ourService({}, { loadBalancerSourceRanges: [' 10.0.0.0/8'] })),
  allow('a foreign class', service({ 'vpc-lb-name': 'Bad', iptype: 'x' }, { loadBalancerClass: 'example.com/lb' })),
  allow("Knative's Service", object('serving.knative.dev/v1', 'Service', service({ 'vpc-lb-name': 'Bad' }).spec)),
  allow('an empty value is unset', ourService({ 'ip-type': '', 'vpc-lb-name': '' })),
  warn('service-annotation-unknown', 'subnets]', 'a missing vpc-', service({ subnets: 'a' })),
  warn('service-annotation-unknown', 'ip-type]', 'a wrong prefix', {
    ...service({}),
    metadata: {
      name: 'demo',
      annotations: { 'service.beta.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type': 'private' },
    },
  }),
  warn('service-annotation-unknown', 'features]', 'a misspelt feature', service({ 'enable-features': 'nbl' })),
  deny('service-annotation-invalid', 'ip-type]', 'Public with our class', ourService({ 'ip-type': 'Public' })),
  deny('service-annotation-invalid', 'timeout]', 'a unit', ourService({ 'vpc-idle-connection-timeout': '600s' })),
  deny('service-annotation-invalid', 'selector]', 'two requirements', ourService({ 'vpc-node-selector': 'a=b,c=d' })),
  warn('service-annotation-invalid', 'range]', 'a backward range', service({ ...NLB, 'vpc-port-range': '443-80' })),
  deny('service-name-invalid', 'name]', "IBM's own prefix", ourService({ 'vpc-lb-name': 'kube-shop' })),
  warn(
    'service-setting-ignored',
    'selector]',
    'a key that one controller ignores',
    service({ 'vpc-node-selector': 'team=web' }),
  ),
  allow('a key that both take', service({ 'vpc-node-selector': 'kubernetes.io/arch=s390x' })),
  warn(
    'service-setting-ignored',
    'Ranges',
    'source ranges with no class',
    service(VPC, { loadBalancerSourceRanges: ['10.0.0.0/8'] }),
  ),
  warn(
    'service-setting-ignored',
    'Ranges',
    'source ranges beside a security group',
    ourService({ 'vpc-security-group': 'a' }, { loadBalancerSourceRanges: ['10.0.0.0/8'] }),
  ),
  warn(
    'service-setting-ignored',
    'quota]',
    'a quota under Local',
    ourService({ 'vpc-member-quota': '2' }, { externalTrafficPolicy: 'Local' }),
  ),
  allow('an address on a classic cluster', service({ vlan: '1' }, { loadBalancerIP: '10.0.0.1' })),
  warn('service-setting-ignored', 'path]', 'a path without a protocol', ourService({ 'vpc-health-check-path': '/' })),
  warn(
    'service-setting-ignored',
    'dns-name]',
    'what our agent does not honour',
    ourService(
      { 'dns-name': 'a.example.com', 'enable-features': 'private-path' },
      { sessionAffinity: 'ClientIP', ipFamilies: ['IPv6'] },
    ),
  ),
  deny(
    'service-source-range-invalid',
    '[0]',
    'an address for a range',
    ourService({}, { loadBalancerSourceRanges: ['10.0.0.1'] }),
  ),
  warn(
    'service-source-range-invalid',
    '[0]',
    'an IPv6 range',
    ourService({}, { loadBalancerSourceRanges: ['2001:db8::/32'] }),
  ),
  warn('service-class-unknown', 'Class', 'nearly our class', service({}, { loadBalancerClass: 'lbwarden.dev/ibm' })),
  deny(CONFLICT, 'features]', 'PROXY protocol on our NLB', ourService({ 'enable-features': 'nlb,proxy-protocol' })),
  warn(CONFLICT, 'features]', 'the same with no class', service({ 'enable-features': 'nlb,proxy-protocol' })),
  deny(CONFLICT, 'subnets]', 'our NLB on two subnets', ourService({ ...NLB, 'vpc-subnets': 'a,b' })),
  warn(CONFLICT, 'subnets]', 'a private NLB without a subnet', service({ ...NLB, 'ip-type': 'private' })),
  warn(CONFLICT, 'zone-id]', 'half of private DNS', service({ 'ip-type': 'private', 'vpc-private-dns-zone-id': 'z' })),
  warn(CONFLICT, 'range]', 'a range that starts at no port', service({ ...NLB, 'vpc-port-range': '80-90' })),
  warn(
    'service-health-timeout',
    'delay]',
    'a delay at the default timeout',
    service({ 'vpc-health-check-delay': '2' }),
  ),
  deny('service-port-clash', '[1].port', 'TCP and UDP on one port', ourService(NLB, DNS)),
  deny(
    'service-node-ports-disabled',
    'NodePorts',
    'no node ports',
    service(VPC, { allocateLoadBalancerNodePorts: false }),
  ),
  allow(
    'no node ports, and no sign of VPC',
    service({ 'ip-type': 'public' }, { allocateLoadBalancerNodePorts: false }),
  ),
  allow(
    'numbers of their own',
    ourService({}, { allocateLoadBalancerNodePorts: false, ports: [{ port: 443, nodePort: 30443 }] }),
  ),
  warn('service-port-reserved', '.port', 'a reserved port', ourService({}, { ports: [{ port: 56520 }] })),
  allow('unset equals public', edit(service, VPC, { ...VPC, 'ip-type': 'public' })),
  warn(IMMUTABLE, 'ip-type]', 'dropping the only annotation', edit(service, { 'ip-type': 'private' }, {})),
  deny(IMMUTABLE, 'ip-type]', 'our class turns private', edit(ourService, {}, { 'ip-type': 'private' })),
  allow(
    'correcting a value that stopped the agent',
    edit(ourService, { 'ip-type': 'Public', 'vpc-lb-name': 'Bad' }, { 'vpc-lb-name': 'good' }),
  ),
  deny(IMMUTABLE, 'features]', 'our class turns NLB', edit(ourService, {}, NLB)),
  warn(IMMUTABLE, 'features]', 'no class turns NLB', edit(service, {}, NLB)),
  allow('adding the nlb that UDP needs', edit(ourService, {}, NLB, { ...DNS, ports: [DNS.ports[1]] })),
  deny(IMMUTABLE, 'name]', 'our class is renamed', edit(ourService, {}, { 'vpc-lb-name': 'shop' })),
  allow('a rename before there is an ingress', pending(ourService, { 'vpc-lb-name': 'shop' }, { 'vpc-lb-name': 'b' })),
  allow('correcting a subnet before there is an ingress', pending(ourService, onSubnet('a'), onSubnet('b'))),
  warn(IMMUTABLE, 'ip-type]', "IBM's controller, no ingress", pending(service, VPC, { ...VPC, 'ip-type': 'private' })),
  warn(IMMUTABLE, 'subnets]', 'a subnet respelt as its id', edit(ourService, onSubnet('a'), onSubnet(SUBNET_ID))),
  warn(IMMUTABLE, 'subnets]', 'an id respelt as a block', edit(service, onSubnet(SUBNET_ID), onSubnet('10.0.0.0/24'))),
  deny(IMMUTABLE, 'subnets]', 'another block', edit(service, onSubnet('10.0.1.0/24'), onSubnet('10.0.0.0/24'))),
  ...['iptype', 'IP-Type', 'vpc-ip-type', 'subnet', 'vpc-subnet', 'security-group', 'vpc-securty-group'].map((key) =>
    deny(MISSPELT, `${key}]`, `a near miss, ${key}`, ourService({ [key]: 'private' })),
  ),
  ...[
    'service.beta.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type',
    'service.kubernetes.io/ibm-lb-cloud-provider-ip-type',
    'service.kubernetes.io/load-balancer-source-ranges',
    'ip-type',
  ].map((key) => deny(MISSPELT, `${key}]`, `a wrong prefix, ${key}`, annotated({ [key]: 'private' }))),
  deny(MISSPELT, 'ip-type]', 'a label in place of the annotation', {
    object: withMetadata(ourService({}), { labels: ourService({ 'ip-type': 'private' }).metadata.annotations }),
  }),
  warn(MISSPELT, 'iptype]', 'beside the right key', ourService({ iptype: 'private', 'ip-type': 'private' })),
  warn('service-annotation-unknown', 'zones]', 'a typo that exposes nothing', ourService({ zones: 'us-south-1' })),
  allow(
    "other clouds' keys in one chart",
    annotated({
      'service.beta.kubernetes.io/aws-load-balancer-subnets': 'a',
      'service.beta.kubernetes.io/aws-load-balancer-security-groups': 'a',
      'example.com/ip-type': 'a',
      'nginx.ingress.kubernetes.io/whitelist-source-range': '10.0.0.0/8',
    }),
  ),
  deny('security-group-reserved', 'group]', 'a mark with no class', service({ 'vpc-security-group': `a, ${MARK}` })),
  allow('a group that only starts like a mark', ourService({ 'vpc-security-group': 'lbwarden-nodes' })),
  allow('five groups with no class', service({ 'vpc-security-group': 'a,b,c,d,e' })),
  warn('security-group-limit', 'group]', 'six with no class', service({ 'vpc-security-group': 'a,b,c,d,e,f' })),
  deny('service-port-limit', 'ports', '101 ports', ranged(101, 0)),
  warn('service-name-taken', 'name]', 'in two namespaces', {
    audit: true,
    given: [withMetadata(service({ 'vpc-lb-name': 'a' }), { namespace: 'secret' })],
    object: service({ 'vpc-lb-name': 'a' }),
  }),
  allow('exactly the quota of rules', ranged(10, 24)),
  warn('security-group-rule-quota', 'Ranges', 'outbound rules count too', ranged(10, 25)),
  warn('security-group-rule-quota', 'Ranges', 'exactly the limit of rules', ranged(10, 100)),
  deny('security-group-rule-limit', 'Ranges', 'growing past the limit', {
    old: ranged(10, 101),
    object: ranged(10, 102),
  }),
  allow('shrinking towards the limit', { old: ranged(10, 102), object: ranged(10, 101) }),
  allow('one range many times', ourService({}, { loadBalancerSourceRanges: range(300, () => '10.0.0.0/8') })),
  warn(
    'service-setting-ignored',
    'Ranges',
    "a user's group needs no rule",
    ranged(10, 101, { 'vpc-security-group': 'a' }),
  ),
  allow('our ALB moves', edit(ourService, VPC, { 'vpc-subnets': 'b' })),
  allow('subnets in another order', edit(service, { 'vpc-subnets': 'a,b' }, { 'vpc-subnets': 'b, a' })),
  deny(IMMUTABLE, 'subnets]', 'an NLB moves', edit(service, { ...NLB, ...VPC }, { ...NLB, 'vpc-subnets': 'b' })),
  deny(IMMUTABLE, 'zone]', 'our NLB changes zone', edit(ourService, { ...NLB, zone: 'a' }, { ...NLB, zone: 'b' })),
  allow('leaving the type LoadBalancer', { old: ourService(NLB), object: service({}, { type: 'ClusterIP' }) }),
];
