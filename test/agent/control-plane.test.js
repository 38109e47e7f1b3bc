import t from 'tap';
import { eventually } from '../support/eventually.js';
import { upstreamCrds } from '../support/upstream.js';
import { FINALIZER, MANAGE, node } from './support/objects.js';
import { conditionOf, world } from './support/world.js';

const w = await world(t, { crds: upstreamCrds('hypershift'), values: { agent: { externalDns: { enabled: true } } } });
const { api, cloud } = w;
const ENTRIES = {
  APIServer: { name: 'kube-apiserver', host: 'api', port: 2040, targetPort: 'client', app: 'kube-apiserver' },
  OAuthServer: { name: 'oauth-openshift', host: 'oauth', port: 6443, targetPort: 6443, app: 'oauth-openshift' },
  Konnectivity: { name: 'konnectivity-server', host: 'tunnel', port: 8091, targetPort: 8091, app: 'kube-apiserver' },
  Ignition: { name: 'ignition-server', host: 'ignition', port: 443, targetPort: 9090, app: 'ignition-server' },
};
const strategies = (strategy) =>
  Object.entries(ENTRIES).map(([service, entry]) => ({ service, servicePublishingStrategy: strategy(entry) }));
const routes = (domain) => strategies(({ host }) => ({ type: 'Route', route: { hostname: `${host}.${domain}` } }));
const common = {
  platform: { type: 'IBMCloud' },
  pullSecret: { name: 'pull' },
  etcd: { managementType: 'Managed', managed: { storage: { type: 'PersistentVolume' } } },
  networking: { apiServer: { advertiseAddress: '172.20.0.1', port: 2040 } },
};
const IMAGE = 'registry.example.com/ocp-release:4.21.5-x86_64';

const controlPlane = (namespace, services, annotations) => ({
  apiVersion: 'hypershift.openshift.io/v1beta1',
  kind: 'HostedControlPlane',
  metadata: { namespace, name: 'heron', annotations },
  spec: {
    ...common,
    services,
    releaseImage: IMAGE,
    infraID: 'x1',
    issuerURL: 'https://kubernetes.default.svc',
    dns: { baseDomain: 'example.com' },
    sshKey: {},
  },
});
const published = (namespace, type) =>
  Object.values(ENTRIES).map(({ name, port, targetPort, app }) => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace, name, labels: { app } },
    spec: { type, selector: { app }, ports: [{ port, targetPort }] },
  }));
const list = (apiVersion, kind, namespace) => api.list({ apiVersion, kind, metadata: { namespace } });
const nodePorts = async (namespace) =>
  Object.fromEntries(
    (await list('v1', 'Service', namespace)).map(({ metadata, spec }) => [metadata.name, spec.ports[0].nodePort]),
  );
const policies = (namespace) => list('networking.k8s.io/v1', 'NetworkPolicy', namespace);
const synced = async (source) => (
  await w.reaches(source, 'Synced', 'Synced'),
  (await w.sync(source)).status.loadBalancers[0].name
);
const routing = async (name) =>
  (await cloud.listener(name, 443)).policies.map(({ rules, pool }) => `${rules[0].value} ${pool}`).sort();

await api.create(node('n1', '10.1.0.1'));

