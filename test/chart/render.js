import { loadAll } from 'js-yaml';
import { CHART } from '../../src/sandbox/package-root.ts';
import { run } from '../../src/sandbox/run.ts';
import { scratchFolder } from '../support/scratch.js';
import { tool } from '../support/tools.js';

const env = { HOME: scratchFolder() };

/** `values` is an object, or YAML as a user would write it. */
export async function helm(name, args, values = {}) {
  const input = typeof values === 'string' ? values : JSON.stringify(values);
  return run(await tool(name), [...args, CHART, '--namespace=lbwarden-system', '--values=-'], { env, input });
}

export async function render(values) {
  const objects = loadAll(await helm('helm4', ['template', 'lbwarden'], values)).filter(Boolean);
  const all = (kind) => objects.filter((object) => object.kind === kind);
  const named = (kind, name) => all(kind).find(({ metadata }) => metadata.name === name);
  return { objects, all, named, pod: (component) => named('Deployment', `lbwarden-${component}`).spec.template.spec };
}

export const EVERYTHING_ON = {
  installation: 'prod',
  warnOnly: true,
  imagePullSecrets: [{ name: 'pull' }],
  certificates: { mode: 'certManager' },
  webhook: { nodeSelector: { role: 'infra' }, tolerations: [{ operator: 'Exists' }], podLabels: { team: 'a' } },
  agent: {
    writeNamespaces: ['fleet-a', 'fleet-b'],
    ibm: { region: 'eu-de', subnets: ['a', 'b'], endpoints: 'private', credentials: { trustedProfile: { id: 'p-1' } } },
    aws: { enabled: true, existingSecret: 'aws' },
    proxy: { httpsProxy: 'http://proxy.example.com:3128', noProxy: '.svc,10.0.0.0/8' },
  },
  networkPolicy: { enabled: true, egress: [{ ports: [{ port: 443 }] }], metricsFrom: [{ namespaceSelector: {} }] },
  monitoring: {
    serviceMonitor: { enabled: true, labels: { release: 'prometheus' } },
    alerts: { enabled: true },
    dashboard: { enabled: true },
  },
};
