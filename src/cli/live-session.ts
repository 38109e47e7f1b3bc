// What the commands that look at live sources and their load balancers have in common.
import { Option, type Command } from 'commander';
import { openClouds, type Clouds } from '../agent/clouds.ts';
import { getStored, readFleetFor, type Fleet } from '../agent/preview/fleet.ts';
import type { RequestSettings } from '../agent/request.ts';
import { connect, type Connection } from '../kube/connect.ts';
import type { KubeObject } from '../model/object.ts';
import type { Resource } from '../model/read.ts';
import { printable } from '../model/text.ts';
import { addAgentOptions, cloudSettings, sourceSettings, type AgentOptions } from './agent-options.ts';
import { withInstalled, type Installed } from './installed.ts';
import { addKubeOptions, addReleaseOption, type KubeOptions } from './kube-options.ts';
import { addRuleOptions } from './rule-options.ts';
import type { SourceArgument } from './source-argument.ts';

export interface SessionFlags extends AgentOptions, KubeOptions {
  namespace?: string;
  output: 'text' | 'json';
}

export interface Session<Flags = SessionFlags> extends Connection {
  installed: Installed<Flags>;
  /** That of `-n`, or the context's. */
  namespace: string;
  settings: RequestSettings;
  clouds: Clouds;
}

export function addSessionOptions(command: Command): Command {
  command
    .option('-n, --namespace <name>', "namespace of the objects (default: the context's)")
    .addOption(new Option('-o, --output <format>', 'output format').choices(['text', 'json']).default('text'));
  return addReleaseOption(addKubeOptions(addRuleOptions(addAgentOptions(command))));
}

/** Connects, takes the installed release's policy and settings, and says so on standard error. It calls no cloud. */
export async function openSession<Flags extends SessionFlags>(command: Command): Promise<Session<Flags>> {
  const connection = connect(command.opts());
  const installed = await withInstalled<Flags>(command, connection.client);
  const { flags, policy, note } = installed;
  warn(note);
  return {
    ...connection,
    installed,
    namespace: flags.namespace?.trim() || connection.namespace,
    settings: { settings: sourceSettings(flags), policy: () => policy },
    clouds: await openClouds(cloudSettings(flags), () => () => undefined),
  };
}

export function warn(text: string): void {
  console.error(`lbwarden: ${printable(text)}`);
}

/** Throws if there is no such object. */
export async function getNamed({ client, namespace }: Session, { kind, name }: SourceArgument): Promise<KubeObject> {
  const object = await getStored(client, kind, namespace, name);
  if (object) return object;
  throw new Error(`there is no ${kind.kind} ${name}${kind.namespaced ? ` in namespace ${namespace}` : ''}`);
}

/** `readFleetFor` for a command that writes nothing: from the watch cache, and with as few rights as will do. */
export async function readForDisplay({ client, settings }: Session, objects: Resource[]): Promise<Fleet> {
  const forbidden = new Set<string>();
  const scope = { objects, cached: true, onForbidden: (kind: string) => forbidden.add(kind) };
  const fleet = await readFleetFor(client, settings, Date.now(), scope);
  if (forbidden.size > 0) {
    const kinds = [...forbidden].sort().join(', ');
    warn(`you may not list ${kinds} in all namespaces, so another namespace's claim to a load balancer is not seen`);
  }
  return fleet;
}

/** Throws if the fleet has an owned source and the installation's name, from which its mark is made, is not known. */
export function expectInstallation({ settings, requests }: Fleet): void {
  if (settings.installation || !requests.some(({ desired }) => desired.mode === 'own')) return;
  throw new Error("pass the agent's --installation: without it, an owned load balancer cannot be recognised");
}
