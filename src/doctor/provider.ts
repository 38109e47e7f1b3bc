// Compares the provider ID format that the IBM Cloud provider writes with the one that admission requires.
import type { KubeClient, Selectors } from '../kube/client.ts';
import type { Release } from '../kube/release.ts';
import { each, fields, text, texts, type Fields } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { ProviderIdFormat } from '../rules/finding.ts';
import { setValue } from './installation.ts';
import { defineCheck, grouped, someOf, type Result } from './result.ts';

const FORMAT = defineCheck('provider-id-format');
const FLAG = '--provider-id-fmt';
const PROVIDER_LABEL = 'cluster.x-k8s.io/provider';
const PROVIDER = 'infrastructure-ibmcloud';
/** clusterctl labels the provider. HyperShift runs a copy under one name beside each control plane, on any platform. */
const SELECTORS: Selectors[] = [
  { labelSelector: `${PROVIDER_LABEL}=${PROVIDER}` },
  { fieldSelector: 'metadata.name=capi-provider' },
];
/** Minor releases of the provider's v0. */
const FIRST_WITH_V2_DEFAULT = 9;
const FIRST_WITHOUT_V1 = 10;

interface Provider {
  name: string;
  /** Undefined where the Deployment does not tell. */
  format: string | undefined;
  refusesV1: boolean;
}

export async function listProviders(client: KubeClient): Promise<KubeObject[]> {
  const found: KubeObject[] = [];
  const lists = SELECTORS.map(async (selectors) => {
    const ref = { apiVersion: 'apps/v1', plural: 'deployments' };
    for await (const { items } of client.list(ref, { ...selectors, cached: true })) found.push(...items);
  });
  await Promise.all(lists);
  return found;
}

/** The last value of the flag, with `$(NAME)` filled in as the kubelet does. */
function flagOf({ command, args, env }: Fields): string | undefined {
  const words = [...texts(command), ...texts(args)];
  const at = words.findLastIndex((word) => word === FLAG || word.startsWith(`${FLAG}=`));
  const written = words[at] === FLAG ? words[at + 1] : words[at]?.slice(FLAG.length + 1);
  const values = new Map(each(env, ({ name, value }) => [name, text(value)] as const));
  return written?.replace(/\$\((\w+)\)/g, (whole, name) => values.get(name) ?? whole);
}

function readProvider({ metadata, spec }: KubeObject): Provider | undefined {
  const containers = each(fields(fields(fields(spec).template).spec).containers, (it) => it);
  const isLabelled = metadata.labels?.[PROVIDER_LABEL] === PROVIDER;
  const container =
    containers.find((it) => flagOf(it) !== undefined) ??
    containers.find(
      ({ name, image }) => text(image)?.includes('ibmcloud') === true || (isLabelled && name === 'manager'),
    );
  if (!container) return undefined;
  const [, major, minor] = /:v(\d+)\.(\d+)\.\d/.exec(text(container.image) ?? '') ?? [];
  const isAtLeast = (release: number): boolean => Number(major) > 0 || Number(minor) >= release;
  const byDefault = isAtLeast(FIRST_WITH_V2_DEFAULT) ? 'v2' : minor && 'v1';
  const format = flagOf(container) ?? byDefault;
  return {
    name: `${metadata.namespace ?? ''}/${metadata.name ?? ''}`,
    format: format === 'v1' || format === 'v2' ? format : undefined,
    refusesV1: isAtLeast(FIRST_WITHOUT_V1),
  };
}

export function checkProviders(deployments: KubeObject[], ours: ProviderIdFormat, release?: Release): Result[] {
  const providers = deployments.flatMap((it) => readProvider(it) ?? []);
  if (providers.length === 0) return [FORMAT.unchecked('No Deployment of the IBM Cloud provider was found')];
  const isMixed = new Set(providers.flatMap(({ format }) => format ?? [])).size > 1;
  return grouped(providers, ({ format, refusesV1 }) => [format, format === 'v1' && refusesV1]).map((alike) => {
    const [{ format, refusesV1 }] = alike;
    const subject = `The provider in ${someOf(alike.map(({ name }) => name))}`;
    if (format === 'v1' && refusesV1) {
      const fix = `remove the flag, and replace the machines that have v1 IDs as docs/guides/provider-ids.md describes`;
      return FORMAT.failed(`${subject} has ${FLAG}=v1, with which v0.10 and later do not start`, fix);
    }
    if (ours === 'any') return FORMAT.passed(`${subject} may write either format, as lbwarden accepts any`);
    if (!format) return FORMAT.unchecked(`${subject} shows its format neither in ${FLAG} nor in its image's tag`);
    if (format === ours) return FORMAT.passed(`${subject} writes ${format}, as lbwarden requires`);
    return FORMAT.failed(
      `${subject} writes ${format}, but lbwarden requires ${ours}, so its new machines get no provider ID`,
      "have lbwarden accept it; changing the provider's format means replacing machines (docs/guides/provider-ids.md)",
      ...setValue(release, `providerIdFormat=${isMixed ? 'any' : format}`),
    );
  });
}
