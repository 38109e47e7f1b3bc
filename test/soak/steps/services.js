// What happens to Services and HyperShift control planes.
import { hostedControlPlane, publishedServices, routesUnder } from '../model/hosted.js';
import { USER_GROUPS } from '../model/network.js';
import {
  annotation,
  CHECK_DELAY,
  CHECK_PORT,
  CHECK_PROTOCOL,
  CHECK_UDP,
  FEATURES,
  GROUPS,
  keyOf,
  QUOTA,
  SYNC,
} from '../model/objects.js';
import { placePods, somePodNodes } from './nodes.js';

const OUR_CLASS = { type: 'LoadBalancer', loadBalancerClass: 'lbwarden.dev/ibm-vpc' };
const PORTS = [80, 443, 5432];
const UDP_PORT = 53;
const RANGES = [
  null,
  ['203.0.113.0/24'],
  ['203.0.113.0/25'],
  ['198.51.100.0/24'],
  ['203.0.113.0/24', '198.51.100.0/24'],
];
/** With ours, a load balancer then has the five that IBM allows. */
const MOST_USER_GROUPS = 4;

export const servicePort = (port) => ({ name: `p${port}`, port, protocol: port === UDP_PORT ? 'UDP' : 'TCP' });

/** Few names, so that a Service is often made anew while the load balancer of its predecessor is still being deleted. */
export function createService(
  { random, api },
  namespace,
  { name = random.pick(['web', 'network']), annotations, ...spec } = {},
) {
  const family = name === 'network' ? { [FEATURES]: 'nlb' } : {};
  return api.create({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace, name, annotations: { ...family, ...annotations } },
    spec: { ...OUR_CLASS, ports: [servicePort(443)], ...spec },
  });
}

export async function createSomeService(world, namespace) {
  const { random } = world;
  const annotations = {
    [GROUPS]: random.chance(0.3) ? someGroups(world, MOST_USER_GROUPS) : undefined,
    [QUOTA]: random.pick([undefined, '2']),
  };
  const ports = PORTS.filter((port) => port === 443 || random.chance(0.3)).map(servicePort);
  const externalTrafficPolicy = random.pick(['Cluster', 'Cluster', 'Local']);
  const service = await createService(world, namespace, { annotations, ports, externalTrafficPolicy });
  await placePods(world, service, somePodNodes(world));
  return `${keyOf(service)} ${ports.map(({ port }) => port)} ${externalTrafficPolicy} ${JSON.stringify(annotations)}`;
}

function someGroups({ random }, count, kept = []) {
  const names = new Set(kept);
  while (names.size < count) names.add(random.pick(Object.keys(USER_GROUPS)));
  return [...names].join();
}

export async function createControlPlane({ random, api, serial, recorder }, namespace) {
  if (recorder.objects().some(({ metadata }) => metadata.namespace === namespace && metadata.name === 'kube-apiserver'))
    return false;
  const type = random.pick(['ClusterIP', 'NodePort']);
  for (const service of publishedServices(namespace, type)) await api.create(service);
  return `${keyOf(await api.create(hostedControlPlane(namespace, `h${serial()}`)))} ${type}`;
}

/** A step that merge-patches one source of a kind. */
export const patching = (kind, patchFor) => async (world) => {
  const source = world.random.pick(world.recorder.sources().filter(({ object }) => object.kind === kind));
  const patch = source && patchFor(source.object, world);
  if (patch) await world.api.patch(source.object, patch);
  return patch && `${source.key} ${JSON.stringify(patch)}`;
};

export const SERVICE_STEPS = {
  'add or remove a port': [
    3,
    patching('Service', (object, { random }) => {
      const port = random.pick(annotation(object, FEATURES) ? [...PORTS, UDP_PORT, UDP_PORT] : PORTS);
      const others = object.spec.ports.filter((it) => it.port !== port);
      const ports = others.length < object.spec.ports.length ? others : [...others, servicePort(port)];
      const annotations = port === UDP_PORT ? { [CHECK_UDP]: '10256' } : {};
      return ports.length > 0 && { spec: { ports }, metadata: { annotations } };
    }),
  ],
  'give a port another node port': [
    1,
    patching('Service', ({ spec: { type, ports } }, { serial }) => {
      const [first, ...others] = ports;
      return (
        type === 'LoadBalancer' && { spec: { ports: [...others, { ...first, nodePort: 31_000 + (serial() % 1000) }] } }
      );
    }),
  ],
  'change the traffic policy': [
    2,
    patching(
      'Service',
      ({ spec }) =>
        spec.type === 'LoadBalancer' && {
          spec: { externalTrafficPolicy: spec.healthCheckNodePort ? 'Cluster' : 'Local' },
        },
    ),
  ],
  'change the health check port': [
    1,
    patching('Service', (_, { random }) => {
      const port = random.pick([null, '10256', '10254']);
      return { metadata: { annotations: { [CHECK_PORT]: port, [CHECK_PROTOCOL]: port && 'tcp' } } };
    }),
  ],
  "change the users' security groups": [
    3,
    patching('Service', (object, world) => {
      const named = annotation(object, GROUPS)?.split(',') ?? [];
      const swaps = named.length === MOST_USER_GROUPS && world.random.chance(0.7);
      const groups = swaps
        ? someGroups(world, MOST_USER_GROUPS, named.slice(1))
        : someGroups(world, world.random.pick([0, 1, 2, MOST_USER_GROUPS]));
      return { metadata: { annotations: { [GROUPS]: groups || null } } };
    }),
  ],
  'change source ranges': [
    2,
    patching(
      'Service',
      ({ spec }, { random }) =>
        spec.type === 'LoadBalancer' && { spec: { loadBalancerSourceRanges: random.pick(RANGES) } },
    ),
  ],
  'change a health check': [
    1,
    patching('Service', (_, { random }) => ({
      metadata: { annotations: { [CHECK_DELAY]: `${random.between(5, 20)}` } },
    })),
  ],
  "change a Service's type": [
    2,
    patching('Service', ({ spec }) => ({
      spec:
        spec.type === 'LoadBalancer'
          ? { type: 'ClusterIP', loadBalancerClass: null, loadBalancerSourceRanges: null, externalTrafficPolicy: null }
          : OUR_CLASS,
    })),
  ],
  'change host names': [
    1,
    patching('HostedControlPlane', (_, { serial }) => ({
      spec: { services: routesUnder(`d${serial()}.example.com`) },
    })),
  ],
  'change allowed blocks': [
    1,
    patching('HostedControlPlane', (_, { random }) => ({
      spec: { networking: { apiServer: { allowedCIDRBlocks: random.pick(RANGES) } } },
    })),
  ],
  'pause or resume a control plane': [
    1,
    patching('HostedControlPlane', ({ spec }) => ({ spec: { pausedUntil: spec.pausedUntil ? null : 'true' } })),
  ],
  "flip a control plane's switch": [
    1,
    patching('HostedControlPlane', (object) => ({
      metadata: { annotations: { [SYNC]: annotation(object, SYNC) ? null : 'manage' } },
    })),
  ],
  'delete a node port Service': [
    1,
    async ({ random, api, recorder }) => {
      const owned = random.pick(
        recorder.objects().filter(({ kind, metadata }) => kind === 'Service' && metadata.ownerReferences),
      );
      if (owned) await api.delete(owned);
      return owned && keyOf(owned);
    },
  ],
};
