import { dump } from 'js-yaml';

const API_VERSION = 'infrastructure.cluster.x-k8s.io/v1beta3';

export const LISTENER = 'spec.loadBalancers[0].provision.additionalListeners[0]';

export const BOOTSTRAP = { matchLabels: { role: 'bootstrap' } };
export const BAD_OPERATOR = { matchExpressions: [{ key: 'role', operator: 'Equals', values: ['bootstrap'] }] };

/** The rule that BAD_OPERATOR breaks, an error; and the warning for a selector that gets none of the machines. */
export const SYNTAX = 'selector-invalid';
export const NO_MACHINE = 'selector-matches-nothing';

export function cluster(name, selector, namespace) {
  const provision = { name: `${name}-public`, additionalListeners: [{ port: 22, protocol: 'tcp', selector }] };
  return {
    apiVersion: API_VERSION,
    kind: 'IBMPowerVSCluster',
    metadata: { name, ...(namespace && { namespace }) },
    spec: {
      topology: 'LoadBalancer',
      zone: 'dal10',
      resourceGroup: { type: 'Reference', reference: { name: 'platform' } },
      vpc: { type: 'Provision', region: 'us-south' },
      loadBalancers: [{ type: 'Provision', provision }],
    },
  };
}

export function machine(clusterName, role, namespace) {
  const labels = { 'cluster.x-k8s.io/cluster-name': clusterName, role };
  if (role.startsWith('control-plane')) labels['cluster.x-k8s.io/control-plane'] = '';
  return {
    apiVersion: API_VERSION,
    kind: 'IBMPowerVSMachine',
    metadata: { name: `${clusterName}-${role}`, ...(namespace && { namespace }), labels },
    spec: { sshKey: 'key', image: { type: 'Reference', reference: { name: 'image' } }, network: { name: 'network' } },
  };
}

export const yaml = (...objects) => objects.map((it) => dump(it, { noRefs: true, seqNoIndent: true })).join('---\n');

/** The number of the first line that holds `word`. */
export const lineOf = (text, word) => text.split('\n').findIndex((line) => line.includes(word)) + 1;

export const exceptionFor = (name, rest) => yaml({ exceptions: [{ rule: SYNTAX, name, reason: 'ticket 7', ...rest }] });
