import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { KubeObject } from '../../model/object.ts';
import { messageOf } from '../../model/text.ts';
import { attempt } from '../run.ts';
import type { Site } from './inputs.ts';
import { localProcess } from './local-process.ts';
import { Replica } from './replica.ts';
import type { DeploymentSpec, PodSpec } from './spec.ts';

/** Short enough that an upgrade or a changed ConfigMap seems to take effect at once. */
const SYNC_PERIOD_MS = 500;

const DEPLOYMENTS = { apiVersion: 'apps/v1', plural: 'deployments' };
const PODS = { apiVersion: 'v1', plural: 'pods' };

/**
 * Stands in for the Deployment controller and the kubelet in one namespace: it runs each Deployment's replicas as
 * local processes, rolls them when the template changes, and runs a bare Pod, such as Helm's test, to its end.
 */
export class PodRunner {
  readonly #replicas = new Map<string, Replica[]>();
  readonly #draining = new Set<Replica>();
  readonly #podsRun = new Set<string | undefined>();
  readonly #stopped = new AbortController();
  readonly #loop: Promise<void>;
  #started = 0;
  #lastSync: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly site: Site,
    private readonly onFault: (error: Error) => void,
  ) {
    this.#loop = this.#keepInSync();
  }

  replicas(component?: string): Replica[] {
    return [...this.#replicas.values()].flat().filter((replica) => !component || replica.component === component);
  }

  /** Takes one step. True when exactly the wanted replicas run, and all are ready. */
  sync(): Promise<boolean> {
    const result = this.#lastSync.then(() => this.#sync());
    this.#lastSync = result.catch(() => undefined);
    return result;
  }

  async stop(): Promise<void> {
    this.#stopped.abort();
    await Promise.all([this.#loop, this.#lastSync]);
    await Promise.all([...this.replicas(), ...this.#draining].map((replica) => replica.retire('SIGKILL')));
  }

  async #keepInSync(): Promise<void> {
    const { signal } = this.#stopped;
    let reported: string | undefined;
    while (!signal.aborted) {
      const fault = await this.sync().then(() => undefined, messageOf);
      if (fault !== undefined && fault !== reported) this.onFault(new Error(fault));
      reported = fault;
      await sleep(SYNC_PERIOD_MS, undefined, { signal }).catch(() => undefined);
    }
  }

  async #sync(): Promise<boolean> {
    const deployments = await this.#list(DEPLOYMENTS);
    for (const [name, replicas] of this.#replicas) {
      if (!deployments.some(({ metadata }) => metadata.name === name)) this.#keepOnly(name, replicas, []);
    }
    for (const pod of await this.#list(PODS)) {
      if (!this.#podsRun.has(pod.metadata.uid)) this.#runToEnd(pod).catch(this.onFault);
    }
    let settled = true;
    for (const deployment of deployments) settled = (await this.#roll(deployment)) && settled;
    return settled && this.#draining.size === 0;
  }

  /** Old replicas leave only when all new ones are ready. */
  async #roll(deployment: KubeObject): Promise<boolean> {
    const { name = '' } = deployment.metadata;
    const { replicas: wanted, template } = deployment.spec as DeploymentSpec;
    const all = this.#replicas.get(name) ?? [];
    this.#replicas.set(name, all);
    const current = all.filter((replica) => isDeepStrictEqual(replica.template, template)).slice(0, wanted);
    for (const replica of current) await replica.local.refreshVolumes();
    while (current.length < wanted) {
      const options = { name: `${name}-${this.#started + 1}`, template, onCrash: this.onFault };
      const replica = await Replica.start(this.site, options);
      this.#started++;
      all.push(replica);
      current.push(replica);
    }
    const ready = current.filter((replica) => replica.ready).length;
    if (ready === wanted) this.#keepOnly(name, all, current);
    await this.#writeStatus(deployment, wanted, ready);
    return ready === wanted;
  }

  #keepOnly(name: string, all: Replica[], kept: Replica[]): void {
    this.#replicas.set(name, kept);
    for (const replica of all.filter((each) => !kept.includes(each))) {
      this.#draining.add(replica);
      void replica.retire('SIGTERM').then(() => this.#draining.delete(replica));
    }
  }

  /** What `kubectl rollout status` and Helm 4's `--wait` read. */
  async #writeStatus({ metadata, status }: KubeObject, wanted: number, ready: number): Promise<void> {
    const { observedGeneration, readyReplicas = 0 } = status as Partial<Record<string, number>>;
    if (observedGeneration === metadata.generation && readyReplicas === ready) return;
    const next = {
      observedGeneration: metadata.generation,
      replicas: wanted,
      updatedReplicas: wanted,
      readyReplicas: ready,
      availableReplicas: ready,
      conditions: [
        { type: 'Available', status: ready === wanted ? 'True' : 'False' },
        { type: 'Progressing', status: 'True', reason: 'NewReplicaSetAvailable' },
      ],
    };
    await this.#patchStatus(DEPLOYMENTS, metadata.name, next);
  }

  async #runToEnd({ metadata: { name = '', uid }, spec }: KubeObject): Promise<void> {
    this.#podsRun.add(uid);
    const { args, env } = await localProcess(this.site, name, spec as PodSpec);
    const { ok, stdout, stderr } = await attempt(process.execPath, args, { env, signal: this.#stopped.signal });
    writeFileSync(join(this.site.plane.logDir, `${name}.log`), stdout + stderr);
    await this.#patchStatus(PODS, name, { phase: ok ? 'Succeeded' : 'Failed' });
  }

  async #patchStatus(kind: typeof PODS, name: string | undefined, status: object): Promise<void> {
    const { client, namespace } = this.site;
    await client.patch({ ...kind, namespace, name }, { status }, { subresource: 'status' });
  }

  async #list(kind: typeof PODS): Promise<KubeObject[]> {
    const { client, namespace } = this.site;
    const items: KubeObject[] = [];
    for await (const page of client.list({ ...kind, namespace }, { signal: this.#stopped.signal })) {
      items.push(...page.items);
    }
    return items;
  }
}
