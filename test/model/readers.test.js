import fc from 'fast-check';
import t from 'tap';
import { awsSubnetIds } from '../../src/model/aws-cluster.ts';
import { awsLoadBalancerName } from '../../src/model/aws-name.ts';
import { impliedLoadBalancers } from '../../src/model/implied.ts';
import { IBM_SERVICE_PREFIX } from '../../src/model/names.ts';
import { parseProviderId, powerVsRegion } from '../../src/model/provider-id.ts';
import { read } from '../../src/model/read.ts';
import { parseSelector } from '../../src/model/selector.ts';
import { readServiceOptions } from '../../src/model/service-options.ts';
import * as make from '../rules/objects.js';

const { flat, union, network, single, lb, withStatus } = make;
const implied = (object) =>
  impliedLoadBalancers(read(object), 6443).map(
    ({ name, listeners }) => `${name} ${listeners.map(({ port, pool }) => `${port}>${pool}`)}`,
  );

t.test("load balancers get the provider's names", async (t) => {
  t.same(implied(flat(undefined)), ['demo-loadbalancer 6443>demo-loadbalancer-pool-6443']);
  t.same(implied(flat([lb('a', [{ port: 22 }]), {}])), [
    'a 6443>a-pool-6443,22>additional-pool-22',
    'demo-loadbalancer-1 6443>demo-loadbalancer-1-pool-6443',
  ]);
  t.match(implied(union([{}, { public: false }])), [/^demo-loadbalancer-public /, /^demo-loadbalancer-private-1 /]);
  t.match(implied(union(undefined, { name: 'a'.repeat(60) })), [/^a{43}-loadbalancer-public /]);
  t.same(implied(network([{ public: false }])), ['demo-lb-private 6443>demo-lbpool']);
  t.same(implied(network([lb('a', [{ port: 22 }])])), ['a 22>undefined']);
  t.same(implied(single([lb('a', [{ port: 22 }])])), ['a 6443>a-pool']);
});

t.test('shape goes by content, and mode by annotations', async (t) => {
  t.match(read(make.inVersion(flat([]), 'v1beta3')), { shape: 'powervs-flat', mode: 'observe' });
  t.match(read(union([], make.MANAGE)), { shape: 'powervs-union', mode: 'manage' });
  t.match(read(union([], make.MANAGE, { topology: 'VirtualIP' })), { mode: 'none' });
  t.match(read(single([], make.OWN, { network: {} })), { shape: 'vpc-network', mode: 'own' });
  t.match(read(single([], make.EXTERNAL)), { shape: 'vpc-single', mode: 'none' });
});

t.test('status reads alike in every shape', async (t) => {
  const entry = { id: 'lb-1', state: 'active', hostname: 'h' };
  const [vpc, subnet, group] = [{ id: 'vpc-1' }, { id: 'subnet-1' }, { id: 'group-1' }];
  const objects = [
    withStatus(flat([]), {
      ready: true,
      loadBalancers: { a: entry },
      vpc,
      vpcSubnet: { a: subnet },
      resourceGroupID: group,
    }),
    withStatus(union([]), {
      initialization: { provisioned: true },
      loadBalancers: [entry],
      vpc,
      vpcSubnets: [subnet],
      resourceGroup: group,
    }),
    withStatus(network([]), {
      ready: true,
      network: { loadBalancers: { 'lb-1': entry }, vpc, controlPlaneSubnets: { a: subnet } },
      resourceGroup: group,
    }),
    withStatus(single([]), {
      ready: true,
      vpcEndpoint: { loadBalancerIPID: 'lb-1', address: 'h' },
      controlPlaneLoadBalancerState: 'active',
      vpc,
      subnet,
      resourceGroup: group,
    }),
  ];
  for (const { shape, status } of objects.map(read)) {
    t.match(
      status,
      { ready: true, loadBalancers: [entry], vpcId: 'vpc-1', subnetIds: ['subnet-1'], resourceGroupId: 'group-1' },
      shape,
    );
  }
});

