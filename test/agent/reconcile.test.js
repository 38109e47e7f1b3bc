// One reconcile at a time: what each does, and what it hands to the next.
import t from 'tap';
import { nextPhase } from '../../src/agent/finalize.ts';
import { Stale } from '../../src/agent/live-source.ts';
import { SyncStore } from '../../src/agent/status/sync-store.ts';
import { CloudError } from '../../src/cloud/driver.ts';
import { hostedControlPlane, publishedServices } from '../soak/model/hosted.js';
import { capiCluster, capiMachine, CONTROL_PLANE, FINALIZER, node, OWN, powerVs, vpc } from './support/objects.js';
import { stepper } from './support/stepper.js';

const cluster = (annotations) => vpc.cluster('ns', 'c', [vpc.entry('c-a', [6443])], { ...OWN, ...annotations });
const controlPlane = (infra, n) => vpc.machine(infra, `cp-${n}`, `10.0.0.${n}`, CONTROL_PLANE);
const service = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { namespace: 'ns', name: 'web' },
  spec: { type: 'LoadBalancer', loadBalancerClass: 'lbwarden.dev/ibm-vpc', ports: [{ name: 'a', port: 80 }] },
};

function annotated(object, key, value) {
  const annotations = { [`service.kubernetes.io/ibm-load-balancer-cloud-provider-${key}`]: value };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

async function synced(source, ...others) {
  const s = stepper();
  for (const object of [...others, source]) await s.api.create(object);
  await s.settle(source);
  return s;
}

t.test('a load balancer is created only once the finalizer has stood for a second', async (t) => {
  const [s, infra] = [stepper(), cluster()];
  await s.api.create(infra);
  const first = await s.step(infra);
  t.same([first.writes, first.requeueAt - s.deps.clock.now()], [[], 1000]);
  t.same(s.get(infra).metadata.finalizers, [FINALIZER]);
  t.equal(s.get(infra).status, undefined, 'the status waits for the next reconcile');
  t.equal(s.deps.syncs.all().length, 1, 'the LoadBalancerSync can already be waited for');
  const early = await s.step(infra, { ms: 10 });
  t.same([early.writes, early.requeueAt - s.deps.clock.now()], [[], 990]);
  t.same((await s.step(infra, { ms: 989 })).writes, []);
  t.same((await s.step(infra, { ms: 1 })).writes, ['create-load-balancer']);
  t.same(await s.settle(infra), []);
  t.match(s.get(infra), {
    spec: { controlPlaneEndpoint: { host: s.loadBalancers()[0].hostname } },
    status: { ready: true },
  });
});

t.test('a finalizer that is not stored is a failure with a cause', async (t) => {
  const [s, infra] = [stepper(), cluster()];
  await s.api.create(infra);
  s.deps.client.patch = async () => s.get(infra);
  await t.rejects(s.step(infra), /did not store the finalizer.*mutating webhook/);
});

t.test('a source that is deleted just before a write to it is no failure', async (t) => {
  const [s, infra] = [stepper(), cluster()];
  await s.api.create(infra);
  const { patch } = s.deps.client;
  s.deps.client.patch = async (...call) => {
    await s.api.delete(infra);
    return patch(...call);
  };
  t.type(await s.step(infra).catch((error) => error), Stale);
});

t.test('the write that publishes the endpoint is the last one to the cluster', async (t) => {
  const [s, infra] = [stepper(), cluster()];
  await s.api.create(infra);
  while (!s.get(infra).spec.controlPlaneEndpoint) await s.step(infra);
  const { metadata, status } = s.get(infra);
  await s.settle(infra);
  t.equal(s.get(infra).metadata.resourceVersion, metadata.resourceVersion);
  t.equal(status.v1beta2.conditions[0].observedGeneration, metadata.generation);
});

t.test('a plan is made on the machines that the API server has, and on no source that it has changed', async (t) => {
  const infra = cluster();
  const s = await synced(infra, controlPlane(infra, 1), controlPlane(infra, 2));
  await s.api.delete(controlPlane(infra, 2));
  s.fingerprint(infra);
  await s.api.create(vpc.machine(infra, 'worker', '10.0.0.9'));
  t.same((await s.step(infra, { staleCache: true })).writes, ['remove-member'], 'a new worker holds up no removal');
  await s.api.patch(infra, { metadata: { annotations: { 'cluster.x-k8s.io/paused': '' } } });
  await t.rejects(s.step(infra, { staleCache: true }), /IBMVPCCluster c has changed/);
});

t.test('machines are listed only before a removal, and one that joins is read by name', async (t) => {
  const infra = cluster();
  const s = await synced(infra, controlPlane(infra, 1), controlPlane(infra, 2));
  const { list } = s.deps.client;
  const listed = [];
  s.deps.client.list = (ref, options) => (listed.push(ref.plural), list(ref, options));
  const third = await s.api.create(controlPlane(infra, 3));
  s.fingerprint(infra);
  await s.api.patchStatus(third, { addresses: [{ type: 'InternalIP', address: '10.0.0.33' }] });
  t.same((await s.step(infra, { staleCache: true })).writes, ['add-member']);
  t.same([s.loadBalancers()[0].pools[0].members.at(-1).target, listed], ['10.0.0.33', []]);
  await s.api.delete(controlPlane(infra, 2));
  t.same([(await s.step(infra)).writes, listed], [['remove-member'], ['ibmvpcmachines']]);
});

t.test('a failed load balancer is not Synced, even with nothing to change', async (t) => {
  const infra = cluster();
  const s = await synced(infra, controlPlane(infra, 1));
  s.simulator.setState(s.loadBalancers()[0].id, 'failed');
  await s.step(infra);
  t.match(s.condition(infra, 'Synced'), { status: 'False', reason: 'Failed' });
});

t.test('a member leaves while its Machine drains, unless the provider would put it back', async (t) => {
  const onPowerVs = powerVs('ibm-v0.14');
  const cases = [
    [vpc, cluster(), ['remove-member']],
    [onPowerVs, onPowerVs.cluster('ns', 'c', [{ name: 'c-a' }], OWN), []],
  ];
  for (const [shape, infra, writes] of cases) {
    const machines = [1, 2].map((n) => shape.machine(infra, `cp-${n}`, `10.0.0.${n}`, CONTROL_PLANE));
    const owner = capiMachine(machines[1], { finalizers: ['drain'] });
    const s = await synced(infra, ...machines, owner);
    await s.api.delete(owner);
    t.same(await s.settle(infra), writes, infra.kind);
  }
});

t.test(
  "after an edit of a running PowerVS cluster, the provider's reconcile ends first and no lock meets another",
  async (t) => {
    const shape = powerVs('ibm-v0.14');
    const infra = shape.cluster('ns', 'c', [{ name: 'c-a' }], OWN);
    const s = await synced(infra, shape.machine(infra, 'cp-1', '10.0.0.1', CONTROL_PLANE));
    const edited = await s.api.patch(
      infra,
      shape.withEntries([{ name: 'c-a', additionalListeners: [{ port: 8132 }] }]),
    );
    t.same((await s.step(infra)).writes, ['add-rule', 'add-rule'], 'rules take no lock');
    t.same((await s.step(infra, { ms: 4999 })).writes, []);
    t.same((await s.step(infra, { ms: 1 })).writes, ['create-pool']);
    t.same((await s.step(infra)).writes, ['create-listener']);
    t.equal(
      s.get(infra).metadata.resourceVersion,
      edited.metadata.resourceVersion,
      'the cluster is not written meanwhile',
    );
    await s.settle(infra);
    t.match(s.get(infra).status.conditions, [{ observedGeneration: edited.metadata.generation }]);
  },
);

t.test(
  'a listener that the cloud refuses on PowerVS takes its pool along, by a change that status shows',
  async (t) => {
    const shape = powerVs('ibm-v0.14');
    const infra = shape.cluster('ns', 'c', [{ name: 'c-a' }], OWN);
    const s = await synced(infra);
    await s.api.patch(infra, shape.withEntries([{ name: 'c-a', additionalListeners: [{ port: 56500 }] }]));
    while (!(await s.step(infra)).failed);
    t.match(s.status(infra).failedChanges, [{ action: 'create-listener', code: 400 }]);
    t.same((await s.step(infra)).writes, ['delete-pool']);
    t.same(s.status(infra).changes, ['c-a: delete pool additional-pool-56500']);
    t.same(await s.settle(infra), []);
    t.match(s.condition(infra, 'Synced'), { reason: 'CloudError', message: /Cannot create listener 56500/ });
    t.same((await s.step(infra, { ms: 3_600_000 })).writes, ['create-pool'], 'it is tried again after an hour');
  },
);

t.test("a preset endpoint is a loss if it is the cloud's, and a record to set if it is the user's", async (t) => {
  const withHost = (host) => ({
    ...cluster(),
    spec: { ...cluster().spec, controlPlaneEndpoint: { host, port: 6443 } },
  });
  const lost = await synced(withHost('0a1b2c3d-us-south.lb.appdomain.cloud'));
  t.same([lost.condition(cluster(), 'Synced').reason, lost.loadBalancers()], ['Lost', []]);
  const own = await synced(withHost('api.example.com'));
  t.same(own.status(cluster()).dnsRecords, [
    { name: 'api.example.com', type: 'CNAME', value: own.loadBalancers()[0].hostname },
  ]);
  t.match(own.get(cluster()), { spec: { controlPlaneEndpoint: { host: 'api.example.com' } }, status: { ready: true } });
});

t.test('a node that no pool would take changes no fingerprint, so it costs no cloud call', async (t) => {
  const nodes = Array.from({ length: 9 }, (_, n) => node(`n${n}`, `10.1.0.${n + 1}`));
  const s = await synced(service, ...nodes);
  const before = s.fingerprint(service);
  await s.api.create(node('n9', '10.1.0.10'));
  await s.api.delete(nodes[8]);
  await s.api.patch(nodes[0], { metadata: { labels: { team: 'a' } } });
  t.equal(s.fingerprint(service), before);
  await s.api.delete(nodes[0]);
  t.not(s.fingerprint(service), before);
});

t.test(
  'a Service that is made private before it shows a host name gets a private load balancer, and one after that keeps its own',
  async (t) => {
    const makePrivate = {
      metadata: { annotations: { 'service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type': 'private' } },
    };
    const s = stepper();
    await s.api.create(service);
    while ((await s.step(service)).writes.length === 0);
    await s.api.patch(service, makePrivate);
    t.same(await s.settle(service), ['delete-load-balancer', 'create-load-balancer']);
    const [{ is_public, hostname }] = s.loadBalancers();
    t.same([is_public, s.get(service).status.loadBalancer.ingress], [false, [{ hostname }]]);

    const published = await synced(service);
    await published.api.patch(service, makePrivate);
    await published.api.patchStatus(service, { loadBalancer: null });
    t.same(await published.settle(service), [], 'even if its status is lost');
  },
);

t.test('a paused source is no longer said to serve, as nobody looks', async (t) => {
  const infra = cluster();
  const s = await synced(infra, controlPlane(infra, 1));
  await s.api.patch(infra, { metadata: { annotations: { 'cluster.x-k8s.io/paused': '' } } });
  await s.step(infra);
  t.same(
    ['Ready', 'Serving'].map((type) => s.condition(infra, type).status),
    ['True', 'Unknown'],
  );
  t.notOk(s.events.some(({ reason }) => reason === 'NotServing'));
});

t.test('a cluster that is being torn down reports no outage', async (t) => {
  const infra = cluster();
  const parent = { ...capiCluster(infra), metadata: { namespace: 'ns', name: 'c', finalizers: ['cluster'] } };
  const s = await synced(infra, parent, controlPlane(infra, 1));
  s.simulator.setHealth('10.0.0.1', 'faulted');
  await s.step(infra);
  t.match(s.condition(infra, 'Serving'), { status: 'False', reason: 'NoHealthyMember' });
  await s.api.delete(parent);
  await s.step(infra);
  t.match(s.condition(infra, 'Serving'), { status: 'False', reason: 'Deleting' });
});

t.test("a network load balancer keeps its subnet when the chart's list changes", async (t) => {
  const nlb = annotated(service, 'enable-features', 'nlb');
  const s = await synced(nlb, node('n1', '10.0.0.1'));
  s.deps.settings.defaultNetwork.subnets = ['sandbox-subnet-2', 'sandbox-subnet-1'];
  t.same(await s.settle(nlb), []);
  t.match(s.condition(nlb, 'Synced'), { status: 'True' }, 'its subnet is still listed');

  s.deps.settings.defaultNetwork.subnets = ['sandbox-subnet-2'];
  await s.api.create(node('n2', '10.0.0.2'));
  t.same(await s.settle(nlb), ['add-member']);
  t.match(s.condition(nlb, 'Synced'), { reason: 'InvalidNetwork', message: /stays in subnet sandbox-subnet-1/ });
  t.same(
    s.simulator.requests().filter(({ status }) => status >= 400),
    [],
  );
});

t.test('nobody is told to add a rule to our own security group, as we would remove it', async (t) => {
  const s = await synced(service, node('n1', '10.0.0.1'));
  s.simulator.configure({ quotas: { securityGroupRules: 2 } });
  await s.api.patch(service, { spec: { ports: [...s.get(service).spec.ports, { name: 'b', port: 81 }] } });
  await s.settle(service);
  const { reason, message } = s.condition(service, 'Serving');
  t.equal(reason, 'PortClosed');
  t.match(message, /lbwarden could not add, or has yet to add, an inbound rule for tcp port 81/);
});

t.test("a control plane learns nothing of another control plane's HostedCluster", async (t) => {
  const hosted = (kind, metadata, spec) => ({
    apiVersion: 'hypershift.openshift.io/v1beta1',
    kind,
    metadata: { ...metadata, annotations: { 'lbwarden.dev/sync': 'manage', ...metadata.annotations } },
    spec: { platform: { type: 'IBMCloud' }, ...spec },
  });
  const servicePublishingStrategy = { type: 'Route', route: { hostname: 'secret.example.com' } };
  const services = ['APIServer', 'OAuthServer'].map((service) => ({ service, servicePublishingStrategy }));
  const parent = hosted('HostedCluster', { namespace: 'fleet', name: 'heron' }, { services });
  const annotations = { 'hypershift.openshift.io/cluster': 'fleet/heron' };
  const messageIn = async (namespace) => {
    const plane = hosted('HostedControlPlane', { namespace, name: 'heron', annotations });
    return (await synced(plane, parent)).condition(plane, 'Synced').message;
  };
  t.match(await messageIn('fleet-heron'), 'secret.example.com');
  t.notMatch(await messageIn('other'), 'secret.example.com');
});

t.test('Serving names an inactive load balancer once, and a note names ranges that admit nobody', async (t) => {
  const ports = [80, 81].map((port) => ({ name: `p${port}`, port }));
  const ipv6 = { ...service, spec: { ...service.spec, ports, loadBalancerSourceRanges: ['2001:db8::/32'] } };
  const s = await synced(ipv6, node('n1', '10.0.0.1'));
  t.match(s.condition(ipv6, 'Synced').message, 'none of the source ranges is IPv4');
  s.simulator.setState(s.loadBalancers()[0].id, 'failed');
  await s.step(ipv6);
  t.match(s.condition(ipv6, 'Serving').message, /^Port 80 of [^.]+ is failed$/);
});

t.test('deletion', async (t) => {
  t.test('goes through its phases, and the finalizer goes last', async (t) => {
    const s = await synced(service);
    await s.api.delete(service);
    const steps = [];
    while (s.get(service)) {
      const { writes, history } = await s.step(service);
      steps.push([...writes, s.get(service) ? history.deletion : 'gone'].join(' '));
    }
    t.same(steps, [
      'DeletingLoadBalancers',
      'delete-load-balancer DeletingLoadBalancers',
      'delete-leftover Confirming',
      'gone',
    ]);
    t.same(s.loadBalancers(), []);
  });

  t.test('starts again when a late create call brings a load balancer', async (t) => {
    const empty = { loadBalancers: [], leftovers: [] };
    t.equal(nextPhase('Confirming', { ...empty, loadBalancers: [{}] }, false), 'DeletingLoadBalancers');
    t.equal(nextPhase('Confirming', { ...empty, leftovers: [{}] }, false), 'Confirming');
    t.equal(nextPhase('DeletingLoadBalancers', empty, false), 'Confirming', 'one empty search is not enough');
    t.equal(nextPhase('Confirming', empty, false), 'Done');
  });

  t.test('waits for a leftover that fails, and not for one that is refused', async (t) => {
    const s = await synced(service);
    let kind = 'unavailable';
    s.driver.removeLeftover = () => Promise.reject(new CloudError(kind, 'no', kind === 'refused' ? 409 : 503));
    await s.api.delete(service);
    await s.settle(service);
    t.equal((await s.step(service)).history.deletion, 'DeletingLeftovers');
    kind = 'refused';
    await s.settle(service);
    t.same([s.get(service), s.events.filter(({ reason }) => reason === 'Leftover').length], [undefined, 1]);
  });

  t.test('with the policy retain calls no cloud', async (t) => {
    const infra = cluster({ 'lbwarden.dev/deletion-policy': 'retain' });
    const s = await synced(infra);
    s.deps.clouds = () => t.fail('the cloud is called');
    await s.api.delete(infra);
    await s.step(infra);
    t.same([s.get(infra), s.loadBalancers().length], [undefined, 1]);
  });

  t.test('stops under a mistyped installation when the LoadBalancerSync goes first', async (t) => {
    const infra = cluster();
    infra.spec.controlPlaneEndpoint = { host: 'api.example.com', port: 6443 };
    const s = await synced(infra);
    s.deps.settings.installation = 'tset';
    await s.settle(infra);
    await s.deps.syncs.remove({ kind: infra.kind, namespace: 'ns', name: 'c' });
    await s.api.delete(infra);
    await s.settle(infra);
    await s.settle(infra);
    t.same(s.get(infra)?.metadata.finalizers, [FINALIZER]);
    s.deps.settings.installation = 'test';
    await s.settle(infra);
    await s.settle(infra);
    t.same([s.get(infra), s.loadBalancers()], [undefined, []]);
  });

  t.test("follows a deleted HostedCluster's policy though the namespace's deletion takes the record", async (t) => {
    const cases = [
      { policy: 'retain', restarts: false, left: 1 },
      { policy: 'retain', restarts: true, left: 1 },
      { policy: undefined, restarts: false, left: 0 },
    ];
    for (const { policy, restarts, left } of cases) {
      const plane = hostedControlPlane('fleet-heron', 'heron');
      plane.metadata.annotations = { 'lbwarden.dev/sync': 'manage', 'hypershift.openshift.io/cluster': 'fleet/heron' };
      const annotations = policy ? { 'lbwarden.dev/deletion-policy': policy } : {};
      const parent = { ...plane, kind: 'HostedCluster', metadata: { namespace: 'fleet', name: 'heron', annotations } };
      const s = await synced(plane, parent, ...publishedServices('fleet-heron', 'NodePort'));
      t.equal(s.loadBalancers().length, 1);
      const [sync] = s.deps.syncs.all();
      for (const object of [parent, sync, plane]) await s.api.delete(object);
      s.deps.syncs.forget(sync.metadata);
      if (restarts) s.deps.syncs = new SyncStore(s.deps.client, () => {});
      await s.settle(plane);
      await s.settle(plane);
      t.same([s.get(plane), s.loadBalancers().length], [undefined, left], `${policy}, restart: ${restarts}`);
    }
  });

  t.test('stops, and says why, under a mistyped installation', async (t) => {
    const s = await synced(service);
    s.deps.settings.installation = 'tset';
    await s.settle(service);
    await s.api.delete(service);
    t.same([await s.settle(service), await s.settle(service)], [[], []]);
    t.match(s.condition(service, 'Synced'), { reason: 'NotProven', message: /another installation/ });
    t.same(s.get(service).metadata.finalizers, [FINALIZER]);
    s.deps.settings.installation = 'test';
    await s.settle(service);
    t.same([s.get(service), s.loadBalancers()], [undefined, []]);
  });
});
