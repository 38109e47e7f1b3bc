import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import type { CallObserver } from '../cloud/driver.ts';
import type { CloudName } from '../desired/load-balancer.ts';
import { keyText, type ObjectKey } from '../model/object.ts';
import { conditionOf, type SyncStatus } from '../model/sync.ts';

type SourceLabel = 'kind' | 'namespace' | 'name' | 'mode';

interface Naming<Label> {
  name: string;
  help: string;
  labelNames: Label[];
  registers: Registry[];
}

export class AgentMetrics {
  readonly leader: Gauge;
  readonly queueDepth: Gauge;
  readonly reconciles: Counter<'kind' | 'outcome'>;
  readonly duration: Histogram;
  readonly cloudWrites: Counter<'cloud' | 'action'>;
  readonly #requests: Counter<'cloud' | 'access' | 'status'>;
  readonly #ready: Gauge<SourceLabel>;
  readonly #serving: Gauge<SourceLabel>;
  readonly #healthy: Gauge<SourceLabel>;
  readonly #pending: Gauge<SourceLabel>;
  readonly #shown = new Map<string, Record<SourceLabel, string>>();

  constructor(registry: Registry) {
    const metric = <Label extends string>(name: string, help: string, labelNames: Label[] = []): Naming<Label> => {
      return { name: `lbwarden_${name}`, help, labelNames, registers: [registry] };
    };
    const bySource: SourceLabel[] = ['kind', 'namespace', 'name', 'mode'];
    this.leader = new Gauge(metric('leader', '1 while this agent holds the Lease'));
    this.queueDepth = new Gauge(metric('queue_depth', 'Sources that wait for a worker'));
    this.reconciles = new Counter(metric('reconciles_total', 'Reconciles of a source', ['kind', 'outcome']));
    this.duration = new Histogram({
      ...metric('reconcile_duration_seconds', 'Time that one reconcile took'),
      buckets: [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 90],
    });
    this.cloudWrites = new Counter(metric('cloud_writes_total', 'Changes that a cloud accepted', ['cloud', 'action']));
    this.#requests = new Counter(
      metric('cloud_requests_total', 'Calls to a cloud; status 0 is no reply', ['cloud', 'access', 'status']),
    );
    this.#ready = new Gauge(metric('source_ready', "1 while all of a source's load balancers are active", bySource));
    this.#serving = new Gauge(
      metric('source_serving', 'Whether clients reach a healthy member through each listener', bySource),
    );
    this.#healthy = new Gauge(
      metric('source_healthy_members', 'Healthy members of the pool that has the fewest', bySource),
    );
    this.#pending = new Gauge(metric('source_pending_changes', 'Changes still to be made in the cloud', bySource));
  }

  observer(cloud: CloudName): CallObserver {
    return ({ write, status }) => {
      this.#requests.inc({ cloud, access: write ? 'write' : 'read', status });
    };
  }

  /** A source whose cloud was never read has no series, so that no alert fires on what is unknown. */
  showSource(source: ObjectKey, { mode, conditions, pendingChanges, healthy }: SyncStatus): void {
    this.hideSource(keyText(source));
    if (pendingChanges === undefined) return;
    const labels = { kind: source.kind, namespace: source.namespace, name: source.name, mode };
    this.#shown.set(keyText(source), labels);
    this.#ready.set(labels, Number(conditionOf(conditions, 'Ready')?.status === 'True'));
    const serving = conditionOf(conditions, 'Serving');
    if (serving && serving.status !== 'Unknown' && serving.reason !== 'Deleting') {
      this.#serving.set(labels, Number(serving.status === 'True'));
    }
    if (healthy) this.#healthy.set(labels, parseInt(healthy));
    this.#pending.set(labels, pendingChanges);
  }

  hideSource(key: string): void {
    const labels = this.#shown.get(key);
    if (!labels) return;
    this.#shown.delete(key);
    for (const gauge of [this.#ready, this.#serving, this.#healthy, this.#pending]) gauge.remove(labels);
  }

  /** A standby knows nothing of the sources. */
  hideAllSources(): void {
    for (const key of this.#shown.keys()) this.hideSource(key);
  }
}
