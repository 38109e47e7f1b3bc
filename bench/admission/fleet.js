// Clusters as a management cluster holds them: each has a Cluster, an IBMPowerVSCluster and ten machines.
import { capiCluster, CLUSTER_NAME, INFRASTRUCTURE, powerVsCluster } from '../../test/webhook/samples.js';

export const MACHINES_PER_CLUSTER = 10;
const CLUSTERS_PER_NAMESPACE = 10;
const WRITERS = 16;

export const namespaceOf = (index) => `team-${Math.floor(index / CLUSTERS_PER_NAMESPACE)}`;
const uuid = (seed) => `95dfa7c1-925e-4e4b-8679-${String(seed).padStart(12, '0')}`;
const ownedBy = (kind, name, seed) => [{ apiVersion: 'cluster.x-k8s.io/v1beta2', kind, name, uid: uuid(seed) }];
const conditions = (...types) =>
  types.map((type) => ({ type, status: 'True', reason: 'Ready', lastTransitionTime: '2026-01-12T09:30:00Z' }));

export function infraCluster(index) {
  const name = `c${index}`;
  const listeners = [{ port: 22, protocol: 'tcp', selector: { matchLabels: { role: 'control' } } }];
  const object = powerVsCluster(name, listeners, namespaceOf(index));
  const selector = { matchExpressions: [{ key: 'role', operator: 'In', values: ['control', 'edge'] }] };
  const additionalListeners = [{ port: 22623, protocol: 'tcp', selector }];
  object.spec.loadBalancers.push({
    type: 'Provision',
    provision: { name: `${name}-int`, type: 'Private', additionalListeners },
  });
  const hostname = (suffix) => `${name}-${suffix}-us-south.lb.appdomain.cloud`;
  object.spec.controlPlaneEndpoint = { host: hostname('api'), port: 6443 };
  Object.assign(object.metadata, {
    annotations: { 'lbwarden.dev/sync': 'manage' },
    finalizers: [`ibmpowervscluster.${INFRASTRUCTURE}`],
    ownerReferences: ownedBy('Cluster', name, index),
  });
  object.status = {
    initialization: { provisioned: true },
    vpc: { id: `r006-${uuid(index)}`, name: `${name}-vpc` },
    loadBalancers: ['api', 'int'].map((suffix, at) => ({
      name: `${name}-${suffix}`,
      id: `r006-${uuid(index * 2 + at)}`,
      state: 'active',
      hostname: hostname(suffix),
    })),
    conditions: conditions('Ready', 'WorkspaceReady', 'NetworkReady', 'VPCReady', 'LoadBalancerReady'),
  };
  return object;
}

/** The Machine and its IBMPowerVSMachine. The first three of a cluster are its control plane. */
export function machinePair(index, number) {
  const [clusterName, seed] = [`c${index}`, index * MACHINES_PER_CLUSTER + number];
  const name = `${clusterName}-md-0-7x9kq-${number}`;
  const role = number < 3 ? { role: 'control', 'cluster.x-k8s.io/control-plane': '' } : { role: 'edge' };
  const labels = { [CLUSTER_NAME]: clusterName, 'cluster.x-k8s.io/deployment-name': `${clusterName}-md-0`, ...role };
  const metadata = { name, namespace: namespaceOf(index), labels };
  const providerID = `ibmpowervs://dal/dal10/${uuid(index)}/${uuid(seed)}`;
  const addresses = [
    { type: 'InternalDNS', address: name },
    { type: 'InternalIP', address: `192.168.${index % 250}.${number + 10}` },
  ];
  const infrastructureRef = { apiGroup: INFRASTRUCTURE, kind: 'IBMPowerVSMachine', name };
  return [
    {
      apiVersion: 'cluster.x-k8s.io/v1beta2',
      kind: 'Machine',
      metadata: { ...metadata, finalizers: ['machine.cluster.x-k8s.io'] },
      spec: { clusterName, providerID, infrastructureRef, version: 'v1.34.3', bootstrap: { dataSecretName: name } },
      status: { phase: 'Running', addresses, conditions: conditions('Available', 'Ready', 'NodeHealthy', 'UpToDate') },
    },
    {
      apiVersion: `${INFRASTRUCTURE}/v1beta3`,
      kind: 'IBMPowerVSMachine',
      metadata: {
        ...metadata,
        finalizers: [`ibmpowervsmachine.${INFRASTRUCTURE}`],
        ownerReferences: ownedBy('Machine', name, seed),
      },
      spec: { providerID, image: { type: 'Reference', reference: { name: 'node-image' } }, memoryGiB: 32 },
      status: { instanceID: uuid(seed), addresses, conditions: conditions('Ready', 'InstanceReady') },
    },
  ];
}

async function storeEach(api, count, objectsOf) {
  let next = 0;
  async function write() {
    while (next < count) {
      for (const object of objectsOf(next++)) {
        const { status, body } = await api.request('POST', api.collectionPath(object), object);
        if (status !== 201) throw new Error(body.message);
      }
    }
  }
  await Promise.all(Array.from({ length: WRITERS }, write));
}

/** Stores the clusters numbered from `first` up to `end`. */
export async function storeClusters(api, first, end) {
  for (let index = first; index < end; index++) {
    if (index % CLUSTERS_PER_NAMESPACE === 0) await api.createNamespace(namespaceOf(index));
  }
  await storeEach(api, end - first, (at) => {
    const index = first + at;
    const machines = Array.from({ length: MACHINES_PER_CLUSTER }, (_, number) => machinePair(index, number));
    return [capiCluster(`c${index}`, {}, namespaceOf(index)), infraCluster(index), ...machines.flat()];
  });
}

/** Creates a namespace that holds only Clusters. */
export async function storeBareClusters(api, namespace, count) {
  await api.createNamespace(namespace);
  await storeEach(api, count, (index) => [capiCluster(`c${index}`, {}, namespace)]);
}
