// Finds the chart's release in a cluster.
import { each, fields, text, texts, type Fields } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { hasStatus, type ApiError, type KubeClient, type Ref } from './client.ts';

const CHART_LABEL = 'app.kubernetes.io/name=lbwarden';

export interface ReleaseLocation {
  /** Helm's name for it. */
  name: string;
  namespace: string;
  /** The name of its webhook configurations, and the prefix of its other objects. */
  fullname: string;
}

export interface Release extends ReleaseLocation {
  /** The Deployments. */
  webhook: KubeObject | undefined;
  agent: KubeObject | undefined;
}

interface Anchor {
  ref: Ref;
  labelSelector: string;
  /** Gives the namespace and the name of the webhook's Service or service account. */
  locate: (object: Fields) => [unknown, unknown];
}

/**
 * Only cluster-scoped objects say where a release is. Anyone with a namespace can create a Deployment or ConfigMap with
 * our labels, but only an administrator can create these. The binding is still there after the runbook's emergency
 * step has deleted the webhook configurations.
 */
const ANCHORS: Anchor[] = [
  {
    ref: { apiVersion: 'admissionregistration.k8s.io/v1', plural: 'validatingwebhookconfigurations' },
    labelSelector: CHART_LABEL,
    locate: ({ webhooks }) => {
      const [service = {}] = each(webhooks, ({ clientConfig }) => fields(fields(clientConfig).service));
      return [service.namespace, service.name];
    },
  },
  {
    ref: { apiVersion: 'rbac.authorization.k8s.io/v1', plural: 'clusterrolebindings' },
    labelSelector: `${CHART_LABEL},app.kubernetes.io/component=webhook`,
    locate: ({ subjects }) => {
      const [account = {}] = each(subjects, (subject) => subject);
      return [account.namespace, account.name];
    },
  },
];

/** Empty when lbwarden is not installed. Throws an ApiError with status 403 when the caller may not find out. */
export async function findReleases(client: KubeClient): Promise<ReleaseLocation[]> {
  const refusals: ApiError[] = [];
  for (const anchor of ANCHORS) {
    try {
      const found = await releasesAt(client, anchor);
      if (found.length > 0) return found;
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      refusals.push(error);
    }
  }
  const [refusal] = refusals;
  if (refusal && refusals.length === ANCHORS.length) throw refusal;
  return [];
}

async function releasesAt(client: KubeClient, { ref, labelSelector, locate }: Anchor): Promise<ReleaseLocation[]> {
  const found = new Map<string, ReleaseLocation>();
  for await (const { items } of client.list(ref, { labelSelector })) {
    for (const object of items) {
      const [namespace, component] = locate(fields(object)).map(text);
      if (!namespace || !component?.endsWith('-webhook')) continue;
      const fullname = component.slice(0, -'-webhook'.length);
      const name = object.metadata.labels?.['app.kubernetes.io/instance'] ?? fullname;
      found.set(`${namespace}/${fullname}`, { name, namespace, fullname });
    }
  }
  return [...found.values()];
}

export async function readRelease(client: KubeClient, location: ReleaseLocation): Promise<Release> {
  const { namespace, fullname } = location;
  const [webhook, agent] = await Promise.all(
    ['webhook', 'agent'].map((component) =>
      client.get({ apiVersion: 'apps/v1', plural: 'deployments', namespace, name: `${fullname}-${component}` }),
    ),
  );
  return { ...location, webhook, agent };
}

export interface ContainerSettings {
  args: readonly string[];
  /** Only variables with a literal value. */
  env: ReadonlyMap<unknown, string | undefined>;
  /** By folder, the name of the ConfigMap that is mounted there. */
  configMaps: ReadonlyMap<unknown, string | undefined>;
}

/** How a Deployment of the chart runs lbwarden. */
export function containerSettings(deployment: KubeObject | undefined): ContainerSettings {
  const pod = fields(fields(fields(deployment?.spec).template).spec);
  const container = each(pod.containers, (it) => it).find(({ name }) => name === 'webhook' || name === 'agent') ?? {};
  const volumes = new Map(each(pod.volumes, ({ name, configMap }) => [name, text(fields(configMap).name)] as const));
  return {
    args: texts(container.args),
    env: new Map(each(container.env, ({ name, value }) => [name, text(value)] as const)),
    configMaps: new Map(each(container.volumeMounts, ({ name, mountPath }) => [mountPath, volumes.get(name)] as const)),
  };
}
