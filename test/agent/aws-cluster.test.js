import t from 'tap';
import { startMoto } from '../cloud/aws-moto.js';
import { eventually } from '../support/eventually.js';
import { upstreamCrds } from '../support/upstream.js';
import { capiCluster, capiMachine, CONTROL_PLANE, FINALIZER, OWN } from './support/objects.js';
import { world } from './support/world.js';

const moto = await startMoto(t);
// The chart sets the SDK's own switch, and Helm refuses a variable twice.
const extraEnv = Object.entries(moto.env)
  .filter(([name]) => !name.startsWith('AWS_SDK_JS_'))
  .map(([name, value]) => ({ name, value }));
const w = await world(t, {
  crds: upstreamCrds('aws', 'cluster-api'),
  values: { warnOnly: true, agent: { aws: { enabled: true }, extraEnv } },
});
const { api } = w;
const { elb } = moto;
const apiVersion = 'infrastructure.cluster.x-k8s.io/v1beta2';

function awsCluster(namespace, name, spec) {
  const subnets = moto.subnetIds.map((id, i) => ({ id, availabilityZone: moto.zones[i], isPublic: i < 2 }));
  return {
    apiVersion,
    kind: 'AWSCluster',
    metadata: { namespace, name, annotations: OWN },
    spec: {
      region: moto.region,
      network: { vpc: { id: moto.vpcId }, subnets },
      controlPlaneLoadBalancer: { loadBalancerType: 'nlb' },
      ...spec,
    },
  };
}

async function awsMachine({ metadata: { namespace, name: cluster } }, name, labels) {
  const instanceID = await moto.runInstance();
  return {
    apiVersion,
    kind: 'AWSMachine',
    metadata: { namespace, name, labels: { 'cluster.x-k8s.io/cluster-name': cluster, ...labels } },
    spec: { instanceType: 't3.large', instanceID },
    status: { instanceState: 'running' },
  };
}

const loadBalancers = async () => (await elb.describeLoadBalancers({})).LoadBalancers;
const named = async (name) => (await loadBalancers()).find(({ LoadBalancerName }) => LoadBalancerName === name);
async function listeners(name) {
  const { Listeners } = await elb.describeListeners({ LoadBalancerArn: (await named(name)).LoadBalancerArn });
  return Listeners.map(({ Port, ListenerArn, DefaultActions: [{ TargetGroupArn }] }) => ({
    Port,
    ListenerArn,
    TargetGroupArn,
  })).sort((a, b) => a.Port - b.Port);
}
async function targets(name) {
  const lines = [];
  for (const { Port, TargetGroupArn } of await listeners(name)) {
    const { TargetHealthDescriptions } = await elb.describeTargetHealth({ TargetGroupArn });
    lines.push(`${Port}: ${TargetHealthDescriptions.map(({ Target }) => Target.Id).sort()}`);
  }
  return lines;
}

