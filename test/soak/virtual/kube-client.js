// The agent's KubeClient on the in-memory API server, with the faults of the moment.
import { ApiError } from '../../../src/kube/client.ts';
import { checkKubernetesWrite } from '../oracle/kubernetes-writes.js';

/** That of the real client. */
const TIMEOUT_MS = 30_000;

/** `served` has the apiVersion of each custom kind, by plural. */
export function kubeClient({ server, injected, random, recorder, served, scan, note, clock }, connection) {
  const call = (effect, write = false) =>
    connection.call({ write, timeoutMs: TIMEOUT_MS }, ({ since }) => {
      if (clock.now() < injected.downUntil) throw new Error('connection refused');
      if (random.chance(injected.kubernetesError)) throw new ApiError(random.pick([429, 500, 503]), 'try again');
      const result = effect(since);
      if (write && random.chance(injected.kubernetesError)) throw new Error('connection reset');
      return result;
    });
  const write = (ref, sent, effect) =>
    call((since) => {
      recorder.agentWrites.kubernetes++;
      scan(sent);
      note(`    agent writes ${ref.plural} ${ref.name ?? sent.metadata.name ?? sent.reason}`);
      const before = server.get(ref);
      const after = effect();
      if (after !== before) recorder.violations.push(...checkKubernetesWrite({ before, after, since }, recorder));
      return after;
    }, true);

  async function* watch({ plural }, { resourceVersion, signal }) {
    let position = Number(resourceVersion);
    await call(() => {
      if (position < server.compacted) throw new ApiError(410, 'too old resource version');
    });
    const { restarts } = injected;
    let wake;
    const listener = (changed = plural) => changed === plural && wake?.();
    server.listeners.add(listener);
    try {
      while (!signal.aborted) {
        const end = server.events.length;
        const events = server.events.slice(position, end).filter((event) => event.plural === plural);
        position = end;
        if (events.length === 0 && injected.restarts === restarts) await new Promise((resolve) => (wake = resolve));
        else await clock.sleep(Math.max(10, (injected.lagUntil[plural] ?? 0) - clock.now()));
        if (injected.restarts !== restarts || !connection.alive) throw new Error('the watch broke');
        yield* events;
      }
    } finally {
      server.listeners.delete(listener);
    }
  }

  return {
    watch,
    get: (ref) => call(() => server.get(ref)),
    async *list(ref, { labelSelector } = {}) {
      yield await call(() => ({ items: server.list(ref, labelSelector), resourceVersion: `${server.events.length}` }));
    },
    create: (ref, object) => write(ref, object, () => (ref.plural === 'events' ? object : server.create(object))),
    update: (ref, object) => write(ref, object, () => server.update(ref, object)),
    patch: (ref, patch, { subresource } = {}) => write(ref, patch, () => server.patch(ref, patch, subresource)),
    delete: (ref, options) => write(ref, {}, () => server.delete(ref, options)),
    discover: (name) =>
      call(() => ({
        versions: [...new Set(Object.values(served))]
          .filter((it) => it.startsWith(`${name}/`))
          .map((groupVersion) => ({ groupVersion })),
        resources: Object.keys(served)
          .filter((plural) => served[plural] === name)
          .map((plural) => ({ name: plural })),
      })),
  };
}
