import { dump } from 'js-yaml';

const INFRASTRUCTURE = 'infrastructure.cluster.x-k8s.io';
const CLUSTERS_PER_NAMESPACE = 20;
const MACHINES = ['control-plane-0', 'bootstrap', 'worker-0'];

/** Each spoils one cluster. The Rego files look for all of them. */
const FAULTS = [
  ({ listeners }) =>
    (listeners[0].selector = { matchExpressions: [{ key: 'role', operator: 'Equals', values: ['a'] }] }),
  ({ listeners }) => (listeners[0].selector = { matchLabels: { role: 'not a label value' } }),
  ({ listeners }) => (listeners[0].selector = { matchLabels: { role: 'retired' } }),
  ({ listeners }) => listeners.push({ port: 6443, protocol: 'tcp' }),
  ({ listeners }) => (listeners[1].protocol = 'udp'),
  ({ machines }) => (machines[0].spec.providerID = `ibmpowervs://cluster/${machines[0].metadata.name}`),
  ({ machines }) => (machines[2].spec.providerID = machines[1].spec.providerID),
  // Only the custom rules forbid this.
  ({ listeners }) => listeners.push({ port: 2379, protocol: 'tcp' }),
];
const FAULTY_EVERY = 20;

const uuid = (a, b) => `${a.toString(16).padStart(8, '0')}-12d2-47f1-932e-${b.toString(16).padStart(12, '0')}`;

function objectsOf(index) {
  const name = `cluster-${index}`;
  const namespace = `team-${Math.floor(index / CLUSTERS_PER_NAMESPACE)}`;
  const labels = { 'cluster.x-k8s.io/cluster-name': name };
  const listeners = [
    { port: 22, protocol: 'tcp', selector: { matchLabels: { role: 'bootstrap' } } },
    {
      port: 443,
      protocol: 'tcp',
      selector: { matchExpressions: [{ key: 'role', operator: 'In', values: ['worker'] }] },
    },
  ];
  const cluster = {
    apiVersion: 'cluster.x-k8s.io/v1beta2',
    kind: 'Cluster',
    metadata: { name, namespace },
    spec: { infrastructureRef: { apiGroup: INFRASTRUCTURE, kind: 'IBMPowerVSCluster', name } },
  };
  const infra = {
    apiVersion: `${INFRASTRUCTURE}/v1beta3`,
    kind: 'IBMPowerVSCluster',
    metadata: { name, namespace, labels },
    spec: {
      topology: 'LoadBalancer',
      zone: 'dal10',
      resourceGroup: { type: 'Reference', reference: { name: 'platform' } },
      vpc: { type: 'Provision', region: 'us-south', provision: { name: `${name}-vpc` } },
      loadBalancers: [
        { type: 'Provision', provision: { name: `${name}-public`, additionalListeners: listeners } },
        { type: 'Provision', provision: { name: `${name}-private`, type: 'Private' } },
      ],
    },
  };
  const machines = MACHINES.map((machine, position) => ({
    apiVersion: `${INFRASTRUCTURE}/v1beta3`,
    kind: 'IBMPowerVSMachine',
    metadata: {
      name: `${name}-${machine}`,
      namespace,
      labels: {
        ...labels,
        role: machine.replace(/-0$/, ''),
        ...(position === 0 && { 'cluster.x-k8s.io/control-plane': '' }),
      },
    },
    spec: { providerID: `ibmpowervs://dal/dal10/${uuid(index, 0)}/${uuid(index, position + 1)}` },
  }));
  if (index % FAULTY_EVERY === 0) FAULTS[(index / FAULTY_EVERY) % FAULTS.length]({ listeners, machines });
  return [cluster, infra, ...machines];
}

/** A Cluster, an IBMPowerVSCluster with two load balancers, and three machines each. One in twenty has a fault. */
export const fleet = (clusters) => Array.from({ length: clusters }, (_, index) => objectsOf(index)).flat();

/** The same fleet without its Clusters and machines. With no Cluster, the endpoint tells the API port. */
export function clustersAlone(clusters) {
  const alone = fleet(clusters).filter(({ kind }) => kind === 'IBMPowerVSCluster');
  for (const { metadata, spec } of alone) {
    spec.controlPlaneEndpoint = { host: `${metadata.name}.lb.appdomain.cloud`, port: 6443 };
  }
  return alone;
}

const yaml = (value) => dump(value, { noRefs: true, seqNoIndent: true, lineWidth: -1 });

export const LAYOUTS = {
  'list.yaml': (items) => yaml({ apiVersion: 'v1', items, kind: 'List' }),
  'documents.yaml': (items) => items.map(yaml).join('---\n'),
  'list.json': (items) => JSON.stringify({ apiVersion: 'v1', items, kind: 'List' }),
};

/** A document of many small values, which is the dearest kind to parse, by file name. Its kind comes last. */
export function largeForeignDocument(mebibytes) {
  const repeated = (part) => part.repeat((mebibytes * 2 ** 20) / part.length);
  return {
    'large.yaml': `spec:\n${repeated('- {a: 1, kind: Service}\n')}apiVersion: example.com/v1\nkind: Table\n`,
    'large.json': `{"spec": [${repeated('{"a":[],"kind":"Service"},')}{}], "apiVersion": "example.com/v1", "kind": "Table"}`,
  };
}
