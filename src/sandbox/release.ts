import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MAKER_LABEL, OUR_NAME } from '../model/names.ts';
import type { ControlPlane } from './control-plane.ts';
import { CHART } from './package-root.ts';

export const RELEASE = 'lbwarden';
export const NAMESPACE = 'lbwarden-system';
/** The simulator takes any key. */
export const API_KEY = 'sandbox-api-key';
const API_KEY_SECRET = 'sandbox-credentials';

export interface ReleaseOptions {
  simulatorUrl: string;
  /** Where the stand-in for the webhook's Service listens. */
  servicePort: number;
  /** Chart values over the sandbox's own, as an object and in the form of `helm --set`. */
  values?: object;
  set?: string[];
}

/** Makes what an administrator would make before the install, and the cluster's CA bundle that pods mount. */
export async function prepareNamespace(plane: ControlPlane): Promise<void> {
  const v1 = (kind: string, name: string, content: object): object => ({
    apiVersion: 'v1',
    kind,
    metadata: { name, namespace: NAMESPACE },
    ...content,
  });
  const restricted = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  const items = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE, labels: restricted } },
    v1('ConfigMap', 'kube-root-ca.crt', { data: { 'ca.crt': readFileSync(plane.caFile, 'utf8') } }),
    v1('Secret', API_KEY_SECRET, { stringData: { apikey: API_KEY } }),
    ...loopbackGuard(),
    ...exportedObjectsGuard(),
  ];
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  await plane.kubectl(['create', '--validate=false', '--filename=-'], list);
}

/** A ValidatingAdmissionPolicy and the binding that makes it deny. */
function admissionPolicy(name: string, matchConstraints: object, validation: object): object[] {
  const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name } };
  return [
    { ...common, kind: 'ValidatingAdmissionPolicy', spec: { matchConstraints, validations: [validation] } },
    { ...common, kind: 'ValidatingAdmissionPolicyBinding', spec: { policyName: name, validationActions: ['Deny'] } },
  ];
}

/** Keeps a later `helm upgrade` from putting the webhook on a ClusterIP, which is some address on the user's network. */
function loopbackGuard(): object[] {
  const services = { apiGroups: [''], apiVersions: ['v1'], resources: ['services'], operations: ['CREATE', 'UPDATE'] };
  const matchLabels = { 'app.kubernetes.io/name': 'lbwarden', 'app.kubernetes.io/component': 'webhook' };
  return admissionPolicy(
    'sandbox-stays-on-loopback',
    { resourceRules: [services], objectSelector: { matchLabels } },
    {
      expression: "has(object.spec.externalName) && object.spec.externalName == 'localhost'",
      message: "in the sandbox, the webhook's Service must stay ExternalName localhost; upgrade with --reuse-values",
    },
  );
}

/**
 * No HyperShift operator runs here, so a Service or Deployment that a HostedControlPlane owns, and that the agent did
 * not make, was exported from another cluster. Its owner's uid is unknown here, and it would be collected at once.
 */
function exportedObjectsGuard(): object[] {
  const deletes = {
    apiGroups: ['', 'apps'],
    apiVersions: ['v1'],
    resources: ['services', 'deployments'],
    operations: ['DELETE'],
  };
  const notOurs = { key: MAKER_LABEL, operator: 'NotIn', values: [OUR_NAME] };
  return admissionPolicy(
    'sandbox-keeps-exported-objects',
    { resourceRules: [deletes], objectSelector: { matchExpressions: [notOurs] } },
    {
      expression:
        "request.userInfo.username != 'system:serviceaccount:kube-system:generic-garbage-collector' || " +
        "!oldObject.metadata.?ownerReferences.orValue([]).exists(it, it.kind == 'HostedControlPlane')",
      message: 'the sandbox does not collect objects that were exported from a HyperShift control plane',
    },
  );
}

/** The arguments of `helm install` or `helm upgrade`, after the verb. */
export function releaseArguments(stateDir: string, options: ReleaseOptions): string[] {
  const { simulatorUrl, servicePort, values = {}, set = [] } = options;
  const files = [sandboxValues(simulatorUrl), values].map((content, index) => {
    const file = join(stateDir, `values-${index}.json`);
    writeFileSync(file, JSON.stringify(content));
    // Helm reads the flag as a line of CSV, and the folder's name may hold a comma.
    return `--values="${file.replaceAll('"', '""')}"`;
  });
  // Last, so that nothing overrides them.
  const fixed = [
    `fullnameOverride=${RELEASE}`,
    'webhook.service.externalName=localhost',
    `webhook.service.port=${servicePort}`,
  ];
  return [RELEASE, CHART, `--namespace=${NAMESPACE}`, ...files, ...[...set, ...fixed].map((pair) => `--set=${pair}`)];
}

function sandboxValues(simulatorUrl: string): object {
  return {
    installation: 'sandbox',
    // On a busy laptop a review can be slow, and one that timed out would look like a wrong verdict.
    webhook: { replicas: 1, shutdownDelaySeconds: 0, timeoutSeconds: 30 },
    agent: {
      replicas: 1,
      writeNamespaces: ['*'],
      // So that drift made by hand shows at once.
      resyncSeconds: 2,
      cloudReadsPerSecond: 1000,
      ibm: {
        region: 'us-south',
        subnets: ['sandbox-subnet-1', 'sandbox-subnet-2', 'sandbox-subnet-3'],
        resourceGroup: 'default',
        urls: { iam: simulatorUrl, vpc: `${simulatorUrl}/v1`, resourceManager: simulatorUrl },
        credentials: { apiKeySecret: { name: API_KEY_SECRET } },
      },
    },
  };
}
