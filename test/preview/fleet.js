// Objects in memory behind a KubeClient that only reads, and the simulated cloud, for tests without an API server.
import { readFleetFor } from '../../src/agent/preview/fleet.ts';
import { observe } from '../../src/agent/observe/observe.ts';
import { planSource } from '../../src/agent/plan/plan.ts';
import { read } from '../../src/model/read.ts';
import { DEFAULT_POLICY } from '../../src/rules/policy.ts';
import { inProcessCloud } from '../agent/support/in-process.js';

export const IBM = 'service.kubernetes.io/ibm-load-balancer-cloud-provider-';
export const SETTINGS = {
  installation: 'test',
  writeNamespaces: ['*'],
  defaultNetwork: { region: 'us-south', subnets: ['sandbox-subnet-1'] },
};
const pluralOf = ({ kind }) => `${kind.toLowerCase().replace(/s$/, 'se')}s`;

function isSelected({ metadata: { labels = {} }, spec }, { labelSelector, fieldSelector }) {
  if (fieldSelector) return `spec.type=${spec.type}` === fieldSelector;
  if (!labelSelector) return true;
  if (labelSelector.startsWith('!')) return !(labelSelector.slice(1) in labels);
  const [key, ...values] = labelSelector.split(/ in \(|[=,)]/).filter(Boolean);
  return values.includes(labels[key]);
}

export function clientOf(objects) {
  const at = ({ plural, namespace }) =>
    objects.filter((it) => pluralOf(it) === plural && (!namespace || it.metadata.namespace === namespace));
  return {
    get: async (ref) => at(ref).find(({ metadata }) => metadata.name === ref.name),
    async *list(ref, options = {}) {
      yield { items: at(ref).filter((it) => isSelected(it, options)) };
    },
    discover: async (name) => ({
      versions: objects
        .filter((it) => it.apiVersion.startsWith(`${name}/`))
        .map((it) => ({ groupVersion: it.apiVersion })),
      resources: objects.filter((it) => it.apiVersion === name).map((it) => ({ name: pluralOf(it) })),
    }),
  };
}

/** The fleet that the first of `objects` bears on. */
export function fleetOf(objects, { policy = DEFAULT_POLICY, ...settings } = {}) {
  const given = { settings: { ...SETTINGS, ...settings }, policy: () => policy };
  return readFleetFor(clientOf(objects), given, Date.now(), { objects: [read(objects[0])] });
}

/** A cloud in which `sync(objects)` makes the planner's changes until there are none, and gives their actions. */
export function cloudOf({ driver, simulator } = inProcessCloud()) {
  async function sync(objects) {
    const made = [];
    for (;;) {
      const { requests, claims } = await fleetOf(objects);
      const now = Date.now();
      const observed = await observe(driver, requests[0], claims, { wholeRegion: true, listedAfter: now, now });
      const [{ actual, due }] = planSource({ request: requests[0], observed, failures: [], now }).loadBalancers;
      if (due.length === 0) return made;
      await (actual ? driver.edit(actual, due[0]) : driver.create(due[0]));
      made.push(due[0].action);
    }
  }
  /** Somebody else's call to the cloud. */
  function call(method, path, body) {
    const token = simulator.handle({
      method: 'POST',
      path: '/identity/token',
      headers: { 'content-type': 'application/x-www-form-urlencoded' },
      body: 'grant_type=urn:ibm:params:oauth:grant-type:apikey&apikey=test&response_type=cloud_iam',
    }).body.access_token;
    const headers = {
      authorization: `Bearer ${token}`,
      accept: 'application/json',
      'content-type': 'application/json',
    };
    return simulator.handle({
      method,
      path: `/v1${path}?version=2026-03-24&generation=2`,
      headers,
      body: JSON.stringify(body),
    });
  }
  return { call, sync, clouds: () => driver };
}

export function service(options = {}, spec = {}) {
  const annotations = Object.fromEntries(Object.entries(options).map(([key, value]) => [IBM + key, value]));
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace: 'shop', name: 'web', annotations },
    spec: {
      type: 'LoadBalancer',
      loadBalancerClass: 'lbwarden.dev/ibm-vpc',
      ports: [{ name: 'https', port: 443, nodePort: 30443 }],
      ...spec,
    },
  };
}
