// Clusters and machines in each of the provider's schemas, all on the simulator's network.
const INFRASTRUCTURE = 'infrastructure.cluster.x-k8s.io';
export const OWN = { 'cluster.x-k8s.io/managed-by': 'lbwarden' };
export const MANAGE = { 'lbwarden.dev/sync': 'manage' };
export const CONTROL_PLANE = { 'cluster.x-k8s.io/control-plane': '' };
export const FINALIZER = 'lbwarden.dev/load-balancers';
const SUBNETS = [{ name: 'sandbox-subnet-1' }, { name: 'sandbox-subnet-2' }];
const WORKSPACE = '719ffbcc-d1f6-4fab-b761-92606929585c';

const metadata = (namespace, name, rest) => ({ namespace, name, ...rest });
const labelled = (cluster, labels) => ({ 'cluster.x-k8s.io/cluster-name': cluster, ...labels });
const addresses = (address) => (address ? { addresses: [{ type: 'InternalIP', address }] } : undefined);

/** `set` names a release of the provider: ibm-v0.13, ibm-v0.14 or ibm-main. Entries are given in the flat shape. */
export function powerVs(set) {
  const union = set === 'ibm-main';
  const apiVersion = `${INFRASTRUCTURE}/${set === 'ibm-v0.13' ? 'v1beta2' : 'v1beta3'}`;
  const byName = (name) => ({ type: 'Reference', reference: { name } });
  const byId = (id) => ({ type: 'Reference', reference: { id } });
  const entries = (list) =>
    union
      ? list.map(({ public: open, ...rest }) => ({
          type: 'Provision',
          provision: { ...rest, type: open === false ? 'Private' : 'Public' },
        }))
      : list;
  const network = union
    ? {
        topology: 'LoadBalancer',
        resourceGroup: byName('default'),
        workspace: byId(WORKSPACE),
        network: byId('net-1'),
        vpc: { ...byName('sandbox-vpc'), region: 'us-south' },
        subnets: SUBNETS.map(({ name }) => byName(name)),
      }
    : {
        ...(set === 'ibm-v0.13' ? { serviceInstanceID: '' } : {}),
        resourceGroup: { name: 'default' },
        serviceInstance: { id: WORKSPACE },
        network: { id: 'net-1' },
        vpc: { name: 'sandbox-vpc', region: 'us-south' },
        vpcSubnets: SUBNETS,
      };
  return {
    cluster: (namespace, name, list, annotations) => ({
      apiVersion,
      kind: 'IBMPowerVSCluster',
      metadata: metadata(namespace, name, {
        labels: labelled(name),
        annotations: { ...(union ? {} : { 'powervs.cluster.x-k8s.io/create-infra': 'true' }), ...annotations },
      }),
      spec: { zone: 'dal10', ...network, loadBalancers: entries(list) },
    }),
    withEntries: (list) => ({ spec: { loadBalancers: entries(list) } }),
    machine: (cluster, name, address, labels) => ({
      apiVersion,
      kind: 'IBMPowerVSMachine',
      metadata: metadata(cluster.metadata.namespace, name, { labels: labelled(cluster.metadata.name, labels) }),
      spec: union
        ? { image: byName('node') }
        : { image: { name: 'node' }, network: {}, ...(set === 'ibm-v0.13' ? { serviceInstanceID: '' } : {}) },
      status: addresses(address),
    }),
    /** The status that the provider writes for load balancers `{id, name, hostname}`. */
    status(made) {
      const entry = ({ id, hostname }) => ({ id, hostname, state: 'active' });
      return union
        ? {
            vpc: { id: 'sandbox-vpc', name: 'sandbox-vpc' },
            loadBalancers: made.map((lb) => ({ name: lb.name, ...entry(lb) })),
          }
        : { vpc: { id: 'sandbox-vpc' }, loadBalancers: Object.fromEntries(made.map((lb) => [lb.name, entry(lb)])) };
    },
    isReady: ({ status }) => (set === 'ibm-v0.13' ? status?.ready : status?.initialization?.provisioned),
    conditions: ({ status }) => (set === 'ibm-v0.13' ? status?.v1beta2?.conditions : status?.conditions) ?? [],
    recorded: ({ status }, name) =>
      union ? status.loadBalancers.find((lb) => lb.name === name) : status.loadBalancers[name],
  };
}

