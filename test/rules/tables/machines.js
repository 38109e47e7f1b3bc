import {
  cluster,
  flat,
  infraMachine,
  lb,
  machine,
  MANAGE,
  network,
  node,
  OWN,
  POWERVS_ID,
  single,
  template,
  union,
  VPC_ID,
  vpcLb,
  withMetadata,
} from '../objects.js';
import { allow, deny, warn } from './row.js';

const powerVs = (providerID, metadata) => infraMachine('IBMPowerVSMachine', { providerID }, metadata);
const vpc = (providerID) => infraMachine('IBMVPCMachine', { providerID });
const ec2 = (providerID, instanceID) => infraMachine('AWSMachine', { providerID, instanceID });
const under = (providerIdFormat, object) => ({ settings: { providerIdFormat }, object });
const V1 = 'ibmpowervs://demo/demo-0';
const MANAGED = 'ibm://3f9c1e7a///cq7m2d4w0abc8e1fgh30/kube-cq7m2d4w0abc8e1fgh30-mgmt-default-00000217';
const OTHER_ID = POWERVS_ID.replace('bf0f', 'aaaa');
const FIELD = 'spec.providerID';

const providerIds = [
  allow('VPC v2', vpc(VPC_ID)),
  allow('an AWS ID', ec2('aws:///eu-west-1a/i-07b3e9d14c6a2f850')),
  deny('provider-id-malformed', FIELD, 'collapsed slashes', vpc(VPC_ID.replace('///', '/'))),
  deny('provider-id-malformed', FIELD, 'a trailing newline', vpc(`${VPC_ID}\n`)),
  deny('provider-id-malformed', FIELD, "the other family's", powerVs(VPC_ID)),
  deny('provider-id-malformed', FIELD, 'a bare instance on AWS', ec2('i-07b3e9d14c6a2f850')),
  warn('provider-id-malformed', FIELD, 'what the AWS provider can still parse', ec2('aws://eu-west-1a/i-07b3e9d1')),
  deny(['provider-id-malformed', 'provider-id-changed'], FIELD, 'one bad ID for another', {
    old: vpc('ibm://a'),
    object: vpc('ibm://b'),
  }),
  warn('provider-id-malformed', FIELD, 'on a Node', node('ibmpowervs://a/b/c')),
  allow("another provider's Node", node('kind://docker/kind/kind-control-plane')),
  warn('provider-id-format', FIELD, 'v1 on a Node', node(V1)),
  deny('provider-id-format', FIELD, 'v2 under v1', under('v1', powerVs(POWERVS_ID))),
  allow('v1 under v1', under('v1', powerVs(V1))),
  allow('v1 under any', under('any', powerVs(V1))),
  allow('a managed worker under v1', under('v1', node(MANAGED))),
  deny('provider-id-format', FIELD, 'v1 on a Machine', machine('IBMPowerVSMachine', V1)),
  warn('provider-id-format', FIELD, 'Cluster API copies an old ID', {
    given: [powerVs(V1)],
    old: machine('IBMPowerVSMachine'),
    object: machine('IBMPowerVSMachine', V1),
  }),
  allow('a Machine that is moved', {
    given: [cluster('IBMPowerVSCluster', { paused: true })],
    object: machine('IBMPowerVSMachine', V1),
  }),
  deny(
    ['provider-id-format', 'provider-id-in-template'],
    'template.spec.providerID',
    'v1 in a Template',
    template(powerVs(V1)),
  ),
  warn(
    'provider-id-suspect',
    FIELD,
    'an empty workspace',
    powerVs('ibmpowervs://dal/dal10//bf0f636e-6807-45be-8de5-6b29cf138193'),
  ),
  warn('provider-id-suspect', FIELD, 'the VPC region', powerVs(POWERVS_ID.replace('//dal/', '//us-south/'))),
  warn('provider-id-suspect', FIELD, 'another cluster', vpc(VPC_ID.replace('demo', 'other'))),
  warn('provider-id-suspect', FIELD, 'another instance', ec2('aws:///eu-west-1a/i-1', 'i-2')),
  warn('provider-id-changed', FIELD, 'a recreated instance', { old: powerVs(POWERVS_ID), object: powerVs(OTHER_ID) }),
  allow('all three agree', {
    audit: true,
    given: [powerVs(POWERVS_ID), node(POWERVS_ID)],
    object: machine('IBMPowerVSMachine', POWERVS_ID),
  }),
  deny('provider-id-mismatch', FIELD, 'the infrastructure machine differs', {
    audit: true,
    given: [powerVs(OTHER_ID)],
    object: machine('IBMPowerVSMachine', POWERVS_ID),
  }),
  deny('provider-id-mismatch', FIELD, 'the Node differs', {
    audit: true,
    given: [node(V1)],
    object: machine('IBMPowerVSMachine', POWERVS_ID),
  }),
  allow("another cluster's Node of that name", {
    audit: true,
    given: [node(V1, { annotations: { 'cluster.x-k8s.io/cluster-name': 'other' } })],
    object: machine('IBMPowerVSMachine', POWERVS_ID),
  }),
  deny('provider-id-duplicate', FIELD, 'one ID twice', {
    audit: true,
    given: [powerVs(POWERVS_ID, { namespace: 'secret', name: 'rival' })],
    object: powerVs(POWERVS_ID),
  }),
];

