// The real controller, limiter and IBM driver on the simulator and an API server in memory, all on a virtual clock.
import { Registry } from 'prom-client';
import { runController } from '../../../src/agent/controller.ts';
import { AgentMetrics } from '../../../src/agent/metrics.ts';
import { IbmApi } from '../../../src/cloud/ibm/api.ts';
import { createIbmDriver } from '../../../src/cloud/ibm/driver.ts';
import { Limiter } from '../../../src/cloud/limiter.ts';
import { watchInventory } from '../../../src/kube/inventory-cache.ts';
import { ENDPOINT_SLICE, KINDS } from '../../../src/model/kinds.ts';
import { conditionOf, syncName } from '../../../src/model/sync.ts';
import { Simulator } from '../../../src/sandbox/simulator/simulator.ts';
import { seeded } from '../../soak/random.js';
import { administrator, ApiServer } from '../../soak/virtual/api-server.js';
import { VirtualClock } from '../../soak/virtual/clock.js';
import { ENDPOINTS, transportTo } from './in-process.js';

const KUBERNETES_LATENCY_MS = 5;
const SETTINGS = {
  installation: 'virtual',
  writeNamespaces: ['*'],
  defaultNetwork: { region: 'us-south', subnets: ['sandbox-subnet-1', 'sandbox-subnet-2'], resourceGroup: 'default' },
};
const SERVED = {
  'infrastructure.cluster.x-k8s.io/v1beta3': ['ibmpowervsclusters', 'ibmpowervsmachines'],
  'cluster.x-k8s.io/v1beta2': ['clusters', 'machines'],
  'lbwarden.dev/v1alpha1': ['loadbalancersyncs'],
};
const SIMULATOR = { lockMs: 60_000, tokenLifeSeconds: 1e6, quotas: { loadBalancers: 10_000, securityGroups: 10_000 } };
const log = { debug() {}, info() {}, warn() {}, error() {}, child: () => log };

/** Resolves to what `main(rig)` does. `latencyMs` is the cloud's, there and back; other options are the simulator's. */
export function inVirtualTime(options, main) {
  const rig = new Rig(options);
  return rig.clock.run(() => main(rig).finally(() => rig.stopAgent()));
}

class Rig {
  /** The agent's calls to the cloud, as `{time, method, path, status}`. */
  calls = [];
  kubernetesWrites = 0;
  #term;
  #transport;

  constructor({ seed = 1, latencyMs = 100, ...settings }) {
    this.random = seeded(seed);
    this.clock = new VirtualClock(this.random);
    this.latencyMs = latencyMs;
    this.simulator = new Simulator({ ...SIMULATOR, ...settings, seed, now: this.clock.now });
    this.server = new ApiServer(() => {}, this.clock);
    this.api = administrator(this.server);
    this.#transport = transportTo(this.simulator);
    /** For somebody else's calls, which take no time. */
    this.cloud = new IbmApi(this.#transport, ENDPOINTS, 'us-south', () => {});
  }

  /** A new leader, by default with the product's settings. */
  startAgent({ readsPerSecond = 10, resyncMs = 300_000 } = {}) {
    this.stopAgent();
    this.#term = new AbortController();
    const { clock } = this;
    const { signal } = this.#term;
    const transport = { ...this.#transport, send: (request) => this.#send(request, signal) };
    const api = new IbmApi(transport, ENDPOINTS, 'us-south', () => {});
    const driver = createIbmDriver(api, clock, new Limiter(clock, readsPerSecond, signal));
    const client = this.#client();
    const plurals = Object.values(SERVED).flat();
    const kinds = [
      ...Object.values(KINDS).filter(({ group, plural }) => !group || plurals.includes(plural)),
      ENDPOINT_SLICE,
    ];
    const cache = watchInventory({ client, kinds, log, clock, signal });
    const metrics = new AgentMetrics(new Registry());
    void runController({
      client,
      cache,
      clouds: () => driver,
      clock,
      settings: SETTINGS,
      metrics,
      log,
      leading: signal,
      readsPerSecond,
      resyncMs,
    });
  }

  stopAgent() {
    this.#term?.abort();
  }

  syncOf({ kind, metadata: { namespace, name } }) {
    return this.server.get({ plural: 'loadbalancersyncs', namespace, name: syncName({ kind, name }) });
  }

  is(source, type, status = 'True') {
    return conditionOf(this.syncOf(source)?.status?.conditions, type)?.status === status;
  }

  /** Resolves to the seconds until `holds()`. Rejects after three hours. */
  async secondsUntil(holds, stepMs = 100) {
    const began = this.clock.now();
    while (!(await holds())) {
      if (this.clock.now() - began > 10_800_000) throw new Error(`It never came true: ${holds}`);
      await this.clock.sleep(stepMs);
    }
    return (this.clock.now() - began) / 1000;
  }

  secondsUntilSynced(sources) {
    return this.secondsUntil(() => sources.every((it) => this.is(it, 'Synced') && this.is(it, 'Serving')));
  }

  async #send(request, signal) {
    signal.throwIfAborted();
    const call = { time: this.clock.now(), method: request.method, path: request.url };
    this.calls.push(call);
    await this.clock.sleep(this.latencyMs / 2);
    const reply = await this.#transport.send(request);
    call.status = reply.status;
    await this.clock.sleep(this.latencyMs / 2);
    if (reply.status === 0) throw new Error('no reply');
    return reply;
  }

  #client() {
    const { server, clock } = this;
    const call = (effect) => clock.sleep(KUBERNETES_LATENCY_MS).then(effect);
    const write = (effect) => (this.kubernetesWrites++, call(effect));
    return {
      get: (ref) => call(() => server.get(ref)),
      async *list(ref, { labelSelector } = {}) {
        yield await call(() => ({
          items: server.list(ref, labelSelector),
          resourceVersion: `${server.events.length}`,
        }));
      },
      watch: (ref, options) => this.#watch(ref, options),
      create: (ref, object) => write(() => (ref.plural === 'events' ? object : server.create(object))),
      update: (ref, object) => write(() => server.update(ref, object)),
      patch: (ref, patch, { subresource } = {}) => write(() => server.patch(ref, patch, subresource)),
      delete: (ref, options) => write(() => server.delete(ref, options)),
      discover: async (name) => ({
        versions: Object.keys(SERVED)
          .filter((it) => it.startsWith(`${name}/`))
          .map((groupVersion) => ({ groupVersion })),
        resources: (SERVED[name] ?? []).map((plural) => ({ name: plural })),
      }),
    };
  }

  async *#watch({ plural }, { resourceVersion, signal }) {
    const { server, clock } = this;
    let wake;
    const listener = (changed) => changed === plural && wake?.();
    server.listeners.add(listener);
    for (let position = Number(resourceVersion); !signal.aborted;) {
      const events = server.events.slice(position).filter((event) => event.plural === plural);
      position = server.events.length;
      await (events.length > 0 ? clock.sleep(KUBERNETES_LATENCY_MS) : new Promise((resolve) => (wake = resolve)));
      if (!signal.aborted) yield* events;
    }
    server.listeners.delete(listener);
  }
}