t.test("a Node's heartbeat changes nothing that we read", async (t) => {
  const at = (time) =>
    withStatus(make.node('a', { resourceVersion: time, annotations: { ttl: time } }), {
      conditions: [{ type: 'Ready', status: 'True', lastHeartbeatTime: time }],
    });
  t.strictSame(read(at('1')), read(at('2')));
  t.equal(read(at('1')).ready, true);
});

t.test("AWS names and subnets are the provider's", async (t) => {
  const nameOf = (block, ...rest) => awsLoadBalancerName(read(make.aws(block)).primary, ...rest);
  t.equal(nameOf({}, 'shop', 'a.b'), 'shop-a-b-apiserver');
  t.equal(nameOf({ loadBalancerType: 'classic' }, 'shop', 'a'), 'a-apiserver');
  t.equal(nameOf({}, 'platform-team', 'payments-prod-eu'), '7lgfsml41dqvwb662b9nrrvsq81w-k8s');

  const subnet = (id, availabilityZone, isPublic, zoneType) => ({
    id: 'nickname',
    resourceID: id,
    availabilityZone,
    isPublic,
    zoneType,
  });
  const subnets = [
    subnet('1', 'a', true),
    subnet('2', 'a', true),
    subnet('3', 'a', false),
    subnet('4', 'b', true, 'local-zone'),
  ];
  const idsOf = (scheme, listed) => {
    const cluster = read(make.aws({ scheme }, {}, { network: { subnets: listed } }));
    return awsSubnetIds(cluster, cluster.primary);
  };
  t.same(
    [idsOf('internet-facing', subnets), idsOf('internal', subnets), idsOf('internal', subnets.slice(1, 2))],
    [['1'], ['3'], ['2']],
  );
});

t.test('provider IDs', async (t) => {
  const forms = {
    'ibmpowervs://demo/demo-0': 'powervs-v1',
    [make.POWERVS_ID]: 'powervs-v2',
    'ibmvpc://demo/demo-0': 'vpc-v1',
    [make.VPC_ID]: 'vpc-v2',
    'ibm://account///cluster/kube-cluster-worker': 'managed',
    'aws:////i-07b3e9d1': 'aws',
    'aws:///eu-west-1a/fargate-10.0.0.1': 'fargate',
    'IBM://account///cluster/instance': 'malformed',
    'ibm://account/us-south//cluster/instance': 'malformed',
    'ibmvpc://demo/demo-0/': 'malformed',
    'eks-hybrid:///eu-west-1/demo/node': 'foreign',
  };
  for (const [id, form] of Object.entries(forms)) t.equal(parseProviderId(id).form, form, id);
  t.same(['dal10', 'eu-de-1', 'us-south'].map(powerVsRegion), ['dal', 'eu-de', 'us-south']);
});

t.test('the small readers take any input', async (t) => {
  const text = fc.string({
    unit: fc.constantFrom(
      'ibm',
      'ibmpowervs',
      'ibmvpc',
      'aws',
      '://',
      '/',
      'i-',
      'a',
      '1',
      ',',
      '=',
      ' ',
      '\n',
      '__proto__',
    ),
  });
  const property = fc.property(text, fc.jsonValue(), (value, json) => {
    for (const selector of [json, { matchLabels: json }, { matchExpressions: [{ key: value, values: json }] }])
      parseSelector(selector);
    const keys = [value, 'vpc-node-selector', 'vpc-member-quota', 'vpc-subnets'];
    const { memberQuota, subnets } = readServiceOptions(
      Object.fromEntries(keys.map((key) => [IBM_SERVICE_PREFIX + key, value])),
    );
    const { form, ...parts } = parseProviderId(value);
    const isWhole =
      form === 'malformed' || Object.values(parts).every((part) => value.includes(part) && !part.includes('/'));
    return isWhole && !(memberQuota < 0) && !subnets.includes('') && read(json) === undefined;
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 3, numRuns: 10_000 }));
});
