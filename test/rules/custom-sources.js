// One public object of every kind and shape that custom rules cover, with a private twin where the kind can have one.
import * as make from './objects.js';

const PRIVATE = { public: false };
const OUR_CLASS = { loadBalancerClass: 'lbwarden.dev/ibm-vpc' };

const service = (options, spec) =>
  make.object('v1', 'Service', { type: 'LoadBalancer', ports: [{ port: 443 }], ...spec }, make.ibmOptions(options));
const aws = (block) =>
  make.object('infrastructure.cluster.x-k8s.io/v1beta2', 'AWSCluster', {
    region: 'eu-west-1',
    controlPlaneLoadBalancer: { loadBalancerType: 'nlb', ...block },
  });

/** Each entry: the public object, the field that a finding points at, and the private twin. */
export const SOURCES = {
  // The provider needs a public load balancer for a PowerVS cluster, so only one that lbwarden owns can be private.
  'PowerVS, flat': [
    make.flat([make.lb('a')]),
    'spec.loadBalancers[0]',
    make.flat([make.lb('a', undefined, PRIVATE)], make.OWN),
  ],
  'PowerVS, union': [
    make.union([make.lb('a')]),
    'spec.loadBalancers[0].provision',
    make.union([make.lb('a', undefined, PRIVATE)], make.OWN),
  ],
  'VPC, network': [
    make.network([make.vpcLb('a')]),
    'spec.network.loadBalancers[0]',
    make.network([make.vpcLb('a', [], PRIVATE)]),
  ],
  // The provider builds a public one whatever the spec says, so only a cluster that lbwarden owns can be private.
  'VPC, single': [
    make.single([{ name: 'a' }]),
    'spec.controlPlaneLoadBalancer',
    make.single([{ name: 'a', ...PRIVATE }], make.OWN),
  ],
  AWSCluster: [aws(), 'spec.controlPlaneLoadBalancer', aws({ scheme: 'internal' })],
  'Service of our class': [service({}, OUR_CLASS), 'spec.type', service({ 'ip-type': 'private' }, OUR_CLASS)],
  "Service of IBM's controller": [service({}), 'spec.type', service({ 'ip-type': 'private' })],
  HostedControlPlane: [make.controlPlane({}, make.MANAGE), 'spec.services[0]'],
  HostedCluster: [make.hosted({}, make.MANAGE), 'spec.services[0]'],
};

export const PRIVATE_IN_PROD = {
  id: 'private-in-prod',
  for: 'loadBalancer',
  namespace: 'prod-*',
  require: '!loadBalancer.public',
  message: 'Load balancers in production must be private',
};
