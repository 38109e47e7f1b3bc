import * as make from '../objects.js';
import { audited, fix } from './fix.js';

const { ourService, service, range, withIngress, withMetadata } = make;
const NLB = { 'enable-features': 'nlb' };
const UDP = { ports: [{ port: 53, protocol: 'UDP' }] };
const LOCAL = { externalTrafficPolicy: 'Local' };
const option = (key, rest) => (value) => ourService({ ...rest, [key]: value });
const withPorts = (count) => ourService({}, { ports: range(count, (i) => ({ port: 1000 + i })) });
const ranged = (loadBalancerSourceRanges) => ourService({}, { loadBalancerSourceRanges });
const named = (name) => service({ 'vpc-lb-name': name });

export default [
  fix('exposure-key-misspelt', (key) => ourService({ [key]: 'private' }), 'iptype', 'ip-type'),
  fix('service-annotation-unknown', (key) => service({ [key]: 'a' }), 'subnets', 'vpc-subnets'),
  fix('service-annotation-invalid', option('ip-type'), 'Public', 'public'),
  fix('service-name-invalid', option('vpc-lb-name'), 'kube-shop', 'shop'),
  fix('service-name-taken', (name) => audited(named(name), withMetadata(named('a'), { name: 'other' })), 'a', 'b'),
  fix('service-setting-ignored', option('vpc-health-check-protocol', { 'vpc-health-check-path': '/' }), 'tcp', 'http'),
  fix('service-source-range-invalid', ranged, ['192.0.2.1'], ['192.0.2.0/24']),
  fix(
    'service-class-unknown',
    (loadBalancerClass) => service({}, { loadBalancerClass }),
    'lbwarden.dev/ibm',
    'lbwarden.dev/ibm-vpc',
  ),
  fix('service-annotation-conflict', option('enable-features'), 'nlb,proxy-protocol', 'proxy-protocol'),
  fix('service-health-timeout', option('vpc-health-check-timeout'), '5', '4'),
  fix('service-protocol-unsupported', (options) => ourService(options, { ...UDP, ...LOCAL }), {}, NLB),
  fix('service-udp-health-missing', (port) => ourService({ ...NLB, 'vpc-health-check-udp': port }, UDP), '', '10256'),
  fix(
    'service-port-clash',
    (more) => ourService(NLB, { ...LOCAL, ports: [...UDP.ports, ...more] }),
    [{ port: 53 }],
    [],
  ),
  fix(
    'service-node-ports-disabled',
    (allocateLoadBalancerNodePorts) => ourService({}, { allocateLoadBalancerNodePorts }),
    false,
    undefined,
  ),
  fix('service-port-quota', withPorts, 11, 10),
  fix('service-port-limit', withPorts, 101, 10),
  fix('service-port-reserved', (port) => ourService({}, { ports: [{ port }] }), 56500, 56499),
  fix(
    'service-annotation-immutable',
    (type) => ({ old: withIngress(ourService({})), object: option('ip-type')(type) }),
    'private',
    'public',
  ),
  fix('security-group-reserved', option('vpc-security-group'), make.MARK, 'edge'),
  fix('security-group-limit', option('vpc-security-group'), 'a,b,c,d,e', 'a,b,c,d'),
  fix('security-group-rule-quota', ranged, make.cidrs(250), make.cidrs(249)),
  fix('security-group-rule-limit', ranged, make.cidrs(1001), ['198.18.0.0/15']),
];
