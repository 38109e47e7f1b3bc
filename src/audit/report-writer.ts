import { hasStatus, type KubeClient } from '../kube/client.ts';
import { watchKind, type KindWatch } from '../kube/watch-kind.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import { isFields } from '../model/json.ts';
import { MAKER_LABEL, OUR_NAME } from '../model/names.ts';
import type { Resource } from '../model/read.ts';
import { messageOf } from '../model/text.ts';
import type { Finding } from '../rules/finding.ts';
import type { Policy } from '../rules/policy.ts';
import type { Clock } from '../runtime/clock.ts';
import { systemClock } from '../runtime/clock.ts';
import type { Log } from '../telemetry/log.ts';
import {
  kindFor,
  OPEN_REPORTS,
  POLICY_REPORTS,
  reportContent,
  reportName,
  reportObject,
  shortHash,
  type ReportContent,
  type ReportKind,
} from './policy-report.ts';

/** Where both are served the first is written, and our reports in the second are removed. */
const APIS = [OPEN_REPORTS, POLICY_REPORTS];
/** Reports can wait, and must not crowd out the sync loop's calls. */
const WORKERS = 2;
const RETRY_MS = 10_000;

interface ReportWriterOptions {
  client: KubeClient;
  log: Log;
  signal: AbortSignal;
  clock: Clock;
  /** The policy under which the findings were made. */
  policy: () => Policy;
  /** While it returns true, no report is kept. */
  released?: () => boolean;
}

interface Served {
  watch: KindWatch;
  /** By report id, a digest of what is stored. */
  stored: Map<string, string>;
}

/** Keeps the cluster's reports equal to the findings that it is given. A report's id is `namespace/name`. */
export class ReportWriter {
  readonly #wanted = new Map<string, { resource: Resource; findings: Finding[] }>();
  readonly #served = new Map<ReportKind, Served>();
  readonly #queue = new WorkQueue({ workers: WORKERS, clock: systemClock }, (id) => this.#reconcile(id));
  #choice = '';

  /** Create it only after every object has been evaluated: it deletes each report of ours that `set` has not named. */
  constructor(private readonly options: ReportWriterOptions) {
    for (const kind of APIS.flatMap((api) => [api.namespaced, api.clusterScoped])) {
      const stored = new Map<string, string>();
      const watch = watchKind({
        ...options,
        kind,
        labelSelector: `${MAKER_LABEL}=${OUR_NAME}`,
        onPut: (report) => {
          const id = `${report.metadata.namespace ?? ''}/${report.metadata.name ?? ''}`;
          stored.set(id, digest(report as Partial<ReportContent>));
          this.#queue.add(id);
        },
        onRemove: ({ namespace, name }) => {
          stored.delete(`${namespace}/${name}`);
          this.#queue.add(`${namespace}/${name}`);
        },
      });
      this.#served.set(kind, { watch, stored });
    }
  }

  /** Without findings, the object's report is removed. */
  set(resource: Resource, findings: Finding[]): void {
    const id = `${resource.namespace}/${reportName(resource, resource.uid)}`;
    // The garbage collector would remove a deleting object's report as fast as we could write it.
    if (findings.length === 0 || resource.deleting) this.#wanted.delete(id);
    else this.#wanted.set(id, { resource, findings });
    this.#queue.add(id);
  }

  /** Call it periodically. It requeues every report when a report API has been listed, installed or removed, and when `released` changes. */
  followApis(): void {
    const apis = [...this.#served.values()].map(({ watch }) => watch.synced() && watch.apiVersion());
    const choice = [...apis, this.options.released?.()].join();
    if (choice === this.#choice) return;
    this.#choice = choice;
    for (const ids of [this.#wanted, ...Array.from(this.#served.values(), ({ stored }) => stored)]) {
      for (const id of ids.keys()) this.#queue.add(id);
    }
  }

  stop(): Promise<void> {
    return this.#queue.stop();
  }

  async #reconcile(id: string): Promise<number | undefined> {
    const [namespace = ''] = id.split('/');
    let wanted = this.options.released?.() ? undefined : this.#wanted.get(id);
    try {
      for (const kind of APIS.map((api) => kindFor(api, namespace))) {
        const served = this.#served.get(kind);
        if (!served?.watch.synced()) return undefined;
        if (await this.#write(kind, served, id, wanted)) wanted = undefined;
      }
      return undefined;
    } catch (error) {
      // A conflict only means that our watch is behind, and it will bring the report here again.
      if (!this.options.signal.aborted && !hasStatus(error, 409)) {
        this.options.log.warn({ report: id, error: messageOf(error) }, 'could not write a report');
      }
      return RETRY_MS;
    }
  }

  /** Creates, updates or deletes one report. Returns false if this kind is not served. */
  async #write(
    { kind, plural }: ReportKind,
    { watch, stored }: Served,
    id: string,
    wanted: { resource: Resource; findings: Finding[] } | undefined,
  ): Promise<boolean> {
    const { client, signal, clock, policy } = this.options;
    const apiVersion = watch.apiVersion();
    if (apiVersion === undefined) return false;
    const [namespace = '', name] = id.split('/');
    const ref = { apiVersion, plural, ...(namespace && { namespace }) };
    if (!wanted) {
      if (stored.has(id)) await client.delete({ ...ref, name }, { signal });
      stored.delete(id);
      return true;
    }
    const { resource, findings } = wanted;
    const content = reportContent(resource, findings, policy());
    if (stored.get(id) === digest(content)) return true;
    const owner = { apiVersion: resource.apiVersion, kind: resource.kind, name: resource.name, uid: resource.uid };
    const metadata = { name, labels: { [MAKER_LABEL]: OUR_NAME }, ownerReferences: [owner] };
    const report = reportObject({ apiVersion, kind, metadata }, content, clock.now());
    if (stored.has(id)) await client.patch({ ...ref, name }, report, { signal });
    else await client.create(ref, report, { signal });
    stored.set(id, digest(content));
    return true;
  }
}

/** Ignores timestamps and the order of keys, which the API server sorts. */
function digest({ scope, summary, results }: Partial<ReportContent>): string {
  const canonical = (_key: string, value: unknown): unknown => {
    return isFields(value)
      ? Object.entries(value)
          .filter(([name]) => name !== 'timestamp')
          .sort(([a], [b]) => (a < b ? -1 : 1))
      : value;
  };
  return shortHash(JSON.stringify([scope, summary, results], canonical));
}
