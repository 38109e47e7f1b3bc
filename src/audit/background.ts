import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { Gauge, type Registry } from 'prom-client';
import { sleep, systemClock } from '../runtime/clock.ts';
import type { KubeClient } from '../kube/client.ts';
import type { InventoryCache } from '../kube/inventory-cache.ts';
import { KINDS, type Kind } from '../model/kinds.ts';
import { evaluateResource, type Context } from '../rules/evaluate.ts';
import type { ProviderIdFormat } from '../rules/finding.ts';
import type { Policy } from '../rules/policy.ts';
import type { Log } from '../telemetry/log.ts';
import { routesServed } from './audit-cluster.ts';
import { Judgements } from './judgements.ts';
import { outcomeOf } from './report.ts';
import { ReportWriter } from './report-writer.ts';

export const AUDITED_KINDS: Kind[] = Object.values(KINDS);

const FINDINGS_METRIC = 'lbwarden_audit_findings';
/** Changes within one round are judged together, so the objects of one `kubectl apply` mostly see each other. */
const ROUND_MS = 1000;
/** A few milliseconds of judging, after which the sync loop gets its turn. */
const BATCH = 200;
/** No watch tells of the Route API's arrival, which happens once in a cluster's life. */
const ROUTES_CHECK_MS = 300_000;
/** Longer than the first list of a large fleet takes. */
const UNSYNCED_WARNING_MS = 60_000;

export interface BackgroundAuditOptions {
  client: KubeClient;
  /** Of at least AUDITED_KINDS. */
  cache: InventoryCache;
  /** Returns a new value when the policy has changed. */
  policy: () => Policy;
  providerIdFormat: ProviderIdFormat;
  registry: Registry;
  log: Log;
  signal: AbortSignal;
}

/** Keeps reports and metrics true to the cache until the signal aborts. */
export async function runBackgroundAudit(options: BackgroundAuditOptions): Promise<void> {
  const { cache, registry, log, signal } = options;
  const audit = new BackgroundAudit(options);
  let warnAt = Date.now() + UNSYNCED_WARNING_MS;
  try {
    while (!signal.aborted) {
      const unsynced = AUDITED_KINDS.map(({ kind }) => kind).filter((kind) => !cache.synced(kind));
      if (unsynced.length === 0) await audit.round();
      else if (Date.now() > warnAt) log.warn({ kinds: unsynced }, 'the audit waits for kinds that cannot be listed');
      if (unsynced.length === 0 || Date.now() > warnAt) warnAt = Date.now() + UNSYNCED_WARNING_MS;
      await sleep(systemClock, ROUND_MS, signal);
    }
  } finally {
    // Only the leader exports findings, so that a sum over replicas counts each once.
    registry.removeSingleMetric(FINDINGS_METRIC);
    await audit.stop();
  }
}

class BackgroundAudit {
  #judgements: Judgements | undefined;
  #writer: ReportWriter | undefined;
  #policy: Policy | undefined;
  #lastRound = 0;
  #routes: { served: boolean | undefined; checkedAt: number } = { served: undefined, checkedAt: 0 };

  constructor(private readonly options: BackgroundAuditOptions) {
    this.#judgements = new Judgements(options.cache.inventory);
    options.cache.onChange((key, now, before) => this.#judgements?.changed(key, now, before));
  }

  async round(): Promise<void> {
    const { cache, providerIdFormat, signal } = this.options;
    const { inventory } = cache;
    const judgements = this.#judgements;
    if (!judgements) return;
    const policy = this.options.policy();
    const routesChanged = await this.#routesChanged();
    const time = Date.now();
    const expired = policy.exceptions.some(({ expires = Infinity }) => expires > this.#lastRound && expires <= time);
    if (routesChanged || expired || policy !== this.#policy) {
      for (const { kind } of AUDITED_KINDS) for (const key of inventory.ofKind(kind)) judgements.invalidate(key);
    }
    this.#policy = policy;
    this.#lastRound = time;

    const routes = this.#routes.served;
    const context: Context = { inventory, purpose: 'audit', providerIdFormat, now: time, routesServed: routes };
    for (const [index, [id, key]] of [...judgements.stale].entries()) {
      if (index % BATCH === BATCH - 1) await yieldToOthers();
      const before = judgements.findings.get(id);
      judgements.refresh(key, (resource) => evaluateResource(resource, undefined, context, policy));
      const now = judgements.findings.get(id);
      if (before) this.#writer?.set(before.resource, []);
      if (now) this.#writer?.set(now.resource, now.findings);
    }
    if (!signal.aborted) (this.#writer ??= this.#publish(judgements)).followApis();
  }

  async stop(): Promise<void> {
    // The cache outlives a term as leader, and keeps our listener.
    this.#judgements = undefined;
    await this.#writer?.stop();
    this.#writer = undefined;
  }

  /** After the first full round, since a part of the findings would read as faults that were fixed. */
  #publish(judgements: Judgements): ReportWriter {
    const { client, log, signal, registry } = this.options;
    new Gauge({
      name: FINDINGS_METRIC,
      help: 'Findings of the background audit. Those under an exception have the severity "skipped".',
      labelNames: ['rule', 'severity', 'namespace'],
      registers: [registry],
      collect() {
        this.reset();
        for (const { resource, findings } of judgements.findings.values()) {
          for (const it of findings)
            this.inc({ rule: it.rule, severity: outcomeOf(it), namespace: resource.namespace });
        }
      },
    });
    const writer = new ReportWriter({ client, log, signal });
    for (const { resource, findings } of judgements.findings.values()) writer.set(resource, findings);
    return writer;
  }

  async #routesChanged(): Promise<boolean> {
    const { served: before, checkedAt } = this.#routes;
    if (Date.now() < checkedAt + ROUTES_CHECK_MS) return false;
    const served = await routesServed(this.options.client, this.options.signal).catch(() => before);
    this.#routes = { served, checkedAt: Date.now() };
    return served !== before;
  }
}
