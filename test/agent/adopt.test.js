// `adopt` and the agent's first syncs after it, at IBM's lock times on a virtual clock.
import t from 'tap';
import { adopt } from '../../src/agent/adopt/adopt.ts';
import { assess } from '../../src/agent/adopt/assess.ts';
import { markOf, sourcePrefix } from '../../src/model/mark.ts';
import { poolBody } from './support/ibm-cloud.js';
import { CONTROL_PLANE, node, OWN, vpc } from './support/objects.js';
import { operator, refOfObject } from './support/operator.js';

const IBM = 'service.kubernetes.io/ibm-load-balancer-cloud-provider-';
const AWAIT = 'lbwarden.dev/await-adoption';
const NODES = [1, 2, 3].map((n) => node(`node-${n}`, `10.0.0.${n}`));
const rule = (direction, [port_min, port_max = port_min], remote = { cidr_block: '0.0.0.0/0' }) => {
  return { direction, protocol: 'tcp', port_min, port_max, remote };
};
const markFor = (name) => markOf(sourcePrefix('test', { kind: 'Service', namespace: 'ns', name }), 'main');

function service({ ports = [443], annotations, name = 'web', ...spec } = {}) {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace: 'ns', name, annotations: { [AWAIT]: 'true', ...annotations } },
    spec: {
      type: 'LoadBalancer',
      loadBalancerClass: 'lbwarden.dev/ibm-vpc',
      ports: ports.map((it) => (typeof it === 'number' ? { name: `p${it}`, port: it } : it)),
      ...spec,
    },
  };
}

/** A load balancer as IBM's controller leaves it. Its group opens only what it uses. */
async function scene({ ports = [443], from, nlb, checkPort, targets, ...rest } = {}) {
  const o = operator();
  for (const each of NODES) await o.api.create(each);
  const nodePort = (port) => 31_000 + port;
  const rules = [
    ...ports.flatMap((port) => [
      rule('inbound', [port], from && { cidr_block: from }),
      rule('outbound', [nodePort(port)]),
    ]),
    ...(checkPort ? [rule('outbound', [checkPort])] : []),
  ];
  o.simulator.addSecurityGroup({ name: 'kube-lbaas', rules });
  const ours = NODES.map(({ spec, status }) =>
    nlb ? { id: spec.providerID.split('/').at(-1) } : { address: status.addresses[0].address },
  );
  const poolName = (port) => `tcp-${port}-${nodePort(port)}`;
  const local = checkPort && {
    health_monitor: { type: 'http', url_path: '/', port: checkPort, delay: 5, timeout: 2, max_retries: 2 },
  };
  const lb = o.call('POST', '/load_balancers', {
    name: 'shop',
    is_public: true,
    profile: nlb ? { name: 'network-fixed' } : undefined,
    subnets: [{ id: 'sandbox-subnet-1' }],
    security_groups: [{ id: 'kube-lbaas' }],
    pools: ports.map((port) => ({
      ...poolBody(
        poolName(port),
        (targets ?? ours).map((target) => ({ target, port: nodePort(port) })),
      ),
      ...local,
    })),
    listeners: ports.map((port) => ({ port, protocol: 'tcp', default_pool: { name: poolName(port) } })),
    ...rest,
  });
  return { o, lb };
}

async function run(o, source, options) {
  const ref = refOfObject(source);
  const adoption = await assess(o.context, ref, options);
  if (adoption.refusals.length > 0) throw new Error(adoption.refusals.join('\n'));
  return adopt(o.context, ref, options, adoption);
}

const routes = (o, lb) => o.simulator.traffic().filter((it) => it.load_balancer === lb.id);
const downtime = (o, lb) => routes(o, lb).map((it) => it.seconds_without_healthy_member + it.seconds_not_serving);
const TEN_PORTS = Array.from({ length: 10 }, (_, index) => 80 + index);
const MOVES = {
  'a new Service, with other node ports': [{ ports: [80, 443] }, { ports: [80, 443] }],
  'the same node ports': [{}, { ports: [{ name: 'a', port: 443, nodePort: 31_443 }] }, 1],
  'a network load balancer': [{ nlb: true }, { annotations: { [`${IBM}enable-features`]: 'nlb' } }],
  'the Local policy': [{ checkPort: 32_000 }, { externalTrafficPolicy: 'Local', healthCheckNodePort: 32_001 }],
  'as many ports as the quota of pools allows': [{ ports: TEN_PORTS }, { ports: TEN_PORTS }],
  'source ranges': [{ from: '10.0.0.0/8' }, { loadBalancerSourceRanges: ['10.0.0.0/8'] }],
};

