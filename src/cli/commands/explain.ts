import { InvalidArgumentError, type Command } from 'commander';
import { explain } from '../../agent/explain/explain.ts';
import { renderExplanation } from '../../agent/explain/render.ts';
import { getStored } from '../../agent/preview/fleet.ts';
import { KINDS } from '../../model/kinds.ts';
import { inRange, PORTS, rangeText } from '../../model/limits.ts';
import { read, type Resource } from '../../model/read.ts';
import {
  addSessionOptions,
  getNamed,
  openSession,
  readForDisplay,
  type Session,
  type SessionFlags,
} from '../live-session.ts';
import { parseObjectArgument, SOURCES, type SourceArgument } from '../source-argument.ts';

interface Flags extends SessionFlags {
  port?: number;
}

const { Cluster, HostedCluster, Machine, IBMPowerVSMachine, IBMVPCMachine, AWSMachine, Node } = KINDS;
const MACHINES = [Machine, IBMPowerVSMachine, IBMVPCMachine, AWSMachine];
const EXPLAINED = [...SOURCES, Cluster, HostedCluster, ...MACHINES, Node];

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && inRange(Number(text), PORTS)) return Number(text);
  throw new InvalidArgumentError(`It must be a port: ${rangeText(PORTS)}.`);
}

export function define(command: Command): void {
  command
    .argument('<kind/name>', 'a source, Cluster, HostedCluster, Machine, infrastructure machine or Node', (text) =>
      parseObjectArgument(text, EXPLAINED),
    )
    .option('--port <port>', 'only the listeners on this port', parsePort);
  addSessionOptions(command).action(run);
}

async function run(named: SourceArgument, flags: Flags, command: Command): Promise<void> {
  const session = await openSession<Flags>(command);
  const resource = read(await getNamed(session, named));
  const all = await readForDisplay(session, resource ? [...(await otherHalf(session, resource)), resource] : []);
  // A Node is in the pools of every namespace, unless -n names one.
  const only = resource?.type === 'node' ? flags.namespace : undefined;
  const fleet = { ...all, requests: all.requests.filter(({ source }) => !only || source.namespace === only) };
  const { kind, name } = named;
  const explanation = await explain(fleet, session.clouds, {
    key: { kind: kind.kind, namespace: kind.namespaced ? session.namespace : '', name },
    resource,
    port: flags.port,
    knowsSettings: session.installed.settings !== undefined,
  });
  console.log(flags.output === 'json' ? JSON.stringify(explanation, undefined, 2) : renderExplanation(explanation));
}

/** The infrastructure machine of a Machine, or the reverse. Either may lack the labels by which it would be listed. */
async function otherHalf({ client }: Session, resource: Resource): Promise<Resource[]> {
  let ref: { kind: string; name: string | undefined } | undefined;
  if (resource.type === 'machine') ref = resource.infrastructureRef;
  if (resource.type === 'infra-machine') ref = { kind: Machine.kind, name: resource.owner };
  const kind = MACHINES.find((it) => it.kind === ref?.kind);
  const stored = kind && ref?.name ? await getStored(client, kind, resource.namespace, ref.name) : undefined;
  return [(stored && read(stored)) ?? []].flat();
}
