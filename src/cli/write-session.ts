// What the commands that change the cloud have in common.
import { Option, type Command } from 'commander';
import type { CommandContext } from '../agent/command-context.ts';
import { refOf } from '../agent/live-source.ts';
import type { Ref } from '../kube/client.ts';
import { systemClock } from '../runtime/clock.ts';
import { addSessionOptions, getNamed, warn, type Session, type SessionFlags } from './live-session.ts';
import { wholeNumber } from './server-options.ts';
import type { SourceArgument } from './source-argument.ts';

export interface WriteFlags extends SessionFlags {
  yes?: boolean;
  timeoutSeconds: number;
}

/** IBM allows half an hour for the deletion of a load balancer, which is its slowest write. */
const DEFAULT_TIMEOUT_SECONDS = 1800;

export function addWriteOptions(command: Command): Command {
  const timeout = new Option('--timeout-seconds <n>', 'longest wait for one step, such as a lock');
  command
    .option('-y, --yes', 'make the changes; without it they are only printed')
    .addOption(timeout.argParser(wholeNumber(1, 86_400)).default(DEFAULT_TIMEOUT_SECONDS));
  return addSessionOptions(command);
}

export function contextOf({ client, clouds, settings, installed }: Session<WriteFlags>): CommandContext {
  const timeoutMs = installed.flags.timeoutSeconds * 1000;
  return { client, clouds, settings, clock: systemClock, timeoutMs, progress: warn };
}

/** Throws if there is no such object. */
export async function refOfNamed(session: Session, named: SourceArgument): Promise<Ref> {
  const { kind, apiVersion } = await getNamed(session, named);
  return refOf({ kind, namespace: session.namespace, name: named.name }, apiVersion);
}

/**
 * Prints the plan before `write` runs. JSON is printed once, at the end, and also when `write` fails, so that a script
 * learns how far it got.
 */
export async function printAndWrite(
  { output, yes }: WriteFlags,
  { json, before, after }: { json: () => object; before: string; after: () => string },
  write: () => Promise<void>,
): Promise<void> {
  if (output === 'text') console.log(before);
  try {
    if (yes) await write();
  } finally {
    if (output === 'json') console.log(JSON.stringify({ dryRun: !yes, ...json() }, undefined, 2));
  }
  if (output === 'text') console.log(after());
}
