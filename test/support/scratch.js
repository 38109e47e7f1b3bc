import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const folders = [];
process.on('exit', () => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true, maxRetries: 5 })));

/** A folder outside the checkout that is removed when the process ends. */
export function scratchFolder() {
  folders.push(mkdtempSync(join(tmpdir(), 'lbwarden-test-')));
  return folders.at(-1);
}
