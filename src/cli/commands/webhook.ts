import type { Command } from 'commander';
import { connectIfConfigured, type Connection } from '../../kube/connect.ts';
import { commaList } from '../../model/service-options.ts';
import { systemClock } from '../../runtime/clock.ts';
import { keepHeapSmall } from '../../runtime/v8.ts';
import { createLog, type Log } from '../../telemetry/log.ts';
import { certificateFiles } from '../../webhook/certificates/files.ts';
import type { CertificateSource } from '../../webhook/certificates/key-pair.ts';
import { SelfManagedCertificate } from '../../webhook/certificates/self-managed.ts';
import { Registration } from '../../webhook/registration.ts';
import { runWebhook } from '../../webhook/run.ts';
import { addKubeOptions, type KubeOptions } from '../kube-options.ts';
import { watchPolicy } from '../policy-file.ts';
import { addRuleOptions, type RuleOptions } from '../rule-options.ts';
import { addServerOptions, parsePort, shutdownSignal, wholeNumber, type ServerOptions } from '../server-options.ts';

const DAY_SECONDS = 86_400;
/** Certificates count in whole seconds, and a rotation needs a few. */
const parseLifetime = wholeNumber(10, 100 * 365 * DAY_SECONDS);

interface Flags extends KubeOptions, RuleOptions, ServerOptions {
  port: number;
  installation?: string;
  ibmSubnets?: string[];
  shutdownDelaySeconds: number;
  tlsCertFile?: string;
  tlsPrivateKeyFile?: string;
  namespace?: string;
  serviceName?: string;
  certificateSecret?: string;
  webhookConfiguration?: string;
  certificateLifetimeSeconds: number;
  caLifetimeSeconds: number;
}

export function define(command: Command): void {
  command
    .option('--port <port>', 'HTTPS port of /mutate and /validate', parsePort, 9443)
    .option('--shutdown-delay-seconds <n>', 'time to go on serving after SIGTERM', wholeNumber(0, 3600), 10)
    .option('--tls-cert-file <file>', 'serving certificate; without it and its key, the webhook manages its own')
    .option('--tls-private-key-file <file>', 'key of that certificate')
    .option('--webhook-configuration <name>', 'name of the mutating and the validating webhook configuration')
    .option('-n, --namespace <name>', "self-managed certificate: the webhook's namespace (default: the pod's)")
    .option('--service-name <name>', 'self-managed certificate: the Service in front of the webhook')
    .option('--certificate-secret <name>', 'self-managed certificate: the Secret to keep it in')
    .option(
      '--certificate-lifetime-seconds <n>',
      'self-managed certificate: its lifetime',
      parseLifetime,
      90 * DAY_SECONDS,
    )
    .option(
      '--ca-lifetime-seconds <n>',
      "self-managed certificate: its CA's lifetime",
      parseLifetime,
      730 * DAY_SECONDS,
    );
  command
    .option('--installation <name>', "for custom rules: the agent's setting, which is part of generated names")
    .option('--ibm-subnets <subnets>', "for custom rules: the agent's default subnets", (text) => commaList(text));
  addServerOptions(command);
  addRuleOptions(command);
  addKubeOptions(command);
  command.action(serve);
}

async function serve(flags: Flags): Promise<void> {
  keepHeapSmall();
  const log = createLog(flags.logLevel);
  const signal = shutdownSignal();
  const connection = connectIfConfigured(flags);
  const name = flags.webhookConfiguration;
  const registration = connection && name ? new Registration(connection.client, name, log) : undefined;
  const certificate = certificateSource(flags, connection, registration, log);
  if (!connection) log.warn('no Kubernetes access is configured; each object is evaluated without its context');
  const policy = await watchPolicy(flags, log, signal);
  const { installation = '', ibmSubnets: subnets } = flags;
  await runWebhook({
    address: flags.bindAddress,
    port: flags.port,
    metricsPort: flags.metricsPort,
    routingDelayMs: flags.shutdownDelaySeconds * 1000,
    policy,
    isPolicyStale: policy.isStale,
    settings: subnets && { installation, defaultNetwork: { subnets } },
    clock: systemClock,
    providerIdFormat: flags.providerIdFormat,
    client: connection?.client,
    certificate,
    registration,
    log,
    signal,
  });
}

function certificateSource(
  flags: Flags,
  connection: Connection | undefined,
  registration: Registration | undefined,
  log: Log,
): CertificateSource {
  const { tlsCertFile, tlsPrivateKeyFile, serviceName, certificateSecret } = flags;
  if (tlsCertFile && tlsPrivateKeyFile) return certificateFiles(tlsCertFile, tlsPrivateKeyFile, log);
  if (tlsCertFile || tlsPrivateKeyFile) throw new Error('--tls-cert-file and --tls-private-key-file go together');
  if (!connection || !registration || !serviceName || !certificateSecret) {
    throw new Error(
      'pass --tls-cert-file and --tls-private-key-file; or, for a self-managed certificate, Kubernetes access with ' +
        '--service-name, --certificate-secret and --webhook-configuration',
    );
  }
  if (flags.caLifetimeSeconds < flags.certificateLifetimeSeconds) {
    throw new Error('--ca-lifetime-seconds must be at least --certificate-lifetime-seconds');
  }
  return new SelfManagedCertificate({
    client: connection.client,
    registration,
    namespace: flags.namespace ?? connection.namespace,
    serviceName,
    secretName: certificateSecret,
    leafLifetimeMs: flags.certificateLifetimeSeconds * 1000,
    caLifetimeMs: flags.caLifetimeSeconds * 1000,
    log,
  });
}
