import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../../src/sandbox/run.ts';
import { scratchFolder } from '../support/scratch.js';

/** Without the test runner's loaders, which the installed package does not have, and without its coverage. */
export const env = { ...process.env, NODE_OPTIONS: '', NODE_V8_COVERAGE: '' };

/** A copy of the files of the working tree that `keep` accepts. A build there leaves dist/ to the other tests. */
export async function copyOfCheckout(keep = () => true) {
  const copy = scratchFolder();
  const files = await run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { env });
  for (const file of files.split('\0').filter(existsSync).filter(keep)) cpSync(file, join(copy, file));
  return copy;
}
