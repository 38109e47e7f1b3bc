// Builders of what git holds for a Cluster API cluster named demo, in both API versions.
import { flat, lb, object, template } from '../rules/objects.js';

export const INFRASTRUCTURE = 'infrastructure.cluster.x-k8s.io/v1beta2';
export const VERSIONS = ['v1beta1', 'v1beta2'];

const MACHINES = { apiVersion: INFRASTRUCTURE, kind: 'IBMPowerVSMachineTemplate', name: 'machines' };
const core = (version, kind, spec, metadata) => object(`cluster.x-k8s.io/${version}`, kind, spec, metadata);

export const selecting = (selector) => flat([lb('api', [{ port: 443, protocol: 'tcp', selector }])]);

export const plainCluster = (version) =>
  core(version, 'Cluster', {
    infrastructureRef: { kind: 'IBMPowerVSCluster', name: 'demo' },
    controlPlaneRef: { kind: 'KubeadmControlPlane', name: 'masters' },
  });

export const machineTemplate = (labels, kind = MACHINES.kind, spec = {}) =>
  object(INFRASTRUCTURE, kind, { template: { metadata: { labels }, spec } }, { name: MACHINES.name });

export function workers(
  labels,
  { version = 'v1beta2', kind = 'MachineDeployment', of = MACHINES.kind, ...metadata } = {},
) {
  const spec = { clusterName: 'demo', infrastructureRef: { ...MACHINES, kind: of } };
  return core(
    version,
    kind,
    { clusterName: 'demo', template: { metadata: { labels }, spec } },
    { name: 'workers', ...metadata },
  );
}

export function controlPlane(labels, version) {
  const ref = { infrastructureRef: MACHINES };
  const machines = { metadata: { labels }, ...(version === 'v1beta1' ? ref : { spec: ref }) };
  const apiVersion = `controlplane.cluster.x-k8s.io/${version}`;
  return object(apiVersion, 'KubeadmControlPlane', { machineTemplate: machines }, { name: 'masters' });
}

/** A class named demo and the Template of `infrastructure`. */
export function clusterClass({
  version = 'v1beta2',
  infrastructure = flat([lb('api', [])]),
  machines = MACHINES.kind,
  ...rest
}) {
  const { variables, patches, controlPlaneLabels, workerLabels } = rest;
  const ref = (it) => ({ [version === 'v1beta1' ? 'ref' : 'templateRef']: it });
  const machineRef = ref({ ...MACHINES, kind: machines });
  const worker = { metadata: { labels: workerLabels }, infrastructure: machineRef };
  const spec = {
    infrastructure: ref({
      apiVersion: infrastructure.apiVersion,
      kind: `${infrastructure.kind}Template`,
      name: 'demo',
    }),
    controlPlane: {
      ...ref({
        apiVersion: `controlplane.cluster.x-k8s.io/${version}`,
        kind: 'KubeadmControlPlaneTemplate',
        name: 'demo',
      }),
      metadata: { labels: controlPlaneLabels },
      machineInfrastructure: machineRef,
    },
    workers: {
      machineDeployments: [{ class: 'default-worker', ...(version === 'v1beta1' ? { template: worker } : worker) }],
    },
    variables,
    patches,
  };
  return [core(version, 'ClusterClass', spec), template(infrastructure), machineTemplate(undefined, machines)];
}

export function topology({ version = 'v1beta2', name = 'oak', values = {}, controlPlaneLabels, worker, ...spec } = {}) {
  const settings = {
    ...(version === 'v1beta1' ? { class: 'demo' } : { classRef: { name: 'demo' } }),
    variables: Object.entries(values).map(([key, value]) => ({ name: key, value })),
    controlPlane: { metadata: { labels: controlPlaneLabels } },
    workers: { machineDeployments: [{ class: 'default-worker', name: 'md-0', ...worker }] },
  };
  return core(version, 'Cluster', { topology: settings, ...spec }, { name });
}

export function patch(jsonPatches, { kind = 'IBMPowerVSClusterTemplate', matchResources, ...rest } = {}) {
  const selector = {
    apiVersion: INFRASTRUCTURE,
    kind,
    matchResources: matchResources ?? { infrastructureCluster: true },
  };
  return { name: 'lb', ...rest, definitions: [{ selector, jsonPatches }] };
}

export const variable = (name, schema) => ({ name, required: true, schema: { openAPIV3Schema: schema } });
