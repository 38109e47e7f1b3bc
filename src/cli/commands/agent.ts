import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Command } from 'commander';
import { hasIbmCredentials, NO_CREDENTIALS, openClouds } from '../../agent/clouds.ts';
import { runController } from '../../agent/controller.ts';
import { AgentMetrics } from '../../agent/metrics.ts';
import { watchReleased } from '../../agent/release.ts';
import { AUDITED_KINDS, runBackgroundAudit } from '../../audit/background.ts';
import { connect } from '../../kube/connect.ts';
import { watchInventory } from '../../kube/inventory-cache.ts';
import { runAsLeader } from '../../kube/lease.ts';
import { ENDPOINT_SLICE } from '../../model/kinds.ts';
import { systemClock } from '../../runtime/clock.ts';
import { keepHeapSmall } from '../../runtime/v8.ts';
import { createLog } from '../../telemetry/log.ts';
import { serveProbes } from '../../telemetry/probes.ts';
import { createRegistry } from '../../telemetry/process-metrics.ts';
import { addAgentOptions, cloudSettings, envOption, sourceSettings, type AgentOptions } from '../agent-options.ts';
import { addKubeOptions, type KubeOptions } from '../kube-options.ts';
import { watchPolicy } from '../policy-file.ts';
import { addRuleOptions, type RuleOptions } from '../rule-options.ts';
import { addServerOptions, shutdownSignal, wholeNumber, type ServerOptions } from '../server-options.ts';

interface Flags extends AgentOptions, KubeOptions, RuleOptions, ServerOptions {
  leaseNamespace?: string;
  leaseName: string;
  resyncSeconds: number;
  cloudReadsPerSecond: number;
}

export function define(command: Command): void {
  addAgentOptions(command)
    .addOption(envOption('--lease-namespace <name>', "namespace of the leader's Lease (default: the pod's)"))
    .addOption(envOption('--lease-name <name>', 'name of that Lease').default('lbwarden-agent'))
    .addOption(
      envOption('--resync-seconds <n>', 'shortest time between two reads of a source at rest')
        .argParser(wholeNumber(1, 86_400))
        .default(300),
    )
    .addOption(
      envOption('--cloud-reads-per-second <n>', 'limit on all reads of each cloud; the burst is 4 times as many')
        .argParser(wholeNumber(1, 10_000))
        .default(10),
    );
  addServerOptions(command);
  addRuleOptions(command);
  addKubeOptions(command);
  command.action(run);
}

async function run(flags: Flags): Promise<void> {
  keepHeapSmall();
  const log = createLog(flags.logLevel);
  const signal = shutdownSignal();
  const settings = sourceSettings(flags);
  const { client, namespace } = connect(flags);
  const policy = await watchPolicy(flags, log, signal);
  const registry = createRegistry();
  const metrics = new AgentMetrics(registry);
  if (!hasIbmCredentials()) log.warn(NO_CREDENTIALS.message);

  // A standby is ready too, or a rolling update would wait for the old leader for ever.
  const endpoint = { address: flags.bindAddress, port: flags.metricsPort };
  const probes = await serveProbes({ ...endpoint, registry, ready: () => !signal.aborted });
  const lease = { namespace: flags.leaseNamespace ?? namespace, name: flags.leaseName };
  const pace = { resyncMs: flags.resyncSeconds * 1000, readsPerSecond: flags.cloudReadsPerSecond };

  // Each term starts with empty caches: another leader may have changed anything in between.
  await runAsLeader({ client, ...lease, identity: `${hostname()}_${randomUUID()}`, log, signal }, async (leading) => {
    const clouds = await openClouds(
      { ...cloudSettings(flags), readsPerSecond: pace.readsPerSecond },
      (cloud) => metrics.observer(cloud),
      leading,
    );
    const cache = watchInventory({ client, kinds: [...AUDITED_KINDS, ENDPOINT_SLICE], log, signal: leading });
    metrics.leader.set(1);
    await Promise.all([
      runController({ client, cache, clock: systemClock, clouds, settings, policy, metrics, log, leading, ...pace }),
      runBackgroundAudit({
        client,
        cache,
        policy,
        providerIdFormat: flags.providerIdFormat,
        settings,
        // The chart gives the Lease the name and namespace of the agent's Deployment.
        released: watchReleased({ client, log, signal: leading }, lease),
        registry,
        log,
        signal: leading,
      }),
    ]);
    metrics.leader.set(0);
  });
  probes.close();
}
