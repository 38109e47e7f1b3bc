import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename, delimiter, resolve } from 'node:path';

/** Far above the largest output that we read, a rendered chart or a list of CRDs. */
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;

export interface RunOptions {
  env: NodeJS.ProcessEnv;
  input?: string;
  cwd?: string;
  signal?: AbortSignal;
}

export interface RunResult {
  ok: boolean;
  stdout: string;
  stderr: string;
}

/** Runs a program to its end, without a shell. Rejects only if it could not start or was aborted. */
export function attempt(
  program: string,
  args: readonly string[],
  { input, ...options }: RunOptions,
): Promise<RunResult> {
  return new Promise((done, fail) => {
    const child = execFile(program, args, { ...options, maxBuffer: MAX_OUTPUT_BYTES }, (error, stdout, stderr) => {
      if (typeof error?.code === 'string') fail(new Error(`${basename(program)}: ${error.message}`, { cause: error }));
      else done({ ok: !error, stdout, stderr });
    });
    // A program that fails early closes its input; its exit status reports the failure.
    child.stdin?.on('error', () => undefined).end(input);
  });
}

/** Returns a program's standard output, or throws with what it said. */
export async function run(program: string, args: readonly string[], options: RunOptions): Promise<string> {
  const { ok, stdout, stderr } = await attempt(program, args, options);
  if (!ok) throw new Error(`${basename(program)} ${args[0] ?? ''} failed: ${(stderr || stdout).trim()}`);
  return stdout;
}

export function findIn(folders: readonly (string | undefined)[], name: string): string | undefined {
  return folders.flatMap((folder) => (folder ? [resolve(folder, name)] : [])).find((path) => existsSync(path));
}

export function findOnPath(name: string): string | undefined {
  return findIn(process.env.PATH?.split(delimiter) ?? [], name);
}