for (const [name, [cloud, spec, lockingWrites]] of Object.entries(MOVES)) {
  t.test(`traffic never stops and nobody new gets in: ${name}`, async (t) => {
    const [{ o, lb }, web] = [await scene(cloud), service(spec)];
    await o.api.create(web);
    t.same(await o.settle(web), [], 'the agent waits');
    t.match(o.condition(web, 'Synced'), { reason: 'Waiting', message: /lbwarden adopt/ });

    const admitted = new Set();
    const watch = () => routes(o, lb).forEach((it) => it.source_ranges.forEach((range) => admitted.add(range)));
    const writes = [];
    o.whileWaiting = async () => (writes.push(...(await o.step(web, 0)).writes), watch());
    t.equal(await run(o, web, { id: lb.id }), true);
    writes.push(...(await o.settle(web, watch)));

    const { ports } = o.get(web).spec;
    t.same(
      downtime(o, lb),
      ports.map(() => 0),
    );
    t.same([...admitted], [cloud.from ?? '0.0.0.0/0']);
    t.same(
      o.loadBalancers().map(({ id }) => id),
      [lb.id],
    );
    t.equal(o.get(web).status.loadBalancer.ingress[0].hostname, lb.hostname);
    t.same(
      routes(o, lb).map(({ members }) => members.map(({ port }) => port)),
      ports.map(({ nodePort }) => NODES.map(() => nodePort)),
    );
    t.match(o.status(web).conditions, [{ status: 'True' }, { status: 'True' }, { status: 'True' }]);
    t.same(o.status(web).notes, []);
    if (lockingWrites) t.equal(writes.filter((it) => !it.endsWith('-rule')).length, lockingWrites, writes.join());
  });
}

t.test('while the new node ports do not answer, the old members go on serving', async (t) => {
  const [{ o, lb }, web] = [await scene(), service({ ports: [{ name: 'a', port: 443, nodePort: 30_100 }] })];
  for (const n of [1, 2, 3]) o.simulator.setBackend({ target: `10.0.0.${n}`, port: 30_100, alive: false });
  await o.api.create(web);
  t.equal(await run(o, web, { id: lb.id }), false, 'no agent ran meanwhile');
  await o.settle(web);
  t.same(downtime(o, lb), [0]);
  t.equal(o.condition(web, 'Synced').status, 'False');
});

