// The stepper with IBM's lock times, and what `adopt` and `prune` need to run on it. Time passes only while they wait.
import { refOf } from '../../../src/agent/live-source.ts';
import { stepper } from './stepper.js';

export const LOCK_MS = 40_000;
const VERSIONS = {
  'lbwarden.dev': 'v1alpha1',
  'infrastructure.cluster.x-k8s.io': 'v1beta2',
  'cluster.x-k8s.io': 'v1beta2',
};
const PLURALS = ['loadbalancersyncs', 'ibmvpcclusters', 'ibmvpcmachines', 'clusters', 'machines'];

function discover(path) {
  if (path.includes('/')) return { resources: PLURALS.map((name) => ({ name })) };
  return VERSIONS[path] && { versions: [{ groupVersion: `${path}/${VERSIONS[path]}` }] };
}

export const refOfObject = ({ apiVersion, kind, metadata }) => refOf({ kind, ...metadata }, apiVersion);

export function operator() {
  const s = stepper({ lockMs: LOCK_MS });
  const { deps, simulator } = s;
  // The in-process transport passes a lost reply on as status 0, where the real one throws.
  const handle = simulator.handle.bind(simulator);
  simulator.handle = (request) => {
    const reply = handle(request);
    return reply.status === 0 ? { ...reply, status: 504 } : reply;
  };
  const state = { log: [], whileWaiting: async () => {} };
  const clock = {
    now: deps.clock.now,
    setTimer(ms, wake) {
      deps.clock.time += ms;
      void state.whileWaiting().then(wake);
      return () => {};
    },
  };
  const context = {
    client: { ...deps.client, discover: async (path) => discover(path) },
    clouds: deps.clouds,
    settings: { settings: deps.settings },
    clock,
    timeoutMs: 600_000,
    progress: (text) => state.log.push(text),
  };

  /** Somebody else's call to the cloud. It returns once its lock has ended and the members are healthy. */
  function call(method, path, body) {
    const form = 'grant_type=urn:ibm:params:oauth:grant-type:apikey&apikey=test&response_type=cloud_iam';
    const formType = { 'content-type': 'application/x-www-form-urlencoded' };
    const token = simulator.handle({ method: 'POST', path: '/identity/token', headers: formType, body: form }).body;
    const reply = simulator.handle({
      method,
      path: `/v1${path}?version=2026-03-24&generation=2`,
      headers: {
        authorization: `Bearer ${token.access_token}`,
        accept: 'application/json',
        ...(body && { 'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json' }),
      },
      body: body && JSON.stringify(body),
    });
    if (reply.status >= 300) throw new Error(JSON.stringify(reply.body));
    deps.clock.time += 2 * LOCK_MS;
    return reply.body;
  }

  /** One reconcile, after the agent's watch has delivered what a command wrote. */
  async function step(source, ms = 10_000) {
    for await (const { items } of deps.client.list({ plural: 'loadbalancersyncs' }))
      items.forEach((it) => deps.syncs.put(it));
    return s.step(source, { ms });
  }

  return Object.assign(state, s, {
    context,
    call,
    step,
    /** Reconciles until nothing has been written for longer than a lock and the health checks take. */
    async settle(source, afterEach = () => {}) {
      const writes = [];
      for (let idle = 0; idle < 8 && s.get(source);) {
        const result = await step(source);
        afterEach();
        writes.push(...result.writes);
        idle = result.writes.length > 0 ? 0 : idle + 1;
      }
      return writes;
    },
    find: (id) => s.loadBalancers().find((it) => it.id === id),
    cloudWrites: () => simulator.requests().filter(({ method, status }) => method !== 'GET' && status < 300).length,
  });
}
