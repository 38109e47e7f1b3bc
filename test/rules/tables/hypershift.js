import {
  cidrs as blocks,
  controlPlane,
  hosted,
  ibmOptions,
  MANAGE,
  MARK,
  nodePort,
  object,
  POWERVS,
  published,
  route,
  withStatus,
} from '../objects.js';
import { allow, deny, warn } from './row.js';

const NO_IGNITION = { annotations: { 'hypershift.openshift.io/disable-ignition-server': '' } };
const BROKEN = { APIServer: { type: 'Route' } };
const cidrs = (...allowedCIDRBlocks) => ({
  networking: { apiServer: { advertiseAddress: '172.20.0.1', port: 2040, allowedCIDRBlocks } },
});
const twice = (it) => ({
  ...it,
  spec: {
    ...it.spec,
    services: [...it.spec.services, { service: 'Ignition', servicePublishingStrategy: { type: 'None' } }],
  },
});
const release = (image, rest) => ({ release: { image }, ...rest });
const LONG = route(`${'a'.repeat(60)}.${'b'.repeat(60)}.example.com`);

const publishing = [
  allow('no spec.services', hosted({}, {}, { services: undefined })),
  allow('external OIDC', hosted({ OAuthServer: null }, {}, { configuration: { authentication: { type: 'OIDC' } } })),
  deny('publishing-entry-missing', 'spec.services', 'no OAuthServer', hosted({ OAuthServer: null })),
  warn(
    'publishing-entry-missing',
    'spec.services',
    'Ignition off on a HostedCluster',
    hosted({ Ignition: null }, NO_IGNITION),
  ),
  warn('publishing-entry-duplicate', '[4].service', 'only the first entry is evaluated', twice(hosted())),
  allow('a load balancer for Konnectivity', hosted({ Konnectivity: { type: 'LoadBalancer' } })),
  deny(
    'publishing-strategy-unsupported',
    '.type',
    'a load balancer for OAuth',
    hosted({ OAuthServer: { type: 'LoadBalancer' } }),
  ),
  deny(
    'publishing-hostname-duplicate',
    'loadBalancer.hostname',
    'in other capitals',
    hosted({ Konnectivity: { type: 'LoadBalancer', loadBalancer: { hostname: 'API.example.com' } } }),
  ),
  allow('ports left to allocate', hosted({ APIServer: nodePort(0), Ignition: nodePort(0) })),
  deny(
    'node-port-duplicate',
    '[3].servicePublishingStrategy.nodePort.port',
    'one port twice',
    hosted({ APIServer: nodePort(30001), Ignition: nodePort(30001) }),
  ),
  warn('node-port-out-of-range', '.port', 'outside the default range', hosted({ APIServer: nodePort(6443) })),
  deny('node-port-out-of-range', '.port', 'negative', hosted({ APIServer: nodePort(-1) })),
  warn('publishing-hostname-changed', '.address', 'another address', {
    old: hosted({ APIServer: nodePort(0) }),
    object: hosted({ APIServer: nodePort(0, 'b.example.com') }),
  }),
  allow('adding the missing hostname', { old: hosted(BROKEN), object: hosted() }),
  allow('a digest', hosted({}, {}, release('registry.example.com:4/ocp@sha256:418f'))),
  allow(
    'a newer operator than the release',
    hosted({}, {}, release('r/ocp:4.18.1', { controlPlaneRelease: { image: 'r/ocp:4.21.0' } })),
  ),
  warn(
    'route-on-old-release',
    'releaseImage',
    'on a control plane',
    controlPlane({}, {}, { releaseImage: 'r/ocp:4.14.9-multi' }),
  ),
  allow('a patch upgrade within 4.18', {
    old: hosted({}, {}, release('r/ocp:4.18.1')),
    object: hosted({}, {}, release('r/ocp:4.18.2')),
  }),
  allow('a long hostname that is not ours to route', hosted({ OAuthServer: LONG })),
  deny('route-hostname-too-long', '.hostname', 'a long hostname', hosted({ OAuthServer: LONG }, MANAGE)),
  deny(
    'future-hostname-invalid',
    'hostnames]',
    'a misspelt service',
    hosted({}, { annotations: { 'lbwarden.dev/hostnames': 'API=a.example.com' } }),
  ),
  warn(
    'future-hostname-invalid',
    'hostnames]',
    'the Route has another name',
    hosted({}, { annotations: { 'lbwarden.dev/hostnames': 'APIServer=a.example.com' } }),
  ),
  warn('allowed-cidrs-not-enforced', 'allowedCIDRBlocks', 'nobody enforces them', hosted({}, {}, cidrs('10.0.0.0/8'))),
  allow('our agent enforces them', hosted({}, MANAGE, cidrs('10.0.0.0/8'))),
  allow('a paused create', hosted(BROKEN, {}, { pausedUntil: 'true' })),
  allow('a pause that still runs', hosted(BROKEN, {}, { pausedUntil: '2027-01-16T00:00:00Z' })),
  deny(
    'api-hostname-missing',
    '.hostname',
    'a pause that has ended',
    hosted(BROKEN, {}, { pausedUntil: '2027-01-14T00:00:00Z' }),
  ),
];

