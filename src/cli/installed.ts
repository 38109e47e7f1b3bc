// Gives a command that reads a live cluster the policy and settings of the release that is installed there.
import { posix } from 'node:path';
import { Command, type Option } from 'commander';
import type { Installation } from '../desired/state.ts';
import { hasStatus, type KubeClient } from '../kube/client.ts';
import { containerSettings, findReleases, readRelease, type ContainerSettings, type Release } from '../kube/release.ts';
import { fields } from '../model/json.ts';
import type { Policy } from '../rules/policy.ts';
import { addAgentOptions, type AgentOptions } from './agent-options.ts';
import { loadPolicy, policyOf } from './policy-file.ts';
import { addRuleOptions, type RuleOptions } from './rule-options.ts';

type Settings = RuleOptions & AgentOptions;

export interface Installed<Flags> {
  /** The command's flags, with the release's value for each setting that the user did not give. */
  flags: Flags & Settings;
  policy: Policy;
  /** For custom rules. Undefined where neither the release nor a flag gives the agent's settings. */
  settings: Installation | undefined;
  /** Undefined when there is none, the user may not read it, or `--no-release` is set. */
  release: Release | undefined;
  /** One line that says which policy and settings are in use. */
  note: string;
}

/**
 * A flag or an LBWARDEN_* variable overrides the release. Without the right to read the release, the command goes on
 * with flags and defaults, and the note says so.
 */
export async function withInstalled<Flags = object>(command: Command, client: KubeClient): Promise<Installed<Flags>> {
  const own = command.opts<Flags & Settings & { release?: string | false }>();
  let why = '--no-release is set';
  try {
    if (own.release !== false) {
      const release = await chooseRelease(client, own.release);
      if (release) return await fromRelease(command, client, release);
      why = 'lbwarden is not installed in this cluster';
    }
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    why = `you may not read the installed release, whose results can differ (${error.message})`;
  }
  const flags = { ...own, providerIdFormat: (own as Partial<Settings>).providerIdFormat ?? 'v2' };
  const policy = own.policy === undefined ? 'the default policy' : `the policy in ${own.policy}`;
  const settings = flags.installation ? installationOf(flags) : undefined;
  return { flags, policy: await loadPolicy(own), settings, release: undefined, note: `using ${policy}: ${why}` };
}

async function chooseRelease(client: KubeClient, wanted: string | undefined): Promise<Release | undefined> {
  const all = await findReleases(client);
  const names = all.map(({ namespace, name }) => `${namespace}/${name}`);
  const [location, another] = all.filter(({ name }, at) => !wanted || wanted === name || wanted === names[at]);
  if (another) throw new Error(`several releases are installed: ${names.join(', ')}; choose one with --release`);
  if (wanted && !location) throw new Error(`there is no release ${wanted}; found: ${names.join(', ') || 'none'}`);
  const release = location && (await readRelease(client, location));
  return (release?.webhook ?? release?.agent) ? release : undefined;
}

async function fromRelease<Flags>(command: Command, client: KubeClient, release: Release): Promise<Installed<Flags>> {
  const enforcer = containerSettings(release.webhook ?? release.agent);
  const own = command.opts<Flags & Settings>();
  const isGiven = (key: string): boolean => ['cli', 'env'].includes(command.getOptionValueSource(key) ?? '');
  const installed = {
    ...valuesIn(enforcer, addRuleOptions(new Command()).options),
    ...valuesIn(containerSettings(release.agent), addAgentOptions(new Command()).options),
  } as Partial<Settings>;
  const policyPath = installed.policy;
  delete installed.policy;
  // The release's warnOnly is a part of its policy, so --policy replaces both.
  if (isGiven('policy')) delete installed.warnOnly;
  const taken = Object.entries(installed).filter(
    ([key, value]: [string, unknown]) => value !== undefined && !isGiven(key),
  );
  for (const [key, value] of taken) await refuseForeignUrl(command, key, value);
  const flags = { ...own, ...Object.fromEntries(taken) };

  const name = `${release.namespace}/${release.name}`;
  const policy =
    isGiven('policy') || policyPath === undefined
      ? await loadPolicy(flags)
      : await policyOf(flags, ...(await readPolicy(client, release, enforcer, policyPath)));
  const details = [
    `provider ID format ${flags.providerIdFormat}`,
    ...(policy.warnOnly ? ['warnOnly, so errors show as warnings'] : []),
    ...(takes(command, 'installation') && flags.installation ? [`installation ${flags.installation}`] : []),
    ...(takes(command, 'ibmEndpoints') && flags.ibmEndpoints === 'private' ? ['private IBM Cloud endpoints'] : []),
  ];
  const what = isGiven('policy') ? `the policy in ${own.policy ?? ''} and the settings` : 'the policy and settings';
  const note = `using ${what} of the installed release ${name} (${details.join('; ')})`;
  return { flags, policy, settings: installationOf(flags), release, note };
}

function takes(command: Command, key: string): boolean {
  return command.options.some((option) => option.attributeName() === key);
}

/** What a container's arguments and environment give these options. As in commander, the last argument wins. */
function valuesIn({ args, env }: ContainerSettings, options: readonly Option[]): Record<string, unknown> {
  const values: Record<string, unknown> = {};
  for (const option of options) {
    const flag = option.long ?? '';
    const at = args.findLastIndex((arg) => arg === flag || arg.startsWith(`${flag}=`));
    const argument = args[at] === flag ? (args[at + 1] ?? '') : args[at]?.slice(flag.length + 1);
    const written = argument ?? env.get(option.envVar);
    const key = option.attributeName();
    if (written === undefined) values[key] ??= option.defaultValue;
    else if (option.required) values[key] = option.parseArg?.<unknown>(written, undefined) ?? written;
    else values[key] = !option.negate;
  }
  return values;
}

/**
 * Whoever may edit the release must not be able to collect the cloud credentials of whoever runs a command. So the
 * release may name only IBM's own hosts or this machine, and the user has to give any other URL.
 */
async function refuseForeignUrl(command: Command, key: string, value: unknown): Promise<void> {
  if (!key.endsWith('Url') || !takes(command, key)) return;
  if (
    /^(https:\/\/([a-z0-9-]+\.|\{region\}\.)+cloud\.ibm\.com|https?:\/\/127\.0\.0\.1(:\d+)?)(\/|$)/.test(String(value))
  )
    return;
  const { readCredentials } = await import('../cloud/ibm/credentials.ts');
  if (!readCredentials()) return;
  const flag = `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
  throw new Error(
    `the installed release calls IBM Cloud at ${String(value)}, which is not an IBM host; ` +
      `to send your credentials there, pass that URL as ${flag}`,
  );
}

/** The name to show in errors, and the content. */
async function readPolicy(
  client: KubeClient,
  { namespace }: Release,
  { configMaps }: ContainerSettings,
  path: string,
): Promise<[string, Buffer]> {
  const name = configMaps.get(posix.dirname(path));
  const configMap = name && (await client.get({ apiVersion: 'v1', plural: 'configmaps', namespace, name }));
  const content = fields(fields(configMap).data)[posix.basename(path)];
  if (typeof content !== 'string') {
    throw new Error(`cannot find the policy ${path} of the release in namespace ${namespace}; pass --policy`);
  }
  return [`ConfigMap ${namespace}/${name ?? ''}`, Buffer.from(content)];
}

export function installationOf(flags: Partial<AgentOptions>): Installation {
  const { installation = '', ibmRegion: region, ibmSubnets: subnets = [], ibmResourceGroup: resourceGroup } = flags;
  return { installation, defaultNetwork: { region, subnets, resourceGroup } };
}
