// At these sizes a quadratic rule or a backtracking expression would run for many minutes, far past tap's timeout.
import t from 'tap';
import { admit } from './admit.js';
import * as make from './objects.js';

const COUNT = 40_000;
const LENGTH = 1_000_000;
const { range, lb, PUBLISHED } = make;

t.test('long lists', async (t) => {
  const listeners = range(COUNT, (i) => ({ port: i + 1, selector: { matchLabels: { a: `${i}` } } }));
  const requirements = range(COUNT, (i) => ({ key: 'a', operator: i % 2 ? 'NotIn' : 'In', values: ['x', `${i}`] }));
  const ports = range(COUNT, (i) => ({ name: `p${i}`, port: i + 1, nodePort: i + 1, protocol: 'UDP' }));
  const members = range(COUNT, (i) => ({ loadBalancer: { name: 'api' }, pool: { name: `p${i}` }, port: 1 }));
  const services = range(COUNT, (i) => ({ service: `s${i}`, servicePublishingStrategy: make.route('a.example.com') }));
  const builders = {
    listeners: (order) => make.flat([lb('a', order(listeners)), lb('b', listeners)], {}, PUBLISHED),
    pools: (order) => make.network([make.vpcLb('a', order(listeners.slice(6443)))], {}, PUBLISHED),
    'unknown pools': (order) =>
      make.network([
        make.vpcLb(
          'a',
          order(listeners.slice(6443)).map((it) => ({ ...it, defaultPoolName: '${A}x' })),
        ),
      ]),
    entries: (order) => make.union(order(range(COUNT, (i) => lb(i % 2 ? `a${i}` : undefined))), {}, PUBLISHED),
    'renamed entries': (order) =>
      make.union(
        range(COUNT, (i) => lb(`${order(['a', 'b'])[0]}${i}`)),
        {},
        PUBLISHED,
      ),
    'default names': (order) => make.network(order(range(COUNT, () => ({})))),
    requirements: (order) => make.union([lb('a', [{ port: 22, selector: { matchExpressions: order(requirements) } }])]),
    memberships: (order) => make.infraMachine('IBMVPCMachine', { loadBalancerPoolMembers: order(members) }),
    'publishing entries': (order) => make.hosted({}, {}, { services: order(services) }),
    'node ports': (order) => make.published(order(['ClusterIP', 'NodePort'])[0], order(ports)),
    'Service ports': (order) =>
      make.service({ 'enable-features': 'nlb', 'vpc-port-range': '1-2,'.repeat(COUNT) }, { ports: order(ports) }),
    'ports times source ranges': (order) =>
      make.ourService({}, { ports: ports.slice(0, 100), loadBalancerSourceRanges: order(make.cidrs(20_000)) }),
    'near misses': (order) => make.ourService(Object.fromEntries(order(range(COUNT, (i) => [`iptype${i}`, 'a'])))),
    'AWS listeners': (order) => make.aws({ additionalListeners: order(listeners) }, {}, PUBLISHED),
  };
  const given = [make.controlPlane(), make.network([lb('api')], { name: 'demo' })];
  for (const [name, build] of Object.entries(builders)) {
    const request = { given, old: build((list) => list.toReversed()), object: build((list) => list) };
    const { findings } = admit({ ...request, settings: { offline: name === 'unknown pools' } });
    t.ok(findings.length < 1000, `${name}: a bounded answer`);
  }
});

t.test('long texts', async (t) => {
  for (const unit of ['a', 'a-', 'a.', '/', '1', ' ', ',', ':4.', '[', 'a://']) {
    const text = `${unit.repeat(LENGTH / unit.length)}!\n/`;
    const keys = [
      'enable-features',
      'vpc-subnets',
      'vpc-node-selector',
      'vpc-port-range',
      'vpc-health-check-path',
      'vpc-lb-name',
      'zone',
      text,
    ];
    const objects = [
      make.union([
        lb(text, [
          {
            port: 22,
            selector: { matchLabels: { [text]: text, [`\${A}${text}`]: 'a' }, matchExpressions: [{ operator: text }] },
          },
        ]),
      ]),
      make.network(
        [lb('a', [{ port: 6443, defaultPoolName: text }], { backendPools: [make.pool(`${text}x`)] })],
        { annotations: { [`lbwarden${text}`]: text } },
        { region: text },
      ),
      ...['ibm://', `ibmpowervs://a/${text.slice(0, -3)}/c/`, 'aws:///', ''].map((start) =>
        make.infraMachine('AWSMachine', { providerID: start + text }),
      ),
      make.node(`ibmpowervs://a/${text.slice(0, -3)}x/c/d`),
      make.hosted({ APIServer: make.route(text) }, make.MANAGE, { release: { image: text }, pausedUntil: text }),
      make.ourService(Object.fromEntries(keys.map((key) => [key, text])), { loadBalancerSourceRanges: [text] }),
      make.aws({ name: text }, make.OWN, { controlPlaneEndpoint: { host: text }, additionalTags: { [text]: text } }),
    ];
    const findings = objects.flatMap((object) => admit({ object, settings: { offline: true } }).findings);
    const longest = findings.reduce(
      (most, { field, message, fix }) => Math.max(most, (field + message + fix).length),
      0,
    );
    t.ok(longest > 0 && longest < 1000, `a million of "${unit}" give a short finding`);
  }
});
