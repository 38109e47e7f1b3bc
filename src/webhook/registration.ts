import { hasStatus, type KubeClient, type Ref } from '../kube/client.ts';
import type { ApiKind } from '../kube/discovery.ts';
import type { KubeObject } from '../model/object.ts';
import type { Log } from '../telemetry/log.ts';
import { watchAndReconcile, type ReconcileLoop } from './reconcile-loop.ts';

const GROUP = { group: 'admissionregistration.k8s.io', version: 'v1' };
const KINDS: ApiKind[] = [
  { ...GROUP, kind: 'MutatingWebhookConfiguration', plural: 'mutatingwebhookconfigurations' },
  { ...GROUP, kind: 'ValidatingWebhookConfiguration', plural: 'validatingwebhookconfigurations' },
];
/** On a first install the chart adds this always-false condition, so that nothing is sent to pods that are not up. */
export const STARTING_CONDITION = 'lbwarden-starting';
/** Only a safety net: a watch reports changes. */
const RECHECK_MS = 300_000;

interface Entry {
  clientConfig: { caBundle?: string };
  matchConditions?: { name: string }[];
}

export interface Configuration {
  ref: Ref;
  resourceVersion: string | undefined;
  entries: Entry[];
}

/**
 * Our two webhook configurations. The chart owns them. We never create them, and we patch single fields, so that we
 * do not become the field manager of anything that Helm applies.
 */
export class Registration {
  readonly objects: ReconcileLoop['objects'];

  constructor(
    private readonly client: KubeClient,
    private readonly name: string,
    private readonly log: Log,
  ) {
    this.objects = KINDS.map((kind) => ({ kind, name }));
  }

  /** Returns the configurations that exist. */
  async read(signal: AbortSignal): Promise<Configuration[]> {
    const reads = KINDS.map(async ({ group, version = '', plural }) => {
      const ref = { apiVersion: `${group}/${version}`, plural, name: this.name };
      const found: (KubeObject & { webhooks?: Entry[] }) | undefined = await this.client.get(ref, { signal });
      return found ? [{ ref, resourceVersion: found.metadata.resourceVersion, entries: found.webhooks ?? [] }] : [];
    });
    return (await Promise.all(reads)).flat();
  }

  async publish(configurations: Configuration[], bundle: string, signal: AbortSignal): Promise<void> {
    const value = Buffer.from(bundle).toString('base64');
    await this.#patch(configurations, 'published the CA bundle', signal, ({ clientConfig }, entryPath) =>
      clientConfig.caBundle === value ? [] : [{ op: 'add', path: `${entryPath}/clientConfig/caBundle`, value }],
    );
  }

  /** Until the signal aborts, takes the starting condition off each entry that has a CA bundle. */
  keepEnabled(signal: AbortSignal): Promise<void> {
    const { client, log, objects } = this;
    const loop = { client, log, signal, objects, subject: 'webhook configurations', intervalMs: RECHECK_MS };
    return watchAndReconcile(loop, async () => {
      await this.#patch(await this.read(signal), 'switched the webhooks on', signal, (entry, entryPath) => {
        const index = entry.matchConditions?.findIndex(({ name }) => name === STARTING_CONDITION) ?? -1;
        if (index < 0 || !entry.clientConfig.caBundle) return [];
        return [{ op: 'remove', path: `${entryPath}/matchConditions/${index}` }];
      });
    });
  }

  async #patch(
    configurations: Configuration[],
    message: string,
    signal: AbortSignal,
    edit: (entry: Entry, entryPath: string) => object[],
  ): Promise<void> {
    const patches = configurations.map(async ({ ref, resourceVersion, entries }) => {
      const operations = entries.flatMap((entry, index) => edit(entry, `/webhooks/${index}`));
      if (operations.length === 0) return;
      // The paths hold indices, which are right only for the version that was read.
      const precondition = { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion };
      try {
        await this.client.patch(ref, [precondition, ...operations], { signal });
        this.log.info({ resource: ref.plural, name: ref.name }, message);
      } catch (error) {
        // It was deleted after it was read. The watch reports its return.
        if (!hasStatus(error, 404)) throw error;
      }
    });
    await Promise.all(patches);
  }
}

export function trustedBundles(configurations: Configuration[]): string[] {
  const entries = configurations.flatMap(({ entries }) => entries);
  return entries.map(({ clientConfig }) => Buffer.from(clientConfig.caBundle ?? '', 'base64').toString());
}
