// Valid objects of every kind and shape, for a case to break in one place.
const INFRASTRUCTURE = 'infrastructure.cluster.x-k8s.io';
export const MANAGE = { annotations: { 'lbwarden.dev/sync': 'manage' } };
export const OWN = { annotations: { 'cluster.x-k8s.io/managed-by': 'lbwarden' } };
export const EXTERNAL = { annotations: { 'cluster.x-k8s.io/managed-by': 'external' } };
export const PUBLISHED = { controlPlaneEndpoint: { host: '1a2b3c4d-us-south.lb.appdomain.cloud', port: 6443 } };
export const POWERVS_ID =
  'ibmpowervs://dal/dal10/b55d9153-40d0-47d1-8a47-18f38e13b49d/bf0f636e-6807-45be-8de5-6b29cf138193';
export const VPC_ID = 'ibm://3f9c1e7a5b2d4c6e8a0b1d2f3e4c5a6b///demo/0717_5d1c8e42-7b3a-4f60-9c15-2e8a6b4d0f73';
const IN_DEMO = { 'cluster.x-k8s.io/cluster-name': 'demo' };

export const object = (apiVersion, kind, spec, metadata) => ({
  apiVersion,
  kind,
  metadata: { name: 'demo', ...metadata },
  spec,
});
export const withStatus = (it, status) => ({ ...it, status });
export const inVersion = (it, version) => ({ ...it, apiVersion: it.apiVersion.replace(/v1.*/, version) });
export const template = ({ apiVersion, kind, spec, metadata: { annotations } }) =>
  object(apiVersion, `${kind}Template`, { template: { metadata: { annotations }, spec } });

export function flat(loadBalancers, metadata = {}, spec = {}) {
  const annotations = { 'powervs.cluster.x-k8s.io/create-infra': 'true', ...metadata.annotations };
  const network = {
    vpc: { name: 'net', region: 'us-south' },
    vpcSubnets: [{ name: 'a' }],
    serviceInstance: { name: 'ws' },
  };
  return object(
    `${INFRASTRUCTURE}/v1beta2`,
    'IBMPowerVSCluster',
    { ...network, loadBalancers, ...spec },
    { ...metadata, annotations },
  );
}

/** Takes entries in the flat shape, so that one case can run in all shapes. */
export function union(entries, metadata, spec) {
  const loadBalancers = entries?.map(({ id, public: isPublic, ...provision }) =>
    id
      ? { type: 'Reference', reference: { id } }
      : { type: 'Provision', provision: { ...provision, ...(isPublic === false && { type: 'Private' }) } },
  );
  const network = {
    vpc: { type: 'Reference', reference: { name: 'net' }, region: 'us-south' },
    subnets: [{ type: 'Reference', reference: { name: 'a' } }],
    workspace: { type: 'Reference', reference: { id: 'ws-1' } },
  };
  return object(
    `${INFRASTRUCTURE}/v1beta3`,
    'IBMPowerVSCluster',
    { topology: 'LoadBalancer', ...network, loadBalancers, ...spec },
    metadata,
  );
}

export function network(loadBalancers, metadata, spec) {
  const block = { vpc: { name: 'net' }, controlPlaneSubnets: [{ name: 'a' }], loadBalancers };
  const base = { region: 'us-south', controlPlaneLoadBalancer: { name: 'api' }, network: block };
  return object(`${INFRASTRUCTURE}/v1beta2`, 'IBMVPCCluster', { ...base, ...spec }, metadata);
}

export function single([controlPlaneLoadBalancer], metadata, spec) {
  const base = { region: 'us-south', zone: 'us-south-1', vpc: 'net', controlPlaneLoadBalancer };
  return object(`${INFRASTRUCTURE}/v1beta2`, 'IBMVPCCluster', { ...base, ...spec }, metadata);
}

export const lb = (name, additionalListeners, rest) => ({ name, additionalListeners, ...rest });
export const pool = (name, rest, monitor) => ({
  name,
  algorithm: 'round_robin',
  protocol: 'tcp',
  healthMonitor: { type: 'tcp', delay: 5, timeout: 2, retries: 2, ...monitor },
  ...rest,
});

/** A VPC entry with the API listener, and a pool for each listener. */
export function vpcLb(name, listeners = [], rest = {}) {
  const all = [{ port: 6443 }, ...listeners].map((it) => ({ defaultPoolName: `p${it.port}`, ...it }));
  return lb(name, all, { backendPools: all.map(({ port }) => pool(`p${port}`)), ...rest });
}