const other = (rest) => ({
  ...service({ name: 'old' }),
  spec: { type: 'LoadBalancer', ports: [{ name: 'a', port: 443 }] },
  ...rest,
});
const attach = (o, lb, name) => {
  o.simulator.addSecurityGroup({ name });
  o.call('PUT', `/security_groups/${name}/targets/${lb.id}`);
};
const REFUSALS = [
  [/It is private, and Service web asks for a public one/, { is_public: false }],
  [/of the network family/, { nlb: true }],
  [
    /cannot leave its subnet/,
    { nlb: true, subnets: [{ id: 'sandbox-subnet-2' }] },
    { annotations: { [`${IBM}enable-features`]: 'nlb' } },
  ],
  [/rename it first: ibmcloud is load-balancer-update r/, { name: 'kube-c1-0a1b' }],
  [/It is failed/, {}, {}, (o, lb) => o.simulator.setState(lb.id, 'failed')],
  [/5 security groups/, {}, {}, (o, lb) => ['a', 'b', 'c', 'd'].forEach((name) => attach(o, lb, name))],
  [/the mark of another source/, {}, {}, (o, lb) => attach(o, lb, markFor('gone'))],
  [
    /Service ns\/old publishes its host name/,
    {},
    {},
    (o, { hostname }) => o.api.create(other({ status: { loadBalancer: { ingress: [{ hostname }] } } })),
  ],
  [
    /names it in vpc-lb-name/,
    {},
    {},
    (o) =>
      o.api.create(
        other({ metadata: { namespace: 'b', name: 'old', annotations: { [`${IBM}vpc-lb-name`]: 'shop' } } }),
      ),
  ],
  [
    /IBMVPCCluster b\/c has it in its status/,
    {},
    {},
    (o, lb) => o.api.create({ ...vpc.cluster('b', 'c', [{ name: 'shop' }]), status: vpc.status([lb]) }),
  ],
  [
    /has not finished/,
    {},
    {},
    (o) => o.api.patch(service(), { metadata: { finalizers: ['service.kubernetes.io/load-balancer-cleanup'] } }),
  ],
  [/Port 443 newly admits 0.0.0.0\/0.*loadBalancerSourceRanges/, { from: '10.0.0.0/8' }],
  [/Port 80 opens/, {}, { ports: [443, 80] }],
  [/Port 80 closes, and it serves now/, { ports: [443, 80] }],
  [/Port 443 is served by no node of this cluster/, { targets: [{ address: '10.9.9.9' }] }],
  [
    /Security group workers admits port 31443, 30000 only from group kube-lbaas/,
    {},
    {},
    (o) =>
      o.simulator.addSecurityGroup({
        name: 'workers',
        rules: [rule('inbound', [30_000, 32_767], { id: 'kube-lbaas' })],
      }),
  ],
];

t.test('it refuses, and writes nothing', async (t) => {
  for (const [message, cloud, spec, prepare] of REFUSALS) {
    const [{ o, lb }, web] = [await scene(cloud), service(spec)];
    await o.api.create(web);
    await prepare?.(o, lb);
    const before = o.cloudWrites();
    await t.rejects(run(o, web, { id: lb.id }), message, message.source);
    t.equal(o.cloudWrites(), before);
  }
});

t.test('it refuses another VPC, an unknown id and a source that owns nothing', async (t) => {
  const { o } = await scene();
  o.simulator.addVpc({ name: 'far', id: 'far' });
  o.simulator.addSubnet({ name: 'far-1', id: 'far-1', vpc: 'far' });
  const { id } = o.call('POST', '/load_balancers', { name: 'far', is_public: true, subnets: [{ id: 'far-1' }] });
  const sources = [service(), other(), vpc.cluster('ns', 'c', [{ name: 'a' }])];
  for (const source of sources) await o.api.create(source);
  await t.rejects(run(o, sources[0], { id, allowTrafficChanges: true }), /It is in VPC far/);
  await t.rejects(run(o, sources[0], { id: 'r006-none' }), /there is no load balancer r006-none in us-south/);
  await t.rejects(run(o, sources[1], { id }), /loadBalancerClass/);
  await t.rejects(run(o, sources[2], { id }), /managed-by: lbwarden/);
});

t.test('a group by which the nodes admit it may stay, or give way to a rule for its subnets', async (t) => {
  const byGroup = rule('inbound', [30_000, 32_767], { id: 'kube-lbaas' });
  const cases = [
    [[byGroup], { annotations: { [`${IBM}vpc-security-group`]: 'kube-lbaas' } }, true],
    [[byGroup, rule('inbound', [30_000, 32_767], { cidr_block: '10.0.0.0/8' })], {}, false],
  ];
  for (const [rules, spec, stays] of cases) {
    const [{ o, lb }, web] = [await scene(), service(spec)];
    o.simulator.addSecurityGroup({ name: 'workers', rules });
    await o.api.create(web);
    await run(o, web, { id: lb.id });
    await o.settle(web);
    t.equal(JSON.stringify(o.find(lb.id).security_groups).includes('kube-lbaas'), stays);
    t.same(downtime(o, lb), [0]);
  }
});

