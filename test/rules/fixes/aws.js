import * as make from '../objects.js';
import { audited, fix } from './fix.js';

const { aws, range, withStatus, OWN } = make;
const HOST = 'demo.elb.eu-west-1.amazonaws.com';
const endpoint = (host, port) => ({ controlPlaneEndpoint: { host, port } });
const UP = endpoint(HOST, 6443);
const setting = (key, rest, metadata) => (value) => aws({ ...rest, [key]: value }, metadata);
const listeners = (count) => range(count, (i) => ({ port: 100 + i }));
const groups = (additionalSecurityGroups, spec) => aws({ additionalSecurityGroups }, OWN, spec);
const SUBNETS = ['a', 'a', 'b'].map((availabilityZone, i) => ({ id: `s${i}`, availabilityZone }));

export default [
  fix('aws-type-unsupported', setting('loadBalancerType'), 'alb', 'nlb'),
  fix('aws-name-invalid', setting('name'), 'internal-api', 'api-internal'),
  fix('aws-name-taken', (name) => audited(aws({ name }), aws({ name: 'api' }, { name: 'other' })), 'api', 'front'),
  fix(
    'aws-secondary-invalid',
    (loadBalancerType) =>
      aws({}, {}, { secondaryControlPlaneLoadBalancer: { name: 'int', scheme: 'internal', loadBalancerType } }),
    undefined,
    'nlb',
  ),
  fix(
    'aws-subnet-invalid',
    (subnets) => aws({ subnets }, {}, { network: { subnets: SUBNETS } }),
    ['s0', 's1'],
    ['s0', 's2'],
  ),
  fix('aws-setting-ignored', setting('loadBalancerType', { additionalListeners: listeners(1) }), 'classic', 'nlb'),
  fix(
    'aws-owned-unsupported',
    (identityRef) => aws({}, OWN, { identityRef }),
    { kind: 'AWSClusterRoleIdentity', name: 'a' },
    undefined,
  ),
  fix('aws-owned-incomplete', (region) => aws({}, OWN, { region }), undefined, 'eu-west-1'),
  fix('aws-tag-invalid', (key) => aws({}, OWN, { additionalTags: { [key]: 'a' } }), 'aws:team', 'team'),
  fix('aws-listener-port-invalid', setting('additionalListeners'), [{ port: 6443 }], []),
  fix('aws-listener-quota', setting('additionalListeners'), listeners(50), listeners(49)),
  fix('aws-client-ip-preserved', setting('preserveClientIP', { scheme: 'internal' }), true, false),
  fix('aws-health-check-invalid', setting('healthCheckProtocol'), 'SSL', 'HTTPS'),
  fix('aws-endpoint-invalid', (port) => aws({}, {}, endpoint(HOST, port)), 0, 6443),
  fix('aws-endpoint-preset', (spec) => aws({}, {}, spec), endpoint('api.example.com', 6443), {}),
  fix('aws-endpoint-port', (port) => aws({}, {}, endpoint(HOST, port)), 443, 6443),
  fix(
    'aws-endpoint-changed',
    (spec) => ({ old: aws({}, OWN, spec), object: aws({}, OWN, UP) }),
    endpoint('a.example.com', 6443),
    {},
  ),
  fix(
    'aws-setting-immutable',
    (scheme) => ({ old: aws({}, {}, UP), object: aws({ scheme }, {}, UP) }),
    'internal',
    'internet-facing',
  ),
  fix(
    'aws-edit-not-applied',
    (metadata) => ({ old: aws({}, metadata, UP), object: aws({ additionalListeners: listeners(1) }, metadata, UP) }),
    {},
    OWN,
  ),
  fix('aws-ready-without-endpoint', (spec) => audited(withStatus(aws({}, OWN, spec), { ready: true })), {}, UP),
  fix('aws-security-group-missing', groups, [], ['sg-1']),
  fix(
    'aws-security-group-added',
    (before) => ({ old: groups(before, UP), object: groups(['sg-2'], UP) }),
    [],
    ['sg-1'],
  ),
  fix('aws-security-group-limit', groups, [...'abcdef'], [...'abcde']),
];
