import { join } from 'node:path';
import { condaPackages } from './conda.ts';
import { findIn, findOnPath } from './run.ts';

const KUBERNETES_PACKAGES = [
  'kubernetes-server=1.34.3',
  'kubernetes-client=1.34.3',
  'etcd=3.4.16',
  'kubernetes-helm=4.2.0',
];

export interface Binaries {
  etcd: string;
  apiServer: string;
  controllerManager: string;
  kubectl: string;
  helm: string;
}

/**
 * Finds the programs in `KUBEBUILDER_ASSETS` or on `PATH`. If one is missing, the pinned set takes the place of
 * `PATH`, so that a kubectl of another age is not paired with our API server.
 */
export async function findBinaries(signal?: AbortSignal): Promise<Binaries> {
  const inAssets = (name: string): string | undefined => findIn([process.env.KUBEBUILDER_ASSETS], name);
  const names = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl', 'helm'];
  const [etcd, apiServer, controllerManager, kubectl, helm] = names.map((name) => inAssets(name) ?? findOnPath(name));
  if (etcd && apiServer && controllerManager && kubectl && helm) {
    return { etcd, apiServer, controllerManager, kubectl, helm };
  }

  const folder = await condaPackages(KUBERNETES_PACKAGES, signal);
  const pinned = (name: string): string => inAssets(name) ?? join(folder, name);
  return {
    etcd: pinned('etcd'),
    apiServer: pinned('kube-apiserver'),
    controllerManager: pinned('kube-controller-manager'),
    kubectl: pinned('kubectl'),
    helm: pinned('helm'),
  };
}
