// What happens to Services, HyperShift control planes and the Nodes behind both.
import { node } from '../../agent/support/objects.js';
import { hostedControlPlane, publishedServices, routesUnder } from '../model/hosted.js';
import { annotation, CHECK_DELAY, EXCLUDED, FEATURES, keyOf, SYNC } from '../model/sources.js';

const OUR_CLASS = { type: 'LoadBalancer', loadBalancerClass: 'lbwarden.dev/ibm-vpc' };
const PORTS = [80, 443, 5432];
const RANGES = [null, ['203.0.113.0/24'], ['203.0.113.0/24', '198.51.100.0/24']];
/** Below the member quota, so that every Node is wanted. */
const MOST_NODES = 4;

/** Few names, so that a Service is often made anew while its namesake's load balancer is still going. */
export async function createService({ random, api }, namespace) {
  const name = random.pick(['web', 'network']);
  const annotations = name === 'network' ? { [FEATURES]: 'nlb' } : {};
  const spec = { ...OUR_CLASS, ports: [{ name: 'p443', port: 443 }] };
  return keyOf(
    await api.create({ apiVersion: 'v1', kind: 'Service', metadata: { namespace, name, annotations }, spec }),
  );
}

export async function createControlPlane({ random, api, serial, witness }, namespace) {
  if (witness.objects().some(({ metadata }) => metadata.namespace === namespace && metadata.name === 'kube-apiserver'))
    return false;
  const type = random.pick(['ClusterIP', 'NodePort']);
  for (const service of publishedServices(namespace, type)) await api.create(service);
  return `${keyOf(await api.create(hostedControlPlane(namespace, `h${serial()}`)))} ${type}`;
}

export async function addNode({ api, serial }) {
  const number = serial();
  return keyOf(await api.create(node(`n${number}`, `10.1.${number >> 7}.${(number % 128) + 1}`)));
}

/** A step that merge-patches one source of a kind. */
const patching = (kind, patchFor) => async (world) => {
  const source = world.random.pick(world.witness.sources().filter(({ object }) => object.kind === kind));
  const patch = source && patchFor(source.object, world);
  if (patch) await world.api.patch(source.object, patch);
  return patch && `${source.key} ${JSON.stringify(patch).slice(0, 160)}`;
};

export const SERVICE_STEPS = {
  'add or remove a port': [
    3,
    patching('Service', ({ spec }, { random }) => {
      const port = random.pick(PORTS);
      const others = spec.ports.filter((it) => it.port !== port);
      const ports = others.length < spec.ports.length ? others : [...others, { name: `p${port}`, port }];
      return ports.length > 0 && { spec: { ports } };
    }),
  ],
  'change source ranges': [
    1,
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
          ? { type: 'ClusterIP', loadBalancerClass: null, loadBalancerSourceRanges: null }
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
  'delete a sibling Service': [
    1,
    async ({ random, api, witness }) => {
      const sibling = random.pick(
        witness.objects().filter(({ kind, metadata }) => kind === 'Service' && metadata.ownerReferences),
      );
      if (sibling) await api.delete(sibling);
      return sibling && keyOf(sibling);
    },
  ],
  'add, exclude or delete a Node': [
    3,
    async (world) => {
      const { random, api, witness } = world;
      const nodes = witness.objects().filter(({ kind }) => kind === 'Node');
      if (nodes.length < MOST_NODES && random.chance(0.5)) return addNode(world);
      const chosen = random.pick(nodes);
      if (!nodes.some((it) => it !== chosen && !(EXCLUDED in it.metadata.labels))) return false;
      if (random.chance(0.5)) await api.delete(chosen);
      else
        await api.patch(chosen, {
          metadata: { labels: { [EXCLUDED]: EXCLUDED in chosen.metadata.labels ? null : '' } },
        });
      return keyOf(chosen);
    },
  ],
};
