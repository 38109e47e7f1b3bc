import { once } from 'node:events';
import { sleep, systemClock } from '../runtime/clock.ts';
import type { KubeClient } from '../kube/client.ts';
import { watchInventory } from '../kube/inventory-cache.ts';
import { messageOf } from '../model/text.ts';
import { CONTEXT_KINDS } from '../rules/catalogue.ts';
import type { Log } from '../telemetry/log.ts';
import { serveProbes } from '../telemetry/probes.ts';
import { createRegistry } from '../telemetry/process-metrics.ts';
import { certificateOf, expiryOf, type CertificateSource } from './certificates/key-pair.ts';
import type { ClusterAccess } from './fresh-context.ts';
import { createJudge, type JudgeOptions } from './judge.ts';
import { WebhookMetrics } from './metrics.ts';
import type { Registration } from './registration.ts';
import { admissionRoutes } from './routes.ts';
import { AdmissionServer } from './server.ts';

export interface WebhookOptions extends Omit<JudgeOptions, 'cluster'> {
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
  let serving = false;
  const ready = (): boolean => serving && !signal.aborted;
  const probes = await serveProbes({ address, port: options.metricsPort, registry, ready });
  // Reviews that arrive while we drain still need their context.
  const ended = new AbortController();
  try {
    const cluster = client && watchContext(client, metrics, log, ended.signal);
    const server = new AdmissionServer(admissionRoutes({ judge: createJudge({ ...options, cluster }), metrics, log }));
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
    const switchingOn = sleep(systemClock, routingDelayMs, signal).then(() => registration?.keepSwitchedOn(signal));

    await Promise.all([following, switchingOn]);
    log.info({ seconds: routingDelayMs / 1000 }, 'draining');
    await server.drain(routingDelayMs);
  } finally {
    ended.abort();
    probes.close();
  }
}

function watchContext(client: KubeClient, metrics: WebhookMetrics, log: Log, signal: AbortSignal): ClusterAccess {
  const cache = watchInventory({ client, kinds: CONTEXT_KINDS, log, signal });
  metrics.follow(cache, CONTEXT_KINDS);
  return {
    client,
    cache,
    onRead({ kind, namespace, name }, error) {
      metrics.reread(error ? 'failed' : 'ok');
      if (error) log.warn({ kind, namespace, name, error: messageOf(error) }, 'cannot re-read context; not denying');
    },
  };
}
