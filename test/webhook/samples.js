// Objects and reviews for the webhook's tests and its benchmark.
export const INFRASTRUCTURE = 'infrastructure.cluster.x-k8s.io';
export const CLUSTER_NAME = 'cluster.x-k8s.io/cluster-name';

export const GOOD_LISTENER = { port: 22, protocol: 'tcp', selector: { matchLabels: { role: 'bootstrap' } } };
export const brokenListener = (port, key = 'role') => ({
  port,
  protocol: 'tcp',
  selector: { matchExpressions: [{ key, operator: 'Equals', values: ['bootstrap'] }] },
});

export function powerVsCluster(name, listeners = [GOOD_LISTENER], namespace = 'default') {
  return {
    apiVersion: `${INFRASTRUCTURE}/v1beta3`,
    kind: 'IBMPowerVSCluster',
    metadata: { name, namespace, labels: { [CLUSTER_NAME]: name } },
    spec: {
      topology: 'LoadBalancer',
      zone: 'dal10',
      resourceGroup: { type: 'Reference', reference: { name: 'platform' } },
      vpc: { type: 'Provision', region: 'us-south', provision: { name: `${name}-vpc` } },
      loadBalancers: [{ type: 'Provision', provision: { name: `${name}-api`, additionalListeners: listeners } }],
    },
  };
}

export function capiCluster(name, spec, namespace = 'default') {
  const infrastructureRef = { apiGroup: INFRASTRUCTURE, kind: 'IBMPowerVSCluster', name };
  return {
    apiVersion: 'cluster.x-k8s.io/v1beta2',
    kind: 'Cluster',
    metadata: { name, namespace },
    spec: { infrastructureRef, ...spec },
  };
}

/** Its API server is published by `apiStrategy`, and all else by Route. */
export function hostedControlPlane(namespace, apiStrategy = 'Route') {
  const services = ['APIServer', 'OAuthServer', 'Konnectivity', 'Ignition'].map((service) => ({
    service,
    servicePublishingStrategy:
      service === 'APIServer' && apiStrategy !== 'Route'
        ? { type: apiStrategy }
        : { type: 'Route', route: { hostname: `${service.toLowerCase()}.${namespace}.example.com` } },
  }));
  return {
    apiVersion: 'hypershift.openshift.io/v1beta1',
    kind: 'HostedControlPlane',
    metadata: { name: 'heron', namespace },
    spec: {
      platform: { type: 'IBMCloud' },
      releaseImage: 'registry.example.com/ocp-release:4.21.5-x86_64',
      networking: { apiServer: { advertiseAddress: '172.20.0.1', port: 2040 } },
      services,
    },
  };
}

export function apiService(namespace, type, nodePort) {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'kube-apiserver', namespace },
    spec: { type, selector: { app: 'kube-apiserver' }, ports: [{ port: 2040, protocol: 'TCP', nodePort }] },
  };
}

/** An AdmissionReview as the API server sends it: of a create, or with `oldObject` of an update or a delete. */
export function reviewOf(object, oldObject, extra) {
  const { apiVersion, kind, metadata } = object ?? oldObject;
  const [version, group = ''] = apiVersion.split('/').reverse();
  const resource = { group, version, resource: `${kind.toLowerCase()}s` };
  const request = {
    uid: '6f1d3c0e-52b7-4a58-9c41-0d7e2a9b8c35',
    kind: { group, version, kind },
    resource,
    requestKind: { group, version, kind },
    requestResource: resource,
    name: metadata?.name,
    namespace: metadata?.namespace,
    operation: !object ? 'DELETE' : oldObject ? 'UPDATE' : 'CREATE',
    userInfo: { username: 'tester', groups: ['system:authenticated'] },
    object: object ?? null,
    oldObject: oldObject ?? null,
    dryRun: false,
    ...extra,
  };
  return { kind: 'AdmissionReview', apiVersion: 'admission.k8s.io/v1', request };
}
