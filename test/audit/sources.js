// A source of each kind, for the tests of `exposure`, `--cloud` and the pictures.
export const IBM = 'service.kubernetes.io/ibm-load-balancer-cloud-provider';

export function service(name, { ports = [443], ranges, annotations, ours = true } = {}) {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, namespace: 'default', ...(annotations && { annotations }) },
    spec: {
      type: 'LoadBalancer',
      ...(ours && { loadBalancerClass: 'lbwarden.dev/ibm-vpc' }),
      ...(ranges && { loadBalancerSourceRanges: ranges }),
      ports: ports.map((port) => ({ name: `p${port}`, port })),
    },
  };
}

export const node = (name, address) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name },
  status: { addresses: [{ type: 'InternalIP', address }], conditions: [{ type: 'Ready', status: 'True' }] },
});

/** A HostedCluster and the HostedControlPlane that HyperShift makes of it. */
export function hosted(name, allowedCIDRBlocks) {
  const route = (service) => ({
    service,
    servicePublishingStrategy: { type: 'Route', route: { hostname: `${service.toLowerCase()}.${name}.example.com` } },
  });
  const spec = {
    platform: { type: 'IBMCloud' },
    networking: { apiServer: { advertiseAddress: '172.20.0.1', port: 2040, allowedCIDRBlocks } },
    services: ['APIServer', 'OAuthServer', 'Konnectivity', 'Ignition'].map(route),
  };
  const object = (kind, namespace, annotations) => ({
    apiVersion: 'hypershift.openshift.io/v1beta1',
    kind,
    metadata: { name, namespace, annotations },
    spec,
  });
  return [
    object('HostedCluster', 'clusters', { 'lbwarden.dev/sync': 'manage' }),
    object('HostedControlPlane', `clusters-${name}`, { 'hypershift.openshift.io/cluster': `clusters/${name}` }),
  ];
}

/** An AWSCluster, and a Cluster whose `apiServerPort` is 443. */
export function awsOn443(name, loadBalancerType, managedBy) {
  const annotations = managedBy && { 'cluster.x-k8s.io/managed-by': managedBy };
  return [
    {
      apiVersion: 'infrastructure.cluster.x-k8s.io/v1beta2',
      kind: 'AWSCluster',
      metadata: { name, ...(annotations && { annotations }) },
      spec: { region: 'eu-west-1', controlPlaneLoadBalancer: { loadBalancerType } },
    },
    {
      apiVersion: 'cluster.x-k8s.io/v1beta2',
      kind: 'Cluster',
      metadata: { name },
      spec: { clusterNetwork: { apiServerPort: 443 }, infrastructureRef: { kind: 'AWSCluster', name } },
    },
  ];
}

/** The LoadBalancerSync of a source whose load balancers are well, but for what the arguments say. */
export function syncOf({ kind, metadata }, loadBalancers, { uid = metadata.uid, synced, serving, status } = {}) {
  const condition = (type, state) => (state === null ? [] : { type, status: 'True', reason: type, ...state });
  const listener = { protocol: 'tcp', sourceRanges: ['0.0.0.0/0'], serving: true, healthyMembers: 2 };
  const defined = (object) => JSON.parse(JSON.stringify(object));
  return defined({
    apiVersion: 'lbwarden.dev/v1alpha1',
    kind: 'LoadBalancerSync',
    metadata: {
      name: `${kind.toLowerCase()}-${metadata.name}`,
      namespace: metadata.namespace,
      ownerReferences: [{ uid }],
    },
    status: {
      conditions: [condition('Serving', serving), condition('Synced', synced)].flat(),
      loadBalancers: loadBalancers.map(({ listeners, ...rest }) => ({
        name: 'lb',
        state: 'active',
        listeners: listeners.map((it) => ({ ...listener, ...it })),
        ...rest,
      })),
      ...status,
    },
  });
}
