// Runs one reconcile at a time, on an API server and a cloud that are both in memory and a clock that the test moves.
import { Registry } from 'prom-client';
import { beforeReconcile, newHistory } from '../../../src/agent/history.ts';
import { AgentMetrics } from '../../../src/agent/metrics.ts';
import { Claims } from '../../../src/agent/observe/claims.ts';
import { reconcile } from '../../../src/agent/reconcile.ts';
import { requestFor } from '../../../src/agent/request.ts';
import { SyncStore } from '../../../src/agent/status/sync-store.ts';
import { Inventory } from '../../../src/model/inventory.ts';
import { read } from '../../../src/model/read.ts';
import { administrator, ApiServer, refTo } from '../../soak/virtual/api-server.js';
import { inProcessCloud } from './in-process.js';

const quiet = () => {};
const keyOf = ({ kind, metadata: { namespace = '', name } }) => ({ kind, namespace, name });

/** With `settings` for the simulator, it runs on the test's clock too. */
export function stepper(settings) {
  const clock = { time: Date.UTC(2026, 5, 1), now: () => clock.time };
  const { driver, simulator } = inProcessCloud(settings && { ...settings, now: clock.now }, clock);
  const [inventory, claims, versions, events] = [new Inventory(), new Claims(), new Map(), []];
  /** The objects that the cache has yet to see. */
  const unseen = new Map();
  const server = new ApiServer((id, object) => unseen.set(id, { object, last: object ?? unseen.get(id).last }));
  const client = {
    get: async (ref) => server.get(ref),
    async *list(ref, { labelSelector } = {}) {
      yield { items: server.list(ref, labelSelector) };
    },
    create: async (ref, object) => (ref.plural === 'events' ? events.push(object) : server.create(object)),
    update: async (ref, object) => server.update(ref, object),
    patch: async (ref, patch, { subresource } = {}) => server.patch(ref, patch, subresource),
    delete: async (ref, options) => server.delete(ref, options),
  };
  const defaultNetwork = { region: 'us-south', subnets: ['sandbox-subnet-1'] };
  const deps = {
    client,
    clock,
    claims,
    cache: { inventory, apiVersion: (kind) => versions.get(kind) },
    syncs: new SyncStore(client, (now, before) => claims.trackSync(now, before)),
    clouds: () => driver,
    settings: { installation: 'test', writeNamespaces: ['*'], defaultNetwork },
    metrics: new AgentMetrics(new Registry()),
    log: { debug: quiet, info: quiet, warn: quiet },
    leading: new AbortController().signal,
  };
  const histories = new Map();

  function refreshCache() {
    for (const { object, last } of unseen.values()) {
      const [now, before] = [object && read(object), inventory.get(keyOf(last))];
      versions.set(last.kind, last.apiVersion);
      if (JSON.stringify(now) === JSON.stringify(before)) continue;
      if (now) inventory.put(now);
      else inventory.remove(before);
      claims.trackResource(now, before);
    }
    unseen.clear();
  }

  function requestOf(object) {
    const source = inventory.get(keyOf(object));
    return source && requestFor(source, { ...deps, inventory, managed: deps.syncs.managedBy(source), now: clock.time });
  }

  /** Moves the clock, then reconciles. Gives the result, with the actions that the cloud accepted as `writes`. */
  async function step(object, { ms = 10_000, staleCache = false } = {}) {
    clock.time += ms;
    if (!staleCache) refreshCache();
    const request = requestOf(object);
    const { name } = object.metadata;
    const uid = deps.syncs.get(request.source)?.metadata.uid;
    const history = beforeReconcile(histories.get(name) ?? newHistory(clock.time), request, uid, clock.time);
    const writes = [];
    const log = { ...deps.log, info: ({ action }) => action && writes.push(action) };
    const result = await reconcile({ ...deps, log }, request, history, {
      caller: { namespace: request.source.namespace, priority: 'change' },
    });
    histories.set(name, result.history);
    return { ...result, writes };
  }

  return {
    deps,
    driver,
    simulator,
    events,
    step,
    api: administrator(server),
    get: (object) => server.get(refTo(object)),
    fingerprint: (object) => (refreshCache(), requestOf(object).fingerprint),
    status: (object) => deps.syncs.get(keyOf(object)).status,
    condition: (object, type) => deps.syncs.get(keyOf(object)).status.conditions.find((it) => it.type === type),
    loadBalancers: () => simulator.state().load_balancers,
    /** Reconciles until the source is gone or three reconciles in a row write nothing. Gives all writes. */
    async settle(object) {
      const writes = [];
      for (let idle = 0; idle < 3 && server.get(refTo(object));) {
        const result = await step(object);
        writes.push(...result.writes);
        idle = result.writes.length > 0 ? 0 : idle + 1;
      }
      return writes;
    },
  };
}
