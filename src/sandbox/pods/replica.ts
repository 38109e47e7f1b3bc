import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Daemon } from '../daemon.ts';
import { freePort, LOOPBACK } from '../ports.ts';
import { answersOk, readUrl } from '../probe.ts';
import type { Site } from './inputs.ts';
import { localProcess, type LocalProcess } from './local-process.ts';
import type { PodTemplate } from './spec.ts';

/** Far below the webhook's shutdown delay, so that a draining replica leaves the Service in time. */
const READINESS_PERIOD_MS = 200;
const CRASH_BACKOFF_MS = 2000;

export interface ReplicaOptions {
  name: string;
  template: PodTemplate;
  onCrash: (error: Error) => void;
}

interface Ports {
  metrics: number;
  https?: number;
}

/** One pod of a Deployment. It is restarted after a crash, but not after `daemon.stop()`. */
export class Replica {
  readonly name: string;
  readonly template: PodTemplate;
  readonly daemon: Daemon;
  ready = false;
  #retired = false;

  /** Pods share this machine's addresses, so each gets ports of its own in place of the chart's. */
  static async start(site: Site, options: ReplicaOptions): Promise<Replica> {
    const { spec } = options.template;
    const serves = spec.containers[0].ports?.some(({ name }) => name === 'https');
    const ports = { metrics: await freePort(), https: serves ? await freePort() : undefined };
    return new Replica(site, options, ports, await localProcess(site, options.name, spec));
  }

  private constructor(
    site: Site,
    { name, template, onCrash }: ReplicaOptions,
    readonly ports: Ports,
    readonly local: LocalProcess,
  ) {
    this.name = name;
    this.template = template;
    const listen = [`--bind-address=${LOOPBACK}`, `--metrics-port=${ports.metrics}`];
    if (ports.https) listen.push(`--port=${ports.https}`);
    this.daemon = new Daemon({
      name,
      program: process.execPath,
      args: [...local.args, ...listen],
      env: local.env,
      logFile: join(site.plane.logDir, `${name}.log`),
      probe: () => answersOk(this.#url(template.spec.containers[0].readinessProbe?.httpGet.path ?? '/')),
      onCrash: (error) => {
        onCrash(error);
        setTimeout(() => this.#run(), CRASH_BACKOFF_MS).unref();
      },
    });
    this.#run();
    void this.#followReadiness();
  }

  get component(): string {
    return this.template.spec.containers[0].name;
  }

  async metrics(): Promise<string> {
    return (await readUrl(this.#url('/metrics'))) ?? '';
  }

  retire(signal: NodeJS.Signals): Promise<void> {
    this.#retired = true;
    return this.daemon.stop(signal);
  }

  #url(path: string): string {
    return `http://${LOOPBACK}:${this.ports.metrics}${path}`;
  }

  #run(): void {
    // A failed start is reported through onCrash.
    if (!this.#retired) this.daemon.start().catch(() => undefined);
  }

  async #followReadiness(): Promise<void> {
    while (!this.#retired) {
      this.ready = await this.daemon.isReady();
      await sleep(READINESS_PERIOD_MS);
    }
  }
}
