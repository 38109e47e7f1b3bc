import type { KubeClient } from '../../kube/client.ts';
import type { ControlPlane } from '../control-plane.ts';
import type { Container, EnvVar, KeyedSource, PodSpec, VolumeSource } from './spec.ts';

/** Nothing renews a token, so it has to outlast any sandbox. */
const TOKEN_LIFETIME = '8760h';

export type Strings = Record<string, string>;

/** The cluster and the namespace whose pods are run. */
export interface Site {
  plane: ControlPlane;
  client: KubeClient;
  namespace: string;
}

/** Reads what a kubelet would hand to one pod: its environment, the files of its volumes and its tokens. */
export class PodInputs {
  readonly #tokens = new Map<string | undefined, string>();

  constructor(
    private readonly site: Site,
    private readonly name: string,
    private readonly spec: PodSpec,
  ) {}

  async token(audience?: string): Promise<string> {
    const { plane, namespace } = this.site;
    const flags = [`--namespace=${namespace}`, `--duration=${TOKEN_LIFETIME}`];
    if (audience) flags.push(`--audience=${audience}`);
    const token =
      this.#tokens.get(audience) ?? (await plane.kubectl(['create', 'token', this.spec.serviceAccountName, ...flags]));
    this.#tokens.set(audience, token);
    return token.trim();
  }

  async environment({ env = [], envFrom = [] }: Container): Promise<Strings> {
    const values: Strings = {};
    for (const { secretRef, configMapRef } of envFrom) {
      Object.assign(values, await this.files({ secret: secretRef, configMap: configMapRef }));
    }
    for (const variable of env) values[variable.name] = await this.#value(variable);
    return values;
  }

  /** A volume's files by name. A kind of volume that is not known here is an empty folder. */
  async files({ configMap, secret, downwardAPI, serviceAccountToken, projected }: VolumeSource): Promise<Strings> {
    if (configMap) return this.#keys('configmaps', configMap);
    if (secret) return this.#keys('secrets', secret);
    if (serviceAccountToken) return { [serviceAccountToken.path]: await this.token(serviceAccountToken.audience) };
    const files: Strings = {};
    for (const { path, fieldRef } of downwardAPI?.items ?? []) files[path] = this.#field(fieldRef.fieldPath);
    for (const source of projected?.sources ?? []) Object.assign(files, await this.files(source));
    return files;
  }

  async #value({ value = '', valueFrom = {} }: EnvVar): Promise<string> {
    const { secretKeyRef, configMapKeyRef, fieldRef } = valueFrom;
    const selector = secretKeyRef ?? configMapKeyRef;
    if (!selector) return fieldRef ? this.#field(fieldRef.fieldPath) : value;
    const source = { name: selector.name, items: [{ key: selector.key, path: 'value' }] };
    return (await this.#keys(secretKeyRef ? 'secrets' : 'configmaps', source)).value ?? '';
  }

  #field(path: string): string {
    const value = { 'metadata.name': this.name, 'metadata.namespace': this.site.namespace }[path];
    if (value === undefined) throw new Error(`the sandbox has no value for the pod's field ${path}`);
    return value;
  }

  async #keys(
    plural: 'secrets' | 'configmaps',
    { secretName, name = secretName, items }: KeyedSource,
  ): Promise<Strings> {
    const { client, namespace } = this.site;
    const object = (await client.get({ apiVersion: 'v1', plural, namespace, name })) as { data?: Strings } | undefined;
    const what = `${plural}/${String(name)} in ${namespace}`;
    if (!object) throw new Error(`there is no ${what}`);
    const { data = {} } = object;
    const entries = (items ?? Object.keys(data).map((key) => ({ key, path: key }))).map(({ key, path }) => {
      const value = data[key];
      if (value === undefined) throw new Error(`${what} has no key ${key}`);
      return [path, plural === 'secrets' ? Buffer.from(value, 'base64').toString() : value] as const;
    });
    return Object.fromEntries(entries);
  }
}
