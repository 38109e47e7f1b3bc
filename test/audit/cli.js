import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { scratchFolder } from '../support/scratch.js';

export const LBWARDEN = resolve(import.meta.dirname, '../../dist/lbwarden.js');

const scratch = scratchFolder();
let folders = 0;

/** A new folder with these files, by relative path. */
export function folderWith(files) {
  const folder = join(scratch, String(++folders));
  mkdirSync(folder);
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** Runs the built `lbwarden`, with no kubeconfig unless `env` names one. */
export function lbwarden(args, { input = '', cwd, env } = {}) {
  return new Promise((done) => {
    const options = { cwd, env: { HOME: scratch, ...env }, maxBuffer: 1 << 28 };
    const child = execFile(process.execPath, [LBWARDEN, ...args], options, (_, stdout, stderr) =>
      done({ status: child.exitCode, stdout, stderr }),
    );
    child.stdin.on('error', () => {}).end(input);
  });
}

export const audit = (args, options) => lbwarden(['audit', ...args], options);

/** The JSON output, with the exit status and standard error. */
export async function auditJson(args, options) {
  const { status, stdout, stderr } = await audit([...args, '-o', 'json'], options);
  return { status, stderr, ...JSON.parse(stdout) };
}