await w.test('born with Route: create, change, drift, restart in mid-sync, pause, delete', async (t, ns, create) => {
  const writes = await cloud.countWrites();
  await create(...published(ns, 'ClusterIP'));
  const heron = await create(controlPlane(ns, routes('Heron.example.com'), MANAGE));
  await eventually(async () => (await writes()) >= 2);
  await w.crashAgent();
  const name = await synced(heron);
  const [lb, ports] = [await cloud.find(name), await nodePorts(ns)];
  t.match(lb.listeners, {
    length: 1,
    0: { port: 443, protocol: 'tcp', default_pool: 'kube-apiserver', idle_connection_timeout: 600 },
  });
  const expected = Object.values(ENTRIES)
    .map(({ host, name }) => `${host}.heron.example.com ${name}`)
    .sort();
  t.same(await routing(name), expected);
  for (const { name: pool } of Object.values(ENTRIES))
    t.same(await cloud.members(name, pool), [`10.1.0.1:${ports[`lbwarden-${pool}`]}`]);
  t.equal(await writes(), 5, 'one create and a policy for each host name');
  t.match((await w.sync(heron)).status.dnsRecords, {
    length: 4,
    0: { name: 'api.heron.example.com', type: 'CNAME', value: lb.hostname },
  });
  const stored = await api.get(heron);
  t.same(stored.metadata.finalizers, [FINALIZER]);
  t.match(conditionOf(stored.status.conditions, 'LoadBalancersActive'), { status: 'True' });

  const nodePortService = await api.get({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace: ns, name: 'lbwarden-kube-apiserver' },
  });
  t.match(nodePortService, {
    metadata: { ownerReferences: [{ uid: stored.metadata.uid }] },
    spec: { selector: { app: 'kube-apiserver' }, ports: [{ targetPort: 'client' }] },
  });
  t.notOk(nodePortService.metadata.labels.app, 'monitoring does not find the node port Service');
  t.same(
    (await policies(ns))[0].spec.ingress[0].ports.map(({ port }) => port),
    ['client', 6443, 8091, 9090],
  );
  await w.rest();
  const kubernetesWrites = await w.kubernetesWrites();
  await w.rest();
  t.equal(await w.kubernetesWrites(), kubernetesWrites, 'no Kubernetes write at rest');

  await api.patch(nodePortService, { spec: { selector: { app: 'wrong', extra: 'x' } } });
  const [listener] = lb.listeners;
  await cloud.write('DELETE', `/load_balancers/${lb.id}/listeners/${listener.id}/policies/${listener.policies[1].id}`);
  await w.becomes(t, () => routing(name), expected, 'a policy deleted by hand comes back');
  await w.becomes(
    t,
    async () => (await api.get(nodePortService)).spec.selector,
    { app: 'kube-apiserver' },
    'and the selector',
  );
  t.same(await nodePorts(ns), ports);

  const inbound = async () =>
    (await cloud.find(name)).security_groups[0].rules.filter((it) => it.direction === 'inbound').map((it) => it.remote);
  await api.patch(heron, { spec: { pausedUntil: 'true' } });
  await w.reaches(heron, 'Synced', 'Paused');
  await api.patch(heron, {
    spec: {
      services: routes('egret.example.com'),
      networking: { apiServer: { allowedCIDRBlocks: ['198.51.100.0/24'] } },
    },
  });
  await w.rest();
  t.same(await inbound(), ['0.0.0.0/0'], 'nothing changes while paused');
  await api.patch(heron, { spec: { pausedUntil: `${new Date(Date.now() + 1500).toISOString().slice(0, 19)}Z` } });
  await w.becomes(t, inbound, ['198.51.100.0/24'], 'allowedCIDRBlocks is enforced once the pause ends');
  await w.becomes(
    t,
    () => routing(name),
    expected.map((line) => line.replace('heron', 'egret')),
    'the policies follow',
  );

  await api.delete(heron);
  await w.becomes(t, () => api.get(heron), undefined, 'the control plane goes');
  const left = await cloud.state();
  t.same([left.load_balancers, left.security_groups.filter((it) => !it.is_default), await policies(ns)], [[], [], []]);
  t.equal(Object.keys(await nodePorts(ns)).length, 4, 'and our NodePort Services');
});

await w.test('a migration from NodePort to Route changes no node port', async (t, ns, create) => {
  const inner = `${ns}-heron`;
  await api.createNamespace(inner, { 'hypershift.openshift.io/hosted-control-plane': 'true' });
  const old = strategies(() => ({ type: 'NodePort', nodePort: { address: 'nodes.example.com' } }));
  const hostedCluster = {
    apiVersion: 'hypershift.openshift.io/v1beta1',
    kind: 'HostedCluster',
    metadata: { namespace: ns, name: 'heron', annotations: MANAGE },
    spec: { ...common, services: old, release: { image: IMAGE } },
  };
  const heron = controlPlane(inner, old, { 'hypershift.openshift.io/cluster': `${ns}/heron` });
  const services = published(inner, 'NodePort');
  await create(hostedCluster, heron, ...services);
  const before = await nodePorts(inner);
  t.match((await w.reaches(heron, 'Synced', 'InvalidSpec')).message, /Route/);

  // The user edits the HostedCluster, the operator copies it, and an old one then writes ClusterIP.
  for (const object of [hostedCluster, heron])
    await api.patch(object, { spec: { services: routes('heron.example.com') } });
  for (const service of services) await api.patch(service, { spec: { type: 'ClusterIP' } });
  const name = await synced(heron);
  t.same(await nodePorts(inner), before, 'the same Services on the same ports, and none of ours');
  for (const [pool, port] of Object.entries(before)) t.same(await cloud.members(name, pool), [`10.1.0.1:${port}`]);
  t.same(await policies(inner), []);

  await api.patch(hostedCluster, { metadata: { annotations: { 'lbwarden.dev/sync': null } } });
  await w.becomes(
    t,
    async () => (await api.get(heron)).metadata.finalizers,
    undefined,
    'removing the switch releases it',
  );
  t.ok(await cloud.find(name));
});

