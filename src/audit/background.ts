import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { Gauge, type Registry } from 'prom-client';
import { sleep, systemClock, type Clock } from '../runtime/clock.ts';
import type { Installation } from '../desired/state.ts';
import type { KubeClient } from '../kube/client.ts';
import type { InventoryCache } from '../kube/inventory-cache.ts';
import { KINDS, type Kind } from '../model/kinds.ts';
import { evaluateResource, type Context } from '../rules/evaluate.ts';
import type { ProviderIdFormat } from '../rules/finding.ts';
import type { Policy } from '../rules/policy.ts';
import type { Log } from '../telemetry/log.ts';
import { routesServed } from './audit-cluster.ts';
import { FindingsCache } from './findings-cache.ts';
import { resultOf } from './report.ts';
import { ReportWriter } from './report-writer.ts';

export const AUDITED_KINDS: Kind[] = Object.values(KINDS);

const FINDINGS_METRIC = 'lbwarden_audit_findings';
/** Changes within one round are evaluated together, so that the objects of one `kubectl apply` are usually each other's context. */
const ROUND_MS = 1000;
/** Evaluating this many objects takes a few milliseconds, after which the sync loop may run. */
const BATCH = 200;
/** The Route API is polled, as its installation cannot be watched. That happens at most once in a cluster's life. */
const ROUTES_CHECK_MS = 300_000;
/** Longer than the first list of a large fleet takes. */
const UNSYNCED_WARNING_MS = 60_000;

export interface BackgroundAuditOptions {
  client: KubeClient;
  /** It must watch at least AUDITED_KINDS. */
  cache: InventoryCache;
  /** Returns a new value when the policy has changed. */
  policy: () => Policy;
  providerIdFormat: ProviderIdFormat;
  /** Custom rules read the default subnets from it. */
  settings?: Installation;
  /** While it returns true, no report is kept, as an uninstall would leave it behind. */
  released?: () => boolean;
  registry: Registry;
  log: Log;
  signal: AbortSignal;
  clock?: Clock;
}

/** Keeps the in-cluster reports and the findings metric up to date until the signal aborts. */
export async function runBackgroundAudit(options: BackgroundAuditOptions): Promise<void> {
  const { cache, registry, log, signal, clock = systemClock } = options;
  const audit = new BackgroundAudit(options, clock);
  let warnAt = clock.now() + UNSYNCED_WARNING_MS;
  try {
    while (!signal.aborted) {
      const unsynced = AUDITED_KINDS.map(({ kind }) => kind).filter((kind) => !cache.synced(kind));
      if (unsynced.length === 0) await audit.round();
      else if (clock.now() > warnAt)
        log.warn({ kinds: unsynced }, 'the background audit is waiting for kinds that cannot be listed');
      if (unsynced.length === 0 || clock.now() > warnAt) warnAt = clock.now() + UNSYNCED_WARNING_MS;
      await sleep(clock, ROUND_MS, signal);
    }
  } finally {
    // Only the leader exports findings, so that a sum over replicas counts each once.
    registry.removeSingleMetric(FINDINGS_METRIC);
    await audit.stop();
  }
}

class BackgroundAudit {
  #results: FindingsCache | undefined;
  #writer: ReportWriter | undefined;
  #policy: Policy | undefined;
  #lastRound = 0;
  #routes: { served: boolean | undefined; checkedAt: number } = { served: undefined, checkedAt: 0 };

  constructor(
    private readonly options: BackgroundAuditOptions,
    private readonly clock: Clock,
  ) {
    this.#results = new FindingsCache(options.cache.inventory);
    options.cache.onChange((key, now, before) => this.#results?.changed(key, now, before));
  }

  async round(): Promise<void> {
    const { cache, providerIdFormat, settings, signal } = this.options;
    const { inventory } = cache;
    const results = this.#results;
    if (!results) return;
    const policy = this.options.policy();
    const routesChanged = await this.#routesChanged();
    const time = this.clock.now();
    const expired = policy.exceptions.some(({ expires = Infinity }) => expires > this.#lastRound && expires <= time);
    if (routesChanged || expired || policy !== this.#policy) {
      for (const { kind } of AUDITED_KINDS) for (const key of inventory.ofKind(kind)) results.invalidate(key);
    }
    this.#policy = policy;
    this.#lastRound = time;

    const routes = this.#routes.served;
    const context: Context = {
      inventory,
      purpose: 'audit',
      providerIdFormat,
      now: time,
      routesServed: routes,
      settings,
    };
    for (const [index, [id, key]] of [...results.stale].entries()) {
      if (index % BATCH === BATCH - 1) await yieldToOthers();
      const before = results.findings.get(id);
      results.refresh(key, (resource) => evaluateResource(resource, undefined, context, policy));
      const now = results.findings.get(id);
      if (before) this.#writer?.set(before.resource, []);
      if (now) this.#writer?.set(now.resource, now.findings);
    }
    if (!signal.aborted) (this.#writer ??= this.#publish(results)).followApis();
  }

  async stop(): Promise<void> {
    // The inventory cache cannot remove a listener, so the listener is left with nothing to call.
    this.#results = undefined;
    await this.#writer?.stop();
    this.#writer = undefined;
  }

  /** Call it only after the first full round. Partial findings would look as if faults had been fixed. */
  #publish(results: FindingsCache): ReportWriter {
    const { client, log, signal, registry, policy, released } = this.options;
    new Gauge({
      name: FINDINGS_METRIC,
      help: 'Findings of the background audit. Those under an exception have the severity "skipped".',
      labelNames: ['rule', 'severity', 'namespace'],
      registers: [registry],
      collect() {
        this.reset();
        for (const { resource, findings } of results.findings.values()) {
          for (const it of findings) this.inc({ rule: it.rule, severity: resultOf(it), namespace: resource.namespace });
        }
      },
    });
    const writer = new ReportWriter({ client, log, signal, policy, released, clock: this.clock });
    for (const { resource, findings } of results.findings.values()) writer.set(resource, findings);
    return writer;
  }

  async #routesChanged(): Promise<boolean> {
    const { served: before, checkedAt } = this.#routes;
    if (this.clock.now() < checkedAt + ROUTES_CHECK_MS) return false;
    const served = await routesServed(this.options.client, this.options.signal).catch(() => before);
    this.#routes = { served, checkedAt: this.clock.now() };
    return served !== before;
  }
}