const member = (pool, rest) => ({ loadBalancer: { name: 'api' }, pool: { name: pool }, port: 6443, ...rest });
const members = (...loadBalancerPoolMembers) =>
  infraMachine('IBMVPCMachine', { loadBalancerPoolMembers, providerID: VPC_ID });
const SUBNET = { primaryNetworkInterface: { subnet: 'a' } };
const controlPlane = infraMachine('IBMVPCMachine', SUBNET, {
  labels: { 'cluster.x-k8s.io/control-plane-name': 'demo' },
});
const NETWORK = network([lb('api')]);

const memberships = [
  allow('the generated pool', { given: [NETWORK], object: members(member('demo-lbpool')) }),
  allow("the single shape's pool", { given: [single([lb('api')])], object: members(member('api-pool')) }),
  allow('a load balancer outside the spec', {
    given: [NETWORK],
    object: members(member('any', { loadBalancer: { name: 'ingress' } })),
  }),
  deny('pool-member-invalid', '.port', 'port 0', members(member('a', { port: 0 }))),
  deny('pool-member-invalid', '.weight', 'weight 101', members(member('a', { weight: 101 }))),
  deny('pool-member-invalid', '.pool', 'no pool', members(member(undefined))),
  warn('pool-member-duplicate', '[1]', 'twice', members(member('a'), member('a'))),
  deny('pool-member-missing', 'PoolMembers', 'a control plane machine without a pool', {
    given: [NETWORK],
    object: controlPlane,
  }),
  warn('pool-member-missing', 'PoolMembers', 'a controller adds the label', {
    given: [NETWORK],
    old: infraMachine('IBMVPCMachine', SUBNET),
    object: controlPlane,
  }),
  allow('without its cluster', controlPlane),
  allow('the single shape finds the pool', { given: [single([lb('api')])], object: controlPlane }),
  allow('an owned load balancer with one pool', { given: [network([lb('api')], OWN)], object: controlPlane }),
  warn('pool-member-missing', 'PoolMembers', 'an owned one with two', {
    given: [network([vpcLb('api', [{ port: 22 }])], OWN)],
    object: controlPlane,
  }),
  warn('pool-member-removed', 'PoolMembers', 'the provider removes nothing', {
    old: members(member('a')),
    object: members(),
  }),
  allow('our agent removes it', {
    given: [network([lb('api')], MANAGE)],
    old: members(member('demo-lbpool')),
    object: members(),
  }),
  warn('machine-subnet-missing', '.subnet', 'the stock Template on an owned cluster', {
    given: [single([lb('api')], OWN)],
    object: members(),
  }),
];

const byId = { serviceInstance: { id: 'ws-1' }, network: { id: 'net-1' } };
const onOwned = (infra, spec) => ({ given: [infra], object: infraMachine('IBMPowerVSMachine', spec) });
const WORKSPACE = 'machine-workspace-missing';

const ownedClusters = [
  warn(WORKSPACE, 'spec.serviceInstance', "the cluster's id alone", onOwned(flat([lb('api')], OWN, byId))),
  allow('the id in both places', onOwned(flat([lb('api')], OWN, byId), { serviceInstanceID: 'ws-1' })),
  allow("the cluster's workspace by name", onOwned(flat([lb('api')], OWN, { network: byId.network }))),
  allow('the provider manages the cluster', onOwned(flat([lb('api')], {}, byId))),
  warn(WORKSPACE, 'spec.network', 'no network id on either', onOwned(union([lb('api')], OWN))),
  warn(WORKSPACE, 'spec.template.spec.serviceInstance', 'a template of the cluster', {
    given: [flat([lb('api')], OWN, byId)],
    object: withMetadata(template(infraMachine('IBMPowerVSMachine')), infraMachine('IBMPowerVSMachine').metadata),
  }),
  warn('api-pool-ambiguous', '.backendPools', 'an ingress pool beside running API servers', {
    given: [controlPlane],
    old: network([vpcLb('api')], OWN),
    object: network([vpcLb('api', [{ port: 443 }])], OWN),
  }),
];

export default [...providerIds, ...memberships, ...ownedClusters];
