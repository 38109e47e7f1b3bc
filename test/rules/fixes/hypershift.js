import * as make from '../objects.js';
import { audited, fix } from './fix.js';

const { hosted, controlPlane, route, nodePort, published, object, withStatus, MANAGE } = make;
const HCP = controlPlane();
const api = (APIServer) => hosted({ APIServer });
const apiServer = (settings, metadata) =>
  hosted({}, metadata, { networking: { apiServer: { advertiseAddress: '172.20.0.1', port: 2040, ...settings } } });
const withExtra = (service) =>
  hosted({}, {}, { services: [...hosted().spec.services, { service, servicePublishingStrategy: { type: 'None' } }] });
/** Another cluster that shares nothing with `hosted()` but what `APIServer` says. */
const neighbour = (APIServer) =>
  hosted({ APIServer, OAuthServer: nodePort(0), Konnectivity: nodePort(0), Ignition: nodePort(0) }, { name: 'other' });
const deployment = (name, command, metadata) =>
  object('apps/v1', 'Deployment', { template: { spec: { containers: [{ command }] } } }, { name, ...metadata });
const OPERATORS = { ownerReferences: [{ kind: 'HostedControlPlane', name: 'demo', controller: true }] };
const onPort = (number, type = 'NodePort', port = 2040) => published(type, [{ port, nodePort: number }]);
const changed = (now) => ({ given: [HCP], old: onPort(30010), object: now });
const named = (length) => route(`${'a'.repeat(60)}.${'b'.repeat(length - 65)}.com`);
const typed = (type) => hosted({}, make.ibmOptions({ 'ip-type': type }, MANAGE));
const ON_NODE_PORT = { type: 'NodePort', nodePort: { address: 'nodes.example.com' } };
const future = (names) =>
  hosted(
    { APIServer: ON_NODE_PORT, OAuthServer: ON_NODE_PORT, Ignition: ON_NODE_PORT },
    { annotations: { ...MANAGE.annotations, 'lbwarden.dev/hostnames': names } },
  );

export default [
  fix('publishing-entry-missing', (Konnectivity) => hosted({ Konnectivity }), null, nodePort(0)),
  fix('publishing-entry-duplicate', withExtra, 'Ignition', 'OIDC'),
  fix('publishing-strategy-unsupported', api, { type: 'None' }, nodePort(0)),
  fix('api-hostname-missing', (name) => api(route(name)), undefined, 'api.example.com'),
  fix('route-hostname-missing', (name) => hosted({ Ignition: route(name) }), undefined, 'ignition.example.com'),
  fix('publishing-hostname-duplicate', (name) => api(route(name)), 'oauth.example.com', 'api.example.com'),
  fix('node-port-duplicate', (port) => hosted({ APIServer: nodePort(30001), Ignition: nodePort(port) }), 30001, 30002),
  fix(
    'publishing-hostname-taken',
    (name) => ({ given: [neighbour(route('a.example.com'))], object: api(route(name)) }),
    'A.example.com',
    'b.example.com',
  ),
  fix(
    'node-port-taken',
    (port) => ({ given: [neighbour(nodePort(30001))], object: api(nodePort(port)) }),
    30001,
    undefined,
  ),
  fix('node-port-out-of-range', (port) => api(nodePort(port)), 32768, 32767),
  fix('api-server-address-missing', (port) => apiServer({ port }), undefined, 2040),
  fix(
    'publishing-hostname-changed',
    (name) => ({ old: hosted(), object: api(route(name)) }),
    'b.example.com',
    'API.example.com',
  ),
  fix(
    'node-port-pin-changed',
    (port) => ({ old: api(nodePort(30001)), object: api(nodePort(port)) }),
    30002,
    undefined,
  ),
  fix('route-on-old-release', (tag) => hosted({}, {}, { release: { image: `r/ocp:${tag}` } }), '4.18.9', '4.19.20'),
  ...['APIServer:api.example.com', 'APIServer=10.0.0.1', 'APIServer=a.example.com, Ignition=A.example.com'].map(
    (broken) =>
      fix('future-hostname-invalid', future, broken, 'APIServer=api.example.com,\n  OAuthServer = oauth.example.com,'),
  ),
  fix('route-hostname-too-long', (length) => hosted({ OAuthServer: named(length) }, MANAGE), 129, 128),
  fix(
    'allowed-cidrs-not-enforced',
    (metadata) => apiServer({ allowedCIDRBlocks: ['10.0.0.0/8'] }, metadata),
    {},
    MANAGE,
  ),
  fix('route-visibility-changed', (type) => ({ old: hosted({}, MANAGE), object: typed(type) }), 'private', 'public'),
  fix('route-api-not-served', (routesServed) => ({ ...audited(hosted()), settings: { routesServed } }), false, true),
  fix('route-endpoint-port', (port) => audited(withStatus(HCP, { controlPlaneEndpoint: { port } })), 30010, 443),
  fix(
    'route-client-port',
    (port) => audited(deployment('hosted-cluster-config-operator', [`--oauth-port=${port}`]), HCP),
    30011,
    443,
  ),
  fix('node-port-kept', (type) => changed(onPort(30010, type, 6443)), 'ClusterIP', 'NodePort'),
  fix('node-port-changed', (number) => changed(onPort(number)), 30011, undefined),
  fix(
    'node-port-not-pinned',
    (number) => ({ given: [controlPlane({ APIServer: nodePort(30010) })], object: onPort(number) }),
    30011,
    30010,
  ),
  fix('node-port-deleted', (old) => ({ given: [HCP], old }), onPort(30010), onPort(undefined, 'ClusterIP')),
  fix('router-forbidden', (given) => ({ given, object: deployment('router') }), [HCP], []),
  fix(
    'router-leftover',
    (spec) => ({ given: [controlPlane({}, {}, spec)], object: deployment('router', [], OPERATORS) }),
    {},
    make.POWERVS,
  ),
];
