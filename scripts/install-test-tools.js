// Installs the programs that the tests run, before the test files start side by side.
import { execFileSync } from 'node:child_process';
import { findBinaries } from '../src/sandbox/binaries.ts';
import { findOnPath } from '../src/sandbox/run.ts';
import { tool, TOOLS } from '../test/support/tools.js';

await findBinaries();
for (const name of Object.keys(TOOLS)) await tool(name);

if (!findOnPath('chromium')) {
  if (process.getuid?.() === 0 && findOnPath('apt-get')) {
    const options = { stdio: 'inherit', env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } };
    execFileSync('apt-get', ['update', '-qq'], options);
    execFileSync('apt-get', ['install', '-qq', '--yes', '--no-install-recommends', 'chromium'], options);
  } else {
    console.error('The tests of the HTML report need `chromium` on PATH. Install it with your package manager.');
  }
}