t.test('a load balancer that the agent has built already is replaced only when asked', async (t) => {
  const [{ o, lb }, web] = [await scene(), service({ annotations: { [AWAIT]: undefined } })];
  await o.api.create(web);
  await o.settle(web);
  await t.rejects(run(o, web, { id: lb.id }), /already has load balancer lbwarden-ns-web.*--replace/);
  await t.rejects(run(o, web, { id: lb.id, replace: true }), /no agent has answered/);
  t.equal(o.loadBalancers().length, 2, 'the published one stays while no agent runs');

  o.whileWaiting = () => o.step(web, 0);
  t.equal(await run(o, web, { id: lb.id, replace: true }), true);
  await o.settle(web);
  t.same(
    o.loadBalancers().map(({ id }) => id),
    [lb.id],
  );
  t.same(o.get(web).status.loadBalancer.ingress, [{ hostname: lb.hostname }]);
  t.same(downtime(o, lb), [0]);
});

t.test('without the annotation, it keeps the agent from creating one, through locks and lost replies', async (t) => {
  const [{ o, lb }, web] = [await scene(), service({ annotations: { [AWAIT]: undefined } })];
  await o.api.create(web);
  o.simulator.setState(lb.id, 'maintenance_pending');
  o.simulator.configure({ rates: { lostReply: 1 } });
  let waits = 0;
  o.whileWaiting = async () => {
    if (++waits === 20) o.simulator.setState(lb.id, 'active');
    await o.step(web, 0);
  };
  t.equal(await run(o, web, { id: lb.id }), true);
  t.notOk(AWAIT in o.get(web).metadata.annotations);
  o.simulator.configure({ rates: { lostReply: 0 } });
  await o.settle(web);
  t.same([o.loadBalancers().length, downtime(o, lb)], [1, [0]]);
  const before = o.cloudWrites();
  t.equal(await run(o, web, { id: lb.id }), true);
  t.equal(o.cloudWrites(), before, 'a second run writes nothing');
});

t.test('a group of ours that was left behind admits nobody new', async (t) => {
  const [{ o, lb }, web] = [await scene({ from: '10.0.0.0/8' }), service({ loadBalancerSourceRanges: ['10.0.0.0/8'] })];
  o.simulator.addSecurityGroup({ name: markFor('web'), rules: [rule('inbound', [443])] });
  await o.api.create(web);
  await run(o, web, { id: lb.id });
  t.same(routes(o, lb)[0].source_ranges, ['10.0.0.0/8']);
});

t.test('an owned cluster that reports its endpoint as lost takes the load balancer back', async (t) => {
  const { o, lb } = await scene({
    ports: [6443],
    pools: [poolBody('old-api', [{ target: { address: '10.1.0.1' }, port: 6443 }])],
    listeners: [{ port: 6443, protocol: 'tcp', default_pool: { name: 'old-api' } }],
  });
  o.call('POST', '/security_groups/kube-lbaas/rules', rule('outbound', [6443]));
  const infra = vpc.cluster('ns', 'c', [vpc.entry('c-a', [6443]), vpc.entry('c-b', [6443], { public: false })], OWN);
  infra.spec.controlPlaneEndpoint = { host: lb.hostname, port: 6443 };
  await o.api.create(vpc.machine(infra, 'cp-1', '10.1.0.1', CONTROL_PLANE));
  await o.api.create(infra);
  await o.settle(infra);
  t.equal(o.condition(infra, 'Synced').reason, 'Lost');

  const stranger = o.call('POST', '/load_balancers', {
    name: 'x',
    is_public: true,
    subnets: [{ id: 'sandbox-subnet-1' }],
  });
  await t.rejects(run(o, infra, { id: stranger.id }), /say with --as which.*c-a or c-b/);
  await t.rejects(run(o, infra, { id: stranger.id, as: 'c-a' }), /the cluster's endpoint is/);
  o.whileWaiting = () => o.step(infra, 0);
  t.equal(await run(o, infra, { id: lb.id }), true);
  await o.settle(infra);
  t.match(o.get(infra).status, { ready: true, vpcEndpoint: { loadBalancerIPID: lb.id } });
  t.same(downtime(o, lb), [0]);
  t.match(o.condition(infra, 'Synced'), { reason: 'EndpointProtected', message: /keeps its pool old-api/ });
});