const HCP = controlPlane();
const audit = (it, ...given) => ({ audit: true, given, object: it });
const workload = (kind, name, container, metadata) =>
  object('apps/v1', kind, { template: { spec: { containers: [container] } } }, { name, ...metadata });
const configOperator = (port) =>
  workload('Deployment', 'hosted-cluster-config-operator', {
    command: ['run', '--konnectivity-port=443', `--oauth-port=${port}`],
  });
const agent = (host) =>
  workload(
    'DaemonSet',
    'konnectivity-agent',
    { args: ['--proxy-server-host', host, '--proxy-server-port', '30012'] },
    { namespace: 'kube-system' },
  );
const OPERATORS = { ownerReferences: [{ kind: 'HostedControlPlane', name: 'demo', controller: true }] };
const STALE = { controlPlaneEndpoint: { host: 'api.example.com', port: 30010 } };

const routes = [
  deny('route-api-not-served', '.type', 'no Route API', { ...audit(hosted()), settings: { routesServed: false } }),
  allow(
    'all on 443',
    audit(
      withStatus(HCP, {
        controlPlaneEndpoint: { port: 443 },
        oauthCallbackURLTemplate: 'https://oauth.example.com:443/oauth2callback/[name]',
      }),
    ),
  ),
  deny('route-endpoint-port', 'Endpoint.port', 'an endpoint on a node port', audit(withStatus(HCP, STALE))),
  allow(
    'status that is known to be stale',
    audit(withStatus(HCP, { ...STALE, conditions: [{ type: 'InfrastructureReady', status: 'False' }] })),
  ),
  deny(
    'route-endpoint-port',
    'URLTemplate',
    'an OAuth URL on a node port',
    audit(withStatus(HCP, { oauthCallbackURLTemplate: 'https://oauth.example.com:30011/cb' })),
  ),
  allow('a config operator on 443', audit(configOperator(443), HCP)),
  deny('route-client-port', 'command[2]', 'a config operator on a node port', audit(configOperator(30011), HCP)),
  allow(
    'a config operator under NodePort',
    audit(configOperator(30011), controlPlane({ OAuthServer: nodePort(30011) })),
  ),
  deny(
    'route-client-port',
    'args[3]',
    'a konnectivity agent on a node port',
    audit(agent('tunnel.example.com'), hosted()),
  ),
  allow("another cluster's agent", audit(agent('nodes.example.com'), hosted())),
  allow('a router outside a control plane', workload('Deployment', 'router', {})),
  deny('router-forbidden', 'metadata.name', 'a hand-made Deployment', {
    given: [HCP],
    object: workload('Deployment', 'router', {}),
  }),
  deny('router-forbidden', 'metadata.name', 'the private one', {
    given: [HCP],
    object: published('LoadBalancer', [{ port: 443 }], 'private-router'),
  }),
  warn('router-leftover', 'metadata.name', 'a leftover', audit(workload('Deployment', 'router', {}, OPERATORS), HCP)),
  allow('orphaning a leftover', {
    given: [HCP],
    old: workload('Deployment', 'router', {}, OPERATORS),
    object: workload('Deployment', 'router', {}),
  }),
];

const KEPT = published('NodePort', [{ port: 2040, nodePort: 30010 }]);
const change = (type, port, given = HCP) => ({
  given: [given],
  old: KEPT,
  object: published(type, [{ port: 2040, ...port }]),
});
const PINNED = controlPlane({ APIServer: nodePort(30020) });
const RESTORED = { result: { 'spec.type': 'NodePort', 'spec.ports.0.nodePort': 30010 } };

const nodePorts = [
  warn('node-port-kept', 'spec.type', 'type and number omitted', { ...change(undefined, {}), ...RESTORED }),
  warn('node-port-kept', 'spec.type', 'ClusterIP with another number', {
    ...change('ClusterIP', { nodePort: 30099 }, PINNED),
    ...RESTORED,
  }),
  warn('node-port-kept', '.nodePort', 'a renamed port', {
    ...change('NodePort', { name: 'https', port: 6443 }),
    ...RESTORED,
  }),
  deny('node-port-kept', 'spec.type', 'the mutating webhook was down', { ...change('ClusterIP', {}), unmutated: true }),
  deny('node-port-kept', 'spec.type', 'ExternalName', change('ExternalName', {})),
  allow('no control plane', { old: KEPT, object: published('ClusterIP', [{ port: 2040 }]) }),
  allow('the LoadBalancer strategy', change('ClusterIP', {}, controlPlane({ APIServer: { type: 'LoadBalancer' } }))),
  allow('an internal Service', {
    given: [HCP],
    old: published('NodePort', KEPT.spec.ports, 'etcd'),
    object: published('ClusterIP', [{ port: 2040 }], 'etcd'),
  }),
  deny('node-port-changed', 'spec.type', 'LoadBalancer under Route', change('LoadBalancer', { nodePort: 30010 })),
  allow('the pinned number', change('NodePort', { nodePort: 30020 }, PINNED)),
  warn(
    'node-port-changed',
    '.nodePort',
    'another number under NodePort',
    change('NodePort', { nodePort: 30021 }, PINNED),
  ),
  warn('node-port-deleted', '.nodePort', 'a delete', { given: [HCP], old: KEPT }),
  allow('deleting a ClusterIP Service', { given: [HCP], old: published('ClusterIP', [{ port: 2040 }]) }),
];

