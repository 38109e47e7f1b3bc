import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import type { InventoryCache } from '../kube/inventory-cache.ts';
import { KINDS, type Kind } from '../model/kinds.ts';
import type { Finding } from '../rules/evaluate.ts';
import { denies, warns, wouldDeny, type Webhook } from './decide.ts';
import type { ReviewResult } from './reply.ts';

/** From a review answered from memory, through one that re-reads, to the API server's timeout. */
const DURATION_BUCKETS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5];

export interface Answered {
  webhook: Webhook;
  /** As the sender wrote it. Absent when the review could not be read. */
  kind: string | undefined;
  result: ReviewResult | 'malformed' | 'error';
  findings: Finding[];
  seconds: number;
}

/** No label takes a value from a request, so the number of series is bounded. */
export class WebhookMetrics {
  readonly #reviews: Counter;
  readonly #findings: Counter;
  readonly #wouldDeny: Counter;
  readonly #duration: Histogram;
  readonly #rereads: Counter;
  readonly #expiry: Gauge;

  constructor(private readonly registry: Registry) {
    const registers = [registry];
    this.#reviews = new Counter({
      name: 'lbwarden_admission_reviews_total',
      help: 'Admission reviews answered.',
      labelNames: ['webhook', 'kind', 'verdict'],
      registers,
    });
    this.#findings = new Counter({
      name: 'lbwarden_admission_findings_total',
      help: 'Findings at admission.',
      labelNames: ['rule', 'verdict'],
      registers,
    });
    this.#wouldDeny = new Counter({
      name: 'lbwarden_admission_would_deny_total',
      help: 'Findings that were let in only because of warnOnly, mode warn or an override.',
      labelNames: ['rule', 'kind'],
      registers,
    });
    this.#duration = new Histogram({
      name: 'lbwarden_admission_duration_seconds',
      help: 'Time from the headers of a review to its reply.',
      labelNames: ['webhook'],
      buckets: DURATION_BUCKETS,
      registers,
    });
    this.#rereads = new Counter({
      name: 'lbwarden_admission_rereads_total',
      help: 'Reads from the API server to confirm a denial or a mutation.',
      labelNames: ['outcome'],
      registers,
    });
    this.#expiry = new Gauge({
      name: 'lbwarden_certificate_expiry_timestamp_seconds',
      help: 'When the serving certificate expires.',
      registers,
    });
    // Until there is a certificate the series is absent: a zero would read as "expired".
    this.#expiry.remove();
    for (const outcome of ['ok', 'failed']) this.#rereads.inc({ outcome }, 0);
  }

  answered({ webhook, kind, result, findings, seconds }: Answered): void {
    const knownKind = kind && Object.hasOwn(KINDS, kind) ? kind : 'other';
    this.#reviews.inc({ webhook, kind: knownKind, verdict: result });
    this.#duration.observe({ webhook }, seconds);
    for (const finding of findings) {
      if (wouldDeny(finding)) this.#wouldDeny.inc({ rule: finding.rule, kind: knownKind });
      const verdict = denies(finding) ? 'denied' : warns(finding) ? 'warned' : 'skipped';
      this.#findings.inc({ rule: finding.rule, verdict });
    }
  }

  reread(outcome: 'ok' | 'failed'): void {
    this.#rereads.inc({ outcome });
  }

  certificateExpires(epochMs: number): void {
    this.#expiry.set(epochMs / 1000);
  }

  followPolicy(isStale: () => boolean): void {
    new Gauge({
      name: 'lbwarden_policy_stale',
      help: '1 while the policy file is invalid or unreadable and the last good policy is in force.',
      registers: [this.registry],
      collect() {
        this.set(Number(isStale()));
      },
    });
  }

  followCache(cache: InventoryCache, kinds: readonly Kind[]): void {
    new Gauge({
      name: 'lbwarden_cache_synced',
      help: '1 once a kind has been listed, or is known to be absent.',
      labelNames: ['kind'],
      registers: [this.registry],
      collect() {
        for (const { kind } of kinds) this.set({ kind }, Number(cache.synced(kind)));
      },
    });
  }
}