export const cluster = (kind, spec) =>
  object('cluster.x-k8s.io/v1beta2', 'Cluster', {
    infrastructureRef: { apiGroup: INFRASTRUCTURE, kind, name: 'demo' },
    ...spec,
  });

export const infraMachine = (kind, spec = {}, { labels, ...metadata } = {}) =>
  object(`${INFRASTRUCTURE}/v1beta2`, kind, spec, { name: 'demo-0', labels: { ...IN_DEMO, ...labels }, ...metadata });

export const machine = (kind, providerID, name = 'demo-0') =>
  object(
    'cluster.x-k8s.io/v1beta2',
    'Machine',
    { clusterName: 'demo', infrastructureRef: { kind, name }, providerID },
    { name },
  );

export const node = (providerID, metadata) => object('v1', 'Node', { providerID }, { name: 'demo-0', ...metadata });

export const route = (hostname) => ({ type: 'Route', route: { hostname } });
export const nodePort = (port, address = 'nodes.example.com') => ({ type: 'NodePort', nodePort: { address, port } });

/** `strategies` replaces the Route of a service, or with null leaves the service out. */
export function hosted(strategies = {}, metadata = {}, spec = {}, kind = 'HostedCluster') {
  const names = { APIServer: 'api', OAuthServer: 'oauth', Konnectivity: 'tunnel', Ignition: 'ignition' };
  const routes = Object.entries(names).map(([service, name]) => [service, route(`${name}.example.com`)]);
  const services = Object.entries({ ...Object.fromEntries(routes), ...strategies })
    .filter(([, strategy]) => strategy)
    .map(([service, servicePublishingStrategy]) => ({ service, servicePublishingStrategy }));
  const networking = { apiServer: { advertiseAddress: '172.20.0.1', port: 2040 } };
  return object(
    'hypershift.openshift.io/v1beta1',
    kind,
    { platform: { type: 'IBMCloud' }, networking, services, ...spec },
    metadata,
  );
}

export const controlPlane = (strategies, metadata, spec) => hosted(strategies, metadata, spec, 'HostedControlPlane');

export const published = (type, ports, name = 'kube-apiserver') => object('v1', 'Service', { type, ports }, { name });

/** Metadata with IBM's Service annotations, given without their prefix. */
export function ibmOptions(options, { annotations } = {}) {
  const prefixed = Object.entries(options).map(([key, value]) => [
    `service.kubernetes.io/ibm-load-balancer-cloud-provider-${key}`,
    value,
  ]);
  return { annotations: { ...annotations, ...Object.fromEntries(prefixed) } };
}

export const withMetadata = (it, metadata) => ({ ...it, metadata: { ...it.metadata, ...metadata } });
export const withIngress = (it) =>
  withStatus(it, { loadBalancer: { ingress: [{ hostname: 'a.lb.appdomain.cloud' }] } });
export const MARK = 'lbwarden-43590c5f-28041f4933043d549bdc3345-747354f8';
export const POWERVS = { platform: { type: 'PowerVS' } };
/** Separate single addresses. */
export const cidrs = (count) => range(count, (i) => `198.18.${i >> 7}.${(i % 128) * 2}/32`);

export function service(options, spec) {
  const base = { type: 'LoadBalancer', ports: [{ port: 443, protocol: 'TCP' }] };
  return object('v1', 'Service', { ...base, ...spec }, ibmOptions(options));
}

export const ourService = (options, spec) => service(options, { loadBalancerClass: 'lbwarden.dev/ibm-vpc', ...spec });

export function aws(block, metadata, spec) {
  const subnets = [{ id: 'subnet-1', availabilityZone: 'eu-west-1a', isPublic: true }];
  const groups = metadata === OWN ? { additionalSecurityGroups: ['sg-1'] } : {};
  const base = { region: 'eu-west-1', network: { vpc: { id: 'vpc-1' }, subnets } };
  const controlPlaneLoadBalancer = { loadBalancerType: 'nlb', ...groups, ...block };
  return object(`${INFRASTRUCTURE}/v1beta2`, 'AWSCluster', { ...base, controlPlaneLoadBalancer, ...spec }, metadata);
}

export const range = (length, make) => Array.from({ length }, (_, index) => make(index));