const DNS_ENDPOINT_CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'dnsendpoints.externaldns.k8s.io', annotations: { 'api-approved.kubernetes.io': 'unapproved' } },
  spec: {
    group: 'externaldns.k8s.io',
    scope: 'Namespaced',
    names: { kind: 'DNSEndpoint', plural: 'dnsendpoints' },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

await w.test(
  'with its future host names, a private control plane serves before the switch to Route',
  async (t, ns, create) => {
    const inner = `${ns}-heron`;
    await api.createNamespace(inner, { 'hypershift.openshift.io/hosted-control-plane': 'true' });
    await w.kubectl(['apply', '-f', '-'], JSON.stringify(DNS_ENDPOINT_CRD));
    const rules = [
      { direction: 'inbound', protocol: 'tcp', port_min: 443, port_max: 443, remote: { cidr_block: '10.8.0.0/16' } },
    ];
    await w.simulator('POST', '/sim/security_groups', { name: 'hosted-clients', rules });
    const hosts = Object.entries(ENTRIES).map(([service, { host }]) => [service, `${host}.heron.example.com`]);
    const ibm = 'service.kubernetes.io/ibm-load-balancer-cloud-provider-';
    const annotations = {
      ...MANAGE,
      'lbwarden.dev/hostnames': hosts.map((pair) => pair.join('=')).join(),
      'lbwarden.dev/deletion-policy': 'retain',
      [`${ibm}ip-type`]: 'private',
      [`${ibm}vpc-subnets`]: 'sandbox-subnet-3',
      [`${ibm}vpc-security-group`]: 'hosted-clients',
    };
    const old = strategies(() => ({ type: 'NodePort', nodePort: { address: 'nodes.example.com' } }));
    const hostedCluster = {
      apiVersion: 'hypershift.openshift.io/v1beta1',
      kind: 'HostedCluster',
      metadata: { namespace: ns, name: 'heron', annotations },
      spec: { ...common, services: old, release: { image: IMAGE } },
    };
    const heron = controlPlane(inner, old, { 'hypershift.openshift.io/cluster': `${ns}/heron` });
    await create(hostedCluster, heron, ...published(inner, 'NodePort'));
    await w.reaches(heron, 'Serving', 'Serving');
    const name = await synced(heron);
    const [lb, ports] = [await cloud.find(name), await nodePorts(inner)];
    t.match(lb, { is_public: false, subnets: ['sandbox-subnet-3'] });
    const records = async () => (await list('externaldns.k8s.io/v1alpha1', 'DNSEndpoint', inner))[0]?.spec.endpoints;
    const expected = hosts.map(([, dnsName]) => ({ dnsName, recordType: 'CNAME', targets: [lb.hostname] }));
    await w.becomes(t, records, expected, 'external-dns is given the records');

    await w.simulator('DELETE', '/sim/traffic');
    const writes = await cloud.countWrites();
    for (const object of [hostedCluster, heron])
      await api.patch(object, { spec: { services: routes('heron.example.com') } });
    await api.patch(hostedCluster, { metadata: { annotations: { 'lbwarden.dev/hostnames': null } } });
    await w.rest();
    const paths = async () =>
      (await w.simulator('GET', '/sim/traffic'))
        .filter((it) => it.name === name)
        .map((it) => [it.source_ranges, it.seconds_not_serving]);
    const served = Array(5).fill([['10.8.0.0/16'], 0]);
    t.same(
      [await writes(), await paths(), await nodePorts(inner), await records()],
      [0, served, ports, expected],
      'no gap',
    );

    // With the switch on the control plane too, it outlives its HostedCluster.
    await api.patch(heron, { metadata: { annotations: MANAGE } });
    await w.rest();
    await api.delete(hostedCluster);
    t.match((await w.reaches(heron, 'Synced', 'InvalidSpec')).message, /HostedCluster heron/);
    await api.delete(heron);
    await w.becomes(t, () => api.get(heron), undefined, 'the control plane goes');
    t.same(await paths(), served, "the HostedCluster's groups and its deletion policy still hold");
  },
);
