import { once } from 'node:events';
import { sleep } from '../runtime/clock.ts';
import type { KubeClient } from '../kube/client.ts';
import { watchInventory } from '../kube/inventory-cache.ts';
import { KINDS } from '../model/kinds.ts';
import { messageOf } from '../model/text.ts';
import { CONTEXT_KINDS } from '../rules/catalogue.ts';
import type { Log } from '../telemetry/log.ts';
import { serveProbes } from '../telemetry/probes.ts';
import { createRegistry } from '../telemetry/process-metrics.ts';
import { certificateOf, expiryOf, type CertificateSource } from './certificates/key-pair.ts';
import type { ClusterAccess } from './reread.ts';
import { createDecider, type DeciderOptions } from './decide.ts';
import { WebhookMetrics } from './metrics.ts';
import type { Registration } from './registration.ts';
import { admissionRoutes } from './routes.ts';
import { AdmissionServer } from './server.ts';

/** Watched only once a custom rule reads `backends`, as there are many of them and nothing else needs them. */
const BACKEND_KINDS = [KINDS.Machine, KINDS.AWSMachine, KINDS.Node];
const POLICY_CHECK_MS = 500;

export interface WebhookOptions extends Omit<DeciderOptions, 'cluster'> {
  /** Whether the policy file has changed to something that cannot be used. */
  isPolicyStale: () => boolean;
  address: string | undefined;
  port: number;
  metricsPort: number;
  /** The time that a Service needs to start or stop routing to a pod. */
  routingDelayMs: number;
  certificate: CertificateSource;
  client: KubeClient | undefined;
  registration: Registration | undefined;
  log: Log;
  signal: AbortSignal;
}

/** Serves until the signal aborts, then drains. It is ready as soon as it has a certificate, whatever the caches. */
export async function runWebhook(options: WebhookOptions): Promise<void> {
  const { address, certificate, client, registration, routingDelayMs, log, signal } = options;
  const registry = createRegistry();
  const metrics = new WebhookMetrics(registry);
  metrics.followPolicy(options.isPolicyStale);
  let serving = false;
  const ready = (): boolean => serving && !signal.aborted;
  const probes = await serveProbes({ address, port: options.metricsPort, registry, ready });
  // Reviews that arrive while we drain still need their context.
  const ended = new AbortController();
  try {
    const cluster = client && watchContext(client, metrics, options, ended.signal);
    const server = new AdmissionServer(
      admissionRoutes({ decide: createDecider({ ...options, cluster }), metrics, log }),
    );
    const presented = new EventTarget();
    const firstCertificate = once(presented, 'certificate');
    const following = certificate.follow((pair) => {
      const leaf = certificateOf(pair);
      server.present(pair);
      metrics.certificateExpires(expiryOf(leaf));
      log.info({ serial: leaf.serialNumber, expires: new Date(expiryOf(leaf)) }, 'loaded a certificate');
      presented.dispatchEvent(new Event('certificate'));
    }, signal);
    await Promise.race([firstCertificate, following]);
    if (signal.aborted) return;

    const port = await server.listen({ address, port: options.port });
    serving = true;
    log.info({ port, metricsPort: probes.port }, 'serving');
    const enabling = sleep(options.clock, routingDelayMs, signal).then(() => registration?.keepEnabled(signal));

    await Promise.all([following, enabling]);
    log.info({ seconds: routingDelayMs / 1000 }, 'draining');
    await server.drain(routingDelayMs);
  } finally {
    ended.abort();
    probes.close();
  }
}

function watchContext(
  client: KubeClient,
  metrics: WebhookMetrics,
  { policy, clock, log }: WebhookOptions,
  signal: AbortSignal,
): ClusterAccess {
  const cache = watchInventory({ client, kinds: CONTEXT_KINDS, log, signal, clock });
  const kinds = [...CONTEXT_KINDS];
  metrics.followCache(cache, kinds);

  async function watchBackendsOnceNeeded(): Promise<void> {
    while (!policy().customRules.some(({ require }) => require.readsBackends)) {
      await sleep(clock, POLICY_CHECK_MS, signal);
      if (signal.aborted) return;
    }
    for (const kind of BACKEND_KINDS) cache.watch(kind);
    kinds.push(...BACKEND_KINDS);
  }
  void watchBackendsOnceNeeded();

  const backendKinds = [...BACKEND_KINDS, KINDS.IBMPowerVSMachine, KINDS.IBMVPCMachine];
  return {
    client,
    cache,
    backendsSynced: () => backendKinds.every(({ kind }) => cache.synced(kind)),
    onRead({ kind, namespace, name }, error) {
      metrics.reread(error ? 'failed' : 'ok');
      if (error)
        log.warn({ kind, namespace, name, error: messageOf(error) }, 'cannot re-read context; using the cache');
    },
  };
}
