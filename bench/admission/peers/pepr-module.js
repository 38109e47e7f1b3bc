// The listener checks for a v1beta3 IBMPowerVSCluster, and the ten rules of ../custom-rules.yaml. The Rego has the same.
import { createRequire } from 'node:module';
import { isDeepStrictEqual } from 'node:util';

const [port, installedIn, withCustomRules] = process.argv.slice(2);
const { a, Capability, PeprModule } = createRequire(`${installedIn}/`)('pepr');

const KEY = /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const VALUE = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;

function isValid({ key, operator, values = [] }) {
  const takesValues = { In: true, NotIn: true, Exists: false, DoesNotExist: false }[operator];
  return KEY.test(key) && takesValues === values.length > 0 && values.every((value) => VALUE.test(value));
}

function excludes({ operator, values = [] }, value) {
  return { DoesNotExist: true, NotIn: values.includes(value), In: !values.includes(value) }[operator];
}

function faultsOf({ port, protocol = 'tcp', selector }, { apiPort, earlier, frozen }) {
  const { matchLabels = {}, matchExpressions = [] } = selector ?? {};
  const old = frozen.find((other) => other.port === port);
  return [
    (port < 1 || port > 65535) && 'the port is out of range',
    port === apiPort && "the port is the API server's",
    earlier.some((other) => other.port === port) && 'the port is used twice',
    protocol !== 'tcp' && 'the protocol must be tcp',
    Object.entries(matchLabels).some(([key, value]) => !KEY.test(key) || !VALUE.test(value)) && 'a label is not valid',
    !matchExpressions.every(isValid) && 'an expression is not valid',
    matchExpressions.some((each) => each.key in matchLabels && excludes(each, matchLabels[each.key])) &&
      'the selector contradicts itself',
    old && !isDeepStrictEqual(old.selector, selector) && 'the selector cannot change',
  ].filter(Boolean);
}

const isRole = ({ matchLabels = {}, matchExpressions }, roles) =>
  !matchExpressions && Object.keys(matchLabels).length === 1 && roles.includes(matchLabels.role);

function customFaults({ name, namespace, labels = {} }, balancer) {
  const isPublic = balancer.type !== 'Private';
  // The provider adds the API listener to every load balancer.
  const listeners = [{ port: 6443 }, ...(balancer.additionalListeners ?? [])];
  return [
    namespace.startsWith('prod-') && isPublic && 'private-in-prod',
    !balancer.name.startsWith(`${name}-`) && 'named-after-source',
    /-(tmp|scratch)[0-9]*$/.test(balancer.name) && 'no-scratch-names',
    listeners.length > 6 && 'few-listeners',
    'example.com/decommissioned' in labels && 'not-frozen',
    isPublic && listeners.some(({ port }) => port === 22623) && 'no-public-machine-config',
    ...listeners.flatMap(({ port, selector = {} }) => [
      port === 22 && !isRole(selector, ['bootstrap', 'control']) && 'ssh-to-few-machines',
      (port === 2379 || port === 2380) && 'no-etcd-port',
      port >= 30000 && port <= 32767 && 'no-node-ports',
      [21, 23, 80].includes(port) && 'no-plain-text-ports',
    ]),
  ]
    .filter(Boolean)
    .map((rule) => `[${rule}] load balancer ${balancer.name}`);
}

function validate(request) {
  const { metadata, spec } = request.Raw;
  const oldEntries = metadata.annotations?.['lbwarden.dev/sync'] ? [] : (request.OldResource?.spec.loadBalancers ?? []);
  const faults = spec.loadBalancers.flatMap(({ provision: { name, additionalListeners = [] } }, i) => {
    const frozen = oldEntries.find(({ provision }) => provision.name === name)?.provision.additionalListeners ?? [];
    return additionalListeners.flatMap((listener, j) =>
      faultsOf(listener, {
        apiPort: spec.controlPlaneEndpoint?.port,
        earlier: additionalListeners.slice(0, j),
        frozen,
      }).map((fault) => `spec.loadBalancers[${i}].provision.additionalListeners[${j}]: ${fault}`),
    );
  });
  if (withCustomRules) faults.push(...spec.loadBalancers.flatMap(({ provision }) => customFaults(metadata, provision)));
  return faults.length > 0 ? request.Deny(faults.join('\n'), 403) : request.Approve();
}

const listeners = new Capability({ name: 'listeners', description: 'Listener checks' });
listeners
  .When(a.GenericKind, { group: 'infrastructure.cluster.x-k8s.io', version: 'v1beta3', kind: 'IBMPowerVSCluster' })
  .IsCreatedOrUpdated()
  .Validate(validate);

const manifest = { description: 'Listener checks', pepr: { uuid: 'bench', onError: 'reject', alwaysIgnore: {} } };
// Pepr hands this to `listen` as it is, which keeps it on loopback.
new PeprModule(manifest, [listeners], { deferStart: true }).start({ port: Number(port), host: '127.0.0.1' });