await w.test('create, change, drift, restart in mid-sync, delete', async (t, ns, create) => {
  const cluster = awsCluster(ns, 'alder', {
    controlPlaneLoadBalancer: { loadBalancerType: 'nlb', healthCheckProtocol: 'HTTPS' },
    secondaryControlPlaneLoadBalancer: { name: 'alder-int', loadBalancerType: 'nlb', scheme: 'internal' },
    additionalTags: { team: 'payments' },
  });
  const [first, worker] = [await awsMachine(cluster, 'cp-0', CONTROL_PLANE), await awsMachine(cluster, 'worker')];
  await create(first, worker, cluster);
  await w.reaches(cluster, 'Synced', 'Waiting');
  await create(capiCluster(cluster));
  await eventually(async () => (await loadBalancers()).length > 0);
  await w.crashAgent();
  await w.reaches(cluster, 'Synced', 'Synced');

  const name = `${ns}-alder-apiserver`;
  const [primary, stored] = [await named(name), await api.get(cluster)];
  t.same((await loadBalancers()).map((it) => `${it.LoadBalancerName} ${it.Scheme} ${it.Type}`).sort(), [
    'alder-int internal network',
    `${name} internet-facing network`,
  ]);
  t.match(stored, {
    metadata: { finalizers: [FINALIZER] },
    spec: { controlPlaneEndpoint: { host: primary.DNSName, port: 6443 } },
    status: {
      ready: true,
      conditions: [{ type: 'Ready', status: 'True' }],
      networkStatus: { apiServerElb: { arn: primary.LoadBalancerArn }, secondaryAPIServerELB: { name: 'alder-int' } },
    },
  });
  const one = first.spec.instanceID;
  t.same([await targets(name), await targets('alder-int')], [[`6443: ${one}`], [`6443: ${one}`]]);
  const [group] = (await elb.describeTargetGroups({ LoadBalancerArn: primary.LoadBalancerArn })).TargetGroups;
  t.match(group, { TargetType: 'instance', HealthCheckProtocol: 'HTTPS', HealthCheckPath: '/readyz' });
  const [{ Tags }] = (await elb.describeTags({ ResourceArns: [primary.LoadBalancerArn] })).TagDescriptions;
  t.match(Object.fromEntries(Tags.map(({ Key, Value }) => [Key, Value])), {
    team: 'payments',
    'lbwarden.dev/mark': /^lbwarden-/,
  });

  const second = await create(await awsMachine(cluster, 'cp-1', CONTROL_PLANE));
  const two = second.spec.instanceID;
  await api.patch(cluster, {
    spec: {
      controlPlaneLoadBalancer: {
        additionalListeners: [{ port: 9345, healthCheck: { protocol: 'HTTP', port: '9000', path: '/ping' } }],
        crossZoneLoadBalancing: true,
      },
    },
  });
  await api.patchStatus(first, { instanceState: 'stopped' });
  await w.becomes(t, () => targets(name), [`6443: ${two}`, `9345: ${two}`], 'listeners and targets follow');

  await w.reaches(cluster, 'Synced', 'Synced');
  const [apiListener, extra] = await listeners(name);
  await elb.deleteListener({ ListenerArn: extra.ListenerArn });
  await elb.registerTargets({
    TargetGroupArn: apiListener.TargetGroupArn,
    Targets: [{ Id: worker.spec.instanceID, Port: 6443 }],
  });
  await w.becomes(t, () => targets(name), [`6443: ${two}`, `9345: ${two}`], 'drift is repaired');

  const third = await create(await awsMachine(cluster, 'cp-2', CONTROL_PLANE));
  const owner = await create(capiMachine(third, { finalizers: ['test.example/drain'] }));
  await eventually(async () => (await targets(name))[0].includes(third.spec.instanceID));
  await api.delete(owner);
  await w.becomes(t, () => targets(name), [`6443: ${two}`, `9345: ${two}`], 'a target leaves while its node drains');

  await w.reaches(cluster, 'Synced', 'Synced');
  await w.rest();
  const writes = async () => [
    await w.kubernetesWrites(),
    (await w.agents()[0].metrics()).match(/^lbwarden_cloud_writes_total.*/gm),
  ];
  const before = await writes();
  await w.rest();
  t.same(await writes(), before, 'no write at rest');

  await api.delete(cluster);
  for (const machine of [first, second, third, worker]) await api.delete(machine);
  await w.becomes(t, () => api.get(cluster), undefined, 'the cluster goes');
  t.same([await loadBalancers(), (await elb.describeTargetGroups({})).TargetGroups], [[], []], 'nothing is left');
});

await w.test('another type, another identity and a taken name are refused with the reason', async (t, ns, create) => {
  await elb.createLoadBalancer({ Name: 'taken', Type: 'network', Subnets: moto.subnetIds.slice(0, 2) });
  const nlb = (name) => ({ name, loadBalancerType: 'nlb' });
  const classic = await create(
    awsCluster(ns, 'classic', { controlPlaneLoadBalancer: { name: 'a', loadBalancerType: 'classic' } }),
  );
  const role = await create(
    awsCluster(ns, 'role', {
      controlPlaneLoadBalancer: nlb('b'),
      identityRef: { kind: 'AWSClusterRoleIdentity', name: 'x' },
    }),
  );
  const taken = await create(awsCluster(ns, 'taken', { controlPlaneLoadBalancer: nlb('taken') }));
  t.match((await w.reaches(classic, 'Synced', 'InvalidSpec')).message, 'nlb');
  t.match((await w.reaches(role, 'Synced', 'InvalidSpec')).message, 'identityRef');
  await w.reaches(taken, 'Synced', 'Conflict');
  t.equal((await loadBalancers()).length, 1);
});