const onPowerVs = (strategies, metadata) => hosted(strategies, metadata, POWERVS);
const POWERVS_HCP = controlPlane({ APIServer: nodePort(30010) }, {}, POWERVS);

const powerVs = [
  allow(
    'PowerVS: what only IBMCloud needs',
    hosted({ ...BROKEN, Ignition: { type: 'Route' } }, {}, { ...POWERVS, ...release('r/ocp:4.18.1'), networking: {} }),
  ),
  allow('PowerVS: its router enforces the blocks', hosted({}, {}, { ...POWERVS, ...cidrs('10.0.0.0/8') })),
  allow('PowerVS: a router', { given: [POWERVS_HCP], object: workload('Deployment', 'router', {}) }),
  allow('PowerVS: a node port is not kept', {
    ...change('ClusterIP', {}, POWERVS_HCP),
    result: { 'spec.type': 'ClusterIP' },
  }),
  allow('PowerVS: the status', audit(withStatus(controlPlane({}, {}, POWERVS), STALE))),
  allow('AWS is never evaluated', hosted({ Ignition: null }, {}, { platform: { type: 'AWS' } })),
  deny('publishing-entry-missing', 'services', 'PowerVS: no Konnectivity', onPowerVs({ Konnectivity: null })),
  deny('publishing-strategy-unsupported', '.type', 'PowerVS: None', onPowerVs({ APIServer: { type: 'None' } })),
  deny(
    'node-port-duplicate',
    '.port',
    'PowerVS: one port twice',
    onPowerVs({ APIServer: nodePort(30001), Ignition: nodePort(30001) }),
  ),
  warn('switch-without-effect', 'sync]', 'PowerVS: never managed', onPowerVs({ OAuthServer: LONG }, MANAGE)),
  warn(
    'node-port-not-pinned',
    '.nodePort',
    'PowerVS: off its pin',
    audit(published('NodePort', [{ port: 6443, nodePort: 30011 }]), POWERVS_HCP),
  ),
];

const RIVAL = { namespace: 'secret', name: 'rival' };
const COPY = { namespace: 'shop-demo', annotations: { 'hypershift.openshift.io/cluster': 'shop/demo' } };

const acrossObjects = [
  warn('publishing-hostname-taken', '.hostname', 'in another namespace', {
    given: [hosted({}, RIVAL)],
    object: hosted(),
  }),
  warn('publishing-hostname-taken', '.hostname', 'a lone control plane', audit(hosted(), controlPlane({}, RIVAL))),
  allow('its own control plane', audit(hosted(), controlPlane({}, COPY))),
  allow('a copy leaves it to the HostedCluster', { given: [hosted({}, RIVAL)], object: controlPlane({}, COPY) }),
  allow('one that is being deleted', {
    given: [hosted({}, { ...RIVAL, deletionTimestamp: '2027-01-01T00:00:00Z' })],
    object: hosted(),
  }),
  allow('the operator moves Ignition to its pin', {
    given: [controlPlane({ Ignition: nodePort(30013) })],
    object: published('NodePort', [{ port: 443, nodePort: 30099 }], 'ignition-server'),
  }),
];

const managed = (options, spec) => hosted({}, ibmOptions(options, MANAGE), spec);

const ownLoadBalancer = [
  allow('a private control plane', managed({ 'ip-type': 'private', 'vpc-subnets': 'a', 'vpc-security-group': 'b' })),
  warn('route-visibility-changed', 'ip-type]', 'turning private', {
    old: managed({}),
    object: managed({ 'ip-type': 'private' }),
  }),
  deny('exposure-key-misspelt', 'iptype]', 'a near miss on a control plane', managed({ iptype: 'private' })),
  deny('service-annotation-invalid', 'ip-type]', 'a bad value on a control plane', managed({ 'ip-type': 'Public' })),
  deny('security-group-reserved', 'group]', 'a mark on a control plane', managed({ 'vpc-security-group': MARK })),
  warn('security-group-rule-quota', 'Blocks', '247 blocks and four pools', managed({}, cidrs(...blocks(247)))),
  deny('security-group-rule-limit', 'Blocks', '1001 blocks', managed({}, cidrs(...blocks(1001)))),
];

export default [...powerVs, ...acrossObjects, ...ownLoadBalancer, ...publishing, ...routes, ...nodePorts];