export const vpc = {
  cluster: (namespace, name, loadBalancers, annotations) => ({
    apiVersion: `${INFRASTRUCTURE}/v1beta2`,
    kind: 'IBMVPCCluster',
    metadata: metadata(namespace, name, { labels: labelled(name), annotations }),
    spec: {
      region: 'us-south',
      resourceGroup: 'default',
      controlPlaneLoadBalancer: { name: loadBalancers[0].name },
      network: { vpc: { name: 'sandbox-vpc' }, controlPlaneSubnets: SUBNETS, loadBalancers },
    },
  }),
  single: (namespace, name, annotations) => ({
    apiVersion: `${INFRASTRUCTURE}/v1beta2`,
    kind: 'IBMVPCCluster',
    metadata: metadata(namespace, name, { labels: labelled(name), annotations }),
    spec: {
      region: 'us-south',
      zone: 'us-south-2',
      resourceGroup: 'default',
      vpc: 'sandbox-vpc',
      controlPlaneLoadBalancer: { name: `${name}-lb` },
    },
  }),
  withEntries: (loadBalancers) => ({ spec: { network: { loadBalancers } } }),
  machine: (cluster, name, address, labels, loadBalancerPoolMembers) => ({
    apiVersion: `${INFRASTRUCTURE}/v1beta2`,
    kind: 'IBMVPCMachine',
    metadata: metadata(cluster.metadata.namespace, name, { labels: labelled(cluster.metadata.name, labels) }),
    spec: { zone: 'us-south-1', image: { name: 'node' }, loadBalancerPoolMembers },
    status: addresses(address),
  }),
  status: (made) => ({
    network: {
      vpc: { id: 'sandbox-vpc', ready: true },
      loadBalancers: Object.fromEntries(made.map(({ id, hostname }) => [id, { id, hostname, state: 'active' }])),
    },
  }),
  /** An entry whose listeners each have a pool `p<port>`. A listener is a port, or `{port, selector}`. */
  entry(name, listeners, rest) {
    const all = listeners.map((listener) => (typeof listener === 'number' ? { port: listener } : listener));
    const healthMonitor = { type: 'tcp', delay: 5, timeout: 2, retries: 2 };
    return {
      name,
      additionalListeners: all.map((listener) => ({ ...listener, defaultPoolName: `p${listener.port}` })),
      backendPools: all.map(({ port }) => ({
        name: `p${port}`,
        algorithm: 'round_robin',
        protocol: 'tcp',
        healthMonitor,
      })),
      ...rest,
    };
  },
};

export const role = (value) => ({ matchLabels: { role: value } });

export function capiCluster(infra, spec) {
  const { namespace, name } = infra.metadata;
  return {
    apiVersion: 'cluster.x-k8s.io/v1beta2',
    kind: 'Cluster',
    metadata: { namespace, name },
    spec: { infrastructureRef: { apiGroup: INFRASTRUCTURE, kind: infra.kind, name }, ...spec },
  };
}

/** The Machine of an infrastructure machine. */
export function capiMachine({ kind, metadata: { namespace, name, labels } }, metadata) {
  return {
    apiVersion: 'cluster.x-k8s.io/v1beta2',
    kind: 'Machine',
    metadata: { namespace, name, labels, ...metadata },
    spec: {
      clusterName: labels['cluster.x-k8s.io/cluster-name'],
      bootstrap: { dataSecretName: name },
      infrastructureRef: { apiGroup: INFRASTRUCTURE, kind, name },
    },
  };
}

export function node(name, address, labels) {
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { 'topology.kubernetes.io/zone': 'us-south-1', ...labels } },
    spec: {
      providerID: `ibm://3f9c1e7a5b2d4c6e8a0b1d2f3e4c5a6b///mgmt/0717_5d1c8e42-7b3a-4f60-9c15-${address.replaceAll('.', '').padStart(12, '0')}`,
    },
    status: { ...addresses(address), conditions: [{ type: 'Ready', status: 'True' }] },
  };
}
