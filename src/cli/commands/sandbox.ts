import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { printable } from '../../model/text.ts';
import { assertReplaceable, writeEnvFile } from '../../sandbox/env-file.ts';
import { startSandbox, type Sandbox } from '../../sandbox/sandbox.ts';

interface Options {
  dir: string;
  crds?: string[];
  set?: string[];
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function define(command: Command): void {
  command
    .requiredOption('--dir <folder>', 'folder for the env file, the kubeconfig and the logs')
    .option('--crds <folder>', 'CRDs that replace the stand-ins of the same name (repeatable)', collect)
    .option('--set <key=value>', 'a chart value, as for helm (repeatable)', collect)
    .action(runSandbox);
}

async function runSandbox({ dir, crds, set }: Options): Promise<void> {
  const envFile = resolve(dir, 'env');
  await assertReplaceable(envFile);
  rmSync(envFile, { force: true });

  // Ends with a signal's name, or with the error of a crashed etcd or API server.
  const ending = new AbortController();
  const { signal } = ending;
  const ended = once(signal, 'abort');
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => ending.abort(name));

  let sandbox: Sandbox | undefined;
  const onPodFault = (error: Error): void => {
    // During the start, the fault is thrown instead.
    if (sandbox && !signal.aborted) console.error(error.message.split('\n').map(printable).join('\n'));
  };
  try {
    console.error('Starting etcd, kube-apiserver, the IBM Cloud simulator and lbwarden');
    sandbox = await startSandbox({ dir, crds, set, signal, onPodFault, onCrash: (error) => ending.abort(error) });
    writeEnvFile(envFile, sandbox);
    console.log(`sandbox ready. In another shell, run: . ${printable(envFile)}`);
    await ended;
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    rmSync(envFile, { force: true });
    await sandbox?.stop();
  }
  if (signal.reason instanceof Error) throw signal.reason;
}
